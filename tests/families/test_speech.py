import pickle

import numpy as np
import pytest
from records import PASSAGE, QUESTION, ROOT, cases_in
from records.lasting import assert_lasts, assert_streams

from autotok.errors import InputError

CASES = {case.name: case for case in cases_in(ROOT / "tests/records/cases/speech.py")}


@pytest.fixture
def small_one(load, tmp_path):
    return lambda name, **arguments: load(CASES[name].write_folder(tmp_path / name), **arguments)


@pytest.mark.parametrize("name", CASES)
def test_it_lasts(name, small_one, load, tmp_path):
    assert_lasts(small_one(name), load, tmp_path / "saved")


def test_whisper_keeps_its_prefix(small_one, load, tmp_path):
    tok = small_one("whisper", language="de")
    assert tok.decode(tok.encode("a")) == "<|startoftranscript|><|de|><|notimestamps|>a<|endoftext|>"
    tok.language = "chinese"
    tok.set_prefix_tokens(task="translate", predict_timestamps=True)
    assert tok.decode(tok.encode("a")) == "<|startoftranscript|><|zh|><|translate|>a<|endoftext|>"
    assert_lasts(tok, load, tmp_path / "saved")


@pytest.mark.parametrize(
    ("prefix", "message"),
    [({"language": "elvish"}, "no language"), ({"language": "yue"}, "lacks"), ({"task": "sing"}, "no task")],
)
def test_whisper_refuses_a_wrong_prefix(small_one, prefix, message):
    with pytest.raises(InputError, match=message):
        small_one("whisper", **prefix)
    tok = small_one("whisper")
    with pytest.raises(InputError, match=message):
        tok.set_prefix_tokens(**prefix)
    assert (tok.language, tok.task) == (None, None)


def test_whisper_refuses_what_it_cannot_do(small_one):
    tok = small_one("whisper")
    with pytest.raises(InputError, match="English normaliser"):
        tok.decode([1], normalize=True)
    with pytest.raises(InputError, match="special token"):
        tok.get_prompt_ids("a <|en|>")


def test_whisper_hides_prompt_and_times_everywhere(small_one):
    tok = small_one("whisper")
    tok.add_tokens(["zyx"])  # its id lies past the timestamps
    text = "<|startofprev|> a<|startoftranscript|><|0.00|> é zyx<|1.00|>"
    ids = tok.encode(text, add_special_tokens=False)
    assert tok.decode(np.array([ids, ids]), skip_special_tokens=True) == [" é zyx"] * 2
    assert_streams(tok, ids)
    stream = tok.stream(ids[:1], skip_special_tokens=True)
    assert stream.step(ids[1:]) + stream.flush() == " é zyx"


def test_ctc_streams_frames(small_one):
    tok = small_one("wav2vec2-lowercase")
    frames = tok.convert_tokens_to_ids(["|", *"A" * 50, "<pad>", *"A||B" * 30, "<s>", "B", "|"])
    assert tok.decode(frames).startswith("aa ba b")
    assert_streams(tok, frames)


def test_ctc_offsets_count_skipped_frames(small_one):
    tok = small_one("wav2vec2")
    frames = np.array([tok.convert_tokens_to_ids(["<s>", "<pad>", "A", "A", "|", "B"])])
    output = tok.decode(frames, skip_special_tokens=True, output_word_offsets=True)
    assert output.text == ["A B"]
    assert [tuple(word.values()) for word in output.word_offsets[0]] == [("A", 2, 4), ("B", 5, 6)]


def test_ctc_languages(small_one, load, tmp_path):
    tok = small_one("wav2vec2-nested")
    with pytest.raises(InputError, match="eng, deu"):
        tok.set_target_lang("fra")
    assert tok.tokenize("schä") == ["sch", "ä"]
    tok.save_pretrained(tmp_path / "german")
    tok.set_target_lang("eng")
    for english in (tok, load(tmp_path / "german", target_lang="eng")):
        assert english.get_vocab() == small_one("wav2vec2").get_vocab()
        assert english.tokenize("CHA") == ["CH", "A"]
    assert_lasts(tok, load, tmp_path / "english")
    with pytest.raises(InputError, match="target_lang is None"):
        small_one("wav2vec2-nested", target_lang=None)
    with pytest.raises(InputError, match="not nested"):
        small_one("wav2vec2", target_lang="eng")


def test_rag_gives_each_side_its_tokenizer(small_one, use_fast):
    tok = pickle.loads(pickle.dumps(small_one("rag", model_max_length=77)))
    assert [(part.is_fast, part.model_max_length) for part in (tok, tok.generator)] == [(use_fast, 77)] * 2
    encoding = tok(QUESTION, text_target=PASSAGE)
    assert encoding["input_ids"] == tok.question_encoder.encode(QUESTION)
    assert tok.decode(encoding["labels"], skip_special_tokens=True) == PASSAGE
