"""validate --baseline reports what a fine-tune has and its base model lacks."""

import json
import shutil

import pytest

import autotok

MODEL, GENERATION, JINJA = "config.json", "generation_config.json", "chat_template.jinja"
NO_PROMPT = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"


@pytest.fixture
def flawed(sample):
    """A folder with the warnings AT503, AT603 and AT608."""
    return lambda name: (
        sample("chat", name).config(pad_token="<|im_end|>").template(NO_PROMPT).set(MODEL, pad_token_id=0)
    )


def new(command, *words):
    return [(found["file"], found["code"]) for found in json.loads(command("validate", *words, "--format=json")[1])]


def test_an_untouched_fine_tune_passes(command, flawed):
    flawed("base"), flawed("tuned")
    assert command("validate", "tuned", "--strict")[0] == 1
    passed = "No new findings. Not shown: 3 warnings that the baseline has too.\n"
    assert command("validate", "tuned", "--strict", "--baseline", "base") == (0, passed)


def test_saving_again_makes_nothing_new(flawed):
    base, tuned = flawed("base").remove(JINJA).config(chat_template=NO_PROMPT), flawed("tuned")
    tuned.edit("tokenizer_config.json", lambda config: config.pop("pad_token"))
    tuned.write("special_tokens_map.json", {"pad_token": "<|im_end|>"})
    assert tuned.codes() == ["AT503", "AT603", "AT608"]
    assert tuned.findings(baseline=base.path) == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda f: f.config(padding_size="left"), ("tuned/tokenizer_config.json", "AT201")),
        (lambda f: f.set(MODEL, pad_token_id=1), (f"tuned/{MODEL}", "AT503")),
        (lambda f: f.set(GENERATION, pad_token_id=0), (f"tuned/{GENERATION}", "AT503")),
        (lambda f: f.set(GENERATION, pad_token_id=0).set(MODEL, pad_token_id=602), (f"tuned/{GENERATION}", "AT503")),
    ],
    ids=["another check", "another value", "one more file", "another file"],
)
def test_what_the_base_lacks_is_reported(command, flawed, change, expected):
    flawed("base"), change(flawed("tuned"))
    assert new(command, "tuned", "--baseline", "base") == [expected]
    assert command("validate", "tuned", "--strict", "--baseline", "base")[0] == 1


def test_one_base_serves_every_checkpoint(command, flawed):
    flawed("base"), flawed("run/checkpoint-1"), flawed("run/checkpoint-2").config(padding_size=1)
    assert new(command, "run", "--baseline", "base") == [("run/checkpoint-2/tokenizer_config.json", "AT201")]


def test_two_trees_are_compared_place_by_place(command, sample, tmp_path):
    sample("chat", "old/a").config(padding_size=1), sample("chat", "old/b")
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    shutil.copytree(tmp_path / "old/a", tmp_path / "new/b", dirs_exist_ok=True)
    shutil.copytree(tmp_path / "old/a", tmp_path / "new/c")
    assert new(command, "new", "--baseline", "old") == [(f"new/{n}/tokenizer_config.json", "AT201") for n in "bc"]


def test_single_files_and_unknown_classes(sample):
    base, tuned = (sample("llama", name).config(tokenizer_class="Own", auto_map={}, padding_size=1) for name in "ab")
    assert tuned.codes() == ["AT108", "AT201"]
    assert tuned.findings(baseline=base.path) == []
    assert autotok.validate(tuned.path / "tokenizer_config.json", baseline=base.path / "tokenizer_config.json") == []


def test_a_baseline_that_leads_nowhere_is_a_wrong_call(command, sample):
    sample("chat")
    assert [command("validate", "chat", "--baseline", base)[0] for base in ("./absent", "")] == [2, 2]
