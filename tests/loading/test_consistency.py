"""Files that disagree give the reference's ids on every engine, or an error that says how to choose."""

import json

import pytest
import small
import tokenizers

from autotok import AutoTokenizer, PreTrainedTokenizer, validate
from autotok.errors import FormatError

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
MODELS = {
    "BPE": {"vocab": {"?": 0, "\t": 1, "a": 2, "b": 3}, "merges": [], "unk_token": "?"},
    "Unigram": {"vocab": [[piece, -1.0] for piece in "?\tab"], "unk_id": 0},
}


def on_each_engine(folder):
    return [AutoTokenizer.from_pretrained(folder, engine=engine) for engine in ("builtin", "tokenizers")]


def codes(folder):
    return {finding.code for finding in validate(folder)}


@pytest.mark.parametrize("kind", MODELS)
def test_an_added_token_of_tokenizer_json_never_takes_a_used_id(tmp_path, kind):
    added = [{"id": id_, "content": name, **FLAGS} for id_, name in ((0, "?"), (1, "<s>"), (4, "</s>"))]
    file = small.write(tmp_path, "tokenizer.json", {"added_tokens": added, "model": {"type": kind, **MODELS[kind]}})
    expected = tokenizers.Tokenizer.from_file(str(file)).encode("a\tb<s></s>").ids
    assert expected == [2, 1, 3, 4, 5]
    assert [tok.encode("a\tb<s></s>") for tok in on_each_engine(tmp_path)] == [expected, expected]
    assert "AT301" in codes(tmp_path)


@pytest.mark.filterwarnings("ignore:The engine 'tokenizers' declines")
@pytest.mark.parametrize("kind", MODELS)
def test_a_token_whose_id_a_config_gives_away_is_still_produced(tmp_path, kind):
    small.write(tmp_path, "tokenizer.json", {"model": {"type": kind, **MODELS[kind]}})
    small.write(tmp_path, "tokenizer_config.json", {"added_tokens_decoder": {"1": {"content": "<s>", **FLAGS}}})
    on_each_engine(tmp_path)[0].save_pretrained(tmp_path / "saved")
    for tok in (*on_each_engine(tmp_path), *on_each_engine(tmp_path / "saved")):
        assert tok.encode("a\tb<s>") == [2, 1, 3, 1]
    assert "AT301" in codes(tmp_path)


@pytest.fixture
def saved(tmp_path):
    AutoTokenizer.from_pretrained(small.KINDS["xlmr"](tmp_path)).save_pretrained(tmp_path)
    return tmp_path


def change_vocabulary(folder, change):
    document = json.loads((folder / "tokenizer.json").read_bytes())
    document["model"]["vocab"] = change(document["model"]["vocab"])
    document["added_tokens"] = document["added_tokens"][:4]
    small.config(folder, "XLMRobertaTokenizer", mask_token=None)
    return tokenizers.Tokenizer.from_file(str(small.write(folder, "tokenizer.json", document)))


@pytest.mark.parametrize(
    "change",
    [lambda v: v[:-5], lambda v: v[:4] + v[9:], lambda v: [*v, ["▁zorblat", -1.0]]],
    ids=["cut", "pruned", "extended"],
)
def test_a_stale_sentencepiece_file_is_not_followed_in_silence(saved, change):
    text = "the river zorblat"
    old, new = AutoTokenizer.from_pretrained(saved).encode(text), change_vocabulary(saved, change).encode(text).ids
    with pytest.raises(FormatError, match=r"bpe\.model: it and tokenizer\.json .*use_fast=True.*from_slow=True"):
        AutoTokenizer.from_pretrained(saved)
    assert AutoTokenizer.from_pretrained(saved, use_fast=True, engine="builtin").encode(text) == new
    assert AutoTokenizer.from_pretrained(saved, from_slow=True).encode(text) == old


def test_a_few_respelled_pieces_are_the_same_vocabulary(saved):
    expected = AutoTokenizer.from_pretrained(saved).encode("the river")
    change_vocabulary(saved, lambda vocab: [*vocab[:-2], ["🐉", -99.0], vocab[-1]])
    assert AutoTokenizer.from_pretrained(saved).encode("the river") == expected


@pytest.mark.parametrize("content", [POINTER, "", "damaged"])
def test_an_unreadable_sentencepiece_file_points_to_tokenizer_json(saved, content):
    expected = AutoTokenizer.from_pretrained(saved).encode("the river")
    small.write(saved, "sentencepiece.bpe.model", content)
    with pytest.raises(FormatError, match=r'bpe\.model: .*use_fast=True, engine="builtin"'):
        AutoTokenizer.from_pretrained(saved)
    assert AutoTokenizer.from_pretrained(saved, use_fast=True, engine="builtin").encode("the river") == expected


def test_a_post_processor_may_add_no_id_past_the_vocabulary(load, tmp_path):
    around = {"type": "BertProcessing", "cls": ["a", 2], "sep": ["b", 4]}
    file = small.write(
        tmp_path, "tokenizer.json", {"post_processor": around, "model": {"type": "BPE", **MODELS["BPE"]}}
    )
    for make in (lambda: load(tmp_path), lambda: PreTrainedTokenizer(tokenizer_file=file)):
        with pytest.raises(FormatError, match=r"tokenizer\.json: its post_processor adds the id 4, .* is 3"):
            make()
    assert codes(tmp_path) & {"AT105", "AT403"} == {"AT403"}
