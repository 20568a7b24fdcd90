"""A packed corpus while it is being written: a folder beside its final place, from which a later run can go on."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from autotok.corpus.megatron import write_index
from autotok.errors import FileError

DRAFT_SUFFIX = ".partial"
SUFFIXES = (".bin", ".idx", ".meta.json")  # in the order in which they appear
_RESULTS = [f"corpus{suffix}" for suffix in (*SUFFIXES, ".parquet")]
_END = np.dtype("<i8")
_ENDS_AT_ONCE = 2**18


class Mark(NamedTuple):
    """A checkpoint: how far a run has come."""

    key: str = ""  # a digest of the tokenizer, the options, and the files up to `file`
    file: int = 0
    blocks: int = 0  # of that file
    size: int = 0  # of the input so far, in bytes
    tokens: int = 0
    documents: int = 0
    skipped: int = 0
    spelling: int = 0  # the documents that spell a special token
    open_spells: bool = False  # the document that goes on in the next block is among them
    conversations: int = 0  # where the documents are rows to train on
    trained: int = 0  # tokens
    too_long: int = 0  # rows that were left out


class Draft:
    """The ids, the end of each document, and a journal of marks. A mark is written once its data is on disk."""

    def __init__(self, prefix: str, dtype: str, ids: IO[bytes], ends: IO[bytes], journal: IO[bytes]) -> None:
        self._prefix, self._dtype, self.folder = prefix, np.dtype(dtype), Path(prefix + DRAFT_SUFFIX)
        self._ids, self._ends, self._journal = ids, ends, journal

    def rewind(self, is_valid: Callable[[Mark], bool]) -> Mark:
        """Go back to the last mark that `is_valid` accepts for this run, or else to the start."""
        mark, length = Mark(), 0
        self._journal.seek(0)
        for line in self._journal:
            try:
                later = Mark(*json.loads(line))
            except (ValueError, TypeError):
                break
            on_disk = all(os.fstat(file.fileno()).st_size >= size for file, size in self._sizes(later))
            if not (line.endswith(b"\n") and on_disk and is_valid(later)):
                break
            mark, length = later, length + len(line)
        for file, size in ((self._journal, length), *self._sizes(mark)):
            file.truncate(size)
            file.seek(size)
            sync(file)
        return mark

    def append(self, ids: Any, ends: Any) -> None:
        self._ids.write(ids.tobytes())
        self._ends.write(ends.astype(_END).tobytes())

    def keep(self, mark: Mark) -> None:
        sync(self._ids)
        sync(self._ends)
        self._journal.write(f"{json.dumps(mark)}\n".encode())
        self._journal.flush()

    def finish(self, facts: dict[str, Any]) -> None:
        """An earlier corpus loses its index first, so that no index ever stands beside other ids."""
        with open(self.folder / "corpus.idx", "wb") as index, open(self.folder / "corpus.meta.json", "wb") as meta:
            write_index(index, self._dtype, self.read_ends)
            meta.write(f"{json.dumps(facts, indent=2)}\n".encode())
            sync(index)
            sync(meta)
        self._ids.close()
        for suffix in SUFFIXES[:0:-1]:
            Path(self._prefix + suffix).unlink(missing_ok=True)
        for suffix in SUFFIXES:
            os.replace(self.folder / f"corpus{suffix}", self._prefix + suffix)

    def _sizes(self, mark: Mark) -> tuple[tuple[IO[bytes], int], ...]:
        return (self._ids, mark.tokens * self._dtype.itemsize), (self._ends, mark.documents * _END.itemsize)

    def read_tokens(self, start: int, end: int) -> Any:
        self._ids.seek(start * self._dtype.itemsize)
        return np.frombuffer(self._ids.read((end - start) * self._dtype.itemsize), self._dtype)

    def read_ends(self) -> Iterator[Any]:
        self._ends.seek(0)
        while data := self._ends.read(_ENDS_AT_ONCE * _END.itemsize):
            yield np.frombuffer(data, _END)


@contextmanager
def open_draft(prefix: str, dtype: str) -> Iterator[Draft]:
    """The folder stays only if the run fails after a mark."""
    folder = Path(prefix + DRAFT_SUFFIX)
    names, is_removable = ("corpus.bin", "ends", "journal"), False
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if {file.name for file in folder.iterdir()} - {*names, "lock", *_RESULTS}:
            raise FileError(folder, "this folder holds other files than a pack's", "Move it, or give another --out.")
        with FileLock(folder / "lock", timeout=0), ExitStack() as stack:
            files = [stack.enter_context(open(folder / name, "a+b")) for name in names]
            try:
                yield Draft(prefix, dtype, *files)
                is_removable = True
            finally:
                is_removable = is_removable or not os.fstat(files[-1].fileno()).st_size
    except Timeout:
        raise FileError(prefix, "another pack is writing here", "Wait for it, or give another --out.") from None
    except FileError:
        raise
    except OSError as error:
        fix = "Check --out and the room on its disk. The same command goes on from the finished parts."
        raise FileError(prefix, f"cannot write here ({error.strerror or error})", fix) from None
    finally:
        if is_removable:
            with suppress(OSError):
                shutil.rmtree(folder)


def sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
