"""chat."""

import inspect
import json
import warnings
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, islice
from typing import Any

from autotok.calls.chat.control import control_tokens
from autotok.calls.chat.requests import Chat, RenderArguments, read_chat
from autotok.chat.conversation import ASSISTANT, role_of
from autotok.chat.dialects import read_request
from autotok.cli import Run
from autotok.cli.chat_options import add_template_arguments, chosen_template
from autotok.cli.conversations import Record, read_conversations
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.terminal import printable, wants_color
from autotok.corpus.inputs import Skip
from autotok.corpus.progress import Progress
from autotok.errors import AutotokError, AutotokWarning, ChatTemplateError, FileError, InputError
from autotok.tokenizer.base import PreTrainedTokenizerBase as Tokenizer
from autotok.tokenizer.base import compiled_view
from autotok.tokenizer.chat import chat_source
from autotok.validation.samples import SAMPLES

_CONTROL, _TRAINED = "1;35", "42"  # bold magenta letters; a green background
_STYLES = {(True, False): _CONTROL, (False, True): f"30;{_TRAINED}", (True, True): f"{_CONTROL};{_TRAINED}"}
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_FREE = {
    "tools",
    "documents",
    "chat_template",
    "continue_final_message",
    "template_budget",
    "adapt_messages",
}  # for --set too


def chat(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("file", nargs="?", metavar="FILE", help="JSON or JSON Lines, or - (default: a sample)")
    parser.add_argument(
        "--generation-prompt", action=BooleanOptionalAction, help="default: unless the assistant spoke last"
    )
    add_template_arguments(parser)
    parser.add_argument("--skip-bad", action="store_true", help="count the records that cannot be shown, and go on")
    parser.add_argument("--limit", type=_count, metavar="N", help="show only the first N conversations")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each conversation")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")

    def run(options: Namespace) -> None:
        tokenizer = load(options)[0]
        given = {"chat_template": chosen_template(tokenizer, options.template)} | dict(options.set)
        with Progress([]) as progress:
            skip = progress.skip if options.skip_bad else None
            found = read_conversations(options.file, skip) if options.file else [_sample(tokenizer, given)]
            for index, output in enumerate(islice(outputs(tokenizer, found, given, options, skip), options.limit)):
                print("\n" * (index > 0 and not options.json) + output)

    def outputs(
        tokenizer: Tokenizer, found: Iterable[Record], given: dict[str, Any], options: Namespace, skip: Skip | None
    ) -> Iterator[str]:
        for place, record in found:
            try:
                yield _shown(tokenizer, place, *_split(tokenizer, record, given), options)
            except AutotokError as error:
                if not skip:
                    raise InputError(f"{place}: {error}") from error
                skip(FileError(place, str(error), ""))

    return run


def _count(word: str) -> int:
    if not word.isdecimal():
        raise ArgumentTypeError(f"expected a whole number, not {word!r}")
    return int(word)


def _sample(tokenizer: Tokenizer, given: dict[str, Any]) -> Record:
    """The fullest one that the format writes whole."""
    for sample in (SAMPLES[4], SAMPLES[2]):
        record = {"messages": sample.messages, "tools": sample.tools}
        with suppress(AutotokError):
            tokenizer.apply_chat_template(record, **given)
            return Record("the sample", record)
    return Record("the sample", SAMPLES[1].messages)  # so that the format says what is wrong


def _split(tokenizer: Tokenizer, record: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The conversation, and the keywords for it. Those of the command line outrank the record's."""
    request = read_request(record)
    keywords = {"tools": request.tools, "documents": request.documents, **request.variables, **given}
    if taken := sorted(keywords.keys() & inspect.signature(tokenizer.apply_chat_template).parameters.keys() - _FREE):
        raise InputError(f"{taken[0]} is an argument of apply_chat_template, and no variable of a template. Remove it.")
    return {"messages": request.items, "system": request.system}, keywords


def _note_unknown_roles(place: str, chat: Chat) -> None:
    for role in (message.get("role") for message in chat.conversation.messages):
        if isinstance(role, str) and role not in _ROLES and role not in chat.format.literal_text.split("\0"):
            advice = f"The usual roles are {', '.join(_ROLES)}, and only the assistant's tokens are trained."
            message = f"{place}: the chat template does not know the role {role!r:.40}. {advice}"
            warnings.warn(message, AutotokWarning, stacklevel=1)
            return


def _shown(tokenizer: Tokenizer, place: str, record: Any, keywords: dict[str, Any], options: Namespace) -> str:
    arguments = RenderArguments(**{name: value for name, value in keywords.items() if name in _FREE})
    variables = {name: value for name, value in keywords.items() if name not in _FREE}
    chat = read_chat(chat_source(tokenizer), record, arguments, variables)
    _note_unknown_roles(place, chat)
    prompt = options.generation_prompt
    if prompt is None:
        prompt = role_of(chat.conversation.messages[-1]) != ASSISTANT and not arguments.continue_final_message
    apply = partial(tokenizer.apply_chat_template, record, add_generation_prompt=prompt, **keywords)
    text = apply(tokenize=False, sanitize_control_tokens=False)  # it is only shown, and the ids are sanitized
    encode = partial(apply, sanitize_control_tokens=options.sanitize, tokenizer_kwargs={"verbose": False})
    try:
        encoding = encode(return_assistant_tokens_mask=True, return_message_indices=True)
    except ChatTemplateError as error:
        encoding = encode()
        warnings.warn(f"The trained tokens are not shown. {error}", AutotokWarning, stacklevel=1)
    ids, mask = encoding["input_ids"], encoding.get("assistant_masks")
    if options.json:
        return json.dumps({"text": text, "input_ids": ids, "assistant_masks": mask})

    if mask is not None:
        context = {
            chat.conversation.origin(at) for at, m in enumerate(chat.conversation.messages) if m.get("weight") == 0
        }
        mask = [
            marked * (owner not in context) for marked, owner in zip(mask, encoding["message_indices"], strict=True)
        ]
    pipeline = compiled_view(tokenizer).current()
    markers = control_tokens(pipeline, tokenizer.chat_control_tokens, chat.format.literal_text)
    control = {id_ for id_, token in pipeline.added_tokens.items() if token.content in markers}
    counts = [f"{len(ids):,} tokens", f"{sum(id_ in control for id_ in ids):,} control"]
    counts += [] if mask is None else [f"{sum(mask):,} trained"]
    if wants_color(options.color):
        kinds = [(id_ in control, bool(trained)) for id_, trained in zip(ids, mask or [0] * len(ids), strict=True)]
        body = _colored(text, [end for _, end in encoding[0].offsets], kinds)
        counts[1:] = map(_painted, counts[1:], [(True, False), (False, True)])
    else:
        body = _painted(text, (False, False))
    return body + ("" if text.endswith("\n") else "\n") + f"-- {', '.join(counts)}"


def _colored(text: str, ends: list[int], kinds: list[tuple[bool, bool]]) -> str:
    pieces, done = [], 0
    for kind, tokens in groupby(zip(kinds, ends, strict=True), key=lambda token: token[0]):
        end = max(done, *(end for _, end in tokens))
        pieces.append(_painted(text[done:end], kind))
        done = end
    return "".join([*pieces, _painted(text[done:], (False, False))])


def _painted(text: str, kind: tuple[bool, bool]) -> str:
    """Line by line, so that a pager keeps the colour. Other control characters are spelled out."""
    lines = ["\t".join(map(printable, line.split("\t"))) for line in text.split("\n")]
    style = _STYLES.get(kind)
    return "\n".join(f"\x1b[{style}m{line}\x1b[0m" if style and line else line for line in lines)
