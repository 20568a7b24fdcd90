"""Tells on standard error how far a command has come, and which lines it left out."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from autotok.corpus.workers import Done
from autotok.errors import AutotokWarning, FileError

_NAMED_BAD_LINES = 5
_SMALL_INPUT = 2**17  # bytes


class Progress:
    """The bar shows on a terminal only, and not for a small input. `prints` is for commands that stream results."""

    def __init__(self, files: Sequence[str], done: int = 0, skipped: int = 0, prints: bool = False) -> None:
        self.skipped = skipped
        self._bar: Any = None
        if not sys.stderr.isatty() or (prints and sys.stdout.isatty()) or not all(map(os.path.isfile, files)):
            return
        if (total := sum(map(os.path.getsize, files))) > _SMALL_INPUT:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would be running when the workers are forked
            self._bar = tqdm(total=total, initial=done, unit="B", unit_scale=True, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        if self.skipped and error_type is None:
            self._warn(f"{self.skipped:,} bad {'line was' if self.skipped == 1 else 'lines were'} left out.")

    def follow(self, results: Iterable[Done]) -> Iterator[Done]:
        for done in results:
            for error in done.bad:
                self.skip(error)
            if self._bar is not None:
                self._bar.update(done.block.size)
            yield done

    def skip(self, error: FileError) -> None:
        if self.skipped < _NAMED_BAD_LINES:
            self._warn(f"{error.file}: {error.cause}.")
        self.skipped += 1

    def say(self, message: str) -> None:
        self._clear()
        print(message, file=sys.stderr)

    def _warn(self, message: str) -> None:
        self._clear()
        warnings.warn(message, AutotokWarning, stacklevel=1)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.clear()
