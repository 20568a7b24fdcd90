"""Messages as clients and data sets leave them give the text of the plain form."""

import json

import pyarrow as pa
import pytest
import small
from anthropic.types import Message as AnthropicMessage
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall
from small_chats import AGENT, CALLS, CHATML, TOOLS, call, chatml, reply, result, system, user

from autotok import AutoTokenizer
from autotok.errors import ChatTemplateError, InputError

OSLO = call("weather", city="Oslo")
AS_TEXT = OSLO | {"function": {"arguments": '{"city":"Oslo"}', "name": "weather"}}
PLAIN = [system("s"), user("a"), reply("", tool_calls=[OSLO]), result("4"), reply("b", reasoning_content="r")]
PARTS = "{% for p in m.content %}{{ '<image>' if p.type == 'image' else p.text }}{% endfor %}"
TEXT_OR_PARTS = "{% if m.content is string %}{{ m.content }}{% else %}" + PARTS + "{% endif %}"


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(small.EXAMPLE, chat_template=AGENT, model_max_length=10**6)


@pytest.fixture
def text(tokenizer):
    return lambda chat, template=None, **more: tokenizer.apply_chat_template(
        chat, chat_template=template, tokenize=False, **more
    )


def body(text):
    """Of the last ChatML turn."""
    return text.rpartition("<|im_start|>")[2].partition("\n")[2].removesuffix("<|im_end|>\n")


def test_the_objects_of_openais_client(text):
    called = ChatCompletionMessage.model_validate({"role": "assistant", "content": None, "tool_calls": [AS_TEXT]})
    chat = [{"role": "developer", "content": parts("s")}, user(parts("a")), called, result(parts("4")), PLAIN[-1]]
    assert text(chat, tools=TOOLS) == text(PLAIN, tools=TOOLS)
    assert '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>' in text(chat)


def test_the_items_of_openais_responses_api(text):
    called = ResponseFunctionToolCall(
        type="function_call", call_id="call1", name="weather", arguments='{"city":"Oslo"}'
    )
    chat = [
        user([{"type": "input_text", "text": "a"}]),
        called,
        {"type": "function_call_output", "call_id": "call1", "output": "4"},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "r"}]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "b"}]},
    ]
    assert text(chat, tools=[{"type": "function", **TOOLS[0]["function"]}]) == text(PLAIN[1:], tools=TOOLS)


def test_openais_older_function_calls(text):
    chat = [
        user("a"),
        reply(None, function_call=AS_TEXT["function"]),
        {"role": "function", "name": "weather", "content": "4"},
    ]
    assert text(chat) == text(PLAIN[1:4])


def test_anthropics_request(text, tokenizer):
    used = [{"type": "tool_use", "id": "call1", "name": "weather", "input": {"city": "Oslo"}}]
    usage = {"input_tokens": 1, "output_tokens": 1}
    called = AnthropicMessage(id="m", type="message", role="assistant", model="m", content=used, usage=usage)
    answered = reply([{"type": "thinking", "thinking": "r", "signature": "x"}, *parts("b")])
    messages = [
        user("a"),
        called,
        user([{"type": "tool_result", "tool_use_id": "call1", "content": parts("4")}]),
        answered,
    ]
    function = TOOLS[0]["function"]
    tools = [{"name": "weather", "description": function["description"], "input_schema": function["parameters"]}]
    expected = text(PLAIN, tools=TOOLS)
    assert text({"system": parts("s"), "messages": messages, "tools": tools}) == expected
    assert text(messages, system="s", tools=tools) == expected
    with pytest.raises(InputError, match="only one"):
        text(PLAIN, system="another")


def test_message_indices_count_in_the_callers_list(tokenizer):
    results = [{"type": "tool_result", "tool_use_id": f"call{number}", "content": "r"} for number in (1, 2)]
    chat = [user("a"), reply("", tool_calls=[OSLO, call("weather", 2)]), user([*results, *parts("c")]), reply("d")]
    encoding = tokenizer.apply_chat_template(chat, system="s", return_message_indices=True)
    pairs = list(zip(encoding["input_ids"], encoding["message_indices"], strict=True))
    texts = [tokenizer.decode([id_ for id_, owner in pairs if owner == index]) for index in (0, 2, 3, 4)]
    assert texts == ["a", "rrc", "d<|im_end|>", ""]


