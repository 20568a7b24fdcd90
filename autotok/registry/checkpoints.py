"""Names such as `ernie-3.0-base-zh`, each of which stands for a class, its settings and the addresses of its files."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from autotok.errors import AutotokError, InputError, RegistryError, TokenizerNotFoundError
from autotok.files.folder import GO_ONLINE, TOKENIZER_CONFIG, Folder, is_offline
from autotok.files.source import Source
from autotok.files.writing import write_files
from autotok.registry import entries, mapping
from autotok.tokens import token_fields

MIRROR = "AUTOTOK_CHECKPOINT_MIRROR"
_PADDLE_HOST = re.compile(r"https?://([\w-]+\.)*bcebos\.com(?=/)")


class Checkpoint(NamedTuple):
    name: str
    tokenizer_class: Any
    settings: Mapping[str, Any]
    files: Mapping[str, str]  # role -> address or path


@cache
def built_in() -> dict[str, dict[str, Any]]:
    rows = map(json.loads, Path(__file__).with_suffix(".jsonl").read_bytes().splitlines())
    return {row["name"]: row for row in rows}


def find(name: str, cls: Any = None) -> Checkpoint | None:
    """`cls` is the class that was asked, and None for AutoTokenizer."""
    if cls and (own := _declared_by(cls, name)):
        return own
    if row := built_in().get(name):
        classes = mapping.by_class_name(row["tokenizer_class"])
        assert classes is not None
        owner = classes.first.load()
        if cls and not row["files"].keys() <= cls.vocab_files_names.keys():
            raise InputError(f"{name} is a checkpoint of {owner.__name__}. Load it with that class or AutoTokenizer.")
        return Checkpoint(name, owner, row["settings"] | {"model_max_length": row["model_max_length"]}, row["files"])
    return None if cls else find_among(entries.registered.values(), name)


def find_among(offers: Iterable[entries.Entry], name: str) -> Checkpoint | None:
    found: dict[str, Checkpoint] = {}
    for entry in offers:
        with suppress(AutotokError):  # a broken plugin fails only its own names
            if checkpoint := _declared_by(entry.load(), name):
                found.setdefault(entry.distribution, checkpoint)
    if len(found) > 1:
        raise RegistryError(f"The checkpoint {name!r} is declared by {' and '.join(found)}. Load it with its class.")
    return next(iter(found.values()), None)


def _declared_by(cls: Any, name: str) -> Checkpoint | None:
    files = {role: str(places[name]) for role, places in cls.pretrained_resource_files_map.items() if places.get(name)}
    if not files and name not in cls.pretrained_init_configuration:
        return None
    length = {"model_max_length": cls.max_model_input_sizes[name]} if name in cls.max_model_input_sizes else {}
    return Checkpoint(name, cls, length | cls.pretrained_init_configuration.get(name, {}), files)


def directory() -> str:
    """Not under the compile cache, which may be emptied at any time."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.environ.get("AUTOTOK_CHECKPOINT_DIR") or os.path.join(data, "autotok", "checkpoints")


def fetch(checkpoint: Checkpoint, options: Mapping[str, Any]) -> Folder:
    """An ordinary tokenizer folder, into which whatever is missing has been downloaded."""
    name, cls, settings, files = checkpoint
    if options.get("subfolder") or options.get("revision", "main") not in ("main", "master"):
        raise InputError(
            f"{name} is a named checkpoint, which has no revisions or subfolders. "
            "Drop the argument, or pass `from_hf_hub=True` for a repository of that name."
        )
    stamp = hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:8]  # a new address, a new folder
    root = Path(options.get("cache_dir") or directory(), re.sub(r"[^\w.-]", "--", name) + f"-{stamp}").expanduser()
    for role, place in files.items():
        if role not in cls.vocab_files_names:
            raise RegistryError(
                f"{cls.__name__} gives {name} a file for {role!r}. Add that to its resource_files_names."
            )
        path = root / cls.vocab_files_names[role]
        if not place.startswith(("http://", "https://")):
            _keep(path, Source.read(place).raw)
        elif options.get("force_download") or not path.is_file():
            if is_offline() or options.get("local_files_only"):
                raise TokenizerNotFoundError(name, f"{path} has not been downloaded", GO_ONLINE)
            from autotok.files.download import download

            mirror = os.environ.get(MIRROR, "").rstrip("/")
            host = _PADDLE_HOST.match(place)
            url = mirror + place[host.end() :] if mirror and host else place
            _keep(path, download(url, f"{name}/{path.name}", f"Check the connection, or set {MIRROR}."))
    config = {**settings, "tokenizer_class": cls.__name__}
    _keep(root / TOKENIZER_CONFIG, json.dumps(config, indent=2, default=token_fields).encode())
    return Folder(name, str(root))


def _keep(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        write_files(path.parent, {path.name: content})
