"""What holds for text on its way to ids and back, on both engines."""

import json

import pytest
import small
from oracle import random_texts

from autotok import AddedToken, AutoTokenizer
from autotok.engine.stages import regexes
from autotok.errors import FormatError
from autotok.pipeline.stages import split

LOSSLESS = ["gpt2", "roberta", "ranks", "llama"]


def round_trip(tok, text, **keywords):
    return tok.decode(tok.encode(text, add_special_tokens=False, **keywords))


@pytest.mark.parametrize("kind", LOSSLESS)
def test_any_text_round_trips(make, kind):
    tok = make(kind)
    for text in random_texts(300, anything=0.2):
        assert round_trip(tok, text) == (text.replace("▁", " ") if kind == "llama" else text)


@pytest.mark.parametrize("kind", small.KINDS)
def test_the_engines_agree(tmp_path, kind):
    """Under SentencePiece, the fast engine may break a tie otherwise: the same pieces then come in another order."""
    small.KINDS[kind](tmp_path / "files")
    slow, fast = (AutoTokenizer.from_pretrained(tmp_path / "files", use_fast=use_fast) for use_fast in (False, True))
    for tok in (slow, fast):
        tok.add_tokens(["zorblat", AddedToken("<x>", rstrip=True, special=True)])
    texts = random_texts(400, extra=["zorblat", "<x>", slow.all_special_tokens[0]], anything=0.2)
    if kind in ("t5", "xlmr"):  # tokenizers applies the character map to whole graphemes, and so differs on marks
        texts = [text for text in texts if all(c.isascii() or "А" <= c <= "я" or "一" <= c <= "龥" for c in text)]
        assert [sorted(ids) for ids in slow(texts)["input_ids"]] == [sorted(ids) for ids in fast(texts)["input_ids"]]
        fast.save_pretrained(tmp_path / "saved")
        slow = AutoTokenizer.from_pretrained(tmp_path / "saved/tokenizer.json")
        texts = random_texts(400, anything=0.2)
    assert slow(texts)["input_ids"] == fast(texts)["input_ids"]


def test_a_large_batch_equals_its_texts(any_tokenizer):
    texts = ["".join(random_texts(30, seed, anything=0)) for seed in range(20)] * 25
    assert any_tokenizer(texts)["input_ids"] == [any_tokenizer.encode(text) for text in texts[:20]] * 25


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@pytest.mark.parametrize("letter", [" ", "\n", "a"])
def test_a_million_of_one_character(make, kind, letter, capfd):
    assert round_trip(make(kind), letter * 10**6) == letter * 10**6
    assert "panic" not in capfd.readouterr().err


def test_a_lone_surrogate_is_the_replacement_character(any_tokenizer):
    assert any_tokenizer(["a\ud83db", "\udc00"]) == any_tokenizer(["a\ufffdb", "\ufffd"])


@pytest.mark.parametrize("text", ["one</s>two", "one</s> two"])
def test_a_word_marker_follows_a_special_token_only_with_legacy(make, text):
    assert round_trip(make("llama"), text) == text
    assert round_trip(make("llama", legacy=True), text) == text.replace("</s>", "</s> ")


def test_a_left_stripping_mask_takes_only_the_left_space(make):
    assert round_trip(make("roberta"), "a <mask> b") == "a<mask> b"


def test_the_text_of_a_special_token(any_tokenizer):
    for token in set(any_tokenizer.all_special_tokens) - {any_tokenizer.unk_token}:
        token_id = any_tokenizer.convert_tokens_to_ids(token)
        assert any_tokenizer.encode(token, add_special_tokens=False) == [token_id]
        pieces = any_tokenizer.encode(token, add_special_tokens=False, split_special_tokens=True)
        assert len(pieces) > 1
        assert token_id not in pieces


def test_an_added_token_is_text_to_a_byte_level_model(make):
    tok = make("gpt2")
    tok.add_tokens(["čaj", "aĠb"])
    assert len(tok.encode("čajaĠb")) == 2
    assert round_trip(tok, "green čaj aĠb") == "green čaj aĠb"


def test_added_tokens_match_leftmost_then_longest(make):
    tok = make("gpt2")
    tok.add_tokens(["qx", "qxz", "xzzz", AddedToken("zq", single_word=True), *("\n" * n for n in range(2, 90))])
    assert tok.tokenize("qxzzz") == ["qxz", "z", "z"]
    assert tok.tokenize("zq zzq") == ["zq", "Ġ", "z", "z", "q"]
    assert tok.tokenize("\n" * 100) == ["\n" * 89, "\n" * 11]


def test_a_normalized_added_token_is_found_in_the_normalized_text(make):
    tok = make("bert")
    tok.add_tokens(["Zorblat", AddedToken("Quux", normalized=False)])
    assert tok.tokenize("ZORBLAT Quux") == ["Zorblat", "Quux"]
    assert "Quux" not in tok.tokenize("quux")


def test_tens_of_thousands_of_added_tokens(make):
    tok = make("gpt2")
    first, before = len(tok), tok.encode("The river rises")
    names = [f"<{number * 7919:x}>" for number in range(20_000)] + [chr(0x4E00 + n) * 2 for n in range(5000)]
    assert tok.add_tokens(names) == len(names)
    assert tok.encode("".join(names) + "The river rises") == [*range(first, first + len(names)), *before]


def test_a_pattern_that_backtracks_for_ever_is_stopped(load, tmp_path, monkeypatch):
    monkeypatch.setattr(regexes, "BASE_SECONDS", 0.05)
    content = json.loads((small.EXAMPLE / "tokenizer.json").read_bytes())
    content["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [split(r"(a|aa)+\1$"), content["pre_tokenizer"]]}
    tok = load(small.write(tmp_path, "tokenizer.json", content))
    assert round_trip(tok, "baa") == "baa"
    with pytest.raises(FormatError, match=r"tokenizer\.json: the pattern .* did not finish"):
        tok.encode("a" * 80 + "!")


def test_spaces_between_added_tokens_leave_no_gap_in_the_word_ids(make):
    tok = make("xlmr")
    tok.add_tokens([AddedToken("<m>", normalized=False)])
    words = tok("a <m> <m> x", add_special_tokens=False).word_ids()
    assert sorted(set(words)) == [0, 1, 2, 3]
