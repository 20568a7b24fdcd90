"""Encodes a prompt so that the control tokens which the caller's data has forged are ordinary text."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autotok.calls.chat.control import ControlTokens, Found
from autotok.calls.chat.places import keeps_markers
from autotok.chat.prompt import Prompt
from autotok.core.compiled import Compiled
from autotok.engine.backends.auto import BUILTIN
from autotok.engine.fallback import runner
from autotok.engine.protocol import AlignedToken, Runner
from autotok.errors import InputError
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import MARKER, SentencePieceModel


class Piece(NamedTuple):
    """A stretch of the text, and the engine that encodes it."""

    start: int
    end: int
    engine: Runner


class Sanitizer:
    def __init__(self, compiled: Compiled, engine: Runner, control: ControlTokens) -> None:
        self.control, self._engine = control, engine
        self._unknown = compiled.or_unknown(None)  # the model gives it for other text, too
        self.makes_tokens = compiled.has_hooks or _makes_tokens(engine.pipeline, compiled.current())
        # A ported class's methods take part, and only the tokenizer's own kind of engine calls them.
        self._hooked = None
        if compiled.has_hooks:
            self._hooked = [compiled.engine_for(self._as_text(compiled.current(), first)) for first in (False, True)]

    def sanitized(self, prompt: Prompt, ids: list[int]) -> tuple[list[int], list[Piece]] | None:
        """The ids of the text with the forged tokens as text, and its pieces. None if `ids` are already those."""
        text, found = prompt.text, self.control.find(prompt)
        real = [token for token in found if token.forged_by is None]
        forged = [(token.start, token.end) for token in found if token.forged_by is not None]
        if not forged and not self.unexplained_ids(ids, real):
            return None
        # A normalizer may make a marker of other text, such as its capitals. Then no data is searched for tokens.
        data = [(start, end) for start, end, _ in prompt.data_runs()]
        for spans in (forged, data):
            pieces = self._pieces(len(text), spans, real)
            ids = [id_ for start, end, engine in pieces for id_ in engine.rows([text[start:end]])[0]]
            if not (unexplained := self.unexplained_ids(ids, real)):
                return ids, pieces
        raise InputError(
            f"The control token {self.control.added[unexplained[0]].content!r} cannot be encoded as ordinary text: the "
            "vocabulary makes the same token of its letters. Remove it from the messages."
        )

    def unexplained_ids(self, ids: list[int], real: Sequence[Found]) -> list[int]:
        """The control tokens among the ids that the text does not spell, or spells in the caller's data."""
        counts = Counter(filter(self.control.ids.__contains__, ids)) - Counter(token.id for token in real)
        return [id_ for id_ in counts if id_ != self._unknown]

    def _pieces(self, length: int, as_text: list[tuple[int, int]], real: list[Found]) -> list[Piece]:
        """All from one real token to the next is encoded in one go, so that a forged one merges with its neighbours."""
        pieces: list[Piece] = []
        done, ends = 0, [end for _, end in as_text]
        for start, end in zip([0, *(t.end for t in real)], [*(t.start for t in real), length], strict=True):
            index = bisect_right(ends, start)
            if start < end and index < len(as_text) and as_text[index][0] < end:
                pieces += Piece(done, start, self._engine), Piece(start, end, self._plain[start == 0])
                done = end
        return [piece for piece in (*pieces, Piece(done, length, self._engine)) if piece.start < piece.end]

    @lazy
    def _plain(self) -> list[Runner]:
        """Engines that know no control token: for the middle of a text, and for its start."""
        # The built-in engine shares the model's tables, where another would compile them again.
        pipeline = self._engine.pipeline
        return self._hooked or [runner(BUILTIN, self._as_text(pipeline, first), False) for first in (False, True)]

    def _as_text(self, pipeline: Pipeline, first: bool) -> Pipeline:
        hidden = self.control.all
        kept = {id_: token for id_, token in pipeline.added_tokens.items() if token.content not in hidden}
        pipeline = pipeline._replace(model=pipeline.model.hiding(hidden), added_tokens=kept, hidden=hidden)
        return pipeline if first else _after_a_token(pipeline)


def _after_a_token(pipeline: Pipeline) -> Pipeline:
    """Without the word marker that only the start of a text gets."""
    splitters = tuple(
        stage | {"prepend_scheme": "never"} if stage.get("prepend_scheme") == "first" else stage
        for stage in pipeline.pre_tokenizers
    )
    marker = "never" if pipeline.word_marker == "first" else pipeline.word_marker
    return pipeline._replace(pre_tokenizers=splitters, word_marker=marker)


def _makes_tokens(pipeline: Pipeline, with_tokens: Pipeline) -> bool:
    """Whether a text that does not spell an added token may get its id, as through a normalizer."""
    if pipeline.encodes_in_python or isinstance(pipeline.model, SentencePieceModel) or not keeps_markers(pipeline):
        return True
    return any(
        token.single_word
        or (token.normalized and pipeline.normalizers)
        or (MARKER in token.content and not pipeline.byte_level)
        for token in with_tokens.added_tokens.values()
        if token.content.strip(MARKER).strip()
    )


def align_pieces(text: str, pieces: list[Piece]) -> list[AlignedToken]:
    tokens: list[AlignedToken] = []
    for start, end, engine in pieces:
        align, word = engine.encode([text[start:end]], True).align, tokens[-1].word + 1 if tokens else 0
        assert align is not None
        tokens += [t._replace(start=t.start + start, end=t.end + start, word=t.word + word) for t in align(0)]
    return tokens
