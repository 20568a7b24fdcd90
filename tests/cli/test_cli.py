import io
import json
import os
import re
import subprocess
import sys

import pytest
import small

from autotok.cli import main

FOLDER = str(small.EXAMPLE)
HELLO, WORLD, NEWLINE = (small.trained_tokens("byte_level").index(token) for token in ("Hello", "Ġworld", "Ċ"))


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*arguments, stdin=b"", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        assert main(list(map(str, arguments))) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def test_encode_takes_arguments_files_and_standard_input(run, tmp_path):
    assert run("encode", FOLDER, "Hello world", "Hello") == f"{HELLO} {WORLD}\n{HELLO}\n"
    assert run("encode", "--fast", FOLDER, "--json", stdin=b"Hello world") == f"[{HELLO}, {WORLD}]\n"
    file = small.write(tmp_path, "a text.txt", b"\xef\xbb\xbfHello\r\nHello")
    assert run("encode", FOLDER, "-f", file) == f"{HELLO} {NEWLINE} {HELLO}\n"
    assert run("encode", FOLDER, "--lines", "-f", file) == f"{HELLO}\n{HELLO}\n"


def test_special_tokens_can_be_left_out(run, tmp_path):
    folder = small.KINDS["bert"](tmp_path)
    assert (run("encode", folder, ""), run("encode", folder, "--no-special", "")) == ("2 3\n", "\n")
    assert (run("decode", folder, 2, 3), run("decode", folder, 2, 3, "--skip-special")) == ("[CLS] [SEP]\n", "\n")


def test_decode_reads_what_encode_prints(run):
    for options in ([], ["--json"]):
        printed = run("encode", FOLDER, "naïve 北京", "two", *options)
        assert run("decode", FOLDER, stdin=printed.encode()) == "naïve 北京\ntwo\n"
    assert run("decode", FOLDER, "--json", f"{HELLO},{NEWLINE}") == '"Hello\\n"\n'


def test_count(run):
    assert run("count", FOLDER, "Hello world") == "2\n"
    assert run("count", FOLDER, "Hello world", "Hello").splitlines()[-1] == "3\ttotal"
    assert json.loads(run("count", FOLDER, "--json", stdin=b"Hello"))["total"] == 1


def test_show_keeps_text_from_acting_on_the_terminal(run):
    assert run("show", FOLDER, "Hello world").startswith("text  |Hello| world\ntoken |Hello|Ġworld\n")
    assert "\x1b" not in run("show", FOLDER, "\x1b[2J")
    assert run("show", FOLDER, "Hello world", "--color", "always").count("\x1b[0m") == 6


def test_inspect_tells_why(run, tmp_path):
    facts = json.loads(run("inspect", small.KINDS["ranks"](tmp_path), "--json"))
    assert (facts["class"], facts["engine_name"], facts["files"]) == (
        "LlamaTokenizer",
        "builtin",
        [str(tmp_path / "tokenizer.model")],
    )
    assert "tokenizer_config.json" in facts["class_reason"]
    assert "engine" not in facts
    assert "TikToken" in run("inspect", tmp_path)


def test_convert_a_rank_file(run, tmp_path):
    run("convert", small.ranks(tmp_path, "own.tiktoken") / "own.tiktoken", tmp_path / "out", "--pat-str", r" ?\S+|\s+")
    assert run("encode", tmp_path / "out/tokenizer.json", "Hello world") == f"{HELLO} {WORLD}\n"


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["encode", "./absent", "a"], b"", "no such folder"),
        (["encode", FOLDER, "-f", "absent.txt"], b"", "absent.txt: No such file"),
        (["encode", FOLDER], b"\xff", "not UTF-8"),
        (["decode", FOLDER, "one"], b"", "no list of ids"),
        (["decode", FOLDER], b"[1, 2]\n[3, 4", "'[3, 4' is in no closed list"),
        (["decode", FOLDER], b"1\n\xff", "-:2: not UTF-8"),
        (["encode", FOLDER, "caf\udce9"], b"", "not UTF-8"),
        (["count", FOLDER, "absent.jsonl.xz"], b"", "no such file"),
        (["decode", FOLDER], b"-100", "-100 is not a token id"),
    ],
)
def test_a_mistake_is_one_line(run, arguments, stdin, cause):
    (line,) = run(*arguments, stdin=stdin, status=2).splitlines()
    assert line.startswith("error: ")
    assert cause in line


COMMANDS = "::warning::a\n ::add-mask::b ##[warning]c ##vso[task.x]\n::Error file=d::e::group::::debug::"


@pytest.mark.skipif(os.name != "posix", reason="needs a colon in a file's name")
@pytest.mark.parametrize("as_json", [False, True])
def test_no_command_reaches_a_ci_runner(run, tmp_path, as_json):
    folder = small.config(small.bpe(tmp_path / COMMANDS), "GPT2Tokenizer", pad_token=COMMANDS)
    file, flags = small.write(tmp_path, f"{COMMANDS}.txt", COMMANDS), ["--json"] * as_json
    printed = {
        "count": run("count", folder, file, file, *flags),
        "inspect": run("inspect", folder, *flags),
        "show": run("show", folder, COMMANDS, *flags),
        "chunk": run("chunk", folder, file, "--max-length=200"),
        "error": run("count", folder, "--file", COMMANDS, status=2),
    }
    for output in printed.values():
        assert "warning" in output
        assert not re.search(r"(?i)::(warning|add-mask|error|group|debug)|##\w*\[", output)
    assert json.loads(printed["chunk"])["text"] == COMMANDS
    if as_json:
        assert json.loads(printed["count"])["inputs"][0]["name"] == str(file)
        assert json.loads(printed["inspect"])["special_tokens"]["pad_token"] == COMMANDS


def test_decode_changes_only_what_a_runner_would_obey_and_nothing_in_a_file(run, tmp_path):
    code = "use std::error::Error;\n::std::mem::drop(a); ##[link](b)"
    assert run("decode", FOLDER, stdin=run("encode", FOLDER, code).encode()) == f"{code}\n"
    ids = run("encode", FOLDER, COMMANDS).encode()
    assert not re.search(r"(?m)^\s*::|##\w*\[", run("decode", FOLDER, stdin=ids))
    assert json.loads(run("decode", FOLDER, "--json", stdin=ids)) == COMMANDS
    with open(tmp_path / "out", "wb") as out:
        subprocess.run([sys.executable, "-m", "autotok", "decode", FOLDER], input=ids, stdout=out, check=True)
    assert (tmp_path / "out").read_text() == f"{COMMANDS}\n"


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    file = small.write(tmp_path, "long.txt", "Hello world\n" * 30_000)
    command = [sys.executable, "-m", "autotok", "encode", FOLDER, "--lines", "-f", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
