"""Whole runs: several faults at once, hostile input, trees, single files and every class."""

import json
import shutil
from pathlib import Path

import pytest
import records
import small

import autotok
from autotok.errors import InputError, TokenizerNotFoundError
from autotok.registry import entries

CONFIGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json")
JUNK = {
    "binary": bytes(range(255, -1, -1)) * 4,
    "deep lists": b'{"a": ' + b"[" * 100_000,
    "deep objects": b'{"a":' * 200 + b"1" + b"}" * 200,
    "a long number": b'{"a": ' + b"9" * 10_000 + b"}",
    "no object": b"null",
}
WRONG_VALUES = [None, True, -1, 1e400, "", "\ud800", [], [[]], [None], {}, {"type": []}, {"content": {}}]


@pytest.mark.parametrize("config", CONFIGS)
def test_a_malformed_config_hides_no_damaged_merge(sample, config):
    folder = sample("gpt2").write(config, "{").append("merges.txt", "\nq z\n")
    assert folder.codes() == ["AT102", "AT106"]
    merge = next(finding for finding in folder.findings() if finding.code == "AT106")
    assert merge.line == len(small.lines("byte_level-merges.txt")) + 2


def test_a_damaged_vocabulary_hides_no_other_fault(sample):
    folder = sample("chat").edit("tokenizer.json", lambda d: d["model"]["merges"].append("q z"))
    folder.set("tokenizer.json", truncation={"max_length": 9}).template("\n{% if %}").config(padding_size="left")
    assert folder.codes() == ["AT106", "AT201", "AT205", "AT601"]
    assert folder.findings(select="AT601")[0].line == 2


def test_all_wrong_fields_are_reported_with_their_lines_and_the_rest_is_checked(sample):
    wrong = dict.fromkeys(("add_bos_token", "add_eos_token", "legacy", "do_lower_case", "strip_accents"), "yes")
    folder = sample("chat").config(**wrong, added_tokens_decoder={"600": {"content": "<|pad|>", "special": 1}})
    folder.set("tokenizer.json", decoder=None)
    lines = (folder.path / "tokenizer_config.json").read_text().splitlines()
    fields = folder.findings(select="wrong-field")
    assert [finding.field for finding in fields] == [*wrong, "added_tokens_decoder.600.special"]
    assert all(f'"{finding.field.split(".")[-1]}"' in lines[finding.line - 1] for finding in fields)
    assert "AT402" in folder.codes()


def test_a_syntax_error_has_its_line_and_column(sample):
    (finding,) = sample("bert").write("special_tokens_map.json", '{\n  "a": 1\n  "b": 2\n}').findings()
    assert (finding.line, finding.severity) == (3, "error")
    assert "column 3" in finding.message


@pytest.mark.parametrize("junk", [*JUNK, "a folder"])
@pytest.mark.parametrize("name", [*CONFIGS, "generation_config.json", "tokenizer.json", "vocab.json"])
def test_junk_is_an_error_on_that_file(sample, name, junk):
    folder = sample("gpt2").write(name, JUNK.get(junk, ""))
    if junk == "a folder":
        (folder.remove(name).path / name).mkdir()
    assert {(Path(finding.file).name, finding.severity) for finding in folder.findings()} == {(name, "error")}


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "config.json"])
def test_no_wrong_type_stops_a_check(sample, name):
    folder = sample("chat").config(chat_template=None, added_tokens_decoder=None).set("config.json", text_config={})
    healthy = json.loads((folder.path / name).read_bytes())
    for key in healthy:
        for value in WRONG_VALUES:
            findings = folder.write(name, json.dumps(healthy | {key: value})).findings(select="not-checked")
            assert findings == [], (key, value)


def test_tokenizer_json_is_parsed_once(sample, monkeypatch):
    folder, parsed, loads = sample("gpt2+json"), [], json.loads
    monkeypatch.setenv("AUTOTOK_NO_CACHE", "1")
    monkeypatch.setattr(json, "loads", lambda text, **options: parsed.append(text) or loads(text, **options))
    assert folder.findings() == []
    assert parsed.count((folder.path / "tokenizer.json").read_bytes()) == 1


