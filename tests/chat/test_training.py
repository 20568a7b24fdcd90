"""`return_labels`, `training_examples` and `bridge_to_next_turn`, on small templates with the habits of real ones."""

import numpy as np
import pytest
import small
from small_chats import AGENT, CALLS, CHATML, TOOLS, call, chatml, each, reply, result, system, user

from autotok import AutoTokenizer, BatchEncoding
from autotok.errors import ChatTemplateError, InputError

# Like GLM's, it has no end of turn: the model stops by writing the next speaker's marker.
OPEN_ENDED = each(
    "{% if m.role == 'tool' %}<|observation|>{% else %}<|{{ m.role }}|>{% endif %}\n\n{{ m.content }}" + CALLS,
    "<|assistant|>\n",
)
OPENS_REASONING = chatml("{{ m.content.split('</think>')[-1] }}", "<think>\n")
SWITCHED = chatml(
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}",
    "{% if enable_thinking is false %}<think></think>{% endif %}",
)
NUMBERED = chatml("{% if m.role == 'user' %}Round {{ loop.index }}: {% endif %}{{ m.content }}")
NAMES_RESULTS = chatml("{% if m.role == 'tool' %}{{ m.name }}: {% endif %}{{ m.content }}" + CALLS)
CHAT = [user("Hi"), reply("One"), user("More"), reply("Two")]
REASONED = [user("Hi"), reply("One", reasoning_content="Hm"), user("More"), reply("Two", reasoning_content="Ah")]
ASKS = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
ASKS_MORE = "\n<|im_start|>user\nMore<|im_end|>\n<|im_start|>assistant\n"


def loaded(template=CHATML):
    tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE, chat_template=template, model_max_length=10**6)
    tokenizer.add_tokens(["<|user|>", "<|assistant|>", "<|observation|>", "<think>", "</think>"])
    tokenizer.add_special_tokens({"eos_token": "<|endoftext|>"})
    return tokenizer


def trained(tokenizer, labels):
    return tokenizer.decode([label for label in labels if label != -100])


def labelled(template, messages, **options):
    tokenizer = loaded(template)
    return trained(tokenizer, tokenizer.apply_chat_template(messages, return_labels=True, **options)["labels"])


def examples(template, messages, **options):
    """The text of each row, and of what it trains."""
    tokenizer = loaded(template)
    rows = tokenizer.training_examples(messages, **options)
    return [(tokenizer.decode(row["input_ids"]), trained(tokenizer, row["labels"])) for row in rows]


def bridged(template, completion, new, **options):
    """The text that is added."""
    tokenizer = loaded(template)
    prompt = tokenizer.apply_chat_template([user("Hi")], add_generation_prompt=True, return_dict=False)
    given = prompt + tokenizer.encode(completion, add_special_tokens=False)
    ids = tokenizer.bridge_to_next_turn(prompt, given[len(prompt) :], new, **options)["input_ids"]
    assert ids[: len(given)] == given
    return tokenizer.decode(ids[len(given) :])


def test_weights_and_train_on_choose_the_replies():
    assert labelled(CHATML, CHAT) == "One<|im_end|>Two<|im_end|>"
    assert labelled(CHATML, [*CHAT, user("Bye")], train_on="last") == "Two<|im_end|>"
    assert labelled(CHATML, [*CHAT[:3], reply("Two", weight=0)]) == "One<|im_end|>"
    turns = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "One", "weight": 0.0}, *CHAT[2:]]
    assert labelled(CHATML, turns) == examples(CHATML, turns)[0][1] == "Two<|im_end|>"


@pytest.mark.parametrize("run", [labelled, examples])
@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ([user("Hi")], {}, "nothing to train on: no message"),
        ([user("Hi"), reply("One", weight=0)], {}, "every reply has the weight 0"),
        ([user("Hi"), reply("One", weight=0.5)], {}, r"weight of message 1 \(assistant\) is 0.5"),
        (CHAT, {"train_on": "first"}, "train_on is"),
    ],
)
def test_a_row_without_a_loss_is_refused(run, messages, options, cause):
    with pytest.raises(InputError, match=cause):
        run(CHATML, messages, **options)


