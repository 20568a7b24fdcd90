"""chat: shows the prompt of a conversation, with its control tokens and trained tokens."""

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
from autotok.cli.terminal import printable, styled, wants_color
from autotok.corpus.inputs import Skip
from autotok.corpus.progress import Progress
from autotok.errors import AutotokError, AutotokWarning, ChatTemplateError, FileError, InputError
from autotok.tokenizer.base import PreTrainedTokenizerBase as Tokenizer
from autotok.tokenizer.base import compiled_view
from autotok.tokenizer.chat import chat_source
from autotok.validation.samples import SAMPLES

_CONTROL, _TRAINED = "1;35", "30;42"  # bold magenta letters; black on green
_STYLES = {(True, False): _CONTROL, (False, True): _TRAINED, (True, True): f"{_CONTROL};42"}  # by (control, trained)
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
# The arguments of apply_chat_template that a record or --set may give. Any other keyword is a variable of the template.
_RENDER_ARGUMENTS = set(RenderArguments._fields) - {"add_generation_prompt"}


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
            outputs = _outputs(tokenizer, found, given, options, skip)
            for index, output in enumerate(islice(outputs, options.limit)):
                if index and not options.json:
                    print()
                print(output)

    return run


def _outputs(
    tokenizer: Tokenizer, found: Iterable[Record], given: dict[str, Any], options: Namespace, skip: Skip | None
) -> Iterator[str]:
    for place, record in found:
        try:
            yield _shown(tokenizer, place, *_split(tokenizer, record, given), options)
        except AutotokError as error:
            if not skip:
                raise InputError(f"{place}: {error}") from error
            skip(FileError(place, str(error), ""))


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
    reserved = inspect.signature(tokenizer.apply_chat_template).parameters.keys() - _RENDER_ARGUMENTS
    if taken := sorted(keywords.keys() & reserved):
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
    arguments = RenderArguments(**{name: value for name, value in keywords.items() if name in _RENDER_ARGUMENTS})
    variables = {name: value for name, value in keywords.items() if name not in _RENDER_ARGUMENTS}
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
        messages = enumerate(chat.conversation.messages)
        context = {chat.conversation.origin(at) for at, message in messages if message.get("weight") == 0}
        owners = encoding["message_indices"]
        mask = [0 if owner in context else marked for marked, owner in zip(mask, owners, strict=True)]
    pipeline = compiled_view(tokenizer).current()
    markers = control_tokens(pipeline, tokenizer.chat_control_tokens, chat.format.literal_text)
    control = {id_ for id_, token in pipeline.added_tokens.items() if token.content in markers}
    counts = [f"{len(ids):,} tokens", f"{sum(id_ in control for id_ in ids):,} control"]
    if mask is not None:
        counts.append(f"{sum(mask):,} trained")
    if wants_color(options.color):
        tokens = zip(ids, mask or [0] * len(ids), strict=True)
        styles = [_STYLES.get((id_ in control, bool(trained))) for id_, trained in tokens]
        body = _colored(text, [end for _, end in encoding[0].offsets], styles)
        counts[1:] = map(_painted, counts[1:], [_CONTROL, _TRAINED])
    else:
        body = _painted(text)
    return body + ("" if text.endswith("\n") else "\n") + f"-- {', '.join(counts)}"


def _colored(text: str, ends: list[int], styles: list[str | None]) -> str:
    """`ends` and `styles` are those of the tokens."""
    pieces, done = [], 0
    for style, tokens in groupby(zip(styles, ends, strict=True), key=lambda token: token[0]):
        end = max(done, *(end for _, end in tokens))
        pieces.append(_painted(text[done:end], style))
        done = end
    return "".join([*pieces, _painted(text[done:])])


def _painted(text: str, style: str | None = None) -> str:
    """Line by line, so that a pager keeps the colour. Other control characters are spelled out."""
    lines = ["\t".join(map(printable, line.split("\t"))) for line in text.split("\n")]
    return "\n".join(styled(line, style) if style and line else line for line in lines)
