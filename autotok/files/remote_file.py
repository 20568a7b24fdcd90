"""A file on a hub, of which only the part that is read gets fetched."""

import io
import os
from collections.abc import Callable

from autotok.files.source import MAX_FILE_BYTES

BLOCK = 2**20
UNKNOWN_SIZE = 2**63 - 1  # reading goes on until the file ends


class RemoteFile(io.RawIOBase):
    """`fetch(start, count)` gives bytes and the file's size. `saved` is what `save` got when it was last closed."""

    def __init__(
        self, fetch: Callable[[int, int], tuple[bytes, int]], saved: bytes, save: Callable[[bytes], None]
    ) -> None:
        self._fetch, self._save, self._position = fetch, save, 0
        # The start of the file is kept, so that the next load needs no download.
        self._head, self._size = bytearray(saved[8:]), int.from_bytes(saved[:8])
        self._saved_length = len(self._head)
        if not self._head:
            self._extend(BLOCK)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise ValueError(f"negative seek position {position}")
        self._position = position
        return position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        start, kept = self._position, len(self._head)
        if start >= self._size:
            return 0
        if kept <= start < min(kept + BLOCK, MAX_FILE_BYTES):
            self._extend(max(BLOCK, kept // 4))  # growing steps keep the requests few
        data = self._head[start : start + len(buffer)] or self._fetch(start, len(buffer))[0]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        if not self.closed and len(self._head) > self._saved_length:
            self._save(self._size.to_bytes(8) + self._head)
        super().close()

    def _extend(self, count: int) -> None:
        data, self._size = self._fetch(len(self._head), count)
        self._head += data
