from pathlib import Path

import pytest
from phonemizer.backend import EspeakBackend
from records import cases_in, compare
from records.lasting import assert_lasts
from records.layouts import assert_loads_by_model_type

from autotok import AutoTokenizer
from autotok.errors import InputError, MissingDependencyError
from autotok.testing import TokenizerSuite

CASES = {case.name: case for case in cases_in(Path(__file__).with_name("cases.py"))}
needs_espeak = pytest.mark.skipif(not EspeakBackend.is_available(), reason="espeak-ng is not installed")
load = AutoTokenizer.from_pretrained


@pytest.mark.parametrize("name", [pytest.param(name, marks=[needs_espeak] * ("espeak" in name)) for name in CASES])
def test_class_agrees_with_its_reference_and_lasts(name, tmp_path):
    tok = load(CASES[name].write_folder(tmp_path / "given"))
    assert compare(CASES[name], tok) == {}
    assert_lasts(tok, load, tmp_path / "saved")


@needs_espeak
def test_a_language_holds_for_one_call_or_as_a_setting(tmp_path):
    tok = load(CASES["phonemes-espeak"].write_folder(tmp_path / "given"))
    french = tok.encode("bonjour", phonemizer_lang="fr-fr")
    assert tok.encode("bonjour") != french
    tok.phonemizer_lang = "fr-fr"
    assert tok.encode("bonjour") == french
    assert_lasts(tok, load, tmp_path / "saved", ["bonjour"])
    with pytest.raises(InputError, match="no language"):
        tok("a", phonemizer_lang="elvish")


def test_only_phonemizing_needs_espeak(tmp_path, monkeypatch):
    monkeypatch.setattr(EspeakBackend, "is_available", lambda: False)
    tok = load(CASES["phonemes-espeak"].write_folder(tmp_path), phonemizer_lang="de")
    assert tok.decode(tok.encode("h h ə", do_phonemize=False)) == "h ə"
    with pytest.raises(MissingDependencyError, match="espeak-ng"):
        tok("hallo")


def test_a_model_type_alone_finds_fastspeech(tmp_path):
    assert_loads_by_model_type(CASES["fastspeech"], "fastspeech2_conformer", load, tmp_path)


class TestConformance(TokenizerSuite):
    texts = ("h ə l oʊ j uː", "ð ə")

    @pytest.fixture
    def tokenizer(self, tmp_path):
        return load(CASES["phonemes-given"].write_folder(tmp_path / "given"))
