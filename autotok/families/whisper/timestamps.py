"""Reads the times in Whisper's output. They count steps from the start of a window, and start again in the next."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

WINDOW = 1500  # steps

Steps = Sequence[int | None]  # for each id its time, or None if it is no timestamp


def with_times(ids: Sequence[int], steps: Steps) -> list[int | list[int]]:
    """Runs of text ids, and between them times that count from the start of the first window."""
    parts: list[int | list[int]] = []
    run: list[int] = []
    elapsed = latest = previous = 0
    for at, (token_id, step) in enumerate(zip(ids, steps, strict=True)):
        if step is None:
            run.append(token_id)
            continue
        parts.append(run)
        if step < latest:
            if _used_whole_window(steps, at):
                elapsed += WINDOW
            else:  # the last time opened a segment that the next window starts over
                latest = previous
                elapsed += previous
                del parts[-2:]
        previous, latest, run = latest, step, []
        parts.append(elapsed + step)
    return [*parts, run]


def segments(steps: Steps) -> Iterator[tuple[slice, int, int, int]]:
    """For each segment its place among the ids, its start and end in its window, and where that window starts."""
    stamps = [at for at, step in enumerate(steps) if step is not None]
    cuts = [after for before, after in pairwise(stamps) if after == before + 1]
    elapsed = latest = 0
    for first, stop in pairwise([stamps[0], *cuts, stamps[-1] + 1] if stamps else []):
        start, end = steps[first], steps[stop - 1]
        if stop - first > 1 and start is not None and end is not None:
            if start < latest:
                elapsed += WINDOW if _used_whole_window(steps, first) else latest
            latest = end
            yield slice(first, stop), start, end, elapsed


def _used_whole_window(steps: Steps, next_window: int) -> bool:
    """A window that ends in two timestamps was heard only as far as those."""
    return next_window >= 2 and None in steps[next_window - 2 : next_window]
