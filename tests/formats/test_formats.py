"""The readers: which file decides, files as people save them, and damaged ones."""

import json
import os
import random
import subprocess
import sys
import warnings

import pytest
import sentencepiece
import small
import tiktoken
import tokenizers
from oracle import damaged_json, document, random_texts

from autotok import AutotokError
from autotok.errors import ConfigError, FormatError, TokenizerNotFoundError, UnsupportedStageError
from autotok.files import source
from autotok.formats import known_ranks
from autotok.pipeline import patterns
from autotok.pipeline.scores import read_score, write_score
from autotok.pipeline.sentencepiece import parse_proto

TEXTS = random_texts(150, anything=0)
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 499723\n"
BYTES = {bytes([byte]): byte for byte in range(256)}


def example():
    return json.loads((small.EXAMPLE / "tokenizer.json").read_bytes())


def ids(tok, texts=TEXTS):
    return tok(texts, add_special_tokens=False)["input_ids"]


def test_sentencepiece_bpe_gives_the_ids_of_sentencepiece(make):
    reference = sentencepiece.SentencePieceProcessor(str(small.DATA / "bpe.model"))
    assert ids(make("llama")) == reference.encode(TEXTS)


def test_a_rank_file_under_sentencepieces_name_gives_the_ids_of_tiktoken(load, tmp_path):
    pattern = r"""'(?i:[sdmt]|ll)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"""
    tok = load(small.config(small.ranks(tmp_path), "LlamaTokenizer", pat_str=pattern))
    reference = tiktoken.Encoding("small", pat_str=pattern, mergeable_ranks=small.rank_table(), special_tokens={})
    assert ids(tok) == reference.encode_ordinary_batch(TEXTS)
    assert (tok.unk_token, tok.bos_token, len(tok)) == (None, None, len(small.rank_table()))


def test_a_rank_file_may_have_a_token_that_no_merge_reaches(load, tmp_path):
    small.config(small.ranks(tmp_path, table=BYTES | {b"xyz": 256}), "LlamaTokenizer", pat_str=patterns.GPT2)
    assert load(tmp_path).encode("xyz") == [256]
    assert load(tmp_path).encode("xyzx") == list(b"xyzx")


def test_a_rank_file_may_end_in_an_empty_token(load, tmp_path):
    small.config(small.ranks(tmp_path, "multilingual.tiktoken"), "GPT2Tokenizer", pat_str=patterns.GPT2)
    expected, size = ids(load(tmp_path)), len(small.rank_table())
    with (tmp_path / "multilingual.tiktoken").open("a") as file:
        file.write(f"= {size}\n")
    load(tmp_path).save_pretrained(tmp_path / "saved")
    for tok in (load(tmp_path), load(tmp_path / "saved")):
        assert ids(tok) == expected
        assert tok.decode([size]) == ""
        assert tok.add_tokens(["模型"]) == 1
        assert tok.convert_tokens_to_ids("模型") > size


def test_a_byte_level_file_of_tokenizers_1_needs_no_decoder(load, tmp_path):
    split = {"type": "Split", "pattern": {"Regex": {"pattern": patterns.GPT2, "syntax": "fancy_regex"}}}
    content = document(example()["model"] | {"byte_level": True}, version="2.0", pre_tokenizer=split)
    tok = load(small.write(tmp_path, "tokenizer.json", content))
    assert tok.decode(tok.encode("Hello café")) == "Hello café"


@pytest.mark.parametrize("key", ["model_max_length", "max_len"])
def test_a_model_max_length_of_minus_one_is_no_limit(load, tmp_path, key):
    unlimited = load(small.KINDS["bert"](tmp_path))
    tok = load(small.config(tmp_path, "BertTokenizer", **{key: -1}))
    assert tok.model_max_length == unlimited.model_max_length
    with pytest.raises(ConfigError, match=key):
        load(small.config(tmp_path, "BertTokenizer", **{key: -2}))


