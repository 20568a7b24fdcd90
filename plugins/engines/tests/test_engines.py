"""The adapters on small vocabularies. admission.py does the same at full size."""

import json
import multiprocessing
import random
import subprocess
import sys
from importlib import metadata

import pytest
import small
from autotok_engines import Fastokens, Gigatoken, Tokie, admission
from autotok_engines.kinds import BYTE_FALLBACK, BYTE_LEVEL, KINDS, UNIGRAM, WORDPIECE, kind_of
from oracle import document, edited_merges, ours

from autotok import AddedToken, AutoTokenizer, AutotokWarning
from autotok.cli import main
from autotok.engine.backends.auto import Fastest
from autotok.pipeline.bytes import ALPHABET, BYTE_TOKENS
from autotok.plugin import Description, EngineDeclinedError, builtin_engine
from autotok.testing import EngineSuite
from autotok.tokenizer.base import compiled_view

for library in admission.ADAPTERS:
    pytest.importorskip(library)

SMALL = {BYTE_LEVEL: "gpt2", BYTE_FALLBACK: "llama", WORDPIECE: "bert"}
ADMITTED = [(adapter, kind) for adapter in admission.ADAPTERS.values() for kind in adapter.speeds]


def pipeline_of(folder):
    return compiled_view(AutoTokenizer.from_pretrained(folder, use_fast=True, engine="builtin")).engine().pipeline


def assert_exact(engine, pipeline, texts):
    expected = builtin_engine(Description(pipeline)).encode(texts).rows()
    assert engine.encode(texts).rows() == engine.rows(texts) == expected
    assert [engine.encode([text]).rows()[0] for text in texts[:100]] == expected[:100]


class TestFastokens(EngineSuite):
    engine, kind = "fastokens", "gpt2"

    @pytest.fixture
    def folder(self, tmp_path):
        return small.KINDS[self.kind](tmp_path)


class TestGigatoken(TestFastokens):
    engine = "gigatoken"


@pytest.mark.filterwarnings("ignore:The engine 'tokie' declines.*normalized text")
class TestTokie(TestFastokens):
    engine, kind = "tokie", "bert"


@pytest.mark.parametrize(("adapter", "kind"), [pair for pair in ADMITTED if KINDS[pair[1]].model != UNIGRAM])
def test_each_admitted_kind_on_random_unicode(adapter, kind, tmp_path):
    donor = pipeline_of(small.KINDS[SMALL[KINDS[kind].model]](tmp_path))
    rng = random.Random(kind)
    names = ["<a>", "<a>>", "a><", "\n\n", "the", "[x]"]
    rules = [{rule: rng.random() < 0.15 for rule in ("lstrip", "rstrip", "single_word", "normalized")} for _ in names]
    new = [AddedToken(name, **rule) for name, rule in zip(names, rules, strict=True) if donor.model.id_of(name) is None]
    new = [token for token in new if not (token.normalized and KINDS[kind].normalizers)]
    first = max(donor.model.end, max(donor.added_tokens) + 1)
    added = {**donor.added_tokens, **dict(enumerate(new, first))}
    pipeline = admission.as_kind(donor._replace(added_tokens=added), kind)
    assert kind_of(pipeline) == kind
    texts = admission.random_texts(400, [token.content for token in added.values()])
    assert_exact(adapter(Description(pipeline)), pipeline, [*texts, "<a><a>>a><a> [x] <a>\n\n\n"])


def test_fastokens_leaves_the_long_s_to_the_built_in_engine():
    long_s = ["Å¿", "Å¿Å¿"]  # one, and two of them, in the byte-level alphabet
    vocab = {token: token_id for token_id, token in enumerate([*ALPHABET, *long_s])}
    model = {"type": "BPE", "vocab": vocab, "merges": [["Å", "¿"], ["Å¿", "Å¿"]]}
    engine = Fastokens(Description(admission.as_kind(ours(document(model)), "Llama 3")))
    assert engine.encode(["'ſſ"]).rows() == [[ord("'"), 256, 256]]  # 'ſ is an ending like 's


def test_fastokens_leaves_a_letter_that_is_only_part_of_a_token_to_the_built_in_engine():
    vocab = {token: token_id for token_id, token in enumerate([*BYTE_TOKENS, "▁", "zz"])}
    model = {"type": "BPE", "vocab": vocab, "merges": [], "byte_fallback": True}
    engine = Fastokens(Description(admission.as_kind(ours(document(model)), "Gemma")))
    assert engine.encode(["zz", "<0x41>"]).rows() == [list(b"zz"), list(b"<0x41>")]  # no merge builds either


@pytest.mark.hub
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google-bert/bert-base-uncased"])
def test_tokie_on_published_tokenizers(name):
    pipeline = pipeline_of(name)
    texts = [" ", "\ufeff", "</s> </s>", "a\x7fb", "a\u0378b", *admission.random_texts(1500, ["</s>", "[MASK]"])]
    assert_exact(Tokie(Description(pipeline)), pipeline, texts)


