import gzip
import json
import os

import pytest
import small

from autotok import AutoTokenizer


@pytest.fixture
def corpus(tmp_path, invented):
    return small.write(tmp_path, "corpus.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in invented))


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("autotok.corpus.inputs.BLOCK_SIZE", 200)
    monkeypatch.setattr("autotok.corpus.workers.PART_SIZE", 10_000)


@pytest.mark.parametrize("workers", [1, 2])
def test_the_commands_write_what_the_methods_give(run, corpus, invented, tmp_path, workers, small_parts):
    old, out = AutoTokenizer.from_pretrained(small.EXAMPLE), tmp_path / "out"
    for arguments, (expected, source_ids) in (
        (["extend", "--count", 40], old.extend_vocabulary(invented, 40)),
        (["prune"], old.prune_vocabulary(invented)),
        (["prune", "--size", 290], old.prune_vocabulary(invented, 290)),
        (["train", "--size", 400], (old.train_new_from_iterator(invented, 400), None)),
    ):
        printed = run("vocab", *arguments, small.EXAMPLE, corpus, "--out", "out", "--workers", workers).out
        assert printed == f"out: {len(expected)} tokens, from 603\n"
        assert AutoTokenizer.from_pretrained(out).get_vocab() == expected.get_vocab()
        listed = out / "source_ids.json"
        assert (json.loads(listed.read_bytes()) if listed.exists() else None) == source_ids
        run("validate", out)


def test_a_text_file_a_compressed_one_and_standard_input_give_the_same(run, invented, tmp_path, small_parts):
    data = "\n".join(invented[:100]).encode()
    small.write(tmp_path, "a.txt", data)
    small.write(tmp_path, "b/b.txt.gz", gzip.compress(data))
    expected = AutoTokenizer.from_pretrained(small.EXAMPLE).extend_vocabulary([data.decode()], 99).tokenizer
    for given in ("a.txt", "b", "-"):
        run("vocab", "extend", small.EXAMPLE, given, "--count", 99, "-o", "out", "--format", "text", stdin=data)
        assert AutoTokenizer.from_pretrained(tmp_path / "out").get_vocab() == expected.get_vocab()


def test_the_source_is_never_overwritten(run, corpus, tmp_path):
    source = small.KINDS["gpt2"](tmp_path / "source")
    AutoTokenizer.from_pretrained(source).save_pretrained(source)
    before = {path: path.read_bytes() for path in source.iterdir()}
    os.symlink(source, tmp_path / "link")
    for name, out in (("source", "source/"), ("source", "link"), ("source/tokenizer.json", "./source")):
        assert "never overwritten" in run("vocab", "prune", name, corpus, "--out", out, status=2).err
    assert {path: path.read_bytes() for path in source.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train corpus.jsonl -o out", "needs --size"),
        ("train corpus.jsonl -o out --size 10", "vocab_size is 10"),
        ("extend corpus.jsonl -o out --size 700", "takes --count"),
        ("prune corpus.jsonl -o out --count 7", "--count is for extend"),
        ("prune empty.txt -o out", "holds no text"),
        ("prune absent.txt -o out", "absent.txt"),
        ("prune corpus.jsonl -o empty.txt", "not a folder"),
        ("prune corpus.jsonl -o model", "config.json, whose ids belong to another vocabulary"),
    ],
)
def test_a_mistake_writes_nothing(run, corpus, tmp_path, arguments, message):
    small.write(tmp_path, "empty.txt", "")
    small.write(tmp_path, "model/config.json", {"eos_token_id": 602})
    action, *rest = arguments.split()
    assert message in run("vocab", action, small.EXAMPLE, *rest, status=2).err
    assert not (tmp_path / "out").exists()


@pytest.fixture
def letters(tmp_path):
    """One tokenizer with a token for each of the letters a and b, and one for each byte."""
    small.config(tmp_path / "ab", "BertTokenizer")
    small.write(tmp_path, "ab/vocab.txt", "\n".join([*small.BERT_TOKENS, "a", "b", "##a", "##b"]))
    small.config(tmp_path / "bytes", "ByT5Tokenizer")
    small.write(tmp_path, "one.txt", "ab ba жж")
    small.write(tmp_path, "two.jsonl", '{"text": "aaa"}\n{"text": "b"}\n')


def test_compare_prints_a_row_for_each_file_and_tokenizer(run, letters):
    assert [
        line.split() for line in run("compare", "ab", "bytes", "--on", "one.txt", "two.jsonl").out.splitlines()
    ] == [
        ["file", "tokenizer", "tokens", "bytes/token", "tokens/word", "unknown"],
        ["one.txt", "ab", "5", "2.000", "1.667", "20.000%"],
        ["one.txt", "bytes", "10", "1.000", "3.333", "0.000%"],
        ["two.jsonl", "ab", "4", "1.000", "2.000", "0.000%"],
        ["two.jsonl", "bytes", "4", "1.000", "2.000", "0.000%"],
        ["total", "ab", "9", "1.556", "1.800", "11.111%"],
        ["total", "bytes", "14", "1.000", "2.800", "0.000%"],
    ]


@pytest.mark.parametrize("given", ["long.txt", "-"])
def test_compare_counts_a_long_text_as_a_whole(run, lines, tmp_path, small_parts, given):
    text, kinds = "\n".join(lines).replace("\r", "") * 9 + " ☃<|endoftext|>", ["gpt2", "t5", "bert"]
    small.write(tmp_path, "long.txt", text)
    folders = [small.KINDS[kind](tmp_path / kind) for kind in kinds]
    rows = json.loads(run("compare", *folders, "--on", given, "--format", "text", "--json", stdin=text.encode()).out)[
        "files"
    ]
    for kind, folder, row in zip(kinds, folders, rows, strict=True):
        tokenizer = AutoTokenizer.from_pretrained(folder)
        ids = tokenizer.encode(text, add_special_tokens=False, verbose=False)
        assert (row["bytes"], row["words"], row["tokens"]) == (len(text.encode()), len(text.split()), len(ids))
        assert row["unknown"] == (0 if kind == "gpt2" else ids.count(tokenizer.unk_token_id))


def test_compare_has_no_ratios_for_an_empty_file(run, letters, tmp_path):
    small.write(tmp_path, "empty.txt", "")
    assert run("compare", "ab", "--on", "empty.txt", "one.txt").out.splitlines()[1].split()[2:] == ["0", "-", "-", "-"]
    assert "holds no text" in run("compare", "ab", "--on", "empty.txt", status=2).err


@pytest.mark.parametrize("arguments", ["vocab prune ab one.txt -o out", "compare ab --on one.txt"])
def test_an_option_without_effect_is_refused(run, letters, capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        run(*arguments.split(), "--no-special")
    assert "unrecognized arguments: --no-special" in capsys.readouterr().err


def test_a_script_among_records_is_not_learned_from(run, tmp_path):
    small.write(tmp_path, "data/a.jsonl", '{"text": "river"}\n')
    small.write(tmp_path, "data/download.py", "import os")
    error = run("vocab", "prune", small.EXAMPLE, "data", "-o", "out", status=2).err
    assert "download.py: this file is plain text among files of records" in error
    assert "download.py" in run("compare", small.EXAMPLE, "--on", "data").out


def test_no_vocabulary_of_another_class_stays_in_the_result(run, corpus, tmp_path):
    source = small.KINDS["llama"](tmp_path / "source")
    for _ in range(2):
        run("vocab", "prune", source, corpus, "-o", "out")
    other = small.KINDS["gpt2"](tmp_path / "other")
    assert "holds tokenizer.model" in run("vocab", "prune", other, corpus, "-o", "out", status=2).err
