"""Offsets that follow from ids are those of the Python aligner."""

import random

import pytest
from oracle import random_texts
from random_pipelines import EXTRA, MODELS, ROUNDS, random_pipeline

from autotok.engine.builtin import BuiltinEngine
from autotok.offsets.alignments import placer_for
from autotok.pipeline.stages import pre_tokenizer

MORE = [*EXTRA, "<unk>", "[UNK]", "ｶﾞ", "\u0600", "ب\u064e", "ا\u0653", "\xa0\u0301", "ﷺ", "¨", "\ud83d", "é\u0323"]


@pytest.mark.parametrize("name", [name for name in MODELS if name != "suffix"])
def test_offsets_from_ids_under_random_stages_and_added_tokens(name):
    base, placed_texts, doubted = MODELS[name](), 0, 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        pipeline = random_pipeline(base, name, rng)
        pipeline = pipeline._replace(trim_offsets=rng.random() < 0.3, keep_prefix_offset=rng.random() < 0.5)
        if name == "wordpiece":
            pipeline = pipeline._replace(pre_tokenizers=(pre_tokenizer("BertPreTokenizer"),))
        engine = BuiltinEngine(pipeline)
        if not (placer := placer_for(engine)):
            continue
        texts = random_texts(60, seed, MORE)
        placed = placer.place(texts, engine.rows(texts), words=seed % 2 == 1)
        offsets, words = placed.offsets().tolist(), placed.words.tolist() if seed % 2 else None
        for row in set(range(len(texts))) - placed.doubted:
            expected, part = engine.align(texts[row]), slice(*placed.bounds[row : row + 2])
            assert offsets[part] == [(token.start, token.end) for token in expected], (seed, ascii(texts[row]))
            assert words is None or words[part] == [token.word for token in expected], (seed, ascii(texts[row]))
        placed_texts, doubted = placed_texts + len(texts), doubted + len(placed.doubted)
    assert placed_texts - doubted > 200
