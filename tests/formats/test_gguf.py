"""GGUF files: how they are named, how little of them is read, their settings, and damaged ones."""

import io
import os
import pickle
import struct

import gguf
import pytest
import small
import small_gguf
from files import test_hub
from files.test_hub import hub  # noqa: F401
from small_gguf import TEXT

from autotok import AutoTokenizer
from autotok.cli import main
from autotok.errors import FormatError, InputError, InputTypeError, TokenizerNotFoundError, UnsupportedStageError
from autotok.formats.gguf.container import extract

HELLO = [1, 417, 423]  # llama.cpp's ids for "Hello world" in `small_gguf.sentencepiece`


@pytest.fixture
def write(tmp_path):
    def write(name="model.gguf", kind="sentencepiece", changes=None, **options):
        return small_gguf.write(tmp_path / name, small_gguf.KINDS[kind]() | (changes or {}), **options)

    return write


def test_a_file_a_folder_and_gguf_file(load, write, tmp_path):
    assert load(write()).encode("Hello world") == load(tmp_path).encode("Hello world") == HELLO
    write("other.Q4.gguf", "bpe")
    with pytest.raises(TokenizerNotFoundError, match=r"model\.gguf, other\.Q4\.gguf.*gguf_file"):
        load(tmp_path)
    small.KINDS["bert"](tmp_path)
    assert load(tmp_path).cls_token == "[CLS]"
    for name in ("model.gguf", "m*.gguf", tmp_path / "model.gguf"):
        assert load(tmp_path, gguf_file=name).encode("Hello world") == HELLO


def test_a_model_in_parts_with_a_projector(load, write, tmp_path):
    for name in ("a-00002-of-00002.gguf", "mmproj-a-f16.gguf"):
        small_gguf.write(tmp_path / name, {})
    with pytest.raises(FormatError, match="holds no tokenizer"):
        load(tmp_path)
    write("a-00001-of-00002.gguf")
    assert load(tmp_path).encode("Hello world") == HELLO


def test_a_wrong_gguf_file(load, write, tmp_path):
    write(), write("model2.gguf")
    with pytest.raises(TokenizerNotFoundError, match=r"there is no a\.gguf.*model\.gguf, model2\.gguf"):
        load(tmp_path, gguf_file="a.gguf")
    with pytest.raises(TokenizerNotFoundError, match="2 files match"):
        load(tmp_path, gguf_file="m*")
    with pytest.raises(InputTypeError, match="gguf_file"):
        load(tmp_path, gguf_file=True)


def test_a_file_under_any_name(load, write):
    assert load(write("sha256-0123")).encode("Hello world") == HELLO


@pytest.mark.parametrize("model_type", ["llama", "t5", "bert", "qwen2", "m2m_100", "whisper", "xlnet", "unheard-of"])
def test_the_models_config_changes_no_id(load, write, tmp_path, model_type):
    alone = load(write())
    small.write(tmp_path, "config.json", {"model_type": model_type})
    tok = load(tmp_path)
    assert tok(small_gguf.TEXTS)["input_ids"] == alone(small_gguf.TEXTS)["input_ids"]
    assert len(tok) == len(alone)


def test_a_big_endian_file(load, write):
    assert load(write(endianess=gguf.GGUFEndian.BIG)).encode("Hello world") == HELLO


def test_the_tensors_are_never_read(write):
    metadata = write().read_bytes()
    file = io.BytesIO(metadata[:8] + struct.pack("<Q", 291) + metadata[16:] + bytes(8 * 2**20))
    assert extract(file, "model.gguf") == metadata
    assert file.tell() <= len(metadata) + 2**20


def test_a_file_of_40_gb(load, write):
    os.truncate(file := write(), 40 * 10**9)
    try:
        assert load(file).encode("Hello world") == HELLO
    finally:
        file.unlink()


def test_two_files_that_start_alike(write):
    for size in (10, 5, 20):
        changes = {"general.description": "x" * 2**21, "tokenizer.chat_template": "y" * size}
        assert AutoTokenizer.from_pretrained(write(changes=changes)).chat_template == "y" * size


