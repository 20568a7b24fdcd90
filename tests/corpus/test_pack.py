import io
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import small
from filelock import FileLock

from autotok import AutoTokenizer, AutotokError, LlamaTokenizer
from autotok.corpus import megatron, workers
from autotok.corpus.inputs import Reading
from autotok.corpus.packing import pack
from autotok.corpus.tasks import Tasks
from autotok.corpus.workers import Workers

FOLDER = small.EXAMPLE
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def read_index(data):
    magic, version, code, sequences, bounds = struct.unpack_from("<9sQBQQ", data)
    assert (magic, version, len(data)) == (b"MMIDIDX\0\0", 1, 34 + 12 * sequences + 8 * bounds)
    columns = struct.unpack_from(f"<{sequences}i{sequences}q{bounds}q", data, 34)
    return {4: "<i4", 8: "<u2"}[code], columns[:sequences], columns[sequences:-bounds], columns[-bounds:]


def documents(prefix):
    dtype, lengths, starts, bounds = read_index(Path(f"{prefix}.idx").read_bytes())
    data = Path(f"{prefix}.bin").read_bytes()
    assert (bounds, len(data)) == (tuple(range(len(lengths) + 1)), sum(lengths) * np.dtype(dtype).itemsize)
    return [np.frombuffer(data, dtype, *place).tolist() for place in zip(lengths, starts, strict=True)]


def written(prefix):
    return [Path(prefix + suffix).read_bytes() for suffix in (".bin", ".idx", ".meta.json")]


