"""A place that holds tokenizer files: a folder, one file, or a hub repository."""

import fnmatch
import os
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

from autotok.errors import InputTypeError, TokenizerNotFoundError
from autotok.files.source import Source
from autotok.files.unfinished import require_finished

TOKENIZER_JSON = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS_MAP = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
MODEL_CONFIGS = ("config.json", "model_config.json")
CHAT_TEMPLATE = "chat_template.jinja"
CHAT_TEMPLATE_JSON = "chat_template.json"
NAMED_TEMPLATES = "additional_chat_templates"
PADDLE_TEMPLATE_KEYS = {"conversation", "query"}  # tell PaddleNLP's chat_template.json from that of transformers

HUB_OPTIONS = ("revision", "cache_dir", "token", "local_files_only", "force_download")
_ALWAYS_WANTED = (
    *(TOKENIZER_JSON, TOKENIZER_CONFIG, SPECIAL_TOKENS_MAP, ADDED_TOKENS, *MODEL_CONFIGS),
    *(CHAT_TEMPLATE, CHAT_TEMPLATE_JSON, f"{NAMED_TEMPLATES}/*.jinja"),
)


class Folder:
    """Files under `path`. With `only`, the caller named one file, and no config beside it counts."""

    def __init__(
        self, name: str, path: str, only: str | None = None, download: Callable[[Iterable[str]], object] | None = None
    ) -> None:
        self.name, self.path, self.only, self._download = name, path, only, download

    def fetch(self, patterns: Iterable[str]) -> None:
        """Make sure that the files with these names are here, as far as they exist."""
        if self._download:
            self._download(patterns)

    def find(self, pattern: str) -> list[str]:
        """The paths of the files that match; only the last part of `pattern` may hold a `*`."""
        parent, name = os.path.split(os.path.join(self.path, pattern))
        if "*" not in name:
            names = [name]
        else:
            names = sorted(fnmatch.filter(os.listdir(parent), name)) if os.path.isdir(parent) else []
        # A dangling link counts, so that reading it fails aloud.
        return [path for name in names if os.path.lexists(path := os.path.join(parent, name))]

    def names(self, pattern: str) -> list[str]:
        """The names of the files that match, without downloading any."""
        return [os.path.relpath(path, self.path) for path in self.find(pattern)]

    def open(self, name: str) -> BinaryIO:
        """A file of which the caller may read only a part."""
        path = os.path.join(self.path, name)
        try:
            return open(path, "rb")
        except OSError as error:
            raise TokenizerNotFoundError(path, error.strerror or str(error), "Check the path and its rights.") from None

    def configs(self, pattern: str) -> list[Source]:
        return [] if self.only else [Source.read(path) for path in self.find(pattern)]


def open_folder(name: str | os.PathLike[str], subfolder: str | None = None, **hub_options: Any) -> Folder:
    """The folder that a path or a hub id stands for."""
    if not isinstance(name, str | os.PathLike):
        raise InputTypeError(f"Expected a folder, a file or a hub id, not {name!r}.")
    label = os.fspath(name)
    path = os.path.expanduser(label)
    if os.path.isfile(path):
        parent = os.path.dirname(path) or "."
        if os.path.basename(path) != TOKENIZER_JSON:  # which is whole by itself
            require_finished(parent)
        return Folder(label, parent, only=path)
    if os.path.isdir(path):
        path = os.path.join(path, subfolder) if subfolder else path
        if not os.path.isdir(path):
            raise TokenizerNotFoundError(path, "there is no such subfolder", "Check the `subfolder` argument.")
        require_finished(path)
        return Folder(label, path)
    if not label or label.startswith((".", "/", "~")) or label.count("/") > 1 or "\\" in label:
        raise TokenizerNotFoundError(label, "there is no such folder or file", "Give an existing path or a hub id.")

    from autotok.files.hub import Repository

    repository = Repository(label, subfolder, hub_options)
    return Folder(label, repository.download(_ALWAYS_WANTED), download=repository.download)
