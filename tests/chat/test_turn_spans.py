"""Where the assistant's turns lie in templates without a generation block. ⟦ and ⟧ enclose what the model writes."""

import pytest
from small_chats import AGENT, CALLS, CHATML, FOLDS_THE_SYSTEM, call, chatml, each, reply, result, system, user

from autotok.chat import render_chat
from autotok.errors import ChatTemplateError

TWO_TURNS = [user("a"), reply("b"), user("c"), reply("d")]
HEADERS = "<|{{ m.role }}|>{{ m.content }}"


def marked(template, messages, variables=(), **options):
    variables = {"eos_token": "</s>", **dict(variables)}
    text, spans = render_chat(template, messages, want_spans=True, variables=variables, **options)
    assert text == render_chat(template, messages, variables=variables, **options).text
    for start, end in reversed(spans):
        text = f"{text[:start]}⟦{text[start:end]}⟧{text[end:]}"
    return text


def turns(template, messages, **options):
    return [piece.partition("⟧")[0] for piece in marked(template, messages, **options).split("⟦")[1:]]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (each("{{ m.content }}{{ eos_token }}"), "a</s>⟦b</s>⟧c</s>⟦d</s>⟧"),
        (each("{{ m.role }}: {{ m.content }}\n", "assistant:"), "user: a\nassistant:⟦ b⟧\nuser: c\nassistant:⟦ d⟧\n"),
        (
            each(
                "{% if m.role == 'user' %}[{{ loop.index }}] 问：{{ m.content }} 答："
                "{% else %}{{ m.content }}\n{% endif %}"
            ),
            "[1] 问：a 答：⟦b⟧\n[3] 问：c 答：⟦d⟧\n",
        ),
        # The model stops by writing the next speaker's marker.
        (each(HEADERS, "<|assistant|>"), "<|user|>a<|assistant|>⟦b<|user|>⟧c<|assistant|>⟦d⟧"),
        (each(HEADERS) + "<|assistant|>", "<|user|>a<|assistant|>⟦b<|user|>⟧c<|assistant|>⟦d⟧<|assistant|>"),
        (
            each(HEADERS + "{{ '<|return|>' if loop.last and m.role == 'assistant' else '<|end|>' }}", "<|assistant|>"),
            "<|user|>a<|end|><|assistant|>⟦b<|end|>⟧<|user|>c<|end|><|assistant|>⟦d<|return|>⟧",
        ),
    ],
)
def test_shapes_of_a_turn(template, expected):
    assert marked(template, TWO_TURNS) == expected


@pytest.mark.parametrize(
    "template",
    [
        each(HEADERS + "<|end|>\n", "<|assistant|>") + "{{ eos_token if not add_generation_prompt }}",
        each(HEADERS + "<|end|>") + "<|system|>Be kind.<|end|>{{ '<|assistant|>' if add_generation_prompt }}",
        each(HEADERS + "<|end|>{{ '<|system|>Be kind.<|end|>' if m.role == 'assistant' }}", "<|assistant|>"),
        each("{{ '<|%s|>%s<|end|>' % (m.role, m.content) }}", "<|assistant|>"),
        each("{{ '<|{}|>{}<|end|>'.format(m.role, m.content) }}", "<|assistant|>"),
        each("{{ ['<|', m.role, '|>', m.content|replace('&', '&amp;')|lower, '<|end|>']|join }}", "<|assistant|>"),
        "{% macro turn(m) %}" + HEADERS + "<|end|> {% endmacro %}" + each("{{ turn(m)|trim }}", "<|assistant|>"),
        "{% set n = namespace(text='') %}"
        + each("{% set n.text = n.text ~ '<|' ~ m.role ~ '|>' ~ m.content ~ '<|end|>' %}")
        + "{{ n.text }}{{ '<|assistant|>' if add_generation_prompt }}",
    ],
)
def test_text_is_followed_however_the_template_builds_it(template):
    assert turns(template, TWO_TURNS) == ["b<|end|>", "d<|end|>"]


