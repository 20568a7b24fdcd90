"""Named checkpoints, from a mirror on loopback; and folders as PaddleNLP saves them."""

from pathlib import Path

import pytest
import small
from servers import serve

import autotok
from autotok import AutoTokenizer, BertTokenizer, ErnieTokenizer
from autotok.errors import InputError, TokenizerNotFoundError
from autotok.registry import checkpoints, entries

VOCAB = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nriver\n"


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    with serve(lambda *_: server.answer) as server:
        server.answer = 200, {}, VOCAB
        monkeypatch.setenv("AUTOTOK_CHECKPOINT_MIRROR", f"{server.url}/mirror/")
        monkeypatch.setenv("AUTOTOK_CHECKPOINT_DIR", str(tmp_path / "downloads"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server


def test_a_name_gives_class_settings_and_length_and_downloads_once(mirror, load):
    for tok in (load("ernie-1.0"), ErnieTokenizer.from_pretrained("ernie-1.0", local_files_only=True)):
        assert isinstance(tok, ErnieTokenizer)
        assert (tok.encode("RIVER"), tok.model_max_length, tok.name_or_path) == ([2, 5, 3], 513, "ernie-1.0")
    assert mirror.requests == [("GET", "/mirror/paddlenlp/models/transformers/ernie/vocab.txt")]
    assert load("ernie-1.0", do_lower_case=False, force_download=True).encode("RIVER") == [2, 1, 3]
    assert len(mirror.requests) == 2


def test_every_name_has_a_class_that_takes_its_files():
    assert len(checkpoints.built_in()) == 81
    for name in checkpoints.built_in():
        found = checkpoints.find(name)
        assert found.files.keys() == found.tokenizer_class.vocab_files_names.keys()
        assert all(map(checkpoints._PADDLE_HOST.match, found.files.values()))


@pytest.mark.parametrize(
    "answer",
    [(200, {"Content-Length": 999}, VOCAB), (404, {}, b""), (200, {"Content-Type": "text/html"}, b"<p>Log in")],
)
def test_a_failed_download_leaves_no_file(mirror, tmp_path, answer):
    mirror.answer = answer
    with pytest.raises(TokenizerNotFoundError, match="AUTOTOK_CHECKPOINT_MIRROR"):
        AutoTokenizer.from_pretrained("uie-base")
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_options(mirror, tmp_path):
    with pytest.raises(TokenizerNotFoundError, match="has not been downloaded"):
        AutoTokenizer.from_pretrained("uie-base", local_files_only=True)
    with pytest.raises(TokenizerNotFoundError, match="hub cache"):
        AutoTokenizer.from_pretrained("uie-base", from_hf_hub=True, local_files_only=True, cache_dir=tmp_path)
    with pytest.raises(TokenizerNotFoundError, match="owner/name"):
        AutoTokenizer.from_pretrained("uie-base", from_aistudio=True)
    with pytest.raises(InputError, match="checkpoint of ErnieTinyTokenizer"):
        ErnieTokenizer.from_pretrained("ernie-tiny")
    assert mirror.requests == []
    _, folder = AutoTokenizer.from_pretrained("uie-base", return_tokenizer_file_dir=True, cache_dir=tmp_path / "own")
    assert Path(folder).parent == tmp_path / "own"
    assert AutoTokenizer.from_pretrained(folder).encode("river") == [2, 5, 3]


def test_a_local_folder_outranks_a_name(mirror, tmp_path, monkeypatch):
    small.KINDS["gpt2"](tmp_path / "uie-base")
    monkeypatch.chdir(tmp_path)
    assert isinstance(AutoTokenizer.from_pretrained("uie-base"), autotok.GPT2Tokenizer)


def test_a_class_declares_its_own(mirror, monkeypatch):
    class Mine(BertTokenizer):
        pretrained_resource_files_map = {"vocab_file": {"mine-cased": f"{mirror.url}/mine.txt"}}
        pretrained_init_configuration = {"mine-cased": {"do_lower_case": False}}
        max_model_input_sizes = {"mine-cased": 64}

    monkeypatch.setattr(entries, "registered", {})
    AutoTokenizer.register("mine", Mine)
    for loader in (Mine, AutoTokenizer):
        tok = loader.from_pretrained("mine-cased")
        assert (type(tok), tok.encode("river RIVER"), tok.model_max_length) == (Mine, [2, 5, 1, 3], 64)
    assert mirror.requests == [("GET", "/mine.txt")]


@pytest.mark.parametrize(
    ("name", "file", "token", "place", "count", "start"),
    [
        ("Llama3Tokenizer", "tokenizer.model", "<|eot_id|>", 9, 256, 1),
        ("QWenTokenizer", "qwen.tiktoken", "<|im_end|>", 2, 208, 0),
    ],
)
def test_special_tokens_follow_the_ranks(load, tmp_path, name, file, token, place, count, start):
    small.config(small.ranks(tmp_path / "in", file), name, added_tokens_decoder={}, from_slow=True)
    small.write(tmp_path / "in", "special_tokens_map.json", {"additional_special_tokens": ["<new>"]})
    size, tok = len(small.rank_table()), load(tmp_path / "in")
    tok.save_pretrained(tmp_path / "out")
    for each in (tok, load(tmp_path / "out")):
        assert isinstance(each, getattr(autotok, name))
        assert each.encode(f"{token}<new>") == [size] * start + [size + place, size + count]


def test_gpt_and_llama_as_paddlenlp_saves_them(load, tmp_path):
    gpt = load(small.config(small.bpe(tmp_path / "gpt"), "GPTTokenizer", eol_token="Ċ", max_len=None))
    assert (gpt.all_special_tokens, gpt.pad_token) == (["<|endoftext|>"], "<|endoftext|>")
    assert gpt.encode("\n") == [gpt.eol_token_id]
    llama = small.config(small.sentencepiece(tmp_path / "llama", "sentencepiece.bpe.model", "bpe"), "LlamaTokenizer")
    assert load(llama).encode("the river") == load(small.KINDS["llama"](tmp_path / "usual")).encode("the river")


@pytest.mark.parametrize("argument", [{"revision": "v2"}, {"subfolder": "tokenizer"}])
def test_a_revision_or_subfolder_is_not_dropped(argument):
    with pytest.raises(InputError, match="no revisions or subfolders"):
        AutoTokenizer.from_pretrained("ernie-3.0-base-zh", local_files_only=True, **argument)
