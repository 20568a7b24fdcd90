import dataclasses
import json

import pytest
from records import built_in_cases, compare


@pytest.mark.parametrize("case", built_in_cases(), ids=lambda case: case.name)
def test_class_agrees_with_its_reference(case, load, tmp_path):
    assert compare(case, load(case.write_folder(tmp_path))) == {}


def test_the_other_class_s_answer_is_wrong(load, tmp_path):
    """MPNet's slow class in transformers gives zeros for the type ids of a pair, and its fast one does not."""
    case = next(case for case in built_in_cases() if case.name == "mpnet")
    zeros = json.loads(case.record.read_bytes())["pair types"]["slow"]
    zeroed = dataclasses.replace(case, calls=lambda tok: case.calls(tok) | {"pair types": lambda: zeros})
    assert set(zeros) == {0}
    assert list(compare(zeroed, load(case.write_folder(tmp_path)))) == ["pair types"]