def test_code_in_the_folder_is_not_run(sample):
    folder = sample("chat").config(tokenizer_class="Own", auto_map={"AutoTokenizer": ["own.Own", None]})
    folder.write("own.py", f"open({str(folder.path / 'ran')!r}, 'w')")
    assert [finding.code for finding in folder.findings()] == ["AT109"]
    assert not (folder.path / "ran").exists()


def test_a_missing_plugin_is_a_warning_that_says_what_to_install(sample, monkeypatch):
    monkeypatch.setattr(entries, "plugins", list)
    (finding,) = sample("bert").config(tokenizer_class="TapasTokenizer").findings()
    assert (finding.code, finding.severity) == ("AT108", "warning")
    assert "plugins/structured" in finding.message


def test_a_tree_is_searched(sample, tmp_path):
    for name in ("models/a", "models/a/checkpoint-1", "b", ".git/c", "env/lib/d"):
        sample("bert", name).config(padding_side=1)
    small.write(tmp_path, "env/pyvenv.cfg", "")
    small.write(tmp_path, "spelling/vocab.txt", "")
    folders = [Path(finding.file).parent.relative_to(tmp_path).as_posix() for finding in autotok.validate(tmp_path)]
    assert folders == ["b", "models/a", "models/a/checkpoint-1"]


def test_an_empty_folder_is_an_error_and_an_absent_one_raises(tmp_path):
    assert [finding.code for finding in autotok.validate(tmp_path)] == ["AT104"]
    with pytest.raises(TokenizerNotFoundError):
        autotok.validate(tmp_path / "absent")


def test_a_single_file_is_checked_without_its_neighbours(sample):
    folder = sample("chat").config(padding_side=1, pad_token="absent").write("added_tokens.json", {"a": "b"})
    folder.set("tokenizer.json", decoder=None).template("{{")
    expected = {"tokenizer_config.json": "AT103", "added_tokens.json": "AT103"}
    for name, code in (expected | {"tokenizer.json": "AT402", "chat_template.jinja": "AT601"}).items():
        path = folder.path / name
        assert [(finding.code, finding.file) for finding in autotok.validate(path)] == [(code, str(path))]


def test_a_single_file_is_not_blamed_for_what_its_neighbours_say(sample):
    folder = sample("bert").write("config.json", {"model_type": "bert", "max_position_embeddings": 512})
    assert autotok.validate(folder.path / "config.json") == autotok.validate(folder.path / "vocab.txt") == []


def test_both_halves_of_rag_are_checked_as_the_model_config_says(sample, tmp_path):
    sample("bert", "question_encoder_tokenizer").config(tokenizer_class=None)
    generator = sample("roberta", "generator_tokenizer").remove("tokenizer_config.json")
    halves = {"question_encoder": {"model_type": "dpr"}, "generator": {"model_type": "bart"}}
    small.write(tmp_path, "config.json", {"model_type": "rag", **halves})
    assert autotok.validate(tmp_path) == []
    generator.append("merges.txt", "q z\n")
    assert [finding.file for finding in autotok.validate(tmp_path)] == [str(generator.path / "merges.txt")]
    shutil.rmtree(generator.path)
    assert [finding.severity for finding in autotok.validate(tmp_path)] == ["error"]


def test_the_more_specific_selector_wins(sample):
    folder = sample("chat").config(padding_size=1, vocab_file="/a", pad_token="<|im_end|>")
    assert folder.codes(select="AT2") == ["AT201", "AT202"]
    assert folder.codes(ignore=["unknown-key", "at6"]) == ["AT202"]
    assert folder.codes(select="AT202,AT6", ignore="AT2") == ["AT202", "AT608"]
    with pytest.raises(InputError, match="AT9"):
        folder.codes(ignore="AT9")


@pytest.mark.parametrize("case", records.built_in_cases(), ids=lambda case: case.name)
def test_every_class_is_checked_without_a_false_error(case, tmp_path):
    findings = autotok.validate(case.write_folder(tmp_path))
    assert [finding for finding in findings if finding.severity == "error"] == []


@pytest.mark.hub
def test_a_hub_id():
    name = "sentence-transformers/all-mpnet-base-v2"
    findings = autotok.validate(name, select="AT205")  # its file has both truncation and padding
    assert [Path(finding.file) for finding in findings] == [Path(name, "tokenizer.json")] * 2
