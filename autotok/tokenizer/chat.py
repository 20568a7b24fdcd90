"""From conversations to model inputs."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from autotok.batch.alignment import Encoding
from autotok.batch.keywords import Options
from autotok.errors import InputError
from autotok.files.source import Source


def apply_chat_template(
    tokenizer: Any,
    conversation: Any,
    tools: Any,
    documents: Any,
    chat_template: str | None,
    add_generation_prompt: bool,
    continue_final_message: bool | str,
    tokenize: bool,
    padding: bool | str,
    truncation: bool | str,
    max_length: int | None,
    return_tensors: str | None,
    return_dict: bool,
    return_assistant_tokens_mask: bool,
    tokenizer_kwargs: Mapping[str, Any] | None,
    variables: dict[str, Any],
) -> Any:
    """Render and encode one conversation or a batch. Further keywords are variables of the template."""
    from autotok.chat import render_chat

    if return_assistant_tokens_mask and not (tokenize and return_dict):
        raise InputError("The assistant mask is a column of the result: it needs tokenize and return_dict.")
    template, batch = tokenizer.get_chat_template(chat_template, tools), _is_batch(conversation)
    rendered = [
        render_chat(
            template,
            messages,
            tools=tools,
            documents=documents,
            add_generation_prompt=add_generation_prompt,
            continue_final_message=continue_final_message,
            want_spans=return_assistant_tokens_mask,
            variables=tokenizer.special_tokens_map | variables,
        )
        for messages in (conversation if batch else [conversation])
    ]
    text = [chat.text for chat in rendered] if batch else rendered[0].text
    if not tokenize:
        return text
    keywords = {name: value for name, value in variables.items() if name in Options._fields}  # as in PaddleNLP
    keywords |= {
        "add_special_tokens": False,
        "padding": padding,
        "truncation": truncation,
        "max_length": max_length,
    }
    keywords |= tokenizer_kwargs or {}
    return_tensors = keywords.pop("return_tensors", None) or return_tensors
    encoding = tokenizer(text, **keywords)
    flat = not batch and "overflow_to_sample_mapping" not in encoding
    if return_assistant_tokens_mask:
        samples = encoding.get("overflow_to_sample_mapping", range(len(rendered)))
        masks = [_mask(encoding[row], rendered[sample].assistant_spans) for row, sample in enumerate(samples)]
        encoding["assistant_masks"] = masks[0] if flat else masks
    encoding.convert_to_tensors(return_tensors, flat)
    return encoding if return_dict else encoding["input_ids"]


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


def _mask(row: Encoding, spans: Sequence[tuple[int, int]]) -> list[int]:
    """1 for each token that overlaps a span. Both come in the order of the text."""
    mask, index = [], 0
    for (start, end), sequence in zip(row.offsets, row.sequence_ids, strict=True):
        start -= start == end  # a token of spaces, trimmed to nothing at its end
        while sequence is not None and index < len(spans) and spans[index][1] <= start:
            index += 1
        mask.append(int(sequence is not None and index < len(spans) and spans[index][0] < end))
    return mask
