"""Engines and formats from other distributions, and the suites that we offer them."""

import json
import pickle
import sys

import pytest
import small

from autotok import AutoTokenizer, AutotokWarning, PreTrainedTokenizer
from autotok.cli import main
from autotok.errors import FormatError, PluginError, RegistryError
from autotok.testing import EngineSuite, FormatSuite

SOURCE = '''
import json
from itertools import accumulate

import numpy as np

from autotok import PreTrainedTokenizerFast, BertTokenizer
from autotok.errors import FormatError
from autotok.plugin import Encoded, EngineDeclinedError, Format, Pipeline, pre_tokenizer, vocab_model

calls, bytes_read = [], []


class Flat:
    """Flat arrays, with offsets and words where the installed tokenizers has them."""

    def __init__(self, description):
        import tokenizers

        self.tokenizer = tokenizers.Tokenizer.from_str(description.json)

    def encode(self, texts, offsets=False):
        calls.append((texts, offsets))
        rows = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        columns = [[value for row in rows for value in getattr(row, name)] for name in ("ids", "offsets", "word_ids")]
        bounds = list(accumulate(map(len, rows), initial=0))
        return Encoded(np.array(columns[0], dtype=np.uint32), bounds, *columns[1:] if offsets else ())


class Wrong(Flat):
    def encode(self, texts, offsets=False):
        return super().encode([text.strip() for text in texts])


def picky(description):
    raise EngineDeclinedError("it takes only Tuesdays")


def head(file, name):
    line = file.readline()
    bytes_read.append(file.tell())
    return line


def read(source, settings):
    words = source.json().get("words")
    if not words:
        raise FormatError(source.name, "there are no words", "Export it again.")
    vocab = {word: token_id for token_id, word in enumerate(words)}
    splitter = pre_tokenizer("Custom", function=str.split) if settings.get("in_python") else pre_tokenizer("Whitespace")
    return Pipeline(vocab_model("WordLevel", vocab, unk_token="?"), pre_tokenizers=(splitter,))


WORDS = Format(["*.words"], read, lambda source: source.json()["settings"], head)


class OnlyFast(PreTrainedTokenizerFast):
    family = BertTokenizer.family

    def template_for(self, target):
        return "mask A", "mask A B"
'''
POINTS = """
[autotok.engines]
flat = outside:Flat
wrong = outside:Wrong
picky = outside:picky
broken = outside:absent
[autotok.formats]
words = outside:WORDS
[autotok.fast_tokenizers]
only-fast = outside:OnlyFast
"""
needs_offsets = pytest.importorskip("oracle").needs_offsets


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(name, points, site=None):
        folder = tmp_path / (site or name)
        small.write(folder, "outside.py", SOURCE)
        small.write(folder, f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        small.write(folder, f"{name}-1.dist-info/entry_points.txt", points)
        monkeypatch.syspath_prepend(folder)

    return install


@pytest.fixture(autouse=True)
def installed(install):
    install("my_plug", POINTS)
    yield
    sys.modules.pop("outside", None)


@pytest.fixture
def file(tmp_path):
    head = {"words": ["?", "the", "river", "."], "settings": {"eos_token": ".", "chat_template": "{{ 1 }}"}}
    return small.write(tmp_path / "model", "big.words", json.dumps(head) + "\n" + "weights" * 10_000)


@pytest.fixture(params=["bert", "gpt2", "t5", "llama"])
def folder(request, tmp_path):
    return small.KINDS[request.param](tmp_path / request.param)


class TestTheFastEngine(EngineSuite):
    engine = "tokenizers"


@needs_offsets
class TestAnOutsideEngine(EngineSuite):
    engine = "flat"

    @pytest.fixture(params=["bert", "gpt2"])
    def folder(self, request, tmp_path):
        return small.KINDS[request.param](tmp_path / request.param)


class TestAnOutsideFormat(FormatSuite):
    format = "words"
    expected = {"the river rises.": [1, 2, 0, 3]}


@needs_offsets
@pytest.mark.filterwarnings("ignore::autotok.AutotokWarning")
def test_the_suite_fails_a_wrong_engine_and_one_that_declines(tmp_path):
    folder = small.KINDS["gpt2"](tmp_path / "gpt2")
    with pytest.raises(AssertionError, match="the input_ids of ' '"):
        type("Suite", (EngineSuite,), {"engine": "wrong"})().test_ids_are_those_of_the_built_in_engine(folder)
    with pytest.raises(AssertionError, match="Tuesdays"):
        type("Suite", (EngineSuite,), {"engine": "picky"})().test_it_takes_the_pipeline_and_gives_flat_ids(folder)


@needs_offsets
def test_one_run_of_the_engine_gives_ids_and_offsets(tmp_path):
    tok = AutoTokenizer.from_pretrained(small.KINDS["bert"](tmp_path / "bert"), engine="flat")
    assert tok("the river", return_offsets_mapping=True)["offset_mapping"] == [(0, 0), (0, 3), (4, 9), (0, 0)]
    assert [call for call in sys.modules["outside"].calls if call[0] != [""]] == [(["the river"], False)]
    assert tok("the hills").word_ids()[:2] == [None, 0]
    assert sys.modules["outside"].calls[-1] == (["the hills"], True)


@pytest.mark.filterwarnings("ignore::autotok.AutotokWarning")
@pytest.mark.parametrize("kind", small.KINDS)
def test_the_engine_changes_no_id_and_no_class(kind, make):
    texts = ["Answer: ", "  two  spaces</s> and é\u0301 😀", ""]
    default = make(kind)
    for engine in ("builtin", "tokenizers"):
        tok = make(kind, engine=engine)
        assert (type(tok), tok(texts)) == (type(default), default(texts))


def test_a_fast_class_needs_no_tokenizers_on_the_built_in_engine(folder, monkeypatch):
    expected = AutoTokenizer.from_pretrained(folder, use_fast=True).encode("Answer: ")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    monkeypatch.delitem(sys.modules, "autotok.engine.backends.on_tokenizers")
    assert AutoTokenizer.from_pretrained(folder, use_fast=True, engine="builtin").encode("Answer: ") == expected
    with pytest.raises(ImportError, match="pip install tokenizers"):
        AutoTokenizer.from_pretrained(folder, use_fast=True)


def test_an_engine_that_declines_says_why_and_the_built_in_one_runs(capsys):
    with pytest.warns(AutotokWarning, match="Tuesdays"):
        ids = AutoTokenizer.from_pretrained(small.EXAMPLE, engine="picky").encode("the river")
    assert ids == AutoTokenizer.from_pretrained(small.EXAMPLE).encode("the river")
    assert main(["inspect", str(small.EXAMPLE), "--engine", "picky"]) == 0
    assert "Tuesdays" in capsys.readouterr().out


def test_unknown_broken_and_rival_engines(install):
    with pytest.raises(RegistryError, match=r"no engine 'nope'.*builtin.*tokenizers.*flat"):
        AutoTokenizer.from_pretrained(small.EXAMPLE, engine="nope")
    with pytest.raises(PluginError, match="'broken' from my_plug"):
        AutoTokenizer.from_pretrained(small.EXAMPLE, engine="broken")
    install("rival", "[autotok.engines]\npicky = outside:picky\n")
    with pytest.raises(RegistryError, match="my_plug and rival"):
        AutoTokenizer.from_pretrained(small.EXAMPLE, engine="picky")


def test_two_spellings_of_one_distribution_are_no_conflict(install, tmp_path):
    install("my-plug", POINTS, "again")
    assert AutoTokenizer.from_pretrained(small.wordpiece(tmp_path / "bert"), tokenizer_type="only-fast").encode("")


def test_a_format_reads_only_its_part_and_gives_default_settings(file):
    tok = AutoTokenizer.from_pretrained(file)
    assert sys.modules["outside"].bytes_read == [len(file.read_bytes().splitlines(True)[0])]
    assert (tok.eos_token_id, tok.chat_template) == (3, "{{ 1 }}")
    assert b"weights" not in pickle.dumps(tok)
    small.write(file.parent, "tokenizer_config.json", {"eos_token": "river"})
    assert AutoTokenizer.from_pretrained(file.parent).eos_token_id == 2


def test_a_format_that_no_tokenizer_json_can_hold_is_saved_as_it_was_read(file, tmp_path):
    AutoTokenizer.from_pretrained(file, in_python=True).save_pretrained(tmp_path / "saved")
    assert AutoTokenizer.from_pretrained(tmp_path / "saved").encode("the river,") == [1, 0]


def test_the_class_s_own_files_come_before_a_format(file):
    assert AutoTokenizer.from_pretrained(small.KINDS["bert"](file.parent)).cls_token == "[CLS]"
    (file.parent / "vocab.txt").unlink()
    tok = AutoTokenizer.from_pretrained(file.parent)
    assert (tok.encode("the"), len(tok)) == ([1], 4)  # BERT's default tokens belong to another vocabulary


def test_a_broken_format_fails_no_other(file, install):
    install("other", "[autotok.formats]\nbad = outside:absent\n")
    with pytest.warns(AutotokWarning, match="'bad' from other"):
        assert AutoTokenizer.from_pretrained(file).encode("the") == [1]
    file.write_text('{"settings": {}}')
    with pytest.warns(AutotokWarning), pytest.raises(FormatError, match="no words"):
        AutoTokenizer.from_pretrained(file)


def test_a_class_that_is_only_fast_keeps_its_methods(load, use_fast, tmp_path):
    tok = load(small.wordpiece(tmp_path / "bert"), tokenizer_type="only-fast")
    tok.save_pretrained(tmp_path / "saved")
    assert (tok.is_fast, isinstance(tok, PreTrainedTokenizer)) == (use_fast, not use_fast)
    for twin in (tok, pickle.loads(pickle.dumps(tok)), load(tmp_path / "saved")):
        assert twin.encode("") == [small.BERT_TOKENS.index("[MASK]")]
