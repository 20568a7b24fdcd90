"""What training, extending and pruning share: one pass over a corpus, of which only counts are kept."""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from autotok.calls.flat import Texts, in_batches
from autotok.core.compiled import Compiled
from autotok.errors import InputError, InputTypeError
from autotok.pipeline.pipeline import Pipeline

Corpus = Iterable[str | Iterable[str]]  # texts, or batches of texts
Result = TypeVar("Result")

_BATCH_CHARACTERS = 2**20
_PASS_A_COLUMN = "Pass the column that has the text."


class VocabularyChange(NamedTuple):
    """A tokenizer with a changed vocabulary. `source_ids[new_id]` lists the old ids that spell that token.

    The list has one id for a token that was there before, several for a new token, and none for an id without a token.
    """

    tokenizer: Any
    source_ids: list[list[int]]


class TextCounter(Protocol):
    """Counts words or ids. It can be pickled, so that other processes can do the counting."""

    def cut(self, blocks: Iterable[str], size: int) -> Iterator[str]: ...
    def count(self, given: Texts) -> Counter[Any]: ...


class Job(Generic[Result]):
    """Give `add` what `counter` finds in each part of the corpus, then call `finish`. `run` does both."""

    counter: TextCounter

    def __init__(self, tokenizer: Any, verb: str, kinds: tuple[str, ...]) -> None:
        self.tokenizer = tokenizer  # the result is a changed copy of it
        self.compiled: Compiled = tokenizer._compiled
        self.pipeline = _described(self.compiled, verb, kinds)
        self.counts: Counter[Any] = Counter()

    def add(self, counts: Counter[Any]) -> None:
        self.counts.update(counts)

    def finish(self) -> Result:
        if not self.counts:
            raise InputError("The corpus holds no text. Check the input: an iterator can be read only once.")
        return self._result()

    def run(self, texts: Corpus) -> Result:
        for batch in in_batches(Texts(each_text(texts)), _BATCH_CHARACTERS, self.counter.cut):
            self.add(self.counter.count(batch))
        return self.finish()

    def _result(self) -> Result:
        raise NotImplementedError


def each_text(texts: Corpus) -> Iterator[str]:
    if _has_columns(texts):
        raise InputTypeError(f"Expected an iterable of texts, and got a {type(texts).__name__}. {_PASS_A_COLUMN}")
    if isinstance(texts, str) or not _is_series(texts):
        raise InputTypeError(f"Expected an iterable of texts, and got {texts!r:.60}. Put a single text in a list.")
    for index, item in enumerate(texts):
        for text in item if _is_series(item) else [item]:
            if not isinstance(text, str):
                fix = _PASS_A_COLUMN if _has_columns(text) else "Leave it out."
                raise InputTypeError(f"Expected texts or batches of texts, and item {index} has {text!r:.60}. {fix}")
            yield str.__str__(text)


def positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputTypeError(f"{name} must be a whole number, not {value!r:.60}.")
    if value < 1:
        raise InputError(f"{name} must be above 0, not {value}.")
    return operator.index(value)


def _is_series(value: Any) -> bool:
    is_iterable = hasattr(value, "__iter__") or hasattr(value, "__getitem__")
    return is_iterable and not isinstance(value, str | bytes) and not _has_columns(value)


def _has_columns(value: Any) -> bool:
    """Iterating over a record or a data frame gives the names of its columns, which would pass for texts."""
    return isinstance(value, Mapping) or hasattr(value, "columns")


def _described(compiled: Compiled, verb: str, kinds: tuple[str, ...]) -> Pipeline:
    start = f"{compiled.where}: cannot {verb} this vocabulary, as"
    pipeline = None if compiled.has_hooks or not compiled.family.saves_tokenizer_json else compiled.described()
    if pipeline is None:
        raise InputError(
            f"{start} {compiled.cls.__name__} has steps that no tokenizer.json holds. "
            "Load it with use_fast=True if its folder has that file, or else start from another tokenizer."
        )
    if (kind := pipeline.model.kind) not in kinds:
        fix = "Use add_tokens, or train a new vocabulary." if verb == "extend" else "Start from another tokenizer."
        raise InputError(f"{start} its model is {kind}, and not {' or '.join(kinds)}. {fix}")
    return pipeline
