"""The GGUF container: a header, typed metadata, and then the tensors, which we never read."""

import hashlib
import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from autotok import cache
from autotok.errors import FormatError
from autotok.files.source import MAX_FILE_BYTES, REPLACE_IT, Source
from autotok.tokens import MAX_TOKEN_ID

MAX_KEYS = 2**16
MAX_ITEMS = MAX_TOKEN_ID + 1  # in one array

_READ_AHEAD = 2**20
_TENSOR_COUNT = slice(8, 16)
_NUMBERS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}  # GGUF's types, as `struct` spells them
_STRING, _ARRAY = 8, 9


def extract(file: BinaryIO, name: str) -> bytes:
    """The header and the metadata, as a GGUF file without tensors."""
    reader = _Reader(file, name)

    def measure() -> list[int]:
        for _ in reader.entries(keep=False):
            pass
        return [reader.at, zlib.crc32(memoryview(reader.data)[: reader.at])]

    # Finding the end means stepping over every token, so it is remembered by how the file starts, and then checked.
    end, checksum = cache.remember_json("gguf-end", hashlib.sha256(reader.data).hexdigest()[:32], measure)
    reader.read_to(end)
    if zlib.crc32(memoryview(reader.data)[:end]) != checksum:
        end, _ = measure()
    del reader.data[end:]
    reader.data[_TENSOR_COUNT] = bytes(8)
    return bytes(reader.data)


def read_metadata(source: Source) -> dict[str, Any]:
    """Each key's value. Strings are bytes, as nothing makes a file keep them valid UTF-8."""
    return dict(_Reader(io.BytesIO(source.data), source.name).entries(keep=True))


class _Reader:
    """Reads on demand, and never far past the metadata."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name
        self.data, self.at, self._order = bytearray(), 0, "<"
        self._place = "the header"
        self.read_to(_READ_AHEAD)

    def read_to(self, end: int) -> None:
        while len(self.data) < end and (more := self._file.read(end - len(self.data))):
            self.data += more

    def entries(self, keep: bool) -> Iterator[tuple[str, Any]]:
        """The keys and their values. Without `keep`, arrays are only stepped over."""
        for _ in range(self._header()):
            self._place = f"the key at byte {self.at:,}"
            key = self._string().decode(errors="replace")
            self._place = f"{key!r:.80}"
            yield key, self._value(self._number("I"), keep)

    def _header(self) -> int:
        """Checks the header, and gives the number of keys."""
        start = Source(self._name, bytes(self.data[:64])).data
        if self._take(4) != b"GGUF":
            raise FormatError(self._name, f"not a GGUF file (it starts with {start[:4]!r})", REPLACE_IT)
        self._order = ">" if start[4:6] == b"\0\0" else "<"
        if (version := self._number("I")) not in (2, 3):
            cause = f"GGUF version {version} is not supported, only 2 and 3"
            raise FormatError(self._name, cause, "Convert the model again with llama.cpp, or upgrade autotok.")
        self._number("Q")  # of tensors
        return self._count(MAX_KEYS, "keys")

    def _value(self, kind: int, keep: bool) -> Any:
        if kind != _ARRAY:
            return self._string() if kind == _STRING else self._number(self._code(kind))
        kind, count = self._number("I"), self._count(MAX_ITEMS, "items")
        if kind == _STRING:
            return self._strings(count, keep)
        layout = struct.Struct(f"{self._order}{count}{self._code(kind)}")
        data = self._take(layout.size)
        return list(layout.unpack(data)) if keep else None

    def _strings(self, count: int, keep: bool) -> list[bytes]:
        self._need(self.at + 8 * count)
        data, at, length_at, strings = self.data, self.at, struct.Struct(f"{self._order}Q").unpack_from, []
        for _ in range(count):
            if (start := at + 8) > len(data):
                self._need(start)
            if (at := start + length_at(data, at)[0]) > len(data):
                self._need(at)
            if keep:
                strings.append(bytes(data[start:at]))
        self.at = at
        return strings

    def _string(self) -> bytes:
        return self._take(self._number("Q"))

    def _number(self, code: str) -> Any:
        return struct.unpack(self._order + code, self._take(struct.calcsize(self._order + code)))[0]

    def _code(self, kind: int) -> str:
        if kind not in _NUMBERS:
            raise FormatError(self._name, f"{self._place} has a value of the invalid type {kind}", REPLACE_IT)
        return _NUMBERS[kind]

    def _count(self, limit: int, what: str) -> int:
        count: int = self._number("Q")
        if count > limit:
            raise FormatError(
                self._name, f"{self._place} has {count:,} {what}, above the limit of {limit:,}", REPLACE_IT
            )
        return count

    def _take(self, size: int) -> bytes:
        self._need(self.at + size)
        self.at += size
        return bytes(self.data[self.at - size : self.at])

    def _need(self, end: int) -> None:
        if end > MAX_FILE_BYTES:
            cause = f"{self._place} would end at byte {end:,}, past the limit of {MAX_FILE_BYTES >> 20} MiB of metadata"
            raise FormatError(self._name, cause, REPLACE_IT)
        if end > len(self.data):
            self.read_to(end + _READ_AHEAD)
        if end > len(self.data):
            cause = f"the file is cut short: it ends at byte {len(self.data):,}, inside {self._place}"
            raise FormatError(self._name, cause, REPLACE_IT)
