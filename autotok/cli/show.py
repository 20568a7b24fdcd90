"""show: a table with a column for each token, which holds its text, its spelling in the vocabulary and its id."""

import json
import shutil
import unicodedata
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

from autotok.batch.alignment import Encoding
from autotok.cli import Run
from autotok.cli.sources import add_source_arguments, argument_sources, load_tasks
from autotok.cli.terminal import printable, styled, wants_color
from autotok.corpus.inputs import Block
from autotok.tokenizer.base import PreTrainedTokenizerBase

_LABELS = ("text  ", "token ", "id    ")
_COLORS = [f"30;48;5;{color}" for color in (153, 157, 229, 223, 183)]  # black on pale
_UNKNOWN_COLOR = "97;41"


class _Column(NamedTuple):
    cells: tuple[str, str, str]
    is_unknown: bool = False


def show(parser: ArgumentParser) -> Run:
    add_source_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")

    def run(options: Namespace) -> None:
        sources, tokenizer = argument_sources(options, bare_names=False), load_tasks(options).tokenizer
        for index, text in enumerate(text for done in sources.run(_texts) for text in done.result):
            row = tokenizer(text, add_special_tokens=options.special, verbose=False)[0]
            if options.json:
                print(json.dumps({"ids": row.ids, "tokens": row.tokens, "offsets": row.offsets}))
                continue
            columns = list(_columns(tokenizer, text, row))
            unknown = sum(column.is_unknown for column in columns)
            summary = f"{len(row.ids)} token{'s' * (len(row.ids) != 1)}" + (f", {unknown} unknown" if unknown else "")
            if index:
                print()
            print(*_table(columns, wants_color(options.color)), summary, sep="\n")

    return run


def _texts(block: Block, texts: list[str], lines: list[int]) -> list[str]:
    return texts


def _columns(tokenizer: PreTrainedTokenizerBase, text: str, row: Encoding) -> Iterator[_Column]:
    done = 0
    for token_id, token, (_, end), sequence in zip(row.ids, row.tokens, row.offsets, row.sequence_ids, strict=True):
        part = "" if sequence is None else text[done:end]
        done = max(done, end)
        is_unknown = False
        if sequence is not None and token_id == tokenizer.unk_token_id:
            token = tokenizer.unk_token or token  # a unigram model gives the text that it does not know
            is_unknown = token not in part  # GPT-2's end token is its unknown token too
        yield _Column((printable(part), printable(token), str(token_id)), is_unknown)
    if text[done:]:
        yield _Column((printable(text[done:]), "", ""))


def _table(columns: list[_Column], colored: bool) -> Iterator[str]:
    """Three lines, and three more each time that the terminal's width is used up."""
    room, separator = shutil.get_terminal_size().columns, " " if colored else "|"
    lines, used = list(_LABELS), 0
    for index, (cells, is_unknown) in enumerate(columns):
        width = max(map(_width, cells))
        if used and len(_LABELS[0]) + used + 1 + width > room:
            yield from (*map(str.rstrip, lines), "")
            lines, used = list(_LABELS), 0
        color = _UNKNOWN_COLOR if is_unknown else _COLORS[index % len(_COLORS)]
        for at, cell in enumerate(cells):
            padded = cell + " " * (width - _width(cell))
            lines[at] += separator + (styled(padded, color) if colored else padded)
        used += 1 + width
    if used:
        yield from map(str.rstrip, lines)


def _width(text: str) -> int:
    """The cells that it takes on a terminal."""
    visible = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in visible)
