"""PaddleNLP's form of template: one part for the system text, two for each finished turn and one for the query."""

import warnings
from collections.abc import Mapping
from typing import Any

from autotok.chat.inputs import read_turn
from autotok.chat.sandbox.budget import Budget
from autotok.chat.sandbox.template import CompiledTemplate, compile_template
from autotok.chat.sandbox.traced import in_block, joined
from autotok.errors import AutotokWarning, ChatTemplateError, InputError, InputTypeError

_PARTS = frozenset({"system", "conversation", "query"})


def is_turn_template(template: object) -> bool:
    return isinstance(template, Mapping) and bool(template) and template.keys() <= _PARTS


class TurnTemplate:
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
        self.free_names = self.names
        self.words = frozenset[str]().union(*(part.words for part in compiled))
        self.literal_text = "\0".join(part.literal_text for part in compiled)

    def read(self, conversation: list[Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        """The input of `render`, from messages or turns."""
        context_data = variables.get("context_data") or {}
        if not isinstance(context_data, dict):
            raise InputTypeError(f"`context_data` has the type {type(context_data).__name__}. Pass a dict.")
        shared = {"is_training": False, **variables, **context_data}
        if not (isinstance(conversation[0], dict) and "role" in conversation[0]):
            return {"turns": _from_turns(conversation), "shared": shared}
        if conversation[0]["role"] == "system":
            if "system" not in self.names:
                raise InputError(
                    "This chat template has no place for a system message. "
                    "Remove the message, or write {{ system }} in the template's 'system' part."
                )
            shared["system"], conversation = conversation[0].get("content"), conversation[1:]
        return {"turns": _from_messages(conversation), "shared": shared}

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


def _from_turns(conversation: list[Any]) -> list[dict[str, Any]]:
    turns = []
    for index, turn in enumerate(conversation[:-1]):
        if not isinstance(turn, dict):
            turn = dict(zip(("user", "bot"), read_turn(turn, index, is_last=False), strict=True))
        turns.append(turn)
    query, answer = read_turn(conversation[-1], len(turns), is_last=True)
    if answer is not None:
        warnings.warn(
            "The last turn is the query, so its answer is left out. Pass role/content messages to keep it.",
            AutotokWarning,
            stacklevel=7,
        )
    return [*turns, {"query": query}]


def _from_messages(messages: list[Any]) -> list[dict[str, Any]]:
    for index, message in enumerate(messages):
        role = "assistant" if index % 2 else "user"
        if not (isinstance(message, dict) and message.get("role") == role and isinstance(message.get("content"), str)):
            raise InputError(
                f"This chat template needs a message from the {role} with text content here: {message!r:.80}. "
                "Let user and assistant alternate, starting with the user."
            )
    texts = [message["content"] for message in messages]
    turns = [{"user": user, "bot": bot} for user, bot in zip(texts[::2], texts[1::2], strict=False)]
    return [*turns, {"query": texts[-1]}] if len(texts) % 2 else turns
