"""Every standard stage against the tokenizers package, on random text."""

import base64
import random

import pytest
import small
from oracle import document, needs_offsets, ours, random_texts, theirs

from autotok.engine.builtin import BuiltinEngine
from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.engine.stages import splitters
from autotok.engine.stages.normalizers import build_normalizer
from autotok.pipeline import patterns
from autotok.pipeline.sentencepiece import parse_proto
from autotok.pipeline.stages import decoder, joined, normalizer, pre_tokenizer, replace, split

pytestmark = needs_offsets

# Long runs of flags and of marks take ways of their own, which keep the time linear.
TEXTS = [*random_texts(400), "a" + "🇩🇪" * 40 + "🇫\u0301ﬁ", "e" + "\u0301\u0323\u0f73ﾞ\u0345" * 60 + "x\u0301"]
ONE_TOKEN = {"type": "WordLevel", "vocab": {"<unk>": 0}, "unk_token": "<unk>"}
CHARSMAP = parse_proto((small.DATA / "unigram.model").read_bytes()).normalizer_spec.precompiled_charsmap
BEHAVIORS = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")

NORMALIZERS = [
    *map(normalizer, ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel", "Strip")),
    normalizer("Strip", strip_left=False),
    normalizer("BertNormalizer"),
    normalizer("BertNormalizer", lowercase=False, strip_accents=True, handle_chinese_chars=False),
    normalizer("BertNormalizer", clean_text=False, strip_accents=False),
    normalizer("Prepend", prepend="▁"),
    normalizer("Precompiled", precompiled_charsmap=base64.b64encode(CHARSMAP).decode()),
    replace(" ", "▁"),
    replace(".", "\\1"),
    replace(r" {2,}|\x{3000}", " ", regex=True),
    replace(r"^\s+|\h+\z|\s$", "_", regex=True),
]
PRE_TOKENIZERS = [
    *map(pre_tokenizer, ("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts", "Digits")),
    pre_tokenizer("Digits", individual_digits=True),
    pre_tokenizer("FixedLength", length=3),
    pre_tokenizer("CharDelimiterSplit", delimiter="-"),
    pre_tokenizer("ByteLevel"),
    pre_tokenizer("ByteLevel", add_prefix_space=False, use_regex=False),
    *(pre_tokenizer("Metaspace", prepend_scheme=s, split=s != "first") for s in ("always", "first", "never")),
    *(pre_tokenizer("Punctuation", behavior=behavior) for behavior in BEHAVIORS),
    *(split(r"[\s-]", behavior, invert=invert) for behavior in BEHAVIORS for invert in (False, True)),
    pre_tokenizer("Split", pattern={"String": "."}, behavior="MergedWithNext"),
    *map(split, sorted(patterns.WELL_KNOWN)),
    split(r"\p{N}{1,2}+|(a)+|[\p{L}&&[^\p{Han}]]+"),
    split(r" ?[^(\s|[.,!?…。，、।۔،])]+"),
    split(r"(?=\d)|[+--]+"),
]


def name(stage):
    return stage["type"]


@pytest.mark.parametrize("stage", NORMALIZERS, ids=name)
def test_normalizer(stage):
    content = document(ONE_TOKEN, normalizer=stage)
    expected, step = theirs(content).normalizer.normalize_str, build_normalizer(ours(content).normalizers, "file")
    for text in TEXTS:
        aligned, origins = step.align(text)
        assert step.apply(text) == aligned == expected(text), ascii(text)
        assert len(origins) == len(aligned)


@pytest.mark.parametrize("stage", PRE_TOKENIZERS, ids=name)
def test_pre_tokenizer(stage):
    content = document(ONE_TOKEN, pre_tokenizer=stage)
    expected = theirs(content).pre_tokenizer.pre_tokenize_str
    steps = splitters.build_steps(ours(content).pre_tokenizers, "file")
    for text in filter(None, TEXTS):
        pieces = splitters.split_aligned(steps, (text, range(len(text))), True)
        assert [(word, (at[0], at[-1] + 1)) for word, at in pieces] == expected(text), ascii(text)
        assert splitters.split(steps, text, True) == [word for word, _ in pieces]


def _models():
    pieces = parse_proto((small.DATA / "unigram.model").read_bytes()).pieces
    scored = [[piece.piece, piece.score] for piece in pieces]
    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256)]

    def numbered(*groups):
        return {token: i for i, token in enumerate(token for group in groups for token in group)}

    def bpe(kind, *more, **options):
        vocab = numbered(small.trained_tokens(kind), *more)
        return {"type": "BPE", "vocab": vocab, "merges": small.lines(f"{kind}-merges.txt")[1:], **options}

    words = numbered(["[UNK]"], small.lines("wordpiece-vocab.txt"))
    wordpiece = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 9}
    return [
        {"type": "WordPiece", "vocab": words, "unk_token": "[UNK]", **wordpiece},
        {"type": "WordLevel", "vocab": words, "unk_token": "[UNK]"},
        {"type": "Unigram", "vocab": scored, "unk_id": 0},
        {"type": "Unigram", "vocab": scored + [[t, 0.0] for t in byte_tokens], "unk_id": 0, "byte_fallback": True},
        bpe("byte_level"),
        bpe("byte_level", ["The river", "<unk>"], ignore_merges=True, unk_token="<unk>"),
        bpe("byte_level", ["<unk>"], unk_token="<unk>", fuse_unk=True),
        bpe("byte_level", byte_tokens, byte_fallback=True),
        bpe("characters", ["<unk>"], unk_token="<unk>", end_of_word_suffix="</w>"),
    ]


