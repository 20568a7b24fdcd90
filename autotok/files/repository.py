"""A repository on a hub as a `Folder`. All files of a load come from one commit: the newest, or else a cached one."""

import fnmatch
import io
import os
import posixpath
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import BinaryIO, NamedTuple, Self, TypeVar

from autotok.errors import AutotokWarning, FileError, FormatError, HubError, InputError, TokenizerNotFoundError
from autotok.files import folder as names
from autotok.files.folder import Folder
from autotok.files.remote import Hub, UnreachableError
from autotok.files.remote_file import RemoteFile
from autotok.files.snapshots import COMMIT, LastLoad, Listing
from autotok.files.source import MAX_FILE_BYTES, Source

T = TypeVar("T")

WAIT_SECONDS = 3.0  # for an answer, when cached files can load instead
_ALWAYS_WANTED = (
    *(names.TOKENIZER_CONFIG, names.SPECIAL_TOKENS_MAP, names.ADDED_TOKENS, *names.MODEL_CONFIGS),
    *(names.CHAT_TEMPLATE, names.CHAT_TEMPLATE_JSON, f"{names.NAMED_TEMPLATES}/*.jinja", names.TOKENIZER_JSON),
    names.GENERATION_CONFIG,
)
_GO_ONLINE = "Load it once without `local_files_only` or HF_HUB_OFFLINE."


class Target(NamedTuple):
    """What a load wants of a repository."""

    revision: str
    subfolder: str
    lone: str | None  # the one file that counts, without any config

    @property
    def always_wanted(self) -> tuple[str, ...]:
        return () if self.lone else _ALWAYS_WANTED

    @property
    def key(self) -> str:
        return f"{self.revision}:{self.subfolder}:{self.lone or ''}"


class Commit(Folder):
    """The files of one commit, as far as the cache has them."""

    def __init__(self, name: str, hub: Hub, commit: str, target: Target) -> None:
        super().__init__(name, str(hub.cache.folder(commit) / target.subfolder))
        self.commit, self._hub, self._target = commit, hub, target
        self._failure: FileError | None = None
        self._listing: Listing | None = hub.cache.listing(commit)
        self._warned: set[str] = set()

    def names(self, pattern: str) -> list[str]:
        if self._listing is None:
            return super().names(pattern)
        parent, name = posixpath.split(pattern)
        place = posixpath.join(self._target.subfolder, parent).rstrip("/")
        beside = [file for where, file in map(posixpath.split, self._listing) if where == place]
        found = fnmatch.filter(beside, name) if "*" in name else {name} & set(beside)
        return [posixpath.join(parent, file) for file in sorted(found)]

    def fetch(self, patterns: Iterable[str]) -> None:
        absent = self._absent(patterns)
        if needed := [name for name in absent if self._is_needed(name)]:
            raise self._lacks(", ".join(needed))
        if new := [name for name in absent if name not in self._warned and not self._is_redundant(name)]:
            self._warned.update(new)
            message = f"{self.name}: loaded without {', '.join(new)}, which the cache lacks. {self._fix()}"
            warnings.warn(message, AutotokWarning, stacklevel=2)

    def open(self, name: str) -> BinaryIO:
        if self._is_here(name):
            return super().open(name)
        if self._listing is not None and self._in_repository(name) not in self._listing:
            raise TokenizerNotFoundError(self.name, f"the repository has no {name}", "Check the file's name.")
        key, saved = self._head_key(name), b""
        with suppress(OSError):
            saved = b"" if self._is_stale(name) else self._hub.cache.read(key)
        file = RemoteFile(partial(self._read, name), saved, partial(self._hub.cache.write, key))
        return io.BufferedReader(file, 2**16)

    def stand_in(self, failure: FileError | None) -> Self:
        """Serve a load in place of the hub, which failed so, or which the user has switched off."""
        self._failure = failure
        if self._is_doubtful():
            doubt = f"the cached copy has no {names.TOKENIZER_CONFIG}, and the repository may have one"
            if failure:
                fix = f"{failure.fix} To use the copy as it is, pass `local_files_only=True`."
                raise self._error(doubt, fix) from failure
            warnings.warn(f"{self.name}: {doubt}. {_GO_ONLINE}", AutotokWarning, stacklevel=2)
        self.fetch(self._target.always_wanted)
        # To work without a network is ordinary. A wait or a refusal needs a word.
        if failure and (not isinstance(failure, UnreachableError) or isinstance(failure.__cause__, TimeoutError)):
            message = f"{self.name}: using the cached commit {self.commit[:7]}, as {failure.cause}. {failure.fix}"
            warnings.warn(message, AutotokWarning, stacklevel=2)
        return self

    def _absent(self, patterns: Iterable[str]) -> list[str]:
        """The files that match, and are not here."""
        return sorted({name for pattern in patterns for name in self.names(pattern) if not self._is_here(name)})

    def can_load(self, files: Iterable[str]) -> bool:
        """Whether the configs are here, and what is needed of `files`, which loaded from another commit."""
        if lone := self._target.lone:
            return self._is_here(lone) or self._hub.cache.has_own(self._head_key(lone))
        unlisted = [name for name in files if not self._is_here(name)] if self._listing is None else []
        gaps = [*self._absent([*_ALWAYS_WANTED, *files]), *(name for name in unlisted if name not in _ALWAYS_WANTED)]
        return not self._is_doubtful() and not any(map(self._is_needed, gaps))

    def _is_doubtful(self) -> bool:
        """Without a list of the files, a config that was never downloaded looks like one that does not exist."""
        if self._listing is not None or self._target.lone or self._is_here(names.TOKENIZER_CONFIG):
            return False
        return not self._hub.cache.is_marked_absent(self.commit, self._in_repository(names.TOKENIZER_CONFIG))

    def _is_needed(self, name: str) -> bool:
        """Whether a load without this file could give other ids. Other libraries cache only the files they read."""
        if self._is_redundant(name) or name.endswith(".jinja"):
            return False
        return name in _ALWAYS_WANTED or not self._is_here(names.TOKENIZER_JSON)

    def _is_redundant(self, name: str) -> bool:
        if name in ("vocab.txt", "vocab.json", "merges.txt"):
            return self._is_here(names.TOKENIZER_JSON)
        if name in (*names.MODEL_CONFIGS, names.SPECIAL_TOKENS_MAP, names.ADDED_TOKENS):
            key = "tokenizer_class" if name in names.MODEL_CONFIGS else "added_tokens_decoder"
            with suppress(FileError):
                return bool(Source.read(os.path.join(self.path, names.TOKENIZER_CONFIG)).json().get(key))
        # transformers fetches these for processors and models alone.
        return name in (names.CHAT_TEMPLATE_JSON, names.GENERATION_CONFIG)

    def _read(self, name: str, start: int, count: int) -> tuple[bytes, int]:
        raise self._lacks(name)

    def _is_here(self, name: str) -> bool:
        return self._hub.cache.has(self.commit, self._in_repository(name)) and not self._is_stale(name)

    def _is_stale(self, name: str) -> bool:
        return False

    def _in_repository(self, name: str) -> str:
        return posixpath.join(self._target.subfolder, name)

    def _head_key(self, name: str) -> str:
        return f"{self.commit}/{self._in_repository(name)}.head"

    def _lacks(self, what: str) -> FileError:
        return self._error(f"the cached copy lacks {what}", self._fix())

    def _error(self, cause: str, fix: str) -> FileError:
        cause += f"; {self._failure.cause}" if self._failure else ""
        if isinstance(self._failure, HubError):
            return HubError(self.name, cause, fix, self._failure.status)
        return TokenizerNotFoundError(self.name, cause, fix)

    def _fix(self) -> str:
        return self._failure.fix if self._failure else _GO_ONLINE


