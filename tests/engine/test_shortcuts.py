"""Whatever is put off, reused or remembered for speed, the ids are those of the plain Python aligner."""

import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import numpy as np
import pytest
import small
from oracle import document, edited_merges, ours, random_texts
from random_pipelines import BYTES, bpe

from autotok import AddedToken, AutoTokenizer, cache
from autotok.engine import fallback
from autotok.engine.builtin import BuiltinEngine
from autotok.engine.fallback import runner
from autotok.engine.lists import as_rows
from autotok.engine.models import native
from autotok.engine.models.bpe import BPE, word_pattern
from autotok.engine.shortcuts import segment_cache
from autotok.errors import FormatError
from autotok.files.source import Source
from autotok.formats import merge_blocks
from autotok.formats.merge_blocks import MergeBlocks
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.memo import once
from autotok.pipeline import model as models
from autotok.pipeline.stages import replace
from autotok.pipeline.token_index import TokenIndex, write_index
from autotok.registry import plugins
from autotok.tokenizer.base import compiled_view

WORDS = ["the", "river", "Rises", "hills", "don't", "2024", "é", "今天", "😀", "ﬁ", "x_y", "<", ">", "<a", "▁", "."]
SPACES = [" ", " ", " ", "  ", "\n", "\t", "\u3000"]
NEW = ["<a>", "<a>>", "<b>", "a><", "river", "ill", "x_y", " <b>", "\n", "É", "Rises"]


def random_text(rng, tokens=(), length=12):
    return "".join(rng.choices([*WORDS, *SPACES, *tokens, *tokens], k=rng.randrange(length)))


def random_token(rng, content, chance=0.2):
    rules = {rule: rng.random() < chance for rule in ("lstrip", "rstrip", "single_word")}
    return AddedToken(content, special=rng.random() < 0.6, normalized=rng.random() < 0.4, **rules)


def reference(pipeline, texts):
    engine = BuiltinEngine(pipeline)
    return [[token.id for token in engine.align(text)] for text in texts]


@pytest.fixture
def all_large(monkeypatch):
    """As with a large vocabulary, for which the text of a test is no long job."""
    monkeypatch.setattr(models, "LARGE", 0)
    monkeypatch.setattr("autotok.engine.effort._IN_PYTHON", 10**6)


@pytest.fixture(params=["bert", "gpt2", "roberta", "t5", "llama"])
def json_folder(request, tmp_path):
    """A tokenizer.json alone."""
    AutoTokenizer.from_pretrained(small.KINDS[request.param](tmp_path / "own"), use_fast=True).save_pretrained(tmp_path)
    return small.write(tmp_path / "alone", "tokenizer.json", (tmp_path / "tokenizer.json").read_bytes()).parent


def test_ids_stay_when_the_tables_get_built(all_large, json_folder, load):
    for _ in ("an empty cache", "a filled one"):
        tokenizer, rng = load(json_folder), random.Random(0)
        texts = [random_text(rng, list(tokenizer.get_added_vocab())[:2], 30) for _ in range(250)]
        assert sum(map(len, texts)) > 6_000
        expected = reference(compiled_view(tokenizer).engine().pipeline, texts)
        assert [tokenizer.encode(text, add_special_tokens=False) for text in texts] == expected
        assert tokenizer(texts * 20, add_special_tokens=False)["input_ids"] == expected * 20
        assert [tokenizer.encode(text, add_special_tokens=False) for text in texts] == expected


@pytest.fixture
def builds(monkeypatch):
    """The models whose tables for tiktoken have been built."""
    built, build = [], native.on_tiktoken

    def slowly(model, pattern):
        built.append(model)
        time.sleep(0.05)
        return build(model, pattern)

    monkeypatch.setattr(native, "on_tiktoken", slowly)
    return built


@pytest.mark.parametrize("rest", [["Hello world " * 1000], ["Hello world"] * 400], ids=["a long text", "a long job"])
def test_short_texts_build_no_table_until_there_is_much_text(monkeypatch, builds, rest):
    monkeypatch.setattr(models, "LARGE", 0)
    tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE)
    for _ in range(400):  # 4,400 characters, where 8 for each of its 600 tokens are a long job
        tokenizer("Hello world")
    assert not builds
    for text in rest:
        tokenizer(text, verbose=False)
    assert len(builds) == 1


def test_eight_threads_build_the_tables_once(all_large, builds):
    tokenizer, text = AutoTokenizer.from_pretrained(small.EXAMPLE), "Hello world " * 1000
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda _: tokenizer.encode(text, add_special_tokens=False, verbose=False), range(8)))
    assert len(builds) == 1
    assert rows == reference(compiled_view(tokenizer).engine().pipeline, [text]) * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_a_build_builds_for_itself():
    store, begun, forked = {}, threading.Event(), threading.Event()
    builder = threading.Thread(target=once, args=(store, "table", lambda: begun.set() or (forked.wait() and "parent")))
    builder.start()
    begun.wait()
    if not (child := os.fork()):
        threading.Timer(10, os._exit, [2]).start()
        os._exit(once(store, "table", lambda: "child") != "child")
    forked.set()
    builder.join()
    assert (os.waitpid(child, 0)[1], store) == (0, {"table": "parent"})


