"""Write what users may keep to tests/stored/NAME.zip: `python tools/store_samples.py NAME REFERENCE_PYTHON [KIND...]`.

Add an archive when a pickle or a saved folder changes its layout; an old one is never rewritten. The kinds are those of
tests/stored/samples.py, all by default. The expected results come from the second interpreter, which has transformers
4.57 and makes the same edits to the same files.
"""

import contextlib
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))

from stored.samples import SAMPLES, TEXT  # noqa: E402


def openers(sample):
    """`from_pretrained` for each pickle of a sample."""
    from stored import classes

    from autotok import AutoTokenizer

    if sample.own_class:
        return {"slow": getattr(classes, sample.name).from_pretrained}
    return {name: partial(AutoTokenizer.from_pretrained, use_fast=name == "fast") for name in ("slow", "fast")}


def store(kind):
    from autotok import AddedToken

    sample = SAMPLES[kind]
    source = sample.build(Path(kind, "source"))  # relative, as pickles hold it
    for name, opened in openers(sample).items():
        tok = sample.edited(opened, source, AddedToken)
        Path(kind, f"{name}.pickle").write_bytes(pickle.dumps(tok))
    Path(kind, "encoding.pickle").write_bytes(pickle.dumps(tok(TEXT)))
    tok.save_pretrained(Path(kind, "saved"))


def record(kinds):
    """In the reference's interpreter, where the classes of classes.py derive from those of transformers."""
    import transformers

    sys.modules["autotok"] = transformers
    for kind in kinds:
        sample = SAMPLES[kind]
        *_, opened = openers(sample).values()
        if sample.replayed:
            tok = sample.edited(opened, f"{kind}/source", transformers.AddedToken)
        else:
            tok = opened(f"{kind}/saved")
        Path(kind, "expected.json").write_text(json.dumps(sample.results(tok)))


def class_names():
    """Where pickles look for each class: ours, those of entry points, and those that autotok exports."""
    import autotok
    from autotok.registry.entries import built_in_classes

    groups = ("autotok.tokenizers", "autotok.fast_tokenizers")
    named = {entry.value for group in groups for entry in entry_points(group=group)}
    named |= {f"{module}:{name}" for name, module in built_in_classes().items()}
    exported = [getattr(autotok, name) for name in dir(autotok) if name.endswith(("Tokenizer", "TokenizerFast"))]
    return sorted(named | {f"{cls.__module__}:{cls.__qualname__}" for cls in exported})


def main(name, reference, *kinds):
    archive, kinds = TESTS / "stored" / name, kinds or list(SAMPLES)
    if Path(f"{archive}.zip").exists():
        sys.exit(f"{archive}.zip exists, and an archive is never rewritten. Choose another name.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for kind in kinds:
            store(kind)
        subprocess.run([reference, TESTS.parent / "tools/store_samples.py", "--record", *kinds], check=True)
        for kind in kinds:
            shutil.rmtree(Path(kind, "source"))
        Path("classes.txt").write_text("".join(f"{name}\n" for name in class_names()))
        shutil.make_archive(str(archive), "zip")


if __name__ == "__main__":
    record(sys.argv[2:]) if sys.argv[1] == "--record" else main(*sys.argv[1:])
