"""Config files, arguments, and the settings that patch a pipeline."""

import pytest
import small

from autotok import AddedToken
from autotok.errors import ConfigError


@pytest.fixture(params=["vocabulary files", "tokenizer.json"])
def either(request, make, load, tmp_path):
    """Loads a kind from its vocabulary files, or from a tokenizer.json and the same config."""

    def build(kind, **arguments):
        folder = small.KINDS[kind](tmp_path / "folder")
        if request.param == "tokenizer.json":
            make(kind, **{"do_lower_case": False} if kind == "bert" else {}).save_pretrained(tmp_path / "saved")
            for file in folder.iterdir():
                if file.name != "tokenizer_config.json":
                    file.unlink()
            (tmp_path / "saved/tokenizer.json").replace(folder / "tokenizer.json")
        return load(folder, **arguments)

    return build


def test_add_prefix_space_for_a_byte_level_model(either):
    assert either("roberta").tokenize("world") != ["Ġworld"]
    assert either("roberta", add_prefix_space=True).tokenize("world") == ["Ġworld"]


def test_add_prefix_space_puts_one_space_before_chained_splits(either):
    tok = either("ranks", add_prefix_space=True)
    assert tok.decode(tok.encode("world,1", add_special_tokens=False)) == " world,1"


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_no_word_marker_without_add_prefix_space(either, kind):
    assert "".join(either(kind).tokenize("the river")) == "▁the▁river"
    tok = either(kind, add_prefix_space=False)
    assert "".join(tok.tokenize("the river")) == "the▁river"
    assert tok.decode(tok.encode("the river"), skip_special_tokens=True) == "the river"


@pytest.mark.parametrize("kind", ["bert", "gpt2", "llama"])
def test_lowercasing_and_accents_as_arguments(either, kind):
    plain = either(kind, do_lower_case=False)
    assert either(kind, do_lower_case=True, strip_accents=False).encode("Café") == plain.encode("café")
    assert either(kind, do_lower_case=False, strip_accents=True).encode("Café") == plain.encode("Cafe")


def test_tokenize_chinese_chars(either):
    assert either("bert").tokenize("天天") == ["天", "天"]
    assert either("bert", tokenize_chinese_chars=False).tokenize("天天") in (["[UNK]"], ["天", "##天"])


def test_bos_and_eos_flags_change_only_their_token(either):
    a, b = (either("roberta").encode(text, add_special_tokens=False) for text in "ab")
    assert either("roberta", add_bos_token=False).encode("a", "b") == [*a, 2, 2, *b, 2]
    assert either("roberta", add_eos_token=False).encode("a") == [0, *a]
    a, b = (either("llama").encode(text, add_special_tokens=False) for text in "ab")
    assert either("llama", add_eos_token=True).encode("a", "b") == [1, *a, 2, 1, *b, 2]
    assert either("llama", add_bos_token=False).encode("a", "b") == a + b


def test_a_config_patches_only_what_its_family_declares(load, tmp_path):
    flags = {"add_bos_token": True, "do_lower_case": True, "bos_token": "<|pad|>"}
    small.write(tmp_path, "tokenizer.json", (small.EXAMPLE / "tokenizer.json").read_bytes())
    tokens = {
        name: load(small.config(tmp_path, name, **flags)).tokenize("Hello", add_special_tokens=True)
        for name in ("GPT2Tokenizer", "PreTrainedTokenizerFast")
    }
    assert tokens == {"GPT2Tokenizer": ["<|pad|>", "Hello"], "PreTrainedTokenizerFast": ["Hello"]}


def test_which_file_names_a_role(load, tmp_path):
    small.config(small.wordpiece(tmp_path), "BertTokenizer", pad_token="[UNK]")
    small.write(tmp_path, "special_tokens_map.json", {"pad_token": {"content": "[MASK]", "lstrip": False}})
    assert load(tmp_path).pad_token == "[MASK]"
    assert load(tmp_path, pad_token=AddedToken("[SEP]")).pad_token == "[SEP]"
    assert load(tmp_path, pad_token=None).pad_token is None
    small.config(tmp_path, "BertTokenizer", pad_token="[UNK]", mask_token=None, added_tokens_decoder={})
    assert (load(tmp_path).pad_token, load(tmp_path).mask_token) == ("[UNK]", None)


def test_the_spellings_of_each_writer(load, tmp_path):
    size = len(load(small.KINDS["gpt2"](tmp_path)))
    config = {
        "init_class": "GPT2Tokenizer",
        "eos_token": {"__type": "AddedToken", "content": "<|endoftext|>", "normalized": True},
        "model_max_length": 1e30,
        "extra_special_tokens": ["<a>"],
        "image_token": "<image>",
        "return_attention_mask": False,
        "own_key": [1],
    }
    small.write(tmp_path, "tokenizer_config.json", config)
    small.write(tmp_path, "added_tokens.json", {"<a>": size, "plain": size + 3})
    tok = load(tmp_path)
    assert tok("<a>plain<image>") == {"input_ids": [size, size + 3, size + 4], "attention_mask": [1, 1, 1]}
    assert (tok.image_token_id, tok.additional_special_tokens) == (size + 4, ["<a>"])
    assert (tok.model_max_length, tok.init_kwargs["own_key"]) == (int(1e30), [1])
    assert tok.decode([size, size + 3], skip_special_tokens=True) == "plain"


def test_truncation_and_padding_in_tokenizer_json_are_not_applied(load, tmp_path):
    text = (small.EXAMPLE / "tokenizer.json").read_text(encoding="utf-8")
    cut = '"truncation":{"max_length":1,"strategy":"LongestFirst","stride":0}'
    assert '"truncation":null' in text
    assert len(load(small.write(tmp_path, "tokenizer.json", text.replace('"truncation":null', cut))).encode("a b")) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer_config.json", {"padding_side": "up"}, "padding_side: expected 'left' or 'right', found 'up'"),
        ("tokenizer_config.json", {"model_max_length": "long"}, "model_max_length: expected a valid integer"),
        ("tokenizer_config.json", {"added_tokens_decoder": {"1": {}}}, r"added_tokens_decoder\.1\.content"),
        ("tokenizer_config.json", '{\n"a": 1,}', "line 2, column"),
        ("special_tokens_map.json", {"eos_token": 2}, "eos_token: expected a string or a token object"),
        ("added_tokens.json", {"<a>": -1}, "<a>: expected greater than or equal to 0"),
    ],
)
def test_a_bad_value_names_the_file_the_field_and_what_was_expected(load, tmp_path, name, content, message):
    small.write(small.KINDS["bert"](tmp_path), name, content)
    with pytest.raises(ConfigError, match=f"{name}: .*{message}"):
        load(tmp_path)


def test_a_bad_argument(make):
    with pytest.raises(ValueError, match="keyword arguments: do_lower_case: expected a valid boolean"):
        make("bert", do_lower_case="no")


def test_an_infinite_length_is_no_limit(load, tmp_path):
    small.KINDS["gpt2"](tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"init_class": "GPT2Tokenizer", "model_max_length": Infinity}')
    assert load(tmp_path).model_max_length == int(1e30)
