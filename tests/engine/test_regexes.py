"""Patterns, against the Oniguruma of the tokenizers package."""

# ruff: noqa: SIM905

import os
import random
import re

import pytest
import tiktoken
import tokenizers
from oracle import needs_offsets

from autotok.engine.stages.regexes import Pattern
from autotok.errors import UnsupportedStageError
from autotok.formats.rank_file import in_json_dialect

pytestmark = needs_offsets

# The last ones are new in Unicode 17, or were given another class by it.
LETTERS = (
    "aaabbsSfitkI  \n\n\r-_1٣²½\u200c\u200d★😀ßẞſ\u212aİıﬁﬃéÉ\u0301\u0345σςΣǅⒶ\u2028\u0378\u0295\u088f\U000323b0\u05a2"
)
TEXTS = ["", LETTERS, "ab aab\nAb\r\nb\n", "a{,}x{a}a{i}#] -\x1b", "ss SS ffi ﬀi st"]
POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper xdigit word".split()
PROPERTIES = "L Ll Lo Lu Cn Han Latin Emoji Extended_Pictographic Diacritic InGreekAndCoptic ^L".split()
CLASSES = [
    *r"\w \W \s \S \d \D \h \H".split(),
    *(rf"\p{{{name}}}" for name in (*PROPERTIES, "word", "xdigit", "punct", "alnum")),
]
SYNTAX = r"""
    \b \B ^ $ \A \z \Z \n^ \R \N+ \O (?m). \e \033 \x1b \xc3\xa9 \u00e9 [\x{30000}-\x{3ffff}] [\x{295}]
    a* a*? a| |a (?=a)|ab a{,2} a{,} a{i} a{2}? a{1,2}? a{1,2}+ a?+ a** a{1}{2} (?#[)a (?x)aa#[
    (?<x>a)\k<x> (?'x'a)\k'x' (a)\k<-1> (a)\1 [--a] []] [^a-z&&[^b]] (?<=a|bb)b a(?i)b|b
    (?i)ss (?i)ß (?i)[ß] (?i)ffi (?i)i (?i)İ (?i)σ (?i)[a-z] (?i)[^a-z] (?i)\p{Lu} (?i)[\p{Lu}]
""".split()


def ours(pattern, texts):
    compiled = Pattern({"Regex": pattern})
    return [compiled.replace(text, "#") for text in texts]


def theirs(pattern, texts):
    decoder = tokenizers.decoders.Replace(tokenizers.Regex(pattern), "#")
    return [decoder.decode([text]) for text in texts]


@pytest.mark.parametrize(
    "patterns",
    [SYNTAX, CLASSES, [f"[{name}]" for name in CLASSES], [f"[[:{name}:]]" for name in (*POSIX, "^digit")]],
    ids=["syntax", "classes", "classes in brackets", "posix"],
)
def test_a_pattern_matches_as_in_tokenizers(patterns):
    texts = [*TEXTS, LETTERS[:-4]]
    for pattern in patterns:
        assert ours(pattern, texts) == theirs(pattern, texts), pattern


def _random_pattern(rng, depth=0):
    def atom():
        roll = rng.random()
        if roll < 0.15 and depth < 2:
            return f"({rng.choice(['', '?:', '?:', '?i:', '?>', '?=', '?!', '?m:'])}{_random_pattern(rng, depth + 1)})"
        if roll < 0.3:
            members = rng.choices([*CLASSES[:9], *"absßé", "a-k", "[^a]"], k=rng.randrange(1, 3))
            return f"[{rng.choice(['', '^'])}{''.join(members)}]"
        return rng.choice([*CLASSES[:12], *r"\b \B ^ $ . (?<=a) (?<!\s)".split()] if roll < 0.5 else LETTERS[:-4])

    def sequence():
        quantifiers = [""] * 14 + "? * + ?? *? +? ++ {2} {1,2} {,2} {1,2}+".split()
        return "".join(atom() + rng.choice(quantifiers) for _ in range(rng.randrange(1, 4)))

    return "|".join(sequence() for _ in range(rng.randrange(1, 3)))


