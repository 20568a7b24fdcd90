"""WordPiece, BPE and character families, beyond their records: state that lasts, offsets, and wrong input."""

import json
import pickle
import re
import sys
import types
from pathlib import Path

import pytest
import small
from records import PASSAGE, TEXTS, cases_in, compare

from autotok.errors import ConfigError, FormatError, MissingDependencyError, TokenizerNotFoundError
from autotok.families.characters import ByT5Tokenizer, CanineTokenizer, PerceiverTokenizer

MODULES = ("wordpiece", "ernie", "byte_level", "character_bpe", "characters")
FOLDER = Path(__file__).parent.parent / "records/cases"
CASES = {case.name: case for module in MODULES for case in cases_in(FOLDER / f"{module}.py")}
ENCODING = [name for name in CASES if name != "speech-to-text-2-decode-only"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "case").mkdir()
    return lambda name: CASES[name].write_folder(tmp_path / "case")


def covered(tok, text):
    offsets = tok(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    return [text[start:end] for start, end in offsets]


@pytest.mark.parametrize("name", CASES)
def test_copies_agree_with_the_record(name, folder, load, copies):
    tok = load(folder(name))
    for copy in copies(tok):
        assert type(copy) is type(tok)
        assert compare(CASES[name], copy) == {}


@pytest.mark.parametrize("name", ENCODING)
def test_offsets_cover_the_text_and_a_stream_gives_it(name, folder, load):
    tok = load(folder(name))
    offsets = tok(PASSAGE, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    for token, (start, end) in zip(tok.tokenize(PASSAGE), offsets, strict=True):
        letters = re.sub("##|@@|</w>|[Ġ▁ ]", "", token).lower()
        if name == "myt5":  # its tokens do not spell the text; test_newer_families.py has its offsets
            break
        assert letters == PASSAGE[start:end].strip().lower() or not letters or token == tok.unk_token
    places = {at for start, end in offsets for at in range(start, end)}
    assert places >= {at for at, letter in enumerate(PASSAGE) if letter != " "}
    assert offsets == sorted(offsets)
    ids, stream = tok.encode(" ".join(TEXTS)), tok.stream()
    assert "".join(stream.step(token_id) for token_id in ids) + stream.flush() == tok.decode(ids)


@pytest.mark.parametrize("setting", [{"never_split": ["[e1]"]}, {"do_basic_tokenize": False}])
def test_tokenizer_json_outranks_the_slow_settings_of_a_config_only(setting, folder, load, tmp_path):
    load(folder("bert-never-split"), never_split=[]).save_pretrained(tmp_path / "saved")
    with pytest.raises(ConfigError, match=f"{next(iter(setting))} would have no effect.*from_slow=True"):
        load(tmp_path / "saved", **setting)
    assert load(tmp_path / "saved", from_slow=True, **setting).tokenize("[e1]") == ["[e1]"]
    assert load(small.config(tmp_path / "saved", "BertTokenizer", **setting)).tokenize("[e1]")[0] == "["


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("bert", {"never_split": "word"}),
        ("bert", {"do_basic_tokenize": "no"}),
        ("bertweet", {"normalization": "yes"}),
        ("bertweet", {"demojize": True}),
        ("ernie", {"chinese_continuations_from": 3}),
    ],
)
def test_wrong_setting_is_named(name, setting, folder, load):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        load(folder(name), **setting)


def test_assigned_settings_take_effect(folder, load):
    tok = load(folder("bert-never-split"))
    tok.never_split = []
    assert tok.tokenize("[e1]")[0] == "["
    tok = load(folder("bertweet"))
    tok.normalization = True
    assert tok.encode("@someone") == tok.encode("@USER")


def test_splinter_follows_the_padding_side(folder, load):
    tok = load(folder("splinter"))
    assert tok.tokenize("a", "b", True) == ["[CLS]", "a", "[QUESTION]", ".", "[SEP]", "b", "[SEP]"]
    tok.padding_side = "left"
    assert tok.tokenize("a", "b", True) == ["[CLS]", "a", "[SEP]", "b", "[QUESTION]", ".", "[SEP]"]


def test_blenderbot_argument_outranks_the_other_spelling(folder, load, copies):
    assert load(folder("blenderbot-paddle-no-prefix"), add_prefix_space=True).tokenize("the") == ["Ġthe"]
    tok = load(folder("blenderbot"), add_prefix=False)
    assert [each.add_prefix for each in (tok, *copies(tok))] == [False] * 3


def test_extended_ernie_lasts(folder, load, copies):
    tok = load(folder("ernie"))
    size = len(tok)
    tok.extend_chinese_char()
    tok.add_tokens(["later"])
    wanted = tok.convert_tokens_to_ids(["##河", "later"])
    assert size <= wanted[0] < wanted[1] == len(tok) - 1
    for copy in copies(tok):
        assert (copy.convert_tokens_to_ids(["##河", "later"]), copy.vocab_size) == (wanted, size)
        assert copy.tokenize("##河 later") == ["#", "#", "河", "later"]


