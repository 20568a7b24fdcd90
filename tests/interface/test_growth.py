"""Ten times the text takes about ten times the work, counted in lines of Python that run."""

import sys

import pytest

from autotok.offsets import alignments

SENTENCE = "The river rises in the northern hills, and reaches the sea. "


def lines_run(action):
    count, earlier = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(earlier)
    return count


def every_character(tok, size):
    row = tok(SENTENCE * size, verbose=False)
    return [row.char_to_token(index) for index in range(len(SENTENCE) * size)]


def every_word(tok, size):
    row = tok(SENTENCE * size, verbose=False)
    return [row.word_to_tokens(index) for index in range(11 * size)]


def windows(tok, size):
    options = {"return_overflowing_tokens": True, "return_offsets_mapping": True}
    batch = tok("Why", SENTENCE * 2 * size, truncation="only_second", max_length=16, **options)
    return [(batch.sequence_ids(row), batch.word_ids(row)) for row in range(len(batch["input_ids"]))]


def marks(tok, size):
    return tok("a" + "\u0301\u0323\u1b44" * 20 * size, return_offsets_mapping=True, verbose=False)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("job", [every_character, every_word, windows, marks])
@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_alignment_grows_linearly(make, monkeypatch, kind, job, shortcuts):
    tok = make(kind)
    for limit in ("_FEWEST_FOR_WORDS", "_FEWEST_FOR_OFFSETS", "_FEWEST_TO_BUILD"):
        monkeypatch.setattr(alignments, limit, 0 if shortcuts else 10**9)
    job(tok, 100)  # builds the tables
    # Both sizes are past those of a short call, which takes another way.
    assert lines_run(lambda: job(tok, 100)) < 11 * lines_run(lambda: job(tok, 10))
