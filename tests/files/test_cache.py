"""Whatever happens to the compile cache, the ids stay."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import small

from autotok import cache
from autotok.cli import main

TEXT = "Hello world, the river rises"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOTOK_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def expected(load, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("AUTOTOK_NO_CACHE", "1")
        return load(small.EXAMPLE).encode(TEXT)


def test_switched_off_it_writes_nothing(home, expected):
    assert not home.exists()


@pytest.mark.parametrize(
    "damage", [lambda d: d, lambda d: d[: len(d) // 2], lambda d: d.replace(b"1", b"2"), lambda d: b""]
)
def test_a_damaged_entry(home, expected, load, damage):
    load(small.EXAMPLE).decode(load(small.EXAMPLE).encode(TEXT))
    assert len(cache.entries()) > 3
    for entry in home.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert load(small.EXAMPLE).encode(TEXT) == expected
    assert load(small.EXAMPLE).decode(expected) == TEXT


def test_a_place_that_cannot_be_written(home, expected, load):
    home.write_text("a file, so that no one can make the folder")
    assert load(small.EXAMPLE).encode(TEXT) == expected


def test_a_changed_file_of_the_same_size_and_time(home, load, tmp_path):
    file = small.write(tmp_path, "tokenizer.json", (small.EXAMPLE / "tokenizer.json").read_bytes())
    vocab, status = json.loads(file.read_bytes())["model"]["vocab"], file.stat()
    assert load(file).encode("!#") == [vocab["!"], vocab["#"]] == [0, 2]
    file.write_bytes(file.read_bytes().replace(b'"!":0', b'"!":2').replace(b'"#":2', b'"#":0'))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert load(file).encode("!#") == [2, 0]


def test_processes_at_once_and_then_a_light_start(home, expected):
    script = (
        "import json, sys, autotok;"
        f"ids = autotok.AutoTokenizer.from_pretrained(sys.argv[1]).encode({TEXT!r});"
        "heavy = {'pydantic', 'numpy', 'jinja2', 'huggingface_hub', 'tokenizers'};"
        "print(json.dumps([ids, sorted(heavy & {*sys.modules})]))"
    )
    command = [sys.executable, "-c", script, small.EXAMPLE]
    for process in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]:
        assert json.loads(process.communicate()[0])[0] == expected
    assert json.loads(subprocess.check_output(command)) == [expected, []]


def test_the_least_recently_used_entries_go(home, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    for second, key in enumerate("ab"):
        cache.remember("test", key, lambda: bytes(100))
        os.utime(cache.entries()[0][2], (second, second))
    assert cache.remember("test", "a", lambda: b"built again") == bytes(100)
    cache.remember("test", "c", lambda: bytes(100))
    assert sorted(entry.name[:6] for entry in home.iterdir()) == ["test-a", "test-c"]


def test_small_entries_seldom_list_the_cache_and_still_keep_it_near_its_limit(home, monkeypatch):
    listings, entries = [], cache.entries
    monkeypatch.setattr(cache, "MAX_ENTRIES", 320)  # one entry in ten evicts
    monkeypatch.setattr(cache, "entries", lambda: listings.append(None) or entries())
    for number in range(1000):
        cache.remember("test", str(number), lambda: b"x")
    # By chance, each of these fails less than once in 10^8 runs.
    assert len(listings) < 170
    assert 320 <= len(entries()) < 320 + 200


def test_the_command_shows_and_clears_only_its_own_entries(home, capsys):
    cache.remember("test", "a", lambda: b"x")
    (home / "other.txt").write_text("kept")
    assert main(["cache"]) == main(["cache", "clear"]) == 0
    assert capsys.readouterr().out.count("1 entries") == 2
    assert [entry.name for entry in home.iterdir()] == ["other.txt"]


def test_a_full_disk_leaves_no_draft(home, expected):
    pytest.importorskip("resource")
    script = (
        "import resource, sys, autotok; resource.setrlimit(resource.RLIMIT_FSIZE, (2, 2));"
        f"print(autotok.AutoTokenizer.from_pretrained(sys.argv[1]).encode({TEXT!r}))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-B", "-c", script, small.EXAMPLE])) == expected
    assert list(home.iterdir()) == []


@pytest.fixture
def install(tmp_path):
    """A copy of the package, whose times have fractions of a second."""
    shutil.copytree(Path(cache.__file__).parent, tmp_path / "install/autotok", ignore=lambda *_: ["__pycache__"])
    for path in (tmp_path / "install").rglob("*"):
        os.utime(path, (1_700_000_000.75, 1_700_000_000.75))
    return tmp_path / "install"


def remembered(install, value):
    """What the package in `install` gets from a cache beside it, if it would build `value`."""
    script = f"from autotok import cache; print(cache.remember('test', 'a', lambda: b'{value}').decode())"
    environment = os.environ | {"AUTOTOK_CACHE_DIR": str(install / "cache"), "PYTHONPATH": str(install)}
    return subprocess.check_output([sys.executable, "-c", script], cwd=install, env=environment, text=True).strip()


def test_entries_survive_tar(install, tmp_path):
    assert remembered(install, "first") == "first"
    with tarfile.open(tmp_path / "image.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(install, "moved")
    with tarfile.open(tmp_path / "image.tar") as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(tmp_path)
    assert remembered(tmp_path / "moved", "second") == "first"


def test_other_code_in_a_sub_package_has_other_entries(install):
    for code, second in (("a = 1", 1), ("a = 2", 2), ("a = 22", 2)):
        os.utime(small.write(install, "autotok/engine/deep/er.py", code), (second, second))
        assert remembered(install, code) == code
