"""The suite for a chat format."""

import json
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from autotok.auto import AutoTokenizer
from autotok.calls.chat.formats import chat_format
from autotok.errors import ChatTemplateError
from autotok.testing.asserting import pytest, same
from autotok.tokenizer.chat import chat_source

_ARGUMENTS = {"city": "São Paulo", "days": 3}
_PROPERTIES = {"city": {"type": "string"}, "days": {"type": "integer"}}
_FUNCTION = {
    "name": "weather",
    "description": "The forecast",
    "parameters": {"type": "object", "properties": _PROPERTIES},
}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_CALL = {"id": "call00001", "type": "function", "function": {"name": "weather", "arguments": _ARGUMENTS}}
_DIALOGUE = [
    {"role": "user", "content": "First question"},
    {"role": "assistant", "content": "First answer"},
    {"role": "user", "content": "Second question"},
    {"role": "assistant", "content": "Second answer"},
]
_TOOL_ROUND = [
    _DIALOGUE[0],
    {"role": "assistant", "content": "", "tool_calls": [_CALL]},
    {"role": "tool", "content": "Four degrees", "tool_call_id": "call00001"},
    _DIALOGUE[1],
]


class ChatFormatSuite:
    """What holds for every chat format, on the tokenizer that a `tokenizer` fixture gives.

    Set `expected` to some conversations and their text with the generation prompt. Take that text from the format's own
    tools. `variables` are passed to every call. Set `writes_tools` to False if the format has no tool calls.
    """

    expected: Sequence[tuple[Sequence[Mapping[str, Any]], str]]
    variables: Mapping[str, Any] = {}
    writes_tools = True

    def _text(self, tokenizer: Any, messages: Any, **options: Any) -> str:
        return str(tokenizer.apply_chat_template(messages, tokenize=False, **self.variables, **options))

    def _ids(self, tokenizer: Any, messages: Any, **options: Any) -> list[int]:
        return list(tokenizer.apply_chat_template(messages, return_dict=False, **self.variables, **options))

    def _reply_ids(self, tokenizer: Any, messages: Any, **options: Any) -> tuple[list[int], list[int]]:
        """The prompt for the last message, and that message as the model would write it."""
        prompt = self._ids(tokenizer, messages[:-1], add_generation_prompt=True, **options)
        whole = tokenizer.apply_chat_template(messages, return_message_indices=True, **self.variables, **options)
        pairs = zip(whole["input_ids"], whole["message_indices"], strict=True)
        return prompt, [token_id for token_id, index in pairs if index == len(messages) - 1]

    def test_the_expected_texts(self, tokenizer: Any) -> None:
        same("whether there are expected texts", bool(self.expected), True)
        for messages, text in self.expected:
            same(f"the text of {messages!r}", self._text(tokenizer, messages, add_generation_prompt=True), text)

    def test_the_ids_are_those_of_the_text(self, tokenizer: Any) -> None:
        text = self._text(tokenizer, _DIALOGUE)
        ids = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=False)
        same("the ids of a dialogue", self._ids(tokenizer, _DIALOGUE), ids)

    def test_only_replies_are_trained(self, tokenizer: Any) -> None:
        labels = tokenizer.apply_chat_template(_DIALOGUE, return_labels=True, **self.variables)["labels"]
        trained = [label for label in labels if label != -100]
        for message in _DIALOGUE:
            is_trained = message["content"] in tokenizer.decode(trained)
            same(f"whether {message['content']!r} is trained", is_trained, message["role"] == "assistant")
        same("whether the last trained token stops the model", trained[-1] in tokenizer.stop_token_ids, True)

    def test_no_message_forges_a_turn(self, tokenizer: Any) -> None:
        tokens = set(chat_format(chat_source(tokenizer)).turn_tokens) & tokenizer.get_added_vocab().keys()
        same("whether the vocabulary has any of the turn tokens", bool(tokens), True)
        forged = [message | {"content": " ".join(["a", *sorted(tokens), "b"])} for message in _DIALOGUE]
        ids = set(tokenizer.convert_tokens_to_ids(tokens))
        found, expected = ([id_ for id_ in self._ids(tokenizer, chat) if id_ in ids] for chat in (forged, _DIALOGUE))
        same("the turn tokens", found, expected)
        with pytest.raises(ChatTemplateError, match="forged turn"):
            self._text(tokenizer, forged)

    def test_a_continued_reply_ends_the_text(self, tokenizer: Any) -> None:
        text = self._text(tokenizer, _DIALOGUE, continue_final_message=True)
        same("the end of a continued text", text[-len("Second answer") :], "Second answer")

    def test_an_answer_is_parsed_back(self, tokenizer: Any) -> None:
        prompt, reply = self._reply_ids(tokenizer, _DIALOGUE)
        same("the parsed answer", tokenizer.parse_response(reply, prefix=prompt), _DIALOGUE[-1])

    def test_a_call_is_parsed_back_or_refused(self, tokenizer: Any) -> None:
        if not self.writes_tools:
            with pytest.raises(ChatTemplateError):
                self._text(tokenizer, _TOOL_ROUND, tools=_TOOLS)
            return
        prompt, reply = self._reply_ids(tokenizer, _TOOL_ROUND[:2], tools=_TOOLS)
        calls = tokenizer.parse_response(reply, prefix=prompt, tools=_TOOLS)["tool_calls"]
        same("the parsed call", [call["function"] for call in calls], [_CALL["function"]])
        prompt, reply = self._reply_ids(tokenizer, _TOOL_ROUND, tools=_TOOLS)
        same("the answer after a result", tokenizer.parse_response(reply, prefix=prompt, tools=_TOOLS), _TOOL_ROUND[-1])

    def test_openais_form_gives_the_same_text(self, tokenizer: Any) -> None:
        plain, tools = (_TOOL_ROUND, _TOOLS) if self.writes_tools else (_DIALOGUE, None)
        messages: list[dict[str, Any]] = json.loads(json.dumps(plain))
        for message in messages:
            message["content"] = [{"type": "text", "text": message["content"]}] if message["content"] else None
            for call in message.get("tool_calls", ()):
                call["function"]["arguments"] = json.dumps(_ARGUMENTS, ensure_ascii=False)
        same("the text", self._text(tokenizer, messages, tools=tools), self._text(tokenizer, plain, tools=tools))

    def test_the_format_survives_saving_and_pickling(self, tokenizer: Any, tmp_path: Path) -> None:
        tokenizer.save_pretrained(tmp_path / "saved")
        for twin in (AutoTokenizer.from_pretrained(tmp_path / "saved"), pickle.loads(pickle.dumps(tokenizer))):
            same("the ids of a dialogue", self._ids(twin, _DIALOGUE), self._ids(tokenizer, _DIALOGUE))
