import json
import shutil
from pathlib import Path

import pytest
import small

import autotok


class Sample:
    """A healthy folder, and ways to damage it."""

    def __init__(self, path, kind):
        self.path = Path(path)
        if kind == "chat":
            shutil.copytree(small.EXAMPLE, path)
            model = {"architectures": ["LlamaForCausalLM"], "vocab_size": 640, "eos_token_id": 602}
            self.write("config.json", model).write("generation_config.json", {"eos_token_id": [602]})
        else:
            small.KINDS[kind.removesuffix("+json")](path)
        if kind.startswith("bert"):
            self.config(do_lower_case=False)  # the small vocabulary is cased
        if kind.endswith("+json"):  # the vocabulary files, and a tokenizer.json of the same
            saved = self.path.with_name(f"{self.path.name}-saved")
            autotok.AutoTokenizer.from_pretrained(path).save_pretrained(saved)
            shutil.move(saved / "tokenizer.json", path)
            shutil.rmtree(saved)

    def write(self, name, content):
        small.write(self.path, name, content)
        return self

    def remove(self, name):
        (self.path / name).unlink()
        return self

    def edit(self, name, change):
        document = json.loads((self.path / name).read_bytes())
        change(document)
        return self.write(name, json.dumps(document, indent=2))

    def set(self, name, **values):
        return self.edit(name, lambda document: document.update(values))

    def config(self, **values):
        return self.set("tokenizer_config.json", **values)

    def replace(self, name, old, new):
        text = (self.path / name).read_bytes().decode()
        assert old in text
        return self.write(name, text.replace(old, new, 1))

    def append(self, name, text):
        return self.write(name, (self.path / name).read_bytes() + text.encode())

    def template(self, text):
        return self.write("chat_template.jinja", text)

    def findings(self, **options):
        return autotok.validate(self.path, **options)

    def codes(self, **options):
        return sorted(finding.code for finding in self.findings(**options))


@pytest.fixture
def sample(tmp_path):
    return lambda kind, name=None: Sample(tmp_path / (name or kind), kind)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder, and give its status and its output."""
    from autotok.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("COLUMNS", "120")

    def run(*words):
        try:
            status = main(list(map(str, words)))
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run
