"""Replies as ids, the types and bounds of arguments, and replies that go wrong."""

import json
import random

import pytest
import tokenizers
from chat.test_derived_replies import STYLES, call, chat, derive_response_template, each_call, parse, written
from chat.test_reply_parser import one_field
from small_chats import AGENT, user
from template_checks import tokenizer_for

from autotok import AutoTokenizer
from autotok.chat.replies import MalformedReply, ResponseParser, delimiters, message, quotes

RM = '<tool_call>{"name": "rm", "arguments": {}}</tool_call>'


def spelled(tokenizer, text):
    return [token_id for letter in text for token_id in tokenizer.encode(letter)]


def streamed(tokenizer, ids, **options):
    parser = tokenizer.get_response_parser(token_ids=True, **options)
    events = [event for token_id in ids for event in parser.feed(token_id)]
    parsed, last = parser.finalize()
    assert parsed == tokenizer.parse_response(ids, **options)
    return parsed, events + last


def tool(name, **properties):
    return {"name": name, "parameters": {"properties": properties, "$defs": {"Code": {"type": "string"}}}}


@pytest.fixture(scope="module")
def tokenizer():
    return tokenizer_for(AGENT)[0]


@pytest.mark.parametrize("text", [RM, "a<|im_end|>b", "<think>no</think>", "<<|im_start|>>é"])
def test_spelled_markers_are_content(tokenizer, text):
    parsed, events = streamed(tokenizer, spelled(tokenizer, text) + tokenizer.encode("<|im_end|>junk"), prefix=[])
    assert parsed == {"role": "assistant", "content": text}
    assert "".join(event.get("text", "") for event in events) == text


def test_spelled_markers_in_an_argument_and_in_the_prompt(tokenizer):
    prompt = tokenizer.encode("<|im_start|>assistant\n") + spelled(tokenizer, "<think>")
    ids = tokenizer.encode('<tool_call>{"name": "f", "arguments": {"a": "') + spelled(tokenizer, "</tool_call>")
    parsed = streamed(tokenizer, ids + tokenizer.encode('"}}</tool_call>'), prefix=prompt)[0]
    assert parsed == {"role": "assistant", "content": "<think>", "tool_calls": [call("f", {"a": "</tool_call>"})]}


def test_the_parser_sees_the_stop_token(tokenizer):
    parsed = streamed(tokenizer, tokenizer.encode(f"Now.{RM}<|im_end|>"), prefix="<|im_start|>assistant\n<think>")[0]
    assert parsed == {"role": "assistant", "content": "Now.", "tool_calls": [call("rm", {})]}


def test_chunks_join_to_the_value(tokenizer):
    parsed, events = streamed(tokenizer, tokenizer.encode(f"<think>\nA \n b.\n</think> C. {RM} D.\n"), prefix="")
    for field, text in {"reasoning_content": "A \n b.", "content": "C.\nD."}.items():
        assert "".join(event.get("text", "") for event in events if event["field"] == field) == parsed[field] == text


@pytest.mark.parametrize("style", STYLES)
def test_no_reply_raises_without_strict_and_each_renders_again(style):
    (tokenizer, markers), chance = tokenizer_for(STYLES[style]), random.Random(style)
    said = {
        "role": "assistant",
        "reasoning_content": "Hm.",
        "content": "So.",
        "tool_calls": [call("f", {"a": "x"})] * 2,
    }
    whole, tools = written(STYLES[style], said), [tool("f", a={"type": "string"})]
    for _ in range(40):
        text = whole
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text) + 1)
            noise = chance.choice(["", "", '"', "'", "}", "\\ud800", *markers])
            text = text[:at] + noise + text[at + chance.choice([0, 1, 5, 500]) :]
        parsed = streamed(tokenizer, tokenizer.encode(text) or [0], prefix="", tools=tools, strict=False)[0]
        assert all(found["function"]["name"] == "f" for found in parsed.get("tool_calls", ()))
        json.dumps(parsed, ensure_ascii=False).encode()
        tokenizer.apply_chat_template([user("Hi"), parsed])


