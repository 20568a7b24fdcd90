"""A template with everything that it is given but the conversation."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import isroutine
from typing import Any, NamedTuple

from autotok.chat import sources
from autotok.chat.continuation import cut_at_mark, mark_final_text
from autotok.chat.errors import TemplateFailure, TemplateLimitError
from autotok.chat.inputs import (
    as_messages,
    read_documents,
    read_tools,
    read_variables,
    with_reasoning_aliases,
    without_none,
)
from autotok.chat.sandbox.budget import Budget
from autotok.chat.sandbox.dialect import StrftimeNow
from autotok.chat.sandbox.following import follow
from autotok.chat.sandbox.template import CompiledTemplate, compile_template
from autotok.chat.sandbox.traced import Run, runs_of
from autotok.chat.turns import TurnTemplate
from autotok.errors import InputError
from autotok.memo import lazy


class Trace(NamedTuple):
    """A conversation as text, with the source of each stretch that the caller supplied."""

    text: str
    runs: tuple[Run, ...]
    messages: list[dict[str, Any]]
    prompted: bool  # it ends with the generation prompt
    continued: bool  # it ends inside the last message


class Renderer:
    def __init__(
        self,
        template: str | Mapping[str, Any],
        tools: Any = None,
        documents: Any = None,
        variables: Mapping[str, Any] | None = None,
        budget: float = 1,
    ) -> None:
        if isinstance(budget, bool) or not isinstance(budget, int | float) or not budget > 0:
            raise InputError(f"template_budget multiplies the limits, so it is a number above 0, not {budget!r}.")
        self.template, self.budget = template, budget
        self.tools, self.documents = read_tools(tools), read_documents(documents)
        self.variables = read_variables(variables or {})
        self.compiled: CompiledTemplate | TurnTemplate
        self.compiled = TurnTemplate(template) if isinstance(template, Mapping) else compile_template(template)
        self._now = StrftimeNow()

    def text(self, conversation: list[Any], prompt: bool = False, continued: bool | str = False) -> str:
        """The text of a conversation from `read_conversation`."""
        return str.__str__(self._render(conversation, prompt, continued, False))

    def trace(self, conversation: list[Any], prompt: bool = False, continued: bool | str = False) -> Trace:
        """The same text from the same single pass, with its sources."""
        text = self._render(conversation, prompt, continued, True)
        messages = as_messages(conversation, split_dicts=isinstance(self.compiled, TurnTemplate))
        return Trace(str.__str__(text), runs_of(text), messages, prompt, bool(continued))

    def _render(self, items: list[Any], prompt: bool, continued: bool | str, tracing: bool) -> str:
        if continued and prompt:
            raise InputError(
                "add_generation_prompt starts a new message and continue_final_message extends the last. Pass only one."
            )
        compiled = self.compiled
        if continued or isinstance(compiled, CompiledTemplate):
            items = with_reasoning_aliases(as_messages(items), compiled.words)
        elif tracing:
            as_messages(items)  # its errors name the item that is wrong
        if tracing:
            items = sources.trace_conversation(items, compiled.words)
        if continued:
            items, final_text = mark_final_text(items, continued if isinstance(continued, str) else "content")
        given = self._traced_inputs if tracing else self._inputs
        inputs = {**given, "add_generation_prompt": bool(prompt)}

        def run(items: list[Any]) -> str:
            if isinstance(compiled, TurnTemplate):
                variables = compiled.read(items, inputs)
            else:
                variables = {**inputs, "messages": items}
            return compiled.render(variables, Budget(variables, len(items), self.budget, tracing or bool(continued)))

        text = _with_or_without_none(run, items) if isinstance(compiled, CompiledTemplate) else run(items)
        return cut_at_mark(text, final_text) if continued else text

    @property
    def _inputs(self) -> dict[str, Any]:
        return {"strftime_now": self._now, **self.variables, "tools": self.tools, "documents": self.documents}

    @lazy
    def _traced_inputs(self) -> dict[str, Any]:
        inputs = self._inputs
        for name, value in self.variables.items():
            if isroutine(value):
                inputs[name] = _following(value)
            elif not name.endswith(("_token", "_tokens")):  # those are the tokenizer's, for the template to write
                inputs[name] = sources.trace(value, sources.VARIABLE)
        return inputs | {name: sources.trace(inputs[name], sources.GIVEN) for name in ("tools", "documents")}


def _with_or_without_none(run: Callable[[list[Any]], str], messages: list[dict[str, Any]]) -> str:
    """Most templates fail on a field that is None, or print it. Some need `content` as None, and some as text."""
    lean = without_none(messages)
    try:
        return run(lean)
    except TemplateFailure as failure:
        if lean is not messages and not isinstance(failure, TemplateLimitError):
            kept = without_none(messages, keep="content")
            blank = [{key: "" if value is None else value for key, value in message.items()} for message in kept]
            for fallback in (kept, messages, blank):
                with suppress(TemplateFailure):
                    return run(fallback)
        raise


def _following(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the caller's, whose result comes from whatever its arguments came from."""
    return lambda *args, **kwargs: follow("", None, function(*args, **kwargs), args, kwargs)