@pytest.mark.parametrize("model", _models(), ids=name)
def test_model_under_random_stages_and_added_tokens(model):
    for seed in range(12):
        rng = random.Random(seed)
        contents = ["<m>", "<m><m>", "river", "He", "\n", "é!"]
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        added = [{"content": content} | {flag: rng.random() < 0.3 for flag in flags} for content in contents]
        added[4] |= {"lstrip": False, "normalized": False}  # tokenizers can panic on these
        known, new_ids = dict(model["vocab"]), iter(range(len(model["vocab"]), 10**4))
        content = document(
            model,
            normalizer=joined("normalizer", rng.sample(NORMALIZERS[:-1], rng.randrange(3))),
            pre_tokenizer=joined("pre_tokenizer", rng.sample(PRE_TOKENIZERS, rng.randrange(3))),
            added_tokens=[token | {"id": 0 if token["content"] in known else next(new_ids)} for token in added],
        )
        engine, reference = BuiltinEngine(ours(content)), theirs(content)
        texts = random_texts(40, seed, contents)
        for text, ids in zip(texts, engine.rows(texts), strict=True):
            expected, aligned = reference.encode(text), engine.align(text)
            assert ids == [token.id for token in aligned] == expected.ids, (seed, ascii(text))
            assert [token.word for token in aligned] == expected.word_ids, (seed, ascii(text))


DECODERS = [
    [],
    [decoder("ByteLevel")],
    [decoder("ByteLevel"), replace("</w>", " "), decoder("Strip", start=2)],
    [decoder("WordPiece")],
    [decoder("WordPiece", cleanup=False, prefix="▁")],
    [decoder("Metaspace")],
    [decoder("Metaspace", prepend_scheme="never"), decoder("Strip", start=1)],
    [decoder("BPEDecoder")],
    [decoder("CTC")],
    [decoder("CTC", cleanup=False)],
    [replace("▁", " "), decoder("ByteFallback"), decoder("Fuse"), decoder("Strip", start=1)],
    [decoder("Fuse"), replace("▁+", " ", regex=True), decoder("Metaspace", replacement="a")],
]


@pytest.mark.parametrize("stages", DECODERS, ids=lambda stages: "+".join(map(name, stages)))
def test_decoders_whole_and_in_steps(stages):
    tokens = ["a", "##b", "▁", "▁c", "▁▁", ".", "'", "n't", "d</w>", "<pad>", "|", "Ġe", "Ã", "©", "é f", "<0x41>", "<"]
    vocab = {token: i for i, token in enumerate([*tokens, "/w>"])}
    content = document(ONE_TOKEN | {"vocab": vocab}, decoder=joined("decoder", stages))
    detokenizer, reference, rng = Detokenizer(ours(content)), theirs(content), random.Random(0)
    for _ in range(300):
        ids = rng.choices(range(len(vocab)), k=rng.randrange(1, 9))
        feed, parts = detokenizer.start(False), detokenizer.tokens(ids, False)
        stepwise = "".join(feed([token], False) for token in parts) + feed([], True)
        assert detokenizer.start(False)(parts, True) == stepwise == reference.decode(ids), parts
