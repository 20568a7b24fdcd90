"""TAPEX: a query and a table, flattened to one text for BART."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from autotok import BatchEncoding, RobertaTokenizer
from autotok.errors import InputError

from ._inputs import listed, per_sample, strings, whole_setting
from ._tables import TableTokenizer, holds_tables, is_table, read_table

_DROP_ROWS = "drop_rows_to_fit"
_CONTEXT_ROWS = 2  # on each side of a row that the query or the answer mentions


class TapexTokenizer(TableTokenizer):
    do_lower_case: bool

    family = RobertaTokenizer.family.but(
        settings={"do_lower_case": True, "max_cell_length": 15}, saved_under_own_name=True
    )

    def __call__(  # type: ignore[override]
        self, table: Any = None, query: Any = None, answer: Any = None, **keywords: Any
    ) -> BatchEncoding:
        """Encode tables with queries, or `answer` alone as the model's output, or plain text.

        One table may go with many queries, and one query with many tables. Beside a table, `answer` only tells
        truncation="drop_rows_to_fit" which rows to keep.
        """
        if table is None and answer is not None:
            answers = (
                self._cased(answer) if isinstance(answer, str) else list(map(self._cased, strings(answer, "answer")))
            )
            return super().__call__(answers, **keywords)
        if not holds_tables(table):
            return super().__call__(keywords.pop("text", table), keywords.pop("text_pair", query), **keywords)
        one_query = query is None or isinstance(query, str)
        single = one_query and is_table(table)
        queries = [query or ""] if one_query else strings(query, "query")
        tables = [table] * len(queries) if is_table(table) else listed(table, "table")
        queries = queries * len(tables) if one_query else listed(queries, "query", len(tables), "table")
        answers = per_sample(answer, "answer", len(tables), single)
        strategy, limit = keywords.get("truncation"), keywords.get("max_length")
        if strategy == _DROP_ROWS:
            keywords["truncation"] = True  # for a query and header that are too long by themselves
        texts = [
            self._cased(self.prepare_table_query(*sample, truncation_strategy=strategy, max_length=limit))
            for sample in zip(tables, queries, answers, strict=True)
        ]
        return super().__call__(texts[0] if single else texts, **keywords)

    def prepare_table_query(
        self,
        table: Any,
        query: str | None,
        answer: Any = None,
        truncation_strategy: Any = None,
        max_length: int | None = None,
    ) -> str:
        """The text that stands for a query and a table, each cell cut to `max_cell_length` tokens."""
        header, whole = read_table(table)
        rows = [list(map(self._shortened, row)) for row in whole]
        if not rows:
            return query or ""
        if truncation_strategy != _DROP_ROWS:
            return _flattened(query, header, rows)
        limit = self.model_max_length if max_length is None else max_length
        if not hasattr(limit, "__index__"):
            raise InputError(f"max_length must be a whole number, not {limit!r}.")
        answers = [] if answer is None else [answer] if isinstance(answer, str) else strings(answer, "answer")
        order = _by_relevance(whole, query or "", answers)

        def without(dropped: int) -> str:
            return _flattened(query, header, [rows[index] for index in sorted(order[: len(rows) - dropped])])

        return without(
            bisect_left(range(len(rows)), True, key=lambda n: len(self.encode(without(n), verbose=False)) <= limit)
        )

    def _cased(self, text: str) -> str:
        """The pipeline lowers letter by letter, which misses the final form of sigma."""
        return text.lower() if self.do_lower_case else text

    def _shortened(self, cell: str) -> str:
        ids, limit = self.encode(cell, add_special_tokens=False, verbose=False), whole_setting(self, "max_cell_length")
        if len(ids) < limit or cell.isspace():
            return cell
        return self.convert_tokens_to_string(self.convert_ids_to_tokens(ids[:limit]))


def _flattened(query: str | None, header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"col : {' | '.join(header)}", *(f"row {n} : {' | '.join(row)}" for n, row in enumerate(rows, 1))]
    return " ".join([query, *lines] if query else lines).rstrip()


def _by_relevance(rows: list[list[str]], query: str, answers: list[str]) -> list[int]:
    """The rows' numbers: those with a cell that is an answer or a word of the query, their neighbours, the rest."""
    words = query.lower().split()
    wanted = {*words, *(word.strip("?!.,") for word in words), *map(str.lower, answers)} - {""}
    hits = {index for index, row in enumerate(rows) if wanted.intersection(map(str.lower, row))}
    near = {index + step for index in hits for step in range(-_CONTEXT_ROWS, _CONTEXT_ROWS + 1)}
    return sorted(range(len(rows)), key=lambda index: (index not in hits, index not in near))
