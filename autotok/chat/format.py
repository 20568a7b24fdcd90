"""The one object that knows a model's chat format. Masks, sanitizing, stop tokens and reply parsing all ask it."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from autotok.chat.conversation import REASONING, REASONING_FIELDS, Conversation
from autotok.chat.errors import ContentLost
from autotok.chat.forms import MessageForms
from autotok.chat.inputs import read_variables
from autotok.chat.losses import check_nothing_lost
from autotok.chat.prompt import CONTENT, FIELD, MessageSpan, Prompt
from autotok.errors import InputError
from autotok.memo import lazy

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class ChatVocabulary(NamedTuple):
    """What a format may know of the tokenizer."""

    special_tokens: Mapping[str, Any] = _NOTHING  # by role, as in `special_tokens_map`
    added_tokens: frozenset[str] = frozenset()
    stop_tokens: tuple[str, ...] = ()  # those of the model's generation config


class RenderOptions(NamedTuple):
    """A format that is code reads only the first two."""

    add_generation_prompt: bool = False
    variables: Mapping[str, Any] = _NOTHING  # the caller's further keywords
    continue_final_message: bool | str = False
    adapt_messages: bool = True
    template_budget: float = 1
    # How much the caller needs to know of who wrote what. A format may always give more.
    spans: Literal["none", "approximate", "exact"] = "exact"


class ChatFormat:
    """Turns a conversation into a prompt. A subclass writes `render`, and names its tokens.

    stop_tokens: those that end an answer or a tool call.
    turn_tokens: those that open and close turns. In a message they are ordinary text.
    control_tokens: its other markers, such as those of reasoning and tool calls.
    variables: the keywords that it reads, such as "enable_thinking".
    forms: the form in which it wants messages.
    sanitizes_all: by default, no control token in a message is one, as with `sanitize_control_tokens=True`.
    """

    stop_tokens: Sequence[str] = ()
    turn_tokens: Collection[str] = ()
    control_tokens: Collection[str] = ()
    variables: Collection[str] = ()
    forms = MessageForms()
    sanitizes_all = False
    takes_raw_messages = False  # whether `adapt_messages=False` leaves the messages alone, or only skips the check
    native_dialects: Collection[str] = ()  # whose messages it reads as they are; "system" if it has that variable

    def __init__(self, vocabulary: ChatVocabulary, settings: Mapping[str, Any] = _NOTHING) -> None:
        """`settings` are the tokenizer's `chat_format_settings`."""
        self.vocabulary, self.settings = vocabulary, settings

    def render(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        """Write the messages with a `PromptBuilder`. Raise `ChatTemplateError` for what the format cannot express."""
        raise NotImplementedError

    def response_template(self) -> dict[str, Any] | None:
        """How to read a reply. With None, that is derived from replies that `render` writes."""
        return None

    # What the rest of autotok calls

    def prompt(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        """`render`, with the messages in the format's own form, and an error for whatever it leaves out."""
        if not options.adapt_messages and self.takes_raw_messages:
            return self.render_to_the_end(conversation, options)
        forms = self.forms_for(conversation, options)
        prompt = self.render_to_the_end(forms.adapt(conversation), options._replace(spans="exact"))
        if options.adapt_messages:
            check_nothing_lost(_as_checked(prompt, options), forms, self.literal_text)
        return prompt

    def unchecked_prompt(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        """As `prompt`, but without an error for what the format leaves out."""
        if options.adapt_messages or not self.takes_raw_messages:
            conversation = self.forms_for(conversation, options).adapt(conversation)
        return self.render(conversation, options)

    def forms_for(self, conversation: Conversation, options: RenderOptions) -> MessageForms:
        return self.forms

    def render_to_the_end(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        """`render`, which with `continue_final_message` ends where the last message's text does."""
        if not (field := options.continue_final_message):
            return self.render(conversation, options)
        name = REASONING if field in REASONING_FIELDS else field if isinstance(field, str) else "content"
        *earlier, final = conversation.messages
        if not isinstance(final.get(name), str):
            raise nothing_to_continue(name)
        stand_in = "" if final[name].strip() else "0"  # a format may refuse or skip an empty text
        prompt = self.render(
            conversation._replace(messages=[*earlier, final | {name: final[name] + stand_in}]), options
        )
        wanted = (len(earlier), CONTENT if name == "content" else FIELD)
        if not (ends := [end for start, end, source in prompt.runs if source[:2] == wanted and start < end]):
            raise ContentLost(f"the {name} of the last message, which was to be continued", "Continue another field")
        end = ends[-1 if name == "content" else 0] - len(stand_in)
        turns = [
            MessageSpan(start, min(stop, end), index) for start, stop, index in prompt.assistant_turns() if start < end
        ]
        return prompt.cut(0, end)._replace(conversation=conversation, find_turns=lambda _: turns)

    @lazy
    def turn_endings(self) -> Sequence[Sequence[str]]:
        """For each of `stop_tokens`, the markers that stand together with it. Generation may stop at any of them."""
        return [[token] for token in self.stop_tokens]

    @lazy
    def literal_text(self) -> str:
        """The markers and words that the format spells out, with a zero character between them."""
        return "\0".join([*self.turn_tokens, *self.stop_tokens, *self.control_tokens])

    @lazy
    def reasoning_fields(self) -> Sequence[str]:
        """The keys of a message under which it may read reasoning."""
        return (REASONING,)

    @lazy
    def reasoning_switches(self) -> Sequence[str]:
        """Its variables that turn reasoning on and off."""
        return [name for name in ("enable_thinking", "thinking") if name in self.variables]


def read_options(
    add_generation_prompt: bool,
    variables: Mapping[str, Any],
    continue_final_message: bool | str,
    adapt_messages: bool,
    template_budget: float,
) -> RenderOptions:
    if continue_final_message and add_generation_prompt:
        raise InputError(
            "add_generation_prompt starts a new message and continue_final_message extends the last. Pass only one."
        )
    if isinstance(template_budget, bool) or not isinstance(template_budget, (int, float)) or not template_budget > 0:
        raise InputError(f"template_budget multiplies the limits, so it is a number above 0, not {template_budget!r}.")
    variables = read_variables(variables) if variables else _NOTHING
    return RenderOptions(
        add_generation_prompt, variables, continue_final_message, adapt_messages, template_budget, "approximate"
    )


def nothing_to_continue(field: str) -> InputError:
    return InputError(
        f"continue_final_message found no text under {field!r} in the last message. "
        "End the conversation with a message that has text, or use add_generation_prompt."
    )


def _as_checked(prompt: Prompt, options: RenderOptions) -> Prompt:
    """The caller has asked for a prompt that ends inside the last message, so the rest of that one is not lost."""
    if not options.continue_final_message:
        return prompt
    conversation = prompt.conversation
    return prompt._replace(conversation=conversation._replace(messages=conversation.messages[:-1]))