def test_sharegpt(text):
    turns = [("human", "a"), ("function_call", json.dumps(OSLO["function"])), ("observation", "4"), ("gpt", "b")]
    messages = [{"from": speaker, "value": value} for speaker, value in turns]
    expected = text([*PLAIN[:4], reply("b")], tools=TOOLS)
    assert text([{"from": "system", "value": "s"}, *messages], tools=TOOLS) == expected
    assert text([{"conversations": messages, "system": "s", "tools": json.dumps(TOOLS)}] * 2) == [expected] * 2
    with pytest.raises(ChatTemplateError, match="Message 0 is from 'Alice'"):
        text([{"from": "Alice", "value": "a"}])


def test_a_template_that_reads_a_dialect_itself_gets_it(text):
    template = "{% for m in messages %}{{ m['from'] }}: {{ m['value'] }};{% endfor %}"
    assert text([{"from": "human", "value": "a"}], template) == "human: a;"
    assert text([user("a")], "{{ system }}|{{ messages[0].content }}", system="s") == "s|a"


@pytest.mark.parametrize(
    ("arguments", "of_a_dict", "of_text"),
    [
        ("a|tojson", '{"city": "Oslo"}', '{"city": "Oslo"}'),
        ("'' + a", '{"city": "Oslo"}', '{"city":"Oslo"}'),
        ("a", '{"city": "Oslo"}', '{"city":"Oslo"}'),
        ("a if a is string else a|tojson", '{"city": "Oslo"}', '{"city":"Oslo"}'),
        ("a if a is string else a.values()|join", "Oslo", "Oslo"),
        ("a.values()|join if a is mapping", "Oslo", "Oslo"),
    ],
)
def test_arguments_get_the_form_that_the_template_takes(text, arguments, of_a_dict, of_text):
    calls = "{% for c in m.tool_calls %}{% set a = c.function.arguments %}{{ c.function.name }} {{ @ }}{% endfor %}"
    template = chatml("{{ m.content }}" + calls.replace("@", arguments))
    found = [body(text([user("a"), reply("", tool_calls=[given])], template)) for given in (OSLO, AS_TEXT)]
    assert found == [f"weather {of_a_dict}", f"weather {of_text}"]


def test_arguments_that_are_no_json(text):
    def called(arguments):
        return [user("a"), reply("", tool_calls=[OSLO | {"function": {"name": "weather", "arguments": arguments}}])]

    assert '"arguments": {}' in text(called(""))
    with pytest.raises(ChatTemplateError, match=r"'weather' in message 1 .* no JSON object"):
        text(called('{"city": "Os'))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("{{ m.content }}", "a b"),
        ("{{ m.content if m.content is string }}", "a b"),
        ("{{ m.content if m.content is string else m.content[0].text }}", "a b"),
        ("{{ m.content[0].text }}", "a b"),
        ("{{ m.content|map(attribute='text')|join('|') }}", "a |b"),
    ],
)
def test_content_gets_the_form_that_the_template_takes(text, content, expected):
    assert body(text([user(parts("a ", "b"))], chatml(content))) == expected
    assert body(text([user("a b")], chatml(content))) == "a b"


@pytest.mark.parametrize("content", [None, "", [], "absent"])
@pytest.mark.parametrize(
    "template",
    [
        chatml("{{ m.content.lstrip() }}" + CALLS),
        chatml("{% if m.content is none %}" + CALLS + "{% else %}{{ m.content }}{% endif %}"),
        chatml("{% if 'content' in m %}{{ m.content }}{% else %}" + CALLS + "{% endif %}"),
        chatml("{{ m.content }}" + CALLS).replace("<|im_end|>", "{{ '<|im_end|>' if m.content is defined }}"),
    ],
)
def test_a_call_without_content(text, template, content):
    called = {"role": "assistant", "tool_calls": [OSLO]} | ({} if content == "absent" else {"content": content})
    written = f"assistant\n<tool_call>{json.dumps(OSLO['function'])}</tool_call><|im_end|>\n"
    assert text([user("a"), called], template).endswith(written)


def test_an_empty_list_of_calls(text):
    template = chatml("{{ m.tool_calls[0].function.name if 'tool_calls' in m else m.content }}")
    assert body(text([user("a"), reply("b", tool_calls=[])], template)) == "b"


