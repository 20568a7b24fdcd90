"""Writes several files so that an interruption damages none."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from autotok.errors import FileError
from autotok.files.folder import Folder


def write_files(
    directory: str | os.PathLike[str], files: Mapping[str, bytes], stale: Iterable[str] = ()
) -> tuple[str, ...]:
    """Write all drafts, move them into place, and remove any other file that matches `stale`."""
    root = os.path.expanduser(directory)
    drafts: dict[str, str] = {}
    try:
        for name, content in files.items():
            path = os.path.join(root, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            drafts[path] = f"{path}.{os.urandom(4).hex()}.tmp"
            with open(drafts[path], "xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            os.replace(draft, path)
        for path in {path for pattern in stale for path in Folder(root, root).find(pattern)} - drafts.keys():
            os.remove(path)
    except OSError as error:
        cause = f"cannot save here ({error.strerror or error})"
        raise FileError(root, cause, "Give a folder that you may write to and that has room.") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                os.remove(draft)
    return tuple(drafts)
