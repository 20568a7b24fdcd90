"""`backend_tokenizer`. The reference for an edit is the same edit of a plain copy, run by tokenizers."""

import copy
import gc
import json
import multiprocessing
import os
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest
import small
import tokenizers
from tokenizers import decoders, normalizers, pre_tokenizers

from autotok import AutoTokenizer, BertTokenizer, PreTrainedTokenizerFast
from autotok.errors import InputError
from autotok.interop import backend as backend_module

IS_1X = hasattr(tokenizers.Tokenizer, "compile")
TEXT = "The River's hills, naïve"
# As JSON, because the constructors of post-processors differ between versions.
BETWEEN_1_AND_8 = {
    "version": "1.0",
    "post_processor": {"type": "BertProcessing", "cls": ["x", 1], "sep": ["y", 8]},
    "model": {"type": "WordLevel", "vocab": {"x": 1, "y": 8}, "unk_token": "x"},
}
STAGES = {
    "normalizer": lambda: normalizers.Replace("i", "e"),
    "pre_tokenizer": lambda: pre_tokenizers.Split("r", "isolated"),
    "post_processor": lambda: tokenizers.Tokenizer.from_str(json.dumps(BETWEEN_1_AND_8)).post_processor,
    "decoder": decoders.Fuse,
}


def ids(native, *texts):
    """tokenizers 1.x encodes only once it is compiled."""
    if IS_1X and native.to_str().count('"Metaspace"') > 1 and '"BPE"' in native.to_str():
        pytest.skip("tokenizers 1.x cannot compile the two Metaspace steps of a Llama model with legacy=False")
    return (native.compile() if IS_1X else native).encode(*texts).ids


@pytest.fixture
def bert(make):
    return make("bert")


def test_it_gives_the_same_ids_and_changes_no_pickle(any_tokenizer):
    before, backend = pickle.dumps(any_tokenizer), any_tokenizer.backend_tokenizer
    assert isinstance(backend, tokenizers.Tokenizer)
    assert ids(backend, TEXT) == ids(any_tokenizer._tokenizer, TEXT) == any_tokenizer.encode(TEXT)
    assert backend.model is not None and backend.post_processor is backend.post_processor
    assert pickle.dumps(any_tokenizer) == before


def test_copies_are_plain_and_independent(bert):
    backend, before = bert.backend_tokenizer, bert.encode(TEXT)
    for plain in (copy.copy(backend), copy.deepcopy(backend), pickle.loads(pickle.dumps(backend))):
        assert type(plain) is tokenizers.Tokenizer
        plain.normalizer = STAGES["normalizer"]()
        assert PreTrainedTokenizerFast(tokenizer_object=plain).encode(TEXT) == ids(plain, TEXT) != before
    assert bert.encode(TEXT) == before


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("kind", ["bert", "roberta", "t5", "llama"])
def test_a_new_stage_reaches_the_tokenizer_its_pickle_and_its_folder(make, load, tmp_path, kind, stage):
    tokenizer = make(kind)
    tokenizer.add_tokens("hills")
    untouched, plain = copy.copy(tokenizer), copy.deepcopy(tokenizer.backend_tokenizer)
    for backend in (plain, tokenizer.backend_tokenizer):
        setattr(backend, stage, STAGES[stage]())
    plain = copy.deepcopy(plain)  # tokenizers 0.22 applies a new normalizer to added tokens only when it loads
    tokenizer.save_pretrained(tmp_path / "saved")
    for edited in (tokenizer, pickle.loads(pickle.dumps(tokenizer)), load(tmp_path / "saved")):
        assert edited.encode(TEXT) == ids(plain, TEXT)
        if stage == "decoder":  # in 1.x a byte-level model turns its tokens into text before any decoder
            expected = (plain.compile() if IS_1X else plain).decode(ids(plain, TEXT), skip_special_tokens=False)
            assert edited.decode(ids(plain, TEXT)) == expected
            if not (IS_1X and kind == "roberta"):
                assert expected == "".join(untouched.convert_ids_to_tokens(ids(plain, TEXT)))
    assert stage == "decoder" or untouched.encode(TEXT) != tokenizer.encode(TEXT)


@pytest.mark.parametrize("first_use", [lambda t: t, copy.copy, lambda t: pickle.loads(pickle.dumps(t))])
def test_an_edit_inside_a_stage_reaches_it_too(bert, first_use):
    normalizer = bert.backend_tokenizer.normalizer
    bert.add_tokens("new")
    assert "new" in bert.backend_tokenizer.to_str()
    normalizer.lowercase = False
    assert first_use(bert).tokenize("The") == ["The"]
    normalizer.lowercase = True
    assert first_use(bert).tokenize("The") == ["the"]


