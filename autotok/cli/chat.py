"""chat."""

import json
import re
import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple

from autotok.chat.renderer import Renderer
from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.terminal import printable, wants_color
from autotok.core.chat.control import control_tokens
from autotok.errors import AutotokError, AutotokWarning, ChatTemplateError, FileError, InputError
from autotok.files.source import Source
from autotok.tokenizer.base import PreTrainedTokenizerBase as Tokenizer
from autotok.tokenizer.base import compiled_view
from autotok.validation.prompts import SAMPLES

_CONTROL, _TRAINED = "1;35", "42"  # bold magenta letters; a green background
_STYLES = {(True, False): _CONTROL, (False, True): f"30;{_TRAINED}", (True, True): f"{_CONTROL};{_TRAINED}"}
_SPACE = re.compile(r"\s*")
_FORMS = 'Write a list of messages, or an object with "messages"; for several, put one on each line.'


class Conversation(NamedTuple):
    place: str  # for errors
    messages: list[Any]
    keywords: dict[str, Any]


def chat(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("file", nargs="?", metavar="FILE", help="JSON or JSON Lines, or - (default: a sample)")
    parser.add_argument(
        "--generation-prompt", action=BooleanOptionalAction, help="default: unless the assistant spoke last"
    )
    parser.add_argument("--template", metavar="NAME|FILE", help="one of the named templates, or a .jinja file")
    parser.add_argument(
        "--set", action="append", default=[], type=_variable, metavar="NAME=VALUE", help="a variable of the template"
    )
    parser.add_argument("--sanitize", action="store_true", help="markers in the messages are ordinary text")
    parser.add_argument("--limit", type=_count, metavar="N", help="show only the first N conversations")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each conversation")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")

    def run(options: Namespace) -> None:
        tokenizer = load(options)[0]
        given = dict(options.set) | {"chat_template": _template(tokenizer, options.template)}
        found = _read(options.file) if options.file else iter([_sample(tokenizer, given)])
        for index, (place, messages, keywords) in enumerate(islice(found, options.limit)):
            prompt = options.generation_prompt
            if prompt is None:
                last = messages[-1] if messages else None
                prompt = not (isinstance(last, dict) and last.get("role") == "assistant")
            keywords |= given | {"add_generation_prompt": prompt}
            try:
                output = _shown(tokenizer, messages, keywords, options)
            except AutotokError as error:
                raise InputError(f"{place}: {error}") from error
            print("\n" * (index > 0 and not options.json) + output)

    return run


def _variable(word: str) -> tuple[str, Any]:
    name, equals, value = word.partition("=")
    if not equals or not name.isidentifier():
        raise ArgumentTypeError(f"write NAME=VALUE, as in enable_thinking=false, not {word!r}")
    try:
        return name, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return name, value


def _count(word: str) -> int:
    if not word.isdecimal():
        raise ArgumentTypeError(f"expected a whole number, not {word!r}")
    return int(word)


def _template(tokenizer: Tokenizer, choice: str | None) -> str | None:
    names = tokenizer.chat_template if isinstance(tokenizer.chat_template, dict) else ["default"]
    return choice if choice is None or choice in names else Source.read(choice).text()


def _sample(tokenizer: Tokenizer, given: dict[str, Any]) -> Conversation:
    """The fullest one of which the template writes every message."""
    for sample in (SAMPLES[4], SAMPLES[2], SAMPLES[1]):
        template = tokenizer.get_chat_template(given["chat_template"], sample.tools)
        trace = sample.trace(template, tokenizer.special_tokens_map | given)
        if trace and (not sample.tools or sample.tools[0]["function"]["name"] in trace.text):
            return Conversation("the sample", trace.messages, {"tools": sample.tools})
    return Conversation("the sample", SAMPLES[1].messages, {})  # so that the template says what is wrong


def _read(path: str) -> Iterator[Conversation]:
    source = Source("standard input", sys.stdin.buffer.read()) if path == "-" else Source.read(path)
    loose = []  # messages, one on each line
    for line, value in _values(source):
        is_batch = isinstance(value, list) and value and all(isinstance(v, list) or _is_record(v) for v in value)
        for item in value if is_batch else [value]:
            place = f"{source.name}, line {line}"
            if isinstance(item, list):
                yield Conversation(place, item, {})
            elif _is_record(item):
                yield Conversation(place, item["messages"], _keywords(item, source, line))
            elif isinstance(item, dict) and "role" in item:
                loose.append(item)
            else:
                raise FileError(source.name, f"line {line} is no conversation", _FORMS)
    if loose:
        yield Conversation(source.name, loose, {})


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("messages"), list)


def _keywords(record: dict[str, Any], source: Source, line: int) -> dict[str, Any]:
    try:
        tools = json.loads(tools) if isinstance(tools := record.get("tools"), str) else tools  # as data sets keep them
        return {**(record.get("chat_template_kwargs") or {}), "tools": tools, "documents": record.get("documents")}
    except (ValueError, TypeError):
        cause = f'in line {line}, "tools" is no list, or "chat_template_kwargs" no object'
        raise FileError(source.name, cause, "Correct it.") from None


def _values(source: Source) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line. One may take many lines."""
    text, start, line, decoder = source.text() if source.raw else "", 0, 1, json.JSONDecoder()
    if not text.strip():
        raise FileError(source.name, "there is no conversation in it", _FORMS)
    end = 0
    while (following := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = f"not valid JSON at line {getattr(error, 'lineno', line)} ({getattr(error, 'msg', error)})"
            raise FileError(source.name, cause, "Correct it there.") from None
        yield line, value


def _shown(tokenizer: Tokenizer, messages: list[Any], keywords: dict[str, Any], options: Namespace) -> str:
    apply = partial(tokenizer.apply_chat_template, messages, **keywords)
    text = apply(tokenize=False)
    encode = partial(
        apply, tokenize=True, sanitize_control_tokens=options.sanitize, tokenizer_kwargs={"verbose": False}
    )
    try:
        encoding = encode(return_assistant_tokens_mask=True)
    except ChatTemplateError as error:
        encoding = encode()
        warnings.warn(f"The trained tokens are not shown. {error}", AutotokWarning, stacklevel=1)
    ids, mask = encoding["input_ids"], encoding.get("assistant_masks")
    if options.json:
        return json.dumps({"text": text, "input_ids": ids, "assistant_masks": mask})

    template = tokenizer.get_chat_template(keywords["chat_template"], keywords.get("tools"))
    pipeline, written = compiled_view(tokenizer).current(), Renderer(template).compiled.literal_text
    markers = control_tokens(pipeline, tokenizer.chat_control_tokens, written)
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
