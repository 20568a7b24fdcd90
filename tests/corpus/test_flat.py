from itertools import pairwise

import numpy as np
import pytest
import small

from autotok import AutoTokenizer, GPT2Tokenizer
from autotok.calls.flat import Texts
from autotok.errors import InputTypeError

TEXTS = ["", "Hello world", "", " naïve 北京 🙂 \ud800", "</s> a <|endoftext|> [SEP]", ""]


def rows_of(ids, bounds):
    assert (ids.dtype, bounds.dtype, bounds[0], bounds[-1]) == (np.int32, np.int64, 0, len(ids))
    return [ids[start:end].tolist() for start, end in pairwise(bounds)]


def test_the_ids_and_counts_are_those_of_encode(any_tokenizer):
    for special, split in ((True, False), (False, False), (True, True)):
        any_tokenizer.split_special_tokens = split
        expected = [any_tokenizer.encode(text, add_special_tokens=special) for text in TEXTS]
        assert rows_of(*any_tokenizer.encode_flat(iter(TEXTS), add_special_tokens=special)) == expected
        assert any_tokenizer.count_tokens(np.array(TEXTS), add_special_tokens=special) == list(map(len, expected))


def test_long_texts_go_in_parts_that_change_no_id(any_tokenizer, sample):
    texts = ["a", sample[:3000], sample[3000:4000], *TEXTS, "x" * 150, *["Hello"] * 20]
    expected = list(map(any_tokenizer.encode, texts))
    encoder = any_tokenizer._flat_encoder(True, 100)
    assert rows_of(*encoder.arrays(Texts(texts))) == encoder.rows(Texts(texts)) == expected
    assert encoder.counts(Texts(texts)) == list(map(len, expected))


def test_one_text_and_none(folders):
    tokenizer = AutoTokenizer.from_pretrained(folders["bert"])
    assert (tokenizer.count_tokens(""), tokenizer.count_tokens([])) == (2, [])
    assert (rows_of(*tokenizer.encode_flat("")), rows_of(*tokenizer.encode_flat([]))) == ([[2, 3]], [])


@pytest.mark.parametrize("wrong", [None, b"a", {"text": "a"}, ["a", None], [["a", "b"]]])
def test_only_text_is_taken(wrong):
    with pytest.raises(InputTypeError, match="Expected"):
        AutoTokenizer.from_pretrained(small.EXAMPLE).encode_flat(wrong)


def test_an_own_encode_and_an_odd_template_hold(folders):
    class Reversed(GPT2Tokenizer):
        def encode(self, text, add_special_tokens=True):
            return super().encode(text)[::-1]

    class Twice(GPT2Tokenizer):
        def template_for(self, target):
            return "A eos A", "A B"

    plain = GPT2Tokenizer.from_pretrained(folders["gpt2"])
    ids = plain.encode("Hello world")
    assert Reversed.from_pretrained(folders["gpt2"]).encode_flat(["Hello world"])[0].tolist() == ids[::-1]
    assert Twice.from_pretrained(folders["gpt2"]).encode_flat("Hello world")[0].tolist() == [
        *ids,
        plain.eos_token_id,
        *ids,
    ]