def test_a_result_that_is_not_text(text):
    assert '<tool_response>{"degrees": 4}<' in text([*PLAIN[:3], result({"degrees": 4})])
    template = chatml("{{ m.content|tojson if m.role == 'tool' else m.content }}" + CALLS)
    assert body(text([*PLAIN[:3], result([{"type": "rain"}])], template)) == '[{"type": "rain"}]'


def test_ids_and_names_that_a_template_demands(text):
    check = "{{ raise_exception('nine') if (c.id or '')|length != 9 }}{{ c.id }}{{ c.function|tojson }}"
    template = chatml(
        "{{ m.content }}{% for c in m.tool_calls %}" + check + "{% endfor %}{{ m.tool_call_id }}[{{ m.name }}]"
    )
    for call_id in ("call_0123456789", None):
        found = text(
            [user("a"), reply("", tool_calls=[OSLO | {"id": call_id}]), result("4") | {"tool_call_id": call_id}],
            template,
        )
        short_id = found.partition("assistant\n")[2][:9]
        assert short_id.isalnum() and body(found) == f"4{short_id}[weather]"


def test_the_role_developer(text):
    chat = [{"role": "developer", "content": "s"}, user("a")]
    assert text(chat, CHATML) == text([system("s"), user("a")], CHATML)
    own = chatml("{{ '# Rules ' if m.role == 'developer' }}{{ m.content }}")
    assert text(chat, own).startswith("<|im_start|>developer\n# Rules s")


def test_a_refusal_is_the_replys_text(text):
    for refused in (reply(None, refusal="No."), reply([{"type": "refusal", "refusal": "No."}])):
        assert body(text([user("a"), refused])) == "No."


@pytest.mark.parametrize("message", [user(None), {"role": "user"}, {"from": "human", "value": None}, {"content": "a"}])
def test_a_message_without_content_or_role(text, message):
    with pytest.raises(ChatTemplateError, match=r"Message 1 .*has no (content|role)"):
        text([system("s"), message])


@pytest.mark.parametrize(
    "image",
    [
        {"type": "image"},
        {"type": "image_url", "image_url": {"url": "a.png"}},
        {"type": "input_image", "image_url": "a.png"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
    ],
)
def test_an_image_part(text, image):
    assert body(text([user([image, *parts("a")])], chatml(TEXT_OR_PARTS))) == "<image>a"
    notice = TEXT_OR_PARTS.replace("<image>", "<note>You cannot see this image at all.</note>")
    for template in (CHATML, chatml(notice)):
        with pytest.raises(ChatTemplateError, match=r"image part of message 0 \(user\)"):
            text([user([image, *parts("a")])], template)


def test_the_nulls_that_arrow_adds(text):
    other = {"type": "object", "properties": {"default": {"type": "string", "enum": ["c"], "default": None}}}
    rows = [
        {"messages": [user(parts("a")), reply(parts(""), tool_calls=[OSLO])], "tools": TOOLS},
        {
            "messages": [
                user([{"type": "text", "text": "b", "image": None}]),
                reply(parts(""), tool_calls=[call("f", default="c")]),
            ],
            "tools": [{"type": "function", "function": {"name": "f", "parameters": other}}],
        },
    ]
    evened = pa.Table.from_pylist(rows).to_pylist()
    assert evened != rows
    for row, even in zip(rows, evened, strict=True):
        found, expected = (text(given).split("<|im_end|>", 1) for given in (even, row))
        assert found[1] == expected[1]
        assert json.loads(found[0].partition("\n")[2]) == row["tools"]


def test_a_refusal_of_the_template_is_not_retried(text):
    template = chatml("{{ raise_exception('No.') if m.content == 'b' or m.content is none }}{{ m.content }}")
    with pytest.raises(ChatTemplateError, match=r"^No\.$"):
        text([user("a"), reply("b", name=None)], template)


def test_without_adapting_the_template_gets_the_messages_as_they_are(text):
    chat = [user(parts("a")), {"role": "developer", "content": None}]
    assert text(chat, "{{ messages }}", adapt_messages=False, tools=TOOLS) == str(chat)
    assert text([system("s")], "nothing", adapt_messages=False) == "nothing"


def test_the_callers_messages_are_left_unchanged(text):
    chat = [user(parts("a")), reply(None, tool_calls=[AS_TEXT | {"id": None}]), result("4")]
    before = json.dumps([chat, TOOLS])
    text(chat, tools=TOOLS)
    assert json.dumps([chat, TOOLS]) == before


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"degrees": 4}, '{"degrees": 4}'),
        ({"ok": True}, '{"ok": true}'),
        ([{"degrees": 4}], '[{"degrees": 4}]'),
        ([{"output": "a", "degrees": 4}], '[{"output": "a", "degrees": 4}]'),
        ([{"output": "a"}, {"output": "b"}], "a;b;"),
        (["a", "b"], "a;b;"),
    ],
)
def test_a_result_on_a_template_that_loops_over_what_is_not_text(text, value, expected):
    loop = "{% for r in m.content %}{{ r.output if r.output is defined else r }};{% endfor %}"
    template = chatml("{% if m.content is string %}{{ m.content }}{% else %}" + loop + "{% endif %}" + CALLS)
    assert body(text([*PLAIN[:3], result(value)], template)) == expected


