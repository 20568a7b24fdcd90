"""Runs a model whose work is done by the methods of a tokenizer subclass."""

import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from typing import NamedTuple

from autotok.engine.builtin import BuiltinEngine
from autotok.engine.protocol import AlignedToken, Encoded, Runner
from autotok.engine.segments import Placed
from autotok.engine.stages.normalizers import estimate_origins
from autotok.engine.stages.splitters import Piece
from autotok.errors import InputError
from autotok.memo import lazy
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import CUSTOM, Stage

Span = tuple[int, int]
Cut = tuple[list[str], list[int]]  # the tokens of a segment, and their ids

_DROPPED = 8  # how many characters may be missing between two tokens
_UNKNOWN = 128  # how many an unknown token may stand for
# `_tokenize` takes only text, so this is how a family's own `_tokenize` learns whether that text starts the input.
at_start = ContextVar("at_start", default=True)


class ModelHooks(NamedTuple):
    tokenize: Callable[[str], list[str]]
    token_id: Callable[[str], int | None]  # for any token, known or not
    token: Callable[[int], str | None]
    vocab: Callable[[], Mapping[str, int]]
    surface: Callable[[str], str]  # a token's text, for offsets


class HookModel(Model):
    def __init__(self, hooks: ModelHooks) -> None:
        super().__init__(lambda: self.options | {"vocab": self.ids})
        self.hooks = hooks

    @property
    def options(self) -> Stage:
        return {"type": CUSTOM}

    @lazy
    def ids(self) -> Mapping[str, int]:
        return self.hooks.vocab()

    def id_of(self, token: str, hint: int | None = None) -> int | None:
        return self.ids.get(token)

    def token_of(self, token_id: int) -> str | None:
        return self.hooks.token(token_id)

    def hiding(self, tokens: object) -> Model:
        return self


class HookEngine:
    """It remembers no result, as a hook may sample. Offsets come from the very tokens that gave the ids."""

    runs_on = "Python"
    finders = None

    def __init__(self, pipeline: Pipeline, model: HookModel) -> None:
        self.pipeline, self._hooks, self._around = pipeline, model.hooks, BuiltinEngine(pipeline)

    def warm_up(self) -> None:
        _ = self._around.finders

    def rows(self, texts: list[str]) -> list[list[int]]:
        return self._around.with_segments(_HookSegments(self._hooks)).rows(texts)

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        runs = [_HookSegments(self._hooks) for _ in texts]
        rows = [self._around.with_segments(run).rows([text])[0] for run, text in zip(runs, texts, strict=True)]
        return Encoded.from_rows(rows, lambda row: self._around.with_segments(runs[row].replay()).align(texts[row]))


class PreparedEngine:
    """Rewrites each whole text, before another engine looks for added tokens in it."""

    finders = None

    def __init__(self, engine: Runner, prepare: Callable[[str], str]) -> None:
        self.pipeline, self._engine, self._prepare = engine.pipeline, engine, prepare

    @property
    def runs_on(self) -> str:
        return self._engine.runs_on

    def warm_up(self) -> None:
        self._engine.warm_up()

    def rows(self, texts: list[str]) -> list[list[int]]:
        return self._engine.rows(list(map(self._prepare, texts)))

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        prepared = list(map(self._prepare, texts))
        encoded = self._engine.encode(prepared, offsets)
        align = encoded.align
        assert align is not None
        return Encoded.from_rows(encoded.rows(), lambda row: self._moved(align(row), texts[row], prepared[row]))

    @staticmethod
    def _moved(tokens: list[AlignedToken], text: str, prepared: str) -> list[AlignedToken]:
        if prepared == text:
            return tokens
        if (shift := prepared.find(text)) >= 0:
            spans = [[min(max(at - shift, 0), len(text)) for at in (token.start, token.end)] for token in tokens]
        else:
            origins = [*estimate_origins(text, prepared), len(text)]
            spans = [
                [origins[t.start], origins[t.end - 1] + 1 if t.end > t.start else origins[t.start]] for t in tokens
            ]
        return [token._replace(start=start, end=end) for token, (start, end) in zip(tokens, spans, strict=True)]