def records(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


@pytest.fixture
def texts(tmp_path, sample):
    """The documents of the folder `in`, in order."""
    lines = [*sample[:6000].split("\n"), "", sample[:2000]]
    small.write(tmp_path, "in/a.jsonl", records(lines))
    small.write(tmp_path, "in/b/long.txt", sample[:4000])
    small.write(tmp_path, "in/c.json", records(lines))
    return [*lines, sample[:4000], *lines]


def test_the_documents_and_the_same_bytes_for_any_workers(run, folders, texts, small_parts, use_fast):
    tokenizer = AutoTokenizer.from_pretrained(folders["llama"])
    expected = [[*tokenizer.encode(text, split_special_tokens=True), 2] for text in texts]
    fast = ["--engine", "tokenizers"] * use_fast
    run("pack", folders["llama"], "in", "-o", "one", "--workers=1")
    run("pack", folders["llama"], "in/c.json", "in/b", "in/a.jsonl", "-o", "out/three", "--workers=3", *fast)
    assert documents("one") == expected
    assert written("one") == written("out/three")
    assert sorted(os.listdir("out")) == ["three.bin", "three.idx", "three.meta.json"]
    facts = json.loads(written("one")[2])
    assert (facts["documents"], facts["tokens"], facts["dtype"]) == (len(texts), sum(map(len, expected)), "uint16")


@pytest.mark.parametrize(
    ("kind", "options", "before", "after"),
    [
        ("t5", [], [], [2]),
        ("t5", ["--no-eos"], [], []),
        ("llama", ["--no-special"], [], [2]),
        ("roberta", ["--eos", "<pad>"], [0], [1]),
        ("bert", ["--eos", "[SEP]"], [2], [3]),
        ("bert", ["--no-eos"], [2], [3]),
    ],
)
def test_a_document_ends_with_one_eos(run, folders, kind, options, before, after):
    run("pack", folders[kind], "-", "--lines", "-o", "x", *options, stdin=b"\xef\xbb\xbfthe river\r\n\r\nthe river")
    ids = AutoTokenizer.from_pretrained(folders[kind]).encode("the river", add_special_tokens=False)
    assert documents("x") == [before + ids + after] * 2


@pytest.mark.parametrize(("last_id", "dtype"), [(65535, "uint16"), (65536, "int32")])
def test_the_width_of_the_ids(run, tmp_path, last_id, dtype):
    added = {str(last_id): {"content": "<end>", "special": True}}
    small.config(small.bpe(tmp_path / "t"), "GPT2Tokenizer", added_tokens_decoder=added, eos_token="<end>")
    assert json.loads(run("pack", "./t", "-", "-o", "x", "--json", stdin=b'{"text": ""}').out)["dtype"] == dtype
    assert documents("x") == [[last_id]]


@pytest.mark.filterwarnings("ignore")
def test_megatron_reads_it(run, texts):
    reader = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    run("pack", FOLDER, "in", "-o", "x")
    tokenizer, dataset = AutoTokenizer.from_pretrained(FOLDER), reader.IndexedDataset("x")
    assert [row.tolist() for row in dataset[:]] == [[*tokenizer.encode(text), tokenizer.eos_token_id] for text in texts]
    assert dataset.document_indices.tolist() == list(range(len(texts) + 1))


def test_the_fingerprint_follows_the_ids_and_not_the_place(run, tmp_path, folders):
    def fingerprint(folder):
        printed = run("pack", folder, "-", "-o", "x", "--no-eos", "--json", stdin=b'{"text": "A"}').out
        return json.loads(printed)["tokenizer"]["fingerprint"]

    copy = shutil.copytree(folders["bert"], tmp_path / "copy")
    assert fingerprint(copy) == fingerprint(folders["bert"])
    assert fingerprint(small.config(copy, "BertTokenizer", do_lower_case=False)) != fingerprint(folders["bert"])


@pytest.mark.parametrize("kind", ["gpt2", "llama", "roberta", "t5"])
def test_text_that_spells_the_eos_is_no_boundary(run, tmp_path, folders, small_parts, use_fast, kind):
    tokenizer, fast = AutoTokenizer.from_pretrained(folders[kind]), ["--fast"] * use_fast
    text = f"the river {tokenizer.eos_token} rises"
    small.write(tmp_path, "a.jsonl", records([text, "the river", text]))
    small.write(tmp_path, "b.txt", f"{text} in the hills. " * 200)
    arguments = ["pack", folders[kind], "a.jsonl", "b.txt", "-o", "x", "--workers=2", *fast]
    summary = run(*arguments).out
    assert "3 documents spell a special token" in summary
    assert [ids.count(tokenizer.eos_token_id) for ids in documents("x")] == [1, 1, 1, 1]
    assert "--no-split-special-tokens" in summary
    assert "spell" not in run(*arguments, "--no-split-special-tokens").out
    assert [ids.count(tokenizer.eos_token_id) for ids in documents("x")] == [2, 1, 2, 201]


@pytest.mark.parametrize("name", ["load.py", "urls.txt", "data/notes.txt", "scripts/clean.sh"])
def test_a_stray_file_among_records_is_refused(run, tmp_path, name):
    small.write(tmp_path, "in/data/a.jsonl", records(["Hello"]))
    small.write(tmp_path / "in", name, "Hello")
    assert f"{Path('in', name)}: this file is plain text" in run("pack", FOLDER, "in", "-o", "x", status=2).err
    assert "2 documents" in run("pack", FOLDER, "in/data/a.jsonl", f"in/{name}", "-o", "x").out


def test_pointers_past_2_gib_from_integers_of_32_bits(monkeypatch):
    class Narrow(np.ndarray):
        def cumsum(self):
            return np.asarray(self).cumsum(dtype=self.dtype)

    # So NumPy 1 works on Windows: its default integer has 32 bits, and sums stay in them.
    monkeypatch.setattr(np, "full", lambda size, value, dtype=np.int32: np.array([value] * size, dtype).view(Narrow))
    megatron.write_index(file := io.BytesIO(), np.dtype("<u2"), lambda: [np.array([2**30, 2**30 + 5])])
    assert read_index(file.getvalue())[1:3] == ((2**30, 5), (0, 2**31))


def test_a_ray_node_with_another_version_refuses_the_work():
    with pytest.raises(AutotokError, match=r"A Ray node has autotok .* this machine has 0\.0\.1"):
        workers._work_on_ray("0.0.1", [], [])


def test_a_document_too_long_for_one_sequence_gets_several(monkeypatch):
    monkeypatch.setattr(megatron, "MAX_SEQUENCE", 4)
    megatron.write_index(file := io.BytesIO(), np.dtype("<u2"), lambda: [np.array([9, 9]), np.array([13])])
    assert read_index(file.getvalue()) == ("<u2", (4, 4, 1, 0, 4), (0, 8, 16, 18, 18), (0, 3, 4, 5))


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        ("bert", ["a.jsonl", "-o", "x"], "no eos_token"),
        ("gpt2", ["a.jsonl", "-o", "x", "--eos", "<none>"], "no token '<none>'"),
        ("gpt2", ["absent", "-o", "x"], "absent: No such file"),
        ("gpt2", ["a.jsonl", "-o", "out/"], "not a folder"),
        ("gpt2", ["a.jsonl", "-o", "a.jsonl/x"], "cannot write here"),
        ("gpt2", ["a.jsonl", "-o", "x", "--field", "body"], "a.jsonl:1: no field 'body'"),
        ("gpt2", ["notes.bin", "-o", "notes"], "would be overwritten"),
        ("gpt2", ["a.jsonl", "-o", "mine"], "holds other files"),
        ("gpt2", ["-", "-o", "x"], "holds no tokens"),
        ("gpt2", ["a.jsonl", "-o", "x", "--ray", "local"], "running cluster"),
        ("gpt2", ["a.jsonl", "-o", "x", "--ray", "auto"], "pip install ray"),
    ],
)
def test_a_mistake_leaves_nothing_behind(run, tmp_path, folders, monkeypatch, kind, arguments, cause):
    monkeypatch.setitem(sys.modules, "ray", None)
    for name in ("a.jsonl", "notes.bin", "mine.partial/notes"):
        small.write(tmp_path, name, records(["Hello"]))
    before = sorted(tmp_path.rglob("*"))
    assert cause in run("pack", folders[kind], *arguments, status=2).err
    assert sorted(tmp_path.rglob("*")) == before


