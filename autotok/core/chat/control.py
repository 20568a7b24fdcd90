"""Keeps the control tokens of a chat for the template: in the caller's data they are encoded as ordinary text."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from autotok.chat.authorship import Untrusted
from autotok.core.compiled import Compiled
from autotok.engine.added import TokenFinder
from autotok.engine.auto import BUILTIN
from autotok.engine.fallback import runner
from autotok.engine.protocol import AlignedToken, Runner
from autotok.errors import ChatTemplateError, InputError
from autotok.memo import lazy
from autotok.pipeline.patches import patch
from autotok.pipeline.pipeline import Pipeline

# A template may build a marker from a role, or leave it to the model, and so never spell it out.
_PLAINLY_A_MARKER = re.compile(r"<[|｜].+[|｜]>|[<\[].*(?:think|tool_).*[>\]]", re.IGNORECASE)
_COULD_BE_A_MARKER = re.compile(r"(?=.*[^\w\s])\S.+", re.DOTALL)
_OF_REASONING = re.compile(r"(?<!no)(?<!no_)think|thought|reasoning", re.IGNORECASE)


class Piece(NamedTuple):
    """A stretch of the text, and the engine that encodes it."""

    start: int
    end: int
    engine: Runner


def control_tokens(pipeline: Pipeline, listed: Collection[str] | None, template_text: str) -> frozenset[str]:
    """The special tokens, and the added tokens that are `listed` or, without a list, that the template writes."""

    def is_control(text: str) -> bool:
        if listed is not None:
            return text in listed
        if not _COULD_BE_A_MARKER.match(text):
            return False
        return bool(_PLAINLY_A_MARKER.fullmatch(text)) or text in template_text

    return frozenset(t.content for t in pipeline.added_tokens.values() if t.special or is_control(t.content))


class Sanitizer:
    def __init__(self, compiled: Compiled, engine: Runner, control: frozenset[str], own_reasoning: bool) -> None:
        """With `own_reasoning`, an assistant's content keeps markers such as `<think>`."""
        pipeline = compiled.current()
        self._engine, self._control = engine, control
        self._added = engine.pipeline.added_tokens or pipeline.added_tokens
        self._finder = TokenFinder({t.content: (id_, t) for id_, t in self._added.items()}) if self._added else None
        self._ids = {id_ for id_, token in self._added.items() if token.content in control}
        self._of_reasoning = {id_ for id_ in self._ids if own_reasoning and _OF_REASONING.search(str(self._added[id_]))}
        self._unknown = compiled.or_unknown(None)  # the model gives it for other text, too
        # The built-in engine shares the model's tables, where another would compile them again.
        self._hooked = compiled.engine_for(self._as_text(pipeline)) if compiled.has_hooks else None

    def sanitized(self, text: str, ids: list[int], data: Sequence[Untrusted]) -> tuple[list[int], list[Piece]] | None:
        """The ids of the text with the forged tokens as text, and its pieces. None if `ids` are already those."""
        found = self._finder.find(text) if self._finder else []
        ends = [stretch.end for stretch in data]
        forged, allowed = [], Counter[int]()
        for token_id, start, _ in found:
            if token_id in self._ids:
                marker = self._added[token_id].content
                start = text.find(marker, start)  # past the spaces that it swallows
                if self._is_forged(token_id, start, start + len(marker), data, ends):
                    forged.append((start, start + len(marker)))
                else:
                    allowed[token_id] += 1
        if not forged and not self._surplus(ids, allowed):
            return None
        # A normalizer may make a marker of other text, such as its capitals. Then no data is searched for tokens.
        for spans in (forged, [(stretch.start, stretch.end) for stretch in data]):
            pieces = self._pieces(len(text), spans, found)
            ids = [id_ for start, end, engine in pieces for id_ in engine.rows([text[start:end]])[0]]
            if not (surplus := self._surplus(ids, allowed)):
                return ids, pieces
        raise InputError(
            f"The control token {self._added[surplus[0]].content!r} cannot be encoded as ordinary text: the vocabulary "
            "makes the same token of its letters. Remove it from the messages."
        )

    def _is_forged(self, token_id: int, start: int, end: int, data: Sequence[Untrusted], ends: list[int]) -> bool:
        index = bisect_right(ends, start)
        if index == len(data) or (stretch := data[index]).start >= end:
            return False
        if stretch.is_mixed:
            raise ChatTemplateError(
                f"It cannot be told who wrote {self._added[token_id].content!r}: the chat template mixes messages with "
                "its own text in a way that cannot be followed. Let it write its markers apart from the messages."
            )
        is_within = stretch.start <= start and end <= stretch.end
        return not (is_within and stretch.is_reply and token_id in self._of_reasoning)

    def _surplus(self, ids: list[int], allowed: Counter[int]) -> list[int]:
        return [id_ for id_ in Counter(filter(self._ids.__contains__, ids)) - allowed if id_ != self._unknown]

    def _pieces(self, length: int, as_text: list[tuple[int, int]], found: list[tuple[int, int, int]]) -> list[Piece]:
        """The usual engine takes over again at a real token, where it adds no space as it may before a text."""
        pieces: list[Piece] = []
        done, starts = 0, [*(start for _, start, _ in found), length]
        for (start, end), (following, _) in zip(as_text, [*as_text[1:], (length, length)], strict=False):
            resumed = min(starts[bisect_right(starts, end - 1)], following)
            pieces += Piece(done, start, self._engine), Piece(start, end, self._plain), Piece(end, resumed, self._plain)
            done = resumed
        return [piece for piece in (*pieces, Piece(done, length, self._engine)) if piece.start < piece.end]

    @lazy
    def _plain(self) -> Runner:
        """An engine for the middle of a text, which knows no control token."""
        return self._hooked or runner(BUILTIN, self._as_text(self._engine.pipeline), False)

    def _as_text(self, pipeline: Pipeline) -> Pipeline:
        kept = {id_: token for id_, token in pipeline.added_tokens.items() if token.content not in self._control}
        pipeline = patch(pipeline, {"add_prefix_space": False})
        return pipeline._replace(model=pipeline.model.hiding(self._control), added_tokens=kept, hidden=self._control)


def align_pieces(text: str, pieces: list[Piece]) -> list[AlignedToken]:
    tokens: list[AlignedToken] = []
    for start, end, engine in pieces:
        align, word = engine.encode([text[start:end]], True).align, tokens[-1].word + 1 if tokens else 0
        assert align is not None
        tokens += [t._replace(start=t.start + start, end=t.end + start, word=t.word + word) for t in align(0)]
    return tokens
