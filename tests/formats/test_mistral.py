"""Mistral's own files, against mistral-common."""

import pickle
import shutil
from importlib.resources import files

import pytest
import small
import small_tekken
from mistral_common.tokens.tokenizers.sentencepiece import SentencePieceTokenizer
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from oracle import random_texts

from autotok import AutoTokenizer
from autotok.errors import FormatError

PUBLISHED = files("mistral_common") / "data"
TEXTS = ["", " ", " a", *random_texts(150, anything=0)]
MARKED = ["[INST] a [/INST]b</s>", "<s><s> x<unk>", "[REF]1[/REF] [REFERENCE_DOC_3]y"]


def check(tok, reference):
    expected = [reference.encode(text, bos=True, eos=False) for text in TEXTS]
    assert tok(TEXTS)["input_ids"] == expected
    assert tok.batch_decode(expected, skip_special_tokens=True) == list(map(reference.decode, expected))
    for text in MARKED:
        assert tok.encode(text) == reference.encode(text, bos=True, eos=False)
    assert (len(tok), tok.bos_token_id, tok.eos_token_id) == (reference.n_words, reference.bos_id, reference.eos_id)
    assert (tok.unk_token_id, tok.pad_token_id) == (
        reference.unk_id,
        reference.pad_id if reference.pad_id > 0 else None,
    )


def instruction(reference, text):
    opening, closing = map(reference.get_special_token, ("[INST]", "[/INST]"))
    return [reference.bos_id, opening, *reference.encode(text, bos=False, eos=False), closing]


@pytest.mark.parametrize("version", ["v3", "v13"])
def test_tekken(load, tmp_path, version):
    file = small.write(tmp_path, "tekken.json", small_tekken.content(version))
    tok, reference = load(tmp_path), Tekkenizer.from_file(file)
    check(tok, reference)
    assert tok.convert_ids_to_tokens(list(range(30))) == list(map(reference.id_to_piece, range(30)))
    assert tok.encode("[INST]Hello world[/INST]", split_special_tokens=False) == instruction(reference, "Hello world")


def test_the_published_tekken_file():
    file = PUBLISHED / "tekken_240911.json"
    check(AutoTokenizer.from_pretrained(file), Tekkenizer.from_file(file))


@pytest.mark.parametrize("name", ["tokenizer.model.v1", "mistral_instruct_tokenizer_241114.model.v7"])
def test_a_published_sentencepiece_model(load, tmp_path, name):
    file = shutil.copy(PUBLISHED / name, tmp_path / f"tokenizer.model.{name[-2:]}")
    tok, reference = load(tmp_path), SentencePieceTokenizer(file)
    check(tok, reference)
    if name.endswith("v7"):
        assert tok.encode("[INST]Hello world[/INST]", split_special_tokens=False) == instruction(
            reference, "Hello world"
        )


@pytest.mark.parametrize("name", [None, "LlamaTokenizer", "MistralCommonTokenizer", "MistralCommonBackend"])
def test_beside_the_configs_of_a_model(load, tmp_path, name):
    file = small.write(tmp_path, "tekken.json", small_tekken.content())
    small.write(tmp_path, "config.json", {"model_type": "mistral"})
    small.write(tmp_path, "tokenizer_config.json", {"tokenizer_class": name})
    check(load(tmp_path), Tekkenizer.from_file(file))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["MistralCommonTokenizer", "MistralCommonBackend"])
def test_the_classes_of_mistral_common_take_its_file_and_no_token_from_text(load, tmp_path, name):
    reference = Tekkenizer.from_file(small.write(small.config(tmp_path, name), "tekken.json", small_tekken.content()))
    shutil.copy(small.EXAMPLE / "tokenizer.json", tmp_path)
    expected = [reference.encode(text, bos=True, eos=False) for text in MARKED]
    assert load(tmp_path)(MARKED)["input_ids"] == expected
    for saved in (tmp_path / "saved", tmp_path):
        load(tmp_path).save_pretrained(saved)
        assert load(saved)(MARKED)["input_ids"] == expected


