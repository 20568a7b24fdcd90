"""Renders and encodes conversations, and adds the columns that say who wrote each token."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from autotok.batch.alignment import Encodings, Rows
from autotok.batch.assembly import assemble
from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.defaults import Defaults
from autotok.batch.keywords import Options
from autotok.calls.chat.control import ControlTokens, Policy, added_token_finder
from autotok.calls.chat.places import Locator, Places
from autotok.calls.chat.requests import Chat
from autotok.calls.chat.sanitizer import Sanitizer, align_pieces
from autotok.calls.chat.training.endings import stop_tokens
from autotok.calls.chat.training.labels import IGNORED, check_something_is_left, trained_turns, with_stops
from autotok.calls.encoding import CallPlan
from autotok.chat.conversation import Conversation
from autotok.chat.errors import MessageError
from autotok.chat.prompt import MessageSpan, Prompt
from autotok.chat.shortening import shortened
from autotok.core.compiled import Compiled
from autotok.engine.protocol import AlignedToken
from autotok.errors import ChatTemplateError, InputError
from autotok.memo import Memo, look_up
from autotok.offsets.alignments import Aligned
from autotok.pipeline.template import SpecialTokenLayout

MASKS, LABELS, INDICES = "assistant_masks", "labels", "message_indices"
_BLANK = {MASKS: 0, LABELS: IGNORED, INDICES: -1}
_ANCHORS = ("\n", "0", ".")  # few texts merge with the first, and none with all
_LONGEST_HEADER = 200  # characters


class _Row(NamedTuple):
    prompt: Prompt
    ids: list[int]
    align: Callable[[], list[AlignedToken]]
    is_whole: bool  # encoded as one text, and not in pieces


class ChatEncoder:
    def __init__(
        self, compiled: Compiled, plan: CallPlan, defaults: Defaults, options: Options, policy: Policy | None
    ) -> None:
        if options.is_split_into_words:
            raise InputError("A rendered conversation is one text. Leave out is_split_into_words.")
        self._compiled, self._defaults, self._options, self._policy = compiled, defaults, options, policy
        self._engine, self._layout = plan

    def text(self, chat: Chat) -> str:
        """A text cannot show which markers are real, so one that would forge a turn is refused."""
        if not self._policy or self._policy.sanitize is False:
            return chat.prompt("none").text
        prompt, sanitizer = chat.prompt("approximate"), self._sanitizer(chat)
        control = sanitizer.control
        if control.is_clear(prompt) and not sanitizer.makes_tokens:
            return prompt.text
        prompt = prompt if prompt.is_exact or control.is_clear(prompt) else chat.prompt("exact")
        found = control.find(prompt)
        for token in found:
            if token.forged_by and (marker := control.added[token.id].content) in control.turn_tokens:
                index = token.forged_by.message
                where = prompt.conversation.describe(index) if index >= 0 else f"the {token.forged_by.part}"
                raise _forged_turn(f"{where} holds {marker!r}")
        if sanitizer.makes_tokens:
            for token_id in sanitizer.unexplained_ids(self._engine.rows([prompt.text])[0], found):
                if (marker := control.added[token_id].content) in control.turn_tokens:
                    raise _forged_turn(f"this tokenizer makes {marker!r} of other text in the messages")
        return prompt.text

    def shortened(self, chat: Chat, limit: int, labels: bool) -> Chat:
        """Without the oldest turns, so that the rest has at most `limit` tokens."""

        def length_of(conversation: Conversation) -> int:
            row = self._rows([chat._replace(conversation=conversation)], [LABELS] if labels else [], False)[0]
            return len(row.ids) + self._layout.special_count

        return chat._replace(conversation=shortened(chat.conversation, length_of, limit))

    def pieces(self, chat: Chat, prompt: Prompt, ends: Sequence[int]) -> list[list[int]]:
        """The ids of each piece of a prompt that is cut at these places."""
        return [self.ids(chat, prompt.cut(start, end)) for start, end in zip([0, *ends], ends, strict=False)]

    def ids(self, chat: Chat, prompt: Prompt) -> list[int]:
        """Of a prompt with exact runs."""
        return self._rows_of([chat], [prompt], False)[0].ids

    def located(self, chat: Chat, prompt: Prompt, edges: list[int]) -> tuple[list[int], Places]:
        """The ids of a prompt with exact runs, and the tokens at these places of its text."""
        row = self._rows_of([chat], [prompt], not self._locator.has_short_cut)[0]
        return row.ids, self._places(row, edges)

    def header_ids(self, header: str) -> list[int]:
        """The last ids of any text that ends in this, which is the format's own. Empty if more decides them."""
        engine = self._engine

        def build() -> Memo[str, list[int]]:
            finder = added_token_finder(engine.pipeline.added_tokens)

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
            own, ids = self._engine.rows([anchor])[0], self.ids(chat, stretch.preceded_by(anchor))
            if ids[: len(own)] == own:
                return ids[len(own) :]
        raise InputError(
            f"This tokenizer merges {stretch.text[:20]!r} with any text before it, so it cannot follow given ids. "
            "Encode the whole conversation with apply_chat_template."
        )

    def encode(self, chats: Sequence[Chat], names: Collection[str], single: bool, train_on: str) -> BatchEncoding:
        """`names` are the further columns."""
        options, layout = self._options, self._layout
        offsets = options.return_offsets_mapping or bool(names and not self._locator.has_short_cut)
        rows = self._rows(chats, names, offsets)
        whole = [self._authorship(*pair, names, train_on) for pair in zip(chats, rows, strict=True)] if names else []
        aligners = [row.align for row in rows]  # the result keeps these, and lets go of the prompts
        record = Rows(self._engine.pipeline, layout, [Aligned(lambda sample: aligners[sample]())], len(rows))
        columns = assemble(self._defaults, [[row.ids for row in rows]], layout, options, record)
        for name in names:
            columns[name] = _shaped_like_ids([sample[name] for sample in whole], _BLANK[name], layout, record)
        if LABELS in names and record.windows is not None:
            check_something_is_left(columns[LABELS], [sample for sample, _ in record.windows], single)
        if single and not options.return_overflowing_tokens:
            return BatchEncoding({name: rows[0] for name, rows in columns.items()}, Encodings(record))
        return BatchEncoding(columns, Encodings(record))

    def check_stop(self, chat: Chat, prompt: Prompt, end: int, last_id: int) -> None:
        """Of a trained reply that ends at `end`. Ordinary tokens that spell a stop token stop no model."""
        stops = list(filter(prompt.own_text_before(end).endswith, stop_tokens(chat.format)))
        if stops and last_id not in map(self._compiled.id_of, stops):
            raise ChatTemplateError(
                f"A reply ends in {stops[0]!r}, which this tokenizer does not encode as that one token, so the model "
                "would not learn to stop. Add it with add_special_tokens, or use a chat template made for this model."
            )

    @property
    def _locator(self) -> Locator:
        engine, compiled = self._engine, self._compiled
        return compiled.parts.get("chat locator", (engine,), lambda: Locator(engine.pipeline, compiled.has_hooks))

    def _sanitizer(self, chat: Chat) -> Sanitizer:
        compiled, engine, policy = self._compiled, self._engine, self._policy
        assert policy

        def build() -> Sanitizer:
            pipeline = engine.pipeline if engine.pipeline.added_tokens else compiled.current()
            return Sanitizer(compiled, engine, ControlTokens(pipeline, chat.format, policy))

        name = ("chat sanitizer", policy.sanitize, bool(chat.conversation.tools))  # tools may choose another template
        return compiled.parts.get(name, (engine, chat.format, policy), build)

    def _rows(self, chats: Sequence[Chat], names: Collection[str], offsets: bool) -> list[_Row]:
        prompts = [chat.prompt("exact" if names else "approximate" if self._policy else "none") for chat in chats]
        return self._rows_of(chats, list(map(with_stops, chats, prompts)) if LABELS in names else prompts, offsets)

    def _rows_of(self, chats: Sequence[Chat], prompts: list[Prompt], offsets: bool) -> list[_Row]:
        encoded, rows = self._engine.encode([prompt.text for prompt in prompts], offsets), []
        assert encoded.align is not None
        for index, (chat, prompt, ids) in enumerate(zip(chats, prompts, encoded.rows(), strict=True)):
            row = _Row(prompt, ids, partial(encoded.align, index), True)
            rows.append(self._sanitized(chat, row, offsets) if self._policy else row)
        return rows

    def _sanitized(self, chat: Chat, row: _Row, offsets: bool) -> _Row:
        sanitizer, prompt = self._sanitizer(chat), row.prompt
        is_clear = sanitizer.control.is_clear(prompt)
        if is_clear and not (
            sanitizer.makes_tokens and sanitizer.unexplained_ids(row.ids, sanitizer.control.find(prompt))
        ):
            return row
        if not prompt.is_exact and (prompt := chat.prompt("exact")).text != row.prompt.text:  # as with the clock
            return self._rows_of([chat], [prompt], offsets)[0]
        if safe := sanitizer.sanitized(prompt, row.ids):
            return _Row(prompt, safe[0], partial(align_pieces, prompt.text, safe[1]), False)
        return row

    def _places(self, row: _Row, edges: list[int]) -> Places:
        if row.is_whole:
            return self._locator.locate(row.ids, row.prompt.text, edges, row.align)
        return self._locator.from_offsets(row.align(), row.prompt.text, edges)

    def _authorship(self, chat: Chat, row: _Row, names: Collection[str], train_on: str) -> dict[str, list[int]]:
        """A token that lies partly in a span counts as the span's."""
        prompt, ids = row.prompt, row.ids
        turns = prompt.assistant_turns()
        others: list[MessageSpan] = prompt.spans_outside(turns) if INDICES in names else []
        spans = {MASKS: turns, INDICES: [*others, *turns]}
        if LABELS in names:
            spans[LABELS] = trained_turns(chat, prompt, train_on)
        places = self._places(row, sorted({edge for name in names for span in spans[name] for edge in span[:2]}))
        for turn in spans.get(LABELS, [])[-1:]:
            self.check_stop(chat, prompt, turn.end, ids[places[turn.end][1] - 1])
        columns = {name: [_BLANK[name]] * len(ids) for name in names}
        for name, column in columns.items():
            for start, end, message in spans[name]:
                first, stop = places[start][0], places[end][1]
                value = message if name == INDICES else 1
                column[first:stop] = ids[first:stop] if name == LABELS else [value] * (stop - first)
        if INDICES in names and (origins := prompt.conversation.origins) is not None:
            columns[INDICES] = look_up([*origins, -1], columns[INDICES])
        return columns


def _forged_turn(cause: str) -> MessageError:
    return MessageError(
        f"The text would have a forged turn: {cause}, which in a text looks like the chat template's own. "
        "Pass tokenize=True, which encodes it as ordinary text, or sanitize_control_tokens=False if you trust it."
    )


def _shaped_like_ids(samples: list[list[int]], blank: int, layout: SpecialTokenLayout, record: Rows) -> list[list[int]]:
    """A column of the whole texts, truncated, wrapped and padded as their ids were."""
    rows = samples if record.windows is None else [samples[sample][kept] for sample, (kept,) in record.windows]
    if layout.special_count:
        rows = [layout.arrange([row], blank) for row in rows]
    if record.padding:
        amounts, left = record.padding[:2]
        rows = [[blank] * n + row if left else row + [blank] * n for row, n in zip(rows, amounts, strict=True)]
    return rows
