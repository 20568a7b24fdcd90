"""Encodes stretches of a prompt, for ids that have to start with given ones."""

from autotok.calls.chat.encoding import ChatEncoder
from autotok.calls.chat.places import Places
from autotok.calls.chat.requests import Chat
from autotok.calls.chat.training.pieces import preceded
from autotok.chat.prompt import Prompt
from autotok.engine.stages.added import TokenFinder
from autotok.errors import InputError
from autotok.memo import Memo

_ANCHORS = ("\n", "0", ".")  # few texts merge with the first, and none with all
_LONGEST_HEADER = 200  # characters


class StretchEncoder(ChatEncoder):
    def located(self, chat: Chat, prompt: Prompt, edges: list[int]) -> tuple[list[int], Places]:
        row = self._rows_of([chat], [prompt], not self._locator.has_short_cut)[0]
        return row.ids, self._places(row, edges)

    def header_ids(self, header: str) -> list[int]:
        """The last ids of any text that ends in this, which is the format's own. Empty if more decides them."""
        engine = self._engine

        def build() -> Memo[str, list[int]]:
            added = engine.pipeline.added_tokens
            finder = TokenFinder({token.content: (id_, token) for id_, token in added.items()}) if added else None

            def from_last_token(text: str) -> list[int]:
                for token_id, start, _ in list(finder.find(text) if finder else ())[-1:]:
                    if (ids := engine.rows([text[start:]])[0])[:1] == [token_id]:
                        return ids
                return []

            return Memo(from_last_token)

        return self._compiled.parts.get("chat headers", (engine,), build)[header[-_LONGEST_HEADER:]]

    def ids_after(self, chat: Chat, before: list[int], stretch: Prompt) -> list[int]:
        """The ids of a text that goes on from other ids. It gets no word marker, as the start of a text would."""
        last = self._compiled.added.tokens.get(before[-1]) if before else None
        for anchor in (last.content, *_ANCHORS) if last else _ANCHORS:
            own, ids = self._engine.rows([anchor])[0], self.ids(chat, preceded(stretch, anchor))
            if ids[: len(own)] == own:
                return ids[len(own) :]
        raise InputError(
            f"This tokenizer merges {stretch.text[:20]!r} with any text before it, so it cannot follow given ids. "
            "Encode the whole conversation with apply_chat_template."
        )
