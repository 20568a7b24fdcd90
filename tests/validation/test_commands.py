"""autotok validate, diff and schema, and the files that are generated from the code."""

import json
import re
import runpy

import pytest
import small
from records import ROOT

import autotok

HOSTILE = "\n::error::x\r\x1b[2J\x9b##[group]%0A\u2028"


def test_exit_status(command, sample):
    folder = sample("chat")
    assert command("validate", "chat", "--strict") == (0, "All checks passed.\n")
    assert command("validate", "chat", "--format", "json") == (0, "[]\n")
    folder.config(bos_token="<|im_start|>", pad_token="<|im_end|>")
    assert [command("validate", "chat", *more)[0] for more in ([], ["--strict"])] == [0, 1]
    folder.config(padding_side=1)
    assert [command("validate", "chat", *more)[0] for more in ([], ["--ignore", "AT103"])] == [1, 0]
    for wrong in ([], ["./absent"], ["chat", "--select", "nothing"], ["chat", "--format", "xml"]):
        assert command("validate", *wrong)[0] == 2


def test_the_formats(command, sample):
    sample("bert", "a, b").write("special_tokens_map.json", '{\n"pad_token": 1}')
    message, fix = "expected a string or a token object, found 1", "Correct the value or remove it."
    file = "a, b/special_tokens_map.json"
    text, listed, github, sarif = (
        command("validate", "a, b", "--format", f)[1] for f in ("text", "json", "github", "sarif")
    )
    assert text == f"{file}\n  line 2: error AT103 pad_token: {message}\n    fix: {fix}\n\nFound 1 error.\n"
    fields = {"file": file, "line": 2, "field": "pad_token", "message": message, "fix": fix}
    assert json.loads(listed) == [{"code": "AT103", "name": "wrong-field", "severity": "error", **fields}]
    assert github.startswith("::error title=AT103 wrong-field,file=a%2C b/special_tokens_map.json,line=2::")
    (run,) = json.loads(sarif)["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "AT103"
    place = {"artifactLocation": {"uri": "a%2C%20b/special_tokens_map.json"}, "region": {"startLine": 2}}
    assert (result["level"], result["locations"]) == ("error", [{"physicalLocation": place}])


def test_text_is_grouped_by_file_and_wraps_between_words(command, sample, monkeypatch):
    spaced = "/a  path with some  spaces"
    sample("chat").config(padding_size=1, vocab_file=spaced).set("tokenizer.json", truncation={"max_length": 8})
    wide = command("validate", "chat")[1]
    for width in range(40, 70):
        monkeypatch.setenv("COLUMNS", str(width))
        narrow = command("validate", "chat")[1]
        assert narrow.split() == wide.split()
        assert max(map(len, narrow.splitlines())) <= width
        assert repr(spaced) in narrow
    headings = [line for line in wide.splitlines() if line[:1].strip()]
    assert headings == ["chat/tokenizer.json", "chat/tokenizer_config.json", "Found 3 warnings."]


def test_sarif_doubles_braces(command, sample):
    sample("chat").config(vocab_file="/{0}")
    (run,) = json.loads(command("validate", "chat", "--format", "sarif")[1])["runs"]
    assert "'/{{0}}'" in run["results"][0]["message"]["text"]
    (rule,) = (rule for rule in run["tool"]["driver"]["rules"] if rule["id"] == "AT603")
    assert "`{{% if add_generation_prompt %}}`" in rule["help"]["text"]


@pytest.mark.parametrize("form", ["text", "json", "github", "sarif"])
def test_text_from_the_folder_stays_text(command, sample, form):
    folder = sample("chat").write("added_tokens.json", {HOSTILE: "x"}).config(vocab_file=f"/{HOSTILE}")
    folder.template(f"{{{{ {json.dumps(HOSTILE)} | unheard }}}}")
    output = command("validate", "chat", "--format", form)[1]
    assert "group" in output
    if form == "github":
        output, count = re.subn(r"(?m)^::(error|warning) title=[^:]*::", "", output)
        assert count == len(output.splitlines()) == 3
    assert not re.search(r"::|##\[|[^\n -~]", output)
    if form == "json":
        assert HOSTILE in [finding["field"] for finding in json.loads(output)]


def test_settings_from_pyproject(command, sample, tmp_path):
    sample("chat").config(padding_size=1, vocab_file="/a", pad_token="<|im_end|>")

    def codes(*more):
        return sorted(found["code"] for found in json.loads(command("validate", "chat", "--format=json", *more)[1]))

    small.write(tmp_path, "pyproject.toml", '[tool.autotok]\nselect = ["AT2"]\nignore = ["unknown-key"]')
    assert (codes(), codes("--ignore", "AT202"), codes("--select", "AT201,AT6")) == (["AT202"], [], ["AT201", "AT608"])
    for wrong in ("[tool", '[tool.autotok]\nignroe = ["AT2"]', "[tool]\nautotok = 1"):
        small.write(tmp_path, "pyproject.toml", wrong)
        status, output = command("validate", "chat")
        assert (status, "pyproject.toml" in output) == (2, True)


@pytest.mark.parametrize("kind", small.KINDS)
def test_a_saved_copy_behaves_the_same(command, sample, tmp_path, kind):
    autotok.AutoTokenizer.from_pretrained(sample(kind).path).save_pretrained(tmp_path / "copy")
    assert command("diff", kind, kind) == (0, "No differences.\n")
    status, output = command("diff", kind, "copy")
    assert status == 0, output


@pytest.mark.parametrize(
    ("kind", "change", "expected"),
    [
        ("bert", lambda f: f.append("vocab.txt", "zebra\n"), "vocabulary: 1 added: 'zebra'"),
        ("bert", lambda f: f.config(do_lower_case=True), "BertNormalizer.lowercase: False -> True"),
        ("bert", lambda f: f.config(do_lower_case=True), "ids: 'Hello world' differs from token 2 on"),
        ("bert", lambda f: f.config(padding_side="left"), "settings: padding_side: 'right' -> 'left'"),
        ("llama", lambda f: f.config(add_bos_token=False), "template: single: <s>(1) A -> A"),
        ("chat", lambda f: f.config(pad_token="<|im_end|>"), "pad_token: '<|pad|>' -> '<|im_end|>'"),
        ("chat", lambda f: f.replace("chat_template.jinja", "message.role", "'bot'"), "'default' changed"),
        ("chat", lambda f: f.edit("tokenizer.json", lambda d: d["model"]["merges"].pop()), "ids: "),
        ("chat", lambda f: f.edit("tokenizer.json", lambda d: d["added_tokens"][0].update(lstrip=True)), "ids: "),
        ("chat", lambda f: f.set("tokenizer.json", decoder=None), "decoding: "),
    ],
)  # fmt: skip
def test_diff_tells_what_changed(command, sample, kind, change, expected):
    sample(kind, "a"), change(sample(kind, "b"))
    status, output = command("diff", "a", "b")
    assert (status, expected in output) == (1, True), output
    assert json.loads(command("diff", "a", "b", "--json")[1])["differs"] is True


def test_diff_compares_both_halves_of_rag(command, sample, tmp_path):
    for name in "ab":
        sample("bert", f"{name}/question_encoder_tokenizer")
        generator = sample("roberta", f"{name}/generator_tokenizer")
        small.config(tmp_path / name, "RagTokenizer")
    assert command("diff", "a", "b")[0] == 0
    generator.config(model_max_length=8)
    assert command("diff", "a", "b")[1].startswith("generator settings: model_max_length: None -> 8\n")
    assert command("diff", "a", generator.path)[0] == 1


def test_diff_tries_the_given_texts(command, sample, tmp_path):
    rare = {"type": "Replace", "pattern": {"String": "zebra"}, "content": "horse"}
    sample("chat", "a"), sample("chat", "b").set("tokenizer.json", normalizer=rare)
    assert command("diff", "a", "b")[0] == 0
    for name, content in (("texts.txt", "\ufeffone\r\na zebra\r\nzebras"), ("texts.jsonl", '"x"\n{"text": "a zebra"}')):
        status, output = command("diff", "a", "b", "--texts", small.write(tmp_path, name, content))
        assert (status, "ids: 'a zebra'" in output) == (1, True)
    assert command("diff", "a", "b", "--texts", small.write(tmp_path, "texts.jsonl", "1"))[0] == 2
    assert command("diff", "a", "./absent")[0] == 2


@pytest.mark.parametrize("name", ["tokenizer_config", "special_tokens_map", "added_tokens"])
def test_the_schemas_are_current(command, name):
    kept = json.loads((ROOT / "configs" / f"{name}.schema.json").read_bytes())
    assert json.loads(command("schema", name)[1]) == kept, "Run: autotok schema --out configs"


def test_the_samples_validate(command):
    assert command("validate", "--strict", *(ROOT / "configs/samples").glob("*.json")) == (0, "All checks passed.\n")


def test_the_page_of_checks_is_current():
    tool = runpy.run_path(str(ROOT / "tools/checks_page.py"))
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "Run: python tools/checks_page.py"
