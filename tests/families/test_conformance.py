"""Our own families pass the suite that we offer to plugins."""

import copy
import functools

import pytest
from records import built_in_cases

from autotok import AutoTokenizer, PreTrainedTokenizer
from autotok.testing import TokenizerSuite

CASES = {case.tokenizer_class: case for case in reversed(built_in_cases())}  # the first case of each class
del CASES["RagTokenizer"]  # it only holds two tokenizers of other classes


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """A copy of a class's tokenizer, which is loaded once."""

    @functools.cache
    def loaded(name, use_fast):
        return AutoTokenizer.from_pretrained(CASES[name].write_folder(tmp_path_factory.mktemp(name)), use_fast=use_fast)

    return lambda name, use_fast=False: copy.deepcopy(loaded(name, use_fast))


LETTERS = ["EsmTokenizer", "EsmcTokenizer", "MgpstrTokenizer"]
APART = {"Wav2Vec2CTCTokenizer", "ErnieTinyTokenizer", "SeamlessM4TTokenizer", "VitsTokenizer", *LETTERS}


class TestFamilies(TokenizerSuite):
    @pytest.fixture(params=sorted(CASES.keys() - APART))
    def tokenizer(self, request, fresh, use_fast):
        return fresh(request.param, use_fast)


class TestCTC(TokenizerSuite):
    texts = ("THE RIVER RISES", "THE RIVER")  # its letters are capitals, and decoding merges doubled ones

    @pytest.fixture
    def tokenizer(self, fresh):
        return fresh("Wav2Vec2CTCTokenizer")


class TestLetters(TokenizerSuite):
    @pytest.fixture(params=LETTERS)
    def tokenizer(self, request, fresh):
        self.texts = ("northern", "river") if request.param == "MgpstrTokenizer" else ("MKTAYIAKQR", "MKT")
        tokenizer = fresh(request.param)
        tokenizer.add_tokens(" ")  # else it is unknown
        return tokenizer


class TestVits(TokenizerSuite):
    # It drops what is no letter of its vocabulary before it looks for tokens, as in transformers.
    test_added_tokens_get_new_ids = test_special_tokens_are_whole_and_can_be_skipped = None

    @pytest.fixture
    def tokenizer(self, fresh):
        return fresh("VitsTokenizer")


class TestSeamless(TokenizerSuite):
    # A call pads to an even length by default, as in transformers.
    test_batch_equals_single_calls = test_padding_on_both_sides = test_mask_marks_what_the_template_adds = None
    test_offsets_lie_in_order_inside_the_text = None

    @pytest.fixture
    def tokenizer(self, fresh, use_fast):
        return fresh("SeamlessM4TTokenizer", use_fast)


class TestErnieTiny(TokenizerSuite):
    def comparable(self, text):
        return super().comparable(text.replace("▁", " "))  # PaddleNLP leaves the word markers in

    @pytest.fixture
    def tokenizer(self, fresh):
        return fresh("ErnieTinyTokenizer")


class Backwards(PreTrainedTokenizer):
    def get_vocab(self):
        return {letter: token_id for token_id, letter in enumerate("abcdefghijklmnopqrstuvwxyz ")}

    def _tokenize(self, text):
        return list(text[::-1])


def test_the_suite_finds_a_faulty_class():
    with pytest.raises(AssertionError, match="the decoded text"):
        TokenizerSuite().test_text_survives_a_round_trip(Backwards())
