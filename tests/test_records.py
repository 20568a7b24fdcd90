import pytest
from records import built_in_cases, compare


@pytest.mark.parametrize("case", built_in_cases(), ids=lambda case: case.name)
def test_class_agrees_with_its_reference(case, load, tmp_path):
    assert compare(case, load(case.write_folder(tmp_path))) == {}
