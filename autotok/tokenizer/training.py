"""From conversations to rows to train on, and from a sampled reply to the next prompt."""

from collections.abc import Mapping
from functools import partial
from operator import index
from typing import TYPE_CHECKING, Any

from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.keywords import Options
from autotok.batch.tensors import to_python
from autotok.errors import InputError, InputTypeError
from autotok.tokenizer.chat import ChatOptions, argument_like, chat_encoder, chat_source, sanitizing

if TYPE_CHECKING:
    from autotok.calls.chat.encoding import ChatEncoder
    from autotok.calls.chat.requests import Chat

_RENDERING = ("documents", "chat_template", "adapt_messages", "template_budget")
_OF_OTHER_CALLS = frozenset({*ChatOptions._fields, *Options._fields})


def training_examples(
    tokenizer: Any, conversation: Any, tools: Any, train_on: str, keywords: dict[str, Any]
) -> list[dict[str, list[int]]]:
    from autotok.calls.chat import examples
    from autotok.chat.dialects import is_batch

    if is_batch(conversation):
        raise InputError("training_examples takes one conversation, and this is a batch. Call it for each.")
    encoder, chat = _read(tokenizer, "training_examples", conversation, tools, keywords)
    return examples.training_examples(encoder, chat, train_on)


def bridge_to_next_turn(
    tokenizer: Any,
    prompt_ids: Any,
    completion_ids: Any,
    new_messages: Any,
    tools: Any,
    history: Any,
    return_tensors: str | None,
    keywords: dict[str, Any],
) -> BatchEncoding:
    from autotok.calls.chat.bridge import Rollout, bridge

    prompt, completion = _ids(prompt_ids, "prompt_ids"), _ids(completion_ids, "completion_ids")
    if not prompt:
        raise InputError("prompt_ids is empty. Make the first prompt with apply_chat_template.")
    if "system" in keywords and history is None:
        raise InputError("The system prompt is in prompt_ids already. Leave out `system`.")
    earlier = None
    if history is not None:
        earlier = _read(tokenizer, "bridge_to_next_turn", history, tools, keywords)[1].conversation
        tools, keywords = earlier.tools, {name: value for name, value in keywords.items() if name != "system"}
    encoder, chat = _read(tokenizer, "bridge_to_next_turn", new_messages, tools, keywords)

    decode = partial(tokenizer.decode, clean_up_tokenization_spaces=False)

    def parse(end_of_prompt: list[int]) -> Any:
        return tokenizer.parse_response(completion, prefix=end_of_prompt, tools=chat.conversation.tools)

    rollout = Rollout(prompt, completion, decode, parse, earlier.messages if earlier else None)
    ids = bridge(tokenizer._compiled, encoder, chat, rollout)
    return BatchEncoding({"input_ids": ids, "attention_mask": [1] * len(ids)}, None, return_tensors, True)


def _read(
    tokenizer: Any, method: str, conversation: Any, tools: Any, keywords: Mapping[str, Any]
) -> tuple["ChatEncoder", "Chat"]:
    from autotok.calls.chat.requests import RenderArguments, read_chat

    variables = dict(keywords)
    sanitize = sanitizing(tokenizer, variables.pop("sanitize_control_tokens", None))
    arguments = RenderArguments(tools, **{name: variables.pop(name) for name in _RENDERING if name in variables})
    chat = read_chat(chat_source(tokenizer), conversation, arguments, variables)
    for name in variables:
        if name in _OF_OTHER_CALLS:
            raise InputError(f"{method} decides the whole of its result, and has no argument {name!r}. Leave it out.")
        if name not in chat.format.variables and (meant := argument_like(name)):
            raise InputError(f"{method} has no argument {name!r}, and the template does not read it. Use {meant!r}.")
    return chat_encoder(tokenizer, Options(add_special_tokens=False), sanitize), chat


def _ids(given: Any, name: str) -> list[int]:
    fix = "Pass the ids of one sequence, such as encoding['input_ids'] or output[0]."
    if isinstance(given, str | bytes | Mapping):
        raise InputTypeError(f"{name} has the type {type(given).__name__}. {fix}")
    try:
        return list(map(index, to_python(given) if hasattr(given, "shape") else given))
    except TypeError:
        raise InputTypeError(f"{name} is no flat list of whole numbers. {fix}") from None
