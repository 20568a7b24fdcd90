import copy
import random
from collections import Counter
from itertools import pairwise

import pytest
from oracle import needs_single_stages

from autotok.errors import InputError
from autotok.vocabulary.merging import PairCounts

BPE_KINDS = ["gpt2", "roberta", "llama", "ranks"]


@pytest.mark.parametrize("kind", BPE_KINDS)
def test_new_tokens_follow_the_old_ones_and_only_join_them(make, kind, invented, lines):
    old = make(kind)
    old.add_tokens(["<added>"])
    new, source_ids = old.extend_vocabulary(invented, 150)
    assert len(new) == len(source_ids) == len(old) + 150
    assert old.get_vocab().items() < new.get_vocab().items()
    assert source_ids[: len(old)] == [[token_id] for token_id in range(len(old))]
    for text in [*invented[:50], *lines, "a<added>b ☃\t\0", ""]:
        ids = new.encode(text)
        assert [old_id for token_id in ids for old_id in source_ids[token_id]] == old.encode(text)
        assert new.decode(ids) == old.decode(old.encode(text))
    assert len(new.encode(" ".join(invented), verbose=False)) < 0.7 * len(old.encode(" ".join(invented), verbose=False))


@needs_single_stages
@pytest.mark.parametrize("kind", BPE_KINDS)
def test_merges_reach_every_new_token(make, kind, invented):
    old = make(kind)
    old.add_tokens(["<added>"])
    new = old.extend_vocabulary(invented, 150).tokenizer
    model = copy.deepcopy(new.backend_tokenizer).model
    model.ignore_merges = False
    for token_id in range(len(old), len(new)):
        assert [token.id for token in model.tokenize(new.convert_ids_to_tokens(token_id))] == [token_id]


def test_the_most_frequent_pair_comes_first(make):
    old = make("gpt2")
    new, source_ids = old.extend_vocabulary(["QZ"] * 5 + ["QZX"] * 3 + ["JQ"] * 2 + ["XJ"], 3)
    assert new.convert_ids_to_tokens(list(range(len(old), len(new)))) == ["QZ", "QZX", "JQ"]
    assert list(map(old.convert_ids_to_tokens, source_ids[len(old) :])) == [["Q", "Z"], ["Q", "Z", "X"], ["J", "Q"]]


def test_letters_that_fell_back_to_bytes_get_tokens(make):
    old = make("llama")
    new, source_ids = old.extend_vocabulary(["ሰላም"] * 3, 6)
    assert new.tokenize("ሰላም") == ["▁ሰላም"]
    letter = new.convert_tokens_to_ids("ሰ")
    assert old.convert_ids_to_tokens(source_ids[letter]) == ["<0xE1>", "<0x88>", "<0xB0>"]


def test_no_token_of_a_sentencepiece_model_joins_words_or_digits(make):
    texts = ["zq zq, 7777"] * 9
    old = make("llama").train_new_from_iterator(texts, 3 + 256 + 5)  # room for no merge
    assert old.tokenize(texts[0]) == [*"▁zq▁zq,▁7777"]
    new, _ = old.extend_vocabulary(texts, 2)
    assert new.tokenize(texts[0]) == ["▁zq", "▁zq", *",▁7777"]
    with pytest.raises(InputError, match="gives only 2 new tokens"):
        old.extend_vocabulary(texts, 3)


def test_a_new_token_never_has_the_name_of_an_added_one(make):
    old = make("gpt2")
    old.add_tokens(["ĠQ"])
    new, _ = old.extend_vocabulary([" Q"] * 5 + ["ZQ"], 1)
    assert new.convert_ids_to_tokens([len(old) - 1, len(old)]) == ["ĠQ", "ZQ"]


@pytest.mark.parametrize(("kind", "model"), [("bert", "WordPiece"), ("t5", "Unigram")])
def test_other_models_are_refused(make, kind, model):
    with pytest.raises(InputError, match=f"its model is {model}, and not BPE"):
        make(kind).extend_vocabulary(["text"], 1)


@pytest.mark.parametrize("seed", range(20))
def test_counts_that_are_kept_up_to_date_equal_fresh_ones(seed):
    chance = random.Random(seed)
    words = [(chance.choices("aab", k=chance.randint(1, 12)), chance.randint(1, 5)) for _ in range(30)]
    pairs = PairCounts(words)
    for number, (left, right, count) in enumerate(pairs.most_frequent()):
        fresh = Counter()
        for tokens, weight in words:
            for pair in pairwise(tokens):
                fresh[pair] += weight
        assert count == fresh[left, right] == max(fresh.values())
        pairs.merge(left, right, f"<{number}>")
        for tokens, _ in words:
            for at in range(len(tokens)):
                if tokens[at : at + 2] == [left, right]:
                    tokens[at : at + 2] = [f"<{number}>"]
    assert {len(tokens) for tokens, _ in words} == {1}
