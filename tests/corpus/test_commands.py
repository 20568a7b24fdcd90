"""count, encode, show and chunk, and the files that they read."""

import bz2
import gzip
import json
import lzma
import os
import re
import subprocess
import sys
import tracemalloc

import pytest
import small

from autotok import AutoTokenizer
from autotok.corpus import workers

FOLDER = small.EXAMPLE
HELLO, WORLD, NEWLINE = (small.trained_tokens("byte_level").index(token) for token in ("Hello", "Ġworld", "Ċ"))
RECORDS = b'{"text": "Hello world"}\n{"text": "Hello"}\n'
ROWS = f"{HELLO} {WORLD}\n{HELLO}\n"


def zstd(data):
    module = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    return module.compress(data[:9]) + module.compress(data[9:])


def with_a_long_window(data):
    """A frame as `zstd --long=31` writes it: the header asks for 2 GiB, and one raw block follows (RFC 8878)."""
    return b"\x28\xb5\x2f\xfd\x00" + bytes([(31 - 10) << 3]) + (len(data) << 3 | 1).to_bytes(3, "little") + data


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.jsonl", bytes),
        ("A.NDJSON", lambda data: data.rstrip()),
        ("a.jsonl", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n \r\n")),
        ("a.jsonl", lambda data: data.replace(b"\n", b"\r")),
        ("a.jsonl", lambda data: data.replace(b"\n", b"\n\xef\xbb\xbf")),
        ("a.json", bytes),
        ("a.json.gz", gzip.compress),
        ("a.jsonl.zst", zstd),
        ("a.jsonl.bz2", bz2.compress),
        ("a.jsonl.xz", lzma.compress),
        ("a.jsonl.bz2", lambda data: bz2.compress(data[:9]) + bz2.compress(b"") + bz2.compress(data[9:])),
        ("a.jsonl.xz", lambda data: lzma.compress(data[:9]) + bytes(2**17) + lzma.compress(data[9:]) + bytes(4)),
        ("a.jsonl.zst", with_a_long_window),
    ],
)
def test_json_lines_however_they_are_saved(run, tmp_path, name, saved):
    small.write(tmp_path, name, saved(RECORDS))
    assert run("encode", FOLDER, name).out == ROWS


@pytest.mark.parametrize(
    ("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zst", zstd)]
)
def test_damage_in_any_stream_is_an_error(run, tmp_path, suffix, compress):
    good = compress(RECORDS)
    for damaged in (good + b"X" + good[1:], good + good[:3], good + good[:-1], good + b"tail", b""):
        small.write(tmp_path, f"a.jsonl.{suffix}", damaged)
        assert f"{suffix}: cannot be read" in run("count", FOLDER, f"a.jsonl.{suffix}", "--skip-bad", status=2).err


def test_a_lack_of_memory_names_the_file(run, tmp_path, monkeypatch):
    monkeypatch.setattr("autotok.corpus.tasks.Tasks.count", lambda *_: bytes(2**62))
    small.write(tmp_path, "a.jsonl", RECORDS)
    assert "a.jsonl: there is not enough memory" in run("count", FOLDER, "a.jsonl", status=2).err


def test_an_archive_is_no_text(run, tmp_path):
    small.write(tmp_path, "a.tar.gz", gzip.compress(b"a.txt"))
    assert "Unpack it" in run("count", FOLDER, "a.tar.gz", status=2).err


@pytest.fixture
def low_limits(monkeypatch, small_parts):
    monkeypatch.setattr("autotok.corpus.inputs.MAX_DOCUMENT", 3000)
    monkeypatch.setattr("autotok.corpus.inputs.MAX_WORD", 500)


@pytest.mark.parametrize(
    ("text", "cause"), [("a" * 501, "word"), (" " * 501, "word"), ("a " * 1500, "line"), ("a " * 9000, "line")]
)
@pytest.mark.parametrize("flags", [[], ["--keep-bytes"]])
def test_a_line_past_a_limit_is_named_or_counted(run, tmp_path, low_limits, text, cause, flags):
    small.write(tmp_path, "a.jsonl", RECORDS + json.dumps({"text": text}).encode() + b"\r\n" + RECORDS + b"{")
    error = run("count", FOLDER, "a.jsonl", *flags, status=2).err
    assert re.match(f"error: a.jsonl:3: .*{cause} .* longer than the limit", error)
    printed = run("count", FOLDER, "a.jsonl", "--skip-bad", *flags)
    assert (printed.out, re.findall(r"a.jsonl:(\d+)", printed.err)) == ("6\n", ["3", "6"])


