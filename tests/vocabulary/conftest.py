import io
import random
import sys

import pytest
import small

from autotok.cli import main


@pytest.fixture(scope="session")
def lines():
    """What the small vocabularies were trained on."""
    return small.lines("corpus.txt")


@pytest.fixture(scope="session")
def invented():
    """Texts in a language that no small vocabulary knows. The first words are the most frequent."""
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdgklmnrstz" for vowel in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(1, 4))) for _ in range(1500)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(chance.choices(words, weights, k=chance.randint(3, 30))) + "." for _ in range(800)]


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs the command in `tmp_path`, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        found = main(list(map(str, arguments)))
        captured = capsys.readouterr()
        assert found == status, captured.err
        return captured

    return run
