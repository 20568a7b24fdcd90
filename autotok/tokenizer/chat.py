"""From conversations to model inputs."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from autotok.batch.keywords import Options, read_options
from autotok.batch.options import choose_truncation
from autotok.core.compiled import Compiled
from autotok.errors import AutotokWarning, InputError
from autotok.files.source import Source

_DROPS_TOOL_CALLS = (
    "The chat template leaves out the tool calls of a message, so a model would learn that reply without them. "
    "Use a template that writes tool calls, or put them into the content."
)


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


def apply_chat_template(compiled: Compiled, conversation: Any, asked: ChatOptions, variables: dict[str, Any]) -> Any:
    from autotok.chat.authorship import drops_tool_calls
    from autotok.chat.inputs import read_conversation
    from autotok.chat.renderer import Renderer
    from autotok.chat.shortening import shortened
    from autotok.core.chat.encoding import INDICES, LABELS, MASKS, ChatEncoder, splits_special_tokens

    wanted = (asked.return_assistant_tokens_mask, asked.return_labels, asked.return_message_indices)
    names = [name for name, is_wanted in zip((MASKS, LABELS, INDICES), wanted, strict=True) if is_wanted]
    if names and not (asked.tokenize and asked.return_dict):
        raise InputError(f"{names[0]} is a column of the result: it needs tokenize and return_dict.")
    if asked.sanitize_control_tokens and not asked.tokenize:
        raise InputError("sanitize_control_tokens needs tokenize: in a text, a forged marker looks like a real one.")
    tokenizer, is_batch = compiled.owner, _is_batch(conversation)
    template = tokenizer.get_chat_template(asked.chat_template, asked.tools)
    renderer = Renderer(
        template, asked.tools, asked.documents, tokenizer.special_tokens_map | variables, asked.template_budget
    )
    for name in variables.keys() - renderer.compiled.names:
        if meant := _argument_like(name):
            message = f"apply_chat_template has no argument {name!r}, and the template does not read it. Use {meant!r}."
            warnings.warn(message, AutotokWarning, stacklevel=3)
    ending = (asked.add_generation_prompt, asked.continue_final_message)
    chats = [read_conversation(chat) for chat in (conversation if is_batch else [conversation])]

    keywords = {name: value for name, value in variables.items() if name in Options._fields}  # as in PaddleNLP
    keywords |= {"padding": asked.padding, "truncation": asked.truncation, "max_length": asked.max_length}
    keywords |= {"add_special_tokens": False, **(asked.tokenizer_kwargs or {})}
    return_tensors = keywords.pop("return_tensors", None) or asked.return_tensors
    if by_turns := keywords["truncation"] == "turns":
        keywords["truncation"] = False
    options = read_options(keywords)
    encoder = partial(ChatEncoder, compiled, renderer, options, asked.sanitize_control_tokens)
    traced = asked.sanitize_control_tokens or splits_special_tokens(tokenizer, options)

    def length_of(chat: list[Any]) -> int:
        return encoder().length(renderer.trace(chat, *ending) if traced else renderer.text(chat, *ending))

    kept: Sequence[list[int]] = ()
    if by_turns and chats:
        limit = _limit_for_turns(tokenizer, options)
        chats, kept = map(list, zip(*(shortened(chat, length_of, limit) for chat in chats), strict=True))
    if asked.tokenize and (names or traced):
        traces = [renderer.trace(chat, *ending) for chat in chats]
        encoding = encoder().encode(traces, names, not is_batch, kept)
        if (MASKS in names or LABELS in names) and any(map(drops_tool_calls, traces)):
            warnings.warn(_DROPS_TOOL_CALLS, AutotokWarning, stacklevel=3)
    else:
        texts = [renderer.text(chat, *ending) for chat in chats]
        if not asked.tokenize:
            return texts if is_batch else texts[0]
        encoding = tokenizer(texts if is_batch else texts[0], **keywords)
    encoding.convert_to_tensors(return_tensors, not is_batch and "overflow_to_sample_mapping" not in encoding)
    return encoding if asked.return_dict else encoding["input_ids"]


@lru_cache(maxsize=256)
def _argument_like(name: str) -> str | None:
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
    from autotok.chat.training import render_turns

    variables = tokenizer.special_tokens_map | variables | {"context_data": context_data}
    system, turns = render_turns(tokenizer.get_chat_template(), conversations, variables)
    ids = partial(tokenizer.encode, add_special_tokens=False)
    opening = {} if system is None else {"system": ids(system)}
    return {**opening, "conversations": [list(map(ids, turn)) for turn in turns]}


def _is_batch(conversation: Any) -> bool:
    """A list of lists is a batch, unless the inner lists are PaddleNLP's [user, bot] turns."""
    first = conversation[0] if isinstance(conversation, list | tuple) and conversation else None
    return isinstance(first, list | tuple) and not (first and isinstance(first[0], str))
