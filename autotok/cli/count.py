"""count: the tokens of each input, and how the lengths of the documents are spread."""

import json
from argparse import ArgumentParser, Namespace
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from typing import Any

from autotok.cli import Run
from autotok.cli.chat_options import add_chat_arguments, chat_tasks, reads_chats
from autotok.cli.sources import add_source_arguments, argument_sources, load_tasks
from autotok.cli.terminal import printable
from autotok.corpus.workers import Done
from autotok.errors import InputError

_PERCENTILES = {"min": 0, "p50": 500, "p90": 900, "p95": 950, "p99": 990, "p99.9": 999, "max": 1000}  # in thousandths
_BAR_WIDTH = 40


def count(parser: ArgumentParser) -> Run:
    add_source_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--histogram", action="store_true", help="draw the documents' lengths, with percentiles")
    add_chat_arguments(parser, "say how many rows have more tokens")

    def run(options: Namespace) -> None:
        sources, tasks = argument_sources(options, bare_names=True), load_tasks(options)
        by_line, lengths = options.lines and not options.histogram, Counter[int]()
        of_chats = Counter[str]()
        if is_chat := reads_chats(options, sources.files, sources.reading):
            if sources.has_texts:
                raise InputError("Conversations come from files. Name only files or folders, and check their paths.")
            chats = chat_tasks(options, tasks.tokenizer, sources.files, sources.reading)
            sources.reading = chats.reading
            results = _of_rows(sources.run(chats.count, prints=by_line), of_chats, options.max_length)
        else:
            results = sources.run(tasks.count, tasks.encoder.cut, prints=by_line)
        # Rows for lines are too many to hold. Those for files wait, so that they do not run into the progress bar.
        rows = _by_line(results, lengths) if by_line else iter(list(_by_file(results, lengths)))
        first = list(islice(rows, 2))
        if options.json:
            print('{"inputs": [', end="")
            for index, (name, tokens) in enumerate(chain(first, rows)):
                print((", " if index else "") + json.dumps({"name": name, "tokens": tokens}), end="")
            facts: dict[str, Any] = {"total": _total(lengths), "documents": lengths.total(), **of_chats}
            if sources.left_out:
                facts["left_out"] = sources.left_out
            if options.histogram:
                facts |= _spread(lengths)
            print(f"], {json.dumps(facts)[1:]}")
            return
        if len(first) > 1 or sources.has_folder:
            for name, tokens in chain(first, rows):
                print(f"{tokens}\t{printable(name)}")
            print(f"{_total(lengths)}\ttotal")
        else:
            print(_total(lengths))
        if options.histogram and lengths:
            print("", *_drawn(lengths, "rows" if is_chat else "documents"), sep="\n")
            if is_chat:
                trained = of_chats["trained_tokens"]
                origin = f"{lengths.total():,} rows of {of_chats['conversations']:,} conversations"
                print(f"{origin}, {trained:,} tokens trained ({trained / _total(lengths):.1%})")
        if options.max_length:
            print(
                f"Longer than {options.max_length:,} tokens: {of_chats['rows_too_long']:,} of {lengths.total():,} rows."
            )

    return run


def _of_rows(results: Iterable[Done], sums: Counter[str], limit: int | None) -> Iterator[Done]:
    """The rows that `pack` would write are the documents."""
    for done in results:
        lengths, lines, trained, conversations = done.result
        sums.update(conversations=conversations, trained_tokens=trained)
        if limit:
            sums.update(rows_too_long=sum(length > limit for length in lengths))
        yield done._replace(result=(lengths, lines))


def _by_line(results: Iterable[Done], lengths: Counter[int]) -> Iterator[tuple[str, int]]:
    for block, (counts, lines), _ in results:
        lengths.update(counts)
        for tokens, line in zip(counts, lines, strict=True):
            yield f"{block.file}:{line}" if line else block.file, tokens


def _by_file(results: Iterable[Done], lengths: Counter[int]) -> Iterator[tuple[str, int]]:
    name, tokens = None, 0
    for block, (counts, _), _ in results:
        if not block.number:
            if name is not None:
                yield name, tokens
            name, tokens = block.file, 0
        tokens += sum(counts)
        if not block.open:
            lengths.update([tokens] if block.continued else counts)
    if name is not None:
        yield name, tokens


def _total(lengths: Counter[int]) -> int:
    return sum(length * documents for length, documents in lengths.items())


def _spread(lengths: Counter[int]) -> dict[str, Any]:
    """A percentile is the least length that so many documents fit. The histogram's limits are powers of two."""
    if not lengths:
        return {"percentiles": {}, "histogram": []}
    values = sorted(lengths)
    fitting = list(accumulate(map(lengths.__getitem__, values)))
    ranks = {name: -(-fitting[-1] * share // 1000) for name, share in _PERCENTILES.items()}
    low, high = (max(value - 1, 0).bit_length() for value in (values[0], values[-1]))
    histogram, before = [], 0
    for power in range(low, high + 1):
        within = fitting[bisect_right(values, 2**power) - 1]
        histogram.append({"up_to": 2**power, "documents": within - before})
        before = within
    percentiles = {name: values[bisect_left(fitting, rank)] for name, rank in ranks.items()}
    return {"percentiles": percentiles, "histogram": histogram}


def _drawn(lengths: Counter[int], unit: str) -> Iterator[str]:
    spread, fitting = _spread(lengths), 0
    most = max(bucket["documents"] for bucket in spread["histogram"])
    yield f"{'tokens up to':>13} {unit:>12} {'that fit':>9}"
    for bucket in spread["histogram"]:
        fitting += (documents := bucket["documents"])
        share = 1000 * fitting // lengths.total() / 10  # rounded down, so that 100% means all
        bar = "█" * -(-_BAR_WIDTH * documents // most)
        yield f"{bucket['up_to']:>13,} {documents:>12,} {share:>8.1f}%  {bar}".rstrip()
    yield ""
    yield "  ".join(f"{name} {length:,}" for name, length in spread["percentiles"].items())
