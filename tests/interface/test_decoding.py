import random

import pytest

from autotok.errors import InputError, InputTypeError

BYTE_KINDS = ["gpt2", "llama", "ranks"]


def byte_ids(tokenizer, data):
    """One id for each byte."""
    single = {tokenizer.token_bytes(token_id): token_id for token_id in reversed(range(len(tokenizer)))}
    return [single[bytes([byte])] for byte in data]


def streamed(tokenizer, ids, prompt=(), *options):
    stream = tokenizer.stream(prompt, *options)
    return [*map(stream.step, ids), stream.flush()]


def test_shapes(letters):
    assert letters.decode([2, 5, 16, 3]) == "[CLS] ab [SEP]"
    assert letters.decode(letters("ab c"), skip_special_tokens=True) == "ab c"
    assert letters.decode([[5], [6, 7], []]) == ["a", "b c", ""]
    assert letters.batch_decode([5, 6]) == ["a", "b"]
    assert (letters.decode(5), letters.decode([]), letters.decode([5, 10**6, 6])) == ("a", "", "a b")
    assert letters.convert_tokens_to_string(["a", "##b", "c"]) == "ab c"


def test_wrong_ids(letters):
    for decode in (letters.decode, letters.stream().step, letters.stream):
        with pytest.raises(InputError, match="-100"):
            decode([5, -100])
        for wrong in ("a", [None], [0.5], None):
            with pytest.raises(InputTypeError):
                decode(wrong)


def test_clean_up(letters, make):
    ids = letters.encode("a ' b", add_special_tokens=False)
    assert [letters.decode(ids), letters.decode(ids, clean_up_tokenization_spaces=True)] == ["a ' b", "a'b"]
    letters.clean_up_tokenization_spaces = True
    assert letters.decode(ids) == "a'b"
    bpe = make("gpt2", clean_up_tokenization_spaces=True)
    assert bpe.decode(bpe.encode("a .")) == "a ."


@pytest.mark.parametrize("clean_up", [False, True])
@pytest.mark.parametrize("skip", [False, True])
def test_a_stream_equals_decode(any_tokenizer, texts, skip, clean_up):
    draw = random.Random(1)
    noise = [draw.choices(range(len(any_tokenizer) + 2), k=draw.randrange(25)) for _ in range(60)]
    for ids in any_tokenizer(texts).input_ids + noise:
        whole = any_tokenizer.decode(ids, skip, clean_up)
        assert "".join(streamed(any_tokenizer, ids, (), skip, clean_up)) == whole, ids
        cut = draw.randint(0, len(ids))
        assert "".join(streamed(any_tokenizer, [ids[:cut], ids[cut:]], (), skip, clean_up)) == whole, ids

        prompt = any_tokenizer.decode(ids[:cut], skip, clean_up)
        reply = "".join(streamed(any_tokenizer, ids[cut:], ids[:cut], skip, clean_up))
        assert whole.endswith(reply), (ids, cut)
        if whole.startswith(prompt):  # else the reply completes a character, or clean-up takes back a space
            assert prompt + reply == whole, (ids, cut)


@pytest.mark.parametrize("kind", BYTE_KINDS)
def test_characters_come_whole_and_at_once(make, kind):
    tokenizer = make(kind)
    assert streamed(tokenizer, byte_ids(tokenizer, "안🙂".encode())) == ["", "", "안", "", "", "", "🙂", ""]


@pytest.mark.parametrize("kind", BYTE_KINDS)
def test_bad_bytes_and_real_replacement_characters_do_not_stall(make, kind):
    tokenizer = make(kind)
    assert streamed(tokenizer, byte_ids(tokenizer, b"\x80" * 500)) == ["\ufffd"] * 500 + [""]
    assert streamed(tokenizer, byte_ids(tokenizer, "\ufffd".encode() * 500)) == ["", "", "\ufffd"] * 500 + [""]
    assert streamed(tokenizer, byte_ids(tokenizer, b"\xec")) == ["", "\ufffd"]


@pytest.mark.parametrize("kind", BYTE_KINDS)
def test_a_prompt_that_ends_inside_a_character(make, kind):
    tokenizer = make(kind)
    ids = byte_ids(tokenizer, "안녕".encode())
    assert streamed(tokenizer, ids[4:], ids[:4]) == ["", "녕", ""]


def test_a_reply_keeps_its_first_space_and_flush_starts_afresh(make):
    tokenizer = make("llama")
    ids = tokenizer.encode("the", add_special_tokens=False)
    stream = tokenizer.stream(ids)
    assert [stream.step(ids) + stream.flush() for _ in range(2)] == [" the", "the"]


def test_decode_token(any_tokenizer, texts):
    for ids in any_tokenizer(texts).input_ids:
        text, offsets = "", [0, 0]
        for end in range(len(ids)):
            piece, *offsets = any_tokenizer.decode_token(ids[: end + 1], *offsets)
            text += piece
        assert text == any_tokenizer.decode(ids, clean_up_tokenization_spaces=False)


@pytest.mark.parametrize("kind", BYTE_KINDS)
def test_decode_token_keeps_a_short_window_over_replacement_characters(make, kind):
    tokenizer = make(kind)
    ids, text, offsets = byte_ids(tokenizer, "\ufffd".encode() * 50 + b"\x80" * 50 + b"a"), "", [0, 0]
    for end in range(len(ids)):
        piece, *offsets = tokenizer.decode_token(ids[: end + 1], *offsets)
        text += piece
        assert end - offsets[0] < 16
    assert text == "\ufffd" * 100 + "a"


@pytest.mark.parametrize(("kind", "opening"), [("gpt2", ""), ("ranks", ""), ("llama", " ")])
def test_token_bytes_join_to_the_text(make, kind, opening):
    tokenizer, text = make(kind), "the naïve 🙂\n river"
    ids = tokenizer.encode(text, add_special_tokens=False)
    assert b"".join(map(tokenizer.token_bytes, ids)) == (opening + text).encode()


def test_token_bytes_of_word_pieces(letters):
    assert list(map(letters.token_bytes, [5, 15, 10**6])) == [b" a", b"a", b""]


@pytest.mark.parametrize("kind", BYTE_KINDS)
def test_a_stream_that_has_seen_its_tokens_before_equals_decode(make, kind):
    tok, draw = make(kind), random.Random(2)
    few = tok.encode("a é 日🙂 the the")  # so that each comes again after each other, whole or in part
    for _ in range(300):
        ids = draw.choices(few, k=12)
        assert "".join(streamed(tok, ids, (), False, False)) == tok.decode(ids), ids
