import pickle
import re
import sys
from pathlib import Path

import pytest
import small
from records import cases_in, compare
from records.lasting import assert_lasts, assert_streams
from records.layouts import assert_loads_by_model_type

from autotok import AutoTokenizer
from autotok.errors import FormatError, InputError, MissingDependencyError, TokenizerNotFoundError
from autotok.testing import TokenizerSuite

CASES = {case.name: case for case in cases_in(Path(__file__).with_name("cases.py"))}
SEGMENTERS = {"zh": "rjieba", "th": "pythainlp", "ja": "Mykytea"}
load = AutoTokenizer.from_pretrained


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_class_agrees_with_its_reference_and_lasts(case, tmp_path):
    if module := SEGMENTERS.get(case.settings.get("lang")):
        pytest.importorskip(module)
    tok = load(case.write_folder(tmp_path / "given"))
    assert compare(case, tok) == {}
    assert_lasts(tok, load, tmp_path / "saved")


@pytest.mark.parametrize(("language", "module"), SEGMENTERS.items())
def test_a_missing_segmenter_says_what_to_install(language, module, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingDependencyError, match=f"{module}.*pip install"):
        load(CASES["xlm"].write_folder(tmp_path), lang=language).encode("text")


def test_xlm_changes_its_language(tmp_path):
    tok = load(CASES["xlm-cased"].write_folder(tmp_path / "given"))
    assert tok.encode("şes") != tok.encode("ses")
    tok.lang = "ro"
    assert tok.encode("şes") == tok.encode("ses")
    assert_lasts(tok, load, tmp_path / "saved", ["şes"])
    with pytest.raises(InputError, match="en, de"):
        load(tmp_path / "given", lang="xx", lang2id={"en": 0, "de": 1})


def test_fsmt_targets_decode_to_their_text(tmp_path):
    tok = pickle.loads(pickle.dumps(load(CASES["fsmt"].write_folder(tmp_path))))
    text = 'The "river rises in the northern hills, ' + "and the river-hills rise, " * 8 + 'after" that.'
    encoding = tok(text, text_target=text)
    assert encoding["labels"] != encoding["input_ids"]
    assert tok.decode(encoding["labels"], skip_special_tokens=True) == text
    assert_streams(tok, encoding["labels"])
    with pytest.raises(InputError, match="langs"):
        load(tmp_path, langs=["en"])


def test_transfo_xl_vocabulary_files(tmp_path):
    small.config(tmp_path, "TransfoXLTokenizer")
    with pytest.raises(TokenizerNotFoundError, match=r"vocab\.txt"):
        load(tmp_path)
    small.write(tmp_path, "vocab.pkl", pickle.dumps([1]))
    with pytest.raises(FormatError, match="idx2sym"):
        load(tmp_path)
    small.write(tmp_path, "vocab.pkl", pickle.dumps({"pattern": re.compile("a"), "idx2sym": ["<unk>", "a"]}))
    assert load(tmp_path).encode("a b") == [1, 0]


def test_a_model_type_alone_finds_biogpt(tmp_path):
    assert_loads_by_model_type(CASES["biogpt"], "biogpt", load, tmp_path)


class TestConformance(TokenizerSuite):
    @pytest.fixture(params=["xlm", "biogpt", "flaubert", "transfo-xl"])
    def tokenizer(self, request, tmp_path):
        return load(CASES[request.param].write_folder(tmp_path / "given"))


class TestFSMTConformance(TokenizerSuite):
    @pytest.fixture
    def tokenizer(self, tmp_path):
        """With one vocabulary for both sides, as the suite decodes what it encoded."""
        folder = CASES["fsmt"].write_folder(tmp_path / "given")
        small.write(folder, "vocab-tgt.json", (folder / "vocab-src.json").read_bytes())
        return load(folder)
