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
from autotok.files.folder import GO_ONLINE, Folder
from autotok.files.remote import Hub, UnreachableError
from autotok.files.remote_file import UNKNOWN_SIZE, RemoteFile
from autotok.files.snapshots import COMMIT, LastLoad, Listing
from autotok.files.source import MAX_FILE_BYTES, Source

T = TypeVar("T")

WAIT_SECONDS = 3.0  # for an answer, when cached files can load instead
_ALWAYS_WANTED = (
    *(names.TOKENIZER_CONFIG, names.SPECIAL_TOKENS_MAP, names.ADDED_TOKENS, *names.MODEL_CONFIGS),
    *(names.CHAT_TEMPLATE, names.CHAT_TEMPLATE_JSON, f"{names.NAMED_TEMPLATES}/*.jinja", names.TOKENIZER_JSON),
    names.GENERATION_CONFIG,
)
# A file is not needed if tokenizer_config.json has this key.
_REPLACED_BY_KEY = {
    **dict.fromkeys(names.MODEL_CONFIGS, "tokenizer_class"),
    **dict.fromkeys((names.SPECIAL_TOKENS_MAP, names.ADDED_TOKENS), "added_tokens_decoder"),
    names.CHAT_TEMPLATE_JSON: "chat_template",
}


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
        self.outranks_newer = False  # a later commit has been loaded, but the cached weights are of this one

    def names(self, pattern: str) -> list[str]:
        pattern = _with_slashes(pattern)
        if self._listing is None:
            return super().names(pattern)
        parent, name = posixpath.split(pattern)
        place = posixpath.join(self._target.subfolder, parent).rstrip("/")
        beside = [file for where, file in map(posixpath.split, self._listing) if where == place]
        found = fnmatch.filter(beside, name) if "*" in name else {name} & set(beside)
        return [posixpath.join(parent, file) for file in sorted(found)]

    def fetch(self, patterns: Iterable[str]) -> None:
        if needed := self._needed(patterns):
            raise self._lacks(", ".join(needed))

    def may_lack(self, name: str) -> bool:
        if self._is_here(name):
            return False
        if self._listing is not None:
            return self._in_repository(name) in self._listing
        return not self._hub.cache.is_known_absent(self.commit, self._in_repository(name))

    def open(self, name: str) -> BinaryIO:
        name = _with_slashes(name)
        if self._is_here(name):
            return super().open(name)
        if self._listing is not None and self._in_repository(name) not in self._listing:
            raise TokenizerNotFoundError(self.name, f"the repository has no {name}", "Check the file's name.")
        key, saved = self._head_key(name), b""
        with suppress(OSError):
            saved = b"" if self._is_stale(name) else self._hub.cache.read(key)
        file = RemoteFile(partial(self._read, name), saved, partial(self._hub.cache.write, key))
        return io.BufferedReader(file, 2**16)

    def as_fallback(self, failure: FileError | None) -> Self:
        """Serve a load in place of the hub, which failed so, or which the user has switched off."""
        self._failure = failure
        if self._may_lack_config():
            cause = f"the cached copy has no {names.TOKENIZER_CONFIG}, and the repository may have one"
            raise self._error(cause, self._fix()) from failure
        self.fetch(self._target.always_wanted)
        # To work without a network is ordinary. A wait or a refusal needs a word.
        if failure and (not isinstance(failure, UnreachableError) or isinstance(failure.__cause__, TimeoutError)):
            message = f"{self.name}: using the cached commit {self.commit[:7]}, as {failure.cause}. {failure.fix}"
            warnings.warn(message, AutotokWarning, stacklevel=2)
        return self

    def _needed(self, patterns: Iterable[str]) -> list[str]:
        """The files that match and are not here, unless one that is here takes their place."""
        matching = {name for pattern in patterns for name in self.names(pattern)}
        return sorted(name for name in matching if not self._is_here(name) and not self._is_redundant(name))

    def can_load(self, files: Iterable[str]) -> bool:
        """Whether the configs are here, and what is needed of `files`, which loaded from another commit."""
        if lone := self._target.lone:
            return self._is_here(lone) or self._hub.cache.has_own(self._head_key(lone))
        if self._may_lack_config() or self._needed(_ALWAYS_WANTED):
            return False
        vocabulary = [name for name in files if name not in _ALWAYS_WANTED]
        if self._is_here(names.TOKENIZER_JSON):  # which only a SentencePiece file outranks
            vocabulary = [name for name in vocabulary if name.endswith(".model")]
        return not any(map(self.may_lack, vocabulary))

    def _may_lack_config(self) -> bool:
        """Without a list of the files, a config that was never downloaded looks like one that does not exist."""
        return self._listing is None and not self._target.lone and self.may_lack(names.TOKENIZER_CONFIG)

    def _is_redundant(self, name: str) -> bool:
        """Other libraries cache only the files that they read."""
        if name == names.CHAT_TEMPLATE_JSON and self._is_here(names.CHAT_TEMPLATE):
            return True
        if key := _REPLACED_BY_KEY.get(name):
            with suppress(FileError):
                return bool(Source.read(os.path.join(self.path, names.TOKENIZER_CONFIG)).json().get(key))
        return False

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
        if self.outranks_newer:
            return f'The cached weights are of this commit, so load it once online with `revision="{self.commit}"`.'
        fix = self._failure.fix if self._failure else GO_ONLINE
        return f"{fix} To use the copy as it is, pass its folder: {self.path}"


