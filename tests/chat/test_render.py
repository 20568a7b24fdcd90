import dataclasses
import enum
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import jinja2
import numpy as np
import pydantic
import pytest

from autotok.chat import TemplateRefusal, compile_template, render_chat, select_template
from autotok.errors import ChatTemplateError, InputError, InputTypeError

LINES = "{% for m in messages %}{{ m.role }}:{{ m['content'] }};{% endfor %}{{ '>' if add_generation_prompt }}"
HI = [{"role": "user", "content": "Hi"}]


def run(template, **variables):
    return render_chat(template, HI, variables=variables).text


@pytest.mark.parametrize(
    ("conversation", "text"),
    [(HI, "user:Hi;>"), ("Hi", "user:Hi;>"), ([["a", "b"], ["c"]], "user:a;assistant:b;user:c;>")],
)
def test_forms_of_conversation(conversation, text):
    assert render_chat(LINES, conversation, add_generation_prompt=True) == (text, [])


@pytest.mark.parametrize(
    "template",
    [
        "  {% if true %}\nx\n  {% endif %}\ny\n",
        "{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 5 %}{% break %}{% endif %}{{i}}{% endfor %}",
        "{% for a, b in {'x': 1, 'y': 2}.items() if b %}{{ loop.index }}/{{ loop.length }}{{ a }}{% endfor %}",
        "{% for x in [1, [2, [3]]] recursive %}{{ loop(x) if x is iterable else x * loop.depth }}{% endfor %}",
        "{% set ns = namespace(a=[], n=1) %}{% for i in 'ab' %}{% set ns.a = ns.a + [i] %}{% endfor %}{{ ns.a }}",
        "{% set ns = namespace({'a': 1}) %}{% set ns.b %}x{% endset %}{{ ns['a'] }}{{ ns.b }}{{ ns.c is defined }}",
        "{% macro m(a, b=2) %}{{ a ~ b ~ varargs ~ kwargs ~ caller() }}{% endmacro %}{% call m(1,z=4) %}{% endcall %}",
        "{{ 1 + 2 + 3.5 }} {{ 7 % 4 - 2 ** 5 * 2 }} {{ 'ab' * 2 }} {{ '%03d %s' % (4, 'x') }} {{ (1,) + (2,) }}",
        "{{ '{:>4}{a}'.format(1, a=2) }} {{ '{a}'.format_map({'a': 1}) }} {{ '%s-%s'|format(1, 2) }}",
        "{{ ' a b '.strip().split(' ')[::-1] }} {{ '-'.join('abc') }} {{ 'a,b'.rsplit(sep=',', maxsplit=1) }}",
        "{{ messages|selectattr('role', 'equalto', 'user')|map(attribute='content')|join(', ') }}",
        "{{ none|select|list }} {{ missing|list }} {{ missing|join }} {{ missing|trim }} {{ 3|trim }}",
        "{{ [3, 1]|sort|batch(3, 0)|list }} {{ [1, 2]|sum }} {{ 'ab'|reverse }} {{ [1, 2]|reverse|first }}",
        "{{ messages|groupby('role') }} {{ {'b': 1, 'a': 2}|dictsort }} {{ {'a': 1}|items|list }}",
        "{{ [1, 1]|unique|list }}",
        "{{ 'a\nb'|indent(2, true) }} {{ 'a'|center(width=5) }} {{ 'aa'|replace('a', 'b', 1) }} {{ 1.26|round(1) }}",
        "{{ 'a b c'|wordwrap(3) }} {{ 'xax'|trim('x') }} {{ [1, 2, 3]|slice(2)|list }} {{ [1, 2]|max }}",
        "{{ messages[0].get('x', 1) }} {{ messages[0].x is defined }} {{ messages[0]['items'] is callable }}",
        "{{ dict(a=1) }} {{ dict([('a', 1)], b=2) }} {{ range(*[1, 3])|list }} {{ 1 < 2 < range(5)|length }}",
        "{{ '<'|safe + '<' }} {% autoescape true %}{{ '<' }}{{ messages[0].role|safe ~ '<' }}{% endautoescape %}",
        "{% set c = cycler(1, 2) %}{% set j = joiner() %}{% for _ in 'abc' %}{{ j() }}{{ c.next() }}{% endfor %}",
    ],
)
def test_guards_change_nothing_in_jinja(template):
    jinja = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    assert run(template) == jinja.from_string(template).render(messages=HI)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("", '{"z": "<é>", "a": 1}'),
        ("ensure_ascii=true", '{"z": "<\\u00e9>", "a": 1}'),
        ("sort_keys=true, separators=(',', ':')", '{"a":1,"z":"<é>"}'),
        ("indent=1", '{\n "z": "<é>",\n "a": 1\n}'),
    ],
)
def test_tojson(arguments, text):
    assert run("{{ x|tojson(" + arguments + ") }}", x={"z": "<é>", "a": 1}) == text


def test_strftime_now_and_its_replacement():
    before = datetime.now().year
    assert before <= int(run("{{ strftime_now('%Y') }}")) <= datetime.now().year
    assert run("{{ strftime_now('%Y') }}", strftime_now=lambda _: "1999") == "1999"