def test_tekken_comes_before_gguf_files(load, tmp_path):
    file = small.write(tmp_path, "tekken.json", small_tekken.content())
    small.write(tmp_path, "a.gguf", ""), small.write(tmp_path, "b.gguf", "")
    assert load(tmp_path).encode("Hello") == Tekkenizer.from_file(file).encode("Hello", bos=True, eos=False)


def test_tokenizer_json_comes_first_unless_the_file_is_named(load, tmp_path):
    file = small.write(tmp_path, "tekken.json", small_tekken.content())
    shutil.copy(small.EXAMPLE / "tokenizer.json", tmp_path)
    assert load(tmp_path).encode("Hello") == load(small.EXAMPLE).encode("Hello")
    assert load(file).encode("Hello") == Tekkenizer.from_file(file).encode("Hello", bos=True, eos=False)


def test_a_similar_name_is_not_taken_for_mistrals(load, tmp_path):
    file = shutil.copy(small.EXAMPLE / "tokenizer.json", tmp_path / "tekken-converted.json")
    assert load(file).tokenize("Hello world") == ["Hello", "Ġworld"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c | {"special_tokens": None}, "must list its special_tokens"),
        (lambda c: c | {"vocab": c["vocab"][:300]}, "its config asks for"),
        (lambda c: c | {"vocab": c["vocab"][1:]}, r"vocab\.0: expected the rank 0"),
        (lambda c: c | {"vocab": [{"rank": 0, "token_bytes": "?"}, *c["vocab"][1:]]}, "not base64"),
        (lambda _: small_tekken.content(default_num_special_tokens=10**9), "above the limit of 65,536"),
        (lambda _: small_tekken.content(default_num_special_tokens=3), "not 3 different ones"),
        (lambda _: small_tekken.content(pattern="(a"), "does not compile"),
    ],
)
def test_a_damaged_tekken_file(load, tmp_path, change, cause):
    small.write(tmp_path, "tekken.json", change(small_tekken.content()))
    with pytest.raises(FormatError, match=rf"tekken\.json.*{cause}"):
        load(tmp_path)


def own_file(folder, name):
    """A file of that name, and mistral-common's tokenizer for it."""
    if name.endswith(".json"):
        return Tekkenizer.from_file(small.write(folder, name, small_tekken.content("v13")))
    return SentencePieceTokenizer(shutil.copy(PUBLISHED / "mistral_instruct_tokenizer_240323.model.v3", folder / name))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "version"), [("m.model.v3", "v3"), ("tekken_v13.json", "v13"), ("my-tekken.json", "v13")]
)
def test_each_name_that_mistral_common_takes_also_after_saving(load, tmp_path, name, version):
    reference, texts = own_file(tmp_path, name), ["Hello", *MARKED]
    tok = load(tmp_path / name)
    tok.save_pretrained(tmp_path / "saved")
    for twin in (tok, load(tmp_path), load(tmp_path / "saved"), pickle.loads(pickle.dumps(tok))):
        assert twin(texts)["input_ids"] == [reference.encode(text, bos=True, eos=False) for text in texts]
        assert (twin.chat_format, twin.chat_format_settings["version"]) == ("mistral", version)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [{}, {"model_type": "mistral"}])
@pytest.mark.parametrize("name", ["tekken.json", "tokenizer.model.v3"])
def test_mistrals_file_outranks_a_tokenizer_model(load, tmp_path, name, model):
    reference = own_file(small.sentencepiece(tmp_path, "tokenizer.model", "bpe"), name)
    small.write(tmp_path, "config.json", model)
    assert load(tmp_path).encode("Hello") == reference.encode("Hello", bos=True, eos=False)


def test_a_chat_template_still_writes_control_tokens(load, tmp_path):
    reference = own_file(tmp_path, "tekken.json")
    tok = load(tmp_path, chat_template="<s>[INST]{{ messages[0].content }}[/INST]")
    ids = tok.apply_chat_template([{"role": "user", "content": "Hello world"}], return_dict=False)
    assert ids == instruction(reference, "Hello world")
