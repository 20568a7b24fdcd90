"""Saving keeps all that the tokenizer has, and all in the folder that the user did not ask to replace."""

import json

import pytest
import small

from autotok import AutotokWarning, BertTokenizer, PreTrainedTokenizer
from autotok.cli import main
from autotok.errors import InputError

TEMPLATE = "{{ messages[0].content }}{{ eos_token }}"


def facts(tok):
    columns = dict(tok("The river", "a <image>"))
    return type(tok), tok.special_tokens_map, tok.chat_template, tok.model_max_length, tok.padding_side, columns


@pytest.mark.parametrize("kind", ["bert", "gpt2", "llama"])
@pytest.mark.parametrize("way", ["command", "python"])
def test_one_file_saved_into_its_own_folder_loses_nothing(kind, way, make, load, tmp_path):
    tok, folder = make(kind, chat_template=TEMPLATE, model_max_length=77, padding_side="left"), tmp_path / "model"
    tok.add_special_tokens({"eos_token": "<end>", "image_token": "<image>", "additional_special_tokens": ["<more>"]})
    tok.save_pretrained(folder)
    names = {path.name for path in folder.iterdir()}
    if way == "command":
        assert main(["convert", str(folder / "tokenizer.json"), str(folder)]) == 0
    else:
        load(folder / "tokenizer.json").save_pretrained(folder)
    assert {path.name for path in folder.iterdir()} == names
    assert facts(load(folder)) == facts(tok)


def test_what_the_user_set_on_such_a_tokenizer_does_replace(make, load, tmp_path):
    make("bert", chat_template=TEMPLATE, model_max_length=77).save_pretrained(tmp_path / "model")
    BertTokenizer(tmp_path / "model" / "vocab.txt", model_max_length=9).save_pretrained(tmp_path / "model")
    assert (load(tmp_path / "model").model_max_length, load(tmp_path / "model").chat_template) == (9, TEMPLATE)


def test_a_template_that_was_removed_stays_removed(make, load, tmp_path):
    make("bert", chat_template=TEMPLATE).save_pretrained(tmp_path / "model")
    tok = load(tmp_path / "model")
    tok.chat_template = None
    tok.save_pretrained(tmp_path / "model")
    assert load(tmp_path / "model").chat_template is None


def test_another_tokenizer_s_chat_template_json_is_removed(make, load, tmp_path):
    small.write(tmp_path / "out", "chat_template.json", {"chat_template": TEMPLATE})
    make("bert").save_pretrained(tmp_path / "out")
    assert load(tmp_path / "out").chat_template is None


def test_a_processor_s_template_beside_our_own_stays(make, load, tmp_path):
    make("bert", chat_template=TEMPLATE).save_pretrained(tmp_path / "model")
    theirs = small.write(tmp_path / "model", "chat_template.json", {"chat_template": "with images"})
    load(tmp_path / "model").save_pretrained(tmp_path / "model")
    assert theirs.exists()


def test_a_set_and_a_list_of_templates_are_kept(make, load, tmp_path):
    tok = make("bert", never_split={"a-b"})
    tok.chat_template = [{"name": "default", "template": TEMPLATE}, {"name": "rag", "template": "x"}]
    tok.save_pretrained(tmp_path / "out")
    twin = load(tmp_path / "out")
    assert (twin.tokenize("a-b"), twin.chat_template) == (["[UNK]"], {"default": TEMPLATE, "rag": "x"})


@pytest.mark.filterwarnings("ignore:.*has no use for the argument")
def test_a_setting_that_json_cannot_hold_is_named(make, tmp_path):
    with pytest.warns(AutotokWarning, match="The setting helper is not saved"):
        make("bert", helper=object()).save_pretrained(tmp_path / "out")


