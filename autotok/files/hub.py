"""Downloads from the Hugging Face Hub, through huggingface_hub and its cache."""

import os
from collections.abc import Iterable
from typing import Any

from huggingface_hub import errors, snapshot_download
from huggingface_hub.utils.tqdm import tqdm

from autotok.errors import TokenizerNotFoundError

# The first match wins, so subclasses come first.
_ADVICE: list[tuple[type[Exception], str, str]] = [
    (errors.GatedRepoError, "the repository is gated", "Accept its terms, then pass `token` or run `hf auth login`."),
    (errors.RevisionNotFoundError, "the repository has no such revision", "Check the `revision` argument."),
    (
        errors.RepositoryNotFoundError,
        "this is neither a local path nor a repository that you may read",
        "Check the spelling; for a private repository, pass `token` or run `hf auth login`.",
    ),
    (errors.HFValidationError, "this is neither a local path nor a valid hub id", "Check the spelling."),
    (
        errors.LocalEntryNotFoundError,
        "this is not a local path, it is not in the hub cache, and the hub did not supply it",
        "Check the spelling and the connection, and load it once without `local_files_only` or HF_HUB_OFFLINE.",
    ),
    (Exception, "the download failed", "Check the connection and try again."),
]


class _Silent(tqdm):
    """huggingface_hub would draw its summary bars on every load, cached or not."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]


class Repository:
    def __init__(self, name: str, subfolder: str | None, options: dict[str, Any]) -> None:
        self._name, self._subfolder, self._options = name, (subfolder or "").strip("/"), options
        self._patterns: list[str] = []

    def download(self, patterns: Iterable[str]) -> str:
        """Fetch the matching files and give the local folder."""
        self._patterns += [f"{self._subfolder}/{pattern}".lstrip("/") for pattern in patterns]
        try:
            snapshot = snapshot_download(self._name, allow_patterns=self._patterns, tqdm_class=_Silent, **self._options)
        except Exception as error:  # its HTTP library, and so that one's errors, differ by version
            cause, fix = next((cause, fix) for kind, cause, fix in _ADVICE if isinstance(error, kind))
            detail = str(error).strip().partition("\n")[0] or type(error).__name__
            raise TokenizerNotFoundError(self._name, f"{cause} ({detail})", fix) from error
        self._options = self._options | {"revision": os.path.basename(snapshot)}  # later files: the same commit
        return os.path.join(snapshot, self._subfolder)
