"""Offsets that follow from ids are those of the Python aligner."""

import random

import pytest
from oracle import document, ours, random_texts
from random_pipelines import EXTRA, MODELS, ROUNDS, numbered, random_pipeline

from autotok.engine.builtin import BuiltinEngine
from autotok.offsets.alignments import placer_for, sums_for
from autotok.pipeline import patterns
from autotok.pipeline.bytes import ALPHABET
from autotok.pipeline.stages import normalizer, pre_tokenizer, replace, split

MORE = [*EXTRA, "<unk>", "[UNK]", "ｶﾞ", "\u0600", "ب\u064e", "ا\u0653", "\xa0\u0301", "ﷺ", "¨", "\ud83d", "é\u0323"]


def like_clip():
    vocab = numbered(ALPHABET, [f"{letter}</w>" for letter in ALPHABET], ["th", "the</w>", "er", "er</w>", "Ã©</w>"])
    merges = [["t", "h"], ["th", "e</w>"], ["e", "r</w>"], ["e", "r"], ["Ã", "©</w>"]]
    pipeline = ours(document({"type": "BPE", "vocab": vocab, "merges": merges, "end_of_word_suffix": "</w>"}))
    normalizers = normalizer("NFC"), replace(r"\s+", " ", regex=True), normalizer("Lowercase")
    return pipeline._replace(normalizers=normalizers, pre_tokenizers=USUAL["suffix"])


@pytest.mark.parametrize("name", [name for name in MODELS if name != "suffix"] + ["clip"])
def test_offsets_from_ids_under_random_stages_and_added_tokens(name):
    base, placed_texts, needs_fallback = like_clip() if name == "clip" else MODELS[name](), 0, 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        pipeline = random_pipeline(base, name, rng)
        pipeline = pipeline._replace(trim_offsets=rng.random() < 0.3, keep_prefix_offset=rng.random() < 0.5)
        if name == "wordpiece":
            pipeline = pipeline._replace(pre_tokenizers=(pre_tokenizer("BertPreTokenizer"),))
        if name == "clip":
            normalizers = base.normalizers if seed % 3 else pipeline.normalizers
            pipeline = pipeline._replace(normalizers=normalizers, pre_tokenizers=base.pre_tokenizers)
        engine = BuiltinEngine(pipeline)
        if not (placer := placer_for(engine)):
            continue
        texts = random_texts(60, seed, MORE)
        placed = placer.place(texts, engine.rows(texts), words=seed % 2 == 1)
        offsets, words = placed.offsets().tolist(), placed.words.tolist() if seed % 2 else None
        for row in set(range(len(texts))) - placed.needs_fallback:
            expected, part = engine.align(texts[row]), slice(*placed.bounds[row : row + 2])
            assert offsets[part] == [(token.start, token.end) for token in expected], (seed, ascii(texts[row]))
            assert words is None or words[part] == [token.word for token in expected], (seed, ascii(texts[row]))
        placed_texts, needs_fallback = placed_texts + len(texts), needs_fallback + len(placed.needs_fallback)
    assert placed_texts - needs_fallback > 200


USUAL = {
    "wordpiece": (pre_tokenizer("BertPreTokenizer"),),
    "unigram": (pre_tokenizer("WhitespaceSplit"), pre_tokenizer("Metaspace")),
    "suffix": (split(patterns.CLIP, "Removed", invert=True), pre_tokenizer("ByteLevel", add_prefix_space=False)),
}


@pytest.mark.parametrize("name", MODELS)
def test_running_sums_under_random_stages_and_added_tokens(name):
    base, placed = MODELS[name](), 0
    for seed in range(2 * ROUNDS):
        rng = random.Random(seed)
        pipeline = random_pipeline(base, name, rng)
        pipeline = pipeline._replace(trim_offsets=rng.random() < 0.3, keep_prefix_offset=rng.random() < 0.5)
        if seed % 2 and name in USUAL:
            pipeline = pipeline._replace(pre_tokenizers=USUAL[name])
        engine = BuiltinEngine(pipeline)
        if not (sums := sums_for(engine)):
            continue
        texts = random_texts(60, seed, [*MORE, "##", "</w>", "##a"])
        for text, ids in zip(texts, engine.rows(texts), strict=True):
            own_ids, spans = sums.encode(text) if name.startswith("sentencepiece") else (ids, sums.spans(text, ids))
            assert own_ids == ids
            if spans is not None:
                assert spans == [(token.start, token.end) for token in engine.align(text)], (seed, ascii(text))
                placed += bool(ids)
    assert placed > 100


def test_the_first_token_keeps_its_first_letter_where_the_start_of_the_text_is_stripped():
    """Its space was put there, and stands for no character. tokenizers gives these spans too."""
    model = {"type": "BPE", "vocab": numbered(ALPHABET, ["Ġa"]), "merges": [["Ġ", "a"]]}
    pipeline = ours(document(model))._replace(
        normalizers=(normalizer("Strip"),),
        pre_tokenizers=(pre_tokenizer("ByteLevel", add_prefix_space=True),),
        trim_offsets=True,
        keep_prefix_offset=True,
    )
    engine, text, expected = BuiltinEngine(pipeline), "  ab a", [(2, 3), (3, 4), (5, 6)]
    assert [(token.start, token.end) for token in engine.align(text)] == expected
    assert sums_for(engine).spans(text, engine.rows([text])[0]) == expected
    texts = ["", text, text, ""]
    assert placer_for(engine).place(texts, engine.rows(texts)).offsets().tolist() == expected * 2
