"""The chat format of a Jinja template."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from inspect import isroutine
from typing import Any

from autotok.chat import prompt as parts
from autotok.chat.conversation import ASSISTANT, SYSTEM, USER, Conversation
from autotok.chat.format import ChatFormat, ChatVocabulary, RenderOptions
from autotok.chat.forms import MessageForms
from autotok.chat.jinja import sources
from autotok.chat.jinja.analysis.authorship import generation_blocks, located_turns
from autotok.chat.jinja.analysis.forms import ProbedForms
from autotok.chat.jinja.analysis.framing import Framing
from autotok.chat.jinja.analysis.tokens import turn_endings, turn_tokens
from autotok.chat.jinja.continuation import cut_at_mark, mark_final_text
from autotok.chat.jinja.sandbox.budget import Budget
from autotok.chat.jinja.sandbox.dialect import StrftimeNow
from autotok.chat.jinja.sandbox.following import follow
from autotok.chat.jinja.sandbox.template import compile_template
from autotok.chat.jinja.sandbox.traced import runs_of
from autotok.chat.probes import DOCUMENTS, TOOLS, Prober
from autotok.chat.prompt import NO_MESSAGE, MessageSpan, Prompt, Provenance
from autotok.memo import lazy

_REMEMBERED = 64  # sets of variables
_REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning", "thought", "tool_plan")
_STANDARD_ROLES = {f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")}
_EXACT_LENGTHS = 8  # messages; longer dialogues share what is known of one about as long
_HEAD = 32  # characters; `find` first reads all that it is to look for, which takes longer than the search


class _Analysis:
    """What is known of the template under one set of variables, with or without tools and documents."""

    def __init__(self, prober: Prober, words: Collection[str]) -> None:
        self.framing = Framing(prober)
        self.forms = ProbedForms(prober._replace(options=prober.options._replace(adapt_messages=False)), words)
        # The shapes of dialogue that a trace has shown it to write whole, and whether their messages needed adapting.
        self.whole_dialogues: dict[object, bool] = {}


class JinjaFormat(ChatFormat):
    takes_raw_messages = True

    def __init__(self, template: Any, vocabulary: ChatVocabulary) -> None:
        super().__init__(vocabulary)
        self.compiled = self._compile(template)
        self.variables, self.literal_text = self.compiled.names, self.compiled.literal_text
        words = self.compiled.words
        self.reasoning_fields = [field for field in _REASONING_FIELDS if field in words]
        native = {
            "sharegpt": words >= {"from", "value"} and "content" not in words,
            "anthropic": "tool_use" in words and "tool_calls" not in words,
            "paddle": words >= {"user", "bot"} and "content" not in words,
            "system": "system" in self.compiled.free_names,
        }
        self.native_dialects = {dialect for dialect, is_read in native.items() if is_read}
        self._analyses: dict[object, _Analysis] = {}

    @lazy
    def stop_tokens(self) -> Sequence[str]:  # type: ignore[override]
        return [ending[-1] for ending in self.turn_endings]

    @lazy
    def turn_endings(self) -> Sequence[Sequence[str]]:
        # A template for tool use may fail without tools.
        return turn_endings(self._default_framing(False)) or turn_endings(self._default_framing(True))

    @lazy
    def turn_tokens(self) -> Collection[str]:  # type: ignore[override]
        return turn_tokens(self._default_framing(False), self._default_framing(True))

    def prompt(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        """A trace takes up to twice as long, so a plain dialogue gets one only the first time that its shape comes."""
        shape = None if options.spans == "exact" else _dialogue_shape(conversation, options)
        if shape is None or (options.spans == "none" and not options.adapt_messages):
            return super().prompt(conversation, options)
        analysis = self._analysis(conversation, options)
        needs_adapting = options.adapt_messages and analysis.whole_dialogues.get(shape)
        if needs_adapting is not None:
            adapted = analysis.forms.adapt(conversation) if needs_adapting else conversation
            text = self._run(adapted, options, False)
            if (runs := _found_in_order(conversation, text)) is not None:
                return Prompt(text, runs, adapted, self._turn_finder(options), is_exact=False)
        prompt = super().prompt(conversation, options)
        if options.adapt_messages and _shows_every_message(prompt):
            analysis.whole_dialogues[shape] = prompt.conversation.messages != conversation.messages
        return prompt

    def forms_for(self, conversation: Conversation, options: RenderOptions) -> MessageForms:
        return self._analysis(conversation, options).forms

    def framing(self, conversation: Conversation, options: RenderOptions) -> Framing:
        return self._analysis(conversation, options).framing

    def render(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        follows = not self.compiled.escapes  # strings cannot be followed through {% autoescape %}
        text = self._run(conversation, options, options.spans != "none" and follows)
        if follows or options.spans == "none":
            runs = runs_of(text)
        else:
            runs = ((0, len(text), Provenance(NO_MESSAGE, parts.UNKNOWN)),)
        return Prompt(str.__str__(text), runs, conversation, self._turn_finder(options), variables=options.variables)

    render_to_the_end = render

    def _compile(self, template: Any) -> Any:
        return compile_template(template)

    def _run(self, conversation: Conversation, options: RenderOptions, tracing: bool) -> str:
        messages, field = conversation.messages, options.continue_final_message
        inputs = {"strftime_now": StrftimeNow(), **self.vocabulary.special_tokens, **options.variables}
        inputs["tools"], inputs["documents"] = conversation.tools, conversation.documents
        inputs["add_generation_prompt"] = bool(options.add_generation_prompt)
        if tracing:
            messages = sources.trace_messages(messages, self.compiled.words)
            inputs |= self._traced_inputs(conversation, options)
        if field:
            messages, final_text = mark_final_text(messages, field if isinstance(field, str) else "content")
        variables = self._with_messages(inputs, messages, conversation, options)
        budget = Budget(variables, len(messages), options.template_budget, tracing or bool(field))
        text: str = self.compiled.render(variables, budget)
        return cut_at_mark(text, final_text) if field else text

    def _with_messages(
        self, inputs: dict[str, Any], messages: list[Any], conversation: Conversation, options: RenderOptions
    ) -> dict[str, Any]:
        inputs["messages"] = messages
        return inputs

    def _traced_inputs(self, conversation: Conversation, options: RenderOptions) -> dict[str, Any]:
        inputs = {
            "tools": sources.trace(conversation.tools, Provenance(NO_MESSAGE, parts.TOOLS)),
            "documents": sources.trace(conversation.documents, Provenance(NO_MESSAGE, parts.DOCUMENTS)),
        }
        for name, value in options.variables.items():
            if isroutine(value):
                inputs[name] = _following(value)
            elif name not in _STANDARD_ROLES and name not in self.vocabulary.special_tokens:
                inputs[name] = sources.trace(value, Provenance(NO_MESSAGE, parts.VARIABLE))
        return inputs

    def _turn_finder(self, options: RenderOptions) -> Callable[[Prompt], list[MessageSpan]]:
        """The template's {% generation %} blocks if it has any, and otherwise what the model would have written."""
        if self.compiled.has_generation_block:
            return generation_blocks
        return lambda prompt: located_turns(prompt, options, self.framing(prompt.conversation, options))

    def _default_framing(self, with_tools: bool) -> Framing:
        return self.framing(Conversation([], TOOLS if with_tools else None), RenderOptions())

    def _analysis(self, conversation: Conversation, options: RenderOptions) -> _Analysis:
        # A variable that the template never names cannot change it, and may differ in every call.
        given = options.variables
        used = {name: given[name] for name in given if name in self.variables or name == "eos_token"} if given else {}
        key = (
            repr(used) if used else "",
            bool(conversation.tools),
            bool(conversation.documents),
            options.template_budget,
        )
        if (analysis := self._analyses.get(key)) is None:
            if len(self._analyses) >= _REMEMBERED:
                self._analyses.clear()
            probing = RenderOptions(variables=used, template_budget=options.template_budget)
            prober = Prober(
                self, probing, TOOLS if conversation.tools else None, DOCUMENTS if conversation.documents else None
            )
            analysis = self._analyses[key] = _Analysis(prober, self.compiled.words)
        return analysis


