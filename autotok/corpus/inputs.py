"""Reads files of documents in blocks, so that memory does not grow with their size."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import filterfalse
from typing import IO, Any, NamedTuple

from autotok.calls.flat import Texts, in_parts
from autotok.corpus.streams import STANDARD_INPUT, decoded, is_undecoded, opened, split_suffixes
from autotok.errors import FileError
from autotok.optional import require

BLOCK_SIZE = 2**17
FORMATS = ("text", "jsonl", "parquet")
MAX_DOCUMENT = 2**26  # characters that are held at once: a line, a row, or a text file as far as it cannot be cut
MAX_WORD = 2**22  # characters without white space, or of nothing else. Engines need far more memory for one word.

_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet"}
_PARQUET_ROWS = 32
_NOT_UTF8 = ("not UTF-8 text", "Save it as UTF-8")

Cut = Callable[[Iterable[str], int], Iterator[str]]  # `FlatEncoder.cut`
Skip = Callable[[FileError], None]  # is told of a bad record, which is then left out


class Reading(NamedTuple):
    """How files become documents."""

    format: str | None = None  # None goes by the file's name
    field: str | None = None  # of JSON Lines and Parquet; None is "text"
    lines: bool = False  # each line of a text file is a document
    blank_lines: bool = True  # with `lines`, a blank one too
    keep_bytes: bool = False  # a byte-order mark and CRLF are part of the text
    skip_bad: bool | None = None  # None where the command has no such option
    whole: bool = False  # a record is given as it is, instead of its text


class Block(NamedTuple):
    """Some documents of a file, or one piece of a file that is a single document."""

    file: str
    format: str
    content: list[Any]  # lines that are yet to be parsed, the values of rows, or one text
    line: int = 0  # the number of the first line or row; 0 where the file is the document
    number: int = 0  # of this block in its file
    size: int = 0  # about how many bytes of the file it took
    continued: bool = False  # the document began in the block before, whose last character is repeated here
    open: bool = False  # the document goes on in the next block
    bad: tuple[FileError, ...] = ()  # lines that were left out
    held: int = 0  # the bytes of a content that is no text

    def as_texts(self, texts: list[str]) -> Texts:
        """Its documents for an encoder, which has to know whether they are whole."""
        return Texts(texts, self.continued, self.open)


class WithBadRecords(NamedTuple):
    """The result of a task that may find bad records of its own."""

    result: Any
    bad: list[FileError]


def is_conversation(value: Any) -> bool:
    """Whether it is a list of messages, or a record that has one."""
    if isinstance(value, dict):
        return any(isinstance(value.get(key), list) for key in ("messages", "conversations"))
    return isinstance(value, list)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or "from" in value)


def format_of(file: str, reading: Reading) -> str:
    if file == STANDARD_INPUT and (reading.field or reading.whole):
        return reading.format or "jsonl"
    return reading.format or _SUFFIXES.get(split_suffixes(file)[0], "text")


def read_blocks(file: str, reading: Reading, cut: Cut | None = None) -> Generator[Block, None, None]:
    """At least one block. Without `cut`, a text file that is one document is one block."""
    kind = format_of(file, reading)
    with opened(file) as (stream, tell):
        if kind == "parquet":
            blocks = _parquet(file, stream, reading)
        elif kind == "jsonl" or reading.lines:
            blocks = _lines(file, kind, stream, reading)
        else:
            blocks = _document(file, stream, reading, cut)
        position = 0
        for index, block in enumerate(blocks):
            before, position = position, max(position, tell())
            yield block._replace(number=index, size=position - before)


def read_records(file: str, reading: Reading, skip: Skip | None = None) -> Iterator[tuple[int, Any]]:
    """Each document of a file with its line or row, as they are needed. Without `skip`, a bad line is an error."""
    if skip:
        reading = reading._replace(skip_bad=True)
    for block in read_blocks(file, reading):
        values, lines, bad = documents(block, reading)
        if skip:
            for error in bad:
                skip(error)
        yield from zip(lines, values, strict=True)


def read_text(file: str) -> str:
    """All of a file that is no document, and so has no limit."""
    with opened(file) as (stream, _):
        return "".join(_pieces(file, stream, Reading(), []))


def documents(block: Block, reading: Reading) -> tuple[list[Any], list[int], list[FileError]]:
    """The texts or `whole` records of a block, the line of each, and an error for each bad line that was left out."""
    values, lines, bad = [], [], list(block.bad)
    if not block.line:
        return block.content, [0], bad
    for line, record in enumerate(block.content, block.line):
        try:
            if block.format != "parquet":
                if is_undecoded(record):
                    raise _BadLine(*_NOT_UTF8)
                if block.format == "jsonl":
                    record = record.removeprefix("\ufeff")  # files that were joined have one in the middle
                if (block.format == "jsonl" or not reading.blank_lines) and (not record or record.isspace()):
                    continue
            if block.format == "jsonl":
                record = _parsed(record) if reading.whole else _field_of(record, reading)
            values.append(record if reading.whole else _checked(record, reading))
            lines.append(line)
        except _BadLine as problem:
            bad.append(leave_out(block.file, line, reading, *problem.args))
    return values, lines, bad


class _BadLine(Exception):
    """Its arguments are the cause and the fix."""


def leave_out(file: str, line: int, reading: Reading, cause: str, fix: str) -> FileError:
    """The error for a line that may be left out. Otherwise it is raised."""
    option = "" if reading.skip_bad is None else ", or pass --skip-bad to leave out such lines"
    error = FileError(f"{file}:{line}", cause, f"{fix}{option}.")
    if not reading.skip_bad:
        raise error from None
    return error


def _parsed(line: str, fix: str = "Put one value on each line") -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise _BadLine(f"not JSON ({cause})", fix) from None


def _field_of(line: str, reading: Reading) -> Any:
    field, fix = reading.field or "text", "Put one object on each line, pass --format text"
    if line.startswith("["):
        raise _BadLine("a JSON list, not an object", "Put one object on each line (jq -c '.[]' does)")
    if not isinstance(record := _parsed(line, fix), dict):
        raise _BadLine("not a JSON object", fix)
    if field not in record:
        raise _BadLine(f"no field {field!r} among {list(record)!r:.200}", "Name the text's field with --field")
    return record[field]


def _checked(text: Any, reading: Reading) -> str:
    if isinstance(text, bytes):  # a binary column
        try:
            text = text.decode()
        except UnicodeDecodeError:
            raise _BadLine(*_NOT_UTF8) from None
    if not isinstance(text, str):
        field, shown = reading.field or "text", "null" if text is None else f"{text!r:.60}"
        raise _BadLine(f"the field {field!r} is {shown}, not text", "Name the text's field with --field")
    if len(text) > MAX_DOCUMENT:
        raise _BadLine(*_too_long("document"))
    if _long_word(text):
        raise _BadLine(*_too_long("word"))
    return text


def _too_long(what: str) -> tuple[str, str]:
    if what == "word":
        return f"a word or a run of white space is longer than the limit of {MAX_WORD:,} characters", "Break it up"
    return f"the {what} is longer than the limit of {MAX_DOCUMENT:,} characters", "Divide it into several documents"


def _long_word(text: str) -> re.Match[str] | None:
    if len(text) <= MAX_WORD:
        return None
    return re.search(rf"(?<!\S)\S{{{MAX_WORD + 1}}}|(?<!\s)\s{{{MAX_WORD + 1}}}", text)


def _split_lines(text: str, keep_ends: bool) -> list[str]:
    """Other separators, such as U+2028, are part of a line."""
    if keep_ends:
        return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    lines = text.split("\n")
    return lines if lines[-1] else lines[:-1]


def _lines(file: str, kind: str, stream: IO[bytes], reading: Reading) -> Iterator[Block]:
    line = 1
    with decoded(stream, reading.keep_bytes) as text:
        while True:
            start, rest = text.read(BLOCK_SIZE), text.readline(MAX_DOCUMENT + 1)
            if not start and line > 1:
                return
            ends_line, lines = rest.endswith(("\n", "\r")), _split_lines(start + rest, reading.keep_bytes)
            del rest  # it may be very long
            first, line, bad = line, line + max(len(lines), 1), []
            if lines and len(lines[-1]) > MAX_DOCUMENT:
                bad.append(leave_out(file, line - 1, reading, *_too_long("line")))
                lines.pop()
                while not ends_line and (skipped := text.readline(BLOCK_SIZE)):
                    ends_line = skipped.endswith(("\n", "\r"))
            yield Block(file, kind, lines, first, bad=tuple(bad))


def _pieces(file: str, stream: IO[bytes], reading: Reading, bad: list[FileError]) -> Iterator[str]:
    """A text file in pieces. The lines that are left out are added to `bad`."""
    line = 1
    with decoded(stream, reading.keep_bytes) as text:
        while piece := text.read(BLOCK_SIZE) + text.readline(BLOCK_SIZE):
            first, line = line, line + piece.count("\n")
            if is_undecoded(piece):
                lines = dict(enumerate(re.split("(?<=\n)", piece), first))
                bad += [leave_out(file, at, reading, *_NOT_UTF8) for at in lines if is_undecoded(lines[at])]
                piece = "".join(filterfalse(is_undecoded, lines.values()))
            yield piece


def _document(file: str, stream: IO[bytes], reading: Reading, cut: Cut | None) -> Iterator[Block]:
    bad: list[FileError] = []
    line, held = 1, 0  # where the next part starts, and its characters so far

    def pieces() -> Iterator[str]:
        nonlocal held
        for piece in _pieces(file, stream, reading, bad):
            if (held := held + len(piece)) > MAX_DOCUMENT:
                cause, fix = _too_long("text that has to be held at once")
                raise FileError(f"{file}:{line}", cause, f"{fix}, as --lines does.")
            yield piece

    def parts() -> Iterator[str]:
        nonlocal line, held
        for part in cut(pieces(), BLOCK_SIZE) if cut else ["".join(pieces())]:
            if word := _long_word(part):
                line += part.count("\n", 0, word.start())
                cause, fix = _too_long("word")
                raise FileError(f"{file}:{line}", cause, f"{fix}.")
            line, held = line + part.count("\n"), 0
            yield part

    for (text,), continued, is_open in in_parts(parts()):
        yield Block(file, "text", [text], continued=continued, open=is_open, bad=tuple(bad))
        bad.clear()


def _parquet(file: str, stream: IO[bytes], reading: Reading) -> Iterator[Block]:
    parquet, field = require("pyarrow.parquet", "Reading Parquet", "pyarrow"), reading.field or "text"
    table = parquet.ParquetFile(stream, buffer_size=BLOCK_SIZE, pre_buffer=False)  # or it reads whole row groups
    if not reading.whole and field not in (columns := table.schema_arrow.names):
        raise FileError(file, f"no column {field!r} among {columns!r:.200}", "Name the text's column with --field.")
    row = 1
    for batch in table.iter_batches(_PARQUET_ROWS, columns=None if reading.whole else [field], use_threads=False):
        values = (batch if reading.whole else batch.column(0)).to_pylist()
        yield Block(file, "parquet", values, row, held=batch.nbytes if reading.whole else 0)
        row += len(batch)
    if row == 1:
        yield Block(file, "parquet", [], row)
