"""From what the caller passed to a `Conversation`. Each dialect's reader takes the messages that it recognizes."""

from collections.abc import Collection, Mapping
from math import isnan
from typing import Any, NamedTuple

from autotok.chat.conversation import ASSISTANT, SYSTEM, USER, Conversation, Message
from autotok.chat.dialects import anthropic, arrow, openai, sharegpt
from autotok.chat.errors import MessageError
from autotok.chat.inputs import from_json, plain, read_documents, read_list, read_tools
from autotok.errors import InputError, InputTypeError

_LISTS = ("messages", "conversations")  # the second is ShareGPT's
_PLAIN_ROLES = (SYSTEM, USER, ASSISTANT)


class ChatRequest(NamedTuple):
    """One conversation as the caller gave it, with all that belongs to it."""

    items: Any
    tools: list[dict[str, Any]] | None
    documents: list[dict[str, Any]] | None
    system: Any = None  # of a record, as in Anthropic's API
    variables: Mapping[str, Any] = {}  # of a record


def is_batch(given: Any) -> bool:
    """A list of records or of lists is a batch, unless the inner lists are PaddleNLP's [user, bot] turns."""
    first = given[0] if isinstance(given, (list, tuple)) and given else None
    if isinstance(first, (list, tuple)):
        return not (first and isinstance(first[0], str))
    return _messages_of(first) is not None


def read_request(given: Any, tools: Any = None, documents: Any = None) -> ChatRequest:
    """`given` is a conversation, or a record with one: a row of a data set, or the body of a request to an API."""
    items = _messages_of(given)
    if items is None or not isinstance(given, Mapping):
        return ChatRequest(given if items is None else items, read_tools(tools), read_documents(documents))
    given = _without_missing(given)
    variables = given.get("chat_template_kwargs") or {}
    if not isinstance(variables, Mapping):
        raise InputTypeError(f"chat_template_kwargs has the type {type(variables).__name__}. Pass a dict.")
    variables = {name: value for name, value in variables.items() if value is not None}
    own_tools = _first_filled(given.get("tools"), given.get("functions"), variables.pop("tools", None))
    own_documents = _first_filled(given.get("documents"), variables.pop("documents", None))
    return ChatRequest(
        read_list(from_json(items, "messages", "messages"), "messages", "messages"),
        _the_one("tools", read_tools(own_tools), read_tools(tools)),
        _the_one("documents", read_documents(own_documents), read_documents(documents)),
        given.get("system"),
        variables,
    )


def read_conversation(request: ChatRequest, *, adapt: bool = True, native: Collection[str] = ()) -> Conversation:
    """Without `adapt` the messages stay as they are. So do those of the `native` dialects, which the format reads."""
    items: list[Any] = (
        [[request.items]] if isinstance(request.items, str) else read_list(request.items, "conversation", "messages")
    )
    if not items:
        raise InputError("The conversation is empty. Pass at least one message, such as {'role': ..., 'content': ...}.")
    if not (request.system or request.tools) and all(map(_is_plain, items)):  # the usual case
        return Conversation(list(map(dict.copy, items)), request.tools, request.documents)
    messages: list[Message] = []
    origins: list[int] = []
    from_turns, turn_count = False, 0
    if system := plain(request.system):
        messages, origins = openai.read(anthropic.read_system(system)), [-1]
    for index, given in enumerate(items):
        item = plain(given)
        if adapt and isinstance(given, Mapping):
            _check_not_an_object(given.get("content"), item.get("content"), index)
        if _is_plain(item):
            messages.append(item)
            origins.append(index + turn_count)
        elif type(item) is not dict or (
            item.keys() >= {"user", "bot"} and "role" not in item and "paddle" not in native
        ):
            turn = _read_turn(item, index, is_last=index == len(items) - 1)
            messages += turn
            origins += range(index + turn_count, index + turn_count + len(turn))  # a turn counts as two messages
            from_turns, turn_count = True, turn_count + 1
        else:
            if adapt or not isinstance(given, Mapping):  # a client's object has None for each field that is not set
                item = _without_missing(item)
            read = _read_message(item, index, native) if adapt else [item]
            messages += read
            origins += [index + turn_count] * len(read)
    tools = request.tools
    if adapt and tools:
        tools = [arrow.without_nulls(tool) for tool in tools]
        tools = [openai.read_tool(tool if "anthropic" in native else anthropic.read_tool(tool)) for tool in tools]
        arrow.drop_undeclared_nulls(messages, tools)
    if adapt and len(messages) > 1:
        messages, origins = openai.join_response_items(messages, origins)
    return Conversation(messages, tools, request.documents, origins, from_turns)


def _is_plain(item: Any) -> bool:
    if type(item) is not dict or len(item) != 2 or type(item.get("content")) is not str:
        return False
    return type(role := item.get("role")) is str and role in _PLAIN_ROLES


def _without_missing(record: Mapping[str, Any]) -> Message:
    """pandas has NaN for a missing value."""
    return {
        key: value
        for key, value in record.items()
        if value is not None and not (isinstance(value, float) and isnan(value))
    }


def _check_not_an_object(content: Any, copy: Any, index: int) -> None:
    """The plain copy has only the name of the type for bytes, an image or an array."""
    if not isinstance(content, str) and copy == f"<{(name := type(content).__name__)}>":
        raise MessageError(f"Message {index} has content of the type {name}. Give a string or a list of parts.")


def _read_message(message: Message, index: int, native: Collection[str]) -> list[Message]:
    try:
        if sharegpt.recognizes(message):
            return [message] if "sharegpt" in native else sharegpt.read(message)
        split = [message] if "anthropic" in native else anthropic.read(message)
        return [read for part in split for read in openai.read(part)]
    except MessageError as error:
        raise MessageError(f"Message {index} {error}") from None


def _read_turn(turn: Any, index: int, *, is_last: bool) -> list[Message]:
    match turn:
        case {"user": user, "bot": bot}:  # PaddleNLP's template sees the further keys
            rest: Message = {key: value for key, value in turn.items() if key not in ("user", "bot")}
            return [{**rest, "role": USER, "content": user}, {"role": ASSISTANT, "content": bot}]
        case [str(user), str(bot)]:
            return [{"role": USER, "content": user}, {"role": ASSISTANT, "content": bot}]
        case [str(user)] | [str(user), None] if is_last:
            return [{"role": USER, "content": user}]
    raise InputTypeError(
        f"Item {index} of the conversation is neither a message nor a turn: {turn!r:.80}. "
        "Write {'role': ..., 'content': ...}, or [user, bot], where only the last turn may lack the bot's text."
    )


def _messages_of(record: Any) -> Any:
    if type(record) is not dict and (type(record) is list or not isinstance(record, Mapping)):
        return getattr(record, "messages", None)
    if "role" in record:
        return None
    return next((record[key] for key in _LISTS if record.get(key) is not None), None)


def _first_filled(*values: Any) -> Any:
    """A data set has an empty list or text in the rows without tools."""
    return next(
        (value for value in values if value is not None and not (hasattr(value, "__len__") and not len(value))), None
    )


def _the_one(name: str, of_record: Any, argument: Any) -> Any:
    if of_record and argument is not None and of_record != argument:
        raise InputError(f"The record has {name}, and the argument `{name}` gives others. Pass only one of them.")
    return of_record or argument
