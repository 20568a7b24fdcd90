"""Text on its way to a terminal, or to the log of a CI runner."""

import os
import re
import stat
import sys
from collections.abc import Sequence
from typing import Any, TextIO

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# The workflow commands of GitHub Actions. Those that change a job's state have a hyphen, as in add-mask.
_COMMAND = r"(?i:debug|echo|endgroup|error|group|notice|warning|[a-z]+-[a-z-]+)"
_MARKS = re.compile(rf"::{_COMMAND}(?:::|(?=\s))|##(?=\w*\[)")
# A runner looks for :: only at the start of a line, so std::error::Error is no command.
_OBEYED_MARKS = re.compile(rf"(?<![^\r\n])[^\S\r\n]*::{_COMMAND}(?:::|(?= ))|##(?=(?i:vso)\[|\[{_COMMAND}[] ])")


def printable(text: str) -> str:
    """One line in which control characters are spelled out, so that they cannot act."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert(text: str, marks: re.Pattern[str] = _MARKS) -> str:
    """Without the marks by which a CI runner finds its commands. JSON keeps its values, as the escapes are its own."""
    if "::" not in text and "##" not in text:
        return text
    while marks.search(text):  # two commands may share a mark
        text = marks.sub(lambda match: match[0].replace("::", r":\u003a").replace("##", r"#\u0023"), text)
    return text


class InertStream:
    """Standard output or error while a command runs. Each write is made `inert`, so write whole lines of user text."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        self.stream.write(inert(text))
        return len(text)

    def flush(self) -> None:
        self.stream.flush()


def print_commands(lines: str) -> None:
    """For workflow commands of our own, whose arguments are already `inert`."""
    print(lines, file=getattr(sys.stdout, "stream", sys.stdout))


def print_data(text: str) -> None:
    """For text that programs read back. A file gets it exactly, and a pipe but for what a runner would obey."""
    if sys.stdout.isatty():
        text = re.sub(r"[^\n\t]+", lambda match: printable(match[0]), text)
    print_commands(text if _writes_to_file() else inert(text, _OBEYED_MARKS))


def _writes_to_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:  # a stream in memory
        return False


def print_table(rows: Sequence[Sequence[str]], alignment: str) -> None:
    """`alignment` has a < or a > for each column."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [f"{cell:{side}{width}}" for cell, side, width in zip(row, alignment, widths, strict=True)]
        print("  ".join(padded).rstrip())


def styled(text: str, style: str) -> str:
    """`style` has the parameters of an ANSI colour sequence, such as 1;31 for bold red."""
    return f"\x1b[{style}m{text}\x1b[0m"


def wants_color(choice: str = "auto") -> bool:
    if choice != "auto":
        return choice == "always"
    return not os.environ.get("NO_COLOR") and (sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR")))