def test_tools_and_documents():
    def ping():
        """Ping."""

    template = "{{ tools|map(attribute='function.name')|join(',') }} {{ documents[0].title }}"
    tools = [ping, {"function": {"name": "pong"}}]
    assert render_chat(template, HI, tools=tools, documents=[{"title": "T"}]).text == "ping,pong T"
    assert run("{{ tools }} {{ documents }}") == "None None"


def test_objects_become_plain_data(tmp_path):
    class Role(enum.StrEnum):
        USER = "user"

    @dataclasses.dataclass
    class Message:
        role: Role
        content: object

    class Reply(pydantic.BaseModel):
        role: str = "assistant"
        content: str = "b"

    assert render_chat(LINES, [Message(Role.USER, np.int64(3)), Reply()]).text == "user:3;assistant:b;"
    with pytest.raises(ChatTemplateError, match="tofile"):
        run("{{ array.tofile(path) }}", array=np.zeros(2), path=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert run("{{ a }} {{ b }}", a=object(), b=datetime(2020, 1, 2)) == "<object> 2020-01-02 00:00:00"


@pytest.mark.parametrize(
    ("conversation", "options", "error", "message"),
    [
        ([], {}, InputError, "empty"),
        (None, {}, InputTypeError, "NoneType"),
        (HI[0], {}, InputTypeError, "list of messages"),
        (["a", "b"], {}, InputTypeError, "Item 0"),
        ([["a"], ["b"]], {}, InputTypeError, "only the last turn"),
        (HI, {"tools": [3]}, InputTypeError, r"tools\[0\]"),
        (HI, {"documents": ["text"]}, InputTypeError, r"documents\[0\]"),
        (HI, {"add_generation_prompt": True, "continue_final_message": True}, InputError, "only one"),
    ],
)
def test_wrong_input(conversation, options, error, message):
    with pytest.raises(error, match=message):
        render_chat(LINES, conversation, **options)


def test_a_message_that_contains_itself():
    message = {}
    message["content"] = message
    with pytest.raises(InputError, match="contains itself"):
        render_chat(LINES, [message])


def test_refusal_keeps_the_templates_words():
    with pytest.raises(TemplateRefusal, match=r"^Roles must alternate$") as caught:
        run("{{ raise_exception('Roles must alternate') }}")
    assert isinstance(caught.value, jinja2.TemplateError)


@pytest.mark.parametrize("fault", ["{% if %}", "{{ x|no_such_filter }}", "{% endfor %}"])
def test_compile_error_has_its_line(fault):
    with pytest.raises(ChatTemplateError, match="line 3") as caught:
        compile_template("a\nb\n" + fault)
    assert isinstance(caught.value, jinja2.TemplateError)
    assert pickle.loads(pickle.dumps(caught.value)).line == 3


@pytest.mark.parametrize("fault", ["{{ 'a' + none }}", "{{ missing.x }}", "{{ 1 // 0 }}", "{% include 'x' %}"])
def test_runtime_error_has_its_line(fault):
    with pytest.raises(ChatTemplateError, match="failed at line 2"):
        run("a\n" + fault)


def test_threads_share_a_template():
    template = "{% for i in range(2000) %}{% endfor %}>{% generation %}{{ messages[0].content }}{% endgeneration %}"
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: render_chat(template, "x" * n, want_spans=n % 2 == 1), range(60)))
    assert results == [(">" + "x" * n, [(1, n + 1)] * (n % 2)) for n in range(60)]


NAMED = {"default": "D", "tool_use": "T", "rag": "R"}


@pytest.mark.parametrize(
    ("templates", "requested", "has_tools", "chosen"),
    [
        ("A", None, True, "A"),
        ("A", "default", False, "A"),
        (None, "{{ x }}", False, "{{ x }}"),
        (NAMED, None, False, "D"),
        (NAMED, None, True, "T"),
        (NAMED, "rag", True, "R"),
        (NAMED, "{{ x }}", False, "{{ x }}"),
        ({"default": "D"}, None, True, "D"),
        ({"query": "Q"}, None, False, {"query": "Q"}),
    ],
)
def test_selection(templates, requested, has_tools, chosen):
    assert select_template(templates, requested, has_tools=has_tools) == chosen


@pytest.mark.parametrize(
    ("templates", "requested", "message"),
    [(None, None, "has no chat template"), ({"rag": "R"}, None, r"\['rag'\]"), (NAMED, "tools", "named 'tools'")],
)
def test_nothing_to_select(templates, requested, message):
    with pytest.raises(ChatTemplateError, match=message):
        select_template(templates, requested, has_tools=False)


@pytest.mark.parametrize("given", ["reasoning", "reasoning_content", "thinking"])
@pytest.mark.parametrize("read", ["reasoning", "reasoning_content", "thinking"])
def test_reasoning_under_any_of_its_names(given, read):
    assert render_chat("{{ messages[0]." + read + " }}", [{"role": "assistant", given: "hm"}]).text == "hm"
