"""encode, decode, count and show."""

import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.terminal import printable, wants_color
from autotok.errors import FileError, InputError

_BACKGROUNDS = (153, 157, 229, 217, 183)  # pale, for black letters


def encode(parser: ArgumentParser) -> Run:
    _add_text_arguments(parser)

    def run(options: Namespace) -> None:
        tokenizer, _ = load(options)
        for _, text in _inputs(options):
            ids = tokenizer.encode(text, add_special_tokens=options.special)
            print(json.dumps(ids) if options.json else " ".join(map(str, ids)))

    return run


def decode(parser: ArgumentParser) -> Run:
    _add_inputs(parser, "ID", "ids; in a file or on standard input, each line or each JSON list is one text")
    parser.add_argument("--skip-special", action="store_true", help="leave out special tokens")

    def run(options: Namespace) -> None:
        tokenizer, _ = load(options)
        options.words = [" ".join(options.words)] if options.words else []
        for name, content in _inputs(options):
            for line in re.findall(r"\[([^][]*)\]", content) if "[" in content else content.splitlines():
                text = tokenizer.decode(_ids(name, line), skip_special_tokens=options.skip_special)
                if sys.stdout.isatty():
                    text = re.sub(r"[^\n\t]+", lambda match: printable(match[0]), text)
                print(json.dumps(text) if options.json else text)

    return run


def count(parser: ArgumentParser) -> Run:
    _add_text_arguments(parser)

    def run(options: Namespace) -> None:
        tokenizer, _ = load(options)
        counts = [(n, len(tokenizer.encode(text, add_special_tokens=options.special))) for n, text in _inputs(options)]
        total = sum(number for _, number in counts)
        if options.json:
            print(json.dumps({"total": total, "inputs": [{"name": name, "tokens": number} for name, number in counts]}))
        elif len(counts) == 1:
            print(total)
        else:
            print("\n".join(f"{number}\t{printable(name)}" for name, number in [*counts, ("total", total)]))

    return run


def show(parser: ArgumentParser) -> Run:
    _add_text_arguments(parser)
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")

    def run(options: Namespace) -> None:
        tokenizer, _ = load(options)
        for _, text in _inputs(options):
            row = tokenizer(text, add_special_tokens=options.special)[0]
            if options.json:
                print(json.dumps({"ids": row.ids, "tokens": row.tokens, "offsets": row.offsets}))
                continue
            parts, done = [], 0
            for token, (_, end), sequence in zip(row.tokens, row.offsets, row.sequence_ids, strict=True):
                parts.append(printable(token if sequence is None else text[done:end]))
                done = max(done, end)
            ids = list(map(str, row.ids))
            if wants_color(options.color):
                print("".join(_colored(parts)).replace("\\n\x1b[0m", "\\n\x1b[0m\n") + printable(text[done:]))
                print(" ".join(_colored(ids)))
            else:
                print("|".join(parts) + printable(text[done:]), " ".join(ids), sep="\n")

    return run


def _add_text_arguments(parser: ArgumentParser) -> None:
    _add_inputs(parser, "TEXT", "each is one text; without any, and without --file, standard input is")
    parser.add_argument("--no-special", dest="special", action="store_false", help="add no special tokens")
    parser.add_argument("--lines", action="store_true", help="take each line of a file as a text of its own")


def _add_inputs(parser: ArgumentParser, metavar: str, meaning: str) -> None:
    add_tokenizer_arguments(parser)
    parser.add_argument("words", nargs="*", metavar=metavar, help=meaning)
    parser.add_argument("-f", "--file", action="append", default=[], help="a UTF-8 file, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(lines=False)


def _inputs(options: Namespace) -> Iterator[tuple[str, str]]:
    """The name and the text of each input. A byte-order mark and CRLF are how a file is saved, not part of its text."""
    for word in options.words:
        if os.path.isfile(word):
            print(f"warning: {printable(word)} is taken as text; to read the file, use --file", file=sys.stderr)
        yield word, os.fsencode(word).decode(errors="replace")
    for name in options.file or ([] if options.words else ["-"]):
        try:
            text = (sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise FileError(name, f"not UTF-8 text at byte {error.start}", "Save it as UTF-8.") from None
        except OSError as error:
            raise FileError(name, error.strerror or str(error), "Check the path.") from None
        text = text.replace("\r\n", "\n")
        if options.lines:
            yield from ((f"{name}:{n}", line) for n, line in enumerate(text.removesuffix("\n").split("\n"), 1))
        else:
            yield name, text


def _ids(name: str, line: str) -> list[int]:
    try:
        return [int(word) for word in line.replace(",", " ").split()]
    except ValueError:
        raise InputError(
            f"{name}: {line[:60]!r} is no list of ids. Give whole numbers, with spaces or commas."
        ) from None


def _colored(parts: list[str]) -> list[str]:
    return [f"\x1b[30;48;5;{color}m{part}\x1b[0m" for part, color in zip(parts, cycle(_BACKGROUNDS))]
