"""From a name to a folder: a path, a named checkpoint or a hub id."""

import copy
import os
import re
import warnings
from typing import Any

from autotok.errors import AutotokWarning, HubError, InputError, InputTypeError, TokenizerNotFoundError
from autotok.files.folder import HUB_OPTIONS, Folder, is_offline
from autotok.files.opening import open_folder

# Arguments of other loaders that have no bearing here. Code in a model folder is never run.
_IGNORED_ARGUMENTS = ("trust_remote_code", "resume_download", "use_fast", "config", "_from_auto")
# These are dropped with a warning. A credential would otherwise become a special token, and be saved with the folder.
_MISTAKEN_FOR_TOKEN = ("hf_token", "hub_token", "auth_token", "access_token", "api_token")


def folder_for(name: str | os.PathLike[str], arguments: dict[str, Any], cls: type | None = None) -> Folder:
    """Open the folder, and take the arguments that say how out of `arguments`. `cls` may declare checkpoints."""
    lone = arguments.pop("gguf_file", None)
    if lone is None and (parts := hub_file(name)):
        name, lone = parts
    if not isinstance(lone, str | os.PathLike | None):
        raise InputTypeError(f"`gguf_file` must be the name of a file, not {lone!r:.60}.")
    if lone is None:
        return _open(name, arguments, cls, None)
    return _with_only_file(_open(name, arguments, cls, os.fspath(lone)), os.fspath(lone))


def hub_file(name: object) -> tuple[str, str] | None:
    """The hub id and the file in `org/model/file.gguf`, which is how a command names a GGUF file on the hub."""
    match = re.fullmatch(r"((\w[\w.-]*)/[\w.-]+)/(.+\.gguf)", name) if isinstance(name, str) else None
    return (match[1], match[3]) if match and not os.path.exists(match[2]) else None


def _open(name: str | os.PathLike[str], arguments: dict[str, Any], cls: type | None, lone: str | None) -> Folder:
    on_the_hub, on_aistudio = (arguments.pop(key, False) for key in ("from_hf_hub", "from_aistudio"))
    if (token := arguments.pop("use_auth_token", None)) is not None and arguments.get("token") is None:
        arguments["token"] = token
    for ignored in _IGNORED_ARGUMENTS:
        arguments.pop(ignored, None)
    for mistaken in _MISTAKEN_FOR_TOKEN:
        if arguments.pop(mistaken, None):
            message = f"autotok does not use the argument {mistaken}. Did you mean token?"
            warnings.warn(message, AutotokWarning, stacklevel=5)
    proxies = arguments.pop("proxies", None)
    options = {key: value for key in ("subfolder", *HUB_OPTIONS) if (value := arguments.pop(key, None)) is not None}
    options["lone"] = lone or None
    if not isinstance(name, str) or os.path.exists(os.path.expanduser(name)):
        return open_folder(name, **options)
    if proxies and not options.get("local_files_only") and not is_offline():
        raise InputError(
            f"{name}: `proxies` cannot be used, as the hub's client takes no proxy for a single call. "
            "Remove the argument, and set HTTPS_PROXY before the program starts."
        )
    if on_aistudio:
        if on_the_hub:
            raise InputError("`from_hf_hub` and `from_aistudio` name two different hubs. Pass only one.")
        return open_folder(name, from_aistudio=True, **options)
    return open_folder(name, **options) if on_the_hub else _by_name(name, options, cls)


def _by_name(name: str, options: dict[str, Any], cls: type | None) -> Folder:
    from autotok.registry import checkpoints, entries

    checkpoint = checkpoints.find(name, cls)
    if checkpoint is None:
        try:
            return open_folder(name, **options)
        except (TokenizerNotFoundError, HubError):
            # Last, so that no plugin is imported for a hub id, and installing one never changes what a name gives.
            if cls or not (checkpoint := checkpoints.find_among(entries.plugins(), name)):
                raise
    return checkpoints.fetch(checkpoint, options)


def _with_only_file(folder: Folder, name: str) -> Folder:
    """The same place, of which only this file counts."""
    if len(found := folder.names(name)) != 1:
        cause = f"{len(found)} files match {name}" if found else f"there is no {name}"
        others = ", ".join(found or folder.names("*.gguf")) or "none"
        raise TokenizerNotFoundError(folder.name, cause, f"Check gguf_file; the GGUF files here: {others}.")
    narrowed = copy.copy(folder)
    narrowed.only = os.path.join(folder.path, found[0])
    return narrowed