def test_random_patterns():
    rng, rounds, compared = (
        random.Random(int(os.environ.get("FUZZ_SEED", 0))),
        int(os.environ.get("FUZZ_ROUNDS", 150)),
        0,
    )
    for _ in range(rounds):
        pattern = _random_pattern(rng)
        texts = ["".join(rng.choices(LETTERS[:-4], k=30)) for _ in range(6)]
        try:
            expected = theirs(pattern, texts)
        except Exception:  # such as a repeated anchor
            continue
        assert ours(pattern, texts) == expected, pattern
        compared += 1
    assert compared > rounds / 2


@pytest.mark.parametrize("pattern", r"\G a\Kb \X \y (a)\g<1> (?~ab) (?W)\w (a)?(?(1)b) (*FAIL) \pL (?i)(a)\1".split())
def test_what_has_no_exact_translation_is_refused(pattern):
    with pytest.raises(UnsupportedStageError, match="cannot be run exactly"):
        Pattern({"Regex": pattern})


@pytest.mark.parametrize("pattern", ["a)", "[a", "*a", "[b-a]", r"\p{Nothing}", "(" * 5000, r"\p{Diacritic}{99999}"])
def test_a_malformed_pattern(pattern):
    with pytest.raises(UnsupportedStageError, match="does not compile"):
        Pattern({"Regex": pattern})


@pytest.mark.parametrize("pattern", [r"\w+|\W", r"[\w-]{1,2}+|[\s\S]", r"\pL+\b|\xe9|\U0001f600+|\PL\B\PL|[\s\S]"])
def test_a_pattern_for_tiktoken_keeps_its_meaning(pattern):
    text = LETTERS[:-4]
    words = {text[start:end].encode() for end in range(len(text) + 1) for start in range(end)}
    ranks = {word: rank for rank, word in enumerate(words)}  # so that each match is one token
    reference = tiktoken.Encoding("words", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    expected = [reference.decode([token]) for token in reference.encode(text)]
    assert Pattern({"Regex": in_json_dialect(pattern)}).matches(text) == expected


def test_escapes_of_single_bytes():
    rng, compared = random.Random(0), 0
    texts = ["".join(map(chr, range(0x120))) + "★😀"]
    ends = r"\x00 \x01 a \x7f \x80 \x9f \xb5 \xbf \xf5 \xff \u00a0 \x{ff} \u0110 \xc2\xa0 \xe2\x98\x85".split()

    def brackets(depth):
        members = ["-".join(rng.choices(ends, k=rng.randrange(1, 3))) for _ in range(rng.randrange(1, 3))]
        if not depth and rng.random() < 0.3:
            members += rng.choice(["", "&&"]), brackets(1)
        return f"[{rng.choice(['', '', '^'])}{''.join(members)}]"

    assert ours(r"[\x7f-\x9f]", ["a\x7f\x85"]) == ["a#\x85"]
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 400))):
        pattern = brackets(0)
        try:
            expected = theirs(pattern, texts)
        except Exception:  # such as a range that runs backwards
            continue
        if "^" in pattern and re.search(r"\\xf[5f]", pattern):
            continue  # refused where the brackets are negated
        if re.search(r".\[\^[^]]*\\x00-\\(u|x\{|xc2|xe2)", pattern):
            with pytest.raises(UnsupportedStageError, match="nested negated brackets"):
                Pattern({"Regex": pattern})
            continue
        assert ours(pattern, texts) == expected, pattern
        compared += 1
    assert compared > 100
    for pattern in (r"[^\x00-\xff]", r"[a[^\x00-\u0110]]", r"[a[^[\x00-\u0110]]]"):
        with pytest.raises(UnsupportedStageError, match="negated brackets"):
            Pattern({"Regex": pattern})
    for pattern in (r"[^\x00-\u0110]", r"[^a[\x00-\u0110]]", r"[a[^\x00-\x7f]]", r"[a[^\x01-\u0110]]"):
        assert ours(pattern, texts) == theirs(pattern, texts), pattern
