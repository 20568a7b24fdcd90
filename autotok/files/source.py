"""One file's bytes, and the checks that every reader wants."""

import hashlib
import io
import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

from autotok.errors import FileError, FormatError, TokenizerNotFoundError
from autotok.memo import lazy

MAX_FILE_BYTES = 256 * 2**20
MAX_JSON_DEPTH = 64
REPLACE_IT = "Download or export the file again."

_parsed: ContextVar[dict[object, dict[str, Any]] | None] = ContextVar("parsed", default=None)


@contextmanager
def parsing_once() -> Iterator[None]:
    """Within it, sources with the same content share one parsed document, which nobody may change."""
    token = _parsed.set({})
    try:
        yield
    finally:
        _parsed.reset(token)


class Source:
    """The content of a file, under the name that errors call it by."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.raw = name, data

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        name = os.fspath(path)
        try:
            status = os.stat(name)
            if not stat.S_ISREG(status.st_mode):
                raise TokenizerNotFoundError(name, "this is not a regular file", "Give the path of a file.")
            if status.st_size > MAX_FILE_BYTES:
                cause = f"the file has {status.st_size:,} bytes, above the limit of {MAX_FILE_BYTES // 2**20} MiB"
                raise FormatError(name, cause, "Check that it is a tokenizer file.")
            with open(name, "rb") as file:
                return cls(name, file.read())
        except FileError:
            raise
        except OSError as error:
            raise TokenizerNotFoundError(name, error.strerror or str(error), "Check the path and its rights.") from None

    @property
    def data(self) -> bytes:
        """The bytes, unless they only stand in for the real file."""
        if self.raw.startswith(b"version https://git-lfs"):
            raise FormatError(self.name, "this is a Git LFS pointer, not the file", "Run `git lfs pull` in its folder.")
        if not self.raw:
            raise FormatError(self.name, "the file is empty", REPLACE_IT)
        return self.raw

    @lazy
    def digest(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()[:32]

    def text(self) -> str:
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self._not_text(error) from None

    def lines(self) -> list[str]:
        """Lines without their endings. Other separators, such as U+2028, belong to tokens."""
        return io.StringIO(self.text(), newline=None).read().removesuffix("\n").split("\n")

    def json(
        self, error_type: type[FileError] = FormatError, parse_float: Callable[[str], float] | None = None
    ) -> dict[str, Any]:
        """The object that the file holds."""
        if (parsed := _parsed.get()) is None:
            return self._parse(error_type, parse_float)
        key = (self.raw, parse_float)
        return parsed.get(key) or parsed.setdefault(key, self._parse(error_type, parse_float))

    def _parse(self, error_type: type[FileError], parse_float: Callable[[str], float] | None) -> dict[str, Any]:
        data = self.data
        try:
            value = json.loads(data, parse_float=parse_float)
        except UnicodeDecodeError as error:
            raise self._not_text(error) from None
        except RecursionError:
            raise self._too_deep() from None
        except json.JSONDecodeError as error:
            cause = f"not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
            raise error_type(self.name, cause, "Correct it there, or download it again if it is cut short.") from error
        except ValueError as error:  # a number of thousands of digits
            raise error_type(self.name, f"not readable JSON ({error})", REPLACE_IT) from None
        if not isinstance(value, dict):
            raise error_type(self.name, f"expected a JSON object, found {type(value).__name__}", REPLACE_IT)
        return value

    def check_depth(self, value: object) -> None:
        """Refuse a part of this file that is nested past the limit."""
        level, containers = [value], (dict, list)
        for _ in range(MAX_JSON_DEPTH):
            children = (node.values() if isinstance(node, dict) else node for node in level)
            level = [item for items in children for item in items if isinstance(item, containers)]  # type: ignore[attr-defined]
            if not level:
                return
        raise self._too_deep()

    def _too_deep(self) -> FormatError:
        return FormatError(self.name, f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH}", REPLACE_IT)

    def _not_text(self, error: UnicodeDecodeError) -> FormatError:
        return FormatError(
            self.name, f"not UTF-8 text at byte {error.start}", "Save it as UTF-8, or download it again."
        )