def test_a_text_file_has_a_limit_only_where_it_is_held_whole(run, tmp_path, low_limits):
    small.write(tmp_path, "a.txt", "Hello world\n" * 1000 + "a" * 500)
    assert int(run("count", FOLDER, "a.txt").out) > 3000
    assert "limit of 3,000" in run("chunk", FOLDER, "a.txt", "--max-length=9", status=2).err
    small.write(tmp_path, "a.txt", "Hello world\n" * 1000 + "a" * 501)
    assert "a.txt:1001: a word" in run("count", FOLDER, "a.txt", status=2).err
    small.write(tmp_path, "a.txt", "a" * 9000)
    assert "a.txt:1: " in run("count", FOLDER, "a.txt", status=2).err


@pytest.mark.parametrize(
    ("taken", "left_out"),
    [
        (["data/a.jsonl"], ["LICENSE", "README.md", "data/_SUCCESS", "dataset_infos.json"]),
        (["a.txt", "b.txt"], ["README.md"]),
        (["part-00000"], ["README.md", "_SUCCESS"]),
        (["a.jsonl"], ["x.bin", "x.idx", "x.meta.json", "y.partial/corpus.bin", "y.partial/journal"]),
        (["README.md", "__init__.py", "guide.md"], []),
    ],
)
def test_what_describes_a_data_set_is_no_document(run, tmp_path, taken, left_out):
    for name in taken + left_out:
        small.write(tmp_path / "in", name, RECORDS)
    taken, left_out = ([os.path.join("in", *name.split("/")) for name in names] for names in (taken, left_out))
    printed = run("count", FOLDER, "in", "--json")
    facts = json.loads(printed.out)
    assert ([row["name"] for row in facts["inputs"]], facts.get("left_out", [])) == (taken, left_out)
    summary = run("pack", FOLDER, "in", "-o", "out").out
    assert all(name in summary and name in printed.err for name in left_out)
    assert json.loads((tmp_path / "out.meta.json").read_text())["files"] == len(taken)
    assert all(run("count", FOLDER, name).out != "0\n" for name in left_out)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_workers_keep_to_the_quota_of_a_container(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(workers, "_CGROUP", tmp_path)
    for name, content in files.items():
        small.write(tmp_path, name, content)
    assert workers.usable_cores() == cores


def test_fields_and_parquet(run):
    assert run("encode", FOLDER, "--field", "body", stdin=RECORDS.replace(b"text", b"body")).out == ROWS
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {"text": ["Hello world", "Hello"] * 50, "raw": [b"Hello"] * 100, "holes": ["Hello"] * 99 + [None]}
    parquet.write_table(pyarrow.table(columns), "a.parquet", row_group_size=30)
    assert run("encode", FOLDER, "a.parquet").out == ROWS * 50
    assert run("count", FOLDER, "a.parquet", "--field", "raw").out == "100\n"
    assert (
        "a.parquet:100: the field 'holes' is null" in run("count", FOLDER, "a.parquet", "--field=holes", status=2).err
    )
    assert "no column 'body'" in run("count", FOLDER, "a.parquet", "--field", "body", status=2).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "not JSON"),
        (b'"Hello"', "not a JSON object"),
        (b"[", "a JSON list"),
        (b'{"body": "a"}', "no field 'text' among ['body']"),
        (b'{"text": 3}', "the field 'text' is 3"),
        (b'{"text": "\xff"}', "not UTF-8"),
    ],
)
def test_a_bad_line_is_named_or_counted(run, tmp_path, small_parts, line, cause):
    small.write(tmp_path, "a.jsonl", RECORDS * 100 + b"\n" + line + b"\n" + RECORDS)
    assert f"a.jsonl:202: {cause}" in run("count", FOLDER, "a.jsonl", "--workers", 2, status=2).err
    printed = run("count", FOLDER, "a.jsonl", "--skip-bad", "--workers", 1)
    assert printed.out == "303\n"
    assert "a.jsonl:202" in printed.err
    assert "1 bad line was left out" in printed.err


