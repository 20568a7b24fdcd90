"""compare: how many tokens each tokenizer needs for each file, and how many of them are unknown."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from functools import partial
from typing import Any

from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments
from autotok.cli.sources import Sources, add_reading_arguments, corpus_sources, load_tasks
from autotok.cli.terminal import print_table
from autotok.corpus.inputs import Block
from autotok.corpus.tasks import Tasks
from autotok.errors import InputError
from autotok.tokenizer.base import compiled_view

_HEADINGS = ("file", "tokenizer", "tokens", "bytes/token", "tokens/word", "unknown")


def compare(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("others", nargs="*", metavar="TOKENIZER", help="further ones, loaded in the same way")
    meaning = "files, folders, or - for standard input"
    parser.add_argument("--on", dest="paths", action="extend", nargs="+", required=True, metavar="INPUT", help=meaning)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_arguments(parser, adds_special=False)  # a BOS says nothing of a vocabulary

    def run(options: Namespace) -> None:
        corpus, names = corpus_sources(options, refuses_strays=False), [options.tokenizer, *options.others]
        loaded = [load_tasks(Namespace(**vars(options) | {"tokenizer": name})) for name in names]
        # Each tokenizer has its own places to cut a large text file at. A pipe can be read only once, and is not cut.
        passes = [[tasks] for tasks in loaded] if all(map(os.path.isfile, corpus.files)) else [loaded]
        by_tokenizer = [by_file for group in passes for by_file in _measure_files(corpus, group)]
        totals = [sum(by_file, Counter[str]()) for by_file in by_tokenizer]
        if not totals[0]["bytes"]:
            raise InputError("The corpus holds no text. Check the input.")
        rows = [
            _row(name, file, by_file[index])
            for index, file in enumerate(corpus.files)
            for name, by_file in zip(names, by_tokenizer, strict=True)
        ]
        summed = [_row(name, None, total) for name, total in zip(names, totals, strict=True)]
        if options.json:
            print(json.dumps({"files": rows, "total": summed}))
        else:
            listed = rows + summed if len(corpus.files) > 1 else rows
            print_table([_HEADINGS, *map(_cells, listed)], "<<>>>>")

    return run


def _measure_files(corpus: Sources, group: list[Tasks]) -> list[list[Counter[str]]]:
    """For each tokenizer, the sums of each file."""
    sums: list[list[Counter[str]]] = [[] for _ in group]
    task = partial(_measure, [(tasks, compiled_view(tasks.tokenizer).pipeline.model.unknown_id) for tasks in group])
    for done in corpus.run(task, group[0].encoder.cut if len(group) == 1 else None, prints=False):
        for by_file, counts in zip(sums, done.result, strict=True):
            if not done.block.number:
                by_file.append(Counter())
            by_file[-1].update(counts)
    return sums


def _measure(
    group: list[tuple[Tasks, int | None]], block: Block, texts: list[str], lines: list[int]
) -> list[dict[str, int]]:
    size = sum(len(text.encode(errors="surrogatepass")) for text in texts)
    words = sum(len(text.split()) for text in texts)
    if block.continued:  # it repeats the last character of a word
        size, words = size - len(texts[0][0].encode()), words - 1
    found = []
    for tasks, unknown in group:
        ids = tasks.encoder.arrays(block.as_texts(texts))[0]
        found.append({"bytes": size, "words": words, "tokens": len(ids), "unknown": int((ids == unknown).sum())})
    return found


def _row(name: str, file: str | None, sums: Counter[str]) -> dict[str, Any]:
    def ratio(above: str, below: str) -> float | None:
        return sums[above] / sums[below] if sums[below] else None

    return {
        **({} if file is None else {"file": file}),
        "tokenizer": name,
        **{key: sums[key] for key in ("bytes", "words", "tokens", "unknown")},
        "bytes_per_token": ratio("bytes", "tokens"),
        "tokens_per_word": ratio("tokens", "words"),
        "unknown_share": ratio("unknown", "tokens"),
    }


def _cells(row: dict[str, Any]) -> list[str]:
    formats = {"tokens": ",", "bytes_per_token": ".3f", "tokens_per_word": ".3f", "unknown_share": ".3%"}
    numbers = ["-" if row[key] is None else format(row[key], spec) for key, spec in formats.items()]
    return [row.get("file", "total"), row["tokenizer"], *numbers]