def _dialogue_shape(conversation: Conversation, options: RenderOptions) -> object:
    """None unless the user and the assistant take turns in plain text, and no other text of the caller's is there."""
    messages = conversation.messages
    if conversation.tools or conversation.documents or options.continue_final_message or conversation.from_turns:
        return None
    for value in options.variables.values():
        if value is not None and not isinstance(value, int | float):
            return None
    has_system = messages[0].get("role") == SYSTEM
    for index, message in enumerate(messages, -has_system):
        role = SYSTEM if index < 0 else ASSISTANT if index % 2 else USER
        if len(message) != 2 or message.get("role") != role or type(message.get("content")) is not str:
            return None
    count = len(messages)
    length = count if count <= _EXACT_LENGTHS else (count.bit_length(), count % 2)
    return has_system, length, bool(options.add_generation_prompt)


def _shows_every_message(prompt: Prompt) -> bool:
    """An empty message is not lost where it is left out, and so proves nothing."""
    written = {source.message for start, end, source in prompt.runs if prompt.text[start:end].strip()}
    return written.issuperset(range(len(prompt.conversation.messages)))


def _found_in_order(conversation: Conversation, text: str) -> list[parts.Run] | None:
    """Where the text has each message as it was given, if it has them all."""
    runs, done = [], 0
    for index, message in enumerate(conversation.messages):
        content = message["content"].strip()
        start = max(text.find(content[:_HEAD], done), done)
        if not text.startswith(content, start) and (start := text.find(content, done)) < 0:
            return None
        done = start + len(content)
        runs.append((start, done, _content_source(index)))
    return runs


@lru_cache(maxsize=1024)
def _content_source(index: int) -> Provenance:
    return Provenance(index, parts.CONTENT)


def _following(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the caller's, whose result comes from whatever its arguments came from."""
    return lambda *args, **kwargs: follow("", None, function(*args, **kwargs), args, kwargs)