def test_bad_text_and_a_damaged_file(run, tmp_path):
    small.write(tmp_path, "a.txt", b"Hello\ncaf\xe9\nHello")
    assert "a.txt:2: not UTF-8" in run("count", FOLDER, "a.txt", status=2).err
    assert run("encode", FOLDER, "a.txt", "--skip-bad").out == f"{HELLO} {NEWLINE} {HELLO}\n"
    assert "--format jsonl" in run("count", FOLDER, "a.txt", "--field", "text", status=2).err
    small.write(tmp_path, "a.jsonl.gz", gzip.compress(RECORDS)[:-9])
    assert "a.jsonl.gz: cannot be read" in run("count", FOLDER, "a.jsonl.gz", "--skip-bad", status=2).err


@pytest.mark.parametrize("kind", list(small.KINDS))
def test_a_streamed_file_has_the_ids_of_the_whole(run, tmp_path, folders, sample, small_parts, kind):
    text = sample[:5000] + "word" + " " * 900 + "\n" * 500 + sample[:300]
    small.write(tmp_path, "a.txt.gz", gzip.compress(text.replace("\n", "\r\n").encode()))
    ids = AutoTokenizer.from_pretrained(folders[kind]).encode(text)
    assert run("encode", folders[kind], "a.txt.gz", "--json", "--workers", 1).out == f"{ids}\n"
    facts = json.loads(run("count", folders[kind], "a.txt.gz", "--json", "--workers", 1).out)
    assert facts == {"inputs": [{"name": "a.txt.gz", "tokens": len(ids)}], "total": len(ids), "documents": 1}