@pytest.mark.parametrize("spaces", [" ", "\t", "   \r"])
def test_spaces_at_the_end_of_every_line_of_vocab_txt(make, load, tmp_path, spaces):
    file = small.KINDS["bert"](tmp_path / "spaced") / "vocab.txt"
    file.write_bytes(file.read_bytes().replace(b"\n", f"{spaces}\n".encode()))
    assert load(file.parent).get_vocab() == make("bert").get_vocab()
    assert ids(load(file.parent)) == ids(make("bert"))


@pytest.mark.parametrize("token_id", [2**24, 4_000_000_000])
@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "added_tokens.json"])
def test_an_added_token_past_the_limit_on_ids(load, tmp_path, name, token_id):
    contents = {
        "tokenizer.json": example() | {"added_tokens": [{"id": token_id, "content": "<far>"}]},
        "tokenizer_config.json": {"added_tokens_decoder": {token_id: {"content": "<far>"}}},
        "added_tokens.json": {"<far>": token_id},
    }
    small.write(tmp_path, "tokenizer.json", example())
    small.write(tmp_path, name, contents[name])
    with pytest.raises((FormatError, ConfigError), match=f"{name}.*16,?777,?215"):
        load(tmp_path)


@pytest.mark.filterwarnings("error")
def test_a_class_gives_a_rank_file_its_pattern(load, tmp_path):
    tok = load(small.config(small.ranks(tmp_path, "own.tiktoken"), "GPT2Tokenizer"))
    assert tok.tokenize("Hello world") == ["Hello", "Ġworld"]


@pytest.mark.filterwarnings("ignore:.*taken to be llama's")
@pytest.mark.parametrize("name", ["own.tiktoken", "tokenizer.model"])
def test_a_split_pattern_is_never_guessed(load, tmp_path, name):
    small.ranks(tmp_path, name)
    for place in (tmp_path, tmp_path / name):
        with pytest.raises(ConfigError, match=f"{name}: .*pat_str.*tokenizer_type"):
            load(place)
        assert load(place, pat_str=r" ?\S+").tokenize("Hello world") == ["Hello", "Ġworld"]
    assert load(tmp_path, tokenizer_type="gpt2").tokenize("Hello world") == ["Hello", "Ġworld"]


def test_a_recognised_rank_file_brings_its_special_tokens(load, tmp_path, monkeypatch):
    table = small.rank_table()
    llama3 = known_ranks._KNOWN[0]._replace(size=len(table), sample_ranks={b"!": 0})
    monkeypatch.setattr(known_ranks, "_KNOWN", [llama3])
    tok = load(small.config(small.ranks(tmp_path), "LlamaTokenizer"))
    assert tok.encode("!<|eot_id|>") == [128000, 0, 128009]
    assert (len(tok), tok.eos_token_id) == (128256, 128001)


def test_tokenizer_json_decides_beside_a_rank_file(load, tmp_path):
    small.config(small.ranks(tmp_path, table=BYTES), "LlamaTokenizer", bos_token=None)
    small.write(tmp_path, "tokenizer.json", example())
    assert load(tmp_path).tokenize("Hello world") == ["Hello", "Ġworld"]


