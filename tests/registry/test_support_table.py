import runpy

from records import ROOT

TOOL = runpy.run_path(str(ROOT / "tools" / "support_table.py"))


def test_the_page_is_current():
    assert TOOL["PAGE"].read_text(encoding="utf-8") == TOOL["page"](), "Run python tools/support_table.py"


def test_every_model_type_has_a_recorded_case():
    rows = TOOL["rows"]()
    assert len(rows) > 300
    assert [model_type for model_type, row in rows.items() if TOOL["checked_on"](model_type, row) == "nothing"] == []