class LiveCommit(Commit):
    """The commit that the hub named just now, whose files are downloaded at need."""

    def __init__(self, name: str, hub: Hub, commit: str, target: Target, listing: Listing, again: bool) -> None:
        hub.cache.save_listing(commit, listing)  # first, so that a download that fails leaves a gap that shows
        super().__init__(name, hub, commit, target)
        self._listing, self._again = listing, again
        self._fetched: set[str] = set()
        self.was_cached = False  # an offline load would have come from this commit too

    def fetch(self, patterns: Iterable[str]) -> None:
        patterns = list(patterns)
        if not self.was_cached or any(map(self._is_needed, self._absent(patterns))):
            return self.download(patterns)
        try:
            if not self._failure:
                return self.download(patterns, WAIT_SECONDS)
        except FileError as failure:
            self._failure = failure
        return super().fetch(patterns)

    def download(self, patterns: Iterable[str], seconds: float | None = None) -> None:
        """With `seconds`, give up unless every file starts to arrive in that time."""
        wanted = {name for pattern in patterns for name in self.names(pattern)}
        paths = [self._in_repository(name) for name in sorted(wanted) if not self._is_here(name)]
        for path in paths:
            if (size := (self._listing or {})[path] or 0) > MAX_FILE_BYTES:
                cause = f"{path} has {size:,} bytes, above the limit of {MAX_FILE_BYTES // 2**20} MiB"
                raise FormatError(self.name, cause, "Check that it is a tokenizer file.")
        if paths and seconds:
            _ask(self._hub, lambda: self._hub.probe(self.commit, paths, seconds))
        if paths:
            with ThreadPoolExecutor(8) as pool:
                download = partial(self._hub.download, self.commit, again=self._again)
                _ask(self._hub, lambda: list(pool.map(download, paths)))
        self._fetched |= wanted

    def mark_loaded(self) -> None:
        cache, key, revision = self._hub.cache, self._target.key, self._target.revision
        cache.advance_shared_ref(revision, self.commit)
        with suppress(OSError):
            cache.folder(self.commit).mkdir(parents=True, exist_ok=True)
        earlier = last.files if (last := cache.last_load(key)) else []
        files = sorted({*self._fetched, *filter(self._is_here, earlier)})
        cache.save_last_load(key, LastLoad(self.commit, files, cache.shared_ref(revision)))

    def _read(self, name: str, start: int, count: int) -> tuple[bytes, int]:
        return _ask(self._hub, lambda: self._hub.read(self.commit, self._in_repository(name), start, count))

    def _is_stale(self, name: str) -> bool:
        return self._again and name not in self._fetched