@pytest.mark.parametrize("words", [[1, 2], "text", {"a": Path()}])
def test_ernie_tiny_refuses_other_pickles(words, folder, load):
    path = small.write(folder("ernie-tiny"), "dict.wordseg.pickle", pickle.dumps(words))
    with pytest.raises(FormatError, match=r"dict\.wordseg\.pickle"):
        load(path.parent)


def test_clip_reads_no_merge_past_its_limit(folder, load):
    path = folder("clip")
    expected = load(path).encode(PASSAGE)
    header, *merges = (path / "merges.txt").read_text("utf-8").splitlines()
    padded = [header, *merges, *[merges[-1]] * (48_894 - len(merges)), "unknown parts"]
    small.write(path, "merges.txt", "\n".join(padded))
    assert load(path).encode(PASSAGE) == expected


def test_published_clip_files(folder, load, tmp_path):
    load(folder("clip")).save_pretrained(tmp_path / "saved")
    path = tmp_path / "saved/tokenizer.json"
    document = json.loads(path.read_bytes())
    byte_level = document["pre_tokenizer"]["pretokenizers"][-1]
    small.write(path.parent, path.name, document | {"decoder": byte_level})
    tok = load(path.parent)
    assert tok.decode(tok.encode("Café  river", add_special_tokens=False)) == "café river"
    small.write(path.parent, path.name, document | {"pre_tokenizer": byte_level})
    with pytest.raises(FormatError, match="from_slow=True"):
        load(path.parent)
    assert load(path.parent, from_slow=True).encode(PASSAGE) == tok.encode(PASSAGE)


def test_merge_through_an_absent_piece(folder, load):
    path = folder("openai-gpt")
    small.write(path, "vocab.json", {"<unk>": 0, "a": 1, "b": 2, "c</w>": 3, "abc</w>": 4, "a</w>": 5})
    small.write(path, "merges.txt", "a b 12\r\nab c</w> 7")
    tok = load(path)
    assert tok.encode("abc aba bc") == [4, 0, 5, 2, 3]
    assert covered(tok, "abc aba") == ["abc", "ab", "a"]


@pytest.mark.parametrize(("file", "cause"), [("vocab.txt", "line 2"), ("bpe.codes", "merge 2")])
def test_damaged_counted_files(file, cause, folder, load):
    path = small.write(folder("phobert"), file, "a 1\nalone\n")
    with pytest.raises(FormatError, match=f"{file}: {cause}"):
        load(path.parent)


def test_phobert_ignores_a_tokenizer_json(folder, load):
    path = folder("phobert")
    small.write(path, "tokenizer.json", (small.EXAMPLE / "tokenizer.json").read_bytes())
    assert compare(CASES["phobert"], load(path)) == {}


def test_speech2text2_without_merges_says_why_it_cannot_encode(folder, load):
    with pytest.raises(TokenizerNotFoundError, match=r"merges\.txt"):
        load(folder("speech-to-text-2-decode-only")).encode("river")


def test_ctrl_control_codes(folder, load):
    path = small.write(folder("ctrl"), "vocab.json", {"<unk>": 0, "Links": 1, "river": 2})
    assert load(path.parent).control_codes == {"Links": 1}


def test_tweet_offsets_stay_in_step_after_an_address(folder, load):
    tok = load(folder("bertweet-normalization"))
    assert covered(tok, "@a_very_long_handle https://example.com/a/long/path the river")[-2:] == ["the", "river"]


def test_emoji_are_named_only_on_request(folder, load, monkeypatch):
    path = folder("bertweet-normalization")
    monkeypatch.setitem(sys.modules, "emoji", types.SimpleNamespace(demojize=lambda c: c.replace("☃", "river")))
    assert load(path).tokenize("☃") == ["<unk>"]
    assert load(path, demojize=True).tokenize("☃") == ["river"]
    monkeypatch.setitem(sys.modules, "emoji", None)
    with pytest.raises(MissingDependencyError, match="emoji"):
        load(path, demojize=True)


@pytest.mark.parametrize(("cls", "first"), [(ByT5Tokenizer, 3), (PerceiverTokenizer, 6)])
def test_bytes_need_no_files(cls, first):
    tok, text = cls(), "a\u3000é"
    ids = tok.encode(text, add_special_tokens=False)
    assert ids == [first + byte for byte in text.encode()]
    assert b"".join(map(tok.token_bytes, ids)) == text.encode()
    assert covered(tok, text) == ["a", *"\u3000" * 3, "é", "é"]


def test_byt5_always_appends_eos():
    assert ByT5Tokenizer().encode("a</s>") == [100, 1, 1]


def test_canine_builds_no_table_until_asked(tmp_path):
    tok = CanineTokenizer()
    assert tok.add_tokens(["<new>"]) == 1
    ids = tok("a<new>😀", return_offsets_mapping=True)["input_ids"]
    assert ids == [0xE000, 97, 0x110000, 0x1F600, 0xE001]
    assert tok.decode(ids, skip_special_tokens=True) == "a<new>😀"
    tok.save_pretrained(tmp_path)
    assert not {"tokens", "ids", "stage"} & vars(tok._compiled.pipeline.model).keys()
    assert tok.get_vocab()["😀"] == 0x1F600
