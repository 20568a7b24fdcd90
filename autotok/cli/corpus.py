"""pack and chunk."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

from autotok.cli import Run
from autotok.cli.chat_options import add_chat_arguments, chat_tasks, reads_chats
from autotok.cli.loading import add_tokenizer_arguments
from autotok.cli.sources import (
    add_reading_arguments,
    add_source_arguments,
    argument_sources,
    check_field,
    corpus_reading,
    left_out_note,
    load_tasks,
    reading_of,
)
from autotok.cli.terminal import printable
from autotok.corpus.listing import list_files
from autotok.corpus.workers import Workers
from autotok.errors import InputError
from autotok.tokenizer.base import PreTrainedTokenizerBase, compiled_view


def pack(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("paths", nargs="+", metavar="INPUT", help="a file, a folder, or - for standard input")
    written = "writes PREFIX.bin, .idx and .meta.json; for conversations, PREFIX.parquet"
    parser.add_argument("-o", "--out", required=True, metavar="PREFIX", help=written)
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--eos", metavar="TOKEN", help="ends each document (default: the tokenizer's eos_token)")
    ending.add_argument("--no-eos", action="store_true", help="end documents without it")
    parser.add_argument("--ray", metavar="ADDRESS", help="work on this running Ray cluster: HOST:PORT, or auto")
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")
    add_reading_arguments(parser)
    add_chat_arguments(parser, "leave out the rows with more tokens, and count them")

    def run(options: Namespace) -> None:
        from autotok.corpus import packing

        reading = reading_of(options)
        files = [file for path in options.paths for file in list_files(path, reading).files]
        check_field(reading, files)
        if reads_chats(options, files, reading):
            _pack_chats(options, files)
            return
        if options.split_special_tokens is None:
            options.split_special_tokens = True  # or a document that spells the eos would become two
        reading = corpus_reading(reading)
        tokenizer, workers = load_tasks(options).tokenizer, Workers(options.workers, options.ray)
        eos = None if options.no_eos else _eos_id(tokenizer, options.eos)
        facts = packing.pack(tokenizer, options.paths, options.out, reading, workers, options.special, eos)
        print(json.dumps(facts) if options.json else "\n".join(_summary(options.out, facts)))

    return run


def _pack_chats(options: Namespace, files: list[str]) -> None:
    from autotok.corpus.chat_packing import SUFFIX, pack_chats

    if options.eos or options.no_eos:
        raise InputError("--eos and --no-eos are for texts. The chat template decides how a conversation ends.")
    prefix = options.out.removesuffix(SUFFIX)
    tasks = chat_tasks(options, load_tasks(options).tokenizer, files, reading_of(options))
    facts = pack_chats(tasks, options.paths, prefix, Workers(options.workers, options.ray))
    if options.json:
        print(json.dumps(facts))
        return
    rows = f"{facts['rows']:,} rows of {facts['conversations']:,} conversations"
    print(f"{printable(prefix)}{SUFFIX}: {rows}, {facts['tokens']:,} tokens, {facts['trained_tokens']:,} trained")
    if facts["left_out"]:
        print(left_out_note(facts["left_out"]))
    if options.max_length:
        total = facts["rows"] + facts["rows_too_long"]
        print(f"Left out, as longer than {options.max_length:,} tokens: {facts['rows_too_long']:,} of {total:,} rows.")


def _summary(prefix: str, facts: dict[str, Any]) -> Iterator[str]:
    yield f"{printable(prefix)}.bin: {facts['documents']:,} documents, {facts['tokens']:,} tokens of {facts['dtype']}"
    if facts["left_out"]:
        yield left_out_note(facts["left_out"])
    if (count := facts["spelling_special_tokens"]) and facts["split_special_tokens"]:
        yield (
            f"{count:,} {'document spells' if count == 1 else 'documents spell'} a special token, which was packed as "
            "text. To make it the token, pass --no-split-special-tokens."
        )


def chunk(parser: ArgumentParser) -> Run:
    add_source_arguments(parser)
    parser.add_argument("--max-length", type=int, required=True, metavar="N", help="the most tokens in a chunk")
    parser.add_argument("--overlap", type=int, default=0, metavar="N", help="the most that it repeats of the last")

    def run(options: Namespace) -> None:
        sources, tasks = argument_sources(options, bare_names=True), load_tasks(options)
        tasks.tokenizer.chunk("", options.max_length, options.overlap, add_special_tokens=options.special)  # checks
        for done in sources.run(partial(tasks.chunk, options.max_length, options.overlap)):
            for line in done.result:
                print(line)

    return run


def _eos_id(tokenizer: PreTrainedTokenizerBase, given: str | None) -> int:
    if (token := tokenizer.eos_token if given is None else given) is None:
        raise InputError("This tokenizer has no eos_token. Name a token with --eos, or pass --no-eos.")
    if (token_id := compiled_view(tokenizer).id_of(token)) is None:
        raise InputError(f"The vocabulary has no token {token!r}. Name another with --eos, or pass --no-eos.")
    return token_id