@pytest.mark.parametrize(("command", "name"), [(["count"], "a.txt"), (["pack", "--out", "x"], "a.jsonl")])
def test_memory_does_not_grow_with_the_file(run, tmp_path, monkeypatch, use_fast, command, name):
    for constant in ("inputs.BLOCK_SIZE", "tasks.BLOCK_SIZE", "workers.PART_SIZE", "draft._ENDS_AT_ONCE"):
        monkeypatch.setattr(f"autotok.corpus.{constant}", 4000)
    line = json.dumps({"text": "Hello" + " world" * 300}) + "\n"

    def peak(size):
        small.write(tmp_path, name, line * (size // len(line)))
        tracemalloc.start()
        try:
            run(*command, FOLDER, name, "--workers=1", "--engine", "tokenizers" if use_fast else "builtin")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100_000)  # imports and compiles
    assert peak(500_000) < peak(100_000) + 200_000


def test_a_bar_shows_on_a_terminal_only(run, tmp_path, monkeypatch):
    small.write(tmp_path, "a.txt", "Hello world " * 12_000)
    assert run("count", FOLDER, "a.txt").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "/144k" in run("count", FOLDER, "a.txt").err


def test_paths_are_read_and_words_are_not(run, tmp_path):
    for name, content in {"b.txt": "Hello", "a/z.jsonl": RECORDS, ".git/index": b"\xff", "empty.txt": ""}.items():
        small.write(tmp_path / "Hello", name, content)
    listing = "3\tHello/a/z.jsonl\n1\tHello/b.txt\n0\tHello/empty.txt\n4\ttotal\n"
    for folder in ("Hello", "Hello/"):
        assert run("count", FOLDER, folder).out.replace("\\", "/") == listing
    assert run("count", FOLDER, "--file", "Hello/b.txt", "Hello/a/z.jsonl").out.endswith("z.jsonl\n4\ttotal\n")
    assert run("encode", FOLDER, "--file", "Hello/a", "Hello/b.txt").out == f"{ROWS}{HELLO}\n"
    assert run("count", FOLDER, "--text", "Hello").out == "1\n"
    assert run("encode", FOLDER, "Hello", ".").out == run("encode", FOLDER, "--text", "Hello", ".").out
    assert "no such file" in run("count", FOLDER, "Hello/c.txt", status=2).err


def test_lines_and_line_ends(run):
    assert run("encode", FOLDER, "--lines", stdin=b"").out == ""
    assert json.loads(run("count", FOLDER, "--lines", "--json", stdin=b"").out)["inputs"] == []
    assert run("encode", FOLDER, "--lines", stdin=b"Hello world\rHello\r").out == ROWS
    assert run("count", FOLDER, "--lines", stdin=b"Hello world\n\nHello\n").out == "2\t-:1\n0\t-:2\n1\t-:3\n3\ttotal\n"
    assert run("encode", FOLDER, stdin=b"Hello\rHello\r\n").out == f"{HELLO} {NEWLINE} {HELLO} {NEWLINE}\n"
    text, tokenizer = "\ufeffHello\r\nworld\r\n", AutoTokenizer.from_pretrained(FOLDER)
    assert run("encode", FOLDER, "--keep-bytes", "--json", stdin=text.encode()).out == f"{tokenizer.encode(text)}\n"


@pytest.mark.parametrize("command", ["count", "encode", "show"])
def test_a_long_text_gets_no_advice_to_truncate(run, tmp_path, caplog, command):
    small.config(small.wordpiece(tmp_path), "BertTokenizer", model_max_length=3)
    assert run(command, tmp_path, "one two three four").err + caplog.text == ""


def test_the_histogram(run):
    lines = "".join("Hello" + " world" * more + "\n" for more in range(100)).encode()  # 1 to 100 tokens
    facts = json.loads(run("count", FOLDER, "--lines", "--histogram", "--json", stdin=lines).out)
    assert facts["percentiles"] == {"min": 1, "p50": 50, "p90": 90, "p95": 95, "p99": 99, "p99.9": 100, "max": 100}
    buckets = {bucket["up_to"]: bucket["documents"] for bucket in facts["histogram"]}
    assert buckets == {1: 1, 2: 1, 4: 2, 8: 4, 16: 8, 32: 16, 64: 32, 128: 36}
    drawn = run("count", FOLDER, "--lines", "--histogram", stdin=lines).out.splitlines()
    assert drawn[0] == "5050"
    assert drawn[-3].split() == ["128", "36", "100.0%", "█" * 40]
    assert run("count", FOLDER, "--lines", "--histogram", stdin=b"").out == "0\n"


def test_show_puts_tokens_and_ids_under_the_text(run, folders, monkeypatch):
    assert run("show", folders["bert"], "🙂").out.splitlines() == [
        "text  |     |🙂   |",
        "token |[CLS]|[UNK]|[SEP]",
        "id    |2    |1    |3",
        "3 tokens, 1 unknown",
    ]
    assert "<unk>" in run("show", folders["t5"], "𓀀").out
    assert "unknown" not in run("show", folders["gpt2"], "<|endoftext|>").out
    monkeypatch.setenv("COLUMNS", "30")
    lines = run("show", FOLDER, "Hello" + " world" * 9).out.splitlines()
    assert max(map(len, lines)) <= 30
    assert "".join(lines).count("Ġworld") == 9


def test_chunk_writes_json_lines(run, tmp_path):
    small.write(tmp_path, "a.jsonl", b'\n{"text": "Hello world\\n\\nHello world"}\n')
    rows = list(map(json.loads, run("chunk", FOLDER, "a.jsonl", "--max-length", 4).out.splitlines()))
    assert [(row["file"], row["line"], row["start"], row["end"]) for row in rows] == [
        ("a.jsonl", 2, 0, 13),
        ("a.jsonl", 2, 13, 24),
    ]
    assert (rows[1]["text"], rows[1]["token_count"]) == ("Hello world", 2)
    assert "out of range" in run("chunk", FOLDER, "a.jsonl", "--max-length=4", "--overlap=4", status=2).err


def test_texts_and_paths_keep_their_order(run, tmp_path):
    small.write(tmp_path, "a.txt", "Hello world")
    assert run("encode", FOLDER, "a.txt", "Hello", "a.txt").out == f"{ROWS}{HELLO} {WORLD}\n"
    assert run("encode", FOLDER, "--file", "a.txt", "Hello").out == f"{HELLO}\n{HELLO} {WORLD}\n"


@pytest.mark.parametrize("command", ["encode", "count"])
def test_texts_need_no_jinja(command):
    script = "import sys; from autotok.cli import main; print(main(sys.argv[1:]), 'jinja2' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, command, FOLDER, "Hello"], text=True)
    assert output.splitlines()[-1] == "0 False"
