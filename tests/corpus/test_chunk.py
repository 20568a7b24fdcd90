import random
import re
from itertools import pairwise

import pytest
import small

from autotok import AutoTokenizer, Chunk
from autotok.calls.chunking import chunks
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
        ("if a:\n    b = 2\n    c = 3", 22, ["if a:\n    b = 2\n", "    c = 3"]),
        ("a\n\ndef f():\n  b\n\n  c\n  d", 21, ["a\n\n", "def f():\n  b\n\n  c\n  d"]),
        ("def f():\n  b\n\n  c\n  d\n  e", 22, ["def f():\n  b\n\n", "  c\n  d\n  e"]),
        ("One. Two\nthree. Four five", 20, ["One. Two\n", "three. Four five"]),
        ("One.\nTwo\nthree four", 15, ["One.\n", "Two\nthree four"]),
        ("One.\n\n## A\n\nTwo three.", 18, ["One.\n\n", "## A\n\nTwo three."]),
        ("One.\n\nA\n===\n\nTwo three.", 18, ["One.\n\n", "A\n===\n\nTwo three."]),
        ("# A\n\n## B\n\nOne. Two three.", 18, ["# A\n\n## B\n\nOne. ", "Two three."]),
        ("# a b\n# c d\n# e f\ng", 15, ["# a b\n# c d\n", "# e f\ng"]),
        ("| a |\n| b. c | d |", 13, ["| a |\n", "| b. c | d |"]),
        ("# A\n\n| b. c | d |", 13, ["# A\n\n", "| b. c | d |"]),
        ("| b. c | d |\n| e |", 12, ["| b. c | d |", "\n| e |"]),
        ("Run:\n```\na\n\nb\n```\nc", 14, ["Run:\n", "```\na\n\nb\n```\nc"]),
        ("Run:\n````\n```\n\nb\n````", 17, ["Run:\n", "````\n```\n\nb\n````"]),
        ("```\naaa\n\nbbb\n```", 12, ["```\naaa\n\n", "bbb\n```"]),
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


def test_the_overlap_starts_at_a_line_and_gives_way_to_a_row():
    assert by_characters("aa bb\ncc\ndd ee", 11, 6) == ["aa bb\ncc\n", "cc\ndd ee"]
    assert by_characters("aa bb\n| c | d |", 10, 4) == ["aa bb\n", "| c | d |"]


def test_no_row_or_fence_that_fits_is_cut():
    blocks = ["| a. b | c d |", "```py\n# a\n\nb. c\n```", "~~~\n  a\n\n\n  b\n~~~"]
    pieces, chance = [*blocks, "# Title", "", "", "One. Two three.", "  four five"], random.Random(0)
    for _ in range(500):
        lines, max_length = chance.choices(pieces, k=12), chance.randint(10, 60)
        text, overlap = "\n".join(lines), chance.choice([0, chance.randrange(max_length)])
        found = list(chunks(text, len, max_length, overlap))
        check(text, found, len, max_length, overlap)
        for match in re.finditer("|".join(map(re.escape, blocks)), text):
            if len(match[0]) <= max_length:
                assert not any(match.start() < chunk.end < match.end() for chunk in found), (text, max_length, overlap)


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


@pytest.mark.parametrize(
    "unit", ["word ", "x", " ", "\n", "A.\n\n", "\u0301", "x" * 70 + " ", "字" * 70 + "。", "## a\n", "| a ", "```a\n"]
)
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
