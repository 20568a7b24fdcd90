"""vocab: trains, extends or prunes a vocabulary."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import Any

from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.sources import add_reading_arguments, corpus_sources
from autotok.cli.terminal import printable
from autotok.corpus.inputs import Block
from autotok.errors import FileError, InputError
from autotok.files.folder import GENERATION_CONFIG, MODEL_CONFIGS, Folder
from autotok.files.writing import write_files
from autotok.loading.formats import TEKKEN_JSON
from autotok.loading.plan import LoadPlan
from autotok.tokenizer.base import compiled_view
from autotok.vocabulary import Extension, Job, Pruning, Training, VocabularyChange
from autotok.vocabulary.job import TextCounter

SOURCE_IDS = "source_ids.json"
_VOCABULARY_FILES = ("*.model", "*.tiktoken", "vocab.txt", "vocab.json", "merges.txt", TEKKEN_JSON)


def vocab(parser: ArgumentParser) -> Run:
    meaning = "train a new vocabulary, extend a BPE with further merges, or prune to what the corpus needs"
    parser.add_argument("action", choices=("train", "extend", "prune"), help=meaning)
    add_tokenizer_arguments(parser)
    parser.add_argument("paths", nargs="+", metavar="INPUT", help="a file, a folder, or - for standard input")
    parser.add_argument("-o", "--out", required=True, metavar="DIR", help="the folder to write")
    meaning = "the number of tokens that train learns, or that prune keeps (default: all that the corpus needs)"
    parser.add_argument("--size", "--vocab-size", type=int, metavar="N", help=meaning)
    parser.add_argument("--count", type=int, metavar="N", help="the number of tokens that extend adds")
    meaning = "for train: the most letters that get a token"
    parser.add_argument("--limit-alphabet", type=int, metavar="N", help=meaning)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_arguments(parser, adds_special=False)

    def run(options: Namespace) -> None:
        _check_numbers(options)
        corpus = corpus_sources(options, refuses_strays=True)
        tokenizer, plan = load(options)
        if plan.holds_tokenizers:
            raise InputError(f"{options.tokenizer} holds several tokenizers. Name one of them with --subfolder.")
        _check_out(options.out, plan, compiled_view(tokenizer).file_names.values())
        as_loaded = tokenizer.split_special_tokens
        if options.split_special_tokens is not None:
            tokenizer.split_special_tokens = options.split_special_tokens
        job = _job(options, tokenizer)
        for done in corpus.run(partial(_count, job.counter), job.counter.cut, prints=False):
            job.add(done.result)
        if sys.stderr.isatty():
            print("The corpus is read. Building the vocabulary...", file=sys.stderr)
        result = job.finish()
        new = result.tokenizer if isinstance(result, VocabularyChange) else result
        new.split_special_tokens = as_loaded  # the option was about the corpus
        write_files(options.out, {}, stale=[SOURCE_IDS])  # or an interruption could leave it beside other ids
        files = new.save_pretrained(options.out)
        if isinstance(result, VocabularyChange):
            files += write_files(options.out, {SOURCE_IDS: json.dumps(result.source_ids).encode() + b"\n"})
        if options.json:
            print(json.dumps({"old_size": len(tokenizer), "size": len(new), "files": files}))
        else:
            print(f"{printable(options.out)}: {len(new):,} tokens, from {len(tokenizer):,}")

    return run


def _count(counter: TextCounter, block: Block, texts: list[str], lines: list[int]) -> Counter[Any]:
    return counter.count(block.as_texts(texts))


def _job(options: Namespace, tokenizer: Any) -> Job[Any]:
    if options.action == "train":
        return Training(tokenizer, options.size, limit_alphabet=options.limit_alphabet)
    return Extension(tokenizer, options.count) if options.action == "extend" else Pruning(tokenizer, options.size)


def _check_numbers(options: Namespace) -> None:
    action = options.action
    if action == "extend" and (options.count is None or options.size is not None):
        raise InputError("extend takes --count, the number of tokens to add, and no --size.")
    if action != "extend" and options.count is not None:
        raise InputError(f"--count is for extend. Give {action} the whole number of tokens, with --size.")
    if action == "train" and options.size is None:
        raise InputError("train needs --size, the number of tokens to learn.")
    if action != "train" and options.limit_alphabet is not None:
        raise InputError("--limit-alphabet is for train. Leave it out.")


def _check_out(out: str, plan: LoadPlan, own_files: Collection[str]) -> None:
    """Before the corpus is read, as that may take long. Saving replaces or removes `own_files`."""
    path, fix = os.path.expanduser(out) or ".", "Give another folder with --out."
    if not os.path.exists(path):
        return
    if not os.path.isdir(path):
        raise FileError(out, "this is not a folder", fix)
    sources = [plan.folder.path, *(os.path.dirname(os.path.realpath(file)) for file in plan.files.values() if file)]
    if any(os.path.isdir(source or ".") and os.path.samefile(source or ".", path) for source in sources):
        raise FileError(out, "this folder holds the tokenizer that is read, which is never overwritten", fix)
    for name in (*MODEL_CONFIGS, GENERATION_CONFIG):
        if os.path.exists(os.path.join(path, name)):
            raise FileError(out, f"this folder holds a model's {name}, whose ids belong to another vocabulary", fix)
    for name in (name for pattern in _VOCABULARY_FILES for name in Folder(path, path).names(pattern)):
        if name not in own_files:
            raise FileError(out, f"this folder holds {name}, which would stay beside the new vocabulary", fix)
