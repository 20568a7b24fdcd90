"""Packs files of conversations into a Parquet file of rows to train on, and goes on where an earlier run stopped."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from autotok.corpus.chats import ChatTasks, Packed
from autotok.corpus.draft import Draft, Mark, open_draft, sync
from autotok.corpus.inputs import Block
from autotok.corpus.packing import PackJob, fill, fingerprint, list_inputs
from autotok.corpus.tasks import Tasks
from autotok.corpus.workers import Workers
from autotok.errors import FileError, InputError
from autotok.optional import require

SUFFIX = ".parquet"
_TOKEN = "(2,)<i4"  # its id and its label
_TOKENS_IN_A_GROUP = 2**20
_SETTINGS = (
    *("chat_template", "chat_format", "chat_format_settings", "special_tokens_map", "stop_token_ids"),
    *("chat_control_tokens", "sanitize_control_tokens", "split_special_tokens"),
)


def pack_chats(tasks: ChatTasks, paths: Sequence[str], prefix: str, workers: Workers) -> dict[str, Any]:
    """Write PREFIX.parquet, and give the facts that its metadata holds."""
    parquet = require("pyarrow.parquet", "Packing conversations", "pyarrow")
    tokenizer, reading = tasks.tokenizer, tasks.reading
    files, left_out = list_inputs(paths, prefix, reading, [SUFFIX])
    _check_replaceable(parquet, prefix + SUFFIX)
    identity = {"fingerprint": fingerprint(Tasks(tokenizer, False)), "vocab_size": len(tokenizer)}
    settings = json.dumps([getattr(tokenizer, name) for name in _SETTINGS], sort_keys=True, default=str)
    job = PackJob(tasks.pack, _add, None, [identity, settings, tasks.keywords, tasks.max_length])
    with open_draft(prefix, _TOKEN) as draft:
        mark = fill(draft, job, files, reading, workers)
        if not mark.tokens:
            if mark.too_long:
                raise InputError(
                    f"None of the {mark.too_long:,} rows fits, so nothing was written. Raise --max-length."
                )
            raise InputError("The input holds no good conversation, so nothing was written. Check the paths.")
        facts: dict[str, Any] = {"conversations": mark.conversations, "rows": mark.documents, "tokens": mark.tokens}
        facts |= {"trained_tokens": mark.trained, "max_length": tasks.max_length, "rows_too_long": mark.too_long}
        facts |= {"files": len(files), "left_out": left_out, "skipped_lines": mark.skipped}
        facts |= {"tokenizer": {"name": str(tokenizer.name_or_path), **identity}}
        _write(parquet, draft.folder / f"corpus{SUFFIX}", _groups(draft), facts)
        os.replace(draft.folder / f"corpus{SUFFIX}", prefix + SUFFIX)
    return facts


def _check_replaceable(parquet: Any, path: str) -> None:
    """A data set has files such as train.parquet too, and `list_inputs` would take one for an earlier result."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    with suppress(OSError, ValueError), open(path, "rb") as file:
        if b"autotok" in (parquet.read_schema(file).metadata or {}):
            return
    raise FileError(path, "this file is no earlier pack, and would be overwritten", "Give another --out, or delete it.")


def _add(draft: Draft, mark: Mark, block: Block, packed: Packed) -> Mark:
    draft.append(packed.tokens, mark.tokens + packed.ends)
    return mark._replace(
        tokens=mark.tokens + len(packed.tokens),
        documents=mark.documents + len(packed.ends),
        conversations=mark.conversations + packed.conversations,
        trained=mark.trained + packed.trained,
        too_long=mark.too_long + packed.too_long,
    )


def _groups(draft: Draft) -> Iterator[tuple[Any, Any]]:
    """The tokens and the bounds of as many rows as are held at once."""
    done = 0
    for ends in draft.read_ends():
        while len(ends):
            count = max(int(np.searchsorted(ends, done + _TOKENS_IN_A_GROUP, "right")), 1)
            yield draft.read_tokens(done, int(ends[count - 1])), np.append(0, ends[:count] - done).astype(np.int32)
            done, ends = int(ends[count - 1]), ends[count:]


def _write(parquet: Any, path: Path, groups: Iterable[tuple[Any, Any]], facts: dict[str, Any]) -> None:
    arrow = require("pyarrow", "Packing conversations")
    fields = [(name, arrow.list_(arrow.int32())) for name in ("input_ids", "labels")]
    schema = arrow.schema(fields, {"autotok": json.dumps(facts)})

    def numbers(values: Any) -> Any:  # `arrow.array` would import pandas, which takes longer than a small pack
        return arrow.Array.from_buffers(arrow.int32(), len(values), [None, arrow.py_buffer(values.astype(np.int32))])

    with open(path, "wb") as file:
        with parquet.ParquetWriter(file, schema) as writer:
            for tokens, bounds in groups:
                columns = [arrow.ListArray.from_arrays(numbers(bounds), numbers(values)) for values in tokens.T]
                writer.write_batch(arrow.RecordBatch.from_arrays(columns, schema=schema))
        sync(file)
