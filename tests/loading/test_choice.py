"""Which class loads a folder, and from which files."""

import shutil

import pytest
import small
from sentencepiece import SentencePieceProcessor

from autotok import AutoTokenizer, AutotokWarning, BertTokenizer, PreTrainedTokenizer
from autotok.errors import ConfigError, TokenizerNotFoundError, UnknownTokenizerError


def stem(tok):
    return type(tok).__name__.removesuffix("Fast")


@pytest.fixture
def described(tmp_path):
    shutil.copy(small.EXAMPLE / "tokenizer.json", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("config", "model", "arguments", "expected"),
    [
        ({"tokenizer_class": "MPNetTokenizer"}, {}, {"tokenizer_type": "ernie"}, "ErnieTokenizer"),
        ({"tokenizer_class": "ErnieTokenizerFast"}, {"tokenizer_class": "BertTokenizer"}, {}, "ErnieTokenizer"),
        ({"init_class": "ErnieTokenizer"}, {"model_type": "bert"}, {}, "ErnieTokenizer"),
        ({}, {"tokenizer_class": "ErnieTokenizer", "model_type": "bert"}, {}, "ErnieTokenizer"),
        ({}, {"model_type": "distilbert", "architectures": ["ErnieModel"]}, {}, "DistilBertTokenizer"),
        ({}, {"architectures": ["ErnieForMaskedLM"]}, {}, "ErnieTokenizer"),
        ({}, {"init_class": "ErnieModel"}, {}, "ErnieTokenizer"),
    ],
)
@pytest.mark.parametrize("model_file", ["config.json", "model_config.json"])
def test_order_of_the_rules(load, use_fast, tmp_path, model_file, config, model, arguments, expected):
    small.write(small.wordpiece(tmp_path), "tokenizer_config.json", config)
    small.write(tmp_path, model_file, model)
    tok = load(tmp_path, **arguments)
    assert (stem(tok), tok.is_fast) == (expected, use_fast)


@pytest.mark.parametrize(("kind", "name"), [("bert", "vocab.txt"), ("gpt2", "vocab.json")])
def test_a_bare_vocabulary_needs_its_family(load, tmp_path, kind, name):
    expected = load(small.KINDS[kind](tmp_path)).encode("The river")
    (tmp_path / "tokenizer_config.json").unlink()
    for place in (tmp_path, tmp_path / name):
        with pytest.raises(ConfigError, match=r"(vocab|merges)\.\w+: nothing names .* tokenizer_type"):
            load(place)
        assert load(place, tokenizer_type=kind).encode("The river") == expected


def test_a_sentencepiece_file_loads_alone(load, tmp_path):
    file = small.sentencepiece(tmp_path, "tokenizer.model", "bpe") / "tokenizer.model"
    with pytest.warns(AutotokWarning, match="taken to be llama's"):
        assert load(file).encode("the river") == [1, *SentencePieceProcessor(str(file)).encode("the river")]


@pytest.mark.parametrize("name", ["PreTrainedTokenizerFast", "TokenizersBackend", "UnheardOfTokenizer"])
def test_generic_class_takes_its_columns_from_the_model_type(load, described, name):
    small.config(described, name)
    assert list(load(described)("a")) == ["input_ids", "attention_mask"]
    small.write(described, "config.json", {"model_type": "bert"})
    assert stem(load(described)) == "PreTrainedTokenizer"
    assert "token_type_ids" in load(described)("a")


def test_family_without_a_slow_class(described):
    tok = AutoTokenizer.from_pretrained(described, tokenizer_type="gpt_neox")
    assert (type(tok), tok.eos_token) == (PreTrainedTokenizer, "<|endoftext|>")


def test_code_in_the_folder_is_never_run(tmp_path):
    small.config(small.wordpiece(tmp_path), "Own", auto_map={"AutoTokenizer": ["own.Own", None]})
    small.write(tmp_path, "own.py", "raise SystemExit")
    with pytest.raises(UnknownTokenizerError, match="never run"):
        AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True)


def test_single_files(load, tmp_path):
    whole = load(small.EXAMPLE).encode("the river", add_special_tokens=False)
    renamed = shutil.copy(small.EXAMPLE / "tokenizer.json", tmp_path / "mine.json")
    assert load(renamed).encode("the river", add_special_tokens=False) == whole
    folder = small.KINDS["gpt2"](tmp_path / "gpt2")
    assert load(folder / "vocab.json", tokenizer_type="gpt2").encode("river") == load(folder).encode("river")
    small.wordpiece(tmp_path, name="words.txt")
    assert BertTokenizer.from_pretrained(tmp_path / "words.txt").tokenize("The river") == ["the", "river"]


@pytest.mark.parametrize("outside", ["../vocab.txt", "{root}/vocab.txt"])
def test_no_path_in_a_config_leaves_the_folder(load, tmp_path, outside):
    small.wordpiece(tmp_path)
    folder = small.config(tmp_path / "model", "BertTokenizer", vocab_file=outside.format(root=tmp_path))
    with pytest.raises(TokenizerNotFoundError, match="no vocabulary"):
        load(folder)


def test_a_config_may_name_a_file_beside_it(load, tmp_path):
    small.config(small.wordpiece(tmp_path, name="words.txt"), "BertTokenizer", vocab_file="words.txt")
    assert load(tmp_path).tokenize("river") == ["river"]


def test_missing_places(tmp_path):
    for path, options in ((tmp_path, {}), (tmp_path / "absent", {}), (tmp_path, {"subfolder": "absent"})):
        with pytest.raises(TokenizerNotFoundError, match=tmp_path.name):
            AutoTokenizer.from_pretrained(path, **options)
