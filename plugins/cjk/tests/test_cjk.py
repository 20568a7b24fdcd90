import sys
from pathlib import Path

import pytest
import small
from records import TEXTS, cases_in, compare
from records.lasting import assert_lasts
from records.layouts import assert_loads_by_model_type

from autotok import AutoTokenizer
from autotok.errors import InputError, MissingDependencyError, TokenizerNotFoundError
from autotok.testing import TokenizerSuite

CASES = {case.name: case for case in cases_in(Path(__file__).with_name("cases.py"))}
NEEDS = {"mecab": ("fugashi", "ipadic", "unidic_lite"), "sudachi": ("sudachipy", "sudachidict_core")}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_class_agrees_with_its_reference_and_lasts(case, load, tmp_path):
    for module in NEEDS.get(case.settings.get("word_tokenizer_type"), ()):
        pytest.importorskip(module)
    tok = load(case.write_folder(tmp_path / "given"))
    assert compare(case, tok) == {}
    assert_lasts(tok, load, tmp_path / "saved", [*TEXTS, "今天 天气\n非常好"])


@pytest.mark.parametrize(
    ("name", "model_type"),
    [("cpm-ant", "cpmant"), ("roc-bert", "roc_bert"), ("gpt-neox-japanese", "gpt_neox_japanese")],
)
def test_a_model_type_alone_finds_the_class(name, model_type, tmp_path):
    assert_loads_by_model_type(CASES[name], model_type, AutoTokenizer.from_pretrained, tmp_path, json_alone=False)


def test_rocbert_gives_its_columns_for_words_and_windows(load, tmp_path):
    tok = load(CASES["roc-bert"].write_folder(tmp_path))
    assert tok(["the", "河"], is_split_into_words=True)["input_shape_ids"] == [1, 6, 5, 1]
    windows = tok("the 河 我", truncation=True, max_length=4, return_overflowing_tokens=True)
    assert windows["input_shape_ids"] == [[1, 6, 5, 1], [1, 4, 1]]


def test_gpt_neox_japanese_places_tags_and_bytes(tmp_path):
    tok, text = AutoTokenizer.from_pretrained(CASES["gpt-neox-japanese"].write_folder(tmp_path)), "м\r\n😀¡ 東京"
    offsets = tok(text, return_offsets_mapping=True)["offset_mapping"]
    assert [text[start:end] for start, end in offsets] == ["м", "м", "\r\n", "😀", "¡", " ", "東京"]


def test_gpt_neox_japanese_joins_bytes_and_refuses_to_mask(tmp_path):
    tok = AutoTokenizer.from_pretrained(CASES["gpt-neox-japanese"].write_folder(tmp_path))
    assert tok.decode(tok.encode(" 東京 мир")) == " 東京 мир"
    with pytest.raises(InputError, match="do_clean_text"):
        AutoTokenizer.from_pretrained(tmp_path, do_clean_text=True)


def test_roformer_keeps_jieba_over_a_tokenizer_json(load, tmp_path):
    AutoTokenizer.from_pretrained(CASES["roformer"].write_folder(tmp_path), tokenizer_type="bert").save_pretrained(
        tmp_path
    )
    (tmp_path / "vocab.txt").unlink()
    tok = load(small.config(tmp_path, "RoFormerTokenizer"))
    assert tok.tokenize("我们非常好") == ["我们", "非常", "好"]
    assert tok("我们 非常", return_offsets_mapping=True)["offset_mapping"][1:3] == [(0, 2), (3, 5)]
    assert_lasts(tok, load, tmp_path / "saved")


@pytest.mark.parametrize("absent", ["tokenizer.json", "spiece.model"])
def test_cpm_needs_one_of_its_files(absent, load, tmp_path):
    (CASES["cpm"].write_folder(tmp_path) / absent).unlink()
    tok = load(tmp_path)
    assert compare(CASES["cpm"], tok) == {}
    assert tok.decode(tok.encode("今天 天气\n<eod>", "我们")) == "今天 天气\n<eod><sep>我们<sep><cls>"
    assert_lasts(tok, load, tmp_path / "saved")


@pytest.mark.parametrize(("kind", "module"), [("mecab", "fugashi"), ("sudachi", "sudachipy"), ("jumanpp", "rhoknp")])
def test_a_missing_analyzer_says_what_to_install(kind, module, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingDependencyError, match=f"pip install {module}"):
        AutoTokenizer.from_pretrained(CASES["japanese-basic"].write_folder(tmp_path), word_tokenizer_type=kind)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"word_tokenizer_type": "other"}, InputError, "basic, mecab"),
        ({"subword_tokenizer_type": "sentencepiece"}, TokenizerNotFoundError, "spiece.model"),
        ({"word_tokenizer_type": "mecab", "mecab_kwargs": {"other": 1}}, InputError, "mecab_dic"),
        ({"word_tokenizer_type": "sudachi", "sudachi_kwargs": {"sudachi_config_path": "a"}}, InputError, "refused"),
    ],
)
def test_wrong_settings(settings, error, message, tmp_path):
    with pytest.raises(error, match=message):
        AutoTokenizer.from_pretrained(CASES["japanese-basic"].write_folder(tmp_path), **settings)


class TestConformance(TokenizerSuite):
    @pytest.fixture(
        params=["roformer", "cpm", "roc-bert", "gpt-neox-japanese", "japanese-basic", "japanese-sentencepiece"]
    )
    def tokenizer(self, request, load, tmp_path):
        return load(CASES[request.param].write_folder(tmp_path / "given"))
