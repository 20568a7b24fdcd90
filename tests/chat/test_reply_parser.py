"""Response templates that are written out, in the format of transformers 5."""

import pickle

import numpy
import pytest
import small

from autotok import AutoTokenizer, AutotokWarning
from autotok.chat.replies import MalformedReply, ResponseParser, delimiters
from autotok.errors import ChatTemplateError, InputError

TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "thinking": {"open": "<think>", "close": "</think>"},
        "tool_calls": {
            "open_pattern": r"<call (?P<name>\w+)>",
            "close": "</call>",
            "repeats": True,
            "content": "kv-lines",
            "transform": {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}},
        },
        "content": {"close_pattern": r"<\|im_end\|>|$"},
    },
}
PROMPT = "<|im_start|>assistant\nold<|im_end|><|im_start|>user\n<think>?<|im_end|><|im_start|>assistant\n<think>"
REPLY = "Hm, a < b.</think> Wait. <call add>a: 1\nb: 2</call><|im_end|>"
CALL = {"type": "function", "function": {"name": "add", "arguments": {"a": "1", "b": "2"}}}
MESSAGE = {"role": "assistant", "thinking": "Hm, a < b.", "content": "Wait.", "tool_calls": [CALL]}


def parse(template, chunks, prefix="", tools=None):
    parser = ResponseParser(template, prefix, tools=tools)
    for chunk in chunks:
        parser.feed(chunk)
    return parser.finalize()[0]


def one_field(**field):
    return {"start_anchor": "A:", "fields": {"it": field}}


@pytest.fixture
def tokenizer():
    return AutoTokenizer.from_pretrained(small.EXAMPLE, response_template=TEMPLATE)


def test_any_chunks_give_the_same_message():
    for size in range(1, len(REPLY) + 1):
        assert parse(TEMPLATE, [REPLY[at : at + size] for at in range(0, len(REPLY), size)], PROMPT) == MESSAGE
    assert parse(TEMPLATE, "Yes.<|im_end|>") == {"role": "assistant", "content": "Yes."}


def test_a_dollar_waits_for_the_end_of_the_reply():
    template = {"start_anchor": "A:", "fields": {"content": {"close_pattern": "<end>|$"}}}
    assert parse(template, ["one\n", "two\n"]) == {"content": "one\ntwo"}


def test_events_hold_back_what_may_be_a_delimiter():
    parser = ResponseParser(TEMPLATE, PROMPT)
    assert parser.initial_events == [{"type": "region_open", "field": "thinking"}]
    assert parser.feed("Hm </th") == [{"type": "region_chunk", "field": "thinking", "text": "Hm", "dirty": False}]
    assert parser.feed("ink>") == [{"type": "region_close", "field": "thinking", "value": "Hm"}]
    assert parser.feed("<call add>a: 1\nb: 2") == [
        {"type": "region_open", "field": "tool_calls"},
        {"type": "region_chunk", "field": "tool_calls", "text": "a: 1\nb: 2", "dirty": True},
    ]
    assert parser.finalize()[1] == [{"type": "region_close", "field": "tool_calls", "value": CALL}]
    with pytest.raises(RuntimeError, match="finalized"):
        parser.feed("more")


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ({"content_args": {"strip": False}}, " a ", " a "),
        ({"content": "int"}, " 7\n", 7),
        ({"content": "float"}, "1.5", 1.5),
        ({"content": "bool"}, "True", True),
        ({"content": "json", "content_args": {"allow_non_json": True}}, " no ", "no"),
        (
            {"content": "json", "content_args": {"unquoted_keys": True, "string_delims": [["«", "»"]]}},
            '{a:«x",b:»,c:[1]}',
            {"a": 'x",b:', "c": [1]},
        ),
        (
            {
                "content": "xml-inline",
                "content_args": {
                    "tag_pattern": r"<(?P<key>\w)>(?P<value>\d)",
                    "value_parser": {"name": "int"},
                    "merge_duplicates": True,
                },
            },
            "<a>1 and <b>2<a>3",
            {"a": [1, 3], "b": 2},
        ),
        ({"content": "json", "transform": ["{n.x}", 1], "transform_each": True}, '[{"n": {"x": 2}}]', [[2, 1]]),
        ({"open": ["(", "(("], "close": ")", "repeats": True}, "((a) skipped (b)", ["a", "b"]),
        ({"open": "(", "close": ")", "repeats": True, "join": "+"}, "(a)(b)", "a+b"),
        ({"open": "(", "close": ")"}, "(a)(b)", "b"),
    ],
)
def test_kinds_of_field(field, text, value):
    assert parse(one_field(**field), [text]) == parse(one_field(**field), text) == {"it": value}


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "7", "7"),
        ({"type": "integer"}, "3.0", 3),
        ({"type": "integer"}, "3.5", "3.5"),
        ({"type": "number"}, "3.0", 3.0),
        ({"type": "number"}, "nan", "nan"),
        ({"type": "boolean"}, "False", False),
        ({"type": "string", "nullable": True}, "None", None),
        ({"anyOf": [{"type": "object"}, {"type": "array"}]}, "[1]", [1]),
    ],
)
def test_tools_give_arguments_their_types(schema, text, value):
    tools = [{"type": "function", "function": {"name": "f", "parameters": {"properties": {"a": schema}}}}]
    found = parse(TEMPLATE, [f"<call f>a: {text}"], tools=tools)["tool_calls"][0]["function"]["arguments"]["a"]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ({"fields": {"it": {}}}, "start_anchor"),
        (one_field() | {"version": 2}, "version"),
        (one_field(opens="a"), "fields.it.opens"),
        (one_field(open=""), "fields.it.open"),
        (one_field(open="a", open_pattern="a"), "exclude each other"),
        (one_field(open_pattern="("), "no regular expression"),
        (one_field(open_pattern="(?P<name>a)"), "named groups"),
        (one_field(content="yaml"), "yaml"),
        (one_field(content_args={"stripped": True}), "stripped"),
        (one_field(content="xml-inline"), "tag_pattern"),
        (one_field(join=""), "repeats"),
        (one_field(transform="a {content}"), "whole string"),
        (one_field(open_pattern="(?=a)", close_pattern="(?=a)"), "empty text"),
        ({"start_anchor": "A:", "fields": {"a": {}, "b": {}}}, "only one field"),
        ("### Answer:", "top level"),
    ],
)
def test_a_wrong_template_is_named(template, cause):
    with pytest.raises(ChatTemplateError, match=cause):
        parse(template, ["ab"])


