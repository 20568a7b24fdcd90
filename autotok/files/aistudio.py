"""Baidu's AI Studio, through its aistudio-sdk."""

import hashlib
import json
import os
import re
import tempfile
from pathlib import Path

from autotok.errors import FileError, TokenizerNotFoundError
from autotok.files.folder import is_offline
from autotok.files.remote import connection_error, with_timeout
from autotok.files.snapshots import Listing, Snapshots
from autotok.optional import require


class AIStudio:
    """We call the layer below the SDK's download functions, because those report each call to Baidu, offline too."""

    default_revision = "master"
    timeout = 30.0

    def __init__(self, name: str, cache_dir: str | os.PathLike[str] | None, token: str | bool | None) -> None:
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
            cause = "this is neither a local path nor a repository on AI Studio"
            raise TokenizerNotFoundError(name, cause, "Give it as owner/name.")
        self._files, self._listings = (
            require(f"aistudio_sdk.{module}", "`from_aistudio=True`", '"aistudio-sdk>=0.3.9,<0.4"')
            for module in ("file_download", "snapshot_download")
        )
        self._name, self._token = name, token if isinstance(token, str) else None
        self._revision = self.default_revision
        root = Path(cache_dir or Path(self._files.get_aistudio_cache_dir(), "autotok")).expanduser()
        self.cache = Snapshots(root / f"aistudio--{name.replace('/', '--')}")
        self.offline = is_offline()

    def list_files(self, revision: str, seconds: float) -> tuple[str, Listing]:
        self._files.init()  # reads the token of `aistudio config`
        self._revision = revision
        ((entries, _),) = with_timeout(
            seconds, lambda: self._listings.get_model_files(self._name, revision, self._token)
        )
        hashes = {entry["path"]: entry["sha"] for entry in entries if entry["type"] == "blob"}
        # The SDK does not tell the commit, so the content names the snapshot. Its sizes are those of LFS pointers.
        return hashlib.sha1(json.dumps(hashes, sort_keys=True).encode()).hexdigest(), dict.fromkeys(hashes)

    def probe(self, commit: str, paths: list[str], seconds: float) -> None:
        """The SDK fetches only whole files."""

    def download(self, commit: str, path: str, force: bool) -> None:
        target = self.cache.folder(commit) / path
        target.parent.mkdir(parents=True, exist_ok=True)
        # A folder of its own for each file: the SDK skips a file that another process is fetching.
        with tempfile.TemporaryDirectory(dir=self.cache.root) as scratch:
            arrived = self._files._repo_file_download(
                self._name, path, revision=self._revision, local_dir=scratch, token=self._token
            )
            if not arrived:
                raise ConnectionError(f"aistudio-sdk could not download {path}")
            # The SDK fetches from the head of a branch, which may have moved since it was listed.
            if self.list_files(self._revision, self.timeout)[0] != commit:
                raise ConnectionError(f"the repository changed while {path} was downloaded")
            os.replace(arrived, target)

    def read(self, commit: str, path: str, start: int, count: int) -> tuple[bytes, int]:
        if not self.cache.has(commit, path):
            self.download(commit, path, force=False)
        with open(self.cache.folder(commit) / path, "rb") as file:
            file.seek(start)
            return file.read(count), os.fstat(file.fileno()).st_size

    def translate_error(self, error: Exception) -> FileError:
        if isinstance(error, self._files.NotExistError):  # the SDK hides the status
            cause = "AI Studio has no such repository or revision that you may read, or it is out of order"
            fix = "Check the spelling; for a private repository, pass `token` or set AISTUDIO_ACCESS_TOKEN."
            return TokenizerNotFoundError(self._name, cause, fix)
        return connection_error(self._name, error, self.cache)
