"""A load drops nothing in silence, and takes what the folder's other files say."""

import json
import pickle
import shutil
import warnings

import pytest
import small

from autotok import (
    AutoTokenizer,
    AutotokWarning,
    BertTokenizer,
    DistilBertTokenizer,
    GPT2Tokenizer,
    PreTrainedTokenizer,
    validate,
)
from autotok.cli import main
from autotok.errors import ConfigError, TokenizerNotFoundError

pytestmark = pytest.mark.filterwarnings("error::autotok.AutotokWarning")

CODE = {"AutoTokenizer": ["tokenization_mine.MineTokenizer", None]}


def read(folder, name="tokenizer_config.json"):
    return json.loads((folder / name).read_bytes())


def edit(folder, name, **changes):
    small.write(folder, name, {key: value for key, value in (read(folder, name) | changes).items() if value != ...})


@pytest.fixture
def described(tmp_path):
    (tmp_path / "described").mkdir()
    shutil.copy(small.EXAMPLE / "tokenizer.json", tmp_path / "described")
    return tmp_path / "described"


@pytest.mark.parametrize("more", [{}, {"auto_map": CODE}])
def test_an_unknown_class_warns_once_shows_and_keeps_its_name(described, load, tmp_path, capsys, more):
    small.config(described, "MineTokenizer", **more)
    with pytest.warns(AutotokWarning, match="'MineTokenizer'.* is not a registered class") as caught:
        tok = load(described)
    assert [warning.filename for warning in caught] == [load.__code__.co_filename]
    pickle.loads(pickle.dumps(tok)).save_pretrained(tmp_path / "saved")
    assert read(tmp_path / "saved").items() >= {"tokenizer_class": "MineTokenizer", **more}.items()
    assert [(f.code, f.field) for f in validate(described) if f.code < "AT2"] == [("AT109", "tokenizer_class")]
    warnings.simplefilter("default")
    main(["inspect", str(described), "--json"])
    assert json.loads(capsys.readouterr().out)["unknown_class"] == "MineTokenizer"


def test_code_beside_a_known_class_warns(tmp_path):
    small.config(small.bpe(tmp_path), "GPT2Tokenizer", auto_map=CODE)
    with pytest.warns(AutotokWarning, match="tokenization_mine.MineTokenizer, which is never run"):
        assert type(AutoTokenizer.from_pretrained(tmp_path)) is GPT2Tokenizer


@pytest.mark.parametrize(
    ("argument", "advice"),
    [
        ("paddin_side", "Did you mean padding_side"),
        ("do_lowercase", "Did you mean do_lower_case"),
        ("usefast", "Did you mean use_fast"),
        ("max_length", "Did you mean model_max_length"),
        ("src_lang", "Remove it"),
        ("pat_str", "Remove it"),
    ],
)
def test_an_argument_that_nothing_uses_warns(make, argument, advice):
    with pytest.warns(AutotokWarning, match=f"does not use the argument {argument}. {advice}"):
        make("bert", **{argument: "x"})


def test_arguments_that_are_used_do_not(make):
    make("t5", extra_ids=2, legacy=False, image_token="<i>", video_token=None, pad_token="<s>", trust_remote_code=True)
    make("ranks", pat_str=r"\S+|\s+", bos_token="<b>", eos_token="<e>")
    make("bert", padding_side="left", max_len=9, extra_special_tokens={"marker": "<m>"})


def test_a_constructor_may_take_anything_but_a_near_miss(tmp_path):
    class Taking(BertTokenizer):
        def __init__(self, vocab_file, fold=False, **settings):
            super().__init__(vocab_file, **settings)

    Taking.from_pretrained(small.wordpiece(tmp_path), fold=True, flavour="mint")
    with pytest.warns(AutotokWarning, match="Did you mean fold"):
        Taking.from_pretrained(tmp_path, folds=True)


def test_a_config_key_that_makes_an_id_warns(load, tmp_path):
    size = len(load(small.KINDS["gpt2"](tmp_path)))
    small.config(tmp_path, "GPT2Tokenizer", fill_token="<FILL>")
    with pytest.warns(AutotokWarning, match=f"fill_token '<FILL>' is in no vocabulary, so it gets the new id {size}"):
        load(tmp_path).save_pretrained(tmp_path)
    assert load(tmp_path).fill_token_id == size


