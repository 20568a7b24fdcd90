"""A text that is encoded in parts has the ids of the whole."""

import random

import pytest
from oracle import random_texts
from random_pipelines import EXTRA, MODELS, ROUNDS, random_pipeline, sentencepiece

from autotok.engine.builtin import BuiltinEngine
from autotok.engine.shortcuts.boundaries import Boundaries
from autotok.pipeline import patterns
from autotok.pipeline.stages import pre_tokenizer, split


def cuts(boundaries, text):
    at = 0
    while at := boundaries.first(text, at + 1):
        yield at


@pytest.mark.parametrize("name", MODELS)
def test_every_cut_keeps_the_ids_under_random_stages_and_added_tokens(name):
    base, tried = MODELS[name](), 0
    for seed in range(ROUNDS):
        pipeline = random_pipeline(base, name, random.Random(seed))
        encode, exact = BuiltinEngine(pipeline).rows, Boundaries(pipeline)
        heads = Boundaries(pipeline, heads_only=True)
        pieces = random_texts(120, seed, EXTRA)
        for text in map("".join, zip(pieces[::2], pieces[1::2], strict=True)):
            for at in cuts(heads, text):
                whole, head, tail, repeated = encode([text, text[:at], text[at - 1 :], text[at - 1]])
                assert whole[: len(head)] == head, (seed, text, at)
                if exact.first(text, at) == at:
                    assert whole[len(head) :] == tail[len(repeated) :], (seed, text, at)
                tried += 1
    assert tried > 200


@pytest.mark.parametrize("text", ["The river rises, and falls. " * 40, "北京很大。\n上海也是，对。\n" * 80])
@pytest.mark.parametrize(
    ("name", "splitters"),
    [
        ("byte-level", [pre_tokenizer("ByteLevel")]),
        ("byte-level", [split(patterns.LLAMA3), pre_tokenizer("ByteLevel", add_prefix_space=False, use_regex=False)]),
        ("wordpiece", [pre_tokenizer("BertPreTokenizer")]),
        ("unigram", [pre_tokenizer("WhitespaceSplit"), pre_tokenizer("Metaspace")]),
        ("sentencepiece bpe", []),
    ],
)
def test_the_usual_pipelines_get_small_parts(name, splitters, text):
    pipeline = MODELS[name]()._replace(pre_tokenizers=tuple(splitters))
    first, *others = Boundaries(pipeline).parts((text[at : at + 130] for at in range(0, len(text), 130)), 50)
    assert first + "".join(part[1:] for part in others) == text
    assert all(50 <= len(part) < 80 for part in [first, *others[:-1]])
    assert len(others[-1]) < 80


KNOWN_SPLITS = [
    *(list(map(split, chain)) for chain in patterns.FOLDED),
    *([split(form, "Removed", invert=True)] for form in sorted(patterns.CLIP_FORMS)),
]


@pytest.mark.parametrize("splits", KNOWN_SPLITS, ids=range(len(KNOWN_SPLITS)))
def test_every_cut_keeps_the_ids_under_known_splits(splits):
    stages = (*splits, pre_tokenizer("ByteLevel", add_prefix_space=False, use_regex=False))
    pipeline = MODELS["byte-level"]()._replace(pre_tokenizers=stages)
    encode, boundaries, tried = BuiltinEngine(pipeline).rows, Boundaries(pipeline), 0
    for text in random_texts(2000, 0, [*EXTRA, "<|endoftext|>", "<|endoftext", "|>"]):
        for at in cuts(boundaries, text):
            whole, head, tail, repeated = encode([text, text[:at], text[at - 1 :], text[at - 1]])
            assert whole == head + tail[len(repeated) :], (text, at)
            tried += 1
    assert tried > 200


def test_a_unigram_score_that_runs_through_the_text_allows_only_heads():
    pipeline = sentencepiece("unigram")
    assert list(Boundaries(pipeline).parts(["The river ", "rises"], 1)) == ["The river rises"]
    assert Boundaries(pipeline, heads_only=True).first("The river rises", 4) == len("The river")


def test_python_code_in_a_pipeline_allows_no_cut():
    pipeline = MODELS["wordpiece"]()._replace(pre_tokenizers=(pre_tokenizer("Custom", function=str.split),))
    assert Boundaries(pipeline, heads_only=True).first("The river rises") is None