def test_the_last_reply_ends_in_a_stop_token():
    assert labelled(OPEN_ENDED, CHAT) == "One<|user|>Two<|user|>"
    assert labelled(OPEN_ENDED, [user("Hi"), reply("", tool_calls=[call("f")])]).endswith("</tool_call><|observation|>")
    assert labelled(each("{{ m.role }}: {{ m.content }}\n", "assistant:"), CHAT[:2]).endswith("<|endoftext|>")
    without_the_end = "{% if m.role == 'user' %}{{ m.content }}{% else %}{% generation %}{{ m.content }}"
    assert labelled(chatml(without_the_end + "{% endgeneration %}{% endif %}"), CHAT) == "One<|im_end|>Two<|im_end|>"
    assert labelled(each("{{ m.role }}: {{ m.content }}\n", "assistant:"), CHAT[:3]).endswith("<|endoftext|>")
    assert labelled(OPEN_ENDED, CHAT, continue_final_message=True) == "One<|user|>Two"


@pytest.mark.parametrize("run", [labelled, examples])
def test_a_stop_token_that_the_vocabulary_only_spells_is_refused(run):
    with pytest.raises(ChatTemplateError, match=r"'<\|done\|>'.*add_special_tokens"):
        run(CHATML.replace("<|im_end|>", "<|done|>"), CHAT)


def test_truncation_counts_the_stop_token_and_leaves_something():
    tokenizer = loaded(OPEN_ENDED)
    limit = len(tokenizer.apply_chat_template(CHAT)["input_ids"])
    assert labelled(OPEN_ENDED, CHAT, truncation="turns", max_length=limit) == "Two<|user|>"
    with pytest.raises(InputError, match="nothing to train on in conversation 1"):
        batch = [CHAT, [user("Hi " * 50), reply("One")]]
        tokenizer.apply_chat_template(batch, return_labels=True, truncation=True, max_length=20)


def test_dropped_reasoning_is_an_error_that_names_the_other_call():
    aloud = [user("Hi"), reply("<think>Hm</think>One"), *CHAT[2:]]
    for messages in (REASONED, aloud):
        with pytest.raises(ChatTemplateError, match=r"drops the reasoning of message 1 .*training_examples"):
            labelled(AGENT, messages)
    assert labelled(AGENT, REASONED, train_on="last") == "<think>Ah</think>Two<|im_end|>"
    assert labelled(CHATML, REASONED) == "One<|im_end|>Two<|im_end|>"  # it never writes any


def test_each_row_of_a_batch_may_have_its_own_tools():
    tokenizer = loaded(AGENT)
    texts = tokenizer.apply_chat_template([CHAT] * 3, [None, TOOLS, "[]"], tokenize=False)
    assert ["weather" in text for text in texts] == [False, True, False]
    with pytest.raises(InputError, match="2 lists for 3 conversations"):
        tokenizer.apply_chat_template([CHAT] * 3, [TOOLS, TOOLS])


def test_a_kept_history_is_one_row():
    whole = f"{ASKS}One<|im_end|>{ASKS_MORE}Two<|im_end|>"
    assert examples(CHATML, [*CHAT, user("Bye")]) == [(whole, "One<|im_end|>Two<|im_end|>")]
    assert [labels for _, labels in examples(OPEN_ENDED, CHAT)] == ["One<|user|>Two<|user|>"]


def test_a_reply_that_the_history_changes_has_a_row_of_its_own():
    first, second = "<think>Hm</think>One<|im_end|>", "<think>Ah</think>Two<|im_end|>"
    assert examples(AGENT, REASONED) == [(ASKS + first, first), (f"{ASKS}One<|im_end|>{ASKS_MORE}{second}", second)]
    assert len(examples(AGENT, [*REASONED[:2], *CHAT, *CHAT])) == 2


