"""The Hugging Face Hub, through huggingface_hub and its cache."""

import os
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, utils

from autotok.errors import FileError, HubError, TokenizerNotFoundError
from autotok.files.remote import connection_error, with_timeout
from autotok.files.snapshots import COMMIT, Listing, Snapshots
from autotok.files.source import MAX_FILE_BYTES

_MAX_SIBLINGS = 50_000  # the hub may cut a longer list of files
_PAGE = 1_000  # the entries in one answer about a tree
_LOG_IN = "pass `token` or run `hf auth login`"
# The first match wins, so subclasses come first.
_NOT_FOUND: list[tuple[type[Exception], str, str]] = [
    (errors.GatedRepoError, "the repository is gated", f"Accept its terms, then {_LOG_IN}."),
    (errors.RevisionNotFoundError, "the repository has no such revision", "Check the `revision` argument."),
    (
        errors.RepositoryNotFoundError,
        "this is neither a local path nor a repository that you may read",
        f"Check the spelling; for a private repository, {_LOG_IN}.",
    ),
    (errors.LocalTokenNotFoundError, "`token=True` needs a saved token", "Run `hf auth login`."),
]
_BY_STATUS = {
    401: ("the hub does not accept the token", f"Replace or unset HF_TOKEN, or {_LOG_IN}."),
    403: ("the hub denies access", "Use a token that may read this repository; check its permissions on the hub."),
    429: ("the hub is limiting your requests", f"Wait and try again, or for a higher limit {_LOG_IN}."),
}
_OUTAGE = ("the hub is out of order", "Try again later.")
_OTHER_STATUS = ("the hub refused the request", "Check the name, and HF_ENDPOINT and the proxy if you use them.")


class HuggingFaceHub:
    default_revision = "main"

    def __init__(self, name: str, cache_dir: str | os.PathLike[str] | None, token: str | bool | None) -> None:
        try:
            utils.validate_repo_id(name)  # type: ignore[attr-defined]
        except errors.HFValidationError as error:
            cause = f"this is neither a local path nor a valid hub id ({error})"
            raise TokenizerNotFoundError(name, cause, "Check the spelling.") from error
        self._name, self._token = name, token
        self._cache_dir = Path(cache_dir or constants.HF_HUB_CACHE).expanduser().resolve()
        self.cache = Snapshots(self._cache_dir / f"models--{name.replace('/', '--')}")
        self.offline: bool = constants.HF_HUB_OFFLINE
        self.timeout: float = constants.HF_HUB_ETAG_TIMEOUT

    def list_files(self, revision: str, seconds: float) -> tuple[str, Listing]:
        from huggingface_hub import HfApi

        ask = partial(HfApi().model_info, self._name, revision=revision, files_metadata=True, token=self._token)
        (info,) = with_timeout(seconds, partial(ask, timeout=seconds + 1))
        if not info.sha or not COMMIT.fullmatch(info.sha):
            raise ValueError("the answer lacks the commit")
        listing = {file.rfilename: file.size for file in info.siblings or ()}
        if 0 < len(listing) < _MAX_SIBLINGS:
            return info.sha, listing
        known = self.cache.listing(info.sha)
        return info.sha, known if known and len(known) > len(listing) else self._list_tree(info.sha, seconds)

    def _list_tree(self, commit: str, seconds: float) -> Listing:
        """Each page has `seconds` to arrive."""
        from huggingface_hub import HfApi
        from huggingface_hub.hf_api import RepoFile

        entries = iter(HfApi().list_repo_tree(self._name, recursive=True, revision=commit, token=self._token))
        listing: Listing = {}
        while page := with_timeout(seconds, lambda: list(islice(entries, _PAGE)))[0]:
            listing |= {entry.path: entry.size for entry in page if isinstance(entry, RepoFile)}
        return listing

    def probe(self, commit: str, paths: list[str], seconds: float) -> None:
        with_timeout(seconds, *(partial(self.read, commit, path, 0, 1) for path in paths))

    def download(self, commit: str, path: str, force: bool) -> None:
        from huggingface_hub import hf_hub_download

        # Asked for a branch, it would move the shared ref before the file has arrived.
        hf_hub_download(
            self._name, path, revision=commit, cache_dir=self._cache_dir, token=self._token, force_download=force
        )

    def read(self, commit: str, path: str, start: int, count: int) -> tuple[bytes, int | None]:
        from huggingface_hub import hf_hub_url

        url, seconds = hf_hub_url(self._name, path, revision=commit), constants.HF_HUB_DOWNLOAD_TIMEOUT
        headers = utils.build_hf_headers(token=self._token)  # type: ignore[attr-defined]
        headers |= {"Range": f"bytes={start}-{start + count - 1}", "Accept-Encoding": "identity"}
        session: Any = utils.get_session()  # type: ignore[attr-defined]
        if hasattr(session, "build_request"):  # httpx; before huggingface_hub 1.0 it is requests
            response = session.send(session.build_request("GET", url, headers=headers, timeout=seconds), stream=True)
            blocks = response.iter_bytes(2**16)
        else:
            response = session.get(url, headers=headers, timeout=seconds, stream=True)
            blocks = response.iter_content(2**16)
        with closing(response):
            if response.status_code == 416:  # an empty file
                return b"", start
            utils.hf_raise_for_status(response)  # type: ignore[attr-defined]
            if response.status_code == 206:
                skip, stated = 0, response.headers["Content-Range"].rpartition("/")[2]
            elif start <= MAX_FILE_BYTES:  # a mirror that ignores ranges: hang up once we have enough
                skip, stated = start, response.headers.get("Content-Length", "")
            else:
                raise ValueError("the server cannot send a part of a file")
            size = int(stated) if stated.isdecimal() and "Content-Encoding" not in response.headers else None
            data, wanted = bytearray(), skip + (count if size is None else min(count, size - start))
            while len(data) < wanted and (block := next(blocks, b"")):
                data += block
        if len(data) < wanted and size is not None:
            raise ValueError(f"the answer ended after {len(data):,} bytes")
        return bytes(data[skip:wanted]), size

    def translate_error(self, error: Exception) -> FileError:
        # huggingface_hub wraps the server's answer in an error about its cache.
        while isinstance(error.__cause__, Exception) and type(error) in (errors.LocalEntryNotFoundError, ValueError):
            error = error.__cause__
        response = getattr(error, "response", None)
        status = None if response is None else response.status_code
        said = "" if response is None else response.headers.get("X-Error-Message", "")
        detail = f" (HTTP {status}{said and ': '}{said})" if status else ""
        # The hub words a bad token in several ways, most of which huggingface_hub takes for a missing repository.
        bad_token = status == 401 and ("token" in said.lower() or "credentials" in said.lower())
        for kind, cause, fix in [] if bad_token else _NOT_FOUND:
            if isinstance(error, kind):
                return TokenizerNotFoundError(self._name, cause + detail, fix)
        if status:
            cause, fix = _BY_STATUS.get(status, _OUTAGE if status >= 500 else _OTHER_STATUS)
            return HubError(self._name, cause + detail, fix, status)
        return connection_error(self._name, error, self.cache)
