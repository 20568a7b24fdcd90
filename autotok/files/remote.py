"""What a model hub is to us, and how long we wait for one."""

import errno
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Protocol, TypeVar

from autotok.errors import FileError, TokenizerNotFoundError
from autotok.files.snapshots import Listing, Snapshots

T = TypeVar("T")


class UnreachableError(TokenizerNotFoundError):
    """The hub gave no answer."""


class Hub(Protocol):
    """One repository on a hub. Its methods raise what the hub's client raises, for `translate_error`."""

    cache: Snapshots
    default_revision: str
    offline: bool
    timeout: float  # the seconds to wait for an answer when nothing is cached

    def list_files(self, revision: str, seconds: float) -> tuple[str, Listing]:
        """The commit that `revision` stands for, and its files. A `TimeoutError` after `seconds`."""

    def probe(self, commit: str, paths: list[str], seconds: float) -> None:
        """Raise unless the files start to arrive in time. A download would be retried for minutes."""

    def download(self, commit: str, path: str, force: bool) -> None:
        """Put one whole file into the commit's snapshot, and move no ref."""

    def read(self, commit: str, path: str, start: int, count: int) -> tuple[bytes, int | None]:
        """Up to `count` bytes of a file, and the size of all of it if the hub tells that."""

    def translate_error(self, error: Exception) -> FileError:
        """Our error for one of the client's."""


def with_timeout(seconds: float, *calls: Callable[[], T]) -> list[T]:
    """Make the calls at once, in threads: a client's timeout covers neither name look-ups nor a trickling answer."""

    def run(call: Callable[[], T], result: Future[T]) -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    results: list[Future[T]] = [Future() for _ in calls]
    for pair in zip(calls, results, strict=True):
        threading.Thread(target=run, args=pair, daemon=True).start()
    if wait(results, min(seconds, threading.TIMEOUT_MAX)).not_done:
        raise TimeoutError(f"no answer within {seconds:g} seconds")
    return [result.result() for result in results]


def connection_error(name: str, error: Exception, cache: Snapshots) -> FileError:
    """Our error for a failure in which the hub had no say."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EROFS, errno.EACCES, errno.ENOTDIR):
        cause = f"the cache in {cache.root} cannot be written ({error.strerror})"
        return FileError(name, cause, "Make room there, or pass a `cache_dir` that you may write to.")
    detail = str(error).strip().partition("\n")[0] or type(error).__name__
    return UnreachableError(name, f"the hub is out of reach ({detail})", "Check the connection.")
