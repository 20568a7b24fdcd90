import logging
import threading

import numpy as np
import pytest

from autotok import PaddingStrategy, TensorType, TruncationStrategy
from autotok.batch.keywords import Keywords, Options, read_options
from autotok.errors import InputError, InputTypeError


def test_one_text_gives_flat_columns(letters):
    asked = {"return_special_tokens_mask": True, "return_position_ids": True, "return_length": True}
    assert letters("a bc", return_offsets_mapping=True, **asked) == {
        "input_ids": [2, 5, 6, 17, 3],
        "token_type_ids": [0] * 5,
        "attention_mask": [1] * 5,
        "special_tokens_mask": [1, 0, 0, 0, 1],
        "position_ids": [0, 1, 2, 3, 4],
        "length": 5,
        "offset_mapping": [(0, 0), (0, 1), (2, 3), (3, 4), (0, 0)],
    }
    assert list(letters("a", return_token_type_ids=False, return_attention_mask=False)) == ["input_ids"]


@pytest.mark.parametrize(
    "arguments",
    [
        (["a b", "d"], ["c", "e"]),
        (("a b", "d"), ("c", "e")),
        ([("a b", "c"), ["d", "e"]],),
        (np.array(["a b", "d"]), np.array(["c", "e"])),
    ],
    ids=["lists", "tuples", "pairs", "arrays"],
)
def test_shapes_of_a_batch_of_pairs(letters, spell, arguments):
    encoding = letters(*arguments)
    assert spell(encoding.input_ids) == ["<ab|c|", "<d|e|"]
    assert encoding.token_type_ids == [[0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1]]


def test_words(letters, spell):
    words = {"is_split_into_words": True}
    assert letters(["a", "b"], ["c"], **words).input_ids == [2, 5, 6, 3, 7, 3]
    assert spell(letters([["a", "b"], ["c"]], **words).input_ids) == ["<ab|", "<c|"]
    assert spell(letters.batch_encode_plus([(["a", "b"], ["c"])], **words).input_ids) == ["<ab|c|"]


def test_words_of_a_byte_level_model_get_their_spaces(make):
    tokenizer = make("gpt2")
    assert tokenizer(["the", "river"], is_split_into_words=True).input_ids == tokenizer.encode(" the river")


def test_empty_input(letters):
    assert letters("").input_ids == letters([], is_split_into_words=True).input_ids == [2, 3]
    assert letters([], padding=True, truncation=True, max_length=4).input_ids == []
    assert letters("a", "").input_ids == letters(["a"], [""]).input_ids[0] == [2, 5, 3, 3]


def test_a_batch_equals_its_texts(any_tokenizer, texts):
    rows = [any_tokenizer.encode(text) for text in texts]
    assert any_tokenizer(texts).input_ids == rows == [any_tokenizer(text).input_ids for text in texts]


@pytest.mark.parametrize(
    ("keywords", "rows"),
    [
        ({"padding": True}, ["<a|__", "<bcd|"]),
        ({"padding": PaddingStrategy.LONGEST, "padding_side": "left"}, ["__<a|", "<bcd|"]),
        ({"padding": "max_length", "max_length": 6}, ["<a|___", "<bcd|_"]),
        ({"padding": "max_length", "max_length": 4}, ["<a|_", "<bcd|"]),
        ({"padding": True, "pad_to_multiple_of": 4}, ["<a|_____", "<bcd|___"]),
        ({"padding": "do_not_pad", "pad_to_multiple_of": 4}, ["<a|", "<bcd|"]),
        ({"max_length": 4}, ["<a|", "<bc|"]),
        ({"max_length": 4, "truncation": False}, ["<a|", "<bcd|"]),
        ({"max_length": 4, "truncation": True, "truncation_side": "left"}, ["<a|", "<cd|"]),
        ({"max_seq_len": 4, "pad_to_max_seq_len": True}, ["<a|_", "<bc|"]),
        ({"pad_to_max_length": True}, ["<a|__", "<bcd|"]),
        ({"max_seq_len": 4, "truncation_strategy": "only_first", "truncation": False}, ["<a|", "<bc|"]),
    ],
)
def test_padding_and_truncation(letters, spell, keywords, rows):
    encoding = letters(["a", "b c d"], **keywords)
    assert spell(encoding.input_ids) == rows
    assert encoding.attention_mask == [[int(mark != "_") for mark in row] for row in rows]
    assert letters.padding_side == letters.truncation_side == "right"


def test_model_max_length_is_the_default_limit(letters, spell):
    letters.model_max_length = 5
    assert spell(letters(["a", "a b c d"], padding="max_length", truncation=True).input_ids) == ["<a|__", "<abc|"]
    assert (letters.max_len_single_sentence, letters.max_len_sentences_pair) == (3, 2)


