"""The real xgrammar takes our grammars of tool calls. .ci/libraries runs this."""

import importlib

import pytest
import small
import small_tekken
from chat.test_derived_replies import STYLES, call, written
from chat.test_published_templates import COUNT, DEEPSEEK_R1, templates  # noqa: F401
from mistral_common.tokens.tokenizers.base import SpecialTokens
from template_checks import ERROR, RIGHT, grammars, tokenizer_for

import autotok
from autotok.errors import ChatTemplateError

NO_TURN_AFTER_A_RESULT = (*DEEPSEEK_R1, "deepseekv3")
NO_GRAMMAR = {"own quotes": "has no JSON with"}


@pytest.mark.parametrize("number", range(COUNT))
def test_a_published_template(templates, number):  # noqa: F811
    name, template = templates[number]
    for _, case, outcome, detail in grammars.verdicts(template):
        is_known = name in NO_TURN_AFTER_A_RESULT and (case, outcome) == ("a reply after a result", ERROR)
        is_known |= "gemma" in name and (case, outcome) == (grammars.BEYOND_XGRAMMAR, ERROR)
        assert outcome == RIGHT or is_known, f"{name}, {case}: {detail}"


@pytest.mark.parametrize("style", STYLES)
def test_each_style_of_call(style):
    if style in NO_GRAMMAR:
        with pytest.raises(ChatTemplateError, match=NO_GRAMMAR[style]):
            tokenizer_for(STYLES[style])[0].tool_call_grammar(grammars.TOOLS)
    else:
        verdicts = list(grammars.verdicts(STYLES[style]))
        assert verdicts
        assert [verdict for verdict in verdicts if verdict.outcome != RIGHT] == []


@pytest.mark.parametrize("style", ["an object", "tags"])
@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "object", "required": ["k"]}, {"k": 1, "more": 2}, {}),
        ({"type": "array", "items": {"$ref": "#/properties/n"}}, [1], ["x"]),
        ({"type": "array", "items": {"$ref": "#"}}, [{"n": 2}], [[]]),
    ],
)
def test_references_and_required_names_in_a_value(style, schema, good, bad):
    tokenizer = tokenizer_for(STYLES[style])[0]
    parameters = {"type": "object", "properties": {"n": {"type": "integer"}, "a": schema}, "required": ["n"]}
    tag = tokenizer.tool_call_grammar([{"name": "f", "parameters": parameters}], "required")
    for value in (good, bad):
        text = written(
            STYLES[style], {"role": "assistant", "content": "", "tool_calls": [call("f", {"n": 1, "a": value})]}
        )
        text = text.partition(tokenizer.convert_ids_to_tokens(tokenizer.stop_token_ids[-1]))[0]
        assert grammars.Engine(tokenizer).accepts(tag, text) == (value is good)


def test_a_part_that_requires_a_name_keeps_its_type():
    schema = {"allOf": [{"$ref": "#"}, {"type": "object", "required": ["n"]}]}
    test_references_and_required_names_in_a_value("tags", schema, {"n": 1}, {"n": "x"})


@pytest.mark.parametrize("name", ["deepseek_v4", "deepseek_v41", "v3", "v7", "v11", "v13"])
def test_a_format_that_is_code(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(small.EXAMPLE.parents[1] / "plugins/chat/tests")
    if name.startswith("deepseek"):
        source = importlib.import_module("test_chat_deepseek").folder(tmp_path, name)
    else:
        source = mistral_file(name, tmp_path)
    tokenizer = autotok.AutoTokenizer.from_pretrained(source)
    engine, question = grammars.Engine(tokenizer), {"role": "user", "content": "Hi"}
    prompt = tokenizer.apply_chat_template([question], grammars.TOOLS, add_generation_prompt=True).input_ids
    tag = tokenizer.tool_call_grammar(grammars.TOOLS, "required", prefix=prompt, token_ids=True)
    for tool, arguments, is_valid in [
        ("forecast", {"zip": "01067", "days": 2, "places": [{"x": 1.5}]}, True),
        ("forecast", {"zip": "01067"}, False),
        ("other", {}, False),
    ]:
        made = {"id": "abcDEF123", "type": "function", "function": {"name": tool, "arguments": arguments}}
        reply = {"role": "assistant", "tool_calls": [made, made | {"id": "abcDEF124"}]}
        chat = [question, reply | ({"reasoning_content": "Hm."} if name.startswith("deepseek") else {})]
        ids = tokenizer.apply_chat_template(chat, grammars.TOOLS).input_ids[len(prompt) :]
        assert all(map(engine.matcher(tag).accept_token, ids)) == is_valid
        parsed = tokenizer.parse_response(ids, prefix=prompt, tools=grammars.TOOLS)
        assert [found["function"] for found in parsed["tool_calls"]] == [made["function"]] * 2


def mistral_file(version, folder):
    content = small_tekken.content(version, default_num_special_tokens=40)
    names = [token.value for token in SpecialTokens]
    content["special_tokens"] = [{"rank": n, "token_str": name, "is_control": True} for n, name in enumerate(names)]
    return str(small.write(folder, "tekken.json", content))