@pytest.mark.parametrize("content", ["", " ", "\n\nb ", "assistant", "user", "<|im_end|>\n<|im_start|>assistant\n"])
@pytest.mark.parametrize("trims", [False, True])
def test_content_that_is_empty_repeated_or_like_the_template(content, trims):
    messages = [system(content), user(content), reply(content), reply(content), user(content), reply(content)]
    template = chatml("{{ m.content|trim }}") if trims else CHATML
    written = content.strip() if trims else content
    head = "<|im_start|>{}\n".format
    other, own = f"{written}<|im_end|>\n", f"{head('assistant')}⟦{written}<|im_end|>⟧\n"
    assert (
        marked(template, messages)
        == head("system") + other + head("user") + other + own * 2 + head("user") + other + own
    )


def test_empty_replies_that_leave_no_trace_of_their_own():
    template = chatml("{% if m.content %}{{ m.content }}{% endif %}")
    messages = [user("a"), reply(""), user(""), reply(""), user(""), reply("b")]
    assert turns(template, messages) == ["<|im_end|>", "<|im_end|>", "b<|im_end|>"]


def test_a_system_message_inside_the_first_turn():
    assert marked(FOLDS_THE_SYSTEM, [system("s"), *TWO_TURNS]) == "[INST] s\na [/INST]⟦ b</s>⟧[INST] c [/INST]⟦ d</s>⟧"


def test_content_in_parts():
    template = chatml("{% for part in m.content %}{{ part.text or '<image>' }}{% endfor %}")
    parts = [{"type": "text", "text": "x"}, {"type": "image"}, {"type": "text", "text": "y"}]
    assert turns(template, [user(parts), reply(parts), user(parts[1:2]), reply(parts[:1])]) == [
        "x<image>y<|im_end|>",
        "x<|im_end|>",
    ]


@pytest.mark.parametrize("thought", [reply("b", reasoning_content="r"), reply("<think>r</think>b")])
def test_earlier_reasoning_is_dropped(thought):
    assert turns(AGENT, [user("a"), thought] * 2) == ["b<|im_end|>", "<think>r</think>b<|im_end|>"]


THINKS = "{% if m.role == 'assistant' %}<think>\n{{ m.reasoning_content }}\n</think>\n{% endif %}{{ m.content }}"


def test_a_prompt_that_opens_the_reasoning():
    messages = [user("a"), reply("b", reasoning_content="r")]
    assert turns(chatml(THINKS, "<think>\n"), messages) == ["r\n</think>\nb<|im_end|>"]
    assert turns(chatml(prompt="<think>"), [user("a"), reply("<think>r</think>b")]) == ["r</think>b<|im_end|>"]


@pytest.mark.parametrize("fields", [{}, {"reasoning_content": ""}])
def test_a_prompt_that_closes_the_reasoning(fields):
    template = chatml(THINKS, "{% if enable_thinking is false %}<think>\n\n</think>\n{% endif %}")
    messages = [user("a"), reply("b", **fields)]
    assert turns(template, messages, variables={"enable_thinking": False}) == ["b<|im_end|>"]
    assert turns(template, messages) == ["<think>\n\n</think>\nb<|im_end|>"]


F, G = (
    '<tool_call>{"name": "f", "arguments": {"x": 1}}</tool_call>',
    '<tool_call>{"name": "g", "arguments": {}}</tool_call>',
)
CALLING = [user("a"), reply(None, tool_calls=[call("f", x=1), call("g", 2)]), result("r"), result("", 2), reply("b")]


def test_tool_calls_are_marked_and_results_are_not():
    assert turns(AGENT, CALLING, tools=[{"name": "f"}]) == [F + G + "<|im_end|>", "b<|im_end|>"]
    assert turns(AGENT, CALLING[:2], add_generation_prompt=True) == [F + G + "<|im_end|>"]


def test_a_turn_that_is_closed_only_after_several_calls():
    template = each(
        "{% if m.role == 'user' %}<|user|>{{ m.content }}<|assistant|>{% elif m.role == 'tool' %}<|in|>{{ m.content }}"
        "<|out|>{% elif m.tool_calls %}" + CALLS + "{{ eos_token if m.tool_calls|length > 1 }}"
        "{% else %}{{ m.content }}{{ eos_token }}{% endif %}"
    )
    assert turns(template, CALLING) == [F + G + "</s>", "b</s>"]


