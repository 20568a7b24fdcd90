"""What a worker does with the conversations of one block."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from autotok.corpus.inputs import Block, Reading, WithBadRecords, is_conversation, leave_out
from autotok.errors import ChatTemplateError, FileError, InputError
from autotok.tokenizer.base import PreTrainedTokenizerBase

IGNORED = -100  # not imported from the chat modules, which a pack of texts never loads
FORMS = 'Write a list of messages, or an object with "messages" or "conversations"'


class Counted(NamedTuple):
    lengths: list[int]  # of the rows
    lines: list[int]  # of each row's record
    trained: int
    conversations: int


class Packed(NamedTuple):
    tokens: Any  # an array with the id and the label of each
    ends: Any  # of the rows
    trained: int
    conversations: int
    too_long: int  # rows


@dataclass
class ChatTasks:
    """Its methods are the tasks. `keywords` are those of `training_examples`."""

    tokenizer: PreTrainedTokenizerBase
    reading: Reading
    keywords: Mapping[str, Any]
    max_length: int | None = None

    def count(self, block: Block, records: list[Any], lines: list[int]) -> WithBadRecords:
        found, bad = self._examples(block, records, lines)
        labels = [row["labels"] for rows in found.values() for row in rows]
        lengths, ignored = list(map(len, labels)), sum(row.count(IGNORED) for row in labels)
        origins = [line for line, rows in found.items() for _ in rows]
        return WithBadRecords(Counted(lengths, origins, sum(lengths) - ignored, len(found)), bad)

    def pack(self, block: Block, records: list[Any], lines: list[int]) -> WithBadRecords:
        """A row that is too long is left out whole, since a reply without its end teaches the model not to stop."""
        import numpy as np

        found, bad = self._examples(block, records, lines)
        rows = list(chain(*found.values()))
        kept = [row for row in rows if self.max_length is None or len(row["labels"]) <= self.max_length]
        ends = np.cumsum([len(row["labels"]) for row in kept], dtype=np.int64)
        columns = [
            np.fromiter(chain.from_iterable(row[name] for row in kept), "<i4") for name in ("input_ids", "labels")
        ]
        trained, too_long = int((columns[1] != IGNORED).sum()), len(rows) - len(kept)
        return WithBadRecords(Packed(np.stack(columns, axis=1), ends, trained, len(found), too_long), bad)

    def _examples(
        self, block: Block, records: list[Any], lines: list[int]
    ) -> tuple[dict[int, list[dict[str, list[int]]]], list[FileError]]:
        """The rows of each good record by its line, and an error for each that was left out."""
        found, bad = {}, []
        for record, line in zip(records, lines, strict=True):
            if (field := self.reading.field) and isinstance(record, dict):
                record = record | {"messages": record.get(field), "conversations": None}
            if not is_conversation(record):
                bad.append(leave_out(block.file, line, self.reading, "this is no conversation", FORMS))
                continue
            try:
                found[line] = self.tokenizer.training_examples(record, **self.keywords)
            except (ChatTemplateError, InputError, TypeError) as error:
                bad.append(leave_out(block.file, line, self.reading, str(error), "Correct the record"))
        return found, bad