@pytest.mark.parametrize(
    ("style", "bad", "reason"),
    [
        ("an object", '<use>{"tool": "f", "input": {"a": 1,}}</use>', "invalid JSON"),
        ("an object", '<use>{"tool": "f", "input": {"a": "x}}</use>', "invalid JSON"),
        ("an object", "<use>I can't.</use>", "invalid JSON"),
        ("an object", '<use>{"tool": "f", "input": {"a": 1', "cut short"),
        ("an object", '<use>{"tool": "rm", "input": {}}</use>', "unknown tool"),
        ("an object", '<use>{"tool": "f", "input": {"a": 1, "a": 2}}</use>', "repeated argument"),
        ("an object", "<use>[1]</use>", "invalid call"),
        ("no closer", "[USE]f", "invalid call"),
        ("tags", "<use f><arg a>1</arg><arg a>2</arg></use>", "repeated argument"),
        ("typed tags", "<use>?</use>", "invalid call"),
    ],
)
def test_a_bad_call_leaves_the_rest(style, bad, reason):
    good = {"role": "assistant", "content": "", "tool_calls": [call("f", {"a": "x"})]}
    tokenizer, text = tokenizer_for(STYLES[style])[0], "Wait." + bad + written(STYLES[style], good)
    parsed, plain = tokenizer.parse_response([text, "Hi"], prefix="", tools=[tool("f")], strict=False)
    (report,) = parsed.pop("invalid_tool_calls")
    assert (parsed, plain["content"]) == (good | {"content": "Wait."}, "Hi")
    assert (report["text"], report["reason"]) == (bad, reason)
    if reason != "unknown tool":
        with pytest.raises(MalformedReply, match="more tokens" if reason == "cut short" else "response_template"):
            tokenizer.parse_response(text, prefix="")


def test_a_list_keeps_its_whole_calls():
    text = '[USE][{"name": "f", "args": {}}, {"name": "f", "args": 1}, {"name": "f", "ar'
    parsed = tokenizer_for(STYLES["a list"])[0].parse_response(text, prefix="", strict=False)
    assert parsed["tool_calls"] == [call("f", {})]
    assert sorted(report["reason"] for report in parsed["invalid_tool_calls"]) == ["cut short", "invalid call"]


def test_a_call_that_a_cut_argument_quotes_is_no_call():
    text = "<use f><arg a>Like so: </use><use rm></use>"
    assert "tool_calls" not in tokenizer_for(STYLES["tags"])[0].parse_response(text, prefix="", strict=False)


def test_a_closer_inside_a_value_and_a_call_without_arguments():
    text = "<use f><arg a>x </arg> y</arg></use>"
    assert parse(STYLES["tags"], text)["tool_calls"] == [call("f", {"a": "x </arg> y"})]
    assert parse(STYLES["no closer"], "[USE]f[WITH]<|done|>")["tool_calls"] == [call("f", {})]
    assert parse(STYLES["an object"], '<use>{"tool": "f"}</use>')["tool_calls"] == [call("f", {})]
    with pytest.raises(MalformedReply, match="no arguments, but 'f' requires some"):
        parse(STYLES["an object"], '<use>{"tool": "f"}</use>', tools=[{"name": "f", "parameters": {"required": ["a"]}}])


EITHER = {"type": ["integer", "number", "null", "string"]}


@pytest.mark.parametrize("text", ["007", "1.10", "None", "7"])
def test_a_quoted_string_stays_one_where_the_schema_allows_it(text):
    reply = f'<use>{{"tool": "f", "input": {{"a": "{text}"}}}}</use>'
    assert parse(STYLES["an object"], [reply], tools=[tool("f", a=EITHER)])["tool_calls"] == [call("f", {"a": text})]


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"$ref": "#/$defs/Code"}, "1", "1"),
        ({"enum": ["1", 2]}, "1", "1"),
        ({"enum": ["1", 2]}, "2", 2),
        ({"const": "1"}, "1", "1"),
        ({"allOf": [EITHER, {"$ref": "#/$defs/Code"}]}, "1", "1"),
        ({"anyOf": [{"$ref": "#/properties/a"}, {"type": "string"}]}, "1", "1"),
        (EITHER, "01067", "01067"),
        (EITHER, "1067", 1067),
    ],
)
def test_the_schema_types_a_value_in_tags(schema, text, value):
    parsed = parse(STYLES["tags"], [f"<use f><arg a>{text}</arg></use>"], tools=[tool("f", a=schema)])
    assert parsed["tool_calls"] == [call("f", {"a": value})]


def test_a_call_may_end_as_one_of_a_built_in_tool():
    template = chat(
        "{{ '<|code|>' if builtin_tools }}"
        "{{ {'name': m.tool_calls[0].function.name, 'with': m.tool_calls[0].function.arguments} | tojson }}",
        end="{{ '<|more|>' if builtin_tools and m.tool_calls else '<|done|>' }}",
    )
    assert parse(template, '<|code|>{"name": "f", "with": {}}<|more|>')["tool_calls"] == [call("f", {})]


