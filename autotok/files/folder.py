"""A place that holds tokenizer files: a folder, one file, or a hub repository."""

import fnmatch
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO

from autotok.errors import FileError, TokenizerNotFoundError
from autotok.files.source import Source

TOKENIZER_JSON = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS_MAP = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
MODEL_CONFIGS = ("config.json", "model_config.json")
GENERATION_CONFIG = "generation_config.json"
CHAT_TEMPLATE = "chat_template.jinja"
CHAT_TEMPLATE_JSON = "chat_template.json"
NAMED_TEMPLATES = "additional_chat_templates"
PADDLE_TEMPLATE_KEYS = {"conversation", "query"}  # tell PaddleNLP's chat_template.json from that of transformers

HUB_OPTIONS = ("revision", "cache_dir", "token", "local_files_only", "force_download")
GO_ONLINE = "Load it once with the hub in reach, and without `local_files_only` or HF_HUB_OFFLINE."


def is_offline() -> bool:
    """HF_HUB_OFFLINE, for downloads that do not go through huggingface_hub."""
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")


class Folder:
    """Files under `path`. With `only`, the caller named one file, and no config beside it counts."""

    def __init__(self, name: str, path: str, only: str | None = None) -> None:
        self.name, self.path, self.only = name, path, only

    def fetch(self, patterns: Iterable[str]) -> None:
        """Make sure that the files with these names are here, as far as they exist."""

    def fetch_if_possible(self, patterns: Iterable[str]) -> None:
        """The same for files that a load can do without."""
        with suppress(FileError):
            self.fetch(patterns)

    def may_lack(self, name: str) -> bool:
        """Whether this is a cached copy without the file, of a repository that is not known to have none."""
        return False

    def mark_loaded(self) -> None:
        """Say that a tokenizer has loaded from these files. Only then do offline loads of a hub id switch to them."""

    def find(self, pattern: str) -> list[str]:
        """The paths of the files that are here and match; only the last part of `pattern` may hold a `*`."""
        parent, name = os.path.split(os.path.join(self.path, pattern))
        if "*" not in name:
            names = [name]
        else:
            names = sorted(fnmatch.filter(os.listdir(parent), name)) if os.path.isdir(parent) else []
        # A dangling link counts, so that reading it fails aloud.
        return [path for name in names if os.path.lexists(path := os.path.join(parent, name))]

    def names(self, pattern: str) -> list[str]:
        """The names of the files that match, without downloading any."""
        return [os.path.relpath(path, self.path).replace(os.sep, "/") for path in self.find(pattern)]

    def open(self, name: str) -> BinaryIO:
        """A file of which the caller may read only a part."""
        path = os.path.join(self.path, name)
        try:
            return open(path, "rb")
        except OSError as error:
            raise TokenizerNotFoundError(path, error.strerror or str(error), "Check the path and its rights.") from None

    def configs(self, pattern: str) -> list[Source]:
        return [] if self.only else [Source.read(path) for path in self.find(pattern)]