class LiveCommit(Commit):
    """The commit that the hub named just now, whose files are downloaded at need."""

    def __init__(self, name: str, hub: Hub, commit: str, target: Target, listing: Listing, force: bool) -> None:
        hub.cache.save_listing(commit, listing)  # first, so that a download that fails leaves a gap that shows
        super().__init__(name, hub, commit, target)
        self._listing, self._force_download = listing, force
        self._fetched: set[str] = set()
        self.was_cached = False  # an offline load would have come from this commit too

    def fetch(self, patterns: Iterable[str]) -> None:
        patterns = list(patterns)
        if self._needed(patterns):
            self.download(patterns)
        else:
            self.fetch_if_possible(patterns)

    def fetch_if_possible(self, patterns: Iterable[str]) -> None:
        if not self.was_cached:
            return self.download(patterns)
        try:
            if not self._failure:
                self.download(patterns, WAIT_SECONDS)
        except FileError as failure:
            self._failure = failure

    def download(self, patterns: Iterable[str], seconds: float | None = None) -> None:
        """With `seconds`, give up unless every file starts to arrive in that time."""
        wanted = {name for pattern in patterns for name in self.names(pattern)}
        paths = [self._in_repository(name) for name in sorted(wanted) if not self._is_here(name)]
        for path in paths:
            if (size := (self._listing or {})[path] or 0) > MAX_FILE_BYTES:
                cause = f"{path} has {size:,} bytes, above the limit of {MAX_FILE_BYTES // 2**20} MiB"
                raise FormatError(self.name, cause, "Check that it is a tokenizer file.")
        if paths:
            if seconds:
                _call_hub(self._hub, lambda: self._hub.probe(self.commit, paths, seconds))
            with ThreadPoolExecutor(8) as pool:
                download = partial(self._hub.download, self.commit, force=self._force_download)
                _call_hub(self._hub, lambda: list(pool.map(download, paths)))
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
        path = self._in_repository(name)
        data, size = _call_hub(self._hub, lambda: self._hub.read(self.commit, path, start, count))
        if size is None:
            size = (self._listing or {}).get(path)
        if size is None:
            return data, UNKNOWN_SIZE if len(data) == count else start + len(data)
        if len(data) < min(count, size - start):
            cause = f"the download of {path} ended after {start + len(data):,} of {size:,} bytes"
            raise UnreachableError(self.name, cause, "Check the connection.")
        return data, size

    def _is_stale(self, name: str) -> bool:
        return self._force_download and name not in self._fetched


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
            raise TokenizerNotFoundError(name, "this is not a local path, and it is not in the hub cache", GO_ONLINE)
        return cached.as_fallback(None)

    seconds = min(WAIT_SECONDS, hub.timeout) if cached and cached.can_load(earlier) else None
    try:
        commit, listing = _resolve(hub, revision, seconds or hub.timeout)
        live = LiveCommit(name, hub, commit, target, listing, force_download)
        # What loaded last time comes now too: once the loader has read a config, it cannot change commits.
        live.download([*target.always_wanted, *(earlier if cached else [])], seconds)
        if lone and seconds and live.names(lone) and not live.can_load([]):
            _call_hub(hub, lambda: hub.probe(commit, [posixpath.join(target.subfolder, lone)], seconds))
    except FileError as failure:
        if cached:
            return cached.as_fallback(failure)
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
    return _call_hub(hub, lambda: hub.list_files(revision, seconds))


def _cached_commit(name: str, hub: Hub, target: Target, last: LastLoad | None) -> Commit | None:
    """The commit of the cached weights, which other libraries find through the shared ref.

    Without weights it is the one that was loaded last, by us or by another library, or the other if only that is whole.
    """
    shared = hub.cache.shared_ref(target.revision)
    if last is None or last.commit == shared:
        order = [shared]
    elif shared and hub.cache.has_weights(shared):
        beside_weights = Commit(name, hub, shared, target)
        beside_weights.outranks_newer = True
        if not target.lone or beside_weights.can_load([]):  # a lone file holds its own weights
            return beside_weights
        order = [last.commit]
    else:
        order = [last.commit, shared] if shared == last.shared_ref else [shared, last.commit]
    found = [Commit(name, hub, commit, target) for commit in order if commit and hub.cache.folder(commit).is_dir()]
    for commit in found:
        if commit.can_load(last.files if last else []):
            return commit
    return found[0] if found else None


def _with_slashes(name: str) -> str:
    """A path that was put together on Windows, as a hub spells it."""
    return name.replace("\\", "/")


def _call_hub(hub: Hub, call: Callable[[], T]) -> T:
    try:
        return call()
    except Exception as error:  # the HTTP library of a client, and so its errors, differ by version
        raise hub.translate_error(error) from error
