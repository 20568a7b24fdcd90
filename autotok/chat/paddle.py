"""PaddleNLP's form of template: one part for the system text, two for each finished turn and one for the query."""

from collections.abc import Mapping
from typing import Any

from autotok.chat.conversation import ASSISTANT, SYSTEM, USER, Conversation, Message
from autotok.chat.errors import ContentLost, MessageError
from autotok.chat.format import ChatVocabulary, RenderOptions
from autotok.chat.forms import MessageForms
from autotok.chat.jinja.format import JinjaFormat
from autotok.chat.jinja.sandbox.budget import Budget
from autotok.chat.jinja.sandbox.template import CompiledTemplate, compile_template
from autotok.chat.jinja.sandbox.traced import in_block, joined
from autotok.errors import ChatTemplateError, InputTypeError

_PARTS = frozenset({"system", "conversation", "query"})


def is_turn_template(template: object) -> bool:
    return isinstance(template, Mapping) and bool(template) and template.keys() <= _PARTS


class PaddleFormat(JinjaFormat):
    """Each part is Jinja, and is traced like any template. The messages are plain text, so no form has to be probed."""

    def __init__(self, template: Mapping[str, Any], vocabulary: ChatVocabulary) -> None:
        super().__init__(template, vocabulary)
        self.parts, self.native_dialects = template, {"system"} & set(self.native_dialects)

    def forms_for(self, conversation: Conversation, options: RenderOptions) -> MessageForms:
        return self.forms

    def _compile(self, template: Any) -> Any:
        return _TurnTemplate(template)

    def _with_messages(
        self, inputs: dict[str, Any], messages: list[Any], conversation: Conversation, options: RenderOptions
    ) -> dict[str, Any]:
        context_data = inputs.get("context_data") or {}
        if not isinstance(context_data, dict):
            raise InputTypeError(f"`context_data` has the type {type(context_data).__name__}. Pass a dict.")
        shared = {"is_training": False, **inputs, **context_data}
        if messages[0].get("role") == SYSTEM:
            if "system" not in self.variables:
                raise MessageError(
                    "This chat template has no place for a system message. "
                    "Remove the message, or write {{ system }} in the template's 'system' part."
                )
            shared["system"], messages = messages[0].get("content"), messages[1:]
        if conversation.from_turns and len(messages) % 2 == 0 and not options.continue_final_message:
            if options.adapt_messages:
                raise ContentLost(
                    "the answer in the last turn, which is the query", "Pass role/content messages to keep it"
                )
            messages = messages[:-1]
        return {"turns": _turns(messages), "shared": shared}


class _TurnTemplate:
    has_generation_block = True  # the bot's part is one

    def __init__(self, parts: Mapping[str, Any]) -> None:
        system, turn, query = parts.get("system"), parts.get("conversation"), parts.get("query")
        if not (
            is_turn_template(parts)
            and isinstance(system, str | None)
            and isinstance(query, str | None)
            and (turn is None or (isinstance(turn, list | tuple) and all(isinstance(part, str) for part in turn)))
        ):
            raise ChatTemplateError(
                f"A chat template given as a mapping has wrong keys or values (its keys are {list(parts)}). "
                "Give 'system' and 'query' as text and 'conversation' as a list of the user's and the bot's template."
            )
        self._system = _compile_part(system or "")
        self._turn = [_compile_part(part) for part in turn or ()]
        self._query = _compile_part("{{ query }}" if query is None else query)
        compiled = (self._system, *self._turn, self._query)
        self.names = frozenset({"context_data"}).union(*(part.names for part in compiled))
        self.free_names, self.escapes = self.names, any(part.escapes for part in compiled)
        self.words = frozenset[str]().union(*(part.words for part in compiled))
        self.literal_text = "\0".join(part.literal_text for part in compiled)

    def render(self, inputs: Mapping[str, Any], budget: Budget) -> str:
        turns, shared = inputs["turns"], dict(inputs["shared"])
        pieces = [self._system.render(shared, budget)]
        shared["length"] = len(turns)
        for index, turn in enumerate(turns):
            if "query" in turn:  # as in PaddleNLP, it sees `is_first` and `is_last` of the turn before
                pieces.append(self._query.render({"index": index, **turn, **shared}, budget))
                continue
            if not self._turn:
                raise ChatTemplateError(
                    "This chat template has no 'conversation' part, so it takes one query only. "
                    "Add the part, or pass a single user message."
                )
            shared.update(is_first=index == 0, is_last=index == len(turns) - 1)
            user, *bot = (part.render({"index": index, **turn, **shared}, budget) for part in self._turn)
            pieces += user, in_block(joined("".join(bot), bot), budget)
        budget.require(sum(map(len, pieces)))
        return joined("".join(pieces), pieces)


def _compile_part(text: str) -> CompiledTemplate:
    # Jinja drops one final newline, and this form keeps it.
    return compile_template(text + "\n" if text.endswith("\n") else text)


def _turns(messages: list[Message]) -> list[dict[str, Any]]:
    for index, message in enumerate(messages):
        role = ASSISTANT if index % 2 else USER
        if message.get("role") != role or not isinstance(message.get("content"), str):
            raise MessageError(
                f"This chat template needs a message from the {role} with text content here: {message!r:.80}. "
                "Let user and assistant alternate, starting with the user."
            )
    turns = []
    for asked, answered in zip(messages[::2], messages[1::2], strict=False):
        further = {key: value for key, value in asked.items() if key not in ("role", "content")}
        turns.append(further | {"user": asked["content"], "bot": answered["content"]})
    return [*turns, {"query": messages[-1]["content"]}] if len(messages) % 2 else turns
