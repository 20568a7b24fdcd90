"""From a path or a hub id to its `Folder`."""

import os
from typing import Any

from autotok.errors import InputTypeError, TokenizerNotFoundError
from autotok.files.folder import TOKENIZER_JSON, Folder
from autotok.files.unfinished import require_finished


def open_folder(
    name: str | os.PathLike[str],
    subfolder: str | os.PathLike[str] | None = None,
    *,
    from_aistudio: bool = False,
    lone: str | None = None,
    **hub_options: Any,
) -> Folder:
    """The folder that a path or a hub id stands for. The hub is Hugging Face's, or with `from_aistudio` Baidu's.

    With `lone`, the caller will read only that file, so a hub is asked for no config.
    """
    if not isinstance(name, str | os.PathLike):
        raise InputTypeError(f"Expected a folder, a file or a hub id, not {name!r}.")
    if not isinstance(subfolder, str | os.PathLike | None):
        raise InputTypeError(f"`subfolder` must be a name or a path, not {subfolder!r}.")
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

    from autotok.files.repository import open_repository

    return open_repository(label, os.fspath(subfolder or ""), from_aistudio, lone, **hub_options)
