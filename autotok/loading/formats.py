"""Finds the `Format` for a file that no tokenizer class reads."""

import fnmatch
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from autotok import cache
from autotok.config.settings import Settings
from autotok.core.state import FORMAT_FILE
from autotok.errors import AutotokError, AutotokWarning, FormatError, PluginError, TokenizerNotFoundError
from autotok.files.folder import TOKENIZER_JSON, Folder
from autotok.files.source import MAX_FILE_BYTES, Source
from autotok.formats.format import Format
from autotok.registry import plugins

TEKKEN_JSON = "tekken.json"
OF_MISTRAL = ("tekken", "mistral-sentencepiece")  # names of formats
# What lies beside a model's main GGUF file: its later parts, and the projector for images
_WITHOUT_TOKENIZER = re.compile(r"(-(?!00001)\d{5}-of-\d{5}|mmproj[^/]*)\.gguf$", re.IGNORECASE)


class FormatFile(NamedTuple):
    name: str
    format: Format
    file: str  # its name in the folder
    reason: str

    def read(self, folder: Folder) -> Source:
        path = os.path.join(folder.path, self.file)
        if self.format.extract is None or self.file == FORMAT_FILE:
            folder.fetch([self.file])
            return Source.read(path)
        with folder.open(self.file) as file:
            part = self.format.extract(file, path)
        if len(part) > MAX_FILE_BYTES:
            cause = f"its tokenizer has {len(part):,} bytes, above the limit of {MAX_FILE_BYTES // 2**20} MiB"
            raise FormatError(path, cause, "Check that the file is whole.")
        return Source(path, part)


def named(folder: Folder, config: Settings) -> FormatFile | None:
    """The format of the one file that the caller named, or the one that a saved folder names."""
    # Saving again with transformers keeps the key and drops the file, which leaves it to tokenizer.json.
    if (name := config.get("autotok_format")) and (folder.names(FORMAT_FILE) or not folder.names(TOKENIZER_JSON)):
        reason = "tokenizer_config.json names its format"
        return FormatFile(name, plugins.load(plugins.FORMATS, name), FORMAT_FILE, reason)
    if not folder.only or os.path.basename(folder.only) == TOKENIZER_JSON:
        return None
    file = os.path.relpath(folder.only, folder.path)
    name = os.path.basename(file).lower()
    found = _find_format(folder, lambda pattern: [file] if fnmatch.fnmatch(name, pattern.lower()) else [])
    if found and found.name == "tekken" and is_tokenizer_json(folder.only):  # a conversion, named after its origin
        return None
    return found or _by_signature(folder, file)


def search(folder: Folder, among: Collection[str] | None = None) -> FormatFile | None:
    """For a folder that has no other vocabulary. `among` has the names of the only formats to look for."""
    return None if folder.only else _find_format(folder, folder.names, among)


def is_tokenizer_json(path: str) -> bool:
    """Whether a JSON file of any name is a tokenizer.json."""
    source = Source.read(path)
    return bool(cache.remember_json("has-model", source.digest, lambda: isinstance(source.json().get("model"), dict)))


def _by_signature(folder: Folder, file: str) -> FormatFile | None:
    """Ollama keeps GGUF files under their digests. The zero byte of the version tells one from a word list."""
    with folder.open(file) as opened:
        start = opened.read(8)
    if not start.startswith(b"GGUF") or b"\0" not in start:
        return None
    return FormatFile("gguf", plugins.load(plugins.FORMATS, "gguf"), file, f"{file} starts as a GGUF file")


def _find_format(
    folder: Folder, matches: Callable[[str], list[str]], among: Collection[str] | None = None
) -> FormatFile | None:
    for tier in (plugins.built_in, plugins.installed):
        found: dict[str, FormatFile] = {}
        offers = [offer for offer in tier(plugins.FORMATS) if among is None or offer.name in among]
        for plugin, format_ in _load_formats(offers):
            if found and tier is plugins.built_in:
                break  # the table is in order of precedence
            files = sorted({file for pattern in format_.patterns for file in matches(pattern)})
            files = [file for file in files if not _WITHOUT_TOKENIZER.search(file)] or files[:1]
            if TEKKEN_JSON in files:  # as in mistral-common, it outranks a file with a version in its name
                files = [TEKKEN_JSON]
            if len(files) > 1:
                cause = f"several files are in the format {plugin.name}: {', '.join(files[:8])}"
                raise TokenizerNotFoundError(
                    folder.name, cause, "Give the path of one, or name a GGUF file as gguf_file."
                )
            if files:
                reason = f"{files[0]} is in the format {plugin.name}"
                found[f"{plugin.distribution} ({plugin.name})"] = FormatFile(plugin.name, format_, files[0], reason)
        if found:
            plugins.check_single(f"A format for {folder.name}", found, "Uninstall one, or give the path of one file.")
            return next(iter(found.values()))
    return None


def _load_formats(offers: Iterable[plugins.Plugin]) -> Iterator[tuple[plugins.Plugin, Format]]:
    """A broken plugin fails no other format."""
    for plugin in offers:
        try:
            if not isinstance(format_ := plugin.load(), Format):
                raise PluginError(f"The format {plugin.name!r} from {plugin.distribution} is no autotok.plugin.Format.")
        except AutotokError as error:
            warnings.warn(str(error), AutotokWarning, stacklevel=2)
        else:
            yield plugin, format_
