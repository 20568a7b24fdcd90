"""The `autotok` command. Each subcommand is a function that adds its arguments and gives the function to run."""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout

from autotok import __version__
from autotok.cli.terminal import InertStream, printable
from autotok.errors import AutotokError

Run = Callable[[argparse.Namespace], int | None]

WRONG_CALL = 2
_COMMANDS = {
    "encode": ("text", "print the ids of texts"),
    "decode": ("text", "print the text of ids"),
    "count": ("count", "count the tokens of texts, files and folders"),
    "show": ("show", "show a text's tokens in colour, and their ids"),
    "chat": ("chat", "show a conversation's prompt, with control and trained tokens in colour"),
    "chunk": ("corpus", "cut documents into chunks that fit a number of tokens"),
    "pack": ("corpus", "tokenize a corpus into a .bin and an .idx file for training"),
    "vocab": ("vocabulary", "train, extend or prune a vocabulary on a corpus"),
    "compare": ("compare", "measure how well tokenizers fit a corpus"),
    "inspect": ("folders", "tell which class, files and engine are chosen, and why"),
    "convert": ("folders", "save a tokenizer as a folder with a tokenizer.json"),
    "validate": ("validate", "check tokenizer folders"),
    "diff": ("diff", "tell what changed between two tokenizers"),
    "schema": ("schema", "print the JSON Schema of a config file"),
    "plugins": ("plugins", "list model types, their classes and their state"),
    "cache": ("cache", "show or clear the compile cache"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with redirect_stdout(InertStream(sys.stdout)), redirect_stderr(InertStream(sys.stderr)):
        return _run(list(sys.argv[1:] if arguments is None else arguments))


def _run(words: list[str]) -> int:
    listing = "\n".join(f"  {name:10}{summary}" for name, (_, summary) in _COMMANDS.items())
    parser = argparse.ArgumentParser(
        "autotok", epilog=f"commands:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"autotok {__version__}")
    parser.add_argument("command", choices=_COMMANDS, metavar="COMMAND")
    name = parser.parse_args(words[:1]).command
    module, summary = _COMMANDS[name]
    parser = argparse.ArgumentParser(f"autotok {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    run: Run = getattr(importlib.import_module(f"autotok.cli.{module}"), name)(parser)
    options = parser.parse_intermixed_args(words[1:])
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {printable(str(message))}", file=sys.stderr)
            status = run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 0
    except (AutotokError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return WRONG_CALL
    except MemoryError:
        print("error: There is not enough memory. Allow more, or use shorter documents.", file=sys.stderr)
        return WRONG_CALL
    except KeyboardInterrupt:
        return 130
    return status or 0