def test_calls_compare_no_stage_until_one_is_edited(bert, monkeypatch):
    normalizer, native = bert.backend_tokenizer.normalizer, bert._tokenizer
    compared, snapshot = [], backend_module._snapshot
    monkeypatch.setattr(backend_module, "_snapshot", lambda *given: compared.append(1) or snapshot(*given))
    for lowercase, token in ((True, "the"), (False, "The")):
        normalizer.lowercase = lowercase
        assert bert.tokenize("The") == [token] and compared
        compared.clear()
        assert bert.encode("The") == [2, bert.convert_tokens_to_ids(token), 3] and not compared
        assert bert.encode("The") == ids(native, "The")


@pytest.mark.skipif(IS_1X, reason="in tokenizers 1.x a sequence holds copies of its stages")
def test_an_edit_through_a_sequence_or_a_state_reaches_it_too(bert):
    backend = bert.backend_tokenizer
    backend.normalizer = normalizers.Sequence([backend.normalizer, normalizers.NFC()])
    inner = backend.normalizer[0]
    assert bert.tokenize("The") == ["the"]
    inner.lowercase = False
    assert bert.tokenize("The") == ["The"]
    backend.normalizer[1] = normalizers.Lowercase()
    assert bert.tokenize("The") == ["the"]
    backend.normalizer.__setstate__(normalizers.Sequence([normalizers.NFC()]).__getstate__())
    assert bert.tokenize("The") == ["The"]


def test_threads_that_start_after_an_edit_all_see_it(bert):
    bert.backend_tokenizer.normalizer.lowercase = False
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bert.tokenize, ["The"] * 32)) == [["The"]] * 32


def test_settings_and_stages_outrank_each_other_by_their_order(make):
    tokenizer = make("llama", add_eos_token=True)
    backend, bare = tokenizer.backend_tokenizer, tokenizer.encode("a", add_special_tokens=False)
    backend.post_processor = STAGES["post_processor"]()
    assert tokenizer.encode("a") == [1, *bare, 8]
    tokenizer.backend_tokenizer.post_processor = None
    tokenizer.add_bos_token = True
    assert tokenizer.encode("a") == ids(backend, "a") == [tokenizer.bos_token_id, *bare]


def test_tokens_go_both_ways(bert):
    backend, size = bert.backend_tokenizer, len(bert)
    assert backend.add_tokens(["qq"]) == backend.add_special_tokens([tokenizers.AddedToken("<x>")]) == 1
    bert.add_tokens("zz")
    assert bert.encode("qq<x>zz") == ids(backend, "qq<x>zz") == [2, size, size + 1, size + 2, 3]
    assert bert.decode([size, size + 1], skip_special_tokens=True) == "qq"


@pytest.mark.skipif(IS_1X, reason="tokenizers 1.x has no such methods")
def test_truncation_holds_for_the_backend_alone(bert):
    backend, whole = bert.backend_tokenizer, bert.encode(TEXT)
    encode = backend.encode
    backend.enable_truncation(3)
    bert.add_tokens("qq")
    assert encode("qq qq").ids == [2, len(bert) - 1, 3]
    assert bert.encode(TEXT) == whole


@pytest.mark.skipif(IS_1X, reason="the models of tokenizers 1.x have no such attributes")
def test_edits_that_cannot_be_followed_are_errors_and_change_nothing(bert):
    backend, before = bert.backend_tokenizer, bert.encode("🙂")
    with pytest.raises(InputError, match="tokenizer_object"):
        backend.model = tokenizers.models.BPE()
    with pytest.raises(InputError, match="trained in place"):
        backend.train_from_iterator(["a"])
    backend.model.unk_token = "[MASK]"
    assert not isinstance(bert, dict)
    with pytest.raises(InputError, match="model was edited"):
        bert("a")
    assert bert.encode("🙂") == ids(backend, "🙂") == before
    with pytest.raises(InputError, match="cannot change the ids"):
        bert._tokenizer = copy.deepcopy(backend)


def test_a_template_of_the_class_is_not_overruled_in_silence(tmp_path):
    class Framed(BertTokenizer):
        def template_for(self, target):
            return "A sep", "A B sep"

    tokenizer = Framed.from_pretrained(small.KINDS["bert"](tmp_path))
    with pytest.raises(InputError, match="rules of its own"):
        tokenizer.backend_tokenizer.post_processor = STAGES["post_processor"]()
    assert tokenizer.encode("") == ids(tokenizer.backend_tokenizer, "") == [3]


