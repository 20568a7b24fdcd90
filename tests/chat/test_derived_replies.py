"""Response templates derived from chat templates, one in each style. What a template writes has to come back."""

import json

import pytest
import small

from autotok import AutoTokenizer
from autotok.chat import ChatVocabulary, render_chat
from autotok.chat.replies import MalformedReply, ResponseParser
from autotok.chat.replies.derivation import response_template_of
from autotok.chat.selection import template_format
from autotok.cli import main
from autotok.errors import ChatTemplateError, InputError


def derive_response_template(template):
    return response_template_of(template_format(template, ChatVocabulary()))


def chat(calls="", reasoning="<mind>{{ m.reasoning_content }}</mind>", prompt="", end="<|done|>"):
    return (
        "{% for m in messages %}<|from|>{{ m.role }}\n{% if m.reasoning_content %}"
        f"{reasoning}{{% endif %}}{{{{ m.content }}}}{{% if m.tool_calls %}}{calls}{{% endif %}}{end}{{% endfor %}}"
        f"{{% if add_generation_prompt %}}<|from|>assistant\n{prompt}{{% endif %}}"
    )


def each_call(text):
    return "{% for c in m.tool_calls %}{% set f = c.function %}" + text + "{% endfor %}"


def each_argument(text):
    return "{% for k, v in f.arguments.items() %}" + text + "{% endfor %}"


COMMA = "{{ ', ' if not loop.last }}"
OWN_QUOTES = (
    "{% macro show(v) %}{% if v is string %}<|q|>{{ v }}<|q|>{% elif v is mapping %}{{ '{' }}{% for k in v %}"
    "{{ k }}:{{ show(v[k]) }}{{ ',' if not loop.last }}{% endfor %}}{% elif v is iterable %}[{% for i in v %}"
    "{{ show(i) }}{{ ',' if not loop.last }}{% endfor %}]{% else %}{{ v }}{% endif %}{% endmacro %}"
)
STYLES = {
    "an object": chat(each_call("<use>{{ {'tool': f.name, 'input': f.arguments} | tojson }}</use>")),
    "a list": chat("[USE][" + each_call("{{ {'name': f.name, 'args': f.arguments} | tojson }}" + COMMA) + "]"),
    "names as keys": chat("<|use|>[" + each_call("{{ {f.name: f.arguments} | tojson }}" + COMMA) + "]<|used|>"),
    "no closer": chat(each_call("[USE]{{ f.name }}[WITH]{{ f.arguments | tojson }}")),
    "JSON text": chat(each_call("<|use|>{{ f.name }}:{{ loop.index0 }}\n```\n{{ '' + f.arguments }}\n```<|used|>")),
    "tags": chat(
        each_call(
            "<use {{ f.name }}>"
            + each_argument("<arg {{ k }}>\n{{ v if v is string else v | tojson }}\n</arg>")
            + "</use>"
        )
    ),
    "typed tags": chat(
        each_call(
            "<use>{{ f.name }}" + each_argument('<arg key="{{ k }}" text="{{ v is string }}">{{ v }}</arg>') + "</use>"
        )
    ),
    "keywords": chat(
        "<|use|>" + each_call("{{ f.name }}(" + each_argument("{{ k }}={{ v | tojson }}" + COMMA) + ");") + "<|used|>"
    ),
    "unescaped keywords": chat(
        "<|use|>["
        + each_call(
            "{{ f.name }}(" + each_argument('{{ k }}={{ "\'" ~ v ~ "\'" if v is string else v }}' + COMMA) + ")" + COMMA
        )
        + "]<|used|>"
    ),
    "own quotes": OWN_QUOTES + chat(each_call("<|use|>{{ f.name }}{{ show(f.arguments) }}<|used|>")),
    "a row of messages": chat(
        each_call("<|next|><|from|>assistant\nto {{ f.name }}<|text|>{{ f.arguments | tojson }}"),
        reasoning="<|mind|>{{ m.reasoning_content }}<|next|><|from|>assistant\n",
    ),
}
ARGUMENTS = {
    "code": "  if (a):\n\tprint(\"</use>\", f(x), '\\n') # 🙂\n",
    "zip-code": "01234",
    "from": 12,
    "deep": {"rows": [[1.5, None], {"on": True}], "none": {}},
}
QUESTION = {"role": "user", "content": "Is <mind> open?"}


def call(name, arguments):
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def parse(template, chunks, prefix=None, tools=None):
    prefix = render_chat(template, [QUESTION], add_generation_prompt=True).text if prefix is None else prefix
    parser = ResponseParser(derive_response_template(template), prefix, tools=tools)
    for chunk in chunks:
        parser.feed(chunk)
    return parser.finalize()[0]


