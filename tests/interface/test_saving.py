import json
import os
import shutil
import sys
import types
from pathlib import Path

import pytest
import small

from autotok import AddedToken, AutoTokenizer
from autotok.cli import main
from autotok.errors import FileError, InputError


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def saved_config(tokenizer, folder):
    tokenizer.save_pretrained(folder)
    return json.loads((folder / "tokenizer_config.json").read_bytes())


def behaviour(tokenizer, texts):
    texts = [*texts, "a Zorblat zorblat<|turn|> b <img>"]
    pairs = tokenizer(texts, texts[::-1], return_token_type_ids=True)
    facts = (len(tokenizer), tokenizer.special_tokens_map, tokenizer.chat_template, tokenizer.padding_side)
    return type(tokenizer), tokenizer(texts), pairs, tokenizer.decode(pairs.input_ids), facts


def edit(tokenizer):
    tokenizer.add_tokens(AddedToken("zorblat", lstrip=True))
    tokenizer.add_special_tokens({"pad_token": "<|turn|>", "image_token": "<img>"})
    tokenizer.chat_template = {"default": "é {{ messages }}\r\n", "tool_use": "\n{{ tools }}"}
    tokenizer.padding_side = "left"


@pytest.mark.parametrize("edited", [False, True])
def test_save_and_reload_change_nothing(any_tokenizer, load, texts, tmp_path, edited):
    if edited:
        edit(any_tokenizer)
    paths = any_tokenizer.save_pretrained(tmp_path / "first")
    assert sorted(paths) == sorted(str(tmp_path / "first" / name) for name in contents(tmp_path / "first"))
    reloaded = load(tmp_path / "first")
    assert behaviour(reloaded, texts) == behaviour(any_tokenizer, texts)
    any_tokenizer.save_pretrained(tmp_path / "after use")
    reloaded.save_pretrained(tmp_path / "after reload")
    assert contents(tmp_path / "first") == contents(tmp_path / "after use") == contents(tmp_path / "after reload")


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bert", {"do_lower_case": False}),
        ("gpt2", {"do_lower_case": True}),
        ("gpt2", {"add_bos_token": True}),
        ("roberta", {"add_prefix_space": True}),
        ("llama", {"add_bos_token": False, "add_eos_token": True}),
        ("llama", {"add_prefix_space": False}),
        ("t5", {"add_eos_token": False}),
        ("ranks", {"add_prefix_space": True}),
    ],
)
def test_settings_are_saved_in_tokenizer_json_too(make, load, texts, tmp_path, kind, settings):
    tokenizer = make(kind, **settings)
    assert tokenizer(texts) != make(kind)(texts)
    tokenizer.save_pretrained(tmp_path / "out")
    assert behaviour(load(tmp_path / "out"), texts) == behaviour(tokenizer, texts)
    assert load(tmp_path / "out" / "tokenizer.json")(texts).input_ids == tokenizer(texts).input_ids


@pytest.mark.parametrize("kind", small.KINDS)
def test_gaps_between_added_ids_are_kept(make, tmp_path, kind):
    plain = make(kind)
    gaps = {len(plain): "<x>", len(plain) + 2: "<y>", len(plain) + 5: "<z>"}
    declared = plain.added_tokens_decoder | {id_: AddedToken(text, normalized=False) for id_, text in gaps.items()}
    make(kind, added_tokens_decoder=declared).save_pretrained(tmp_path / "out")
    for use_fast in (False, True):
        reloaded = AutoTokenizer.from_pretrained(tmp_path / "out", use_fast=use_fast)
        assert reloaded.encode("<x><y><z>", add_special_tokens=False) == list(gaps)
        assert len(reloaded) == len(plain) + 6


@pytest.mark.parametrize(
    ("kind", "settings", "names"),
    [
        ("bert", {"do_lower_case": False}, ("BertTokenizer", None)),
        ("roberta", {"add_prefix_space": True}, ("RobertaTokenizer", None)),
        ("gpt2", {"tokenizer_type": "qwen2"}, ("Qwen2Tokenizer", None)),
        ("gpt2", {"tokenizer_type": "qwen2", "add_prefix_space": True}, ("PreTrainedTokenizerFast", "Qwen2Tokenizer")),
        ("gpt2", {"do_lower_case": True}, ("PreTrainedTokenizerFast", "GPT2Tokenizer")),
        ("ranks", {}, ("PreTrainedTokenizerFast", "LlamaTokenizer")),
    ],
)
def test_the_class_is_named_only_where_transformers_would_rebuild_the_same(make, tmp_path, kind, settings, names):
    config = saved_config(make(kind, **settings), tmp_path / "out")
    assert (config["tokenizer_class"], config.get("autotok_class")) == names


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_save_damages_nothing(letters, tmp_path, monkeypatch, failure):
    letters.save_pretrained(tmp_path / "out")
    before, written = contents(tmp_path / "out"), []

    def fail_at_the_third_file(descriptor):
        written.append(descriptor)
        if len(written) == 3:
            raise failure

    edit(letters)
    monkeypatch.setattr(os, "fsync", fail_at_the_third_file)
    with pytest.raises((KeyboardInterrupt, FileError)):
        letters.save_pretrained(tmp_path / "out")
    assert contents(tmp_path / "out") == before


def test_saving_over_another_tokenizer(make, letters, load, tmp_path):
    other = make("gpt2")
    edit(other)
    other.save_pretrained(tmp_path / "out")
    weights = small.write(tmp_path / "out", "model.safetensors", b"weights")
    letters.save_pretrained(tmp_path / "out")
    assert behaviour(load(tmp_path / "out"), []) == behaviour(letters, [])
    assert weights.read_bytes() == b"weights"


def test_saving_needs_no_source_folder(letters, tmp_path):
    vocabulary = Path(letters.vocab_file).read_bytes()
    shutil.rmtree(letters.name_or_path)
    assert letters.save_vocabulary(tmp_path / "out", "my") == (str(tmp_path / "out" / "my-vocab.txt"),)
    assert contents(tmp_path / "out") == {"my-vocab.txt": vocabulary}


def test_wrong_saves(letters, tmp_path):
    with pytest.raises(FileError, match="cannot save here"):
        letters.save_pretrained(small.write(tmp_path, "a file", ""))
    with pytest.raises(InputError, match="uploads nothing"):
        letters.save_pretrained(tmp_path / "out", push_to_hub=True)


def test_convert_a_rank_file(make, load, texts, tmp_path, capsys):
    tokenizer = make("ranks")
    assert not main(["convert", tokenizer.name_or_path, str(tmp_path / "out")])
    assert "tokenizer.json" in capsys.readouterr().out
    assert load(tmp_path / "out" / "tokenizer.json")(texts).input_ids == tokenizer(texts).input_ids


def test_to_transformers(any_tokenizer, texts):
    transformers = pytest.importorskip("transformers")
    edit(any_tokenizer)
    converted = any_tokenizer.to_transformers()
    assert isinstance(converted, transformers.PreTrainedTokenizerFast)
    assert dict(converted(texts, padding=True)) == any_tokenizer(texts, padding=True)
    assert converted.image_token == "<img>"


def test_to_transformers_refuses_to_lose_a_step(letters, monkeypatch):
    class Reversing(type(letters)):
        def prepare_for_tokenization(self, text, **keywords):
            return text[::-1], keywords

    monkeypatch.setitem(sys.modules, "transformers", types.ModuleType("transformers"))
    with pytest.raises(InputError, match="Reversing has steps"):
        Reversing.from_pretrained(letters.name_or_path).to_transformers()
