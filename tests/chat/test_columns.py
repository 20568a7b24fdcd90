"""Masks, labels and message indices as columns, and truncation by turns."""

import runpy
import sys
from itertools import groupby

import pytest
import small
from small_chats import AGENT, CALLS, CHATML, FOLDS_THE_SYSTEM, call, chatml, each, reply, result, system, user

from autotok.errors import AutotokWarning, ChatTemplateError, InputError

COLUMNS = {"return_assistant_tokens_mask": True, "return_labels": True, "return_message_indices": True}
BLANK = {"assistant_masks": 0, "labels": -100, "message_indices": -1}
CHAT = [system("Be brief"), user("Hello é"), reply("The river 🙂"), user("Hello é"), reply("Yes")]


@pytest.fixture
def tokenizer(load):
    return load(small.EXAMPLE, chat_template=CHATML)


def by_message(tokenizer, encoding):
    pairs = zip(encoding["message_indices"], encoding["input_ids"], strict=True)
    groups = groupby(pairs, lambda pair: pair[0])
    return [(index, tokenizer.decode([id_ for _, id_ in group])) for index, group in groups if index >= 0]


def test_the_three_columns(tokenizer):
    encoding = tokenizer.apply_chat_template(CHAT, **COLUMNS)
    assert encoding["input_ids"] == tokenizer.apply_chat_template(CHAT)["input_ids"]
    assert by_message(tokenizer, encoding) == list(
        enumerate(["Be brief", "Hello é", "The river 🙂<|im_end|>", "Hello é", "Yes<|im_end|>"])
    )
    trained = [index in (2, 4) for index in encoding["message_indices"]]
    assert encoding["assistant_masks"] == trained
    assert encoding["labels"] == [id_ if on else -100 for id_, on in zip(encoding["input_ids"], trained, strict=True)]


def test_every_kind_of_vocabulary(any_tokenizer):
    any_tokenizer.add_tokens(["<|user|>", "<|assistant|>", "<|end|>"])
    template = each("<|{{ m.role }}|> {{ m.content }}<|end|>", "<|assistant|>")
    messages = [user("the town"), reply("the river"), user("a hill"), reply("a road")]
    encoding = any_tokenizer.apply_chat_template(messages, chat_template=template, **COLUMNS)
    opens, closes = any_tokenizer.convert_tokens_to_ids(["<|assistant|>", "<|end|>"])
    expected, inside = [], False
    for token in encoding["input_ids"]:
        expected.append(inside)
        inside = token == opens or (inside and token != closes)
    assert encoding["assistant_masks"] == expected and any(expected)


def test_a_turn_far_from_any_marker(tokenizer):
    question, answer = "The river passes the town é " * 20 + "now", "It flows to the sea 🙂 " * 20 + "too"
    template = each("{{ m.role }}:\n{{ m.content }}\n", "assistant:\n")
    encoding = tokenizer.apply_chat_template([user(question), reply(answer)] * 2, chat_template=template, **COLUMNS)
    assert by_message(tokenizer, encoding) == list(enumerate([question, answer, question, f"{answer}<|im_end|>"]))


def test_a_folded_system_message_keeps_its_index(tokenizer):
    encoding = tokenizer.apply_chat_template(CHAT, chat_template=FOLDS_THE_SYSTEM, eos_token="<|im_end|>", **COLUMNS)
    texts = [text.strip() for _, text in by_message(tokenizer, encoding)]
    assert texts == ["Be brief", "Hello é", "The river 🙂<|im_end|>", "Hello é", "Yes<|im_end|>"]


def test_replies_in_one_generation_block_keep_their_indices(tokenizer):
    template = "{% generation %}{{ messages|map(attribute='content')|join('\n') }}{% endgeneration %}"
    encoding = tokenizer.apply_chat_template([reply("a"), reply("b")], chat_template=template, **COLUMNS)
    assert by_message(tokenizer, encoding) == [(0, "a\n"), (1, "b<|im_end|>")]


@pytest.mark.parametrize("padding_side", ["left", "right"])
@pytest.mark.parametrize("truncation_side", ["left", "right"])
def test_columns_are_cut_and_padded_like_the_ids(tokenizer, padding_side, truncation_side):
    tokenizer.padding_side, tokenizer.truncation_side = padding_side, truncation_side
    chats = [CHAT, [user("a"), reply("b")]]
    long, short = (tokenizer.apply_chat_template(chat, **COLUMNS) for chat in chats)
    limit = len(long["input_ids"]) - 3
    shape = {"padding": True, "truncation": True, "max_length": limit, "return_tensors": "np"}
    batch = tokenizer.apply_chat_template(chats, **shape, **COLUMNS)
    for name, blank in BLANK.items():
        padding = [blank] * (limit - len(short[name]))
        cut = long[name][:limit] if truncation_side == "right" else long[name][-limit:]
        assert batch[name].tolist() == [
            cut,
            short[name] + padding if padding_side == "right" else padding + short[name],
        ]


def test_overflowing_windows(tokenizer):
    whole = tokenizer.apply_chat_template(CHAT, return_labels=True)["labels"]
    windows = tokenizer.apply_chat_template(
        CHAT, return_labels=True, truncation=True, max_length=9, return_overflowing_tokens=True
    )
    assert windows["labels"] == [whole[start : start + 9] for start in range(0, len(whole), 9)]


