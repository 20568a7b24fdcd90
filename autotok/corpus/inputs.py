"""Reads files and folders of documents in blocks, so that memory does not grow with their size."""

import io
import json
import os
import re
import sys
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import IO, Any, NamedTuple

from autotok.core.flat import in_parts
from autotok.errors import AutotokError, AutotokWarning, FileError
from autotok.optional import require

BLOCK_SIZE = 2**17
FORMATS = ("text", "jsonl", "parquet")
STANDARD_INPUT = "-"

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = {".gz": "gzip", ".zst": _ZSTD, ".zstd": _ZSTD, ".bz2": "bz2", ".xz": "lzma"}
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_PARQUET_ROWS = 32
_LONG_PART = 2**24  # characters
_NOT_UTF8 = ("not UTF-8 text", "Save it as UTF-8")

Cut = Callable[[Iterable[str], int], Iterator[str]]  # `FlatEncoder.cut`


class Reading(NamedTuple):
    """How files become documents."""

    format: str | None = None  # None goes by the file's name
    field: str | None = None  # of JSON Lines and Parquet; None is "text"
    lines: bool = False  # each line of a text file is a document
    blank_lines: bool = True  # with `lines`, a blank one too
    keep_bytes: bool = False  # a byte-order mark and CRLF are part of the text
    skip_bad: bool = False


class Block(NamedTuple):
    """Some documents of a file, or one piece of a file that is a single document."""

    file: str
    format: str
    content: bytes | list[Any]  # lines that are yet to be parsed, or texts
    line: int = 0  # the number of the first line or row; 0 where the file is the document
    number: int = 0  # of this block in its file
    size: int = 0  # about how many bytes of the file it took
    continued: bool = False  # the document began in the block before, whose last character is repeated here
    open: bool = False  # the document goes on in the next block
    bad: tuple[FileError, ...] = ()  # lines that were left out


def list_files(path: str, _above: tuple[str, ...] = ()) -> list[str]:
    """The file itself, or a folder's files at any depth in sorted order, without those whose names start with a dot."""
    if path == STANDARD_INPUT or not os.path.isdir(path):
        if path != STANDARD_INPUT and not os.path.exists(path):
            raise FileError(path, "No such file or directory", "Check the path.")
        return [path]
    if (real := os.path.realpath(path)) in _above:  # a link back to a folder that is being listed
        return []
    inside = [os.path.join(path, name) for name in sorted(os.listdir(path)) if not name.startswith(".")]
    return [file for name in inside for file in list_files(name, (*_above, real))]


def format_of(file: str, reading: Reading) -> str:
    name, suffix = os.path.splitext(file.lower())
    compressed = suffix in _COMPRESSIONS
    suffix = os.path.splitext(name)[1] if compressed else suffix
    # A lone .json file is seldom a corpus, but published corpora are often JSON Lines under the name .json.gz.
    has_records = (suffix == ".json" and (compressed or reading.field)) or (file == STANDARD_INPUT and reading.field)
    return reading.format or _SUFFIXES.get(suffix, "jsonl" if has_records else "text")


def read_blocks(file: str, reading: Reading, cut: Cut | None = None) -> Iterator[Block]:
    """At least one block. Without `cut`, a text file that is one document is one block, however long."""
    kind, compression = format_of(file, reading), _COMPRESSIONS.get(os.path.splitext(file.lower())[1])
    try:
        with nullcontext(sys.stdin.buffer) if file == STANDARD_INPUT else open(file, "rb") as raw:
            stream = require(compression, f"Reading {file}").open(raw) if compression else raw
            if kind == "parquet":
                blocks = _parquet(file, stream, reading)
            elif kind == "jsonl" or reading.lines:
                blocks = _lines(file, kind, stream, reading)
            else:
                blocks = _document(file, stream, reading, cut)
            position = 0
            for index, block in enumerate(blocks):
                before, position = position, max(position, raw.tell() if raw.seekable() else 0)
                yield block._replace(number=index, size=position - before)
    except AutotokError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise FileError(file, error.strerror, "Check the path.") from None
        raise FileError(file, f"cannot be read ({error})", "It may be cut short or misnamed; fetch it again.") from None


def documents(block: Block, reading: Reading) -> tuple[list[str], list[int], list[FileError]]:
    """The texts of a block, the line of each, and an error for each bad line that was left out."""
    texts, lines, bad = [], [], list(block.bad)
    records = block.content if isinstance(block.content, list) else block.content.splitlines(reading.keep_bytes)
    for line, record in enumerate(records, block.line):
        try:
            if (text := _text_of(record, block.format, reading)) is not None:
                texts.append(text)
                lines.append(line)
        except _BadLine as problem:
            bad.append(_bad_line(block.file, line, *problem.args))
            if not reading.skip_bad:
                raise bad[0] from None
    return texts, lines, bad


class _BadLine(Exception):
    """Its arguments are the cause and the fix."""