@pytest.mark.parametrize(
    "content",
    [
        {"type": "text", "text": "Hi"},
        [{"type": "text", "content": "Hi"}],
        [{"type": "input_text", "content": "Hi"}],
        [{"type": "text", "text": {"value": "Hi"}}],
        [*parts("Hi"), {"toolUse": {"name": "f"}}],
        [parts("Hi")],
    ],
)
@pytest.mark.parametrize("template", [CHATML, chatml(TEXT_OR_PARTS)])
def test_content_that_is_neither_text_nor_parts(text, content, template):
    with pytest.raises(ChatTemplateError, match=r"message 0 \(user\)"):
        text([user(content)], template)


def test_a_template_may_read_parts_of_its_own_shape(text):
    template = chatml(TEXT_OR_PARTS.replace("p.text", "p.value"))
    assert body(text([user([{"type": "text", "value": "Hi"}])], template)) == "Hi"


@pytest.mark.parametrize("kind", ["file", "text", "document"])
def test_a_tools_records_whose_type_is_that_of_a_part(text, kind):
    listing = [{"type": kind, "name": "a.txt"}]
    assert body(text([*PLAIN[:3], result(listing)])) == f"<tool_response>{json.dumps(listing)}</tool_response>"


def test_anthropics_result_that_is_zero(text):
    zero = user([{"type": "tool_result", "tool_use_id": "call1", "content": 0}])
    assert text([*PLAIN[:3], zero]) == text([*PLAIN[:3], result("0")])


@pytest.mark.parametrize("key", ["args", "input"])
def test_arguments_under_another_key(text, key):
    called = reply("", tool_calls=[{"name": "weather", key: {"city": "Oslo"}, "id": "call1", "type": "tool_call"}])
    assert text([user("a"), called]) == text(PLAIN[1:3])


@pytest.mark.parametrize("fields", [{"text": "b"}, {"parts": [{"text": "b"}]}, {"tool_call": OSLO}])
def test_a_reply_under_a_key_that_nobody_reads(text, fields):
    with pytest.raises(ChatTemplateError, match="leaves out the text of message 1"):
        text([user("a"), {"role": "assistant", **fields}])


def test_a_flag_or_a_weight_is_no_text(text):
    assert text([user("a"), reply("b", thinking=True)]) == text([user("a"), reply("b")])
    with pytest.raises(ChatTemplateError, match="has no content"):
        text([user(None) | {"weight": 1}])


@pytest.mark.parametrize(
    "message",
    [{"type": "reasoning", "summary": 3}, reply("", tool_calls=3, function_call={"name": "f"}), result({(1, 2): 3})],
)
def test_fields_of_an_odd_type(text, message):
    with pytest.raises(ChatTemplateError, match=r"[Mm]essage 3"):
        text([*PLAIN[:3], message])


def test_a_row_of_pandas_has_nan_for_a_missing_value(text):
    nan = float("nan")
    row = {"messages": [user("a"), reply(nan, tool_calls=[OSLO])], "system": nan, "tools": nan}
    assert text(row) == text(PLAIN[1:3])
    with pytest.raises(ChatTemplateError, match="has no content"):
        text([user(nan)])


def test_a_record_whose_messages_are_json_text(text):
    assert text({"messages": json.dumps(PLAIN)}) == text(PLAIN)
    with pytest.raises(InputError, match="`messages` has text that is not JSON"):
        text({"messages": str(PLAIN)})


@pytest.mark.parametrize("content", [b"Hi", object()])
def test_content_that_is_an_object(text, content):
    with pytest.raises(ChatTemplateError, match="Message 0 has content of the type"):
        text([user(content)])