@pytest.mark.parametrize("kind", ["GPT-2", "Gemma", "Llama 2"])
@pytest.mark.parametrize("adapter", [Fastokens, Gigatoken])
def test_edited_merges_are_exact_or_declined(adapter, kind):
    taken, fallback = 0, kind != "GPT-2"
    for seed in range(12):
        rng = random.Random(seed)
        tokens, merges = edited_merges(rng)
        if fallback:
            tokens, merges = json.loads(json.dumps([tokens, merges]).replace("c", "▁"))
        letters = BYTE_TOKENS if fallback else ALPHABET
        vocab = {token: token_id for token_id, token in enumerate(dict.fromkeys([*letters, *tokens]))}
        model = {"type": "BPE", "vocab": vocab, "merges": merges, "byte_fallback": fallback}
        pipeline = admission.as_kind(ours(document(model | {"ignore_merges": seed % 2 == 0 and not fallback})), kind)
        if adapter is Gigatoken and len(set(map(tuple, merges))) < len(merges):
            with pytest.raises(EngineDeclinedError, match="listed twice"):
                adapter(Description(pipeline))
            continue
        words = ["".join(rng.choices("aabb " if fallback else "aabbc", k=rng.randrange(1, 30))) for _ in range(60)]
        assert_exact(adapter(Description(pipeline)), pipeline, words + tokens)
        taken += 1
    assert taken >= 3


@pytest.mark.parametrize(("kind", "name"), [("gpt2", "fastokens"), ("bert", "tokie")])
def test_auto_takes_the_fastest_and_inspect_says_why_not_the_others(kind, name, tmp_path, capsys):
    assert main(["inspect", str(small.KINDS[kind](tmp_path)), "--fast", "--engine", "auto", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["engine_running"] == name
    assert {"builtin", "tokenizers", *admission.ADAPTERS} - {name} == facts["other_engines"].keys()
    assert facts["other_engines"]["builtin"] == f"{name} is faster"
    assert "not admitted" in facts["other_engines"]["fastokens" if name == "tokie" else "tokie"]


@pytest.mark.parametrize("version", ["0.3.4", "0.3.6", "0.3.5rc1", None])
def test_an_untested_or_absent_version_is_passed_over(version, tmp_path, monkeypatch):
    def installed(name, real=metadata.version):
        if name == "fastokens" and version is None:
            raise metadata.PackageNotFoundError(name)
        return version if name == "fastokens" else real(name)

    monkeypatch.setattr(metadata, "version", installed)
    folder = small.KINDS["gpt2"](tmp_path)
    fastest = Fastest(Description(pipeline_of(folder)))
    assert fastest.name == "gigatoken"
    reason = f"version {version} is installed" if version else "pip install fastokens"
    assert reason in fastest.passed_over["fastokens"]
    with pytest.warns(AutotokWarning, match=reason):
        AutoTokenizer.from_pretrained(folder, engine="fastokens").encode("the river")


def test_no_library_is_imported_unless_asked_for(tmp_path):
    code = f"""
import sys, autotok
for use_fast in (False, True):
    autotok.AutoTokenizer.from_pretrained({str(small.KINDS["gpt2"](tmp_path))!r}, use_fast=use_fast)("river " * 9000)
assert not sys.modules.keys() & {{"autotok_engines", "fastokens", "gigatoken", "tokie"}}
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_gigatoken_is_compiled_anew_to_free_its_cache(tmp_path):
    pipeline = pipeline_of(small.KINDS["gpt2"](tmp_path))
    engine = Gigatoken(Description(pipeline))
    assert engine.lifetime < float("inf")
    engine.lifetime, first = 50, engine._encode
    assert_exact(engine, pipeline, ["the river " * 3] * 3)
    assert engine._encode is not first


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("adapter", "kind"), [(Fastokens, "gpt2"), (Gigatoken, "gpt2"), (Tokie, "bert")])
def test_a_forked_child_goes_on_after_threads_have_run(adapter, kind, tmp_path):
    engine, texts = adapter(Description(pipeline_of(small.KINDS[kind](tmp_path)))), ["the river rises " * 300] * 300
    expected = engine.encode(texts).rows()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(engine.encode(texts).rows() != expected)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("size", [5_000, 20_000, 150_000])
def test_tokie_keeps_a_long_word_whole(size, tmp_path):
    pipeline = pipeline_of(small.KINDS["bert"](tmp_path))
    engine, unknown = Tokie(Description(pipeline)), pipeline.model.id_of("[UNK]")
    for count in (1, 2):  # a word of over 100 characters is one unknown token
        assert engine.rows(["a" * size] * count) == [[unknown]] * count
