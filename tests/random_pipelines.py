"""Small models of every kind, under random stages and added tokens. FUZZ_ROUNDS makes the tests on them longer."""

import base64
import os

import small
from oracle import document, ours

from autotok import AddedToken
from autotok.engine.shortcuts.boundaries import _LOCAL_PATTERNS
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