@pytest.mark.parametrize(
    ("strategy", "side", "limit", "row"),
    [
        ("longest_first", "right", 9, "<abc|fgh|"),
        ("longest_first", "right", 8, "<abc|fg|"),
        (TruncationStrategy.LONGEST_FIRST, "left", 7, "<de|gh|"),
        ("only_first", "right", 7, "<a|fgh|"),
        ("only_second", "left", 9, "<abcde|h|"),
    ],
)
def test_truncating_a_pair(letters, spell, strategy, side, limit, row):
    letters.truncation_side = side
    assert spell([letters.encode("a b c d e", "f g h", truncation=strategy, max_length=limit)]) == [row]


def test_overflowing_windows(letters, spell):
    windows = {"truncation": True, "max_length": 5, "stride": 1, "return_overflowing_tokens": True}
    encoding = letters(["a b c d e f", "g"], padding=True, **windows)
    assert spell(encoding.input_ids) == ["<abc|", "<cde|", "<ef|_", "<g|__"]
    assert encoding.overflow_to_sample_mapping == encoding["overflow_to_sample"] == [0, 0, 0, 1]
    assert encoding.word_ids(2) == [None, 4, 5, None, None]
    assert spell(letters("a b c d e f", truncation_side="left", **windows).input_ids) == ["<def|", "<bcd|", "<ab|"]


def test_windows_of_a_pair_come_in_the_order_of_transformers(letters, spell):
    encoding = letters("a b", "c d", truncation=True, max_length=5, return_overflowing_tokens=True)
    assert spell(encoding.input_ids) == ["<a|c|", "<b|c|", "<b|d|", "<a|d|"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"truncation": True, "max_length": 1}, "special tokens alone take 2"),
        ({"truncation": True, "max_length": 4, "stride": 2, "return_overflowing_tokens": True}, "cannot advance"),
        ({"truncation": True, "max_length": 2, "return_overflowing_tokens": True}, "cannot advance"),
        ({"truncation": "only_second", "max_length": 4}, "needs a second text"),
        ({"text_pair": "a b c d", "truncation": "only_first", "max_length": 6}, "has to remove 5"),
        ({"truncation": True, "padding": True, "max_length": 5, "pad_to_multiple_of": 4}, "multiple"),
        ({"max_length": -1}, "negative"),
        ({"max_length": 4.5}, "whole number"),
        ({"padding": "longer"}, "'longest', 'max_length', 'do_not_pad'"),
        ({"truncation": "first", "max_length": 4}, "'only_first', 'only_second'"),
        ({"return_tensors": "torch"}, "'np', 'pt', 'pd'"),
        ({"padding": True, "padding_side": "up"}, "'left' or 'right'"),
        ({"max_lenght": 4}, "max_lenght"),
    ],
)
def test_wrong_keywords(letters, keywords, message):
    with pytest.raises(InputError, match=message):
        letters("a b c d", **keywords)


@pytest.mark.parametrize("text", [5, b"a", {"text": "a"}, ["a", None], [["a", "b", "c"]], [5, 6]])
def test_what_is_not_text(letters, text):
    with pytest.raises(InputTypeError, match="Expected text"):
        letters(text)


def test_wrong_calls(letters, make):
    with pytest.raises(InputError, match="nothing to encode"):
        letters()
    with pytest.raises(InputError, match="same size"):
        letters(["a", "b"], ["c"])
    with pytest.raises(InputError, match="takes a list"):
        letters.batch_encode_plus("a")
    with pytest.raises(InputTypeError, match="by position and by name"):
        letters.encode("a", None, True, add_special_tokens=False)
    with pytest.raises(InputError, match="pad_token = "):
        make("gpt2")(["a"], padding=True)


def test_arguments_by_position(letters):
    shape = (False, "max_length", True, 3)
    assert letters.encode("a", None, *shape, 0, "left") == [0, 0, 5]
    assert letters.encode_plus("a", None, *shape).input_ids == [5, 0, 0]
    assert letters("a", None, None, None, *shape).input_ids == [5, 0, 0]
    assert letters.batch_encode_plus(["a"], *shape, 0, False, None, "left").input_ids == [[0, 0, 5]]
    assert letters.prepare_for_model([5], None, *shape, 0, None, "left").input_ids == [0, 0, 5]


def test_every_typed_keyword_is_accepted():
    assert Keywords.__annotations__.keys() >= set(Options._fields)
    for name in Keywords.__annotations__.keys() - {"sanitize_control_tokens"}:  # `__call__` takes that one itself
        assert isinstance(read_options({name: True}), Options)
    assert TensorType("paddle") is TensorType.PADDLE


