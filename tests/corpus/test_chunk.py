import random
import re
from itertools import pairwise

import pytest
import small

from autotok import AutoTokenizer, Chunk
from autotok.core.chunking import chunks
from autotok.errors import InputError, InputTypeError


def by_characters(text, max_length, overlap=0):
    """With a token for each character, the right chunks can be worked out by eye."""
    return [chunk.text for chunk in chunks(text, len, max_length, overlap)]


@pytest.mark.parametrize(
    ("text", "max_length", "expected"),
    [
        ("", 5, []),
        ("One.\n\nTwo. Three. Four.", 14, ["One.\n\n", "Two. Three. ", "Four."]),
        ("One.\r\n\r\nTwo. Three.", 16, ["One.\r\n\r\n", "Two. Three."]),
        ("One two. Three four five", 20, ["One two. ", "Three four five"]),
        ("Ask Dr. Li about it", 14, ["Ask Dr. Li ", "about it"]),
        ("a = 1\nb = 2 + 3", 12, ["a = 1\n", "b = 2 + 3"]),
        ("今天下雨。明天天晴。", 7, ["今天下雨。", "明天天晴。"]),
        ("to abcdefghijkl up", 5, ["to ", "abcde", "fghij", "kl up"]),
        ("abcde fghij", 5, ["abcde", " ", "fghij"]),
        (" " * 12 + "abcd", 5, [" " * 5, " " * 5, "  ", "abcd"]),
        ("e\u0301" * 4, 5, ["e\u0301" * 2] * 2),
    ],
)
def test_where_it_breaks(text, max_length, expected):
    assert by_characters(text, max_length) == expected


def test_the_overlap_is_whole_words():
    assert by_characters("aa bb cc dd ee", 9, 4) == ["aa bb cc ", "cc dd ee"]


def check(text, found, count, max_length, overlap):
    assert (found[0].start, found[-1].end) == (0, len(text))
    for chunk in found:
        assert chunk == Chunk(text[chunk.start : chunk.end], chunk.start, chunk.end, count(chunk.text))
        assert chunk.token_count <= max_length
    words = [match.span() for match in re.finditer(r"[^\s。！？，、；]+", text)]
    for first, second in pairwise(found):
        assert first.start < second.start <= first.end < second.end
        assert count(text[second.start : first.end]) - count("") <= overlap
        for start, end in words:
            if start < first.end < end or start < second.start < end:
                assert count(text[start:end]) > max_length


@pytest.mark.parametrize("kind", list(small.KINDS))
def test_each_chunk_fits_on_its_own_and_nothing_is_lost(folders, sample, kind):
    tokenizer, text = AutoTokenizer.from_pretrained(folders[kind]), sample[:1500] + " 🙂🙂🙂 " + "xq" * 40
    for max_length, overlap in ((16, 0), (40, 10)):
        found = tokenizer.chunk(text, max_length, overlap)
        check(text, found, lambda part: len(tokenizer.encode(part)), max_length, overlap)


def test_random_texts():
    pieces, chance = ["a", "word", "x" * 25, " ", " ", " " * 15, ". ", "\n", "\n\n", "e\u0301"], random.Random(0)
    for _ in range(500):
        text, max_length = "".join(chance.choices(pieces, k=20)), chance.randint(2, 30)
        overlap = chance.choice([0, chance.randrange(max_length)])
        check(text, list(chunks(text, len, max_length, overlap)), len, max_length, overlap)


@pytest.mark.parametrize("unit", ["word ", "x", " ", "\n", "A.\n\n", "\u0301", "x" * 70 + " ", "字" * 70 + "。"])
def test_the_text_that_is_encoded_grows_linearly(unit):
    def work(size):
        lengths = []
        list(chunks(unit * (size // len(unit)), lambda text: lengths.append(len(text)) or len(text), 50, 10))
        return sum(lengths)

    assert work(20_000) < 13 * work(2_000)


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        (("a", 2), InputError, "no room"),
        (("a", 10, 8), InputError, "from 0 to 7"),
        (("a", 10, -1), InputError, "from 0 to 7"),
        (("a", 10, 0.1), InputTypeError, "whole number"),
        ((["a"], 10), InputTypeError, "one string"),
        (("🙂", 3), InputError, "Allow longer chunks"),
    ],
)
def test_what_cannot_be_done_is_refused(folders, arguments, error, cause):
    with pytest.raises(error, match=cause):
        AutoTokenizer.from_pretrained(folders["roberta"]).chunk(*arguments)
