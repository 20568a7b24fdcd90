"""WordPiece and Unigram in NumPy give the ids of the plain Python aligner."""

import random

import pytest
import small
from oracle import document, ours, random_texts

from autotok import AutoTokenizer
from autotok.engine import effort
from autotok.engine.builtin import BuiltinEngine
from autotok.engine.models.bulk import chunks, models
from autotok.engine.stages.normalizers import build_normalizer
from autotok.errors import InputError
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.tokenizer.base import compiled_view

METASPACE = {"type": "Metaspace", "replacement": "▁"}
PRE_TOKENIZERS = [
    None,
    {"type": "BertPreTokenizer"},
    {"type": "Whitespace"},
    {"type": "WhitespaceSplit"},
    METASPACE,
    METASPACE | {"prepend_scheme": "first", "split": False},
    {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, METASPACE]},
]


@pytest.fixture(autouse=True)
def always_in_small_blocks(monkeypatch):
    monkeypatch.setattr(effort, "BULK_CHARACTERS", 0)
    monkeypatch.setattr(models, "FEW_WORDS", 2)
    monkeypatch.setattr(models, "_BLOCK_WORDS", 50)
    monkeypatch.setattr(chunks, "_CHUNKS_AT_ONCE", 200)


def assert_as_aligned(pipeline, texts):
    engine = BuiltinEngine(pipeline)
    assert engine.rows(texts) == [[token.id for token in engine.align(text)] for text in texts]
    assert "bulk" in pipeline.model.compiled


def pieces_and_texts(rng):
    pieces = ["".join(rng.choices("aaabb.▁é😀#", k=rng.randrange(5))) for _ in range(rng.randrange(1, 60))]
    parts = [*"aaaabbb..▁é😀#x\0   ", "<unk>", "aaaaaaa"]
    return pieces, ["".join(rng.choices(parts, k=rng.randrange(25))) for _ in range(50)]


@pytest.mark.parametrize("pre_tokenizer", PRE_TOKENIZERS)
def test_unigram_with_ties_repeated_pieces_and_unknown_text(pre_tokenizer):
    for seed in range(16):
        rng = random.Random(seed)
        pieces, texts = pieces_and_texts(rng)
        scores = rng.choice([[-1.0, -2.0, -3.0], [-0.1, -0.2, -0.3, -0.7], [-1.0, -30.0, 0.0], [25.0, 30.0]])
        fallback = seed % 4 == 0
        vocab = [[piece, rng.choice(scores)] for piece in ["<unk>", *pieces, *BYTE_TOKENS[: 230 * fallback]]]
        model = {"type": "Unigram", "unk_id": 0, "vocab": vocab, "byte_fallback": fallback}
        assert_as_aligned(ours(document(model, pre_tokenizer=pre_tokenizer)), texts)


@pytest.mark.parametrize("pre_tokenizer", PRE_TOKENIZERS)
def test_wordpiece_with_any_prefix_and_words_that_get_stuck(pre_tokenizer):
    for seed in range(16):
        rng = random.Random(seed)
        (pieces, texts), prefix = pieces_and_texts(rng), rng.choice(["##", "##", "", "a"])
        tokens = dict.fromkeys(["[UNK]", "a", prefix + "a", *(rng.choice(["", prefix]) + piece for piece in pieces)])
        model = {"type": "WordPiece", "vocab": {token: 2 * at for at, token in enumerate(tokens)}}
        model |= {"continuing_subword_prefix": prefix, "max_input_chars_per_word": rng.choice([0, 6, 100, 100])}
        assert_as_aligned(ours(document(model, pre_tokenizer=pre_tokenizer)), texts)


@pytest.mark.parametrize(
    "model", [{"type": "WordPiece", "vocab": {"a": 0, "##a": 1}}, {"type": "Unigram", "vocab": [["a", -1.0]]}]
)
def test_unknown_text_without_an_unknown_token_is_an_error(model):
    engine = BuiltinEngine(ours(document(model)))
    assert engine.rows(["", ""]) == [[], []]
    with pytest.raises(InputError, match=r"no token for a part of 'a?b'"):
        engine.rows(["a" * count for count in range(9)] + ["ab"])


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_whole_pipelines(kind, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(small.KINDS[kind](tmp_path), use_fast=True, engine="builtin")
    assert_as_aligned(compiled_view(tokenizer).engine().pipeline, random_texts(400, extra=tokenizer.all_special_tokens))


def test_a_character_map_goes_by_character_only_where_no_grapheme_matters(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(small.KINDS["t5"](tmp_path), use_fast=True, engine="builtin")
    stages = [s for s in compiled_view(tokenizer).engine().pipeline.normalizers if s["type"] == "Precompiled"]
    assert stages
    normalizer, rng = build_normalizer(stages, ""), random.Random(0)
    letters = "ae\t\r\n\xa0½ªاन्\u093cｶﾞﬁ\u0301\u0653\u0600\u0d4e\u0e33\u200d\ufe0f\u20e3\U000110bd\U0001f3fb\u1100\u1161"
    for _ in range(4000):
        text = "".join(rng.choices(letters, k=rng.randrange(5)))
        assert normalizer.apply(text) == normalizer.align(text)[0], ascii(text)
