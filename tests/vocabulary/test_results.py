"""What holds for training, extending and pruning alike."""

import os
import pickle
import re
import subprocess
import sys
from collections import Counter

import pytest
import small
from oracle import needs_single_stages
from records import built_in_cases
from reopened.reader import results
from reopened.test_reopened import reader  # noqa: F401

import autotok
from autotok import AutoTokenizer
from autotok.calls.flat import Texts
from autotok.errors import InputError, InputTypeError
from autotok.vocabulary.words import WordCounter

CHANGES = {
    "train": lambda tokenizer, texts: tokenizer.train_new_from_iterator(texts, 700),
    "extend": lambda tokenizer, texts: tokenizer.extend_vocabulary(texts, 20).tokenizer,
    "prune": lambda tokenizer, texts: tokenizer.prune_vocabulary(texts).tokenizer,
}
CASES = [
    (kind, change)
    for kind in small.KINDS
    for change in CHANGES
    if change != "extend" or kind not in ("bert", "t5", "xlmr")
]


@pytest.mark.parametrize(("kind", "change"), CASES)
def test_the_result_is_saved_whole_and_the_old_one_is_unchanged(make, load, kind, change, invented, lines, tmp_path):
    old, texts = make(kind), [*invented[:100], *lines[:3]]
    before = pickle.dumps(old)
    new = CHANGES[change](old, texts)
    assert pickle.dumps(old) == before
    old.save_pretrained(tmp_path / "out")  # none of these files may be read afterwards
    known = {finding.code for finding in autotok.validate(tmp_path / "out")}
    written = new.save_pretrained(tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == sorted(map(os.path.basename, written))
    assert {finding.code for finding in autotok.validate(tmp_path / "out")} <= known
    for twin in (load(tmp_path / "out"), pickle.loads(pickle.dumps(new))):
        assert twin.get_vocab() == new.get_vocab()
        assert twin(texts + lines) == new(texts + lines)


@pytest.mark.parametrize(("kind", "change"), CASES)
def test_transformers_gives_our_ids(reader, kind, change, invented, lines, tmp_path):  # noqa: F811
    new = CHANGES[change](
        AutoTokenizer.from_pretrained(small.KINDS[kind](tmp_path / "old")), invented[:100] + lines[:3]
    )
    new.save_pretrained(tmp_path / "new")
    tried = {"special": new.eos_token or new.sep_token}
    assert reader[1](tmp_path / "new", tried) == results(new, tried)


@pytest.mark.filterwarnings("ignore::autotok.AutotokWarning")
@pytest.mark.parametrize("case", [case for case in built_in_cases() if case.name != "rag"], ids=lambda case: case.name)
def test_every_family_keeps_the_promises_or_is_refused(case, invented, lines, tmp_path):
    old, texts = AutoTokenizer.from_pretrained(case.write_folder(tmp_path)), invented[:30] + lines[:3]
    for name, change in CHANGES.items():
        try:
            new = change(old, texts)
        except InputError as error:
            assert re.search(f"cannot {name} this vocabulary|vocab_size is 700|gives only 0 new", str(error))
            continue
        new.save_pretrained(tmp_path / name)
        assert AutoTokenizer.from_pretrained(tmp_path / name)(texts) == new(texts)
        assert new.convert_ids_to_tokens(new.encode("")) == old.convert_ids_to_tokens(old.encode(""))
        for text in texts:
            if name == "prune":
                assert new.convert_ids_to_tokens(new.encode(text)) == old.convert_ids_to_tokens(old.encode(text))
            if name != "train":
                assert new.decode(new.encode(text)) == old.decode(old.encode(text))


@pytest.mark.parametrize("change", ["train", "prune"])
def test_the_commands_that_a_class_puts_after_its_pieces_stay(change, invented, tmp_path):
    small.KINDS["llama"](tmp_path)
    new = CHANGES[change](autotok.ChatGLMTokenizer(str(tmp_path / "tokenizer.model")), invented[:30])
    assert {"[MASK]", "eop", "<|user|>", "<|observation|>"} <= new.get_vocab().keys()
    assert "<|user|>" not in new.tokenize("<|user|>")


def test_the_same_input_gives_the_same_bytes(invented, tmp_path):
    script = """
import sys
from autotok import AutoTokenizer
root, out = sys.argv[1:]
texts = open(f"{root}/texts.txt").read().splitlines()
for kind in ("gpt2", "llama", "bert", "t5"):
    old = AutoTokenizer.from_pretrained(f"{root}/{kind}")
    old.train_new_from_iterator(texts, 600).save_pretrained(f"{out}/{kind}-train")
    old.prune_vocabulary(texts, 300).tokenizer.save_pretrained(f"{out}/{kind}-prune")
    if kind in ("gpt2", "llama"):
        old.extend_vocabulary(texts, 300).tokenizer.save_pretrained(f"{out}/{kind}-extend")
"""
    for kind, write in small.KINDS.items():
        write(tmp_path / kind)
    saved = []
    for seed, texts in (("1", invented), ("2", invented[::-1])):
        small.write(tmp_path, "texts.txt", "\n".join(texts))
        out = tmp_path / seed
        subprocess.run(
            [sys.executable, "-c", script, tmp_path, out], env=os.environ | {"PYTHONHASHSEED": seed}, check=True
        )
        saved.append({path.relative_to(out): path.read_bytes() for path in out.glob("*/*")})
    assert saved[0] == saved[1]
    assert len(saved[0]) >= 30


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ([], InputError, "holds no text"),
        (["", [""]], InputError, "holds no text"),
        ("corpus.txt", InputTypeError, "Put a single text in a list"),
        (None, InputTypeError, "iterable of texts"),
        (["a", ["b", None]], InputTypeError, "item 1 has None"),
        ([b"bytes"], InputTypeError, "item 0 has b'bytes'"),
        ([{"text": "a"}], InputTypeError, "Pass the column"),
    ],
)
def test_a_corpus_without_text_is_refused(make, change, texts, error, message):
    with pytest.raises(error, match=message):
        CHANGES[change](make("gpt2"), texts)


