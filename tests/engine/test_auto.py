"""How `engine="auto"` chooses, with engines made for the test."""

import json

import pytest
import small

from autotok import AutoTokenizer, AutotokWarning
from autotok.cli import main
from autotok.errors import EngineDeclinedError
from autotok.plugin import builtin_engine
from autotok.registry import plugins
from autotok.tokenizer.base import compiled_view


class Right:
    speed = staticmethod(lambda description: 5.0)
    batches = []

    def __init__(self, description):
        self.inner = builtin_engine(description)

    def encode(self, texts, offsets=False):
        self.batches.append(texts)
        return self.inner.encode(texts)


class Wrong(Right):
    speed = staticmethod(lambda description: 9.0)

    def encode(self, texts, offsets=False):
        return self.inner.encode([text.replace("\r\n", "\n") for text in texts])


class Picky(Right):
    @staticmethod
    def speed(description):
        raise EngineDeclinedError("it takes only Tuesdays")


@pytest.fixture(autouse=True)
def installed(monkeypatch, tmp_path):
    loaders = {"right": lambda: Right, "wrong": lambda: Wrong, "picky": lambda: Picky}
    loaders |= {"silent": lambda: builtin_engine, "broken": lambda: 1 / 0}
    offers = [plugins.Plugin(plugins.ENGINES, name, "outside", load) for name, load in loaders.items()]
    monkeypatch.setattr(plugins, "installed", lambda group: offers if group == plugins.ENGINES else [])
    monkeypatch.setattr(Right, "batches", [])
    monkeypatch.setenv("AUTOTOK_CACHE_DIR", str(tmp_path / "cache"))


def inspected(capsys, *flags):
    assert main(["inspect", str(small.EXAMPLE), "--json", *flags]) == 0
    facts = json.loads(capsys.readouterr().out)
    return facts["engine_running"], facts["other_engines"]


def test_the_fastest_that_passes_the_probes_runs(capsys):
    running, others = inspected(capsys, "--engine", "auto")
    assert running == "right"
    assert others["builtin"] == others["tokenizers"] == "right is faster"
    assert "other ids than the built-in engine" in others["wrong"]
    assert others["picky"] == "it takes only Tuesdays"
    assert "states no speed" in others["silent"]
    assert "cannot be imported" in others["broken"]
    assert main(["inspect", str(small.EXAMPLE), "--engine", "auto"]) == 0
    assert "not picky     it takes only Tuesdays" in capsys.readouterr().out


def test_none_runs_unless_asked_for(capsys):
    running, others = inspected(capsys)
    assert (running, others["right"], Right.batches) == ("builtin", "it was not asked for", [])


def test_a_file_is_probed_once_and_again_with_other_tokens():
    for _ in range(2):
        tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE, engine="auto")
        tokenizer.encode("the river")
    assert Right.batches[1:] == [["the river"], ["the river"]]
    tokenizer.add_tokens(["<new>"])
    tokenizer.encode("the river")
    assert any("<new>" in text for text in Right.batches[3])


def test_a_named_engine_that_fails_the_probes_warns_and_does_not_run():
    with pytest.warns(AutotokWarning, match="probe text"):
        ids = AutoTokenizer.from_pretrained(small.EXAMPLE, engine="wrong").encode("a\r\nb")
    assert ids == AutoTokenizer.from_pretrained(small.EXAMPLE).encode("a\r\nb")


@pytest.mark.parametrize("kind", small.KINDS)
def test_auto_changes_no_id_without_outside_engines(kind, make, monkeypatch):
    monkeypatch.setattr(plugins, "installed", lambda group: [])
    auto, text = make(kind, engine="auto"), "The river  rises, 今天 😀\n"
    assert auto(text, return_offsets_mapping=True) == make(kind)(text, return_offsets_mapping=True)
    assert compiled_view(auto).engine_name == "auto"
