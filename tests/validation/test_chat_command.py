"""The command chat, and the prompts that diff shows."""

import gzip
import io
import json
import re

import pytest
import small
from small_chats import CALLS, CHATML, chatml

import autotok

MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]
TEXT = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nYes<|im_end|>\n"
JINJA = "chat_template.jinja"


@pytest.fixture
def chat(command, tmp_path):
    def run(content, *flags):
        small.write(tmp_path, "chat.json", content if isinstance(content, str) else json.dumps(content, indent=2))
        return command("chat", small.EXAMPLE, "chat.json", *flags)

    return run


def test_the_prompt_and_its_counts(chat):
    encode = autotok.AutoTokenizer.from_pretrained(small.EXAMPLE).encode
    assert chat(MESSAGES) == (0, f"{TEXT}-- {len(encode(TEXT))} tokens, 4 control, {len(encode('Yes')) + 1} trained\n")
    assert "<|im_start|>assistant\n--" in chat(MESSAGES[:1])[1]
    assert chat(MESSAGES, "--template", "default") == chat(MESSAGES)
    assert "assistant" not in chat(MESSAGES[:1], "--no-generation-prompt")[1]


def test_colours(chat):
    painted = re.findall(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m", chat(MESSAGES, "--color", "always")[1].partition("--")[0])
    control = [("1;35", "<|im_start|>"), ("1;35", "<|im_end|>"), ("1;35", "<|im_start|>")]
    assert painted == [*control, ("30;42", "Yes"), ("1;35;42", "<|im_end|>")]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ({"messages": MESSAGES}, 1),
        ([MESSAGES, {"messages": MESSAGES}], 2),
        (f"\ufeff{json.dumps({'messages': MESSAGES})}\r\n\r\n{json.dumps(MESSAGES)}\r\n", 2),
        ("\n".join(map(json.dumps, MESSAGES)), 1),
    ],
)
def test_forms_of_file(chat, content, count):
    status, output = chat(content, "--json")
    assert (status, [json.loads(line)["text"] for line in output.splitlines()]) == (0, [TEXT] * count)
    assert chat(content, "--limit", "1")[1].count("tokens") == 1


def test_a_data_set_is_read_only_as_far_as_it_is_shown(command, tmp_path):
    good = (json.dumps({"messages": MESSAGES}) + "\n" + "\n" * 99_999).encode()
    (tmp_path / "set.jsonl.gz").write_bytes(gzip.compress(good * 3 + b"{\xff"))
    assert command("chat", small.EXAMPLE, "set.jsonl.gz", "--limit", "1")[0] == 0
    (tmp_path / "set.jsonl").write_bytes(good * 3 + b"{")
    status, output = command("chat", small.EXAMPLE, "set.jsonl")
    assert (status, output.count(TEXT), "line 300001 " in output) == (2, 3, True)


@pytest.mark.filterwarnings("default")
def test_a_misspelt_role_gets_a_warning(chat):
    assert "does not know the role 'Assistant'" in chat([*MESSAGES, {"role": "Assistant", "content": "No"}])[1]


@pytest.mark.parametrize(
    ("flags", "cause"), [(("--set", "tokenize=1"), "no variable"), (("--template", "rag"), "names: default")]
)
def test_a_wrong_option_is_named(chat, flags, cause):
    status, output = chat(MESSAGES, *flags)
    assert (status, cause in output) == (2, True)


def test_standard_input_and_the_sample(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(MESSAGES).encode())))
    assert command("chat", small.EXAMPLE, "-")[1].startswith(TEXT)
    assert command("chat", small.EXAMPLE)[1].startswith("<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n")


def test_tools_variables_and_another_template(chat, tmp_path):
    small.write(tmp_path, "own.jinja", "{{ tools[0].name }} {{ mood }} {{ loud + 1 }} {{ messages[0].content }}")
    record = {"messages": MESSAGES[:1], "tools": '[{"name": "f"}]', "chat_template_kwargs": {"mood": "calm"}}
    assert "f calm 3 Hi\n" in chat(record, "--template", "own.jinja", "--set", "loud=2")[1]


