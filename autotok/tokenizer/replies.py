"""From a model's output to messages, and the ids at which that output ends."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from autotok.batch.tensors import to_python
from autotok.calls.decoding import listed_ids
from autotok.calls.stream import Stop, read_stops
from autotok.errors import ChatTemplateError, InputError, InputTypeError
from autotok.tokenizer.chat import chat_source

if TYPE_CHECKING:
    from autotok.calls.chat.reply_stream import ReplyStream, ReplyTokens
    from autotok.chat.format import ChatFormat
    from autotok.chat.replies import CompletionStream, ResponseParser

ResponseTemplateData = Mapping[str, Any]
TextOrIds = str | list[int]


class _Given(NamedTuple):
    items: list[TextOrIds]
    is_batch: bool


def get_response_template(tokenizer: Any, tools: Any) -> dict[str, Any]:
    from autotok.chat.replies.derivation import response_template_of

    own: dict[str, Any] | None = tokenizer.response_template
    return response_template_of(_format_of_replies(tokenizer, tools)) if own is None else own


def portable_response_template(tokenizer: Any) -> dict[str, Any]:
    """The response template to save for other programs."""
    from autotok.chat.replies import portable

    own: dict[str, Any] | None = tokenizer.response_template
    return portable.portable_response_template(_format_of_replies(tokenizer, None)) if own is None else own


def get_response_parser(
    tokenizer: Any, template: ResponseTemplateData | None, prefix: Any, tools: Any, *, token_ids: bool, strict: bool
) -> "ResponseParser":
    from autotok.chat.replies import ResponseParser

    template = get_response_template(tokenizer, tools) if template is None else template
    prompt = _one_prompt(prefix)
    stream = _reply_stream(tokenizer, template) if token_ids else None
    return ResponseParser(template, _prompt_text(tokenizer, prompt, stream), tools=tools, strict=strict, decoder=stream)


def parse_response(
    tokenizer: Any, response: Any, template: ResponseTemplateData | None, prefix: Any, tools: Any, *, strict: bool
) -> Any:
    from autotok.chat.inputs import read_tools

    template, tools = get_response_template(tokenizer, tools) if template is None else template, read_tools(tools)
    if response is None:
        raise InputTypeError("`response` is None. Pass the model's output as text or ids.")
    if isinstance(response, list | tuple) and not response:
        return []
    replies, prompts = _given(response, "response"), None if prefix is None else _given(prefix, "prefix")
    if prompts and prompts.is_batch and len(prompts.items) != len(replies.items):
        raise InputError(
            f"There are {len(replies.items)} responses and {len(prompts.items)} prefixes. "
            "Pass one prefix for each, or one for all."
        )
    messages = []
    for index, reply in enumerate(replies.items):
        prompt = prompts and prompts.items[index if prompts.is_batch else 0]
        parser = get_response_parser(tokenizer, template, prompt, tools, token_ids=type(reply) is list, strict=strict)
        parser.feed(reply)
        messages.append(parser.finalize()[0])
    return messages if replies.is_batch else messages[0]


def completion_stream(
    tokenizer: Any, prompt_ids: Any, tools: Any, *, stop: Stop | None, model: str | None, include_usage: bool
) -> "CompletionStream":
    from autotok.chat.replies import CompletionStream, ResponseParser

    prompt = _one_prompt(prompt_ids)
    if not isinstance(prompt, list):
        raise InputTypeError("`prompt_ids` are the ids of the prompt. Pass the `input_ids` of apply_chat_template.")
    template = get_response_template(tokenizer, tools)
    stream = _reply_stream(tokenizer, template, () if stop is None else stop)
    parser = ResponseParser(template, stream.prompt(prompt), tools=tools or (), strict=False, decoder=stream)
    return CompletionStream(parser, tokenizer.name_or_path if model is None else model, len(prompt), include_usage)


def tool_call_grammar(
    tokenizer: Any,
    tools: Any,
    tool_choice: Any,
    *,
    prefix: Any,
    parallel_tool_calls: bool,
    token_ids: bool,
    variables: Mapping[str, Any],
) -> dict[str, Any]:
    from autotok.calls.chat.formats import chat_format
    from autotok.chat.grammar import structural_tag, with_token_ids

    prompt = _prompt_text(tokenizer, _one_prompt(prefix), None)
    tag = structural_tag(
        chat_format(chat_source(tokenizer), None, tools), tools, tool_choice, prompt, parallel_tool_calls, variables
    )
    return with_token_ids(tag, _reply_tokens(tokenizer).control) if token_ids else tag


def stop_token_ids(tokenizer: Any) -> list[int]:
    from autotok.calls.chat.formats import MissingChatFormat, all_chat_formats, stop_ids

    formats = []
    try:
        formats = all_chat_formats(chat_source(tokenizer))
    except MissingChatFormat as error:
        if not error.stops_at_eos:
            raise
    return stop_ids(tokenizer._compiled, formats, tokenizer.eos_token_id)


def _format_of_replies(tokenizer: Any, tools: Any) -> "ChatFormat":
    from autotok.calls.chat.formats import all_chat_formats, chat_format
    from autotok.chat.replies.derivation import reply_syntax_of
    from autotok.chat.replies.errors import NoResponseTemplate

    if not tokenizer.chat_template and not all_chat_formats(chat_source(tokenizer)):
        raise NoResponseTemplate(
            "This tokenizer has no response template, and no chat template to derive one from. "
            "Load the model's chat or instruct variant, or set `tokenizer.response_template`."
        )
    if tools is None:  # the prompt may have had tools all the same, and "tool_use" also reads plain answers
        with suppress(ChatTemplateError):
            found = chat_format(chat_source(tokenizer), None, [])
            if found.response_template() or not isinstance(reply_syntax_of(found), str):
                return found
    return chat_format(chat_source(tokenizer), None, tools)


def _reply_stream(tokenizer: Any, template: ResponseTemplateData, stop: Stop | None = None) -> "ReplyStream":
    """With `stop`, it serves a completion: that ends at any stop, and shows no stop token that the template ignores."""
    from autotok.calls.chat.reply_stream import ReplyStream
    from autotok.chat.replies.template import compile_response_template

    stream, tokens = partial(tokenizer.stream, clean_up_tokenization_spaces=False), _reply_tokens(tokenizer)
    rules = compile_response_template(template).rules
    if stop is None and not rules:
        return ReplyStream(stream, tokens, ends_at_stop=False)
    strings, ids = read_stops(() if stop is None else stop)
    ends = [id_ for id_ in map(tokenizer._compiled.id_of, rules.end_tokens if rules else ()) if id_ is not None]
    stop_ids = tokens.stop_ids.union(ids, tokens.control.keys() & ends)
    spelled = json.dumps(template, ensure_ascii=False).replace("\\", "")
    known = ends if rules else [id_ for id_ in stop_ids if id_ in tokens.control and tokens.control[id_] in spelled]
    silent = stop_ids.difference(known)
    tokens = tokens._replace(stop_ids=stop_ids)
    return ReplyStream(stream, tokens, ends_at_stop=True, stop_strings=strings, silent_stops=silent)


def _reply_tokens(tokenizer: Any) -> "ReplyTokens":
    from autotok.calls.chat.formats import MissingChatFormat, all_chat_formats
    from autotok.calls.chat.reply_stream import reply_tokens

    formats = []
    with suppress(MissingChatFormat):  # a response template does without
        formats = all_chat_formats(chat_source(tokenizer))
    listed = None if tokenizer.chat_control_tokens is None else tuple(tokenizer.chat_control_tokens)
    return reply_tokens(tokenizer._compiled, formats, listed, tokenizer.eos_token_id)


def _prompt_text(tokenizer: Any, prompt: TextOrIds | None, stream: "ReplyStream | None") -> str | None:
    """Markers stay, and so does each space."""
    if not isinstance(prompt, list):
        return prompt
    return stream.prompt(prompt) if stream else tokenizer.decode(prompt, clean_up_tokenization_spaces=False)


def _one_prompt(prefix: Any) -> TextOrIds | None:
    if prefix is None:
        return None
    given = _given(prefix, "prefix")
    if given.is_batch:
        raise InputError("The prompt of one reply is one text or one sequence of ids, not a batch.")
    return given.items[0]


def _given(given: Any, name: str) -> _Given:
    if isinstance(given, str):
        return _Given([given], is_batch=False)
    if isinstance(given, Mapping | bytes):
        raise InputTypeError(f"`{name}` is text or ids, not {type(given).__name__}. Of an encoding, pass `input_ids`.")
    if isinstance(items := to_python(given), list | tuple) and items and all(isinstance(item, str) for item in items):
        return _Given(list(items), is_batch=True)
    ids, is_batch = listed_ids(given)
    return _Given([listed_ids(row)[0] for row in ids] if is_batch else [ids], is_batch)
