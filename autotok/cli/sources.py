"""The arguments with which commands name their texts and files."""

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator

from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.terminal import printable
from autotok.corpus.inputs import FORMATS, Block, Cut, Reading, format_of, read_blocks
from autotok.corpus.listing import list_files, refuse_stray_files
from autotok.corpus.progress import Progress
from autotok.corpus.streams import STANDARD_INPUT, is_undecoded
from autotok.corpus.tasks import Tasks
from autotok.corpus.workers import Done, Task, Workers, process
from autotok.errors import FileError, InputError

_LIKE_A_PATH = re.compile(r"[^\s:]*\w(/|\.(txt|md|jsonl?|ndjson|parquet|gz|zstd?|bz2|xz))")
_NAMED_FILES = 10


def add_source_arguments(parser: ArgumentParser) -> None:
    add_tokenizer_arguments(parser)
    meaning = "a text, or the path of a file or folder; without any, and without --file, standard input is read"
    parser.add_argument("words", nargs="*", metavar="INPUT", help=meaning)
    parser.add_argument("-f", "--file", action="append", default=[], help="a file, a folder, or - for standard input")
    parser.add_argument("--text", action="store_true", help="take each INPUT as text, even if a file has that name")
    add_reading_arguments(parser)


def add_reading_arguments(parser: ArgumentParser, adds_special: bool = True) -> None:
    if adds_special:
        parser.add_argument("--no-special", dest="special", action="store_false", help="add no special tokens")
    else:
        parser.set_defaults(special=False)
    parser.add_argument(
        "--split-special-tokens", action=BooleanOptionalAction, help="text that spells one is ordinary text"
    )
    group = parser.add_argument_group("reading files")
    group.add_argument("--format", choices=FORMATS, help="by default a file's name decides")
    group.add_argument("--field", help="the text's field in JSON Lines or column in Parquet (default: text)")
    group.add_argument("--lines", action="store_true", help="take each line of a file as a text of its own")
    group.add_argument("--keep-bytes", action="store_true", help="a byte-order mark and CRLF are part of the text")
    group.add_argument("--skip-bad", action="store_true", help="count the lines that cannot be read, and go on")
    group.add_argument("--workers", type=positive, metavar="N", help="processes (default: one for each core)")


def positive(word: str) -> int:
    if not word.isdecimal() or not int(word):
        raise ArgumentTypeError(f"{word!r} is not a whole number above 0")
    return int(word)


def reading_of(options: Namespace) -> Reading:
    return Reading(
        options.format, options.field, lines=options.lines, keep_bytes=options.keep_bytes, skip_bad=options.skip_bad
    )


def corpus_reading(reading: Reading) -> Reading:
    """A corpus has no blank lines. Without --lines it gets a field, which makes standard input JSON Lines."""
    return reading._replace(blank_lines=False, field=reading.field or (None if reading.lines else "text"))


def load_tasks(options: Namespace) -> Tasks:
    tokenizer, _ = load(options)
    if options.split_special_tokens is not None:
        tokenizer.split_special_tokens = options.split_special_tokens
    return Tasks(tokenizer, options.special)


def check_field(reading: Reading, files: list[str]) -> None:
    if reading.field and all(format_of(file, reading) == "text" for file in files):
        raise InputError("--field is for JSON Lines and Parquet, and the input is plain text. Pass --format jsonl.")


def left_out_note(files: list[str]) -> str:
    more = f" and {len(files) - _NAMED_FILES:,} more" if files[_NAMED_FILES:] else ""
    return printable(f"Left out, as no documents: {', '.join(files[:_NAMED_FILES])}{more}. Name a file to read it.")


class Sources:
    """The texts and files that a command reads, in their order."""

    def __init__(self, options: Namespace, given: Iterable[Block | str], refuses_strays: bool = False) -> None:
        """`given` has the paths, and a block for each text. `refuses_strays` is for where one would go unseen."""
        self.reading, self._workers = reading_of(options), Workers(options.workers)
        self._inputs: list[Block | str] = []  # a text, or the name of a file
        self.left_out: list[str] = []
        folders: dict[str, list[str]] = {}
        for item in given:
            if isinstance(item, str) and item != STANDARD_INPUT:
                files, left_out = list_files(item, self.reading)
                self._inputs += files
                self.left_out += left_out
                if os.path.isdir(item):
                    folders[item] = files
            else:
                self._inputs.append(item)
        if refuses_strays:
            for folder, files in folders.items():
                refuse_stray_files(folder, files, self.reading)
        self.files = [item for item in self._inputs if isinstance(item, str)]
        self.has_folder, self.has_texts = bool(folders), len(self.files) < len(self._inputs)
        check_field(self.reading, self.files)
        if self.left_out:
            print(left_out_note(self.left_out), file=sys.stderr)

    def run(self, task: Task, cut: Cut | None = None, prints: bool = True) -> Iterator[Done]:
        with Progress(self.files, prints=prints) as progress:
            yield from progress.follow(process(task, self._blocks(cut), self.reading, self._workers))

    def _blocks(self, cut: Cut | None) -> Iterator[Block]:
        for item in self._inputs:
            yield from read_blocks(item, self.reading, cut) if isinstance(item, str) else [item]


def corpus_sources(options: Namespace, refuses_strays: bool) -> Sources:
    """For commands that take only paths, and read them as `pack` does."""
    sources = Sources(options, options.paths, refuses_strays)
    sources.reading = corpus_reading(sources.reading)
    return sources


def argument_sources(options: Namespace, bare_names: bool) -> Sources:
    """With `bare_names`, any argument that exists is a path. Without, `docs` and `.` stay texts, as they may be."""
    return Sources(options, _texts_and_paths(options, bare_names))


def _texts_and_paths(options: Namespace, bare_names: bool) -> Iterator[Block | str]:
    """The paths of --file stand before the first other path."""
    named = options.file
    for word in options.words:
        exists = not options.text and bool(word.strip("/")) and os.path.exists(word)
        if exists and (bare_names or re.search(r"\w[./\\]|[./\\]\w", word)):
            yield from (*named, word)
            named = []
            continue
        if is_undecoded(word):
            raise InputError(f"The argument {word!r:.60} is not UTF-8 text. Convert it, or check the locale.")
        if exists and os.path.isfile(word):
            print(f"warning: {printable(word)} is taken as text; to read the file, use --file", file=sys.stderr)
        elif not options.text and not exists and _LIKE_A_PATH.fullmatch(word):
            raise FileError(word, "there is no such file or folder", "Check the path, or pass --text for a text.")
        yield Block(word, "argument", [word])
    yield from named
    if not (options.words or options.file):
        yield STANDARD_INPUT
