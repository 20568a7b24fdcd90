"""What a file format is to the loader."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from autotok.files.source import Source
from autotok.pipeline.pipeline import Pipeline


@dataclass(frozen=True)
class Format:
    """A kind of file that holds a whole tokenizer. Name one in the entry-point group `autotok.formats`.

    `patterns` are the file names, such as `*.gguf`. `read` turns the content and the settings into a pipeline.
    `settings` gives what the file would say in a tokenizer_config.json, such as `eos_token` or `chat_template`.
    `extract` takes the open file and its name, and reads only the part that matters. The other two then get those
    bytes, as do pickles and saved folders.
    """

    patterns: Sequence[str]
    read: Callable[[Source, Mapping[str, Any]], Pipeline]
    settings: Callable[[Source], Mapping[str, Any]] = lambda _: {}
    extract: Callable[[BinaryIO, str], bytes] | None = None
