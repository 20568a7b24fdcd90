"""Merges run on tiktoken and sentencepiece only where the ids stay those of tokenizer.json."""

import random

import pytest
from oracle import document, edited_merges, needs_offsets, ours, theirs

from autotok.engine.builtin import BuiltinEngine
from autotok.pipeline.bytes import ALPHABET
from autotok.pipeline.stages import pre_tokenizer


@needs_offsets
@pytest.mark.parametrize("library", ["tiktoken", "sentencepiece"])
def test_any_list_of_merges_gives_the_ids_of_tokenizers(library):
    ran_on = []
    for seed in range(250):
        rng = random.Random(seed)
        tokens, merges = edited_merges(rng)
        names = list(dict.fromkeys([*ALPHABET, *tokens]))
        if seed % 2:
            rng.shuffle(names)
        model = {"type": "BPE", "vocab": {t: i for i, t in enumerate(names)}, "merges": merges}
        content = document(model | {"ignore_merges": seed % 5 == 0})
        if library == "tiktoken":
            content["pre_tokenizer"] = pre_tokenizer("ByteLevel", add_prefix_space=False)
        engine, reference = BuiltinEngine(ours(content)), theirs(content)
        texts = tokens + ["".join(rng.choices("aabbc ", k=rng.randrange(30))) for _ in range(40)]
        assert engine.rows(texts) == [reference.encode(text).ids for text in texts], seed
        ran_on.append(engine.runs_on)
    assert ran_on.count(library) >= 200  # all but some of those with ignore_merges
    assert "Python" in ran_on


def test_a_byte_that_the_vocabulary_lacks_is_dropped_as_in_tokenizers():
    vocab = {"a": 0, "b": 1, "ab": 2}
    content = document({"type": "BPE", "vocab": vocab, "merges": ["a b"]}, pre_tokenizer=pre_tokenizer("ByteLevel"))
    assert BuiltinEngine(ours(content)).rows(["ab", "acb", "c"]) == [[2], [2], []]


@needs_offsets
def test_a_suffix_at_the_end_of_each_word_runs_on_tiktoken_with_the_ids_of_tokenizers():
    ran_on = []
    for seed in range(100):
        rng, suffix = random.Random(seed), "</w>" if seed % 4 else "cb"  # text can spell the second
        tokens, merges = edited_merges(rng)
        merges += [[left, right + suffix] for left, right in merges if rng.random() < 0.7]
        if seed % 2:
            rng.shuffle(merges)
        names = dict.fromkeys(token + end for end in ("", suffix) for token in [*ALPHABET, *tokens])
        model = {"type": "BPE", "vocab": {t: i for i, t in enumerate(names)}, "merges": merges}
        content = document(model | {"end_of_word_suffix": suffix})
        stages = [pre_tokenizer("WhitespaceSplit"), pre_tokenizer("ByteLevel", add_prefix_space=False)]
        content["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": stages}
        engine, reference = BuiltinEngine(ours(content)), theirs(content)
        texts = tokens + ["".join(rng.choices("aabbc ÿ", k=rng.randrange(30))) for _ in range(40)]
        assert engine.rows(texts) == [reference.encode(text).ids for text in texts], seed
        ran_on.append(engine.runs_on)
    assert ran_on.count("tiktoken") >= 75
    assert "Python" in ran_on
