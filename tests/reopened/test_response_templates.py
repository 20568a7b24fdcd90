"""The real parser of transformers 5 reads replies with the template that `convert --response-template` saves."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from chat.test_derived_replies import STYLES
from chat.test_published_templates import templates  # noqa: F401
from reopened.test_reopened import PYTHONS
from template_checks import tokenizer_for
from template_checks.replies import HISTORIES, parts, trials

from autotok.cli import main

# These write values in Python's spelling, or strings without escapes.
REFUSED = {"typed tags", "own quotes", "unescaped keywords", "lfm2_2_5", "lfm2_2_5_v2", "lfm2_2_5_vl_v2"}


@pytest.fixture(scope="module")
def python():
    for path in PYTHONS:
        ask = [path, "-c", "from importlib.metadata import version; print(version('transformers'))"]
        if subprocess.check_output(ask, text=True).startswith("5."):
            return path
    pytest.skip("TRANSFORMERS_PYTHONS has no Python with transformers 5")


def converted(name, template, folder):
    tokenizer = tokenizer_for(template)[0]
    tokenizer.save_pretrained(folder / "source" / name)
    status = main(["convert", str(folder / "source" / name), str(folder / name), "--response-template"])
    assert bool(status) == (name in REFUSED) != (folder / name).exists(), name
    return None if status else tokenizer


def assert_servers_take(template):
    """What `validate_response_template_for_serving` demands in vLLM 0.36 and SGLang 1.0."""
    fields = dict(template["fields"])
    assert template["defaults"].keys() == {"role"}
    assert fields.pop("tool_calls", {"open": ""}).keys() & {"open", "open_pattern"}
    assert fields.keys() - {"content"} in (set(), {"thinking"}, {"reasoning_content"})
    for field in fields.values():
        assert (field.get("content", "text"), field.get("transform"), field.get("join", "")) == ("text", None, "")


def check(python, named_templates, folder):
    cases, expected = [], []
    for name, template in named_templates:
        if tokenizer := converted(name, template, folder):
            assert_servers_take(json.loads((folder / name / "tokenizer_config.json").read_bytes())["response_template"])
            for _, trial, (prompt, text, stop, written) in trials(tokenizer, 16):
                # With bare keys, transformers refuses a hyphen in one, and it refuses Python's None.
                if trial.history is not HISTORIES[-1] and "file-path:" not in text and ":None" not in text:
                    cases.append([str(folder / name), prompt, text + stop, trial.tools])
                    expected.append(written)
    (folder / "cases.json").write_text(json.dumps(cases), encoding="utf-8")
    command = [python, Path(__file__).with_name("reply_reader.py"), folder / "cases.json"]
    messages = json.loads(subprocess.check_output(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}))
    assert len(messages) > 3 * len(named_templates)
    got, wanted = json.loads(json.dumps([list(map(parts, messages)), expected]))
    assert [(case[0], case[2], a) for case, a, b in zip(cases, got, wanted, strict=True) if a != b] == []


def test_each_style_of_call(python, tmp_path):
    check(python, list(STYLES.items()), tmp_path)


@pytest.mark.hub
def test_the_published_templates(python, templates, tmp_path):  # noqa: F811
    check(python, templates, tmp_path)