@pytest.mark.parametrize("change", CHANGES)
def test_a_data_frame_is_not_taken_for_the_names_of_its_columns(make, change, invented):
    old, frame = make("gpt2"), pytest.importorskip("pandas").DataFrame({"text": invented[:50]})
    for texts in (frame, [frame]):
        with pytest.raises(InputTypeError, match="Pass the column"):
            CHANGES[change](old, texts)
    assert CHANGES[change](old, frame["text"]).get_vocab() == CHANGES[change](old, invented[:50]).get_vocab()


@pytest.mark.parametrize("change", CHANGES)
def test_a_class_that_tokenizes_in_python_is_refused(change):
    with pytest.raises(InputError, match="ByT5Tokenizer has steps that no tokenizer"):
        CHANGES[change](autotok.ByT5Tokenizer(), ["text"])


@pytest.mark.parametrize("change", CHANGES)
def test_a_long_text_is_read_in_parts(make, change, invented, monkeypatch):
    old, text = make("gpt2"), " ".join(invented[:200])
    whole = CHANGES[change](old, [text])
    monkeypatch.setattr("autotok.vocabulary.job._BATCH_CHARACTERS", 100)
    assert CHANGES[change](old, [text]).get_vocab() == whole.get_vocab()


@needs_single_stages
@pytest.mark.parametrize("kind", ["bert", "t5", "llama"])
def test_words_are_those_of_tokenizers(make, kind, lines):
    tokenizer, texts = make(kind), [*lines, *lines[:2]]
    backend, expected = tokenizer.backend_tokenizer, Counter()
    for text in texts:
        expected.update(
            word for word, _ in backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(text))
        )
    assert WordCounter(tokenizer).count(Texts([*texts, tokenizer.unk_token])) == expected


def test_loading_does_not_import_it():
    script = "import sys, autotok; autotok.AutoTokenizer.from_pretrained(sys.argv[1])('a'); print(list(sys.modules))"
    assert "autotok.vocabulary" not in subprocess.check_output([sys.executable, "-c", script, small.EXAMPLE], text=True)