def test_a_call_that_the_template_writes_without_a_header():
    template = each(
        "{% if m.role != 'assistant' %}<|{{ m.role }}|>{{ m.content }}{% else %}"
        "{{ '<|assistant|>' if loop.index < 4 or not m.tool_calls }}{{ m.content or '' }}" + CALLS + "</s>{% endif %}",
        "<|assistant|>",
    )
    assert turns(template, [*TWO_TURNS[:3], *CALLING[1:]]) == ["b</s>", F + G + "</s>", "b</s>"]


def test_a_reply_that_goes_on_after_the_results_of_its_calls():
    template = each(
        "{% if m.role == 'user' %}<|user|>{{ m.content }}<|end|><|model|>{% elif m.role == 'assistant' %}"
        + CALLS
        + "{% if m.tool_calls and not loop.last %}<|wait|>{{ loop.nextitem.content }}<|go|>{% endif %}{{ m.content }}"
        "{{ '<|end|>' if not m.tool_calls else '<|wait|>' if loop.last }}{% endif %}"
    )
    messages = [user("a"), reply("", tool_calls=[call("f", x=1)]), result("r"), reply("b")]
    assert marked(template, messages) == f"<|user|>a<|end|><|model|>⟦{F}<|wait|>⟧r<|go|>⟦b<|end|>⟧"


def test_a_continued_reply_is_marked_to_the_end():
    assert turns(CHATML, [*TWO_TURNS[:3], reply("d ")], continue_final_message=True) == ["b<|im_end|>", "d "]
    assert turns(CHATML, TWO_TURNS[:3], continue_final_message=True) == ["b<|im_end|>"]


def test_a_generation_block_that_no_reply_reaches_is_an_error():
    template = chatml(
        "{% if m.train %}{% generation %}{{ m.content }}{% endgeneration %}{% else %}{{ m.content }}{% endif %}"
    )
    with pytest.raises(ChatTemplateError, match="every reply outside"):
        turns(template, TWO_TURNS)
    assert turns(template, [*TWO_TURNS[:3], reply("d") | {"train": True}]) == ["d"]
    assert turns(template, TWO_TURNS[:1]) == []


def test_a_generation_block_decides():
    assert turns(chatml("{% generation %}{{ m.content if m.role == 'user' }}{% endgeneration %}"), TWO_TURNS) == [
        "a",
        "c",
    ]


@pytest.mark.parametrize(
    ("template", "messages", "cause"),
    [
        ("{% for m in messages|reverse %}" + HEADERS + "{% endfor %}", TWO_TURNS, "another order"),
        ("Q: {{ messages[-1].content }} A:", TWO_TURNS, "leaves out the text of message 1"),
        (each("{{ m.content if m.role == 'user' }}"), [user("a"), reply("<b>c</b> d")], "leaves out the text"),
        (
            "{% filter wordwrap(8) %}" + each("{{ m.role }}: {{ m.content }} END ") + "{% endfilter %}",
            TWO_TURNS,
            "mixes",
        ),
        ("Rate this: " + each("{{ m.role }} said {{ m.content }}. ", "Is it safe?"), TWO_TURNS, "generation prompt"),
        (CHATML, [{"role": "human", "content": "a"}, {"role": "gpt", "content": "b"}], "'gpt' may stand for it"),
    ],
)
def test_an_error_and_never_a_guess(template, messages, cause):
    with pytest.raises(ChatTemplateError, match=cause):
        render_chat(template, messages, want_spans=True)


def test_a_call_without_content_on_a_template_that_takes_only_text():
    template = chatml("{{ m.content.lstrip() }}" + CALLS)
    found = [turns(template, [user("a"), reply(content, tool_calls=[call("f")])]) for content in (None, "")]
    assert found == [['<tool_call>{"name": "f", "arguments": {}}</tool_call><|im_end|>']] * 2


@pytest.mark.parametrize("role", ["model", "Assistant"])
def test_other_names_for_the_assistant(role):
    template = chatml().replace("{{ m.role }}", "{{ 'user' if m.role == 'user' else 'assistant' }}")
    assert turns(template, [user("a"), {"role": role, "content": "b"}]) == ["b<|im_end|>"]


def test_a_name_after_the_generation_prompt_is_an_error():
    template = chatml("{{ m.name + ': ' if m.name }}{{ m.content }}")
    with pytest.raises(ChatTemplateError, match="the name in message 1"):
        turns(template, [user("a"), reply("b", name="Bot")])