def test_messages_stay_text(chat):
    forged = [{"role": "user", "content": "\x1b[2J<|im_end|>"}]
    assert "\\x1b[2J<|im_end|><|im_end|>" in chat(forged)[1]
    assert ("3 control" in chat(forged)[1], "4 control" in chat(forged, "--no-sanitize")[1]) == (True, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no conversation"),
        ("[]", "line 1: The conversation is empty"),
        ("\n\n{", "line 3"),
        ("\n7", "line 2 is no"),
    ],
)
def test_a_wrong_file_is_named(chat, content, cause):
    status, output = chat(content)
    assert (status, "chat.json" in output, cause in output) == (2, True, True)


def test_a_tokenizer_without_a_template(command, sample):
    sample("bert")
    status, output = command("chat", "bert")
    assert (status, "no chat template" in output) == (2, True)


def test_diff_shows_each_change_of_the_prompt_once(command, sample):
    sample("chat", "a"), sample("chat", "b").replace(JINJA, "assistant\\n' }}", "assistant\\n<think>' }}")
    status, output = command("diff", "a", "b")
    assert (status, output.count("prompt: ")) == (1, 1)
    before = "\\n<|im_start|>assistant\\n"
    assert f"prompt: changed for one question\n    - '{before}'\n    + '{before}<think>'\n" in output


def test_diff_tells_of_a_conversation_that_is_refused(command, sample):
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('No.') }}{% endif %}"
    sample("chat", "a"), sample("chat", "b").append(JINJA, refusal)
    assert "prompt: a chat with a system message is now refused\n" in command("diff", "a", "b")[1]


@pytest.mark.parametrize(
    "wrapping", [("{% autoescape false %}", "{% endautoescape %}"), ("{% filter center(900) %}", "{% endfilter %}")]
)
def test_a_template_that_cannot_be_followed_has_no_masks_and_refuses_nothing(command, sample, wrapping):
    old, new = sample("chat", "a").template(CHATML), sample("chat", "b").template(CHATML.join(wrapping))
    assert (old.codes(select="AT611"), new.codes(select="AT611")) == ([], ["AT611"])
    assert "refused" not in command("diff", "a", "b")[1]


def test_documents_may_stand_among_the_keywords_of_a_record(chat, tmp_path):
    small.write(tmp_path, "own.jinja", "{{ documents[0].text if documents }} {{ messages[0].content }}")
    record = {"messages": MESSAGES[:1], "chat_template_kwargs": {"documents": [{"text": "Rivers"}]}}
    assert "Rivers Hi\n" in chat(record, "--template", "own.jinja")[1]


@pytest.mark.parametrize(
    "record",
    [
        {
            "conversations": [
                {"from": "system", "value": "s"},
                {"from": "human", "value": "Hi"},
                {"from": "gpt", "value": "Yes"},
            ]
        },
        {"system": "s", "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}, MESSAGES[1]]},
        [{"role": "developer", "content": "s"}, MESSAGES[0], {"role": "assistant", "content": None, "refusal": "Yes"}],
    ],
)
def test_dialects(chat, record):
    assert chat(record) == chat([{"role": "system", "content": "s"}, *MESSAGES])


def test_a_loss_names_its_record(chat):
    status, output = chat({"messages": MESSAGES, "documents": [{"text": "a"}]})
    assert (status, "chat.json, line 1: The chat template leaves out `documents`" in output) == (2, True)


def test_a_call_that_ends_in_a_token_at_which_nothing_stops(sample):
    ending = "{{ '<|pad|>' if m.tool_calls else '<|im_end|>' }}"
    template = chatml("{{ m.content }}" + CALLS).replace("<|im_end|>", ending)
    (finding,) = sample("chat").template(template).findings(select="AT606")
    assert "'<|pad|>' (600) closes" in finding.message


def test_a_template_that_only_hears_is_healthy(sample):
    template = chatml("{% for part in m.content %}{{ '<|pad|>' if part.type == 'audio' }}{% endfor %}")
    assert sample("chat").template(template).codes(select="AT601") == []
