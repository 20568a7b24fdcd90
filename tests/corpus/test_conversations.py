import gzip
import json

import pytest
import small

from autotok.cli.conversations import read_conversations
from autotok.errors import FileError

MESSAGES = [{"role": "user", "content": "Hi\u2028"}, {"role": "assistant", "content": "Yes"}]
TURNS = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}]
RECORD, SHAREGPT = {"messages": MESSAGES, "tools": "[]"}, {"conversations": TURNS, "system": "Be brief."}


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\r\n" for value in values)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, content: list(read_conversations(small.write(tmp_path, name, content).name))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"\ufeff{lines(RECORD)}\n\ufeff{lines(SHAREGPT)}", [("a, line 1", RECORD), ("a, line 3", SHAREGPT)]),
        (json.dumps(MESSAGES, indent=1) * 2, [("a, line 1", MESSAGES), ("a, line 10", MESSAGES)]),
        (lines([SHAREGPT, TURNS]), [("a, line 1, conversation 1", SHAREGPT), ("a, line 1, conversation 2", TURNS)]),
        (lines(*MESSAGES), [("a", MESSAGES)]),
        (lines(*TURNS), [("a", TURNS)]),
    ],
)
def test_a_conversation_comes_as_it_stands_with_its_place(read, content, expected):
    assert read("a", content.encode()) == expected


def test_compressed_json_and_parquet(read):
    assert read("a.json.gz", gzip.compress(json.dumps(RECORD, indent=2).encode())) == [("a.json.gz, line 1", RECORD)]
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.Table.from_pylist([RECORD] * 40), "a.parquet")
    assert list(read_conversations("a.parquet"))[-1] == ("a.parquet, row 40", RECORD)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no conversation"),
        (b"\n7", "line 2 is no conversation"),
        (b"[]\n\n{", "not valid JSON at line 3"),
        (b"[\n{},\n?\n]\n", "not valid JSON at line 3"),
        (b"[]\n\xff", r"a:2: not UTF-8 text\. Save it as UTF-8\.$"),
        (b"[" + b"{},\n" * 100, "line 1 is longer than the limit"),
    ],
)
def test_a_wrong_file_is_named(read, monkeypatch, content, cause):
    monkeypatch.setattr("autotok.cli.conversations.MAX_DOCUMENT", 300)
    with pytest.raises(FileError, match=cause):
        read("a", content)
