"""Threads, processes, copies and pickles."""

import copy
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import small

from autotok import BertTokenizer

# In a process of its own, so that the engines' thread pools start in the parent and nowhere else.
FORK = """
import multiprocessing, sys
from autotok import AutoTokenizer

tokenizers = [AutoTokenizer.from_pretrained(folder, use_fast=sys.argv[1] == "True") for folder in sys.argv[2:]]

def encode(_):
    texts = [f"The river passes {count} towns. " * 20 for count in range(300)]
    return [tokenizer(texts).input_ids for tokenizer in tokenizers]

expected = encode(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(encode, range(2)).get(120) == [expected] * 2
"""


def test_eight_threads_with_their_own_settings(any_tokenizer, texts):
    any_tokenizer.pad_token = any_tokenizer.pad_token or any_tokenizer.eos_token
    unused = pickle.loads(pickle.dumps(any_tokenizer))  # so the threads also race to build its engines

    def work(tokenizer, index):
        side = ("left", "right")[index % 2]
        shape = {"truncation": True, "max_length": 4 + index, "truncation_side": side, "padding_side": side}
        encoding = tokenizer(texts, padding=True, return_offsets_mapping=True, **shape)
        return encoding, tokenizer.batch_decode(encoding.input_ids)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(work, [unused] * 8, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [work(any_tokenizer, index) for index in range(8)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_after_a_batch(use_fast, tmp_path):
    folders = [small.KINDS[kind](tmp_path / kind) for kind in ("bert", "gpt2", "t5", "llama")]
    done = subprocess.run([sys.executable, "-c", FORK, str(use_fast), *folders], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_use_changes_no_pickle(any_tokenizer, texts):
    any_tokenizer.model_max_length, any_tokenizer.chat_template = 8, "{{ messages[0].content }}"
    before = pickle.dumps(any_tokenizer)
    any_tokenizer(texts, truncation=True, return_offsets_mapping=True, split_special_tokens=True)
    any_tokenizer.decode(any_tokenizer(texts).input_ids)
    any_tokenizer.apply_chat_template("Hello")
    with any_tokenizer.as_target_tokenizer():
        any_tokenizer.encode("Hello")
    assert any_tokenizer.deprecation_warnings
    assert pickle.dumps(any_tokenizer) == before


def test_a_pickle_needs_no_folder(any_tokenizer, texts, tmp_path, monkeypatch):
    any_tokenizer.add_tokens("river")
    expected, data = any_tokenizer(texts), pickle.dumps(any_tokenizer)
    shutil.rmtree(any_tokenizer.name_or_path)
    monkeypatch.setenv("AUTOTOK_CACHE_DIR", str(tmp_path / "another cache"))
    assert pickle.loads(data)(texts) == expected


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy])
def test_a_copy_is_edited_alone(letters, clone):
    letters.encode("ab")
    twin = clone(letters)
    twin.add_special_tokens({"cls_token": "ab"})
    twin.padding_side = "left"
    assert len(twin) == len(letters) + 1
    assert twin.encode("ab", add_special_tokens=False) == [len(letters)]
    assert (letters.encode("ab"), letters.cls_token, letters.padding_side) == ([2, 5, 16, 3], "[CLS]", "right")


def test_a_template_that_changes_during_a_call_spoils_no_later_call(tmp_path):
    class Switching(BertTokenizer):
        last, then = "sep", None

        def template_for(self, target):
            answer = f"A {self.last}", f"A B {self.last}"
            self.last, self.then = self.then or self.last, None  # as another thread may do at this moment
            return answer

    tokenizer = Switching.from_pretrained(small.wordpiece(tmp_path))
    tokenizer.then = "mask"
    tokenizer.encode("")
    tokenizer.last = "sep"
    assert tokenizer.encode("") == [tokenizer.sep_token_id]
