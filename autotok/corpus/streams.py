"""From the name of a file to its bytes and its text."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

from autotok.errors import AutotokError, FileError
from autotok.optional import require

STANDARD_INPUT = "-"

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = {".gz": "gzip", ".zst": _ZSTD, ".zstd": _ZSTD, ".bz2": "bz2", ".xz": "lzma"}
_READ_SIZE = 2**16
_UNDECODED = re.compile("[\udc80-\udcff]")


def split_suffixes(file: str) -> tuple[str, str]:
    """The suffix of the format and that of the compression, in lower case. Either may be empty."""
    name, suffix = os.path.splitext(file.lower())
    return (os.path.splitext(name)[1], suffix) if suffix in _COMPRESSIONS else (suffix, "")


@contextmanager
def opened(file: str) -> Iterator[tuple[IO[bytes], Callable[[], int]]]:
    """The decompressed bytes, and a function that tells how much of the file is read. Any failure names the file."""
    suffix, compression = split_suffixes(file)
    if suffix == ".tar":  # its headers would pass for text
        raise FileError(file, "this is an archive of files", "Unpack it, and name its folder.")
    try:
        with nullcontext(sys.stdin.buffer) if file == STANDARD_INPUT else open(file, "rb") as raw:
            stream = _decompressed(file, raw, _COMPRESSIONS[compression]) if compression else raw
            yield stream, raw.tell if raw.seekable() else lambda: 0
    except (AutotokError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise FileError(file, error.strerror, "Check the path.") from None
        if "Allocation error" in str(error):  # zstd's words
            raise FileError(file, "there is not enough memory to decompress it", "Allow 2 GiB more.") from None
        raise FileError(file, f"cannot be read ({error})", "It may be damaged or misnamed; fetch it again.") from None


@contextmanager
def decoded(stream: IO[bytes], keep_bytes: bool) -> Iterator[IO[str]]:
    """Bytes that are not UTF-8 stay in the text for `is_undecoded`, so that an error can name their line."""
    encoding, newline = ("utf-8", "") if keep_bytes else ("utf-8-sig", None)
    text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline)
    try:
        yield text
    finally:
        if not text.closed:
            text.detach()  # or it would close the stream, which may be standard input


def is_undecoded(text: str) -> bool:
    return not text.isascii() and _UNDECODED.search(text) is not None


def _decompressed(file: str, raw: Any, library: str) -> Any:
    module = require(library, f"Reading {file}")
    if not raw.peek(1):  # gzip would take a failed download for an empty text
        raise EOFError("the file is empty")
    if library == "gzip":
        return module.open(raw)
    if library == _ZSTD:
        window = module.DecompressionParameter.window_log_max
        return module.open(raw, options={window: window.bounds()[1]})  # public corpora use --long=31
    if library == "bz2":
        return io.BufferedReader(_EveryStream(raw, module.BZ2Decompressor))
    return io.BufferedReader(_EveryStream(raw, module.LZMADecompressor, padding=b"\0"))


class _EveryStream(io.RawIOBase):
    """Gives each stream of a file to a new decompressor.

    `bz2.open` and `lzma.open` end in silence at a later stream that starts with damage or padding.
    """

    def __init__(self, raw: IO[bytes], decompressor: Callable[[], Any], padding: bytes = b"") -> None:
        self._raw, self._new, self._padding, self._current = raw, decompressor, padding, decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            given = b""
            if self._current.eof:
                given = self._current.unused_data.lstrip(self._padding)
                while not given:
                    if not (more := self._raw.read(_READ_SIZE)):
                        return 0
                    given = more.lstrip(self._padding)
                self._current = self._new()
            elif self._current.needs_input and not (given := self._raw.read(_READ_SIZE)):
                raise EOFError("the file ends in the middle of a stream")
            if data := self._current.decompress(given, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
