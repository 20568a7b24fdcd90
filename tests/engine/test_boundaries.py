"""A text that is encoded in parts has the ids of the whole."""

import base64
import os
import random

import pytest
import small
from oracle import document, ours, random_texts

from autotok import AddedToken
from autotok.engine.boundaries import _LOCAL_PATTERNS, Boundaries
from autotok.engine.builtin import BuiltinEngine
from autotok.files.source import Source
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.pipeline import patterns
from autotok.pipeline.sentencepiece import parse_proto
from autotok.pipeline.stages import normalizer, pre_tokenizer, replace, split

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 25))
UNIGRAM = parse_proto((small.DATA / "unigram.model").read_bytes())
CHARSMAP = base64.b64encode(UNIGRAM.normalizer_spec.precompiled_charsmap).decode()
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
ADDED = ["<x>", "the river", "a,", " r", "\n", "  ", "The", "北", ".\n\n", "▁▁"]
EXTRA = [*ADDED, *" \n,，。、./)\"'", " ", " ", "a ", "e,", "1 ", ".\n", "京。", "ﾞ", "``", "''", "aΣ "]

NORMALIZERS = [
    *map(normalizer, ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "Strip", "BertNormalizer")),
    normalizer("Prepend", prepend="▁"),
    normalizer("Precompiled", precompiled_charsmap=CHARSMAP),
    *(replace(*pair) for pair in [(" ", "▁"), ("\n", ""), (",", " "), ("e", "e "), ("''", '"'), ("e r", "-")]),
    *(replace(*pair, regex=True) for pair in [(" {2,}", " "), (r"\s+", " "), (r"\A | \z", ""), (r"\A\w", "")]),
]
SPLITTERS = [
    *map(pre_tokenizer, ("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "Digits", "UnicodeScripts")),
    pre_tokenizer("FixedLength", length=3),
    pre_tokenizer("CharDelimiterSplit", delimiter=" "),
    *(pre_tokenizer("Metaspace", prepend_scheme=s, split=on) for s in ("always", "first", "never") for on in (0, 1)),
    *(pre_tokenizer("Punctuation", behavior=b) for b in ("Removed", "MergedWithPrevious", "MergedWithNext")),
    *(pre_tokenizer("Split", pattern={"String": " "}, behavior=b) for b in ("MergedWithPrevious", "Contiguous")),
    *map(split, [*sorted(_LOCAL_PATTERNS), r"\S+ \S+"]),
    split(patterns.LLAMA3, "Removed", invert=True),
]


def numbered(*groups):
    return {token: i for i, token in enumerate(dict.fromkeys(token for group in groups for token in group))}


def bpe(kind, more=(), merges=(), **options):
    vocab = numbered(small.trained_tokens(kind), more, map("".join, merges))
    merges = [*merges, *(line.split() for line in small.lines(f"{kind}-merges.txt")[1:])]
    return ours(document({"type": "BPE", "vocab": vocab, "merges": merges, **options}))


def sentencepiece(kind):
    return read_sentencepiece(Source("spiece.model", (small.DATA / f"{kind}.model").read_bytes()))


MODELS = {
    "byte-level": lambda: bpe("byte_level", merges=[["e", "Ġ"], [".", "Ċ"]]),
    "bpe": lambda: bpe("byte_level", ["▁", " ", "<unk>"], [["e", "▁"], ["s", " "]], unk_token="<unk>", fuse_unk=True),
    "byte fallback": lambda: bpe("byte_level", ["▁", *BYTES], [[".", "<0x0A>"]], byte_fallback=True),
    "whole words": lambda: bpe("byte_level", ["The river", "<unk>"], ignore_merges=True, unk_token="<unk>"),
    "suffix": lambda: bpe("characters", ["<unk>"], unk_token="<unk>", end_of_word_suffix="</w>"),
    "wordpiece": lambda: ours(
        document({"type": "WordPiece", "vocab": numbered(["[UNK]"], small.lines("wordpiece-vocab.txt"))})
    ),
    "unigram": lambda: ours(
        document({"type": "Unigram", "vocab": [[p.piece, p.score] for p in UNIGRAM.pieces], "unk_id": 0})
    ),
    "sentencepiece bpe": lambda: sentencepiece("bpe"),
    "sentencepiece unigram": lambda: sentencepiece("unigram"),
}


def random_pipeline(base, name, rng):
    splitters = rng.sample(SPLITTERS, 0 if name.startswith("sentencepiece") else rng.choice([0, 1, 1, 2]))
    if name == "byte-level":
        splitters.append(pre_tokenizer("ByteLevel", add_prefix_space=rng.random() < 0.3, use_regex=rng.random() < 0.5))
    added = [AddedToken(text, *(rng.random() < 0.3 for _ in range(4))) for text in rng.sample(ADDED, rng.randrange(4))]
    return base._replace(
        normalizers=tuple(rng.sample(NORMALIZERS, rng.randrange(3))),
        pre_tokenizers=tuple(splitters),
        added_tokens=dict(enumerate(added, base.model.end)),
        word_marker=rng.choice(["always", "first", "never"]),
    )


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


def test_a_unigram_score_that_runs_through_the_text_allows_only_heads():
    pipeline = sentencepiece("unigram")
    assert list(Boundaries(pipeline).parts(["The river ", "rises"], 1)) == ["The river rises"]
    assert Boundaries(pipeline, heads_only=True).first("The river rises", 4) == len("The river")


def test_python_code_in_a_pipeline_allows_no_cut():
    pipeline = MODELS["wordpiece"]()._replace(pre_tokenizers=(pre_tokenizer("Custom", function=str.split),))
    assert Boundaries(pipeline, heads_only=True).first("The river rises") is None