def test_only_the_start_of_a_file_on_the_hub_is_fetched(hub, write, monkeypatch, capsys):  # noqa: F811
    data = write().read_bytes() + bytes(64 * 2**20)
    files = {"config.json": b"{}", "model.Q4.gguf": data, "more/model.Q8.gguf": data}
    monkeypatch.setitem(test_hub.COMMITS, test_hub.NEW, files)
    assert hub.load(gguf_file="model.Q4.gguf").encode("Hello world") == HELLO
    assert {file for file, _ in hub.sent} == {"model.Q4.gguf"}
    assert sum(size for _, size in hub.sent) <= 2 * 2**20
    assert hub.load(gguf_file="model.Q4.gguf", local_files_only=True).encode("Hello world") == HELLO
    assert hub.load().encode("Hello world") == HELLO
    with pytest.raises(TokenizerNotFoundError, match=r"there is no a\.gguf.*model\.Q4\.gguf"):
        hub.load(gguf_file="a.gguf")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    name = "org/model/more/model.Q8.gguf"
    for command in (["encode", name, "Hello world"], ["validate", name], ["diff", name, "org/model"]):
        assert main(command) == 0
    assert capsys.readouterr().out.splitlines() == ["1 417 423", "All checks passed.", "No differences."]
    assert sum(size for _, size in hub.sent) <= 4 * 2**20


def test_roles_token_types_and_settings(load, write):
    changes = {"padding_token_id": 0, "llama.context_length": 4096, "tokenizer.chat_template": "{{ bos_token }}!"}
    tok = load(write(changes=changes))
    assert [tok.bos_token, tok.eos_token, tok.unk_token, tok.pad_token] == ["<s>", "</s>", "<unk>", "<unk>"]
    assert tok.model_max_length == 4096
    assert tok.apply_chat_template([{"role": "user", "content": ""}], tokenize=False) == "<s>!"
    assert tok.decode(tok.encode("<tool><mask><|im_end|>"), skip_special_tokens=True) == "<tool>"


def test_named_chat_templates(load, write):
    tok = load(write(changes={"tokenizer.chat_template": "a", "tokenizer.chat_template.tool_use": "b"}))
    assert tok.chat_template == {"default": "a", "tool_use": "b"}


@pytest.mark.parametrize("kind", ["sentencepiece", "bpe", "unigram"])
@pytest.mark.parametrize("bos", [False, True])
@pytest.mark.parametrize("eos", [False, True])
def test_the_bos_and_eos_flags(write, kind, bos, eos):
    file = write(kind=kind, changes={"bos_token_id": 1, "add_bos_token": bos, "add_eos_token": eos})
    assert AutoTokenizer.from_pretrained(file).encode("") == [1] * bos + [2] * eos
    assert AutoTokenizer.from_pretrained(file, add_bos_token=not bos).encode("") == [1] * (not bos) + [2] * eos


def test_wordpiece_is_laid_out_as_bert(load, write, make):
    assert load(write(kind="wordpiece"))("Hello", "the world") == make("bert")("Hello", "the world")


def test_a_file_that_names_no_pre_tokenizer_needs_one_from_the_caller(load, write, tmp_path):
    file = write("old.gguf", kind="bpe", changes={"pre": None})
    with pytest.raises(FormatError, match=r"old\.gguf.*names no pre-tokenizer.*gguf_pre_tokenizer"):
        load(file)
    with pytest.raises(InputError, match=r"one of .*gpt-2.*'gpt2'"):
        load(file, gguf_pre_tokenizer="gpt2")
    for name in ("default", "llama-bpe"):
        tok, ids = load(file, gguf_pre_tokenizer=name), load(write(kind="bpe", changes={"pre": name})).encode(TEXT)
        tok.save_pretrained(tmp_path / name)
        assert tok.encode(TEXT) == pickle.loads(pickle.dumps(tok)).encode(TEXT) == ids
        assert load(tmp_path / name).encode(TEXT) == ids