def written(template, message):
    if "'' + f.arguments" in template:
        calls = [call(c["function"]["name"], json.dumps(c["function"]["arguments"])) for c in message["tool_calls"]]
        message = message | {"tool_calls": calls}
    return render_chat(template, [QUESTION, message]).text.partition("<|from|>assistant\n")[2]


@pytest.mark.parametrize("style", STYLES)
def test_what_a_template_writes_comes_back(style):
    message = {
        "role": "assistant",
        "reasoning_content": "First a,\n\nthen b.",
        "content": 'Like g(1), h(2), or {"name": 3}, with <mind> as text.',
        "tool_calls": [call("files.run-it", ARGUMENTS), call("ping", {}), call("ping", {"empty": ""})],
    }
    text = written(STYLES[style], message)
    assert parse(STYLES[style], [text + "<pad><pad>"]) == message
    assert parse(STYLES[style], text.removesuffix("<|done|>")) == message


@pytest.mark.parametrize("style", STYLES)
def test_a_call_that_is_cut_short_is_never_half_a_call(style):
    message = {"role": "assistant", "tool_calls": [call("run", {"path": "a", "force": False})]}
    text = written(STYLES[style], message | {"content": ""})
    for end in range(text.index("path"), text.lower().index("false") + 6):
        with pytest.raises(MalformedReply):
            parse(STYLES[style], [text[:end]])


def test_tags_take_their_types_from_the_tool_or_else_from_their_look():
    text = "<use f><arg a>75001</arg><arg b>1.10</arg><arg c>[True]</arg></use>"
    tools = [{"name": "f", "parameters": {"properties": {"a": {"type": "string"}, "b": {"type": "number"}}}}]
    assert parse(STYLES["tags"], [text])["tool_calls"] == [call("f", {"a": 75001, "b": "1.10", "c": [True]})]
    assert parse(STYLES["tags"], [text], tools=tools)["tool_calls"] == [
        call("f", {"a": "75001", "b": 1.1, "c": [True]})
    ]


def test_an_id_that_the_template_writes_is_kept():
    template = chat(each_call("[USE]{{ f.name }}[ID]{{ c.id }}[WITH]{{ f.arguments | tojson }}"))
    assert parse(template, ["[USE]f[ID]x1[WITH]{}"])["tool_calls"] == [call("f", {}) | {"id": "x1"}]


def test_a_call_without_a_marker_is_told_from_an_answer_in_json():
    template = chat(
        "{{ '<|code|>' if builtin }}"
        "{{ {'name': m.tool_calls[0].function.name, 'with': m.tool_calls[0].function.arguments} | tojson }}"
    )
    for start in ('{"name": "f"', '<|code|>{\n  "name" : "f"', '{"type": "function", "name": "f"'):
        assert parse(template, start + ', "with": {"a": 1}}<|done|>')["tool_calls"] == [call("f", {"a": 1})]
    assert parse(template, '{"name": "Ann", "age": 3}')["content"] == '{"name": "Ann", "age": 3}'


@pytest.mark.parametrize("header", ["for tools.f<|kind|>call json", "<|kind|>call for tools.f <|only|>json"])
def test_the_name_may_stand_anywhere_in_a_header(header):
    template = chat(each_call("for tools.{{ f.name }}<|kind|>call json<|text|>{{ f.arguments | tojson }}"))
    assert parse(template, header + '<|text|>{"a": 1}<|done|>')["tool_calls"] == [call("f", {"a": 1})]


def test_spaces_in_a_call_without_a_closer_are_not_held_back():
    parser = ResponseParser(derive_response_template(STYLES["no closer"]), "")
    assert parser.feed('[USE]f[WITH]{"a":   ')[-1]["text"] == '{"a":   '


@pytest.mark.parametrize(
    "calls",
    [
        "<|use|>[" + each_call('{{ "{" }}"{{ f.name }}": {{ f.arguments | tojson }}}' + COMMA) + "]",
        "<|use|>\n" + each_call("{{ {'name': f.name, 'args': f.arguments} | tojson }}\n") + "<|used|>",
    ],
)
def test_calls_that_only_a_brace_ends(calls):
    message = {"role": "assistant", "tool_calls": [call("f", {"a": [{"name": "g", "args": {}}]}), call("g", {})]}
    assert parse(chat(calls), written(chat(calls), message | {"content": ""})) == message


def test_a_template_that_always_opens_the_next_turn():
    template = STYLES["an object"].replace("if add_generation_prompt", "if true")
    assert parse(template, '<use>{"tool": "f", "input": {}}</use><|done|>')["tool_calls"] == [call("f", {})]


