"""What must hold for every format that has a whole tokenizer in one file."""

import json
import os
import pickle
import random
import re
import shutil
import warnings

import pytest
import small
import small_gguf
import small_tekken
from oracle import damaged_json, theirs

from autotok import AutotokError
from autotok.cli import main
from autotok.errors import FormatError

TEXTS = small_gguf.TEXTS
FORMATS = {
    **dict.fromkeys(small_gguf.KINDS, "gguf"),
    **{name: name for name in ("tekken", "mistral-sentencepiece")},
}


@pytest.fixture(params=FORMATS)
def kind(request):
    return request.param


@pytest.fixture
def file(kind, tmp_path):
    (folder := tmp_path / "model").mkdir()
    if kind == "tekken":
        return small.write(folder, "tekken.json", small_tekken.content())
    if kind == "mistral-sentencepiece":
        return shutil.copy(small.DATA / "bpe.model", folder / "tokenizer.model.v3")
    return small_gguf.write(folder / "model.gguf", small_gguf.KINDS[kind]())


def test_a_pickle_and_a_saved_folder_need_no_original(load, file, tmp_path):
    tok = load(file)
    tok.add_tokens(["world"])
    pickled, expected = pickle.dumps(tok), tok(TEXTS, TEXTS)
    tok.save_pretrained(saved := tmp_path / "saved")
    file.unlink()
    copies = [pickle.loads(pickled), load(saved)]
    (saved / "tokenizer_source.bin").unlink(missing_ok=True)  # as when transformers saves the folder again
    for copy in (*copies, load(saved)):
        assert copy(TEXTS, TEXTS) == expected
        assert copy.batch_decode(expected["input_ids"]) == tok.batch_decode(expected["input_ids"])
        assert copy.special_tokens_map == tok.special_tokens_map


def test_the_commands(load, use_fast, kind, file, tmp_path, capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr().out

    tok, fast, out = load(file), ["--fast"] * use_fast, tmp_path / "out"
    ids = tok.encode("Hello world")
    for name in (file, file.parent):
        assert json.loads(run("inspect", name, "--json", *fast))["format"] == FORMATS[kind]
        assert run("count", name, "Hello world", *fast).split()[0] == str(len(ids))
        assert str(ids[1]) in run("show", name, "Hello world", *fast)
        # That vocabulary is cased, and llama.cpp lowercases.
        assert run("validate", name, *["--ignore", "AT406"] * (kind == "wordpiece")) == "All checks passed.\n"
    run("convert", file, out, *fast)
    assert "differently" not in run("diff", file, out)
    converted = theirs(json.loads((out / "tokenizer.json").read_bytes()))
    assert [converted.encode(text).ids for text in TEXTS] == tok(TEXTS, split_special_tokens=False)["input_ids"]
    file.write_bytes(file.read_bytes()[:2000])
    assert file.name in run("validate", file.parent, status=1)


def test_diff_tells_whether_a_conversion_kept_the_ids(tmp_path, capsys):
    folder = small.config(small.sentencepiece(tmp_path / "model", "tokenizer.model", "bpe"), "LlamaTokenizer")
    values = small_gguf.sentencepiece() | {"llama.context_length": 99}
    values |= {name: values[name][:-5] for name in ("tokens", "scores", "token_type")}
    for changes, kept in (({}, True), ({"add_space_prefix": False}, False)):
        assert main(["diff", str(folder), str(small_gguf.write(tmp_path / "a.gguf", values | changes))]) == 1
        printed = capsys.readouterr().out
        assert ("has the same ids" in printed, "\nids: " in printed) == (kept, not kept)


def _damaged_bytes(data, rng):
    """Most of a GGUF file is its tables, so the damage often goes near a key."""
    keys = [match.start() for match in re.finditer(rb"tokenizer\.ggml", data)]
    at = rng.choice(keys) + rng.randrange(-8, 60) if keys and rng.random() < 0.6 else rng.randrange(len(data))
    size = rng.randrange(1, 4)
    return data[:at] + rng.randbytes(size) + data[at + size + (rng.random() < 0.1) :]


def _damaged_values(values, rng):
    """A well-formed file with one wrong value or item, which random bytes seldom reach."""
    name = rng.choice([*values, "add_bos_token", "mask_token_id", "metaspace.prepend_scheme"])
    if isinstance(old := values.get(name), list) and rng.random() < 0.7:
        others = {str: ["", " ", "a", "\0", "a b", "<0x41>"], int: [-1, 0, 2, 3, 4, 6], float: [float("nan"), 1e38]}
        at = rng.choice([rng.randrange(6), rng.randrange(len(old))])
        return values | {name: [*old[:at], rng.choice(others[type(old[at])]), *old[at + 1 :]]}
    return values | {name: rng.choice([None, True, 0, 5, 2**31, "first", "llama", "bert", "t5", ["a"], [1], b"\1\2"])}


def test_any_damage_to_a_whole_file_is_one_of_our_errors(load, kind, file, tmp_path):
    whole, rng, refused = file.read_bytes(), random.Random(int(os.environ.get("FUZZ_SEED", 0))), 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 10))):
        if kind == "tekken":
            file.write_text(json.dumps(damaged_json(json.loads(whole), rng)))
        elif kind in small_gguf.KINDS and rng.random() < 0.5:
            small_gguf.write(file, _damaged_values(small_gguf.KINDS[kind](), rng))
        else:
            file.write_bytes(_damaged_bytes(whole, rng))
        try:
            with warnings.catch_warnings(action="ignore"):
                tok = load(file)
            tok.batch_decode(tok(TEXTS[:9], TEXTS[:9], return_offsets_mapping=True)["input_ids"])
            tok.save_pretrained(tmp_path / "saved")
        except AutotokError as error:
            refused += isinstance(error, FormatError)
    assert refused
