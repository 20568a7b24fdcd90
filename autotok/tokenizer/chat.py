"""From conversations to model inputs."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from autotok.batch.keywords import Options, read_options
from autotok.batch.options import choose_truncation
from autotok.errors import AutotokWarning, ChatTemplateError, InputError
from autotok.files.source import Source

if TYPE_CHECKING:
    from autotok.calls.chat.encoding import ChatEncoder
    from autotok.calls.chat.formats import ChatSource


class ChatOptions(NamedTuple):
    """The arguments of `apply_chat_template`, in its order."""

    tools: Any
    documents: Any
    chat_template: str | None
    add_generation_prompt: bool
    continue_final_message: bool | str
    tokenize: bool
    padding: bool | str
    truncation: bool | str
    max_length: int | None
    return_tensors: str | None
    return_dict: bool
    return_assistant_tokens_mask: bool
    tokenizer_kwargs: Mapping[str, Any] | None
    return_labels: bool
    return_message_indices: bool
    sanitize_control_tokens: bool | None
    adapt_messages: bool
    template_budget: float
    train_on: str = "all"


def apply_chat_template(tokenizer: Any, conversation: Any, asked: ChatOptions, variables: dict[str, Any]) -> Any:
    from autotok.calls.chat import encoding as chat_encoding
    from autotok.calls.chat.requests import RenderArguments, read_chat, read_chats
    from autotok.chat.dialects import is_batch

    source, single = chat_source(tokenizer), not is_batch(conversation)
    columns = {
        chat_encoding.MASKS: asked.return_assistant_tokens_mask,
        chat_encoding.LABELS: asked.return_labels,
        chat_encoding.INDICES: asked.return_message_indices,
    }
    names = [name for name, is_wanted in columns.items() if is_wanted]
    if names and not (asked.tokenize and asked.return_dict):
        raise InputError(f"{names[0]} is a column of the result: it needs tokenize and return_dict.")
    if asked.train_on != "all" and not asked.return_labels:
        raise InputError("train_on chooses the replies that get labels. Pass return_labels=True.")
    if asked.sanitize_control_tokens and not asked.tokenize:
        raise InputError("sanitize_control_tokens needs tokenize: in a text, a forged marker looks like a real one.")
    arguments = RenderArguments(
        tools=asked.tools,
        documents=asked.documents,
        chat_template=asked.chat_template,
        add_generation_prompt=asked.add_generation_prompt,
        continue_final_message=asked.continue_final_message,
        adapt_messages=asked.adapt_messages,
        template_budget=asked.template_budget,
    )
    if single:
        chats = [read_chat(source, conversation, arguments, variables)]
    else:
        chats = read_chats(source, conversation, arguments, variables)
    for name in variables:
        if chats and name not in chats[0].format.variables and (meant := argument_like(name)):
            message = f"apply_chat_template has no argument {name!r}, and the template does not read it. Use {meant!r}."
            warnings.warn(message, AutotokWarning, stacklevel=3)

    keywords = {name: value for name, value in variables.items() if name in Options._fields}  # as in PaddleNLP
    keywords |= {"padding": asked.padding, "truncation": asked.truncation, "max_length": asked.max_length}
    keywords |= {"add_special_tokens": False, **(asked.tokenizer_kwargs or {})}
    return_tensors = keywords.pop("return_tensors", None) or asked.return_tensors
    if by_turns := keywords["truncation"] == "turns":
        keywords["truncation"] = False
    options = read_options(keywords)
    encoder = chat_encoder(tokenizer, options, sanitizing(tokenizer, asked.sanitize_control_tokens))
    if by_turns:
        chats = [encoder.shortened(chat, _limit_for_turns(tokenizer, options), asked.return_labels) for chat in chats]
    if not asked.tokenize:
        return encoder.text(chats[0]) if single else list(map(encoder.text, chats))
    encoding = encoder.encode(chats, names, single, asked.train_on)
    if return_tensors is not None:
        encoding.convert_to_tensors(return_tensors, single and "overflow_to_sample_mapping" not in encoding)
    return encoding if asked.return_dict else encoding["input_ids"]


def warm_up(tokenizer: Any) -> None:
    """Compiles and probes the chat format by one short chat."""
    if not (tokenizer.chat_template or tokenizer.chat_format):
        return
    with suppress(ChatTemplateError, InputError):  # a call that fails so says why
        forged = " ".join(["Hi", *tokenizer.all_special_tokens[:3]])
        chat = [{"role": "user", "content": forged}, {"role": "assistant", "content": "Hello"}]
        tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True, verbose=False)


def chat_source(tokenizer: Any) -> "ChatSource":
    from autotok.calls.chat.formats import ChatSource

    in_code = tokenizer.chat_format, tokenizer.chat_format_settings
    return ChatSource(tokenizer._compiled, tokenizer.chat_template, tokenizer.get_chat_template, *in_code)


def chat_encoder(tokenizer: Any, options: Options, sanitize: bool | None) -> "ChatEncoder":
    from autotok.calls.chat.control import Policy
    from autotok.calls.chat.encoding import ChatEncoder

    split = tokenizer.split_special_tokens if options.split_special_tokens is None else options.split_special_tokens
    policy, listed = None, tokenizer.chat_control_tokens
    if sanitize is not False or split:
        if listed is not None and not isinstance(listed, list | tuple | set | frozenset):
            raise InputError(f"chat_control_tokens is a list of tokens or None, not {listed!r:.60}.")
        policy = Policy(sanitize, bool(split), None if listed is None else tuple(map(str, listed)))
    # The template's own tokens always stay whole. The policy splits those in the messages.
    plan = tokenizer._plan_call(options._replace(split_special_tokens=False) if split else options)
    return ChatEncoder(tokenizer._compiled, plan, tokenizer, options, policy)


def sanitizing(tokenizer: Any, asked: object) -> bool | None:
    value = tokenizer.sanitize_control_tokens if asked is None else asked
    if value not in (None, True, False):
        raise InputError(f"sanitize_control_tokens is True, False or None, not {value!r:.60}.")
    return None if value is None else bool(value)


@lru_cache(maxsize=256)
def argument_like(name: str) -> str | None:
    """Any keyword may be a variable, so a misspelt `sanitize_control_tokens` would otherwise go unnoticed."""
    from difflib import get_close_matches

    return None if name in Options._fields else next(iter(get_close_matches(name, ChatOptions._fields, 1, 0.85)), None)


def _limit_for_turns(tokenizer: Any, options: Options) -> int:
    if options.return_overflowing_tokens:
        raise InputError('truncation="turns" drops messages, and has no overflowing tokens. Use truncation=True.')
    plan = choose_truncation(True, False, options.max_length, tokenizer.model_max_length, 0, "left")
    if plan is None:
        raise InputError('truncation="turns" needs a limit, and there is no model_max_length. Pass max_length.')
    return plan.length


def read_chat_template(given: str | os.PathLike[str] | Mapping[str, Any]) -> Any:
    if isinstance(given, Mapping):
        return dict(given)
    if isinstance(given, str) and not os.path.isfile(given):
        return given
    content = Source.read(given).json()
    return content.get("chat_template", content)


def encode_chat_inputs(
    tokenizer: Any,
    conversations: Sequence[Sequence[str]],
    context_data: Mapping[str, Any] | None,
    variables: dict[str, Any],
) -> dict[str, Any]:
    """PaddleNLP's form for training: `conversations` has the user's and the bot's ids of each [user, bot] turn."""
    from autotok.calls.chat.requests import RenderArguments, read_chat
    from autotok.chat.turn_pairs import turn_pairs

    variables = {**variables, "context_data": context_data}
    header_is_users = variables.pop("add_generation_prompt", None) in (None, True)
    sanitize = sanitizing(tokenizer, variables.pop("sanitize_control_tokens", None))
    own = ("tools", "documents", "adapt_messages", "template_budget")
    arguments = RenderArguments(**{name: variables.pop(name) for name in own if name in variables})
    chat = read_chat(chat_source(tokenizer), conversations, arguments, variables)
    prompt, system_end, ends = turn_pairs(chat.format, chat.conversation, chat.options, header_is_users)
    encoder = chat_encoder(tokenizer, Options(add_special_tokens=False), sanitize)
    system, *parts = encoder.pieces(chat, prompt, [system_end or 0, *ends])
    opening = {} if system_end is None else {"system": system}
    return {**opening, "conversations": [parts[at : at + 2] for at in range(0, len(parts), 2)]}
