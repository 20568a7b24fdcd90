"""Tables as text, and the entry points that take either a table or plain text."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from autotok import BatchEncoding, PreTrainedTokenizer
from autotok.errors import InputTypeError

from ._inputs import by_name_only, listed


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def is_table(value: object) -> bool:
    return isinstance(value, Mapping) or (hasattr(value, "columns") and hasattr(value, "items"))


def holds_tables(value: object) -> bool:
    return is_table(value) or (isinstance(value, list | tuple) and any(map(is_table, value)))


def read_table(table: Any) -> Table:
    """A pandas DataFrame or a dict of columns. Rows count by position, whatever the index."""
    if not is_table(table):
        raise InputTypeError(f"A table is a pandas DataFrame or a dict of columns, not {table!r:.60}.")
    header: list[str] = []
    columns: list[list[Any]] = []
    for name, cells in table.items():
        header.append(str(name))
        columns.append(listed(cells, f"The column {name!r}", len(columns[0]) if columns else None, "row"))
    return Table(header, [list(map(_text, row)) for row in zip(*columns, strict=True)])


def _text(cell: object) -> str:
    if isinstance(cell, Collection) and not isinstance(cell, str):
        raise InputTypeError(f"A cell holds text or a number, not {cell!r:.60}.")
    return "" if cell is None else str(cell)


class TableTokenizer(PreTrainedTokenizer):
    """Sends a table, given first or as `table`, from the other entry points to the call."""

    def encode(self, text: Any = None, text_pair: Any = None, *positional: Any, **keywords: Any) -> Any:
        if isinstance(text, str):
            return super().encode(text, text_pair, *positional, **keywords)
        return self.encode_plus(text, text_pair, *positional, **keywords)["input_ids"]

    def encode_plus(self, text: Any = None, text_pair: Any = None, *positional: Any, **keywords: Any) -> BatchEncoding:
        table = keywords.pop("table", text)
        if not holds_tables(table):
            return super().encode_plus(table, text_pair, *positional, **keywords)
        query = keywords.pop("query", keywords.pop("queries", text_pair))
        return self(table, query, **by_name_only(positional, keywords))

    def batch_encode_plus(self, *inputs: Any, **keywords: Any) -> BatchEncoding:
        if "table" in keywords or (inputs and holds_tables(inputs[0])):
            return self(*inputs, **keywords)
        return super().batch_encode_plus(*inputs, **keywords)
