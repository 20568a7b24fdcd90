"""From the arguments of a call to a conversation with its format."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from autotok.calls.chat.formats import ChatSource, chat_format
from autotok.chat.conversation import SYSTEM, Conversation, Message, role_of
from autotok.chat.dialects import read_conversation, read_request
from autotok.chat.format import ChatFormat, RenderOptions, read_options
from autotok.chat.probes import TOOLS, Prober
from autotok.chat.prompt import Prompt
from autotok.errors import InputError


class RenderArguments(NamedTuple):
    """Those of `apply_chat_template` that decide the text."""

    tools: Any = None
    documents: Any = None
    chat_template: str | None = None
    add_generation_prompt: bool = False
    continue_final_message: bool | str = False
    adapt_messages: bool = True
    template_budget: float = 1


class Chat(NamedTuple):
    """One conversation, with all that is needed to render it."""

    format: ChatFormat
    conversation: Conversation
    options: RenderOptions

    def prompt(self, spans: Literal["none", "approximate", "exact"]) -> Prompt:
        options = self.options if spans == self.options.spans else self.options._replace(spans=spans)
        return self.format.prompt(self.conversation, options)

    def unchecked_prompt(self, spans: Literal["none", "exact"] = "none") -> Prompt:
        return self.format.unchecked_prompt(self.conversation, self.options._replace(spans=spans))

    def with_messages(self, messages: Sequence[Message], prompted: bool) -> "Chat":
        """The chat's own messages keep their places, so that errors name them rightly."""
        conversation = self.conversation._replace(messages=list(messages))
        return Chat(self.format, conversation, self.options._replace(add_generation_prompt=prompted))

    @property
    def prober(self) -> Prober:
        return Prober(self.format, self.options, TOOLS if self.conversation.tools else None)


def read_chat(source: ChatSource, given: Any, asked: RenderArguments, variables: Mapping[str, Any]) -> Chat:
    """`given` is a conversation or a record. The caller's `variables` outrank those of a record."""
    request = read_request(given, asked.tools, asked.documents)
    found = chat_format(source, asked.chat_template, request.tools)
    if request.variables:
        variables = {**request.variables, **variables}
    adapt = asked.adapt_messages or not found.takes_raw_messages
    # Anthropic's API and PaddleNLP take the system prompt beside the messages.
    if variables.get("system") and adapt and "system" not in found.native_dialects:
        if request.system:
            raise InputError("The record has a system prompt, and `system` gives another. Pass only one.")
        request = request._replace(system=variables["system"])
        variables = {name: value for name, value in variables.items() if name != "system"}
    conversation = read_conversation(request, adapt=adapt, native=found.native_dialects)
    if request.system and role_of(conversation.messages[1]) == SYSTEM:
        raise InputError("The conversation has a system message, and `system` gives another. Pass only one.")
    options = read_options(
        asked.add_generation_prompt,
        variables,
        asked.continue_final_message,
        asked.adapt_messages,
        asked.template_budget,
    )
    return Chat(found, conversation, options)


def read_chats(
    source: ChatSource, batch: Sequence[Any], asked: RenderArguments, variables: Mapping[str, Any]
) -> list[Chat]:
    """`tools` and `documents` are for all conversations, or have an entry for each."""
    tools, documents = _by_row(asked.tools, "tools", len(batch)), _by_row(asked.documents, "documents", len(batch))
    rows = zip(batch, tools, documents, strict=True)
    return [read_chat(source, given, asked._replace(tools=own, documents=read), variables) for given, own, read in rows]


def _by_row(given: Any, name: str, count: int) -> list[Any]:
    """As in a column of a data set, a row's entry is a list, the JSON of a list, or empty."""

    def is_entry(item: Any) -> bool:
        return item is None or isinstance(item, list | tuple) or (isinstance(item, str) and item.strip()[:1] in "[")

    if not (isinstance(given, list | tuple) and given and all(map(is_entry, given))):
        return [given] * count
    if len(given) != count:
        raise InputError(
            f"`{name}` has {len(given)} lists for {count} conversations. Pass one for each, or one for all."
        )
    return [None if item == "[]" else item or None for item in given]