@pytest.mark.parametrize("name", ["LlamaTokenizer", "GPT2Tokenizer"])
def test_a_class_name_never_replaces_the_stages_of_tokenizer_json(load, tmp_path, name):
    content = example()
    digits = {"type": "Digits", "individual_digits": True}
    content["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [digits, content["pre_tokenizer"]]}
    file = small.write(
        small.config(tmp_path, name, add_prefix_space=name == "LlamaTokenizer"), "tokenizer.json", content
    )
    reference = tokenizers.Tokenizer.from_file(str(file))
    reference = reference.compile() if hasattr(reference, "compile") else reference
    tok = load(tmp_path)
    assert ids(tok) == [reference.encode(text).ids for text in TEXTS]
    tok.save_pretrained(tmp_path / "saved")
    assert ids(load(tmp_path / "saved")) == ids(tok)


def test_from_slow_passes_over_tokenizer_json(load, tmp_path):
    small.write(small.KINDS["bert"](tmp_path), "tokenizer.json", example())
    assert load(tmp_path).tokenize("Hello world") == ["Hello", "Ġworld"]
    assert load(tmp_path, from_slow=True).tokenize("river") == ["river"]
    assert load(tmp_path, from_slow=True).cls_token_id == 2


@pytest.mark.parametrize("kind", ["bert", "gpt2", "roberta", "ranks"])
def test_a_file_saved_by_this_version_of_tokenizers_loads(make, load, tmp_path, kind):
    tok = make(kind, add_prefix_space=kind == "roberta")
    tok.save_pretrained(tmp_path / "ours")
    tokenizers.Tokenizer.from_file(str(tmp_path / "ours/tokenizer.json")).save(str(tmp_path / "theirs.json"))
    assert load(tmp_path / "theirs.json")(TEXTS, TEXTS)["input_ids"] == tok(TEXTS, TEXTS)["input_ids"]


def test_scores_are_read_and_written_as_tokenizers_reads_them():
    scores = [piece.score for piece in parse_proto((small.DATA / "unigram.model").read_bytes()).pieces]
    for spell in (repr, write_score):
        literals = list(map(spell, scores))
        vocab = ", ".join(f'["{index}", {literal}]' for index, literal in enumerate(literals))
        text = json.dumps(document({"type": "Unigram", "unk_id": 0, "vocab": "?"})).replace('"?"', f"[{vocab}]")
        read = [score for _, score in json.loads(tokenizers.Tokenizer.from_str(text).to_str())["model"]["vocab"]]
        assert list(map(read_score, literals)) == read
        assert (read == scores) == (spell is write_score)


def test_odd_vocabulary_lines_shift_no_ids(load, tmp_path):
    small.write(
        small.config(tmp_path, "BertTokenizer"),
        "vocab.txt",
        "\n".join([*small.BERT_TOKENS, "", "a\u2028b", "\x85", "c"]),
    )
    assert load(tmp_path).encode("c", add_special_tokens=False) == [8]


def test_a_new_token_collides_with_nothing_after_a_repeated_line(load, tmp_path):
    small.write(small.config(tmp_path, "BertTokenizer"), "vocab.txt", "\n".join([*small.BERT_TOKENS, "a", "a", "b"]))
    tok = load(tmp_path)
    tok.add_tokens(["new"])
    assert tok.encode("a b new", add_special_tokens=False) == [6, 7, 8]
    assert tok.decode([5, 6, 7, 8]) == "a a b new"


AS_SAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "no final newline": lambda data: data.rstrip(b"\n"),
}


@pytest.mark.parametrize("change", AS_SAVED)
@pytest.mark.parametrize("kind", ["bert", "gpt2", "ranks", "described"])
def test_files_as_people_save_them(load, tmp_path, kind, change):
    folder = tmp_path / "a földer 模型"
    load(small.EXAMPLE).save_pretrained(folder) if kind == "described" else small.KINDS[kind](folder)
    clean = load(folder)
    for file in folder.iterdir():
        file.write_bytes(AS_SAVED[change](file.read_bytes()))
    tok, last_token = load(folder), clean.decode([clean.vocab_size - 2])
    assert tok.get_vocab() == clean.get_vocab()
    assert tok([*TEXTS, last_token]) == clean([*TEXTS, last_token])
    if kind == "described":
        chat = [{"role": "user", "content": "Hello"}]
        assert tok.apply_chat_template(chat) == clean.apply_chat_template(chat)


def test_a_non_ascii_path_under_a_plain_locale(tmp_path, use_fast):
    folder = small.KINDS["llama"](tmp_path / "模型 é")
    loading = f"autotok.AutoTokenizer.from_pretrained(sys.argv[1], use_fast={use_fast})"
    script = f"import sys, autotok; print({loading}.encode(''))"
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([sys.executable, "-c", script, folder], env=plain) == b"[1]\n"


FILES = [("bert", "vocab.txt"), ("gpt2", "vocab.json"), ("gpt2", "merges.txt"), ("t5", "spiece.model")]


@pytest.mark.parametrize(("kind", "name"), [*FILES, ("bert", "tokenizer.json"), ("bert", "tokenizer_config.json")])
@pytest.mark.parametrize(("content", "cause"), [(LFS_POINTER, "git lfs pull"), ("", "empty")])
def test_a_pointer_or_an_empty_file(load, tmp_path, kind, name, content, cause):
    small.write(small.KINDS[kind](tmp_path), name, content)
    with pytest.raises(FormatError, match=f"{name}.*{cause}"):
        load(tmp_path)