@pytest.mark.parametrize("template", [TEMPLATE, {"default": TEMPLATE, "rag": "x"}])
def test_without_jinja_files_the_template_is_in_the_config(make, load, tmp_path, template):
    tok = make("bert", chat_template=template)
    tok.save_pretrained(tmp_path / "out")
    tok.save_pretrained(tmp_path / "out", save_jinja_files=False)
    assert not list((tmp_path / "out").rglob("*.jinja"))
    assert "chat_template" in json.loads((tmp_path / "out" / "tokenizer_config.json").read_bytes())
    assert load(tmp_path / "out").chat_template == template


def test_a_setting_that_is_put_back_to_its_default_replaces_too(make, load, tmp_path):
    make("bert", padding_side="left", truncation_side="left").save_pretrained(tmp_path / "model")
    load(tmp_path / "model" / "tokenizer.json", padding_side="right").save_pretrained(tmp_path / "model")
    twin = load(tmp_path / "model")
    assert (twin.padding_side, twin.truncation_side) == ("right", "left")


def test_a_side_in_tokenizer_json_does_not_replace_that_of_the_config(make, load, tmp_path):
    make("bert", truncation_side="right").save_pretrained(folder := tmp_path / "model")
    cutting = {"truncation": {"direction": "Left", "max_length": 9, "stride": 0}}
    load(
        small.write(folder, "tokenizer.json", json.loads((folder / "tokenizer.json").read_bytes()) | cutting)
    ).save_pretrained(folder)
    assert load(folder).truncation_side == "right"


def test_a_vocabulary_that_was_trained_again_does_not_take_the_tokens_of_the_last_run(load, tmp_path):
    for words in (["<unk>", "<old>", "a", "b"], ["<unk>", "a", "b", "c"]):
        model = {"type": "WordLevel", "unk_token": "<unk>", "vocab": {word: at for at, word in enumerate(words)}}
        file = small.write(tmp_path, "tokenizer.json", {"model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}})
        roles = {"unk_token": "<unk>"} | ({"pad_token": "<old>"} if "<old>" in words else {})
        PreTrainedTokenizer(tokenizer_file=file, **roles).save_pretrained(tmp_path)
    twin = load(tmp_path)
    assert (twin.convert_ids_to_tokens(range(len(twin))), twin.pad_token) == (words, None)


def test_a_setting_that_the_class_reads_is_not_left_out(tmp_path):
    class Folding(BertTokenizer):
        def __init__(self, vocab_file, fold=None, **settings):
            super().__init__(vocab_file, fold=fold, **settings)

    tok = Folding.from_pretrained(small.wordpiece(tmp_path), fold=str.lower)
    with pytest.raises(InputError, match="The setting fold cannot be saved"):
        tok.save_pretrained(tmp_path / "out")
    del tok.init_kwargs["fold"]
    assert tok.save_pretrained(tmp_path / "out")


def test_added_tokens_json_is_kept_up_to_date(make, load, tmp_path):
    size, folder = len(make("bert")), tmp_path / "bert"
    file = small.write(folder, "added_tokens.json", {"<old>": size})
    tok = load(folder)
    tok.add_tokens(["<new>"])
    tok.save_pretrained(folder)
    assert json.loads(file.read_bytes()) == {"<old>": size, "<new>": size + 1}
    make("gpt2").save_pretrained(folder)
    assert json.loads(file.read_bytes()) == {}


@pytest.mark.parametrize("own", [None, TEMPLATE])
@pytest.mark.parametrize("name", ["chat_template.json", "chat_template.jinja"])
def test_a_processors_template_stays_and_is_not_taken_for_ours(make, load, tmp_path, name, own):
    folder = tmp_path / "model"
    small.write(folder, "processor_config.json", {})
    file = small.write(folder, name, {"chat_template": "images"} if name.endswith(".json") else "images")
    before = file.read_bytes()
    make("bert", chat_template=own).save_pretrained(folder, save_jinja_files=False)
    assert (file.read_bytes(), load(folder).chat_template) == (before, own)
    small.write(folder, "chat_template.jinja", "a later one")
    assert load(folder).chat_template == "a later one"
