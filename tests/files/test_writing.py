"""Whenever a save stops, the folder holds the old tokenizer or the new one, or says that it holds neither."""

import itertools
import json
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import small

from autotok import AutoTokenizer
from autotok.errors import FileError
from autotok.files import unfinished

TEXT = "The river rises"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(unfinished, "_WAIT_SECONDS", 0)


@pytest.fixture
def old(tmp_path):
    tok = AutoTokenizer.from_pretrained(small.KINDS["gpt2"](tmp_path / "gpt2"))
    tok.chat_template = {"default": "old", "tools": "old tools"}
    return tok


@pytest.fixture
def new(tmp_path):
    return AutoTokenizer.from_pretrained(small.KINDS["roberta"](tmp_path / "roberta"))


@pytest.fixture
def out(old, tmp_path):
    old.save_pretrained(tmp_path / "out")
    return tmp_path / "out"


def behaviour(tok):
    return tok.encode(TEXT), tok.special_tokens_map, tok.chat_template


def loaded(folder):
    return behaviour(AutoTokenizer.from_pretrained(folder))


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def before_each_step(patch, action):
    """Run `action` before each call that changes the disk."""
    for call in (os.fsync, os.replace, os.remove):
        patch.setattr(os, call.__name__, lambda *arguments, call=call: (action(), call(*arguments))[1])


@pytest.fixture
def killed(out, new, tmp_path, monkeypatch):
    """Copies of the folder as a kill before each step of the save would leave it."""
    copies = []
    with monkeypatch.context() as patch:
        before_each_step(patch, lambda: copies.append(shutil.copytree(out, tmp_path / f"killed-{len(copies)}")))
        new.save_pretrained(out)
    return copies


@pytest.fixture
def mixed(killed):
    """Killed after the first rename."""
    return [folder for folder in killed if list(folder.glob("*.unfinished-save.json"))][2]


def test_a_killed_save_never_loads_as_a_mix(killed, old, new, out):
    outcomes = []
    for folder in killed:
        try:
            outcomes.append(["old", "new"][[behaviour(old), behaviour(new)].index(loaded(folder))])
        except FileError as error:
            outcomes.append(error.cause.partition(" here")[0])
        new.save_pretrained(folder)
        assert (files_in(folder), loaded(folder)) == (files_in(out), behaviour(new))
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == ["old", "a save was interrupted", "new"]


def test_the_steps_in_the_note_finish_the_save(mixed, new):
    (note,) = mixed.glob("*.unfinished-save.json")
    with pytest.raises(FileError, match=note.name):
        AutoTokenizer.from_pretrained(mixed / "vocab.json")
    steps = json.loads(note.read_bytes())
    for draft, name in steps["rename"].items():
        if (mixed / draft).exists():
            (mixed / draft).replace(mixed / name)
    for name in [*steps["remove"], note.name]:
        (mixed / name).unlink()
    assert loaded(mixed) == behaviour(new)


def test_saving_a_part_does_not_hide_a_mix(mixed, new):
    before = files_in(mixed)
    new.save_vocabulary(mixed)
    assert files_in(mixed) == before


@pytest.mark.parametrize("step", range(12))
def test_ctrl_c_leaves_a_whole_tokenizer(step, old, new, out, monkeypatch):
    steps = itertools.count()

    def interrupt():
        if next(steps) == step:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        before_each_step(patch, interrupt)
        new.save_pretrained(out)
    assert loaded(out) in (behaviour(old), behaviour(new))
    assert not list(out.glob("*draft"))


def test_a_rename_that_fails_midway(new, out):
    (out / "special_tokens_map.json").unlink()
    (out / "special_tokens_map.json").mkdir()
    with pytest.raises(FileError, match="cannot save here"):
        new.save_pretrained(out)
    with pytest.raises(FileError, match="a save was interrupted"):
        loaded(out)


def test_many_workers_save_to_one_folder_and_load_it(new, tmp_path, monkeypatch):
    monkeypatch.setattr(unfinished, "_WAIT_SECONDS", 60)
    new.save_pretrained(tmp_path / "alone")

    def work(_):
        new.save_pretrained(tmp_path / "shared")
        return loaded(tmp_path / "shared")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(24))) == [behaviour(new)] * 24
    assert files_in(tmp_path / "shared") == files_in(tmp_path / "alone")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_modes_and_owners_stay(new, out):
    modes = {"tokenizer.json": 0o600, "vocab.json": 0o664, "merges.txt": 0o444}
    owner = (12345, 54321) if os.getuid() == 0 else (os.getuid(), os.getgid())
    for name, mode in modes.items():
        os.chown(out / name, *owner)
        (out / name).chmod(mode)
    new.save_pretrained(out)
    for name, mode in modes.items():
        status = (out / name).stat()
        assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (mode, *owner)
