"""stop_token_ids, and streams that stop. In the example, 601 is <|im_start|> and 602 is <|im_end|> and eos."""

import pickle
import shutil

import pytest
import small

from autotok import AutoTokenizer
from autotok.errors import ConfigError, InputError

MESSAGES = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}{{ m.reasoning_content }}<|next|><|im_start|>assistant\n{% endif %}{{ m.content }}"
    "{% for c in m.tool_calls %}{{ c.function | tojson }}{% endfor %}"
    "{{ '<|call|>' if m.tool_calls else '<|final|>' if loop.last and m.role == 'assistant' else '<|next|>' }}"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(small.EXAMPLE, tmp_path / "model")


def test_the_models_ids_come_first_and_survive_saving(folder, tmp_path):
    small.write(folder, "config.json", {"text_config": {"eos_token_id": 5}})
    assert AutoTokenizer.from_pretrained(folder).stop_token_ids == [5, 602]
    small.write(folder, "generation_config.json", {"eos_token_id": [600, 7]})
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.save_pretrained(tmp_path / "alone")
    for twin in (tokenizer, pickle.loads(pickle.dumps(tokenizer)), AutoTokenizer.from_pretrained(tmp_path / "alone")):
        assert twin.stop_token_ids == [600, 7, 602]
    small.write(tmp_path / "alone", "generation_config.json", {"eos_token_id": 8})
    assert AutoTokenizer.from_pretrained(tmp_path / "alone").stop_token_ids == [8, 602]


def test_the_end_of_turn_counts_where_no_config_names_it(folder):
    assert AutoTokenizer.from_pretrained(folder, eos_token="<|pad|>").stop_token_ids == [600, 602]


def test_the_end_of_turn_of_a_template_that_needs_tools(folder):
    template = "{% for tool in tools %}{{ tool | tojson }}{% endfor %}" + (folder / "chat_template.jinja").read_text()
    assert AutoTokenizer.from_pretrained(folder, eos_token="<|pad|>", chat_template=template).stop_token_ids == [
        600,
        602,
    ]


def test_a_marker_that_also_ends_reasoning_is_no_stop(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder, chat_template=MESSAGES)
    tokenizer.add_tokens(["<|next|>", "<|call|>", "<|final|>"], special_tokens=True)
    assert set(tokenizer.convert_ids_to_tokens(tokenizer.stop_token_ids)) == {"<|im_end|>", "<|call|>", "<|final|>"}


def test_a_broken_generation_config_fails_only_the_stop_ids(folder):
    small.write(folder, "generation_config.json", "{")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert tokenizer.apply_chat_template("Hi")["input_ids"][0] == 601
    with pytest.raises(ConfigError, match=r"generation_config\.json"):
        _ = tokenizer.stop_token_ids


@pytest.mark.parametrize(
    ("text", "stop", "kept", "stopped_at"),
    [
        ("the river\nUser: more", ["\nUser:"], "the river", "\nUser:"),
        ("a\nUs\nUser: b", "\nUser:", "a\nUs", "\nUser:"),
        ("ends in \nUse", ["\nUser:"], "ends in \nUse", None),
        ("the river", ["the river", "e r"], "th", "e r"),
        ("안녕 🙂 no", ["🙂"], "안녕 ", "🙂"),
        ("a\nU<|im_end|>b", ["\nUser:", 602], "a\nU", 602),
        ("a<|im_end|>b", ["<|im_end|>"], "a", "<|im_end|>"),
        ("all of it", [], "all of it", None),
    ],
)
def test_a_stream_ends_before_a_stop(text, stop, kept, stopped_at):
    tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE)
    ids = tokenizer.encode(text)
    stream = tokenizer.stream(tokenizer.encode("\nUser: hi\n"), skip_special_tokens=True, stop=stop)
    for steps in (ids, [ids]):  # the second text, after a flush, is a new one
        assert "".join(map(stream.step, steps)) + stream.flush() == kept
        assert (stream.stopped, stream.stopped_at) == (stopped_at is not None, stopped_at)


def test_only_the_possible_start_of_a_stop_is_held_back():
    tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE)
    stream = tokenizer.stream(stop=["END"])
    assert [stream.step(tokenizer.encode(text)) for text in ("an E", "N", "Ding", "more")] == ["an ", "", "", ""]
    with pytest.raises(InputError, match="not empty"):
        tokenizer.stream(stop=[""])