def test_a_class_warns_of_a_folder_for_another(tmp_path):
    GPT2Tokenizer.from_pretrained(small.KINDS["gpt2"](tmp_path)).save_pretrained(tmp_path)
    with pytest.warns(AutotokWarning, match="'GPT2Tokenizer' in tokenizer_config.json is not for BertTokenizer"):
        BertTokenizer.from_pretrained(tmp_path)
    small.write(tmp_path, "tokenizer_config.json", {})
    small.write(tmp_path, "config.json", {"model_type": "gpt2"})
    with pytest.warns(AutotokWarning, match="model_type 'gpt2'"):
        BertTokenizer.from_pretrained(tmp_path)
    PreTrainedTokenizer.from_pretrained(tmp_path)
    DistilBertTokenizer.from_pretrained(small.KINDS["bert"](tmp_path / "bert"))


def test_an_unknown_model_type_is_named(tmp_path):
    small.write(tmp_path, "config.json", {"model_type": "no-such-type"})
    with pytest.raises(TokenizerNotFoundError, match=r"model type 'no-such-type'.*Install the plugin"):
        AutoTokenizer.from_pretrained(tmp_path)
    with pytest.raises(ConfigError, match=r"model type 'no-such-type' is unknown.*tokenizer_type"):
        AutoTokenizer.from_pretrained(small.wordpiece(tmp_path))


def test_the_sides_and_the_pad_token_of_tokenizer_json(described, load):
    (first,) = load(described).convert_ids_to_tokens([0])
    padding = {"strategy": "BatchLongest", "direction": "Left", "pad_id": 0, "pad_type_id": 0, "pad_token": first}
    edit(described, "tokenizer.json", padding=padding, truncation={"direction": "Left", "max_length": 1, "stride": 0})
    tok, whole = load(described), load(described).encode("Hello world")
    assert len(whole) == 2, "only a call asks for truncation"
    assert tok.encode("Hello world", truncation=True, max_length=1) == whole[1:]
    assert tok.encode("Hello world", padding="max_length", max_length=3) == [0, *whole]
    small.write(described, "tokenizer_config.json", {"padding_side": "right", "pad_token": None})
    tok = load(described, truncation_side="right")
    assert (tok.padding_side, tok.truncation_side, tok.pad_token) == ("right", "right", None)


def test_transformers_5_keeps_add_eos_token_in_tokenizer_json_only(make, load, tmp_path):
    make("llama", add_bos_token=False, add_eos_token=True).save_pretrained(saved := tmp_path / "saved")
    small.config(saved, "LlamaTokenizer", backend="tokenizers", legacy=False)
    tok = load(saved)
    assert tok.encode("the") == [*tok.encode("the", add_special_tokens=False), 2]
    tok.save_pretrained(tmp_path / "again")
    assert load(tmp_path / "again").encode("the") == tok.encode("the")


def test_fast_tokenizer_files(described, load, tmp_path):
    ids = load(described).encode("hello")
    for version in ("4.0.0", "10.0.0"):
        shutil.copy(described / "tokenizer.json", described / f"tokenizer.{version}.json")
    edit(described, "tokenizer.4.0.0.json", normalizer={"type": "Lowercase"})
    names = ["tokenizer.10.0.0.json", "tokenizer.4.0.0.json", "../tokenizer.4.1.json"]
    small.write(described, "tokenizer_config.json", {"fast_tokenizer_files": names})
    load(described).save_pretrained(tmp_path / "saved")
    assert load(described).encode("HELLO") == load(tmp_path / "saved").encode("HELLO") == ids


@pytest.fixture(scope="module")
def large_file():
    """Its pattern takes digits in threes, and Mistral's takes them one by one."""
    vocab = {token: token_id for token_id, token in enumerate(small.trained_tokens("byte_level"))}
    vocab |= {f"{number:03}": len(vocab) + number for number in range(100_000)}
    split = {"type": "Split", "pattern": {"Regex": r"\d{1,3}"}, "behavior": "Isolated", "invert": False}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    return {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, byte_level]},
        "model": {"type": "BPE", "vocab": vocab, "merges": [], "ignore_merges": True},
    }


