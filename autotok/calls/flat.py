"""The ids or the counts of any number of texts, of any length, with a bounded amount of work in flight."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from autotok.calls.encoding import CallPlan
from autotok.engine.protocol import Encoded
from autotok.engine.shortcuts.boundaries import Boundaries
from autotok.errors import InputTypeError
from autotok.memo import lazy

Measure = TypeVar("Measure", int, list[int])

BATCH_CHARACTERS = 2**22
_COST_OF_A_TEXT = 16  # in characters, so that empty texts fill a batch too


class Texts(NamedTuple):
    """Whole texts, or else one of the `Boundaries.parts` of a longer text."""

    texts: Iterable[str]
    continued: bool = False  # the text began in the part before
    open: bool = False  # it goes on in the next part


def in_parts(parts: Iterator[str], continued: bool = False, open: bool = False) -> Iterator[Texts]:
    """The parts of one text, which may itself be `continued` or `open`."""
    part: str | None = next(parts)
    while part is not None:
        following = next(parts, None)
        yield Texts([part], continued, open or following is not None)
        part, continued = following, True


def in_batches(given: Texts, limit: int, cut: Callable[[Iterable[str], int], Iterator[str]]) -> Iterator[Texts]:
    """Of about `limit` characters each. `cut` makes parts of a longer text."""
    texts = given.texts
    if isinstance(texts, bytes | Mapping) or not hasattr(texts, "__iter__"):
        raise InputTypeError(f"Expected a string or an iterable of strings, and got {texts!r:.60}.")
    held: list[str] = []
    size = 0
    for index, text in enumerate([texts] if isinstance(texts, str) else texts):
        if type(text) is not str:
            if not isinstance(text, str):
                raise InputTypeError(f"Expected strings, and item {index} is {text!r:.60}.")
            text = str.__str__(text)
        if held and size + len(text) > limit:
            yield Texts(held)
            held, size = [], 0
        if len(text) > limit:
            yield from in_parts(cut([text], limit), given.continued, given.open)
        else:
            held.append(text)
            size += len(text) + _COST_OF_A_TEXT
    if held:
        yield given._replace(texts=held)


class FlatEncoder:
    """Gives the ids of `encode`. `before` and `after` are those around each text, and may be changed."""

    def __init__(
        self, plan: CallPlan, encode: Callable[[str], list[int]], is_overridden: bool, batch_size: int
    ) -> None:
        """`encode` is the tokenizer's own, for where the plan does not tell all that it does."""
        self.engine, layout = plan
        self._batch_size, slots = batch_size, layout.slots
        self._encode: Callable[[list[str]], Encoded] = self.engine.encode
        places = [at for at, slot in enumerate(slots) if slot.text is not None]
        self._needs_whole_texts = is_overridden or len(places) != 1
        self.before = [] if self._needs_whole_texts else [slot.token_id for slot in slots[: places[0]]]
        self.after = [] if self._needs_whole_texts else [slot.token_id for slot in slots[places[0] + 1 :]]
        if self._needs_whole_texts:
            self._encode = lambda texts: Encoded.from_rows(list(map(encode, texts)))

    def own_end(self) -> list[int]:
        """The last id that `encode` itself adds, where it cannot be taken apart."""
        return self._encode([""]).rows()[0][-1:] if self._needs_whole_texts else []

    def cut(self, blocks: Iterable[str], size: int) -> Iterator[str]:
        """One text, given in blocks, as parts of about `size` characters wherever a cut changes no id."""
        return iter(["".join(blocks)]) if self._needs_whole_texts else self._boundaries.parts(blocks, size)

    def arrays(self, given: Texts) -> tuple[Any, Any]:
        """All ids, and the bounds of the texts. A text that is open has no bound at its end."""
        import numpy as np

        arrays, ends, total = [np.empty(0, np.int32)], [np.zeros(1, np.int64)], 0
        for batch in in_batches(given, self._batch_size, self.cut):
            ids, bounds = self._encode(list(batch.texts)).flat()
            dropped, before, after = self._edges(batch)
            if dropped:
                ids, bounds = ids[dropped:], np.maximum(bounds - dropped, 0)
            if before or after:
                bounds = bounds + np.arange(len(bounds)) * (len(before) + len(after))
                bare, ids, is_text = ids, np.empty(bounds[-1], np.int32), np.ones(bounds[-1], bool)
                for places, first, tokens in ((bounds[:-1], 0, before), (bounds[1:], -len(after), after)):
                    for step, token_id in enumerate(tokens, first):
                        ids[places + step], is_text[places + step] = token_id, False
                ids[is_text] = bare
            arrays.append(ids)
            ends.append(total + bounds[1 : -1 if batch.open else None])
            total += len(ids)
        return np.concatenate(arrays), np.concatenate(ends)

    def rows(self, given: Texts) -> list[list[int]]:
        return self._measured(given, lambda row, dropped, before, after: before + row[dropped:] + after)

    def counts(self, given: Texts) -> list[int]:
        return self._measured(given, lambda row, dropped, before, after: len(before) + len(row) - dropped + len(after))

    def count(self, text: str) -> int:
        return self.counts(Texts([text]))[0]

    def _measured(self, given: Texts, measure: Callable[[list[int], int, list[int], list[int]], Measure]) -> list[Any]:
        found: list[Measure] = []
        for batch in in_batches(given, self._batch_size, self.cut):
            edges = self._edges(batch)
            values = [measure(row, *edges) for row in self._encode(list(batch.texts)).rows()]
            if batch.continued and found:
                found[-1] += values[0]
            else:
                found += values
        return found

    def _edges(self, batch: Texts) -> tuple[int, list[int], list[int]]:
        """How many ids belong to the character that a part repeats, and the ids that go before and after each text."""
        after = [] if batch.open else self.after
        if not batch.continued:
            return 0, self.before, after
        (part,) = batch.texts
        return len(self.engine.rows([part[0]])[0]), [], after

    @lazy
    def _boundaries(self) -> Boundaries:
        return Boundaries(self.engine.pipeline)
