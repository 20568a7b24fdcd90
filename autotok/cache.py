"""The disk cache of what files compile to. It is disposable: any trouble with it only costs time."""

import functools
import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from autotok import __version__

MAX_BYTES = 512 * 2**20
MAX_ENTRIES = 2000
_EVICTIONS_PER_FILL = 32  # so the cache outgrows a limit by a thirty-second on average
_SUFFIX = ".autotok"
_FILLED_BY = ("config", "formats", "pipeline", "engine")


def directory() -> str | None:
    """Where entries live, or None when the cache is switched off."""
    if os.environ.get("AUTOTOK_NO_CACHE", "0") not in ("", "0"):
        return None
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("AUTOTOK_CACHE_DIR") or os.path.join(home, "autotok")


def remember(kind: str, key: str | None, build: Callable[[], bytes]) -> bytes:
    """What `build` gives, from disk if it is there. `key` is a digest of all its input; None skips the cache."""
    folder = directory()
    if key is None or folder is None:
        return build()
    name = f"{kind}-{key}-{__version__}-{_code_stamp()}{_SUFFIX}"
    path = os.path.join(folder, name)
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        checksum, payload = file.read(4), file.read()
        if checksum == _checksum(name, payload):
            with suppress(OSError):
                os.utime(path)  # eviction goes by last use
            return payload
    payload = build()
    with suppress(OSError):
        _store(path, _checksum(name, payload) + payload)
    return payload


def remember_json(kind: str, key: str | None, build: Callable[[], Any]) -> Any:
    """`remember` for values that JSON gives back unchanged."""
    if key is None or directory() is None:
        return build()
    fresh = []

    def serialized() -> bytes:
        fresh.append(build())
        return json.dumps(fresh[0], ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")

    payload = remember(kind, key, serialized)
    return fresh[0] if fresh else json.loads(payload)


def entries() -> list[tuple[float, int, str]]:
    """The last use, size and path of each entry, newest first."""
    found = []
    if folder := directory():
        with suppress(OSError):
            for entry in os.scandir(folder):
                if entry.name.endswith(_SUFFIX):
                    with suppress(OSError):
                        found.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    return sorted(found, reverse=True)


def _store(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    draft = f"{path}.{os.urandom(6).hex()}{_SUFFIX}"  # one left by a crash is evicted like any entry
    try:
        with open(draft, "xb") as file:
            file.write(content)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.remove(draft)
        raise
    # Listing a full cache takes longer than most builds, so only some entries do it: their checksum draws the lot.
    share = max(len(content) / MAX_BYTES, 1 / MAX_ENTRIES)
    if int.from_bytes(content[:4]) < 2**32 * share * _EVICTIONS_PER_FILL:
        _evict()


def _evict() -> None:
    total = 0
    for count, (_, size, entry) in enumerate(entries()):
        total += size
        if total > MAX_BYTES or count >= MAX_ENTRIES:
            with suppress(OSError):
                os.remove(entry)


def _checksum(name: str, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(name.encode())).to_bytes(4)


@functools.cache
def _code_stamp() -> str:
    """Changes whenever the code that fills the cache does, also between two installs of one version.

    Like Python's bytecode, it goes by size and whole seconds, which is all that tar and container images keep.
    """
    root = os.path.dirname(__file__)
    files = sorted(found for name in _FILLED_BY for found in _code_files(os.path.join(root, name)))
    return f"{zlib.crc32(repr(files).encode()):x}"


def _code_files(folder: str) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError):
        for entry in os.scandir(folder):
            if entry.is_file():
                status = entry.stat()
                yield entry.name, status.st_size, status.st_mtime_ns // 10**9
            elif entry.name != "__pycache__":
                yield from _code_files(entry.path)
