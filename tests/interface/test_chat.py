import pytest
import small

from autotok.errors import ChatTemplateError, InputError

MARKED = (
    "{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}"
    "{% else %}{{ m.content }}{% endif %} {% endfor %}"
)
PARTS = {"system": "j ", "conversation": ["h {{ user }} i ", "{{ bot }} g "], "query": "h {{ query }} i "}


def chat(*contents, first="user"):
    roles = ["user", "assistant"][:: 1 if first == "user" else -1]
    return [{"role": roles[index % 2], "content": content} for index, content in enumerate(contents)]


@pytest.mark.parametrize(
    ("keywords", "mask"),
    [
        ({}, [0, 1, 1, 0, 1]),
        ({"truncation": True, "max_length": 2}, [0, 1]),
        ({"truncation": True, "max_length": 3, "tokenizer_kwargs": {"truncation_side": "left"}}, [1, 0, 1]),
        ({"padding": "max_length", "max_length": 6, "padding_side": "left"}, [0, 0, 1, 1, 0, 1]),
    ],
)
def test_only_surviving_assistant_tokens_are_marked(letters, keywords, mask):
    letters.chat_template = MARKED
    encoding = letters.apply_chat_template(chat("a", "b c", "d", "e"), return_assistant_tokens_mask=True, **keywords)
    assert encoding.assistant_masks == mask


def test_a_batch_with_a_span_at_the_first_token(letters):
    batch, asked = [chat("a b", "c", first="assistant"), chat("a", "b")], {"return_assistant_tokens_mask": True}
    encoding = letters.apply_chat_template(batch, chat_template=MARKED, padding=True, return_tensors="np", **asked)
    assert encoding.assistant_masks.tolist() == [[1, 1, 0], [0, 1, 0]]


def test_forms_of_the_result(load):
    tokenizer, messages = load(small.EXAMPLE), chat("Hi", "안녕")
    text = tokenizer.apply_chat_template(messages, tokenize=False)
    ids = tokenizer.apply_chat_template(messages, return_dict=False)
    assert ids == tokenizer.encode(text, add_special_tokens=False)
    assert tokenizer.apply_chat_template(messages, return_tensors="np").input_ids.tolist() == [ids]
    assert tokenizer.apply_chat_template([messages] * 2, tokenize=False) == [text] * 2
    assert tokenizer.apply_chat_template(messages, return_position_ids=True).position_ids == list(range(len(ids)))
    mask = tokenizer.apply_chat_template(messages, return_assistant_tokens_mask=True).assistant_masks
    assert (
        tokenizer.decode([token_id for token_id, marked in zip(ids, mask, strict=True) if marked]) == "안녕<|im_end|>"
    )
    with pytest.raises(InputError, match="needs tokenize"):
        tokenizer.apply_chat_template(messages, tokenize=False, return_assistant_tokens_mask=True)


def test_turns_for_training_from_parts(letters, tmp_path):
    letters.init_chat_template(small.write(tmp_path, "chat_template.json", PARTS))
    assert letters.apply_chat_template([["a", "b"], ["c"]], tokenize=False) == "j h a i b g h c i "
    assert letters.encode_chat_inputs([["a", "b"], ["c", "d"]]) == {
        "system": [14],
        "conversations": [[[12, 5, 13], [6, 11]], [[12, 7, 13], [8, 11]]],
    }


def test_turns_for_training_from_jinja(load):
    tokenizer = load(small.EXAMPLE)
    turns = tokenizer.encode_chat_inputs([["a", "b"], ["b", "d"]])["conversations"]
    assert tokenizer.decode(turns[1]) == ["<|im_start|>user\nb<|im_end|>\n<|im_start|>assistant\n", "d<|im_end|>\n"]
    tokenizer.init_chat_template("{{ messages[-1].content }}")
    with pytest.raises(ChatTemplateError, match="cannot be told apart"):
        tokenizer.encode_chat_inputs([["a", "b"]])
