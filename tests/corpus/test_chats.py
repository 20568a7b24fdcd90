"""Conversations in `count` and `pack`, and --skip-bad in `chat`."""

import json
from pathlib import Path

import pytest
import small
from small_chats import AGENT, TOOLS, reply, user

from autotok import AutoTokenizer
from autotok.corpus import draft

arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.filterwarnings("default::autotok.errors.AutotokWarning")

PLAIN = {"messages": [user("Hi"), reply("Yes")]}
SHAREGPT = {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}]}
ANTHROPIC = {"system": "Be brief.", "messages": [user([{"type": "text", "text": "Hi"}]), reply("Yes")]}
ASKS = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"


def write(name, *records):
    Path(name).write_text("".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in records), encoding="utf-8")


def texts(name="out.parquet"):
    tokenizer, rows = AutoTokenizer.from_pretrained(small.EXAMPLE), parquet.read_table(name).to_pylist()
    assert all(list(row) == ["input_ids", "labels"] for row in rows)
    return [tuple(tokenizer.decode([id_ for id_ in column if id_ != -100]) for column in row.values()) for row in rows]


def test_each_dialect_and_each_records_own_tools(run):
    write("in.jsonl", PLAIN, SHAREGPT, PLAIN["messages"], ANTHROPIC, PLAIN | {"tools": json.dumps(TOOLS)})
    Path("agent.jinja").write_text(AGENT)
    assert (
        "5 rows of 5 conversations"
        in run("pack", small.EXAMPLE, "in.jsonl", "-o", "out", "--template", "agent.jinja").out
    )
    tools = f"<|im_start|>tools\n{json.dumps(TOOLS, ensure_ascii=False)}<|im_end|>"
    starts = ["", "", "", "<|im_start|>system\nBe brief.<|im_end|>\n", tools]
    assert texts() == [(f"{start}{ASKS}Yes<|im_end|>", "Yes<|im_end|>") for start in starts]
    assert sorted(path.name for path in Path().iterdir()) == ["agent.jinja", "in.jsonl", "out.parquet"]


def test_parquet_standard_input_and_another_field(run):
    parquet.write_table(arrow.Table.from_pylist([PLAIN]), "in.parquet")
    write("in.jsonl", {"dialog": PLAIN["messages"]})
    for arguments in (["in.parquet"], ["-", "--chat"], ["in.jsonl", "--field", "dialog"]):
        run("pack", small.EXAMPLE, *arguments, "-o", "out.parquet", stdin=json.dumps(PLAIN).encode())
        assert texts()[0][1] == "Yes<|im_end|>"


def test_count_and_max_length_agree_with_the_packed_rows(run):
    write("in.jsonl", PLAIN, {"messages": [user("Hi " * 99), reply("Yes")]})
    run("pack", small.EXAMPLE, "in.jsonl", "-o", "out")
    labels = parquet.read_table("out.parquet")["labels"].to_pylist()
    total, trained, limit = sum(map(len, labels)), sum(label != -100 for row in labels for label in row), len(labels[0])
    facts = json.loads(run("count", small.EXAMPLE, "in.jsonl", "--json", "--max-length", limit).out)
    assert [facts[name] for name in ("total", "trained_tokens", "rows_too_long")] == [total, trained, 1]
    assert f"2 conversations, {trained} tokens trained" in run("count", small.EXAMPLE, "in.jsonl", "--histogram").out
    assert "1 of 2 rows" in run("pack", small.EXAMPLE, "in.jsonl", "-o", "out", "--max-length", limit).out
    assert len(texts()) == 1
    assert "None of the 2 rows" in run("pack", small.EXAMPLE, "in.jsonl", "-o", "out", "--max-length", 3, status=2).err


@pytest.mark.parametrize("command", [["count"], ["pack", "-o", "out"], ["chat", "--json"]])
@pytest.mark.parametrize("bad", ['{"messages": [', "7", {"messages": [{"from": "nobody", "value": "Hi"}]}])
def test_a_bad_record_is_named_or_skipped(run, command, bad):
    write("in.jsonl", PLAIN, bad, PLAIN)
    write("good.jsonl", PLAIN, PLAIN)
    name, *options = command
    error = run(name, small.EXAMPLE, "in.jsonl", *options, status=2).err
    assert "in.jsonl" in error and ("in.jsonl:2" in error or "line 2" in error)
    skipped = run(name, small.EXAMPLE, "in.jsonl", *options, "--skip-bad")
    assert "1 bad line was left out" in skipped.err
    assert skipped.out == run(name, small.EXAMPLE, "good.jsonl", *options).out


def test_options_for_the_other_kind_of_input_are_refused(run):
    write("chats.jsonl", PLAIN)
    write("texts.jsonl", {"text": "Hi"})
    assert "for texts" in run("pack", small.EXAMPLE, "chats.jsonl", "-o", "out", "--no-eos", status=2).err
    assert "for conversations" in run("count", small.EXAMPLE, "texts.jsonl", "--max-length", 5, status=2).err


def test_workers_and_a_resumed_run_write_the_same_file(run, small_parts, monkeypatch):
    monkeypatch.setattr("autotok.corpus.chat_packing._TOKENS_IN_A_GROUP", 100)
    write("in.jsonl", *({"messages": [user("Hi"), reply(f"Yes {number}")]} for number in range(90)))
    run("pack", small.EXAMPLE, "in.jsonl", "-o", "out", "--workers", 2)
    assert [own for _, own in texts()] == [f"Yes {number}<|im_end|>" for number in range(90)]
    append, calls = draft.Draft.append, iter(range(5))

    def fills_the_disk(*arguments):
        if next(calls, None) is None:
            raise OSError(28, "No space left on device")
        append(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(draft.Draft, "append", fills_the_disk)
        run("pack", small.EXAMPLE, "in.jsonl", "-o", "again", "--workers", 1, status=2)
    assert "Going on after" in run("pack", small.EXAMPLE, "in.jsonl", "-o", "again", "--workers", 1).err
    assert Path("again.parquet").read_bytes() == Path("out.parquet").read_bytes()


def test_a_data_set_is_not_overwritten_but_an_earlier_pack_is(run):
    Path("data").mkdir()
    for name in ("train", "test"):
        parquet.write_table(arrow.Table.from_pylist([PLAIN]), f"data/{name}.parquet")
    assert "would be overwritten" in run("pack", small.EXAMPLE, "data", "-o", "data/train", status=2).err
    assert parquet.read_table("data/train.parquet").to_pylist() == [PLAIN]
    for _ in range(2):
        assert "2 rows of 2 conversations" in run("pack", small.EXAMPLE, "data", "-o", "data/packed").out
