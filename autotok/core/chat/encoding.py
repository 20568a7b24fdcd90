"""Encodes traced conversations, and adds the columns that say who wrote each token."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from autotok.batch.alignment import Encodings, Rows
from autotok.batch.assembly import assemble
from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.keywords import Options
from autotok.chat.authorship import Span, assistant_turns, message_spans, untrusted
from autotok.chat.renderer import Renderer, Trace
from autotok.core.chat.control import Sanitizer, align_pieces, control_tokens
from autotok.core.chat.places import Locator
from autotok.core.compiled import Compiled
from autotok.core.encoding import ON_TARGET_SIDE
from autotok.engine.protocol import AlignedToken
from autotok.errors import InputError
from autotok.memo import look_up
from autotok.offsets.alignments import Aligned
from autotok.pipeline.template import Layout

MASKS, LABELS, INDICES = "assistant_masks", "labels", "message_indices"
_BLANK = {MASKS: 0, LABELS: -100, INDICES: -1}


class _Row(NamedTuple):
    ids: list[int]
    align: Callable[[], list[AlignedToken]]
    is_whole: bool  # encoded as one text, and not in pieces


class ChatEncoder:
    def __init__(self, compiled: Compiled, renderer: Renderer, options: Options, sanitize: bool) -> None:
        tokenizer, parts = compiled.owner, compiled.parts
        if options.is_split_into_words:
            raise InputError("A rendered conversation is one text. Leave out is_split_into_words.")
        self._compiled, self._renderer, self._options = compiled, renderer, options
        self._target = tokenizer in ON_TARGET_SIDE.get()
        self._engine = engine = compiled.engine(self._target, False, options.add_prefix_space)
        self._locator = parts.get("chat locator", (engine,), lambda: Locator(engine.pipeline, compiled.has_hooks))
        self._sanitizer = None
        split = splits_special_tokens(tokenizer, options)
        if sanitize or split:
            listed = _listed_control_tokens(tokenizer) if sanitize else ()
            written = renderer.compiled.literal_text

            def sanitizer() -> Sanitizer:
                return Sanitizer(compiled, engine, control_tokens(compiled.current(), listed, written), not split)

            self._sanitizer = parts.get("chat sanitizer", (engine, listed, written, split), sanitizer)

    def length(self, chat: Trace | str) -> int:
        ids = self._engine.rows([chat])[0] if isinstance(chat, str) else self._rows([chat], False)[0].ids
        return len(ids) + self._layout.special_count

    def encode(
        self, traces: Sequence[Trace], names: Collection[str], single: bool, kept: Sequence[list[int]]
    ) -> BatchEncoding:
        """`names` are the further columns. If turns were dropped, `kept` has the indices of the messages left."""
        options, layout = self._options, self._layout
        rows = self._rows(traces, options.return_offsets_mapping or bool(names and not self._locator.has_short_cut))
        whole = [self._authorship(trace, row, names) for trace, row in zip(traces, rows, strict=True) if names]
        for sample, indices in zip(whole, kept if INDICES in names else (), strict=False):
            sample[INDICES] = look_up([*indices, -1], sample[INDICES])
        record = Rows(self._engine.pipeline, layout, [Aligned(lambda sample: rows[sample].align())], len(rows))
        columns = assemble(self._compiled.owner, [[row.ids for row in rows]], layout, options, record)
        if options.return_offsets_mapping:
            columns["offset_mapping"] = [record.column(row, "offsets") for row in range(len(record))]
        for name in names:
            columns[name] = _shaped_like_ids([sample[name] for sample in whole], _BLANK[name], layout, record)
        if single and not options.return_overflowing_tokens:
            return BatchEncoding({name: rows[0] for name, rows in columns.items()}, Encodings(record))
        return BatchEncoding(columns, Encodings(record))

    @property
    def _layout(self) -> Layout:
        return self._compiled.layout(False, self._options.add_special_tokens, self._target)

    def _rows(self, traces: Sequence[Trace], offsets: bool) -> list[_Row]:
        encoded, rows = self._engine.encode([trace.text for trace in traces], offsets), []
        assert encoded.align is not None
        for index, (trace, ids) in enumerate(zip(traces, encoded.rows(), strict=True)):
            if self._sanitizer and (safe := self._sanitizer.sanitized(trace.text, ids, untrusted(trace))):
                rows.append(_Row(safe[0], partial(align_pieces, trace.text, safe[1]), False))
            else:
                rows.append(_Row(ids, partial(encoded.align, index), True))
        return rows

    def _authorship(self, trace: Trace, row: _Row, names: Collection[str]) -> dict[str, list[int]]:
        """A token that lies partly in a span counts as the span's."""
        turns, ids = assistant_turns(self._renderer, trace), row.ids
        others: list[Span] = message_spans(trace, turns) if INDICES in names else []
        edges = sorted({edge for start, end, _ in (*others, *turns) for edge in (start, end)})
        if row.is_whole:
            places = self._locator.locate(ids, trace.text, edges, row.align)
        else:
            places = self._locator.from_offsets(row.align(), trace.text, edges)
        columns = {name: [_BLANK[name]] * len(ids) for name in names}
        for name, column in columns.items():
            for start, end, message in (*others, *turns) if name == INDICES else turns:
                first, stop = places[start][0], places[end][1]
                value = message if name == INDICES else 1
                column[first:stop] = ids[first:stop] if name == LABELS else [value] * (stop - first)
        return columns


def splits_special_tokens(tokenizer: Any, options: Options) -> bool:
    asked = options.split_special_tokens
    return bool(tokenizer.split_special_tokens if asked is None else asked)


def _listed_control_tokens(tokenizer: Any) -> tuple[str, ...] | None:
    listed = tokenizer.chat_control_tokens
    if listed is not None and not isinstance(listed, list | tuple | set | frozenset):
        raise InputError(f"chat_control_tokens is a list of tokens or None, not {listed!r:.60}.")
    return None if listed is None else tuple(map(str, listed))


def _shaped_like_ids(samples: list[list[int]], blank: int, layout: Layout, record: Rows) -> list[list[int]]:
    """A column of the whole texts, truncated, wrapped and padded as their ids were."""
    rows = samples if record.windows is None else [samples[sample][cut] for sample, (cut,) in record.windows]
    if layout.special_count:
        rows = [layout.arrange([row], lambda _: blank) for row in rows]
    if record.padding:
        amounts, left = record.padding[:2]
        rows = [[blank] * n + row if left else row + [blank] * n for row, n in zip(rows, amounts, strict=True)]
    return rows