def _bad_line(file: str, line: int, cause: str, fix: str) -> FileError:
    return FileError(f"{file}:{line}", cause, f"{fix}, or pass --skip-bad to leave out such lines.")


def _text_of(record: Any, kind: str, reading: Reading) -> str | None:
    """None for a line that holds no document."""
    field = reading.field or "text"
    if isinstance(record, bytes):
        try:
            record = record.decode()
        except UnicodeDecodeError:
            raise _BadLine(*_NOT_UTF8) from None
        if kind == "text" and not reading.blank_lines and not record.strip():
            return None
    if kind == "jsonl":
        record = record.removeprefix("\ufeff")  # files that were joined have one in the middle
        if not record or record.isspace():
            return None
        if record.startswith("["):
            raise _BadLine("a JSON list, not an object", "Put one object on each line (jq -c '.[]' does)")
        try:
            record = json.loads(record)
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            raise _BadLine(f"not JSON ({cause})", "Put one object on each line, pass --format text") from None
        if not isinstance(record, dict):
            raise _BadLine("not a JSON object", "Put one object on each line, pass --format text")
        if field not in record:
            raise _BadLine(f"no field {field!r} among {list(record)!r:.200}", "Name the text's field with --field")
        record = record[field]
    if not isinstance(record, str):
        shown = "null" if record is None else f"{record!r:.60}"
        raise _BadLine(f"the field {field!r} is {shown}, not text", "Name the text's field with --field")
    return record


def _lines(file: str, kind: str, stream: IO[bytes], reading: Reading) -> Iterator[Block]:
    # Latin-1 passes every byte through, and the wrapper finds line ends of any kind. `documents` decodes each line.
    wrapper = io.TextIOWrapper(stream, "latin-1", newline="" if reading.keep_bytes else None)
    line = 1
    try:
        while (data := (wrapper.read(BLOCK_SIZE) + wrapper.readline()).encode("latin-1")) or line == 1:
            yield Block(file, kind, data.removeprefix(BOM_UTF8) if line == 1 and not reading.keep_bytes else data, line)
            line += max(len(data.splitlines()) if reading.keep_bytes else data.count(b"\n"), 1)
    finally:
        _release(wrapper)


def _document(file: str, stream: IO[bytes], reading: Reading, cut: Cut | None) -> Iterator[Block]:
    bad: list[FileError] = []

    def texts() -> Iterator[str]:
        encoding, newline = ("utf-8", "\n") if reading.keep_bytes else ("utf-8-sig", None)
        wrapper, line = io.TextIOWrapper(stream, encoding, "surrogateescape", newline), 1
        try:
            while text := wrapper.read(BLOCK_SIZE) + wrapper.readline(BLOCK_SIZE):
                good = _without_bad_lines(file, text, line, bad)
                if bad and not reading.skip_bad:
                    raise bad[0]
                yield good
                line += text.count("\n")
        finally:
            _release(wrapper)

    for (text,), continued, is_open in in_parts(cut(texts(), BLOCK_SIZE) if cut else iter(["".join(texts())])):
        if cut and len(text) > _LONG_PART:
            message = f"{file}: {len(text):,} characters are encoded at once, as a cut could change this tokenizer's"
            warnings.warn(f"{message} ids. With --lines, memory stays small.", AutotokWarning, stacklevel=1)
        yield Block(file, "text", [text], continued=continued, open=is_open, bad=tuple(bad))
        bad.clear()


def _without_bad_lines(file: str, text: str, first_line: int, bad: list[FileError]) -> str:
    undecoded = re.compile("[\udc80-\udcff]").search
    if text.isascii() or not undecoded(text):
        return text
    lines = re.split("(?<=\n)", text)
    bad += [_bad_line(file, number, *_NOT_UTF8) for number, line in enumerate(lines, first_line) if undecoded(line)]
    return "".join(line for line in lines if not undecoded(line))


def _release(wrapper: io.TextIOWrapper) -> None:
    """A wrapper that is dropped would close its stream, which may be standard input."""
    if not wrapper.closed:
        wrapper.detach()


def _parquet(file: str, stream: IO[bytes], reading: Reading) -> Iterator[Block]:
    parquet, field = require("pyarrow.parquet", "Reading Parquet", "pyarrow"), reading.field or "text"
    table = parquet.ParquetFile(stream, buffer_size=BLOCK_SIZE, pre_buffer=False)  # or it reads whole row groups
    if field not in (columns := table.schema_arrow.names):
        raise FileError(file, f"no column {field!r} among {columns!r:.200}", "Name the text's column with --field.")
    row = 1
    for batch in table.iter_batches(_PARQUET_ROWS, columns=[field], use_threads=False):
        yield Block(file, "parquet", batch.column(0).to_pylist(), row)
        row += len(batch)
    if row == 1:
        yield Block(file, "parquet", [], row)