def test_its_own_output_is_no_input_and_two_cannot_write_at_once(run, texts):
    for _ in range(2):
        run("pack", FOLDER, "in", "-o", "in/x")
        assert len(documents("in/x")) == len(texts)
    os.mkdir("y.partial")
    with FileLock("y.partial/lock"):
        assert "another pack" in run("pack", FOLDER, "in", "-o", "y", status=2).err


@pytest.fixture
def stopped(run, tmp_path, texts, small_parts, monkeypatch):
    """A pack that a bad line in the last file has stopped. It gives the files that later runs work on."""
    monkeypatch.setattr("autotok.corpus.packing._SECONDS_BETWEEN_MARKS", -1)
    with open("in/c.json", "a") as file:
        file.write("{")
    run("pack", FOLDER, "in", "-o", "x", "--workers=1", status=2)
    assert sorted(os.listdir()) == ["in", "x.partial"]
    seen, pack = [], Tasks.pack
    monkeypatch.setattr(Tasks, "pack", lambda *given: seen.append(given[2]) or pack(*given))
    return seen


@pytest.mark.parametrize(
    ("change", "options", "starts_at"),
    [
        (lambda: None, [], ("c.json", True)),
        (lambda: Path("in/c.json").write_text(records(["mended"])), [], ("c.json", False)),
        (lambda: Path("in/a.jsonl").write_text(records(["other"])), [], ("a.jsonl", False)),
        (lambda: None, ["--no-eos"], ("a.jsonl", False)),
        (lambda: None, ["--no-split-special-tokens"], ("a.jsonl", False)),
        (lambda: os.truncate("x.partial/corpus.bin", 2000), [], ("a.jsonl", True)),
        (lambda: os.truncate("x.partial/journal", 400), [], ("a.jsonl", True)),
    ],
)
def test_it_goes_on_from_the_parts_that_still_hold(run, stopped, change, options, starts_at):
    change()
    run("pack", FOLDER, "in", "-o", "x", "--workers=1", "--skip-bad", *options)
    assert (Path(stopped[0].file).name, stopped[0].number > 0) == starts_at
    run("pack", FOLDER, "in", "-o", "whole", "--workers=1", "--skip-bad", *options)
    assert written("x") == written("whole")


SMALL_PARTS = """
import os, resource, signal, sys
from autotok.cli import main
from autotok.corpus import draft, inputs, packing, workers
inputs.BLOCK_SIZE = packing.BLOCK_SIZE = 200
workers.PART_SIZE, packing._SECONDS_BETWEEN_MARKS = 3000, -1
"""
KILL = """
append = draft.Draft.append
def append_and_die(self, ids, ends):
    append(self, ids, ends)
    self._ids.flush()
    if self._ids.tell() > 6000:
        os.kill(os.getpid(), signal.SIGKILL)
draft.Draft.append = append_and_die
"""
FULL_DISK = "sys.dont_write_bytecode = True; resource.setrlimit(resource.RLIMIT_FSIZE, (6001, 6001))"


@posix_only
@pytest.mark.parametrize(("failure", "status"), [(KILL, -9), (FULL_DISK, 2)], ids=["kill", "full disk"])
def test_after_a_failure_nothing_looks_finished(run, texts, small_parts, monkeypatch, failure, status):
    monkeypatch.setattr("autotok.corpus.packing.BLOCK_SIZE", 200)
    arguments = ["pack", str(FOLDER), "in", "-o", "x", "--workers=2"]
    script = f"{SMALL_PARTS}{failure}\nsys.exit(main({arguments}))"
    # The pipes close only when the workers have ended too.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, sorted(os.listdir())) == (status, ["in", "x.partial"]), done.stderr
    assert "Going on after" in run(*arguments).err
    run("pack", FOLDER, "in", "-o", "whole", "--workers=1")
    assert written("x") == written("whole")


def test_an_own_encode_gets_its_special_tokens_once(folders, tmp_path):
    class Lowering(LlamaTokenizer):
        def encode(self, text, add_special_tokens=True):
            return super().encode(text.lower(), add_special_tokens=add_special_tokens)

    small.write(tmp_path, "a.jsonl", records(["The River"]))
    bare = LlamaTokenizer.from_pretrained(folders["llama"]).encode("the river", add_special_tokens=False)
    for ends in (False, True):
        tokenizer = Lowering.from_pretrained(folders["llama"], add_eos_token=ends)
        assert tokenizer.encode_flat("The River")[0].tolist() == [1, *bare, *[2] * ends]
        pack(tokenizer, [str(tmp_path / "a.jsonl")], str(tmp_path / "x"), Reading(), Workers(1), eos=2)
        assert documents(tmp_path / "x") == [[1, *bare, 2]]
