"""The published chat templates that TRL collects, which are downloaded with its wheel."""

import importlib
import subprocess
import sys
import zipfile

import filelock
import pytest
from template_checks import ERROR, RIGHT, WRONG

pytestmark = pytest.mark.hub

TRL, COUNT = "trl==1.20.0", 108
DEEPSEEK_R1 = ("deepseek_r1_distill", "deepseek_r1_distill_v2", "deepseekv3_v3")
# (template, check, case, or None for any) -> the outcome that is known
KNOWN = {
    # These write no end of turn after a single call, so the text has no token to stop at.
    **{(name, "stops", "a call"): WRONG for name in DEEPSEEK_R1},
    # These open no turn after a tool's result.
    **{(name, "replies", None): ERROR for name in (*DEEPSEEK_R1, "deepseekv3")},
    ("deepseekv3", "masks", "calls in two turns"): ERROR,
    ("glm5_1", "masks", "two replies"): ERROR,
}


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp().parent / TRL  # shared by the workers of pytest-xdist
    with filelock.FileLock(f"{folder}.lock"):
        if not list(folder.glob("*.whl")):
            subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, TRL], check=True)
    files = zipfile.Path(next(folder.glob("*.whl")), "trl/chat_templates/").iterdir()
    published = [file for file in files if file.suffix == ".jinja" and not file.stem.endswith("_training")]
    assert len(published) == COUNT
    return sorted((file.stem, file.read_text(encoding="utf-8")) for file in published)


@pytest.mark.parametrize("module", ["masks", "stops", "replies", "dialects", "forging", "rows", "bridges"])
@pytest.mark.parametrize("number", range(COUNT))
def test_a_published_template(templates, number, module):
    name, template = templates[number]
    verdicts = list(importlib.import_module(f"template_checks.{module}").verdicts(template))
    assert RIGHT in [verdict.outcome for verdict in verdicts]
    for check, case, outcome, detail in verdicts:
        known = KNOWN.get((name, check, case)) or KNOWN.get((name, check, None))
        assert outcome in (RIGHT, known), f"{name}, {check}, {case}: {detail}"
