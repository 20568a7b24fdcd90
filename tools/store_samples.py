"""Write what users may keep to tests/stored/NAME.zip: `python tools/store_samples.py NAME REFERENCE_PYTHON`.

Add an archive when a pickle or a saved folder changes its layout, and never rewrite an old one. The expected results
come from the second interpreter, which has transformers 4.57 and opens the saved folders.
"""

import contextlib
import pickle
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

from autotok import AddedToken, AutoTokenizer

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))

import small  # noqa: E402

TEXT = "The zorblat rises<image> in the Café, 42 times."
RECORD = """
import json, sys
from transformers import AutoTokenizer

for kind in sys.argv[2:]:
    tok = AutoTokenizer.from_pretrained(f"{kind}/saved")
    record = {"text": sys.argv[1], "ids": tok.encode(sys.argv[1]), "pair": tok.encode("Hello", "world")}
    json.dump(record, open(f"{kind}/expected.json", "w"))
"""


def store(kind):
    source = small.KINDS[kind](Path(kind, "source"))  # relative, as pickles hold it
    for engine in ("slow", "fast"):
        tok = AutoTokenizer.from_pretrained(source, use_fast=engine == "fast", padding_side="left", model_max_length=99)
        tok.add_tokens(AddedToken("zorblat", lstrip=True, normalized=False))
        tok.add_special_tokens({"additional_special_tokens": ["<image>"]}, replace_additional_special_tokens=False)
        tok.chat_template = "{{ messages[0].content }}!"
        Path(kind, f"{engine}.pickle").write_bytes(pickle.dumps(tok))
    Path(kind, "encoding.pickle").write_bytes(pickle.dumps(tok(TEXT)))
    tok.save_pretrained(Path(kind, "saved"))
    shutil.rmtree(source)


def main(name, reference):
    kinds = ["bert", "roberta", "llama", "ranks"]  # one for each file format
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for kind in kinds:
            store(kind)
        subprocess.run([reference, "-c", RECORD, TEXT, *kinds], check=True)
        groups = ("autotok.tokenizers", "autotok.fast_tokenizers")
        classes = {entry.value for group in groups for entry in entry_points(group=group)}
        Path("classes.txt").write_text("".join(f"{name}\n" for name in sorted(classes)))
        shutil.make_archive(str(TESTS / "stored" / name), "zip")


if __name__ == "__main__":
    main(*sys.argv[1:])