def open_repository(
    name: str,
    subfolder: str,
    from_aistudio: bool,
    lone: str | None,
    revision: str | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    token: str | bool | None = None,
    local_files_only: bool = False,
    force_download: bool = False,
) -> Folder:
    """The newest commit with its configs downloaded, or the cached one if the hub cannot supply that."""
    hub = _hub_of(name, from_aistudio, cache_dir, token)
    revision = revision or hub.default_revision
    if not isinstance(revision, str) or ".." in revision or revision.startswith("/"):
        raise InputError(f"`revision` must name a branch, a tag or a commit, not {revision!r}.")
    subfolder = posixpath.normpath(subfolder.replace(os.sep, "/").strip("/"))
    if subfolder.partition("/")[0] == "..":
        raise InputError(f"`subfolder` must be inside the repository, and {subfolder!r} is not.")
    target = Target(revision, "" if subfolder == "." else subfolder, lone)
    last = hub.cache.last_load(target.key)
    earlier = last.files if last else []
    cached = None if force_download else _cached_commit(name, hub, target, last)

    if local_files_only or hub.offline:
        if force_download:
            raise InputError("`force_download` needs the hub. Drop it, or `local_files_only` and HF_HUB_OFFLINE.")
        if cached is None:
            raise TokenizerNotFoundError(name, "this is not a local path, and it is not in the hub cache", _GO_ONLINE)
        return cached.stand_in(None)

    seconds = min(WAIT_SECONDS, hub.patience) if cached and cached.can_load(earlier) else None
    try:
        commit, listing = _resolve(hub, revision, seconds or hub.patience)
        live = LiveCommit(name, hub, commit, target, listing, force_download)
        # What loaded last time comes now too: once the loader has read a config, it cannot change commits.
        live.download([*target.always_wanted, *(earlier if cached else [])], seconds)
        if lone and seconds and live.names(lone) and not live.can_load([]):
            _ask(hub, lambda: hub.probe(commit, [posixpath.join(target.subfolder, lone)], seconds))
    except FileError as failure:
        if cached:
            return cached.stand_in(failure)
        if isinstance(failure, UnreachableError) and not force_download:
            cause = f"this is not a local path, it is not in the hub cache, and {failure.cause}"
            raise TokenizerNotFoundError(name, cause, "Check the spelling and the connection.") from failure
        raise
    live.was_cached = bool(seconds and cached and cached.commit == commit)
    if hub.cache.shared_ref(revision) is None:  # so there is nothing to hide
        hub.cache.advance_shared_ref(revision, commit)
    return live


def _hub_of(name: str, from_aistudio: bool, cache_dir: str | os.PathLike[str] | None, token: str | bool | None) -> Hub:
    if from_aistudio:
        from autotok.files.aistudio import AIStudio

        return AIStudio(name, cache_dir, token)
    from autotok.files.hub import HuggingFaceHub

    return HuggingFaceHub(name, cache_dir, token)


def _resolve(hub: Hub, revision: str, seconds: float) -> tuple[str, Listing]:
    if COMMIT.fullmatch(revision) and (listing := hub.cache.listing(revision)):  # a commit never changes
        return revision, listing
    return _ask(hub, lambda: hub.list_files(revision, seconds))


def _cached_commit(name: str, hub: Hub, target: Target, last: LastLoad | None) -> Commit | None:
    """The commit that was loaded last, by us or by another library, or else the other one if only that is whole."""
    shared = hub.cache.shared_ref(target.revision)
    order = [shared] if last is None else [last.commit, shared] if shared == last.shared_ref else [shared, last.commit]
    found = [Commit(name, hub, commit, target) for commit in order if commit and hub.cache.folder(commit).is_dir()]
    return next(
        (commit for commit in found if commit.can_load(last.files if last else [])), found[0] if found else None
    )


def _ask(hub: Hub, call: Callable[[], T]) -> T:
    try:
        return call()
    except Exception as error:  # the HTTP library of a client, and so its errors, differ by version
        raise hub.explain(error) from error
