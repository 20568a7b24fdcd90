"""A class's record holds in the other layouts that its folders come in."""

import json

import small

import autotok
from records import compare


def change_config(folder, **changes):
    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    small.write(folder, "tokenizer_config.json", config | changes)


def assert_loads_by_model_type(case, model_type, load, folder, json_alone=True):
    """With no class named: from the vocabulary files alone, and from a saved tokenizer.json alone if there is one."""
    given, saved = case.write_folder(small.config(folder / "given", None)), folder / "saved"
    tok = load(given)
    tok.save_pretrained(saved)
    for place in (given, saved):
        change_config(place, tokenizer_class=None, autotok_class=None)
        small.write(place, "config.json", {"model_type": model_type})
    if json_alone and (saved / "tokenizer.json").exists():
        for file in tok.vocab_files_names.values():
            (saved / file).unlink()
            (given / "tokenizer.json").unlink(missing_ok=True)
    assert compare(case, load(given)) == {}
    assert compare(case, load(saved)) == {}
    assert [finding for finding in autotok.validate(saved) if finding.severity == "error"] == []


def assert_prefix_space_follows_tokenizer_json(case, load, folder):
    """The fast classes of transformers 4.57 save `add_prefix_space: false` beside a file that has the prefix."""
    saved = folder / "saved"
    load(case.write_folder(folder)).save_pretrained(saved)
    change_config(saved, add_prefix_space=False)
    assert load(saved).tokenize("river")[0].startswith("▁")
    (saved / "tokenizer.json").unlink()
    load(saved).save_pretrained(folder / "again")
    for place in (saved, folder / "again"):
        assert not load(place).tokenize("river")[0].startswith("▁")