def test_a_class_with_steps_in_python_has_none_and_may_use_the_name(tmp_path):
    class Ported(BertTokenizer):
        def _tokenize(self, text):
            if not hasattr(self, "_tokenizer"):
                self._tokenizer = str.split
            return self._tokenizer(text)

    tokenizer = Ported.from_pretrained(small.KINDS["bert"](tmp_path))
    assert tokenizer.tokenize("the river") == ["the", "river"]
    with pytest.raises(AttributeError, match="has no backend_tokenizer"):
        _ = tokenizer.backend_tokenizer


def test_without_tokenizers_the_error_says_what_to_install(tmp_path, monkeypatch):
    tokenizer = AutoTokenizer.from_pretrained(small.KINDS["bert"](tmp_path))
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(AttributeError, match="pip install tokenizers"):
        _ = tokenizer.backend_tokenizer


def test_it_does_not_keep_the_tokenizer_alive(make):
    tokenizer = make("bert")
    assert tokenizer.backend_tokenizer.normalizer.lowercase and tokenizer._tokenizer.normalizer.lowercase
    alive = weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert alive() is None


@pytest.mark.skipif(IS_1X, reason="the DecodeStream of tokenizers 1.x takes a compiled tokenizer")
def test_compiled_code_takes_the_private_name(any_tokenizer):
    native = any_tokenizer._tokenizer
    assert type(native) is tokenizers.Tokenizer
    stream, row = decoders.DecodeStream(skip_special_tokens=True), any_tokenizer.encode("the river rises")
    assert "".join(stream.step(native, token_id) or "" for token_id in row).strip() == "the river rises"
    native.noted_by_a_library = 1  # as vLLM does
    assert any_tokenizer._tokenizer.noted_by_a_library == 1


@pytest.mark.parametrize("stage", ["normalizer", "pre_tokenizer", "post_processor"])
@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_a_new_stage_on_the_real_object_reaches_the_tokenizer(make, kind, stage):
    tokenizer = make(kind)
    native, before = tokenizer._tokenizer, tokenizer.encode(TEXT)
    plain = copy.deepcopy(native)
    for backend in (plain, native):
        setattr(backend, stage, STAGES[stage]())
    assert tokenizer.encode(TEXT) == ids(plain, TEXT) != before
    native.post_processor = plain.post_processor = None
    assert pickle.loads(pickle.dumps(tokenizer)).encode(TEXT) == ids(plain, TEXT) == ids(native, TEXT)


def test_the_real_object_follows_edits_both_ways(bert):
    native, size = bert._tokenizer, len(bert)
    native.normalizer.lowercase = False
    assert bert.tokenize("The") == ["The"]
    assert native.add_tokens(["qq"]) == native.add_special_tokens(["<x>"]) == 1
    assert ids(native, "qq<x>") == [2, size, size + 1, 3]
    bert.add_tokens("zz")
    assert bert._tokenizer is native or IS_1X
    assert bert.encode("qq<x>zz") == ids(native, "qq<x>zz") == [2, size, size + 1, size + 2, 3]


@pytest.mark.skipif(IS_1X, reason="with tokenizers 1.x this name gives the view")
def test_a_new_model_on_the_real_object_is_an_error_and_changes_nothing(bert):
    before = bert.encode(TEXT)
    with pytest.raises(InputError, match="trained in place"):
        bert._tokenizer.train_from_iterator(["a"])
    bert._tokenizer.model = tokenizers.models.BPE()
    with pytest.raises(InputError, match="model was edited"):
        bert("a")
    assert bert.encode(TEXT) == ids(bert._tokenizer, TEXT) == before


@pytest.fixture
def held_build(monkeypatch):
    """The first build of a backend sets `started`, and waits for `go_on`. `builds` counts them all."""
    held = SimpleNamespace(started=threading.Event(), go_on=threading.Event(), builds=0)
    write = backend_module.write_tokenizer_json

    def waiting(pipeline):
        held.builds += 1
        if not held.started.is_set():
            held.started.set()
            held.go_on.wait(10)
        return write(pipeline)

    monkeypatch.setattr(backend_module, "write_tokenizer_json", waiting)
    return held


def test_threads_that_ask_together_share_one_backend(bert, held_build):
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(lambda: ids(bert._tokenizer, TEXT))
        assert held_build.started.wait(10)
        second = pool.submit(lambda: ids(bert._tokenizer, TEXT))
        wait([second], timeout=0.2)  # long enough for it to run, if nothing holds it back
        held_build.go_on.set()
    assert first.result() == second.result() == bert.encode(TEXT)
    assert held_build.builds == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_the_build_of_a_backend_builds_its_own(bert, held_build):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: bert.backend_tokenizer.to_str())
        assert held_build.started.wait(10)
        child = multiprocessing.get_context("fork").Process(target=lambda: bert.backend_tokenizer.to_str(), daemon=True)
        child.start()
        held_build.go_on.set()
    child.join(30)
    assert child.exitcode == 0
