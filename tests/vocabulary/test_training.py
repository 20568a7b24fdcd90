import json
import sys
from collections import Counter

import pytest
import small
import tokenizers
from tokenizers import pre_tokenizers

from autotok import AddedToken
from autotok.errors import InputError, InputTypeError, MissingDependencyError
from autotok.vocabulary.training import _Sample

trainers = pytest.importorskip("tokenizers.trainers", reason="tokenizers 1.x has no trainers")


def trained_by_tokenizers(tokenizer, texts, size, **options):
    """What transformers does."""
    backend = tokenizers.Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    options |= {"vocab_size": size, "special_tokens": tokenizer.all_special_tokens, "show_progress": False}
    if "ByteLevel" in json.dumps(json.loads(backend.to_str())["pre_tokenizer"]):
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    kind = type(backend.model).__name__
    if kind == "Unigram":
        options["unk_token"] = tokenizer.unk_token
    trainer = {"BPE": trainers.BpeTrainer, "WordPiece": trainers.WordPieceTrainer, "Unigram": trainers.UnigramTrainer}
    backend.train_from_iterator(texts, trainer[kind](**options))
    return backend


@pytest.mark.parametrize("kind", small.KINDS)
def test_unseen_text_takes_about_as_many_tokens_as_with_tokenizers(make, kind, invented):
    old, seen, unseen = make(kind), invented[:700], invented[700:]
    size = 500
    theirs = trained_by_tokenizers(old, seen, size)
    if kind == "llama":  # we keep the byte tokens, which it loses
        size += 256
    new = old.train_new_from_iterator(seen, size)
    assert len(new) == size
    expected = sum(len(encoding.ids) for encoding in theirs.encode_batch(unseen, add_special_tokens=False))
    assert sum(map(len, new(unseen, add_special_tokens=False)["input_ids"])) <= 1.03 * expected


def test_all_but_the_vocabulary_stays(any_tokenizer, invented):
    old = any_tokenizer
    old.chat_template, old.model_max_length = "{{ messages[0].content }}", 77
    new = old.train_new_from_iterator(iter([invented[:400], invented[400:]]), 500)
    assert type(new) is type(old)
    assert (new.special_tokens_map, new.chat_template) == (old.special_tokens_map, old.chat_template)
    assert new.model_max_length == 77
    assert new.convert_ids_to_tokens(new("", "")["input_ids"]) == old.convert_ids_to_tokens(old("", "")["input_ids"])
    assert new.decode(new.encode(invented[0])) == old.decode(old.encode(invented[0]))


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_bytes_stay_for_letters_that_the_corpus_lacks(make, kind, invented):
    new, text = make(kind).train_new_from_iterator(invented, 400), "Ωμέγα 東京 😀\t\0"
    assert new.decode(new.encode(text, add_special_tokens=False)) == text


def test_the_merges_of_a_corpus_that_can_be_followed_by_hand(make):
    new = make("gpt2").train_new_from_iterator(["ab"] * 5 + ["abc"] * 3 + ["de"] * 2 + ["fg"], 1000)
    assert new.convert_ids_to_tokens(list(range(257, len(new)))) == ["ab", "abc", "de", "fg"]


@pytest.mark.parametrize(("options", "learned"), [({"min_frequency": 3}, 2), ({"max_token_length": 2}, 4)])
def test_options_of_the_trainer(make, options, learned):
    new = make("gpt2").train_new_from_iterator(["ab"] * 5 + ["abc"] * 3 + ["de"] * 2 + ["fg"], 1000, **options)
    assert len(new) <= 257 + learned
    assert new.tokenize("abc") == (["abc"] if "min_frequency" in options else ["ab", "c"])
    assert new.tokenize("de") == (["d", "e"] if "min_frequency" in options else ["de"])


def test_the_alphabet_can_be_limited_and_widened(make):
    new = make("bert").train_new_from_iterator(["aaa bb axb"], 100, limit_alphabet=3, initial_alphabet=["q"])
    assert new.tokenize("q qq x aaa") == ["q", "q", "##q", "[UNK]", "aaa"]


@pytest.mark.parametrize("kind", ["bert", "t5", "llama"])
def test_special_tokens_can_be_renamed_and_added(make, load, kind, invented, tmp_path):
    old = make(kind)
    end = old.eos_token or old.sep_token
    old.chat_template = "{{ messages[0].content }}" + end
    new = old.train_new_from_iterator(
        invented,
        500,
        new_special_tokens=["<a>", AddedToken("<b>", lstrip=True)],
        special_tokens_map={end: "<end>", old.unk_token: "<what>"},
    )
    new.save_pretrained(tmp_path / "new")
    for tokenizer in (new, load(tmp_path / "new")):
        assert (tokenizer.eos_token or tokenizer.sep_token, tokenizer.unk_token) == ("<end>", "<what>")
        assert len(tokenizer) == 500
        assert end not in tokenizer.get_vocab()
        assert tokenizer.additional_special_tokens[-2:] == ["<a>", "<b>"]
        assert tokenizer.encode("<a> <b>", add_special_tokens=False) == tokenizer.convert_tokens_to_ids(["<a>", "<b>"])
        assert tokenizer.apply_chat_template([{"role": "user", "content": "x"}], tokenize=False) == "x<end>"
        if kind != "llama":
            assert tokenizer.encode("☃")[-2:] == tokenizer.convert_tokens_to_ids(["<what>", "<end>"])
    assert end in old.get_vocab()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"vocab_size": 200}, InputError, "the special tokens and the bytes take 257 tokens"),
        ({"vocab_size": 0}, InputError, "above 0"),
        ({"vocab_size": 300.5}, InputTypeError, "whole number"),
        ({"vocab_size": 300, "shrinking_factor": 0.7}, InputTypeError, "no option shrinking_factor"),
        ({"vocab_size": 300, "special_tokens_map": {"<x>": "<y>"}}, InputError, "no special token"),
        ({"vocab_size": 300, "new_special_tokens": "<x>"}, InputTypeError, "list of tokens"),
    ],
)
def test_a_wrong_argument_is_refused_before_the_corpus_is_read(make, arguments, error, message):
    texts = iter(["unread"])
    with pytest.raises(error, match=message):
        make("gpt2").train_new_from_iterator(texts, **arguments)
    assert list(texts) == ["unread"]


def test_the_letters_must_fit(make):
    with pytest.raises(InputError, match=r"take 10 tokens.*limit_alphabet"):  # 5 special, a, b, c, ##b and ##c
        make("bert").train_new_from_iterator(["abc"], 9)


def test_a_missing_library_is_named(make, monkeypatch):
    tokenizer = make("gpt2")
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(MissingDependencyError, match="pip install sentencepiece"):
        tokenizer.train_new_from_iterator(["text"], 300)


def test_a_sample_is_bounded_and_does_not_depend_on_the_order(invented):
    samples = []
    for texts in (invented, invented[::-1]):
        sample, kept = _Sample(5000), Counter()
        for text in texts:
            sample.add(Counter({text: 2}), kept)
        samples.append(kept)
        assert sample.letters == set("".join(invented))
    assert samples[0] == samples[1]
    assert 3000 < sum(map(len, samples[0])) <= 5000