@pytest.mark.parametrize(("kind", "name"), [*FILES[1:], ("llama", "tokenizer.model")])
def test_a_cut_file(load, tmp_path, kind, name):
    file = small.KINDS[kind](tmp_path) / name
    whole = file.read_bytes()
    for length in range(len(whole) // 2, len(whole) // 2 + 20):
        file.write_bytes(whole[:length])
        with pytest.raises(FormatError, match=name):
            load(tmp_path)


def test_one_error_gives_both_causes(load, tmp_path):
    small.write(small.KINDS["llama"](tmp_path), "tokenizer.model", "neither of the two")
    with pytest.raises(FormatError, match=r"tokenizer\.model: not a SentencePiece.*not a TikToken.*line 1"):
        load(tmp_path)


def test_no_vocabulary_file(load, tmp_path):
    (small.KINDS["gpt2"](tmp_path) / "merges.txt").unlink()
    with pytest.raises(TokenizerNotFoundError, match=r"merges\.txt or tokenizer\.json"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"normalizer": {"type": "Rot13"}}, "normalizer 'Rot13'"),
        ({"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Jieba"}]}}, "Jieba"),
        ({"post_processor": {"type": "Other"}}, "post_processor 'Other'"),
        ({"decoder": {"type": "Other"}}, "decoder 'Other'"),
        ({"model": {"type": "Trie", "vocab": {}}}, "model 'Trie'"),
        ({"model": {"type": "BPE", "dropout": 0.1, "vocab": {}}}, "dropout"),
        ({"version": "3.0"}, "version"),
        ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"}}}, "does not compile"),
        ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "((a{999}){999}){999}"}}}, "repeats"),
    ],
)
def test_an_unsupported_stage_is_named(load, tmp_path, change, named):
    with pytest.raises(UnsupportedStageError, match=rf"tokenizer\.json.*{named}"):
        load(small.write(tmp_path, "tokenizer.json", example() | change))


@pytest.mark.parametrize("depth", [100, 100_000])
@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
def test_deep_nesting_is_refused(load, tmp_path, name, depth):
    small.write(small.KINDS["bert"](tmp_path), name, '{"normalizer":' + "[" * depth + "]" * depth + "}")
    with pytest.raises(FormatError, match=f"{name}.*limit of 64"):
        load(tmp_path)


def test_a_huge_file_is_refused_unread(load, tmp_path):
    os.truncate(small.KINDS["bert"](tmp_path) / "vocab.txt", source.MAX_FILE_BYTES + 1)
    with pytest.raises(FormatError, match=r"vocab\.txt.*limit of 256 MiB"):
        load(tmp_path)


@pytest.mark.parametrize("kind", small.KINDS)
def test_any_damage_is_one_of_our_errors(make, load, tmp_path, kind):
    folder, rng = tmp_path / "saved", random.Random(int(os.environ.get("FUZZ_SEED", 0)))
    make(kind).save_pretrained(folder)
    whole = {file: file.read_bytes() for file in sorted(folder.iterdir())}
    refused = 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 40))):
        file = rng.choice([*whole, folder / "tokenizer.json"])
        data = bytearray(whole[file])
        if file.suffix == ".json":
            data = json.dumps(damaged_json(json.loads(data), rng)).encode()
        else:
            at = rng.randrange(min(len(data), 12_000))
            data[at : at + rng.randrange(4)] = rng.randbytes(rng.randrange(4))
        for other, content in whole.items():
            other.write_bytes(data if other == file else content)
        if "token" not in file.stem or file.suffix != ".json":
            (folder / "tokenizer.json").unlink()
        try:
            with warnings.catch_warnings(action="ignore"):
                tok = load(folder)
            encoding = tok(TEXTS[:6], TEXTS[:6], return_offsets_mapping=True)
            tok.batch_decode(encoding["input_ids"])
            tok.save_pretrained(tmp_path / "again")
        except AutotokError as error:
            refused += isinstance(error, ConfigError | FormatError)
    assert refused
