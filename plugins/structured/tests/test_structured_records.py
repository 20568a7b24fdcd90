import pickle
import shutil
from pathlib import Path

import pytest
from records import cases_in, compare

pytestmark = [
    pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("cases.py")), ids=lambda case: case.name),
    pytest.mark.filterwarnings("ignore::autotok.errors.AutotokWarning"),
]


def test_class_agrees_with_its_reference(case, load, tmp_path):
    assert compare(case, load(case.write_folder(tmp_path))) == {}


def test_it_still_does_after_pickling_and_saving(case, load, tmp_path):
    pickled = pickle.dumps(load(case.write_folder(tmp_path / "first")))
    shutil.rmtree(tmp_path / "first")
    tok = pickle.loads(pickled)
    assert compare(case, tok) == {}
    tok.save_pretrained(tmp_path / "saved")
    assert compare(case, load(tmp_path / "saved")) == {}