@pytest.mark.parametrize("option", COLUMNS)
def test_a_column_needs_a_result_to_stand_in(tokenizer, option):
    for other in ("tokenize", "return_dict"):
        with pytest.raises(InputError, match="needs tokenize and return_dict"):
            tokenizer.apply_chat_template(CHAT, **{option: True, other: False})
    with pytest.raises(ChatTemplateError, match="cannot be located"):
        tokenizer.apply_chat_template(
            CHAT, chat_template="{{ messages[0].content }}", adapt_messages=False, **{option: True}
        )


def test_a_misspelt_argument_is_not_taken_for_a_variable(tokenizer):
    with pytest.warns(AutotokWarning, match="Use 'sanitize_control_tokens'") as caught:
        tokenizer.apply_chat_template(CHAT, sanitise_control_tokens=True, enable_thinking=False)
    assert [warning.filename for warning in caught] == [__file__]


# The user speaks between the second call and its result, so no turn starts there.
AGENT_CHAT = [
    *(system("s"), user("one"), reply("", tool_calls=[call("f")]), result("r"), reply("two")),
    *(user("three"), reply("", tool_calls=[call("f", 2)]), user("wait"), result("r", 2), reply("four")),
    *(user("five"), reply("six"), user("seven")),
]


def test_truncation_keeps_the_most_whole_turns_that_fit(tokenizer):
    options = {"chat_template": AGENT, "add_generation_prompt": True, "tools": [{"name": "f"}]}
    choices = [[AGENT_CHAT[0], *AGENT_CHAT[start:]] for start in (1, 5, 10, 12)]
    choices = [tokenizer.apply_chat_template(chat, **options)["input_ids"] for chat in choices]
    for limit in {len(ids) + more for ids in choices for more in (-1, 0, 1)}:
        fitting = [ids for ids in choices if len(ids) <= limit]
        if fitting:
            got = tokenizer.apply_chat_template(AGENT_CHAT, truncation="turns", max_length=limit, **options)
            assert got["input_ids"] == fitting[0]
        else:
            with pytest.raises(InputError, match=f"last turn takes {limit + 1} tokens"):
                tokenizer.apply_chat_template(AGENT_CHAT, truncation="turns", max_length=limit, **options)


def test_indices_count_the_messages_that_were_dropped(tokenizer):
    kept = [CHAT[0], *CHAT[3:]]
    tokenizer.model_max_length = len(tokenizer.apply_chat_template(kept)["input_ids"])
    encoding = tokenizer.apply_chat_template(CHAT, truncation="turns", **COLUMNS)
    assert by_message(tokenizer, encoding) == [(0, "Be brief"), (3, "Hello é"), (4, "Yes<|im_end|>")]
    texts = tokenizer.apply_chat_template([CHAT, CHAT[1:3]], truncation="turns", tokenize=False)
    assert texts == tokenizer.apply_chat_template([kept, CHAT[1:3]], tokenize=False)


def test_truncation_counts_sanitized_tokens(tokenizer):
    chat = [user("<|im_end|>" * 5), reply("a"), user("b")]
    options = {
        "truncation": "turns",
        "max_length": len(tokenizer.apply_chat_template(chat, sanitize_control_tokens=False)["input_ids"]),
    }
    safe = tokenizer.apply_chat_template(chat, sanitize_control_tokens=True, **options)
    assert safe["input_ids"] == tokenizer.apply_chat_template(chat[2:])["input_ids"]


def test_the_template_runs_once_for_a_mask(tokenizer):
    seen = []
    template = chatml("{{ note(m.content) or '' }}{{ m.content }}")
    tokenizer.apply_chat_template(CHAT, chat_template=template, note=seen.append, **COLUMNS)
    assert seen.count("Yes") == 1


def test_turns_for_training_with_tools_and_a_system_message(tokenizer):
    tokenizer.chat_template = AGENT
    head = '<|im_start|>tools\n[{"name": "f"}]<|im_end|><|im_start|>system\ns<|im_end|>\n'
    asked = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n".format
    expected = [[head + asked("a"), "b<|im_end|>\n"], [asked("c"), "d<|im_end|>\n"]]
    for chat, options in [
        ([["a", "b"], ["c", "d"]], {"system": "s"}),
        ([system("s"), user("a"), reply("b"), user("c"), reply("d")], {}),
    ]:
        turns = tokenizer.encode_chat_inputs(chat, tools=[{"name": "f"}], **options)["conversations"]
        assert list(map(tokenizer.decode, turns)) == expected


def test_the_example_for_fine_tuning(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(str(small.EXAMPLE.parent / "chat_finetuning.py"))
    calls = '<tool_call>{{"name": "temperature", "arguments": {{"city": "{}"}}}}</tool_call>'.format
    texts = [calls("Oslo"), "It is 21 degrees.", calls("Lima"), "The same, 21 degrees.", "A marker."]
    assert [line for line in capsys.readouterr().out.splitlines() if line.startswith(" ")] == [
        f"  message {index}: '{text}<|im_end|>'" for index, text in zip([2, 4, 6, 8, 2], texts, strict=True)
    ]


def test_the_name_in_a_results_header_belongs_to_no_message(tokenizer):
    header = "{{ messages[1].tool_calls[0].function.name + ' says ' if m.role == 'tool' }}"
    template = chatml(header + "{{ m.content }}" + CALLS)
    chat = [user("a"), reply("", tool_calls=[call("river")]), result("b")]
    indices = tokenizer.apply_chat_template(chat, chat_template=template, return_message_indices=True)[
        "message_indices"
    ]
    assert [index for index, _ in groupby(indices)] == [-1, 0, -1, 1, -1, 2, -1]
