"""encode and decode."""

import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.sources import Sources, add_source_arguments, as_text, load_tasks
from autotok.cli.terminal import printable
from autotok.errors import FileError, InputError


def encode(parser: ArgumentParser) -> Run:
    add_source_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")

    def run(options: Namespace) -> None:
        sources, tasks = Sources(options, bare_names=False), load_tasks(options)
        start, separator, end = ("[", ", ", "]\n") if options.json else ("", " ", "\n")
        has_ids = False  # on the line that is being written
        for block, rows, _ in sources.run(partial(tasks.spell, separator), tasks.encoder.cut):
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
            for line in re.findall(r"\[([^][]*)\]", content) if "[" in content else content.splitlines():
                text = tokenizer.decode(_ids(name, line), skip_special_tokens=options.skip_special)
                if sys.stdout.isatty():
                    text = re.sub(r"[^\n\t]+", lambda match: printable(match[0]), text)
                print(json.dumps(text) if options.json else text)

    return run


def _lists_of_ids(options: Namespace) -> Iterator[tuple[str, str]]:
    """The name and the content of each input."""
    if options.words:
        if os.path.isfile(word := " ".join(options.words)):
            print(f"warning: {printable(word)} is taken as text; to read the file, use --file", file=sys.stderr)
        yield word, as_text(word)
    for name in options.file or ([] if options.words else ["-"]):
        try:
            yield name, (sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise FileError(name, f"not UTF-8 text at byte {error.start}", "Save it as UTF-8.") from None
        except OSError as error:
            raise FileError(name, error.strerror or str(error), "Check the path.") from None


def _ids(name: str, line: str) -> list[int]:
    try:
        return [int(word) for word in line.replace(",", " ").split()]
    except ValueError:
        raise InputError(
            f"{name}: {line[:60]!r} is no list of ids. Give whole numbers, with spaces or commas."
        ) from None
