"""From conversations to model inputs."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from autotok.errors import InputError
from autotok.files.source import Source
from autotok.tokenizer.alignment import Encoding
from autotok.tokenizer.encoding import EncodingMethods
from autotok.tokenizer.keywords import Options


class ChatMethods(EncodingMethods):
    def get_chat_template(self, chat_template: str | None = None, tools: Any = None) -> Any:
        """The template that `apply_chat_template` would use."""
        from autotok.chat import select_template

        return select_template(self.chat_template, chat_template, has_tools=tools is not None)

    def apply_chat_template(
        self,
        conversation: Any,
        tools: Any = None,
        documents: Any = None,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        tokenize: bool = True,
        padding: bool | str = False,
        truncation: bool | str = False,
        max_length: int | None = None,
        return_tensors: str | None = None,
        return_dict: bool = True,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> Any:
        """Render and encode one conversation or a batch. Further keywords are variables of the template."""
        from autotok.chat import render_chat

        if return_assistant_tokens_mask and not (tokenize and return_dict):
            raise InputError("The assistant mask is a column of the result: it needs tokenize and return_dict.")
        template, batch = self.get_chat_template(chat_template, tools), _is_batch(conversation)
        rendered = [
            render_chat(
                template,
                messages,
                tools=tools,
                documents=documents,
                add_generation_prompt=add_generation_prompt,
                continue_final_message=continue_final_message,
                want_spans=return_assistant_tokens_mask,
                variables=self.special_tokens_map | variables,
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
        encoding = self(text, **keywords)
        flat = not batch and "overflow_to_sample_mapping" not in encoding
        if return_assistant_tokens_mask:
            samples = encoding.get("overflow_to_sample_mapping", range(len(rendered)))
            masks = [_mask(encoding[row], rendered[sample].assistant_spans) for row, sample in enumerate(samples)]
            encoding["assistant_masks"] = masks[0] if flat else masks
        encoding.convert_to_tensors(return_tensors, flat)
        return encoding if return_dict else encoding["input_ids"]

    def init_chat_template(self, chat_template: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        """PaddleNLP's way to set the template: its text, its parts, or the path of a JSON file with the parts."""
        if isinstance(chat_template, Mapping):
            self.chat_template = dict(chat_template)
        elif isinstance(chat_template, str) and not os.path.isfile(chat_template):
            self.chat_template = chat_template
        else:
            content = Source.read(chat_template).json()
            self.chat_template = content.get("chat_template", content)

    def encode_chat_inputs(
        self, conversations: Sequence[Sequence[str]], context_data: Mapping[str, Any] | None = None, **variables: Any
    ) -> dict[str, Any]:
        """PaddleNLP's form for training: `conversations` has the user's and the bot's ids of each [user, bot] turn."""
        from autotok.chat.training import render_turns

        variables = self.special_tokens_map | variables | {"context_data": context_data}
        system, turns = render_turns(self.get_chat_template(), conversations, variables)
        ids = partial(self.encode, add_special_tokens=False)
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