@pytest.mark.parametrize("name", small_gguf.ENDINGS)
def test_generation_stops_where_it_does_in_llama_cpp(load, tmp_path, name):
    values, stops = small_gguf.ending(name)
    tok = load(small_gguf.write(tmp_path / "model.gguf", values))
    tok.save_pretrained(tmp_path / "saved")
    for each in (tok, load(tmp_path / "saved")):
        assert sorted(each.convert_ids_to_tokens(each.stop_token_ids)) == sorted(stops)


def test_a_config_beside_the_file_adds_to_its_stop_ids(load, write, tmp_path):
    alone = load(write(changes={"eot_token_id": 300})).stop_token_ids
    small.write(tmp_path, "config.json", {"eos_token_id": 301})
    assert 300 in alone and load(tmp_path).stop_token_ids == [301, *alone]


@pytest.mark.parametrize("kind", ["sentencepiece", "bpe"])
def test_an_ordinary_token_has_its_role_and_is_not_looked_for_in_text(load, write, tmp_path, kind):
    plain = load(write("plain.gguf", kind))
    eos = plain.convert_tokens_to_ids("l")
    tok = load(write(kind=kind, changes={"eos_token_id": eos}))
    tok.save_pretrained(tmp_path / "saved")
    for each in (tok, pickle.loads(pickle.dumps(tok)), load(tmp_path / "saved")):
        assert (each.eos_token, each.eos_token_id) == ("l", eos) and eos in each.stop_token_ids
        assert each.encode("Hello world, all") == plain.encode("Hello world, all")


@pytest.mark.parametrize(
    ("kind", "changes", "error", "cause"),
    [
        ("bpe", {"pre": "llama9"}, UnsupportedStageError, "pre-tokenizer 'llama9' is unknown"),
        ("bpe", {"model": "rwkv"}, UnsupportedStageError, "vocabulary type 'rwkv'"),
        ("bpe", {"model": None}, FormatError, "holds no tokenizer"),
        ("bpe", {"merges": None}, FormatError, "has no merges"),
        ("bpe", {"merges": ["~ ~"]}, FormatError, "'~ ~' makes a token that is not in the vocabulary"),
        ("bpe", {"tokens": None}, FormatError, "tokens is missing"),
        ("bpe", {"tokens": ["a", "a"]}, FormatError, "'a' has more than one id"),
        ("bpe", {"tokens": [1, 2]}, FormatError, "each item is a string"),
        ("bpe", {"add_bos_token": "yes"}, FormatError, "not true or false"),
        ("sentencepiece", {"scores": [1.0]}, FormatError, "scores has 1 items"),
        ("unigram", {"add_bos_token": True}, FormatError, "asks for a bos token"),
    ],
)
def test_metadata_that_cannot_be_followed(write, kind, changes, error, cause):
    with pytest.raises(error, match=rf"model\.gguf.*{cause}"):
        AutoTokenizer.from_pretrained(write(kind=kind, changes=changes))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!doctype html>", "not a GGUF file"),
        (small_gguf.header(version=1), "version 1"),
        (small_gguf.header()[:16] + struct.pack("<Q", 2**60), "keys, above the limit of 65,536"),
        (small_gguf.header((b"a", 8, struct.pack("<Q", 2**60))), "past the limit of 256 MiB"),
        (small_gguf.header((b"a", 9, struct.pack("<IQ", 8, 2**60))), "items, above the limit of 16,777,216"),
        (small_gguf.header((b"a", 13, b"")), "invalid type 13"),
    ],
)
def test_a_damaged_container(tmp_path, content, cause):
    with pytest.raises(FormatError, match=rf"model\.gguf.*{cause}"):
        AutoTokenizer.from_pretrained(small.write(tmp_path, "model.gguf", content))


def test_a_cut_file(write):
    whole = (file := write()).read_bytes()
    for length in [*range(1, 100), *range(100, len(whole), 211), len(whole) - 1]:
        file.write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"model\.gguf.*cut short"):
            AutoTokenizer.from_pretrained(file)
