"""The shape of a grammar, and its errors. tests/libraries/check_grammars.py runs grammars in xgrammar."""

import json

import pytest
from small_chats import AGENT, CHATML, TOOLS
from template_checks import tokenizer_for

from autotok.errors import ChatTemplateError, InputError

TWO = [*TOOLS, {"name": "clock"}]


@pytest.fixture(scope="module")
def tokenizer():
    return tokenizer_for(AGENT)[0]


def test_the_choice_decides_which_tools_it_has(tokenizer):
    def names(choice):
        tag = tokenizer.tool_call_grammar(TWO, choice)
        assert (tag["type"], json.loads(json.dumps(tag))) == ("structural_tag", tag)
        return [name for name in ("weather", "clock") if name in json.dumps(tag)]

    assert names("auto") == names("required") == ["weather", "clock"]
    assert names("clock") == names({"type": "function", "function": {"name": "clock"}}) == ["clock"]
    assert names("none") == []


def test_control_tokens_by_id(tokenizer):
    token = json.dumps({"type": "token", "token": tokenizer.convert_tokens_to_ids("<tool_call>")})
    assert token in json.dumps(tokenizer.tool_call_grammar(TOOLS, token_ids=True))
    assert token not in json.dumps(tokenizer.tool_call_grammar(TOOLS))


@pytest.mark.parametrize(
    ("tools", "options", "cause"),
    [
        ([], {}, "no function"),
        (None, {}, "no function"),
        (TOOLS, {"tool_choice": "rm"}, "one of weather"),
        ([{"name": 'a"b'}], {}, "Name it with"),
        ([{"name": "f", "parameters": {"type": "string"}}], {}, "allow no object"),
        (TOOLS, {"prefix": "<|im_start|>user\nHi<|im_end|>"}, "open turn"),
        (TOOLS, {"prefix": "<|im_start|>assistant\nSure, "}, "plain generation prompt"),
        (TOOLS, {"prefix": "", "enable_thinking": False}, "already rendered"),
        (TOOLS, {"parallel_tool_call": False}, "Use 'parallel_tool_calls'"),
        (TOOLS, {"chat_template": CHATML}, "Set `tokenizer.chat_template`"),
    ],
)
def test_wrong_arguments(tokenizer, tools, options, cause):
    with pytest.raises(InputError, match=cause):
        tokenizer.tool_call_grammar(tools, **options)


def test_a_template_without_calls_has_no_grammar():
    with pytest.raises(ChatTemplateError, match="writes no tool calls"):
        tokenizer_for(CHATML)[0].tool_call_grammar(TOOLS)
