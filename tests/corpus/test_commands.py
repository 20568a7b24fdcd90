"""count, encode, show and chunk, and the files that they read."""

import bz2
import gzip
import json
import lzma
import sys
import tracemalloc

import pytest
import small

from autotok import AutoTokenizer

FOLDER = small.EXAMPLE
HELLO, WORLD, NEWLINE = (small.trained_tokens("byte_level").index(token) for token in ("Hello", "Ġworld", "Ċ"))
RECORDS = b'{"text": "Hello world"}\n{"text": "Hello"}\n'
ROWS = f"{HELLO} {WORLD}\n{HELLO}\n"


def zstd(data):
    module = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    return module.compress(data[:9]) + module.compress(data[9:])


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.jsonl", bytes),
        ("A.NDJSON", lambda data: data.rstrip()),
        ("a.jsonl", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n \r\n")),
        ("a.jsonl", lambda data: data.replace(b"\n", b"\r")),
        ("a.jsonl", lambda data: data.replace(b"\n", b"\n\xef\xbb\xbf")),
        ("a.json.gz", gzip.compress),
        ("a.jsonl.zst", zstd),
        ("a.jsonl.bz2", bz2.compress),
        ("a.jsonl.xz", lzma.compress),
    ],
)
def test_json_lines_however_they_are_saved(run, tmp_path, name, saved):
    small.write(tmp_path, name, saved(RECORDS))
    assert run("encode", FOLDER, name).out == ROWS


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
    assert "no such file" in run("count", FOLDER, "Hello/c.txt").err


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
