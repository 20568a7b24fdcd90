"""The arguments that say how conversations are rendered, and whether `count` and `pack` have any before them."""

import json
import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from contextlib import closing
from typing import Any

from autotok.cli.sources import positive
from autotok.corpus.chats import ChatTasks
from autotok.corpus.inputs import Reading, documents, format_of, is_conversation, is_message, read_blocks
from autotok.corpus.streams import STANDARD_INPUT
from autotok.errors import FileError, InputError
from autotok.files.source import Source
from autotok.tokenizer.base import PreTrainedTokenizerBase as Tokenizer
from autotok.tokenizer.chat import chat_source

_FOR_CHATS = ("template", "set", "sanitize", "train_on", "max_length")


def add_template_arguments(parser: Any) -> None:
    parser.add_argument("--template", metavar="NAME|FILE", help="one of the named templates, or a .jinja file")
    parser.add_argument(
        "--set", action="append", default=[], type=_variable, metavar="NAME=VALUE", help="a variable of the template"
    )
    parser.add_argument(
        "--sanitize",
        action=BooleanOptionalAction,
        help="whether all markers in the messages are ordinary text, or none (default: those of turns)",
    )


def add_chat_arguments(parser: ArgumentParser, too_long: str) -> None:
    group = parser.add_argument_group("conversations")
    group.add_argument("--chat", action=BooleanOptionalAction, help="by default the first record decides")
    add_template_arguments(group)
    group.add_argument("--train-on", choices=("all", "last"), help="which replies are trained (default: all)")
    group.add_argument("--max-length", type=positive, metavar="N", help=too_long)


def chosen_template(tokenizer: Tokenizer, choice: str | None) -> str | None:
    from autotok.calls.chat.formats import all_chat_formats  # with Jinja, which a run over texts does without

    names = tokenizer.chat_template if isinstance(tokenizer.chat_template, dict) else ["default"]
    if choice is None or choice in names:
        if not all_chat_formats(chat_source(tokenizer)):
            raise InputError("This tokenizer has no chat template. Load the instruct model, or pass --template FILE.")
        return choice if isinstance(tokenizer.chat_template, dict) else None
    if not os.path.exists(choice):
        raise InputError(f"--template {choice} is no file, and none of the tokenizer's names: {', '.join(names)}.")
    return Source.read(choice).text()


def reads_chats(options: Namespace, files: list[str], reading: Reading) -> bool:
    """Standard input cannot be looked at first, so it has conversations only if an option says so."""
    given = [name for name in _FOR_CHATS if getattr(options, name) not in (None, [])]
    found = options.chat
    if found is None:
        found = _starts_with_a_chat(files, reading) if all(map(os.path.isfile, files)) else bool(given)
    if given and not found:
        raise InputError(f"--{given[0].replace('_', '-')} is for conversations, and the input is text. Leave it out.")
    return bool(found)


def chat_tasks(options: Namespace, tokenizer: Tokenizer, files: list[str], reading: Reading) -> ChatTasks:
    reading = reading._replace(whole=True)
    if not options.special:
        raise InputError("--no-special is for texts. The chat template decides the tokens of a conversation.")
    if plain := next((file for file in files if format_of(file, reading) == "text"), None):
        raise FileError(plain, "conversations come as JSON Lines or Parquet", "Pass --format jsonl if this is that.")
    keywords = {"chat_template": chosen_template(tokenizer, options.template), "train_on": options.train_on or "all"}
    keywords |= {"sanitize_control_tokens": options.sanitize, **dict(options.set)}
    return ChatTasks(tokenizer, reading, keywords, options.max_length)


def _starts_with_a_chat(files: list[str], reading: Reading) -> bool:
    """By the first record that has either a text or messages."""
    whole = reading._replace(whole=True, skip_bad=True)
    for file in files:
        if file == STANDARD_INPUT or format_of(file, reading) == "text":
            return False
        with closing(read_blocks(file, whole)) as blocks:
            records = documents(next(blocks), whole)[0]
        for record in records:
            value = record.get(reading.field or "text") if isinstance(record, dict) else None
            if isinstance(value, str | bytes):
                return False
            if _has_messages(value if reading.field else record):
                return True
    return False


def _has_messages(value: Any) -> bool:
    """A bare list may also be a whole file of texts in JSON."""
    if isinstance(value, list):
        return any(map(is_message, value))
    return is_conversation(value)


def _variable(word: str) -> tuple[str, Any]:
    name, equals, value = word.partition("=")
    if not equals or not name.isidentifier():
        raise ArgumentTypeError(f"write NAME=VALUE, as in enable_thinking=false, not {word!r}")
    try:
        return name, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return name, value
