"""One repository in a cache with the layout of huggingface_hub, which other libraries read and write too.

They find a revision through `refs/<revision>`, which names a folder in `snapshots/`. What only we need is in
`.autotok/`, which they pass over, and which is deleted or copied along with the repository.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from autotok.files.writing import write_files

Listing = dict[str, int | None]  # every file of a commit, and its size if the hub gave one
COMMIT = re.compile("[0-9a-f]{40}")
_WEIGHTS = (
    *(".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".onnx", ".h5", ".keras", ".pb", ".tflite"),
    *(".msgpack", ".npz", ".ot", ".nemo", ".pdparams", ".pdiparams"),
)


class LastLoad(NamedTuple):
    commit: str
    files: list[str]
    shared_ref: str | None  # as we left it


class Snapshots:
    def __init__(self, root: Path) -> None:
        self.root, self._own = root, root / ".autotok"

    def folder(self, commit: str) -> Path:
        return self.root / "snapshots" / commit

    def has(self, commit: str, path: str) -> bool:
        return (self.folder(commit) / path).is_file()

    def files(self, commit: str) -> set[str]:
        folder = self.folder(commit)
        return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}

    def has_weights(self, commit: str) -> bool:
        return any(path.endswith(_WEIGHTS) for path in self.files(commit))

    def is_known_absent(self, commit: str, path: str) -> bool:
        """Whether a file that is not cached is not in the repository either, for a commit without a listing.

        huggingface_hub notes each file that it asked for in vain. .gitattributes comes only with a whole repository.
        """
        return (self.root / ".no_exist" / commit / path).is_file() or self.has(commit, ".gitattributes")

    def listing(self, commit: str) -> Listing | None:
        """Our own list of a commit's files, or else the one that newer versions of huggingface_hub keep."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self.read(f"{commit}.json"))) or None
        with suppress(OSError, ValueError, TypeError, LookupError):
            return dict.fromkeys(json.loads((self.root / "trees" / f"{commit}.json").read_bytes())["files"])
        return None

    def save_listing(self, commit: str, listing: Listing) -> None:
        if self.listing(commit) != listing:
            self.write(f"{commit}.json", json.dumps(listing).encode())

    def shared_ref(self, revision: str) -> str | None:
        if COMMIT.fullmatch(revision):
            return revision
        with suppress(OSError, ValueError):
            if COMMIT.fullmatch(commit := (self.root / "refs" / revision).read_text().strip()):
                return commit
        return None

    def advance_shared_ref(self, revision: str, commit: str) -> None:
        """Point the ref at `commit`, unless that would hide a cached file, such as the weights, from offline loads."""
        old = self.shared_ref(revision)
        if old != commit and (old is None or self.files(old) <= self.files(commit)):
            with suppress(OSError):
                self.folder(commit).mkdir(parents=True, exist_ok=True)
                # The draft stays out of refs/, where every file counts as a ref.
                (draft,) = write_files(self._own, {os.urandom(8).hex(): commit.encode()})
                (ref := self.root / "refs" / revision).parent.mkdir(parents=True, exist_ok=True)
                os.replace(draft, ref)

    def last_load(self, key: str) -> LastLoad | None:
        with suppress(OSError, ValueError, TypeError):
            load = LastLoad(**json.loads(self.read(f"{key}.load")))
            if self.folder(load.commit).is_dir():
                return load
        return None

    def save_last_load(self, key: str, load: LastLoad) -> None:
        if self.last_load(key) != load:
            self.write(f"{key}.load", json.dumps(load._asdict()).encode())

    def has_own(self, name: str) -> bool:
        return (self._own / quote(name, safe="")).is_file()

    def read(self, name: str) -> bytes:
        """A file of our own."""
        return (self._own / quote(name, safe="")).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        """A cache that is full or read-only still serves loads."""
        with suppress(OSError):
            (self.root / "snapshots").mkdir(parents=True, exist_ok=True)  # without it, `hf cache` reports damage
            write_files(self._own, {quote(name, safe=""): content})
