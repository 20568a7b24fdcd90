"""From a model's output to messages, and the ids at which that output ends."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from autotok.batch.tensors import to_python
from autotok.errors import ChatTemplateError, InputError, InputTypeError
from autotok.tokenizer.chat import chat_source

if TYPE_CHECKING:
    from autotok.chat.replies import ResponseParser

Template = Mapping[str, Any]


def get_response_template(tokenizer: Any, tools: Any) -> dict[str, Any]:
    from autotok.chat.replies.derivation import response_template_of
    from autotok.chat.replies.errors import NoResponseTemplate
    from autotok.core.chat.formats import all_chat_formats, chat_format

    if tokenizer.response_template is not None:
        return tokenizer.response_template  # type: ignore[no-any-return]
    if not tokenizer.chat_template and not all_chat_formats(chat_source(tokenizer)):
        raise NoResponseTemplate(
            "This tokenizer has no response template, and no chat template to derive one from. "
            "Load the model's chat or instruct variant, or set `tokenizer.response_template`."
        )
    if tools is None:  # the prompt may have had tools all the same, and "tool_use" also reads plain answers
        with suppress(ChatTemplateError):
            return response_template_of(chat_format(chat_source(tokenizer), None, []))
    return response_template_of(chat_format(chat_source(tokenizer), None, tools))


def get_response_parser(tokenizer: Any, template: Template | None, prefix: Any, tools: Any) -> "ResponseParser":
    from autotok.chat.replies import ResponseParser

    template = get_response_template(tokenizer, tools) if template is None else template
    prompt = _texts(tokenizer, prefix, "prefix")
    if isinstance(prompt, list):
        raise InputError("A parser reads one reply, so `prefix` is one text or one sequence of ids, not a batch.")
    return ResponseParser(template, prompt, tools=tools)


def parse_response(tokenizer: Any, response: Any, template: Template | None, prefix: Any, tools: Any) -> Any:
    from autotok.chat.inputs import read_tools
    from autotok.chat.replies import ResponseParser

    template, tools = get_response_template(tokenizer, tools) if template is None else template, read_tools(tools)
    given = [] if isinstance(response, list | tuple) and not response else _texts(tokenizer, response, "response")
    if given is None:
        raise InputTypeError("`response` is None. Pass the model's output as text or ids.")
    replies, prompts = given if isinstance(given, list) else [given], _texts(tokenizer, prefix, "prefix")
    if isinstance(prompts, list) and len(prompts) != len(replies):
        raise InputError(
            f"There are {len(replies)} responses and {len(prompts)} prefixes. Pass one prefix for each, or one for all."
        )
    messages = []
    for index, reply in enumerate(replies):
        parser = ResponseParser(template, prompts[index] if isinstance(prompts, list) else prompts, tools=tools)
        parser.feed(reply)
        messages.append(parser.finalize()[0])
    return messages if isinstance(given, list) else messages[0]


def stop_token_ids(tokenizer: Any) -> list[int]:
    from autotok.core.chat.formats import MissingChatFormat, all_chat_formats, configured_stop_ids

    compiled, source = tokenizer._compiled, chat_source(tokenizer)
    ids = [*configured_stop_ids(compiled), tokenizer.eos_token_id]
    try:
        ids += [compiled.id_of(token) for found in all_chat_formats(source) for token in found.stop_tokens]
    except MissingChatFormat as error:
        if not error.stops_at_eos:
            raise
    return [token_id for token_id in dict.fromkeys(ids) if token_id is not None]


def _texts(tokenizer: Any, given: Any, name: str) -> str | list[str] | None:
    """A list for a batch. Markers stay, and so does each space."""
    if given is None or isinstance(given, str):
        return given
    if isinstance(given, Mapping | bytes):
        raise InputTypeError(f"`{name}` is text or ids, not {type(given).__name__}. Of an encoding, pass `input_ids`.")
    if isinstance(items := to_python(given), list | tuple) and items and all(isinstance(item, str) for item in items):
        return list(items)
    return tokenizer.decode(given, clean_up_tokenization_spaces=False)  # type: ignore[no-any-return]