def test_tokens_and_ids_as_input(letters):
    assert letters.encode(["a", "##b"]) == letters.encode(np.array([5, 16])) == [2, 5, 16, 3]
    assert letters.encode("a", [6]) == [2, 5, 3, 6, 3]
    assert letters([["a", "##b"]], is_split_into_words="token").input_ids == [[2, 5, 16, 3]]
    assert letters.tokenize("ab", "c", True) == ["[CLS]", "a", "##b", "[SEP]", "c", "[SEP]"]


def test_forms_of_paddlenlp(letters):
    rows = letters.batch_encode(["a", "b c"], return_dict=False, return_token_type_ids=False)
    assert rows[1] == {"input_ids": [2, 6, 7, 3], "attention_mask": [1] * 4}
    assert letters("a", return_length=True, return_dict=False)["seq_len"] == 3
    assert letters.get_offset_mapping("a  bc") == [(0, 1), (3, 4), (4, 5)]


def test_the_template_on_ids(letters):
    assert letters.build_inputs_with_special_tokens([5], [6]) == [2, 5, 3, 6, 3]
    assert letters.create_token_type_ids_from_sequences([5], [6]) == [0, 0, 0, 1, 1]
    assert letters.get_special_tokens_mask([5], [6]) == [1, 0, 1, 0, 1]
    assert letters.get_special_tokens_mask([2, 5, 4, 0], already_has_special_tokens=True) == [1, 0, 1, 1]
    assert letters.build_offset_mapping_with_special_tokens([(0, 1)]) == [(0, 0), (0, 1), (0, 0)]


def test_prepare_for_model_and_truncate_sequences(letters):
    ids = [5, 6, 7, 8]
    row = letters.prepare_for_model(ids, max_length=4, stride=1, return_overflowing_tokens=True)
    assert (row.input_ids, row.overflowing_tokens, row.num_truncated_tokens) == ([2, 5, 6, 3], [6, 7, 8], 2)
    assert letters.prepare_for_model(ids, return_tensors="np", prepend_batch_axis=True).input_ids.shape == (1, 6)
    assert letters.truncate_sequences(ids, [9, 10], 1, "only_second") == (ids, [9], [10])
    letters.truncation_side = "left"
    assert letters.truncate_sequences(ids, None, 1, stride=1) == ([6, 7, 8], None, [5, 6])
    assert ids == [5, 6, 7, 8]


def test_target_side(letters):
    class Translator(type(letters)):
        def template_for(self, target):
            return ("A mask", "A B mask") if target else None

    tokenizer = Translator.from_pretrained(letters.name_or_path)
    assert tokenizer("a", text_target="b").labels == tokenizer(text_target="b").input_ids == [6, 4]
    elsewhere = []
    with tokenizer.as_target_tokenizer():
        assert tokenizer.encode("b") == tokenizer("b").input_ids == tokenizer.encode([6]) == [6, 4]
        assert tokenizer.prepare_for_model([6]).input_ids == tokenizer.encode_flat("b")[0].tolist() == [6, 4]
        thread = threading.Thread(target=lambda: elsewhere.extend(tokenizer.encode("b")))
        thread.start()
        thread.join()
    assert elsewhere == tokenizer.encode("b") == [2, 6, 3]


def test_encode_follows_an_override_of_encode_plus(letters):
    class Doubling(type(letters)):
        def encode_plus(self, text, text_pair=None, **keywords):
            return super().encode_plus(f"{text} {text}", text_pair, **keywords)

    tokenizer = Doubling.from_pretrained(letters.name_or_path)
    assert tokenizer.encode("b") == tokenizer.encode("b", verbose=False) == [2, 6, 6, 3]
    assert tokenizer.encode("b", add_special_tokens=False) == [6, 6]
    assert tokenizer.encode_flat(["b"])[0].tolist() == [2, 6, 6, 3]
    assert tokenizer.count_tokens("b") == tokenizer.chunk("b", 9)[0].token_count == 4


@pytest.mark.parametrize("method", ["encode", "__call__"])
def test_a_long_sequence_is_logged_once(letters, caplog, method):
    letters.model_max_length, encode = 3, getattr(letters, method)
    with caplog.at_level(logging.WARNING, "autotok"):
        encode("a")
        encode("a b", verbose=False)
        encode("a b", truncation=True)
        assert not caplog.records
        encode("a b")
        encode("a b c")
    assert len(caplog.messages) == 1
    assert "4 tokens" in caplog.text
    assert letters.deprecation_warnings == {"sequence-length-is-longer-than-the-specified-maximum": True}


def test_a_missing_limit_is_logged(letters, caplog):
    assert letters.encode("a", padding="max_length", truncation=True) == [2, 5, 3]
    assert [message.split(":")[0] for message in caplog.messages] == ["Nothing is padded", "Nothing is truncated"]