def test_fix_mistral_regex(large_file, tmp_path):
    load = AutoTokenizer.from_pretrained
    small.write(tmp_path, "tokenizer.json", large_file)
    small.write(tmp_path, "config.json", {"model_type": "mistral", "transformers_version": "4.50.0"})
    small.config(tmp_path, "PreTrainedTokenizerFast")
    assert load(tmp_path).tokenize("202") == ["202"]
    assert load(tmp_path, fix_mistral_regex=True).tokenize("202") == ["2", "0", "2"]
    small.config(tmp_path, "PreTrainedTokenizerFast", fix_mistral_regex=True)
    assert load(tmp_path, fix_mistral_regex=False).tokenize("202") == ["202"]
    load(tmp_path).save_pretrained(tmp_path / "saved")
    assert load(tmp_path / "saved").tokenize("202") == ["2", "0", "2"]
    for model in ({"model_type": "qwen2", "transformers_version": "4.50.0"}, {"transformers_version": "5.0.0"}):
        small.write(tmp_path, "config.json", model)
        assert load(tmp_path).tokenize("202") == ["202"]
        with pytest.warns(AutotokWarning, match="fix_mistral_regex changes nothing"):
            assert load(tmp_path, fix_mistral_regex=True).tokenize("202") == ["202"]


def test_fix_mistral_regex_on_a_small_vocabulary_warns(described):
    small.write(described, "config.json", {})
    with pytest.warns(AutotokWarning, match="not a large byte-level vocabulary"):
        AutoTokenizer.from_pretrained(described, fix_mistral_regex=True)


def test_a_called_class_needs_no_readable_model_config(tmp_path):
    expected = BertTokenizer(small.wordpiece(tmp_path) / "vocab.txt").encode("the")
    (tmp_path / "config.json").write_text('{"model_type": "bert",}')
    assert BertTokenizer.from_pretrained(tmp_path).encode("the") == expected


@pytest.mark.parametrize(
    ("name", "advice"),
    [("do_lowercase", "Did you mean do_lower_case"), ("engine", "Remove it"), ("tokenizer_file", "")],
)
def test_update_settings_warns_of_what_nothing_uses(make, name, advice):
    tok = make("bert")
    tok.update_settings(do_lower_case=False, padding_side="left", image_token="<i>", extra_special_tokens={"m": "<m>"})
    with pytest.warns(AutotokWarning, match=f"does not use the argument {name}. {advice}") as caught:
        tok.update_settings(**{name: "x"})
    assert [warning.filename for warning in caught] == [__file__]


def test_a_mistaken_hub_argument_warns_and_is_not_kept(described, load, tmp_path):
    with pytest.warns(AutotokWarning, match="Did you mean token") as caught:
        tok = load(described, hf_token="secret", proxies={"https": "secret"})
    assert [warning.filename for warning in caught] == [load.__code__.co_filename]
    assert len(tok) == len(load(described))
    tok.save_pretrained(tmp_path / "saved")
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "saved").iterdir())


def test_transformers_5_keeps_legacy_in_tokenizer_json_only(make, load, tmp_path):
    for legacy in (False, True):
        tok = make("llama", legacy=legacy)
        tok.save_pretrained(saved := tmp_path / f"saved-{legacy}")
        scheme = "always" if legacy else "first"
        metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": False}
        edit(saved, "tokenizer.json", normalizer=None, pre_tokenizer=metaspace)
        small.config(saved, "LlamaTokenizer", backend="tokenizers")
        assert load(saved).tokenize("a</s>the")[2].startswith("▁") == legacy
        assert load(saved).encode("a</s>the") == tok.encode("a</s>the")


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_a_null_tokenizer_file_leaves_only_the_added_tokens_of_that_file(make, load, tmp_path, kind):
    tok = make(kind)
    tok.add_tokens(["<new>"])
    tok.save_pretrained(saved := tmp_path / "saved")
    edit(saved, "tokenizer.json", normalizer={"type": "Replace", "pattern": {"String": "river"}, "content": "hills"})
    edit(saved, "tokenizer_config.json", tokenizer_file=None, added_tokens_decoder=...)
    assert load(saved).encode("the river<new>") == tok.encode("the river<new>")


def test_stop_ids_are_not_given_without_the_models_own(make, load, tmp_path):
    expected = make("gpt2").encode("the")
    small.write(folder := tmp_path / "gpt2", "generation_config.json", '{"eos_token_id": [1, 2],}')
    assert load(folder).encode("the") == expected
    with pytest.raises(ConfigError, match=r"generation_config\.json: not valid JSON.*autotok_stop_ids"):
        _ = load(folder).stop_token_ids
    assert 2 in load(folder, autotok_stop_ids=[1, 2]).stop_token_ids
    load(folder).save_pretrained(folder)
    small.write(folder, "generation_config.json", {"eos_token_id": [1, 2]})
    assert 2 in load(folder).stop_token_ids