class _HookSegments:
    runs_on = "Python"
    needs_first = True

    def __init__(self, hooks: ModelHooks) -> None:
        self._hooks = hooks
        self._made: defaultdict[str, deque[Cut]] = defaultdict(deque)

    def replay(self) -> "_HookSegments":
        """One that aligns the cuts that this one has made."""
        again = _HookSegments(self._hooks)
        again._made.update({text: cuts.copy() for text, cuts in self._made.items()})
        return again

    def encode(self, segments: list[str], firsts: Collection[int]) -> list[list[int]]:
        cuts = [self._cut(text, index in firsts) if text else ([], []) for index, text in enumerate(segments)]
        for text, cut in zip(segments, cuts, strict=True):
            self._made[text].append(cut)
        return [list(ids) for _, ids in cuts]

    def align(self, piece: Piece, first: bool) -> Iterator[list[Placed]]:
        """The hooks tell of no words, so white space separates them."""
        text, origins = piece
        tokens, ids = self._made[text].popleft()
        word: list[Placed] = []
        previous = 0
        spans = find_spans(text, list(map(self._hooks.surface, tokens)))
        for token, token_id, (start, end) in zip(tokens, ids, spans, strict=True):
            if word and len(text[previous : start + 1].split()) > 1:
                yield word
                word = []
            word.append((token_id, origins[start], origins[end - 1] + 1, token))
            previous = start
        if word:
            yield word

    def _cut(self, text: str, first: bool) -> Cut:
        mark = at_start.set(first)
        try:
            tokens = list(self._hooks.tokenize(text))
        finally:
            at_start.reset(mark)
        ids = list(map(self._hooks.token_id, tokens))
        if None in ids:
            raise InputError(f"The token {tokens[ids.index(None)]!r:.60} has no id. Set unk_token to one that has.")
        return tokens, ids  # type: ignore[return-value]


def find_spans(text: str, surfaces: list[str]) -> list[Span]:
    """Where each surface lies, whatever its case and accents. Those that are not found share the gap they are in."""
    places = [at for at, character in enumerate(text) for _ in _folded(character)]
    folded = "".join(map(_folded, text))
    spans: list[Span] = []
    position = done = waiting = 0
    for surface in surfaces:
        wanted = "".join(map(_folded, surface))
        reach = position + len(wanted) + (_UNKNOWN * min(waiting, 4) + waiting or _DROPPED)
        found = folded.find(wanted, position, reach) if wanted else -1
        if found < 0:
            waiting += 1
            continue
        position = found + len(wanted)
        start, end = places[found], places[position - 1] + 1
        spans += [*_share(text, min(done, start), start, waiting), (start, end)]
        done, waiting = end, 0
    return spans + _share(text, done, len(text), waiting)


def _share(text: str, start: int, end: int, count: int) -> list[Span]:
    """One word, character or byte of the gap for each token, where the numbers agree."""
    if not count:
        return []
    letters = [(at, at + 1) for at in range(start, end) if not text[at].isspace()]
    if not letters:
        at = min(start, len(text) - 1)
        return [(at, max(end, at + 1))] * count
    words = [letters[0]]
    for first, last in letters[1:]:
        words[-1:] = [(words[-1][0], last)] if words[-1][1] == first else [words[-1], (first, last)]
    octets = [(at, at + 1) for at in range(start, letters[-1][1]) for _ in text[at].encode()]
    whole = [(letters[0][0], letters[-1][1])] * count
    return next(spans for spans in (words, letters, octets, whole) if len(spans) == count)


def _folded(character: str) -> str:
    return "".join(
        part
        for part in unicodedata.normalize("NFKD", character.lower())
        if not (unicodedata.combining(part) or part.isspace())
    )
