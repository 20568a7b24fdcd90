"""tiktoken and Python find the same words, and a folded chain finds those of its splits."""

import random
from itertools import product

import pytest
from random_pipelines import ROUNDS

from autotok.engine.models.native import Tiktoken
from autotok.engine.stages import splitters, unicode
from autotok.engine.stages.normalizers import CollapseWhiteSpace, Replace
from autotok.engine.stages.regexes import Pattern
from autotok.pipeline import patterns
from autotok.pipeline.bytes import ALPHABET, unspell
from autotok.pipeline.stages import pre_tokenizer, split

BYTES = pre_tokenizer("ByteLevel", add_prefix_space=False, use_regex=False)
# One or more of each class that a pattern tells apart, inside and outside its ranges.
PARTS = [
    *" \t\n\r\xa0\u3000\u2003aZéж'.$`/_+€、，1٣२½〇北㐀ー・゠゛\u3099\u3040\u0301\u093f\u200b\0\u0378\u0984한⺀😀",
    *(" ", "  ", "'s", "'LL", "12", "123", "\U00011de0", "\U00016ff0", "\U00020000"),
]
CHAINS = [(*map(split, chain), BYTES) for chain in patterns.FOLDED]
CHAINS.append((pre_tokenizer("Digits", individual_digits=True), BYTES | {"use_regex": True}))


def texts(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(rng.sample(PARTS, 6), k=rng.randrange(1, 12))) for _ in range(100 * ROUNDS)]


@pytest.mark.parametrize("stages", CHAINS, ids=range(len(CHAINS)))
def test_a_folded_chain_has_the_words_of_its_splits(stages):
    assert patterns.fold(stages)[0]["pattern"]["Regex"] in patterns.FOLDED.values()
    written, folded = splitters.build_steps(stages, ""), splitters.build_steps(patterns.fold(stages), "")
    for text in texts(0):
        assert splitters.split(folded, text) == splitters.split(written, text), ascii(text)


@pytest.mark.parametrize("pattern", sorted(patterns.WELL_KNOWN), ids=range(len(patterns.WELL_KNOWN)))
def test_tiktoken_finds_the_words_that_python_finds(pattern):
    """Each word that Python finds is a token, and each pair of bytes too, so any other cut shows in the ids."""
    given, steps = texts(1), splitters.build_steps([split(pattern), BYTES], "")
    words = [splitters.split(steps, text) for text in given]
    vocab = dict.fromkeys([*ALPHABET, *map("".join, product(ALPHABET, ALPHABET)), *(w for row in words for w in row)])
    ranks = {unspell(token): rank for rank, token in enumerate(vocab)}
    rows = Tiktoken(ranks, None, pattern).encode_batch(given)
    assert rows == [[ranks[unspell(word)] for word in row] for row in words]
    assert all("".join(Pattern({"Regex": pattern}).matches(text)) == text for text in given)


def test_the_digit_of_the_table_is_that_of_the_pre_tokenizer():
    everything = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x20000)]))
    found = Pattern({"Regex": patterns.SMOLLM[0]}).matches(everything)
    assert found == [character for character in everything if unicode.is_in("numeric", character)]


@pytest.mark.parametrize("stage", [pre_tokenizer("BertPreTokenizer"), pre_tokenizer("ByteLevel")])
def test_a_step_that_is_skipped_for_letters_cuts_none(stage):
    letters, step = "".join(filter(str.isalpha, map(chr, range(0x110000)))), splitters.build_steps([stage], "")[1]
    assert not step.keeps_letters or step.split(letters) == [letters]


def test_collapsing_white_space_is_the_replacement_that_it_stands_for():
    quick, reference = CollapseWhiteSpace(), Replace(Pattern({"Regex": r"\s+"}), " ")
    for text in [*texts(2), "a".join(map(chr, range(0xD800))), ""]:
        (got, origins), (expected, expected_origins) = quick.align(text), reference.align(text)
        assert (got, list(origins)) == (expected, list(expected_origins)), ascii(text)