def test_a_build_that_fails_is_tried_again():
    store = {}
    with pytest.raises(ZeroDivisionError):
        once(store, "table", lambda: 1 / 0)
    assert once(store, "table", lambda: 1) == 1


def test_warm_up_compiles_the_engine_for_lists_of_words(all_large, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(small.KINDS["gpt2"](tmp_path), use_fast=True)
    tokenizer.warm_up()
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(fallback, "start")
        patch.delattr(BuiltinEngine, "rows")
        ids = tokenizer(["the", "river"], is_split_into_words=True)["input_ids"]
    assert ids == tokenizer.encode(" the river")


def test_after_warm_up_no_call_builds_a_table(all_large, json_folder, load, monkeypatch):
    tokenizer, rng = load(json_folder), random.Random(0)
    tokenizer.warm_up()
    model = compiled_view(tokenizer).pipeline.model
    before = set(model.compiled), set(vars(model))
    monkeypatch.setattr(cache, "remember", lambda kind, *_: pytest.fail(f"a call reads the table {kind!r}"))
    monkeypatch.setattr(fallback, "start", lambda *_: pytest.fail("a call compiles an engine"))
    texts = [random_text(rng, (), 30) for _ in range(4000)]
    for given in (texts[1], texts, " ".join(texts)):
        assert tokenizer(given, return_offsets_mapping=True, verbose=False).word_ids(0)
        tokenizer(given, truncation=True, max_length=20)
    assert tokenizer.decode(tokenizer.encode(" ".join(texts[:9])), skip_special_tokens=True)
    assert (set(model.compiled), set(vars(model))) == before


@pytest.mark.parametrize("joined", [[], [["e", "▁"]], [["▁", "▁"], ["▁▁", "t"]], [["<0x0A>", "▁"]], [[".", "<0x0A>"]]])
def test_a_model_that_gets_whole_texts_is_run_word_by_word_with_the_same_ids(all_large, joined):
    pipeline = bpe("byte_level", ["▁", *BYTES], [*joined, ["▁", "t"]], byte_fallback=True)
    pipeline = pipeline._replace(normalizers=(replace(" ", "▁"),))
    texts, engine = random_texts(400, 0, ["e ", "\n ", " t"]), BuiltinEngine(pipeline)
    assert [engine.rows([text])[0] for text in texts] == reference(pipeline, texts)
    assert list(pipeline.model.compiled) == ["python"]
    assert (word_pattern(pipeline.model) is None) == (joined == [["<0x0A>", "▁"]])


def test_sorted_merges_are_the_merges(monkeypatch):
    for seed in range(150):
        rng = random.Random(seed)
        tokens, merges = edited_merges(rng)
        names = list(dict.fromkeys(tokens))
        ids = rng.sample(range(2 * len(names)), len(names))
        model = ours(document({"type": "BPE", "vocab": dict(zip(names, ids, strict=True)), "merges": merges})).model
        assert list(map(list, model.stage["merges"])) == json.loads(model.serialized())["merges"] == merges
        words = ["".join(rng.choices("aabbc", k=rng.randrange(1, 20))) for _ in range(20)]
        expected = list(map(BPE(model).cut, words))
        with monkeypatch.context() as patch:
            patch.setattr(models, "LARGE", 0)
            assert list(map(BPE(model).cut, words)) == expected
            assert list(map(BPE(model).encode, words)) == [[cut[0] for cut in cuts] for cuts in expected]


def test_an_index_is_the_vocabulary():
    tokens = ["", "\0", *small.trained_tokens("byte_level"), "😀"]
    index = TokenIndex(write_index(tokens))
    assert dict(index) == {token: token_id for token_id, token in enumerate(tokens)}
    assert not any(token in index for token in ("no such token", "\ud800", "\0\0"))


@pytest.mark.parametrize("vocab", [{"a": 0, "b": 0, "c": 1}, {"a": 0, "c": 2}, {"a": 0, "b": 0, "c": 2}])
def test_shared_and_missing_ids_need_no_index(all_large, vocab):
    for _ in ("an empty cache", "a filled one"):
        model = ours(document({"type": "BPE", "vocab": vocab, "merges": []})).model
        assert model.index is None
        assert {token: model.id_of(token) for token in vocab} == vocab


def test_ids_after_each_added_token(all_large, json_folder, load):
    for seed in range(6):
        tokenizer, rng = load(json_folder), random.Random(seed)
        assert compiled_view(tokenizer).engine().runs_on  # compiles it
        for content in rng.sample(NEW, 5):
            tokenizer.add_tokens([random_token(rng, content)])
            if rng.random() < 0.7:
                texts, engine = [random_text(rng, NEW) for _ in range(25)], compiled_view(tokenizer).engine()
                assert engine.rows(texts) == reference(engine.pipeline, texts), seed


@pytest.mark.parametrize(("asked_for", "short", "long"), [(False, 10, 100), (True, 0, 10)])
def test_an_engine_is_compiled_once_and_only_for_a_large_call(all_large, monkeypatch, asked_for, short, long):
    compiled = []

    def make(description):
        compiled.append(description)
        time.sleep(0.05)
        return BuiltinEngine(description.pipeline)

    monkeypatch.setattr(plugins, "load", lambda *_: make)
    pipeline = ours(document({"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}))
    engine = runner("other", pipeline, asked_for)
    assert all(engine.rows(["ab" * short + "a"]) == [[2] * short + [0]] for _ in range(1000))
    assert not compiled
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(engine.rows, [["ab" * long]] * 8)) == [[[2] * long]] * 8
    assert len(compiled) == 1


def test_single_tokens_get_the_ids_of_one_list(make):
    one_by_one, at_once = make("gpt2"), make("gpt2")
    names = [f"<{number % 150}>" for number in range(200)] + ["a", "the", "<0>", "<new>"]
    assert sum(one_by_one.add_tokens(name) for name in names) == at_once.add_tokens(names)
    assert list(one_by_one.get_added_vocab().items()) == list(at_once.get_added_vocab().items())
    assert one_by_one.convert_tokens_to_ids("<149>") == one_by_one.vocab_size + 149


def test_remembered_parts_are_the_whole_text(json_folder, load, monkeypatch):
    monkeypatch.setattr(segment_cache, "MIN_LENGTH", 0)
    monkeypatch.setattr(segment_cache, "MAX_BYTES", 16_000)
    remembered = 0
    for seed in range(10):
        tokenizer, rng = load(json_folder), random.Random(seed)
        tokenizer.add_tokens([random_token(rng, content, 0.1) for content in rng.sample(NEW, 4)])
        engine, chat = compiled_view(tokenizer).engine(), ""
        for _ in range(12):
            chat += random_text(rng, [*NEW, *list(tokenizer.get_added_vocab())[:3]])
            texts = [chat, chat[rng.randrange(len(chat) + 1) :]]
            rows = engine.rows(texts)
            assert rows == reference(engine.pipeline, texts), seed
            rows[0].append(-1)  # the caller's own
        remembered += bool(engine._newer)
    assert remembered >= 3


def test_a_growing_chat_encodes_each_turn_once_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(segment_cache, "MAX_BYTES", 2**20)
    tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE)
    engine, seen = compiled_view(tokenizer).engine(), []
    rows = engine.inner.rows
    monkeypatch.setattr(engine.inner, "rows", lambda texts: seen.extend(texts) or rows(texts))
    turns = [f"{tokenizer.eos_token}{number} {'the river ' * 100}" for number in range(400)]
    for count in range(2, 11):
        tokenizer("".join(turns[:count]), verbose=False)
    assert seen == turns[:10]
    for start in range(0, 400, 10):
        tokenizer("".join(turns[start : start + 10]), verbose=False)
    assert sum(len(part) + 8 * len(ids) for part, ids in (engine._newer | engine._older).items()) < 2**20
    assert turns[0] not in engine._newer | engine._older


def test_merges_in_blocks_are_read_and_refused_as_in_one_piece(monkeypatch):
    def outcome(data, from_bytes):
        monkeypatch.setattr(merge_blocks, "_FROM_BYTES", from_bytes)
        try:
            return read_tokenizer_json(Source("tokenizer.json", data)).model.stage
        except FormatError as error:
            return str(error)

    monkeypatch.setenv("AUTOTOK_NO_CACHE", "1")
    monkeypatch.setattr(merge_blocks, "_BLOCK_BYTES", 40)
    refused = 0
    for seed in range(400):
        rng = random.Random(seed)
        tokens, merges = edited_merges(rng)
        vocab = {token: token_id for token_id, token in enumerate(dict.fromkeys(tokens))}
        data = json.dumps(document({"type": "BPE", "vocab": vocab, "merges": merges}), indent=2).encode()
        assert isinstance(merge_blocks.parse_document(Source("", data + b" " * 2**20))["model"]["merges"], MergeBlocks)
        at = rng.randrange(data.index(b'"merges"'), len(data))
        damage = rng.choice([b"", b",", b"]", b"[", b'"', b"\xff", b"\n      ],\n", b"\n    ]", b" "])
        data = data[:at] + damage + data[at + rng.randrange(2) :]
        whole = outcome(data, 2**20)
        assert outcome(data, 0) == whole, seed
        refused += isinstance(whole, str)
    assert 100 < refused < 350


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "int64"])
@pytest.mark.parametrize("end", [1, 2**15 + 1, 2**16, 2**19, 2**19 + 1])
def test_rows_that_share_their_ints_hold_the_same_ids(dtype, end):
    rng = random.Random(end)
    end = min(end, np.iinfo(dtype).max + 1)
    rows = [[end - 1], [], *([rng.randrange(end) for _ in range(1000)] for _ in range(101)), []]
    bounds = [0, *accumulate(map(len, rows))]
    got = as_rows(np.array([token_id for row in rows for token_id in row], dtype), bounds)
    assert got == rows
    assert {type(token_id) for row in got for token_id in row} == {int}
