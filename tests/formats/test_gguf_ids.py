"""GGUF vocabularies give the ids of llama.cpp, as tools/record_llama_cpp.py recorded them."""

import json
from pathlib import Path

import pytest
import small_gguf

from autotok import AutoTokenizer
from autotok.formats.gguf.pre_tokenizers import PRE_TOKENIZERS

RECORD = json.loads(Path(__file__).with_name("llama_cpp.json").read_bytes())


def test_every_case_and_every_pre_tokenizer_is_recorded():
    assert RECORD.keys() == {*small_gguf.CASES, *(f"pre:{name}" for name in PRE_TOKENIZERS)}


@pytest.mark.parametrize("name", RECORD)
def test_the_ids_are_those_of_llama_cpp_slow_and_fast(tmp_path, name):
    values, texts = small_gguf.case(name)
    file = small_gguf.write(tmp_path / "a.gguf", values)
    # llama-tokenize adds special tokens only if the file asks for bos.
    special = values.get("add_bos_token", values["model"] != "t5") or name == "gemma4"
    for use_fast in (False, True):
        rows = AutoTokenizer.from_pretrained(file, use_fast=use_fast)(texts, add_special_tokens=special)["input_ids"]
        assert list(map(small_gguf.summary, rows)) == RECORD[name]