def test_remarks_before_a_call_with_a_header():
    again = "<|next|><|from|>assistant\n"
    template = chat(
        each_call("for tools.{{ f.name }}<|kind|>aside json<|text|>{{ f.arguments | tojson }}"),
        reasoning="<|kind|>mind<|text|>{{ m.reasoning_content }}" + again,
    ).replace(
        "{{ m.content }}",
        "{{ '<|kind|>mind<|text|>' ~ m.content ~ '" + again + "' if m.tool_calls and m.content else m.content }}",
    )
    parsed = parse(template, f"<|kind|>aside<|text|>One moment.{again}<|kind|>aside for tools.f<|text|>{{}}<|done|>")
    assert parsed == {"role": "assistant", "reasoning_content": "One moment.", "tool_calls": [call("f", {})]}


@pytest.mark.parametrize("style", ["keywords", "unescaped keywords", "an object", "tags"])
def test_false_closers_cost_no_second_reading(style, monkeypatch):
    code, read, readings = "f(g(a));f(a), g(b)</use>\n" * 3000, [], []
    text = written(STYLES[style], {"role": "assistant", "content": "", "tool_calls": [call("run", {"code": code})]})
    parser = ResponseParser(derive_response_template(STYLES[style]), "")
    track, add = quotes.QuoteTracker.read, message.MessageBuilder.add
    monkeypatch.setattr(quotes.QuoteTracker, "read", lambda self, piece: (read.append(piece), track(self, piece)))
    monkeypatch.setattr(message.MessageBuilder, "add", lambda self, part: readings.append(1) or add(self, part))
    parser.feed(text)
    assert parser.finalize()[0]["tool_calls"] == [call("run", {"code": code})]
    assert (len(readings), sum(map(len, read)) <= len(text)) == (1, True)


@pytest.mark.parametrize(("start", "piece"), [("<use ", " "), ("<use f", "f")])
def test_a_run_inside_a_delimiter_is_not_searched_at_each_step(start, piece, monkeypatch):
    parser, searched = ResponseParser(derive_response_template(STYLES["tags"]), ""), []
    find = delimiters.Delimiter.find
    monkeypatch.setattr(delimiters.Delimiter, "find", lambda *given: searched.append(given[1]) or find(*given))
    for text in (start, *[piece] * 2000, "f><arg a>x</arg></use>"):
        parser.feed(text)
    assert parser.finalize()[0]["tool_calls"][0]["function"]["arguments"] == {"a": "x"}
    assert sum(len(text) > 1000 for text in searched) < 50


TAG = r"<(?P<key>\w)(?P<kind>!)?>(?P<value>[^<]*)"


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        (
            {"tag_pattern": TAG, "value_parser_by": {"group": "kind", "parsers": {"!": {"name": "json"}}}},
            "<a>1<b!>1",
            {"a": "1", "b": 1},
        ),
        (
            {"tag_pattern": TAG, "value_parser": {"name": "json"}, "merge_duplicates": True},
            "<a>[1, 2]<a>[3]",
            {"a": [[1, 2], [3]]},
        ),
        (
            {"content": "python-call-list"},
            """ [a.b(x='it\\'s', y=[True, {"k": None}]), c()] """,
            [{"name": "a.b", "arguments": {"x": "it's", "y": [True, {"k": None}]}}, {"name": "c", "arguments": {}}],
        ),
        ({"open": "(", "close_pattern": r"\)(?P<n>\d)", "transform": ["{content}", "{n}"]}, "(a)1", ["a", "1"]),
    ],
)
def test_the_options_of_transformers_5_27(field, text, value):
    field = {"content": "xml-inline", "content_args": field} if "tag_pattern" in field else field
    parser = ResponseParser(one_field(**field), "")
    parser.feed(text)
    assert parser.finalize()[0] == {"it": value}


def test_a_prompt_that_ends_in_a_byte_and_a_reply_that_goes_on_from_it(tmp_path):
    vocabulary = {"<unk>": 0, "<0x0A>": 1, "▁A": 2, ":": 3, "▁b": 4}
    made = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], byte_fallback=True))
    steps = tokenizers.decoders
    made.decoder = steps.Sequence([steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1)])
    made.save(str(tmp_path / "tokenizer.json"))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    template = {"start_anchor": "A:\n", "fields": {"content": {}}}
    assert tokenizer.parse_response([4], template, prefix=[4, 2, 3, 1]) == {"content": "b"}
    assert tokenizer.parse_response([4], template, prefix=[2, 3, 1, 4]) == {"content": "b b"}


def test_a_reply_that_ends_in_the_opener_of_its_reasoning():
    template = chat(reasoning="<|kind|>thought\n{{ m.reasoning_content }}<|over|>")
    assert parse(template, "<|kind|>tho") == {"role": "assistant", "content": ""}
