"""Writes several files so that an interruption leaves the old ones, the new ones, or a folder that refuses to load.

Every file is first written as a draft. Then a note lists the renames and removals, and is deleted after the last.
"""

import json
import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress

from autotok.errors import FileError
from autotok.files.folder import TOKENIZER_CONFIG, Folder
from autotok.files.unfinished import NOTE_SUFFIX

_DRAFT_SUFFIX = ".autotok-draft"
_ATTEMPTS = 100


def write_files(
    directory: str | os.PathLike[str], files: Mapping[str, bytes], stale: Iterable[str] = ()
) -> tuple[str, ...]:
    """Put `files` in place, remove any other file that matches `stale`, and clear away what killed saves left."""
    root, stale = os.path.expanduser(directory) or ".", list(stale)
    paths = tuple(os.path.join(os.path.expanduser(directory), name) for name in files)
    try:
        for folder in {root, *filter(None, map(os.path.dirname, paths))}:
            os.makedirs(folder, exist_ok=True)
        leftovers = [name for name in os.listdir(root) if name.endswith((_DRAFT_SUFFIX, NOTE_SUFFIX))]
        # Locks do not hold across machines, so a save beside ours may clear away our drafts. We then start again.
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                _Save(root, files, stale).run()
                break
            except FileNotFoundError:
                if not attempts_left:
                    raise
        _clear_away(root, leftovers, files)
    except OSError as error:
        cause = f"cannot save here ({error.strerror or error})"
        raise FileError(root, cause, "Give a folder that you may write to and that has room.") from error
    return paths


class _Save:
    """One attempt. Its drafts and its note carry the same random tag."""

    def __init__(self, root: str, files: Mapping[str, bytes], stale: list[str]) -> None:
        tag = os.urandom(4).hex()
        self.root, self.files, self.note = root, files, tag + NOTE_SUFFIX
        self.renames = {f"{name.replace('/', '-')}.{tag}{_DRAFT_SUFFIX}": name for name in files}
        found = {name for pattern in stale for name in Folder(root, root).names(pattern)}
        self.removals = sorted(found - set(map(os.path.normpath, files)))
        self.mixed = False

    def run(self) -> None:
        try:
            for draft, name in self.renames.items():
                _write(self._path(draft), self.files[name], like=self._path(name))
            if len(self.renames) + len(self.removals) > 1:
                steps = {"rename": self.renames, "remove": self.removals}
                _write(self._path(self.note), json.dumps(steps, indent=2).encode())
            try:
                self._replace()
            except (KeyboardInterrupt, SystemExit):
                self.renames = {
                    draft: name for draft, name in self.renames.items() if os.path.exists(self._path(draft))
                }
                self._replace()  # there is no way back, and the rest takes no time
                raise
        except FileNotFoundError:
            self.mixed = False  # the save that took our drafts has written a whole set, and we start again
            raise
        finally:
            if not self.mixed:
                _remove(self.root, [self.note, *self.renames])

    def _replace(self) -> None:
        for draft, name in self.renames.items():
            os.replace(self._path(draft), self._path(name))
            self.mixed = True
        for name in self.removals:
            with suppress(FileNotFoundError):
                os.remove(self._path(name))
        self.mixed = False

    def _path(self, name: str) -> str:
        return os.path.join(self.root, name)


def _write(path: str, content: bytes, like: str | None = None) -> None:
    """Write a new file to disk, with the owner and mode of the file `like`, as far as we may set them."""
    with open(path, "xb") as file:
        if like and os.path.isfile(like):
            old = os.stat(like)
            if hasattr(os, "chown"):
                # Anyone may keep a group of theirs; only root, a user.
                for owner in ((-1, old.st_gid), (old.st_uid, -1)):
                    with suppress(OSError):
                        os.chown(path, *owner)
            with suppress(OSError):
                os.chmod(path, stat.S_IMODE(old.st_mode))
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _clear_away(root: str, leftovers: list[str], written: Mapping[str, bytes]) -> None:
    """Remove earlier drafts and notes, but not those of a mix that the files just written do not mend."""
    kept: set[str] = set()
    if TOKENIZER_CONFIG not in written:  # else a whole tokenizer was saved
        for note in (name for name in leftovers if name.endswith(NOTE_SUFFIX)):
            with suppress(OSError, ValueError, KeyError), open(os.path.join(root, note), "rb") as file:
                renames = json.load(file)["rename"]
                if not written.keys() >= set(renames.values()):
                    kept |= {note, *renames}
    _remove(root, [name for name in leftovers if name not in kept])


def _remove(root: str, names: Iterable[str]) -> None:
    for name in names:
        with suppress(OSError):
            os.remove(os.path.join(root, name))
