import json
import subprocess
import sys

import pytest
import small

from autotok import TOKENIZER_MAPPING, TOKENIZER_MAPPING_NAMES, AutoTokenizer, AutotokWarning, BertTokenizer
from autotok.cli import main
from autotok.errors import (
    InputTypeError,
    MissingDependencyError,
    PluginError,
    RegistryError,
    UnknownTokenizerError,
)
from autotok.registry import entries

SOUND = "from autotok import BertTokenizer\nclass Own(BertTokenizer): ...\n"
HEAVY = {"pydantic", "numpy", "huggingface_hub", "jinja2", "tokenizers"}


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(entries, "registered", {})


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a real distribution with one entry point on the path."""

    def install(name, model_type, source=SOUND):
        site = tmp_path / name
        small.write(site, f"{name}.py", source)
        small.write(site, f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        small.write(site, f"{name}-1.dist-info/entry_points.txt", f"[autotok.tokenizers]\n{model_type} = {name}:Own\n")
        monkeypatch.syspath_prepend(site)
        sys.modules.pop(name, None)

    return install


def modules_after(code):
    script = f"import sys, autotok\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def states(capsys, model_type):
    assert main(["plugins", model_type, "--json"]) == 0
    return {row["distribution"]: row["state"] for row in json.loads(capsys.readouterr().out)}


def test_listing_imports_no_tokenizer():
    modules = modules_after("assert len(dict(autotok.TOKENIZER_MAPPING_NAMES)) >= 103")
    assert not modules & {*HEAVY, "sentencepiece", "tiktoken"}
    assert not [name for name in modules if name.startswith(("autotok.families", "autotok.tokenizer", "autotok_"))]


def test_a_warm_load_imports_nothing_heavy(tmp_path):
    code = f"autotok.AutoTokenizer.from_pretrained({str(small.KINDS['bert'](tmp_path))!r})('river')"
    modules_after(code)
    assert not modules_after(code) & {*HEAVY, "autotok.families.sentencepiece", "importlib_metadata"}


def test_mappings():
    assert TOKENIZER_MAPPING_NAMES["bloom"] == (None, "BloomTokenizerFast")
    assert TOKENIZER_MAPPING["bert"][0] is BertTokenizer
    with pytest.raises(UnknownTokenizerError, match="Did you mean roberta"):
        TOKENIZER_MAPPING["robertaa"]


def test_a_plugin_is_found_by_model_type_and_by_class_name(install, tmp_path, capsys):
    install("first", "own")
    assert TOKENIZER_MAPPING_NAMES["own"] == ("Own", None)
    assert "first" not in sys.modules
    folder = small.wordpiece(tmp_path / "model")
    assert type(AutoTokenizer.from_pretrained(folder, tokenizer_type="own", use_fast=True)).__module__ == "first"
    assert type(AutoTokenizer.from_pretrained(small.config(folder, "Own"))).__module__ == "first"
    assert states(capsys, "own") == {"first": "ready"}


def test_a_plugin_declares_a_checkpoint(install, tmp_path):
    vocab = str(small.wordpiece(tmp_path) / "vocab.txt")
    files = {"vocab_file": {"own-base": vocab}}
    install("first", "own", SOUND + f"Own.pretrained_resource_files_map = {files!r}")
    tok = AutoTokenizer.from_pretrained("own-base", local_files_only=True, cache_dir=tmp_path / "cache")
    assert type(tok).__module__ == "first"


def test_two_plugins_on_one_name(install, capsys):
    install("first", "own")
    install("second", "own")
    with pytest.raises(RegistryError, match="first and second"):
        TOKENIZER_MAPPING["own"]
    assert states(capsys, "own") == {"first": "in conflict", "second": "in conflict"}
    AutoTokenizer.register("own", BertTokenizer, exist_ok=True)
    assert TOKENIZER_MAPPING["own"] == (BertTokenizer, None)


def test_one_plugin_under_two_spellings_is_no_conflict(install, tmp_path, capsys):
    install("my_plug", "own")
    install("again", "own")
    small.write(tmp_path, "again/again-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: My-Plug\nVersion: 1\n")
    assert TOKENIZER_MAPPING["own"][0].__module__ == "again"
    assert list(states(capsys, "own")) == ["My-Plug"]


def test_a_plugin_never_replaces_a_built_in(install, capsys):
    install("first", "bert")
    assert TOKENIZER_MAPPING["bert"][0] is BertTokenizer
    with pytest.warns(AutotokWarning, match="first is passed over"):
        list(TOKENIZER_MAPPING)
    assert states(capsys, "bert") == {"autotokenizer": "ready", "first": "shadowed"}


def test_a_type_that_is_not_reserved_gives_way(install, capsys):
    """Plugins and programs took such names before the table had them."""
    install("first", "blip")
    assert TOKENIZER_MAPPING["blip"][0].__module__ == "first"
    assert states(capsys, "blip") == {"autotokenizer": "shadowed", "first": "ready"}
    AutoTokenizer.register("llava", BertTokenizer)
    assert TOKENIZER_MAPPING["llava"] == (BertTokenizer, None)


def test_such_a_type_of_our_own_plugins_gives_way_too(install, capsys):
    install("first", "biogpt")
    assert TOKENIZER_MAPPING["biogpt"][0].__module__ == "first"
    assert states(capsys, "biogpt") == {"autotokenizer-moses": "shadowed", "first": "ready"}
    AutoTokenizer.register("udop", BertTokenizer)
    assert TOKENIZER_MAPPING["udop"] == (BertTokenizer, None)


@pytest.mark.parametrize("name", ["NllbTokenizer", "JukeboxTokenizer", "BioGptTokenizer"])
def test_a_class_name_that_is_not_reserved_gives_way(name, install, tmp_path):
    install("first", "own", SOUND + f"class {name}(Own): ...")
    points = f"[autotok.tokenizers]\nown = first:{name}\n"
    small.write(tmp_path / "first", "first-1.dist-info/entry_points.txt", points)
    folder = small.config(small.wordpiece(tmp_path / "model"), name)
    assert type(AutoTokenizer.from_pretrained(folder)).__module__ == "first"
    AutoTokenizer.register("nllb", in_code := type(name, (BertTokenizer,), {}))
    assert type(AutoTokenizer.from_pretrained(folder)) is in_code


@pytest.mark.parametrize("source", ["1 / 0", "Own = 3", "", "def"])
def test_a_broken_plugin_fails_only_its_own_names(install, capsys, source):
    install("first", "broken", source)
    install("second", "own")
    with pytest.raises(PluginError, match="from first"):
        TOKENIZER_MAPPING["broken"]
    assert TOKENIZER_MAPPING["own"][0].__module__ == "second"
    assert states(capsys, "broken") == {"first": "broken"}


def test_an_absent_plugin_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(entries, "plugins", list)
    assert TOKENIZER_MAPPING_NAMES["xlm"] == ("XLMTokenizer", None)
    with pytest.raises(MissingDependencyError, match="plugins/moses"):
        TOKENIZER_MAPPING["xlm"]
    assert states(capsys, "xlm") == {"autotokenizer-moses": "needs a package"}
    assert main(["plugins", "xlm"]) == 0
    assert "needs a package: Install it" in capsys.readouterr().out
    assert main(["plugins", "no-such-type"]) == 2


def test_register():
    class Own(BertTokenizer): ...

    with pytest.raises(RegistryError, match="exist_ok"):
        AutoTokenizer.register("bert", Own)
    with pytest.raises(InputTypeError):
        AutoTokenizer.register("own", fast_tokenizer_class=Own)
    AutoTokenizer.register("bert", Own, exist_ok=True)
    assert TOKENIZER_MAPPING["bert"][0] is Own


def test_listing_the_mapping_scans_the_installed_packages_once(monkeypatch):
    mapping, scans, scan = TOKENIZER_MAPPING_NAMES, [], entries.plugins
    monkeypatch.setattr(entries, "plugins", lambda: scans.append(1) or scan())
    items, values = dict(iter(mapping.items())), list(iter(mapping.values()))
    assert len(scans) <= 3  # one more where `list` asks for a length
    assert list(items.values()) == values
    assert all(items[name] == mapping[name] for name in list(items)[::20])
