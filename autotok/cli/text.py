"""encode and decode."""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.sources import add_source_arguments, argument_sources, load_tasks
from autotok.cli.terminal import print_data
from autotok.corpus.inputs import read_text
from autotok.corpus.streams import STANDARD_INPUT
from autotok.errors import InputError


def encode(parser: ArgumentParser) -> Run:
    add_source_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")

    def run(options: Namespace) -> None:
        sources, tasks = argument_sources(options, bare_names=False), load_tasks(options)
        start, separator, end = ("[", ", ", "]\n") if options.json else ("", " ", "\n")
        has_ids = False  # on the line that is being written
        for block, rows, _ in sources.run(partial(tasks.encode, separator), tasks.encoder.cut):
            for row in rows:
                lead = separator * bool(has_ids and row) if block.continued else start
                sys.stdout.write(lead + row + ("" if block.open else end))
                has_ids = block.open and (has_ids or bool(row))

    return run


def decode(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    meaning = "ids; in a file or on standard input, each line or each JSON list is one text"
    parser.add_argument("words", nargs="*", metavar="ID", help=meaning)
    parser.add_argument("-f", "--file", action="append", default=[], help="a UTF-8 file, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--skip-special", action="store_true", help="leave out special tokens")

    def run(options: Namespace) -> None:
        tokenizer, _ = load(options)
        for name, content in _lists_of_ids(options):
            for line in _rows(name, content):
                text = tokenizer.decode(_ids(name, line), skip_special_tokens=options.skip_special)
                if options.json:
                    print(json.dumps(text))
                else:
                    print_data(text)

    return run


def _lists_of_ids(options: Namespace) -> Iterator[tuple[str, str]]:
    """The name and the content of each input."""
    if options.words:
        yield "the arguments", " ".join(options.words)
    for name in options.file or ([] if options.words else [STANDARD_INPUT]):
        yield name, read_text(name)


def _rows(name: str, content: str) -> list[str]:
    if "[" not in content:
        return content.splitlines()
    pieces = re.split(r"\[([^][]*)\]", content)
    for between in pieces[::2]:
        if re.search(r"\d", between):
            raise InputError(f"{name}: {between.strip()[:60]!r} is in no closed list. Close it, or use no brackets.")
    return pieces[1::2]


def _ids(name: str, line: str) -> list[int]:
    try:
        return [int(word) for word in line.replace(",", " ").split()]
    except ValueError:
        fix = "Give whole numbers, with spaces or commas, or name a file with --file."
        raise InputError(f"{name}: {line[:60]!r} is no list of ids. {fix}") from None
