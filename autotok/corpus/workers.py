"""Hands parts of the input to processes or to a Ray cluster, and gives their results in the input's order.

Only this process reads and writes, so a worker needs no file, and no result depends on who worked it out.
"""

import hashlib
import math
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import autotok
from autotok.corpus.inputs import Block, Reading, WithBadRecords, documents
from autotok.errors import AutotokError, FileError, InputError
from autotok.optional import require

PART_SIZE = 2**19
_COST_OF_A_BLOCK = 2**10  # so that a part holds a bounded number of empty files
_LONG_DOCUMENTS = 2**25  # characters in flight beyond the usual parts
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # of cgroup v2 and v1
_SAME_VERSION = "Check that every node has this version of autotok, and the tokenizer's plugin if it has one."

Task = Callable[[Block, list[str], list[int]], Any]  # from a block, its texts and their lines. It is pickled.
_Job = Callable[[list[Block]], list["Done"]]
_Wait = Callable[[], list["Done"]]

_jobs: dict[object, _Job] = {}  # in a worker: the one job that it has unpickled


class Workers(NamedTuple):
    number: int | None = None  # None is one for each core
    ray: str | None = None  # the address of a cluster


class Done(NamedTuple):
    block: Block  # without its content
    result: Any
    bad: list[FileError]


class _Pool(NamedTuple):
    submit: Callable[[list[Block]], _Wait]
    size: Callable[[], int]


def process(task: Task, blocks: Iterable[Block], reading: Reading, workers: Workers) -> Iterator[Done]:
    """Run `task` on each block. Two parts for each worker are in flight, which bounds the memory."""
    job, parts = partial(_work, task, reading), _parts(blocks)
    first = deque(islice(parts, 2))
    count = workers.number or usable_cores()
    with ExitStack() as stack:
        if workers.ray is not None:
            pool = stack.enter_context(_on_ray(job, workers.ray, workers.number))
        elif count > 1 and len(first) > 1:
            pool = stack.enter_context(_on_processes(job, count))
        else:
            pool = _Pool(lambda part: partial(job, part), lambda: 0)
        pending: deque[tuple[_Wait, int]] = deque()
        held = 0
        for part, size in chain((first.popleft() for _ in range(len(first))), parts):
            pending.append((pool.submit(part), size))
            held += size
            most = 2 * pool.size()
            while len(pending) > most or held > 2 * most * PART_SIZE + _LONG_DOCUMENTS:
                wait, size = pending.popleft()
                held -= size
                yield from wait()
        while pending:
            yield from pending.popleft()[0]()


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else min(os.cpu_count() or 1, 61)
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no quota is written as "max" or -1
            quota, period = (int(word) for name in names for word in (_CGROUP / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


def _parts(blocks: Iterable[Block]) -> Iterator[tuple[list[Block], int]]:
    """Each with its size."""
    part, size = [], 0
    for block in blocks:
        part.append(block)
        size += _COST_OF_A_BLOCK + block.held
        size += sum(len(item) + 1 for item in block.content if isinstance(item, str | bytes))
        if size >= PART_SIZE:
            yield part, size
            part, size = [], 0
    if part:
        yield part, size


def _work(task: Task, reading: Reading, part: list[Block]) -> list[Done]:
    done = []
    for block in part:
        try:
            texts, lines, bad = documents(block, reading)
            if isinstance(result := task(block, texts, lines), WithBadRecords):
                result, bad = result.result, bad + result.bad
            done.append(Done(block._replace(content=[], bad=()), result, bad))
        except MemoryError:
            cause = "there is not enough memory for one of its documents"
            raise FileError(block.file, cause, "Allow more, or divide the longest documents.") from None
    return done


def _use_one_core() -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"


@contextmanager
def _on_processes(job: _Job, count: int) -> Iterator[_Pool]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    executor = ProcessPoolExecutor(count, initializer=_start_process, initargs=(job,))
    try:
        yield _Pool(lambda part: executor.submit(_work_in_process, part).result, lambda: count)
    except BrokenProcessPool:
        raise AutotokError("A worker died, perhaps for lack of memory. Run this again with fewer --workers.") from None
    finally:
        executor.shutdown(cancel_futures=True)


def _start_process(job: _Job) -> None:
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    _jobs[None] = job
    _use_one_core()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work_in_process(part: list[Block]) -> list[Done]:
    return _jobs[None](part)


@contextmanager
def _on_ray(job: _Job, address: str, count: int | None) -> Iterator[_Pool]:
    if address in ("", "local"):  # for these Ray would start a cluster of its own
        raise InputError("--ray takes the address of a running cluster. To use this machine's cores, leave it out.")
    ray = require("ray", "--ray")
    try:
        ray.init(address=address, logging_level="error", log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address} ({error}). Check the address.") from None
    remote, stored = ray.remote(_work_on_ray), [ray.put(job)]  # in a list, or Ray unpickles it for each part

    def size() -> int:
        return count or max(int(ray.cluster_resources().get("CPU", 0)), 1)

    try:
        yield _Pool(lambda part: partial(ray.get, remote.remote(_version(), stored, part)), size)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), AutotokError):
            raise cause from None
        raise AutotokError(f"The Ray cluster failed ({cause or error}). {_SAME_VERSION}") from None
    finally:
        ray.shutdown()


@cache
def _version() -> str:
    """With a digest of the code and its tables, since many commits share a version number."""
    digest, package = hashlib.sha256(), Path(autotok.__file__).parent
    for file in sorted(package.rglob("*"), key=Path.as_posix):
        if file.suffix in (".py", ".tsv", ".json"):
            digest.update(file.read_text(encoding="utf-8").encode())
    return f"{autotok.__version__} ({digest.hexdigest()[:8]})"


def _work_on_ray(version: str, stored: list[Any], part: list[Block]) -> list[Done]:
    """Ray runs this again elsewhere if its worker dies."""
    if version != _version():
        raise AutotokError(f"A Ray node has autotok {_version()}, and this machine has {version}. {_SAME_VERSION}")
    if (key := stored[0].hex()) not in _jobs:
        _use_one_core()
        _jobs.clear()
        _jobs[key] = require("ray", "--ray").get(stored[0])
    return _jobs[key](part)
