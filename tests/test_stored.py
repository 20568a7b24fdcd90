"""Pickles and saved folders of every released layout still open. tools/store_samples.py writes the archives."""

import json
import pickle
import pkgutil
import shutil
from pathlib import Path

import pytest

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.zip"))
CLASSES = {"bert": "Bert", "roberta": "Roberta", "llama": "Llama", "ranks": "Llama"}


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem, scope="module")
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(request.param, folder)
    return folder


@pytest.mark.parametrize("kind", CLASSES)
def test_a_pickle_and_a_folder_open_whole(stored, kind, load, use_fast):
    expected = json.loads((stored / kind / "expected.json").read_bytes())
    pickled = (stored / kind / ("fast.pickle" if use_fast else "slow.pickle")).read_bytes()
    for tok in (pickle.loads(pickled), load(stored / kind / "saved")):
        assert type(tok).__name__ == f"{CLASSES[kind]}Tokenizer{'Fast' * use_fast}"
        assert tok.encode(expected["text"]) == expected["ids"]
        assert tok.encode("Hello", "world") == expected["pair"]
        assert (tok.padding_side, tok.model_max_length) == ("left", 99)
        assert "<image>" in tok.all_special_tokens
        assert tok.apply_chat_template([{"role": "user", "content": "Hi"}], tokenize=False) == "Hi!"


@pytest.mark.parametrize("kind", CLASSES)
def test_a_pickled_encoding_keeps_its_look_ups(stored, kind):
    expected = json.loads((stored / kind / "expected.json").read_bytes())
    encoding = pickle.loads((stored / kind / "encoding.pickle").read_bytes())
    assert encoding.input_ids == expected["ids"]
    assert encoding.tokens()[encoding.char_to_token(expected["text"].index("<image>"))] == "<image>"


def test_classes_stay_where_pickles_look_for_them(stored):
    for name in (stored / "classes.txt").read_text().split():
        assert isinstance(pkgutil.resolve_name(name), type), name