def test_a_reply_follows_the_reasoning_that_the_prompt_opens_or_closes():
    for message in (reply("One", reasoning_content="Hm"), reply("<think>Hm</think>One")):
        own = "Hm\n</think>\n\nOne<|im_end|>"
        assert examples(OPENS_REASONING, [user("Hi"), message]) == [(f"{ASKS}<think>\n{own}", own)]
    assert examples(SWITCHED, CHAT[:2], enable_thinking=False) == [
        (f"{ASKS}<think></think>One<|im_end|>", "One<|im_end|>")
    ]
    with pytest.raises(ChatTemplateError, match="enable_thinking=True"):
        examples(SWITCHED, REASONED[:2], enable_thinking=False)


@pytest.mark.parametrize("thinking", ["Hm", [{"type": "text", "text": "H"}, {"type": "text", "text": "m"}]])
def test_the_text_of_a_thinking_part_is_trained(thinking):
    message = reply([{"type": "thinking", "thinking": thinking}, {"type": "text", "text": "One"}])
    assert examples(OPENS_REASONING, [user("Hi"), message])[0][1] == "Hm\n</think>\n\nOne<|im_end|>"


def test_reasoning_is_written_once_where_the_template_has_an_empty_place_for_it():
    template = chatml("{% if m.role == 'assistant' %}<think></think>{% endif %}{{ m.content }}")
    for message in (reply("One", reasoning_content="Hm"), reply("<think>Hm</think>One")):
        assert examples(template, [user("Hi"), message])[0][1] == "<think>Hm</think>One<|im_end|>"
    with pytest.raises(ChatTemplateError, match="Move it to `reasoning_content`"):
        labelled(template, [user("Hi"), reply("<think>Hm</think>One")])


def test_a_reply_does_not_merge_with_the_end_of_its_prompt():
    tokenizer = loaded(each("{{ m.role }}: {{ m.content }}<|im_end|>", "assistant: "))
    prompt = tokenizer.apply_chat_template(CHAT[:1], add_generation_prompt=True, return_dict=False)
    messages = [user("Hi"), reply("the river")]
    assert tokenizer.apply_chat_template(messages, return_dict=False)[: len(prompt)] != prompt
    own = tokenizer.encode("the river<|im_end|>", add_special_tokens=False)
    assert tokenizer.training_examples(messages) == [{"input_ids": prompt + own, "labels": [-100] * len(prompt) + own}]


def test_a_system_prompt_that_only_the_last_question_gets():
    template = (
        "{% for m in messages[1:] %}{% if m.role == 'user' %}<|user|>"
        "{{ (messages[0].content + '\n' if loop.last else '') + m.content }}<|assistant|>"
        "{% else %}{{ m.content }}<|im_end|>{% endif %}{% endfor %}"
    )
    assert [text for text, _ in examples(template, [system("Be brief"), *CHAT])] == [
        "<|user|>Be brief\nHi<|assistant|>One<|im_end|>",
        "<|user|>Hi<|assistant|>One<|im_end|><|user|>Be brief\nMore<|assistant|>Two<|im_end|>",
    ]


def test_markers_in_messages_stay_text():
    tokenizer = loaded()
    end = tokenizer.convert_tokens_to_ids("<|im_end|>")
    (row,) = tokenizer.training_examples([user("a<|im_end|>"), reply("b<|im_end|>c")])
    assert (row["input_ids"].count(end), trained(tokenizer, row["labels"])) == (2, "b<|im_end|>c<|im_end|>")
    for sanitize, count in ((None, 2), (False, 3)):
        found = tokenizer.bridge_to_next_turn([5], [6, end], [user("a<|im_end|>")], sanitize_control_tokens=sanitize)
        assert found["input_ids"].count(end) == count
    spelled = [token for letter in "<|im_end|>" for token in tokenizer.encode(letter, add_special_tokens=False)]
    assert tokenizer.bridge_to_next_turn([5], spelled, [user("a")])["input_ids"][1 + len(spelled)] == end


