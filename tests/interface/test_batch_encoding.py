import copy
import pickle

import pytest

from autotok import BatchEncoding
from autotok.errors import InputError


def test_look_ups_in_a_padded_pair(letters):
    encoding = letters(["a b c d e f", "ab  c"], ["a", "d ef"], padding=True, padding_side="left")
    assert encoding.tokens(1) == ["[PAD]", "[CLS]", "a", "##b", "c", "[SEP]", "d", "e", "##f", "[SEP]"]
    assert encoding.word_ids(1) == [None, None, 0, 0, 1, None, 0, 1, 1, None]
    assert encoding.sequence_ids(1) == [None, None, 0, 0, 0, None, 1, 1, 1, None]
    assert encoding.n_sequences == 2
    assert [encoding.token_to_sequence(1, 6), encoding.token_to_word(1, 8)] == [1, 1]
    assert [encoding.token_to_chars(1, 4), encoding.token_to_chars(1, 1)] == [(4, 5), None]
    assert [encoding.word_to_tokens(1, 0), encoding.word_to_tokens(1, 1, sequence_index=1)] == [(2, 4), (7, 9)]
    assert [encoding.word_to_chars(1, 1, 1), encoding.word_to_chars(1, 5)] == [(2, 4), None]
    assert [encoding.char_to_token(1, at) for at in range(6)] == [2, 3, None, None, 4, None]
    assert encoding.char_to_word(1, 3, sequence_index=1) == 1
    row = encoding[-1]
    assert (row.ids, row.type_ids, row.attention_mask) == tuple(column[1] for column in encoding.values())


def test_one_text_needs_no_row(letters):
    encoding = letters("ab c")
    assert (encoding.token_to_chars(2).start, encoding.word_to_tokens(1).end, encoding.char_to_word(3)) == (1, 4, 1)


def test_offsets_of_words_count_within_each_word(letters):
    words = ["ab", "", "c d"]
    encoding = letters(words, is_split_into_words=True)
    words.clear()
    assert encoding.word_ids() == [None, 0, 0, 2, 2, None]
    assert encoding[0].offsets == [(0, 0), (0, 1), (1, 2), (0, 1), (2, 3), (0, 0)]


def test_look_ups_outlast_an_edit(letters):
    encoding = letters("ab")
    letters.add_tokens("ab")
    assert encoding.tokens() == ["[CLS]", "a", "##b", "[SEP]"]


def test_offsets_lie_in_order_inside_the_text(any_tokenizer, texts):
    encoding = any_tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
    for row, (text, offsets) in enumerate(zip(texts, encoding.offset_mapping, strict=True)):
        assert encoding[row].ids == encoding.input_ids[row]
        assert all(0 <= start <= end <= len(text) for start, end in offsets), text
        for values in (*zip(*offsets, strict=True), encoding.word_ids(row)):
            assert list(values) == sorted(values), text
        covered = {at for start, end in offsets for at in range(start, end)}
        assert all(at in covered or letter.isspace() for at, letter in enumerate(text)), text


def test_it_is_a_dict(letters):
    encoding = letters(["a", "b"], return_token_type_ids=False)
    assert {**encoding} == encoding.data == {"input_ids": [[2, 5, 3], [2, 6, 3]], "attention_mask": [[1] * 3] * 2}
    assert encoding[1:] == {"input_ids": [[2, 6, 3]], "attention_mask": [[1] * 3]}
    assert not hasattr(encoding, "labels")
    with pytest.raises(KeyError):
        encoding["labels"]


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_keep_the_look_ups(letters, clone):
    encoding = letters("ab")
    twin = clone(encoding)
    assert (twin, twin.word_ids(), twin.n_sequences) == (encoding, [None, 0, 0, None], 1)
    del twin["input_ids"]
    assert "input_ids" in encoding


def test_ids_alone_have_no_look_ups():
    with pytest.raises(InputError, match="made from ids"):
        BatchEncoding({"input_ids": [1]}).tokens()
