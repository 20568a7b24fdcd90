import tracemalloc

import pytest

from autotok.chat import compile_template, render_chat
from autotok.chat.jinja.sandbox import budget
from autotok.errors import ChatTemplateError


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(budget, "MAX_STEPS", 20_000)
    monkeypatch.setattr(budget, "MAX_SIZE", 200_000)
    monkeypatch.setattr(budget, "MAX_TOTAL_SIZE", 2_000_000)


def refused_in_little_memory(template):
    tracemalloc.start()
    try:
        with pytest.raises(ChatTemplateError, match="passed the limit"):
            render_chat("{% set big = 'a' * 10000 %}" + template, "Hi")
        return tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "expression",
    [
        *("'a' * 10**10", "10**8 * [0]", "10**(10**10)", "[big] * 10000", "('f' * 9999)|int(base=16)"),
        *(f"'a'.{method}(10**8)" for method in ("center", "ljust", "rjust", "zfill")),
        *("'a'|center(width=10**8)", "'a'|indent(10**8)", "('\n' * 10000)|indent(big)", "('a'|safe).ljust(10**8)"),
        *("'%100000000d' % 1", "'%*d' % (10**8, 1)", "'%.100000000f'|format(1)", "'%100000000d' is divisibleby 2"),
        *("'%(a(b))100000000s' % {'a(b)': 1}", "('%(a)s' * 500) % {'a': big}", "'%100000000d' is odd"),
        *("'{:100000000}'.format(1)", "'{:{}}'.format(1, 10**8)", "('{0}' * 10000).format(big)"),
        *("('{:100000000}'|safe).format(1)", "('{:100000000}'|attr('format'))(1)", "'\t'.expandtabs(10**8)"),
        *("big.replace('a', big)", "big|replace('', big)", "big.join(big)", "big|join(big)"),
        *("big.translate({97: big})", "['a']|map('center', 10**8)|list", "big|wordwrap(1, wrapstring=big)"),
        *("[1]|batch(10**8, 0)|list", "[1]|slice(10**8)|list", "1|round(-10**8)", "[[1]]|tojson(indent=10**8)"),
        *("big|map(attribute='x', default=big)|sort", "big|groupby('x', default=big)", "(big * 6)|striptags"),
        *("big.strip(big)", "strftime_now(big)", "dict.fromkeys(range(10000), big)"),
    ],
)
def test_oversized_value(small_limits, expression):
    assert refused_in_little_memory("{{ " + expression + " }}")


@pytest.mark.parametrize(
    ("start", "growth"),
    [
        *(("'ab'", growth) for growth in ("ns.x + ns.x", "ns.x ~ ns.x", "[ns.x, ns.x]|join", "'%s%s' % (ns.x, ns.x)")),
        *(("[0]", growth) for growth in ("ns.x + ns.x", "[ns.x, ns.x]", "{1: ns.x, 2: ns.x}", "(ns.x,)")),
        *(("[0]", growth) for growth in ("dict(a=ns.x, b=ns.x)", "cycler(ns.x, ns.x).items")),
        ("3", "ns.x * ns.x"),
        ("'\"'", "ns.x|tojson"),
    ],
)
def test_growth_in_a_loop(small_limits, start, growth):
    loop = "{% for _ in range(200) %}{% set ns.x = GROWTH %}{% endfor %}"
    assert refused_in_little_memory("{% set ns = namespace(x=" + start + ") %}" + loop.replace("GROWTH", growth))


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in big %}{% for b in big %}{% endfor %}{% endfor %}",
        "{% for a in big %}{% for b in big if false %}{% endfor %}{% endfor %}",
        "{% for a in big %}{{ big }}{% endfor %}",
        "{% set x %}{% for a in big %}{{ big }}{% endfor %}{% endset %}",
        "{% for a in big %}{{ big[1:] }}{% endfor %}",
        "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(40) }}",
        "{% macro m() %}{{ m(varargs, varargs) }}{% endmacro %}{{ m() }}",
        "{% block b %}{{ self.b() }}{% endblock %}",
    ],
)
def test_runaway_template(small_limits, template):
    assert refused_in_little_memory(template)


def test_processor_time(monkeypatch):
    monkeypatch.setattr(budget, "MAX_SECONDS", 0.01)
    with pytest.raises(ChatTemplateError, match="processor time"):
        render_chat("{% set big = 'a' * 10**7 %}{% for _ in range(10**5) %}{{ 'ab' in big }}{% endfor %}", "Hi")


def test_limits_grow_with_the_conversation(small_limits):
    text = "a" * 3_000_000
    assert render_chat("{{ '<' + messages[0].content|trim + '>' }}", text).text == f"<{text}>"


def test_a_long_conversation_is_within_the_limits():
    template = (
        "{% set ns = namespace(seen=[]) %}{% for m in messages %}{% set ns.seen = ns.seen + [m] %}{% endfor %}"
        "{% for m in ns.seen %}{{ m.content }}{% endfor %}"
    )
    assert render_chat(template, [{"content": "a" * 1000}] * 3000).text == "a" * 3_000_000


def test_compiling_evaluates_nothing():
    template = "{% if false %}{{ 10**(10**10) }}{{ 'a'|center(10**10) }}{% endif %}ok"
    assert render_chat(template, "Hi").text == "ok"


@pytest.mark.parametrize(
    "template",
    ["x" * 100_001, "{{" + "(" * 5000 + "}}", "{% break %}", "{% set a, a.b = 1, 2 %}"],
    ids=["long", "deep", "stray break", "rebound namespace"],
)
def test_refused_when_compiled(template):
    with pytest.raises(ChatTemplateError, match="does not compile"):
        compile_template(template)


@pytest.mark.parametrize(
    "template",
    [
        "{{ ''.__class__.__mro__ }}",
        "{{ raise_exception.__globals__.keys() }}",
        "{{ namespace(a=1)._values.clear() }}",
        "{{ messages.append(1) }}",
        "{{ messages[0].update(a=1) }}",
        "{{ dict.update(messages[0], a=1) }}",
        "{% set m = messages[0] %}{% set m.role %}x{% endset %}",
        "{{ (1).to_bytes(10**8, 'big') }}",
        "{{ 'a'.encode().center(10**8) }}",
    ],
)
def test_sandbox(template):
    with pytest.raises(ChatTemplateError, match=r"SecurityError|UndefinedError|only a namespace"):
        render_chat(template, "Hi")


LOOKS_BACK = "{% for m in messages %}{% for earlier in messages[:loop.index0] %}{% endfor %}{{ m.content }}{% endfor %}"


def test_a_template_may_look_back_from_every_message(small_limits):
    assert render_chat(LOOKS_BACK, [{"content": "a"}] * 400).text == "a" * 400  # 80,000 steps


def test_the_budget_can_be_set(small_limits):
    template = "{% for _ in range(30000) %}{% endfor %}done"
    with pytest.raises(ChatTemplateError, match="template_budget"):
        render_chat(template, "Hi")
    assert render_chat(template, "Hi", template_budget=2).text == "done"