def test_a_pattern_cannot_hang(monkeypatch):
    monkeypatch.setattr(delimiters, "PATTERN_SECONDS", 0.05)
    with pytest.raises(ChatTemplateError, match="ran for more than"):
        parse(one_field(close_pattern=r"(a|aa)+\1b"), ["a" * 200 + "cb"])


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ({"content": "json"}, '{"a": '),
        ({"content": "json"}, "[" * 100_000),
        ({"content": "json", "transform": "{content.b}"}, '{"a": 1}'),
        ({"open": "(", "optional": False}, "none"),
    ],
    ids=["cut short", "too deep", "no such key", "required"],
)
def test_a_reply_that_does_not_fit(field, text):
    with pytest.raises(MalformedReply):
        parse(one_field(**field), [text])


def test_text_ids_and_batches(tokenizer):
    ids, prompt = tokenizer.encode(REPLY), tokenizer.encode(PROMPT)
    assert tokenizer.parse_response(REPLY, prefix=prompt) == tokenizer.parse_response(ids, prefix=PROMPT) == MESSAGE
    assert tokenizer.parse_response(numpy.array([ids, ids]), prefix=numpy.array(prompt)) == [MESSAGE, MESSAGE]
    assert tokenizer.parse_response([REPLY, "Hi"], prefix=[PROMPT, ""])[1] == {"role": "assistant", "content": "Hi"}
    assert tokenizer.parse_response("7", one_field(content="int"), prefix=[]) == {"it": 7}
    assert tokenizer.parse_response([], prefix="") == []
    assert tokenizer.get_response_parser(prefix=prompt).initial_events == [{"type": "region_open", "field": "thinking"}]


def test_wrong_calls(tokenizer):
    with pytest.raises(InputError, match="`prefix`"):
        tokenizer.parse_response(REPLY)
    with pytest.raises(InputError, match="1 responses and 2 prefixes"):
        tokenizer.parse_response([REPLY], prefix=["", ""])
    with pytest.raises(InputError, match="input_ids"):
        tokenizer.parse_response(REPLY, prefix=tokenizer(PROMPT))
    with pytest.raises(InputError, match="not a batch"):
        tokenizer.get_response_parser(prefix=[[1], [2]])
    with pytest.raises(TypeError, match="stream"):
        tokenizer.get_response_parser(prefix="").feed(5)
    tokenizer.response_template = tokenizer.chat_template = None
    with pytest.raises(AttributeError, match="no response template"):
        tokenizer.parse_response(REPLY, prefix="")


def test_the_template_is_saved_and_pickled_but_a_derived_one_is_not(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).response_template == TEMPLATE
    assert pickle.loads(pickle.dumps(tokenizer)).response_template == TEMPLATE
    tokenizer.response_template = None
    assert tokenizer.parse_response("Hi<|im_end|>", prefix="") == {"role": "assistant", "content": "Hi"}
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).response_template is None


def test_tools_for_a_template_without_calls_get_a_warning():
    tools = [{"name": "f", "parameters": {"properties": {}}}]
    with pytest.warns(AutotokWarning, match="writes no tool calls"):
        AutoTokenizer.from_pretrained(small.EXAMPLE).parse_response("f()", prefix="", tools=tools)
