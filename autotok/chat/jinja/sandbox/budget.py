"""What one rendering may spend.

No value outgrows the size limit, so one operation takes bounded time; steps and the clock bound their number.
"""

from collections.abc import Collection, Iterable, Mapping
from contextvars import ContextVar
from time import monotonic, thread_time
from typing import Any, Self, TypeVar

from autotok.chat.errors import past_budget, past_limit

MAX_STEPS = 5_000_000
MAX_SIZE = 16_000_000
MAX_TOTAL_SIZE = 256_000_000
MAX_DEPTH = 100
MAX_INTEGER_BITS = 4096
MAX_SECONDS = 10.0
ITEM_SIZE = 8  # what a slot in a list or mapping counts for, in characters

_SIZE_PER_INPUT_CHARACTER = 4
_TOTAL_PER_INPUT_CHARACTER = 256
_STEPS_PER_PAIR_OF_MESSAGES = 10  # published templates scan the whole conversation for each message
_CONTAINER_OVERHEAD = 400
_STEPS_PER_ITERATOR = 16
_CLOCK_INTERVAL = 0.05

T = TypeVar("T")


class Budget:
    """The steps, characters and processor time that are left to one rendering.

    They grow with the number of `messages`, and `factor` multiplies them.
    """

    def __init__(self, inputs: object, messages: int = 0, factor: float = 1, tracing: bool = False) -> None:
        self.tracing = tracing  # whether the inputs are traced strings, whose origins every operation must pass on
        self.blocks = 0  # the {% generation %} blocks so far
        self._inputs = inputs
        self._steps = self._total = 0
        scale = factor * (1 + _STEPS_PER_PAIR_OF_MESSAGES * messages**2 / MAX_STEPS)
        self._max_steps, self._seconds = MAX_STEPS * scale, MAX_SECONDS * scale
        self._max_size, self._max_total = MAX_SIZE * factor, MAX_TOTAL_SIZE * scale
        self._next_clock_check = monotonic() + _CLOCK_INTERVAL
        self._deadline = 0.0
        # id -> (size, depth, the container itself, so that its id is not reused)
        self._shapes: dict[int, tuple[int, int, object]] = {}

    def step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > self._max_steps:
            raise past_budget(f"{self._max_steps:,.0f} steps")
        if monotonic() > self._next_clock_check:
            self._check_clock()

    def require(self, size: int) -> None:
        """Refuse a value of this size, before it is built."""
        if size > self._max_size:
            self._allow_for_inputs()
            if size > self._max_size:
                raise past_budget(f"{self._max_size:,.0f} characters in one value")

    def spend(self, size: int) -> None:
        """Count a new value of this size."""
        self._total += size
        if size > self._max_size or self._total > self._max_total:
            self._allow_for_inputs()
            self.require(size)
            if self._total > self._max_total:
                raise past_budget(f"{self._max_total:,.0f} characters in all values together")
        if monotonic() > self._next_clock_check:
            self._check_clock()

    def keep(self, value: T) -> T:
        """Count a value that has just been built."""
        if isinstance(value, str):
            self.spend(len(value))
        elif isinstance(value, int):
            require_bits(value.bit_length())
            self.step(0)
        elif isinstance(value, Collection) and not isinstance(value, range):
            size, depth = self.shape(value)
            if depth > MAX_DEPTH:
                raise past_limit(f"{MAX_DEPTH} levels of nesting in one value")
            self.require(size)
            self.spend(ITEM_SIZE * len(value) + _CONTAINER_OVERHEAD)  # the items themselves are shared
        else:
            self.step(0)
        return value

    def keep_joined(self, left: Any, right: Any) -> Any:
        """Add two lists or tuples without measuring their items again: templates grow lists an item at a time."""
        (left_size, left_depth), (right_size, right_depth) = self.shape(left), self.shape(right)
        self.require(left_size + right_size)
        joined = left + right
        self._shapes[id(joined)] = (left_size + right_size, max(left_depth, right_depth), joined)
        return self.keep(joined)

    def size(self, value: object) -> int:
        """About how many characters the value has when written out, with shared parts counted each time."""
        return len(value) if isinstance(value, str) else self.shape(value)[0]

    def shape(self, value: object) -> tuple[int, int]:
        """The value's size and its depth of nesting."""
        if isinstance(value, str):
            return len(value), 0
        if known := self._shapes.get(id(value)):
            return known[0], known[1]
        if isinstance(value, range) or not isinstance(value, Collection) or not value:
            return len(repr(value)), 0
        items = [*value, *value.values()] if isinstance(value, Mapping) else value
        size, depth = ITEM_SIZE * len(items), 0
        self.step(0)
        for item in items:
            if isinstance(item, str):
                size += len(item)
            else:
                item_size, item_depth = self.shape(item)
                size, depth = size + item_size, max(depth, item_depth)
                self.step(0)
        self._shapes[id(value)] = (size, depth + 1, value)
        return size, depth + 1

    def _allow_for_inputs(self) -> None:
        """Raise the limits in step with the caller's own data, which is measured only once a limit is near."""
        size, self._inputs = self.size(self._inputs or ""), None
        self._max_size += _SIZE_PER_INPUT_CHARACTER * size
        self._max_total += _TOTAL_PER_INPUT_CHARACTER * size

    def _check_clock(self) -> None:
        # Processor time, so that a busy machine fails no template. It is slow to read, hence the interval.
        self._deadline = self._deadline or thread_time() + self._seconds
        if thread_time() > self._deadline:
            raise past_budget(f"{self._seconds:.3g} seconds of processor time")
        self._next_clock_check = monotonic() + _CLOCK_INTERVAL


active_budget: ContextVar[Budget] = ContextVar("active_budget")


class Metered:
    """An iterator that pays for each item, for sequences whose size is not known ahead."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items, self._size, self._budget = iter(items), 0, active_budget.get()
        self._budget.step(_STEPS_PER_ITERATOR)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        item = next(self._items)
        self._size += ITEM_SIZE + self._budget.size(item)
        self._budget.require(self._size)
        self._budget.step()
        return item


def require_bits(bits: int) -> None:
    if bits > MAX_INTEGER_BITS:
        raise past_limit(f"{MAX_INTEGER_BITS:,} bits in one integer")