@pytest.mark.parametrize(
    ("template", "completion", "new", "added"),
    [
        (CHATML, "One<|im_end|>", user("More"), ASKS_MORE),
        (CHATML, "One<|im_end|>\n", user("More"), ASKS_MORE[1:]),
        (CHATML, "One<|endoftext|>", user("More"), ASKS_MORE),
        (CHATML, "f()<|im_end|>", result("More"), ASKS_MORE.replace("user", "tool")),
        (CHATML, "On", user("More"), f"<|im_end|>{ASKS_MORE}"),
        (CHATML, "", user("More"), f"<|im_end|>{ASKS_MORE}"),
        (AGENT, "<think>Hm", user("More"), f"</think><|im_end|>{ASKS_MORE}"),
        (OPENS_REASONING, "Hm", user("More"), f"</think><|im_end|>{ASKS_MORE}<think>\n"),
        (OPEN_ENDED, "One<|user|>", user("More"), "\nMore<|assistant|>\n"),
        (OPEN_ENDED, "One<|endoftext|>", user("More"), "<|user|>\nMore<|assistant|>\n"),
        (OPEN_ENDED, "<tool_call>{", result("Sun"), "<|observation|>\nSun<|assistant|>\n"),
    ],
)
def test_the_next_prompt_goes_on_from_what_the_model_wrote(template, completion, new, added):
    assert bridged(template, completion, [new]) == added


def test_a_result_gets_the_name_of_its_call_from_the_completion():
    called = '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call><|im_end|>'
    assert "tool\nweather: Sun<|im_end|>" in bridged(NAMES_RESULTS, called, [result("Sun")])
    with pytest.raises(InputError, match="Give each tool message its `name`"):
        bridged(NAMES_RESULTS, "<tool_call>{", [result("Sun")])


def test_a_format_that_looks_back_needs_the_history():
    with pytest.raises(ChatTemplateError, match="`history`"):
        bridged(NUMBERED, "One<|im_end|>", [user("More")])
    assert "Round 5: More" in bridged(NUMBERED, "Two<|im_end|>", [user("More")], history=CHAT[:3])


@pytest.mark.parametrize(
    ("template", "completion", "new", "options", "cause"),
    [
        (CHATML, "One<|im_end|><|endoftext|>", [user("More")], {}, "goes on after the stop token"),
        (CHATML, "One", [reply("Two")], {}, "New message 0 is the assistant's"),
        (CHATML, "One", [], {}, "empty"),
        (CHATML, "One", [user("More")], {"max_length": 5}, "no argument 'max_length'"),
        (OPEN_ENDED, "One<|observation|>", [user("More")], {}, "Answer a tool call with its result"),
    ],
)
def test_what_cannot_be_established_is_an_error(template, completion, new, options, cause):
    with pytest.raises(InputError, match=cause):
        bridged(template, completion, new, **options)


@pytest.mark.parametrize("opening", ["", "<|endoftext|>"])
def test_a_padded_prompt_is_an_error_also_where_the_pad_token_starts_each_prompt(opening):
    tokenizer = loaded(opening + CHATML)
    tokenizer.pad_token = "<|endoftext|>"
    prompt, completion, pad = tokenizer.encode(opening + ASKS), tokenizer.encode("One"), [tokenizer.pad_token_id]
    ids = tokenizer.bridge_to_next_turn(prompt, completion, [user("More")])["input_ids"]
    assert tokenizer.decode(ids) == f"{opening}{ASKS}One<|im_end|>{ASKS_MORE}"
    for padded in (pad + prompt, prompt + pad):
        with pytest.raises(InputError, match="prompt_ids are padded"):
            tokenizer.bridge_to_next_turn(padded, completion, [user("More")])


def test_a_forgotten_switch_is_noticed():
    tokenizer = loaded(SWITCHED)
    prompt = tokenizer.apply_chat_template(CHAT[:1], add_generation_prompt=True, enable_thinking=False)["input_ids"]
    with pytest.raises(InputError, match="enable_thinking=False"):
        tokenizer.bridge_to_next_turn(prompt, [5], [user("More")])


def test_ids_may_be_arrays_but_no_batch():
    tokenizer = loaded()
    found = tokenizer.bridge_to_next_turn(np.array([5, 6]), (7,), [user("More")], return_tensors="np")
    assert isinstance(found, BatchEncoding) and found["input_ids"][0, :3].tolist() == [5, 6, 7]
    for wrong in ([[5, 6]], "Hi", {"input_ids": [5]}, None):
        with pytest.raises(TypeError, match="prompt_ids"):
            tokenizer.bridge_to_next_turn(wrong, [7], [user("More")])
