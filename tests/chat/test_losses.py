"""What would not reach the prompt is an error that names it."""

import pytest
import small
from small_chats import AGENT, CALLS, CHATML, TOOLS, call, chatml, each, reply, result, system, user

from autotok import AutoTokenizer
from autotok.errors import ChatTemplateError

DIALOGUE = [user("a"), reply("a"), user("a")]
TWO_CALLS = [user("a"), reply("", tool_calls=[call("f", x="y"), call("f", 2, x="y")])]
IMAGE = {"type": "image"}


@pytest.fixture
def tokenizer():
    return AutoTokenizer.from_pretrained(small.EXAMPLE, model_max_length=10**6)


@pytest.mark.parametrize(
    ("template", "messages", "options", "named"),
    [
        (
            chatml("{{ m.content if m.role != 'system' }}"),
            [system("a"), user("a")],
            {},
            r"text of message 0 \(system\)",
        ),
        (
            chatml("{{ m.content if loop.first or m.role != 'system' }}"),
            [system("a"), system("a"), user("a")],
            {},
            "message 1",
        ),
        (chatml("{{ m.content if m.role != 'assistant' }}"), DIALOGUE, {}, r"message 1 \(assistant\)"),
        (chatml("{{ m.content if m.role != 'system' }}"), [user("a")], {"system": "s"}, "the system prompt"),
        (chatml("{{ m.content[:5] }}"), [user("a long question")], {}, "text of message 0"),
        (chatml("{{ m.content if m.role != 'tool' }}" + CALLS), [*TWO_CALLS, result("r")], {}, "result in message 2"),
        (CHATML, TWO_CALLS, {}, r"tool call 1 \('f'\) of message 1"),
        (chatml("{{ m.content }}{{ m.tool_calls[0].function|tojson if m.tool_calls }}"), TWO_CALLS, {}, "tool call 2"),
        (chatml("{{ m.content }}{{ m.tool_calls|map(attribute='function.name')|join }}"), TWO_CALLS, {}, "tool call 1"),
        (CHATML, [user("weather")], {"tools": TOOLS}, r"`tools` \('weather'\)"),
        ("{{ tools[0]|tojson }}" + CHATML, [user("g")], {"tools": [*TOOLS, {"name": "gg"}]}, r"`tools` \('gg'\)"),
        (CHATML, [user("a")], {"documents": [{"text": "a"}]}, "`documents`"),
        ("{{ documents[0].text }}" + CHATML, [user("a")], {"documents": [{"text": "b"}, {"text": "c"}]}, r"s`\[1\]"),
        (
            "{{ documents[0].title }}{{ documents[0].text }}" + CHATML,
            [user("a")],
            {"documents": [{"title": "Rivers", "content": "They flow downhill."}]},
            r"`documents`\[0\]",
        ),
        (CHATML, [user([{"type": "file", "file": {"file_id": "f"}}])], {}, "'file' part of message 0"),
        (chatml("{{ '<image>' if m.content[0].type == 'image' }}"), [user([IMAGE, IMAGE])], {}, "1 of the 2 image"),
        (each("{{ m.content }}"), [user("a"), {"speaker": "x", "text": "b"}], {}, "text of message 1"),
        (
            "{% filter wordwrap(20) %}a {{ messages[0].content }}{% endfilter %}",
            [user("b"), reply("c")],
            {},
            "message 1",
        ),
    ],
)
def test_a_loss_is_an_error(tokenizer, template, messages, options, named):
    for more in ({}, {"tokenize": False}, {"sanitize_control_tokens": False}, {}):
        with pytest.raises(ChatTemplateError, match=f"leaves out .*{named}"):
            tokenizer.apply_chat_template(messages, chat_template=template, **options, **more)
    assert tokenizer.apply_chat_template(messages, chat_template=template, adapt_messages=False, **options)["input_ids"]


def test_a_loss_that_depends_on_the_text_is_found_after_whole_dialogues(tokenizer):
    tokenizer.chat_template = chatml("{{ m.content if 'secret' not in m.content }}")
    for _ in range(2):
        tokenizer.apply_chat_template(DIALOGUE)
    with pytest.raises(ChatTemplateError, match="message 2"):
        tokenizer.apply_chat_template([*DIALOGUE[:2], user("a secret")])


def test_an_empty_message_does_not_vouch_for_its_shape(tokenizer):
    tokenizer.chat_template = chatml("{{ m.content if m.role != 'system' }}")
    tokenizer.apply_chat_template([system(""), user("a")])
    with pytest.raises(ChatTemplateError, match="message 0"):
        tokenizer.apply_chat_template([system("system"), user("a")])


@pytest.mark.parametrize(
    ("template", "messages"),
    [
        (AGENT, [user("a"), reply("b", reasoning_content="r"), user("c")]),
        (AGENT, [user("a"), reply("<think>r</think>b"), user("c")]),
        (
            chatml("{% if m.tool_calls %}" + CALLS + "{% else %}{{ m.content }}{% endif %}"),
            [user("a"), reply("Wait.", tool_calls=[call("f")])],
        ),
        (chatml("{{ m.content|replace('/no_think', '')|trim }}"), [system("Be brief. /no_think"), user(" é\n")]),
        (chatml("{{ m.content|tojson(ensure_ascii=true) }}"), [user('"é"\n')]),
        ("{% filter wordwrap(8) %}" + CHATML + "{% endfilter %}", [user("a long question")]),
        ("{% autoescape false %}" + CHATML + "{% endautoescape %}", [user("a long question")]),
    ],
)
def test_what_a_template_may_drop_or_change(tokenizer, template, messages):
    as_it_is = tokenizer.apply_chat_template(
        messages, chat_template=template, adapt_messages=False, sanitize_control_tokens=False
    )
    assert tokenizer.apply_chat_template(messages, chat_template=template) == as_it_is
