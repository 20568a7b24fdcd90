import pytest

from autotok.chat import render_chat
from autotok.errors import ChatTemplateError, InputError

TEMPLATE = {
    "system": "{{ system or 'S' }}\n",
    "conversation": ["[{{ index }}]{{ user }}=", "{{ bot }}\n"],
    "query": "[{{ index }}/{{ length }}]{{ query }}=",
}


def messages(*texts):
    return [{"role": "assistant" if i % 2 else "user", "content": text} for i, text in enumerate(texts)]


@pytest.mark.parametrize("conversation", [[["a", "b"], ["c"]], [{"user": "a", "bot": "b"}, ["c"]], messages(*"abc")])
def test_turns_and_messages_agree(conversation):
    assert render_chat(TEMPLATE, conversation, want_spans=True) == ("S\n[0]a=b\n[1/2]c=", [(7, 9)])


def test_context_data_is_read_and_left_unchanged():
    context_data = {"system": "Be kind"}
    assert render_chat(TEMPLATE, "a", variables={"context_data": context_data}).text == "Be kind\n[0/1]a="
    assert context_data == {"system": "Be kind"}


def test_flags_and_absent_parts():
    template = {"conversation": ["{{ is_first }} {{ is_last }} ", "{{ is_training }};"], "system": None}
    assert render_chat(template, [["a", "b"], ["c", "d"], ["q"]]).text == "True False False;False False False;q"


def test_system_message():
    conversation = [{"role": "system", "content": "X"}, *messages("a")]
    assert render_chat(TEMPLATE, conversation).text == "X\n[0/1]a="
    with pytest.raises(InputError, match="no place for a system message"):
        render_chat({"query": "{{ query }}"}, conversation)


def test_final_answer():
    with pytest.raises(ChatTemplateError, match="leaves out the answer in the last turn"):
        render_chat(TEMPLATE, [["a", "b"]])
    assert render_chat(TEMPLATE, messages("a", "b")).text == "S\n[0]a=b\n"
    assert render_chat(TEMPLATE, [["a", "b"]], continue_final_message=True).text == "S\n[0]a=b"


@pytest.mark.parametrize(
    ("template", "conversation", "error", "message"),
    [
        ({"conversation": "text"}, "a", ChatTemplateError, "wrong keys or values"),
        ({"default": "text"}, "a", ChatTemplateError, "wrong keys or values"),
        ({"query": "{{ query }}"}, messages(*"abc"), ChatTemplateError, "one query only"),
        (TEMPLATE, messages("a") * 2, InputError, "alternate"),
    ],
)
def test_mistakes(template, conversation, error, message):
    with pytest.raises(error, match=message):
        render_chat(template, conversation)
