"""GGUF vocabularies give the ids of llama.cpp, as tools/record_llama_cpp.py recorded them."""

import json
import random
import unicodedata
from itertools import pairwise
from pathlib import Path

import gguf
import pytest
import regex
import small_gguf

from autotok import AutoTokenizer
from autotok.formats.gguf.pre_tokenizers import PRE_TOKENIZERS

RECORD = json.loads(Path(__file__).with_name("llama_cpp.json").read_bytes())


def test_every_case_and_every_pre_tokenizer_is_recorded():
    assert RECORD.keys() == {*small_gguf.CASES, *(f"pre:{name}" for name in PRE_TOKENIZERS if name != "raon")}


@pytest.mark.parametrize("name", RECORD)
def test_the_ids_are_those_of_llama_cpp_slow_and_fast(tmp_path, name):
    values, texts = small_gguf.case(name)
    file = small_gguf.write(tmp_path / "a.gguf", values)
    # llama-tokenize adds special tokens only if the file asks for bos.
    special = values.get("add_bos_token", values["model"] != "t5") or name == "gemma4"
    for use_fast in (False, True):
        rows = AutoTokenizer.from_pretrained(file, use_fast=use_fast)(texts, add_special_tokens=special)["input_ids"]
        assert list(map(small_gguf.summary, rows)) == RECORD[name]


def test_raon_splits_as_the_pattern_of_its_model(load, tmp_path):
    """The recorded llama.cpp is older than this name. Its source applies NFC, and then the model's own pattern."""
    asian = "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]"
    word = rf"(?:(?:(?!{asian})\p{{L}})\p{{M}}*)+"
    rest = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    pattern, letters = regex.compile(f" ?{asian}+| ?{word}(?: {word})*|{rest}"), gguf.vocab.bytes_to_unicode()
    rng = random.Random(0)
    texts = [small_gguf.TEXT, *("".join(rng.choices("ae 17\u0301中か한\n/.", k=16)) for _ in range(200))]
    words = [pattern.findall(unicodedata.normalize("NFC", text)) for text in texts]
    joined = "".join(unicodedata.normalize("NFC", text) for text in texts)
    values = small_gguf.bpe("raon", joined)
    tok = load(small_gguf.write(tmp_path / "a.gguf", values))
    ranks = {tuple(merge.split(" ")): rank for rank, merge in enumerate(values["merges"])}

    def merged(word):
        parts = [letters[byte] for byte in word.encode()]
        while pairs := [(ranks[pair], at) for at, pair in enumerate(pairwise(parts)) if pair in ranks]:
            at = min(pairs)[1]
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
        return parts

    for text, pieces in zip(texts, words, strict=True):
        assert tok.tokenize(text) == [token for piece in pieces for token in merged(piece)]