@pytest.mark.parametrize("reasoning", ["<think>{{ m.reasoning_content }}</think>", ""], ids=["written", "dropped"])
def test_reasoning_that_the_prompt_opens(reasoning):
    template, role = chat(reasoning=reasoning, prompt="<think>\n"), {"role": "assistant"}
    assert parse(template, "Hm.\n</think>\n\nYes.<|done|>") == role | {"reasoning_content": "Hm.", "content": "Yes."}
    assert parse(template, "Hm, cut sho") == role | {"reasoning_content": "Hm, cut sho", "content": ""}
    assert parse(template, "Yes.<|done|>") == role | {"content": "Yes."}


def test_reasoning_keeps_the_name_that_the_template_reads():
    template = chat().replace("reasoning_content", "thinking")
    assert parse(template, ["<mind>Hm.</mind>"]) == {"role": "assistant", "thinking": "Hm.", "content": ""}


@pytest.mark.parametrize(
    "text",
    ['<use>{"tool": "f", "in": {}}</use>', '<use>{"tool": "f", "input": 3}</use>', "{}</use>", "Hi<|from|>user\nmore"],
)
def test_a_reply_in_another_form_is_an_error(text):
    with pytest.raises(MalformedReply):
        parse(STYLES["an object"], [text])


@pytest.mark.parametrize("prefix", ["assistant\nwithout markers", "<|from|>assistant\nold<|done|><|from|>user\nnew"])
def test_a_prefix_that_is_no_prompt_is_an_error(prefix):
    with pytest.raises(InputError, match="open turn"):
        parse(chat(), ["Hi"], prefix)


@pytest.mark.parametrize(
    "template",
    [
        chat(reasoning="{{ m.reasoning_content }} "),
        chat(each_call("<use>{{ f.name }} {{ f.arguments.values() | join(' ') }}</use>")),
        chat(each_call("<use {{ f.name }}>" + each_argument("<arg {{ k }}>{{ v | e }}</arg>") + "</use>")),
        chat(each_call("{{ f.name }}\n{{ f.arguments | tojson }};")),
        "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.reasoning_content ~ '<said>' if m.reasoning_content }}"
        "{{ m.content }}<|end|>{% endfor %}{{ '<|start|>assistant\n' if add_generation_prompt }}",
        "{% for m in messages %}{{ m.content }}\n{% endfor %}",
        "{{ raise_exception('No.') }}",
    ],
    ids=[
        "unmarked reasoning",
        "no keys",
        "escapes of its own",
        "calls like answers",
        "no opener",
        "no turns",
        "refuses all",
    ],
)
def test_a_template_that_cannot_be_read_back_gives_no_parser(template):
    with pytest.raises(ChatTemplateError, match="none can be derived"):
        derive_response_template(template)


def test_a_tokenizer_follows_its_chat_template_and_takes_the_one_for_tools():
    tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE)
    text = '<use>{"tool": "f", "input": {}}</use>'
    assert tokenizer.parse_response(text, prefix="") == {"role": "assistant", "content": text}
    tokenizer.chat_template = {"default": chat(), "tool_use": STYLES["an object"]}
    assert tokenizer.parse_response(text, prefix="") == {"role": "assistant", "tool_calls": [call("f", {})]}
    tokenizer.get_response_template()["fields"].clear()
    assert "tool_calls" in tokenizer.get_response_template()["fields"]


def test_convert_saves_the_template_or_nothing(tmp_path, capsys):
    for name, style in {"read": "tags", "refused": "unescaped keywords"}.items():
        AutoTokenizer.from_pretrained(small.EXAMPLE, chat_template=STYLES[style]).save_pretrained(tmp_path / style)
        main(["convert", str(tmp_path / style), str(tmp_path / name), "--response-template"])
    assert "Only autotok could read" in capsys.readouterr().err
    assert not (tmp_path / "refused").exists()
    saved = AutoTokenizer.from_pretrained(tmp_path / "read", chat_template=None)
    parsed = saved.parse_response("A<use f><arg a>x</arg></use>B", prefix="")
    assert parsed == {"role": "assistant", "content": "A\nB", "tool_calls": [call("f", {"a": "x"})]}


def test_markers_are_listed_in_the_order_of_the_template():
    """The order of a set would differ from process to process, and with it each saved response template."""
    markers = [f"<|{letter}|>" for letter in "qwertzuiop"]
    unused = "".join(f"{{% if never %}}{{{{ '{marker}' }}}}{{% endif %}}" for marker in markers)
    rules = derive_response_template(unused + chat())["fields"]["content"]["content_args"]["autotok_strict"]
    assert [marker for marker in rules["stray"] if marker in markers] == markers
