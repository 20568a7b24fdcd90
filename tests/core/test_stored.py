"""Pickles and saved folders of every released layout still open. tools/store_samples.py writes the archives."""

import copy
import json
import pickle
import pkgutil
import zipfile
from pathlib import Path

import pytest
from stored import classes
from stored.samples import SAMPLES

from autotok import PreTrainedTokenizer

ARCHIVES = [zipfile.Path(path) for path in sorted((Path(__file__).parents[1] / "stored").glob("*.zip"))]
STORED = [folder for archive in ARCHIVES for folder in archive.iterdir() if folder.is_dir()]


def archive_name(path):
    return Path(path.root.filename).stem


@pytest.fixture(params=STORED, ids=lambda folder: f"{archive_name(folder)}-{folder.name}", scope="module")
def stored(request, tmp_path_factory):
    """The unpacked folder of one sample."""
    folder, archive = tmp_path_factory.mktemp("stored"), request.param.root
    archive.extractall(folder, [name for name in archive.namelist() if name.startswith(request.param.at)])
    return folder / request.param.name


@pytest.fixture
def sample(stored):
    return SAMPLES[stored.name]


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


@pytest.fixture
def reopen(sample, load):
    return getattr(classes, sample.name).from_pretrained if sample.own_class else load


@pytest.fixture
def unpickled(stored, sample, use_fast):
    return pickle.loads((stored / ("fast.pickle" if use_fast and not sample.own_class else "slow.pickle")).read_bytes())


def test_a_pickle_and_a_folder_open_whole(stored, sample, expected, unpickled, reopen, use_fast):
    fast = use_fast and not sample.own_class
    for tok in (unpickled, reopen(stored / "saved")):
        assert tok.is_fast == fast
        assert fast or isinstance(tok, PreTrainedTokenizer)
        if sample.name:
            assert type(tok).__name__ == sample.name + "Fast" * fast
        assert sample.results(tok) == expected
        assert (tok.padding_side, tok.model_max_length) == ("left", 99)
        assert "<image>" in tok.all_special_tokens
        assert tok.apply_chat_template([{"role": "user", "content": "Hi"}], tokenize=False) == "Hi!"


def test_an_unpickled_tokenizer_is_copied_saved_and_edited(sample, expected, unpickled, reopen, tmp_path):
    unpickled.save_pretrained(tmp_path)
    for twin in (copy.deepcopy(unpickled), pickle.loads(pickle.dumps(unpickled)), reopen(tmp_path)):
        assert sample.results(twin) == expected
    next_id = len(unpickled)
    unpickled.add_tokens("xyzzy")
    assert unpickled.encode("xyzzy", add_special_tokens=False) == [next_id]
    assert sample.results(unpickled) == expected


def test_a_pickled_encoding_keeps_its_look_ups(stored, expected):
    encoding = pickle.loads((stored / "encoding.pickle").read_bytes())
    assert encoding.input_ids == expected["ids"]
    assert encoding.tokens()[encoding.char_to_token(expected["text"].index("<image>"))] == "<image>"


@pytest.mark.parametrize("archive", ARCHIVES, ids=archive_name)
def test_classes_stay_where_pickles_look_for_them(archive):
    for name in (archive / "classes.txt").read_text().split():
        assert isinstance(pkgutil.resolve_name(name), type), name
