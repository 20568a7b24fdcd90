import copy

import pytest

from autotok.chat import render_chat
from autotok.errors import ChatTemplateError, InputError

BLOCK = "{% generation %} {{ messages[0].content }} {% endgeneration %}"


@pytest.mark.parametrize(
    ("template", "text", "spans"),
    [
        ("<@>", "< é >", [(1, 4)]),
        ("@@", " é  é ", [(0, 3), (3, 6)]),
        ("{% macro m() %}ab@{% endmacro %}<{{ m() }}>", "<ab é >", [(3, 6)]),
        ("{% set x %}@{% endset %}<{{ x }}|{{ x }}>", "< é | é >", [(1, 4), (5, 8)]),
        ("{% set x %}@{% endset %}unused", "unused", []),
        ("{% set x %}@{% endset %}< {{ x|trim }} >", "< é >", [(2, 3)]),
        ("{% set x %}@{% endset %}{{ x.rstrip() }} >", " é >", [(0, 2)]),
        ("<{% filter upper %}ß@{% endfilter %}>", "<SS É >", [(3, 6)]),
        ("<{% generation %}a@b{% endgeneration %}>", "<a é b>", [(1, 6)]),
        ("<{% generation %} {% endgeneration %}{% generation %}{% endgeneration %}>", "< >", [(1, 2)]),
        ("\u2000\ufdd0@", "\u2000\ufdd0 é ", [(2, 5)]),
    ],
)
def test_spans(template, text, spans):
    assert render_chat(template.replace("@", BLOCK), "é", want_spans=True) == (text, spans)


def test_a_block_is_followed_through_a_slice():
    template = "{% set x %}" + BLOCK + "{% endset %}<{{ x[:3] }}>"
    assert render_chat(template, "abc", want_spans=True) == ("< ab>", [(1, 4)])


def test_spans_are_never_guessed():
    with pytest.raises(ChatTemplateError, match="cannot be located"):
        render_chat("{# {% generation %} #}x", [["a", "b"]], want_spans=True)


def continued(expression, content, **options):
    template = "{% for m in messages %}<{{ m.role }}>\n" + expression + " <end>\n{% endfor %}"
    messages = [{"role": "bot", "content": content}]
    original = copy.deepcopy(messages)
    rendered = render_chat(template, messages, continue_final_message=True, **options)
    assert messages == original
    return rendered


@pytest.mark.parametrize("content", ["Hi", "", " ", "Hi ", " Hi\n", "end", "<end>", "e"])
def test_cut_right_after_the_content(content):
    assert continued("{{ m.content }}", content).text == "<bot>\n" + content
    assert continued("{{ m.content|trim }}", content).text == "<bot>\n" + content.strip()
    assert continued("{{ m.content|upper }}", content).text == "<bot>\n" + content.upper()


def test_continue_the_last_text_part():
    parts = [{"text": "a"}, {"text": "b "}, {"type": "image"}]
    assert continued("{% for p in m.content %}{{ p.text or '#' }}{% endfor %}", parts).text == "<bot>\nab "


def test_continue_content_that_is_written_twice():
    expression = "{{ m.content }}|{% generation %}{{ m.content }}!{% endgeneration %}"
    assert continued(expression, "ab", want_spans=True) == ("<bot>\nab|ab", [(9, 11)])


def test_continue_a_named_field():
    messages = [{"content": "b", "thinking": "a"}]
    template = "<{{ messages[0].thinking }}>{{ messages[0].content }}"
    assert render_chat(template, messages, continue_final_message="thinking").text == "<a"


def test_nothing_to_continue():
    with pytest.raises(ChatTemplateError, match="leaves out"):
        continued("", "Hi")
    with pytest.raises(InputError, match="no content"):
        continued("{{ m.content }}", None)
    with pytest.raises(InputError, match="no text"):
        continued("{% for p in m.content %}{{ p.text or '#' }}{% endfor %}", [{"type": "image"}])
