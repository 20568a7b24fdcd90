"""Packs files of documents into one array of ids with its index, and goes on where an earlier run stopped."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any, NamedTuple

from autotok import __version__
from autotok.corpus.draft import DRAFT_SUFFIX, SUFFIXES, Draft, Mark, open_draft
from autotok.corpus.inputs import BLOCK_SIZE, Block, Cut, Reading, read_blocks
from autotok.corpus.listing import Listing, list_files, refuse_stray_files
from autotok.corpus.progress import Progress
from autotok.corpus.streams import STANDARD_INPUT
from autotok.corpus.tasks import Tasks
from autotok.corpus.workers import Task, Workers, process
from autotok.errors import FileError, InputError
from autotok.tokenizer.base import PreTrainedTokenizerBase, compiled_view

_SECONDS_BETWEEN_MARKS = 1.0
_DRAFT_LAYOUT = 2  # a draft counts blocks, so it holds only while files are divided into the same ones


class PackJob(NamedTuple):
    task: Task
    add: Callable[[Draft, Mark, Block, Any], Mark]  # appends the task's result, and counts it
    cut: Cut | None
    identity: object  # all that decides the result, beside the files and how they are read


def pack(
    tokenizer: PreTrainedTokenizerBase,
    paths: Sequence[str],
    prefix: str,
    reading: Reading,
    workers: Workers,
    special: bool = True,
    eos: int | None = None,
) -> dict[str, Any]:
    """Write PREFIX.bin, PREFIX.idx and PREFIX.meta.json, and give what the last holds. `eos` ends each document."""
    files, left_out = list_inputs(paths, prefix, reading, SUFFIXES)
    encoder = Tasks(tokenizer, special).encoder
    after = encoder.after
    if after[-1:] == [tokenizer.eos_token_id]:
        after = after[:-1]
    if eos is not None and (after[-1:] or encoder.own_end()) != [eos]:
        after = [*after, eos]
    tasks = Tasks(tokenizer, special, after)
    dtype_name, dtype = ("uint16", "<u2") if len(tokenizer) <= 2**16 else ("int32", "<i4")
    identity = {"fingerprint": fingerprint(tasks), "vocab_size": len(tokenizer)}
    around = {"ids_before": tasks.encoder.before, "ids_after": tasks.encoder.after}
    job = PackJob(partial(tasks.pack, dtype), _add_texts, tasks.encoder.cut, [identity, around, special])
    with open_draft(prefix, dtype) as draft:
        mark = fill(draft, job, files, reading, workers)
        if not mark.tokens:  # an empty file cannot be mapped into memory
            raise InputError("The input holds no tokens, so nothing was written. Check the paths and --field.")
        facts: dict[str, Any] = {"documents": mark.documents, "tokens": mark.tokens}
        facts |= {"files": len(files), "left_out": left_out, "skipped_lines": mark.skipped}
        facts |= {"split_special_tokens": tokenizer.split_special_tokens, "spelling_special_tokens": mark.spelling}
        facts |= {"dtype": dtype_name, **around, "tokenizer": {"name": str(tokenizer.name_or_path), **identity}}
        draft.finish(facts)
    return facts


def fill(draft: Draft, job: PackJob, files: list[str], reading: Reading, workers: Workers) -> Mark:
    """Add to the draft all that an earlier run of this job has not."""
    keys = list(_keys([__version__, _DRAFT_LAYOUT, BLOCK_SIZE, job.identity, reading._replace(skip_bad=False)], files))

    def is_valid(mark: Mark) -> bool:
        return keys[mark.file : mark.file + 1] == [mark.key] and (reading.skip_bad or not mark.skipped)

    kept = mark = draft.rewind(is_valid)
    blocks, due = _blocks_after(mark, files, reading, job.cut), time.monotonic() + _SECONDS_BETWEEN_MARKS
    with Progress(files, mark.size, mark.skipped) as progress:
        if mark.key:
            progress.say(f"Going on after {mark.documents:,} documents and {mark.tokens:,} tokens.")
        try:
            for block, result, _ in progress.follow(process(job.task, blocks, reading, workers)):
                file = mark.file + bool(mark.key and not block.number)
                mark = job.add(draft, mark, block, result)._replace(
                    key=keys[file],
                    file=file,
                    blocks=block.number + 1,
                    size=mark.size + block.size,
                    skipped=progress.skipped,
                )
                if time.monotonic() > due:
                    draft.keep(kept := mark)
                    due = time.monotonic() + _SECONDS_BETWEEN_MARKS
        except BaseException:
            if mark != kept:
                with suppress(OSError):  # the disk may be what failed
                    draft.keep(mark)
            raise
    if mark.tokens:
        draft.keep(mark)
    else:  # there is nothing to go on from, so the draft is removed
        draft.rewind(lambda _: False)
    return mark


def _add_texts(draft: Draft, mark: Mark, block: Block, result: tuple[Any, Any, int]) -> Mark:
    ids, ends, spelling = result
    draft.append(ids, mark.tokens + ends)
    return mark._replace(
        tokens=mark.tokens + len(ids),
        documents=mark.documents + len(ends),
        spelling=mark.spelling if mark.open_spells else mark.spelling + spelling,
        open_spells=block.open and (mark.open_spells or spelling > 0),
    )


def list_inputs(paths: Sequence[str], prefix: str, reading: Reading, suffixes: Sequence[str]) -> Listing:
    """In sorted order, and without what this pack writes."""
    if not os.path.basename(prefix) or os.path.basename(prefix) in (os.curdir, os.pardir):
        example = os.path.join(prefix, "corpus")
        raise InputError(f"--out takes the start of the files' names, not a folder. Give for example {example}.")
    own = {os.path.realpath(prefix + suffix) for suffix in (*suffixes, DRAFT_SUFFIX)}

    def is_own(file: str) -> bool:
        return (real := os.path.realpath(file)) in own or os.path.dirname(real) in own

    if clash := next(filter(is_own, paths), None):
        raise FileError(clash, "this input would be overwritten", "Give another --out.")
    files, left_out = [], []
    for path in paths:
        listing = list_files(path, reading)
        found = [file for file in listing.files if not is_own(file)]
        refuse_stray_files(path, found, reading)
        files += found
        left_out += [file for file in listing.left_out if not is_own(file)]
    return Listing(sorted(files, key=PurePath), sorted(left_out, key=PurePath))


def _blocks_after(mark: Mark, files: list[str], reading: Reading, cut: Cut | None) -> Iterator[Block]:
    """Finished files are not opened. The finished start of a file is read again, since it may be compressed."""
    for index, file in enumerate(files[mark.file :]):
        yield from islice(read_blocks(file, reading, cut), 0 if index else mark.blocks, None)


def _keys(job: object, files: list[str]) -> Iterator[str]:
    """For each file, a digest that changes with the job, and with this file or an earlier one."""
    digest = hashlib.sha256(json.dumps(job).encode())
    for file in files:
        if file != STANDARD_INPUT and os.path.isfile(file):
            status = os.stat(file)
            digest.update(json.dumps([os.path.abspath(file), status.st_size, status.st_mtime_ns]).encode())
        else:  # a pipe may give something else each time
            digest.update(os.urandom(16))
        yield digest.hexdigest()[:32]


def fingerprint(tasks: Tasks) -> str:
    """A digest of what decides the ids of a text. The folder's place and the engine have no part in it."""
    compiled, pipeline = compiled_view(tasks.tokenizer), tasks.encoder.engine.pipeline
    added = [
        (id_, token.content, token.normalized, token.lstrip, token.rstrip, token.single_word)
        for id_, token in sorted(pipeline.added_tokens.items())
    ]
    files = sorted(source.digest for source in compiled.state.files.values())
    stages = [pipeline.normalizers, pipeline.pre_tokenizers, pipeline.word_marker, sorted(pipeline.hidden)]
    facts: list[object] = [files, stages, added]
    if pipeline.encodes_in_python:  # then its stages do not tell what it does
        facts += [compiled.cls.__qualname__, {name: v for name, v in compiled.settings.items() if "path" not in name}]
    text = json.dumps(facts, sort_keys=True, default=lambda value: type(value).__qualname__)
    return hashlib.sha256(text.encode()).hexdigest()
