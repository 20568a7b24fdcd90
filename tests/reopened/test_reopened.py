"""The real transformers opens our saved folders, and gives our ids.

TRANSFORMERS_PYTHONS lists interpreters that have it, separated as in PATH. .ci/run makes one for 4.57 and one for 5.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
import small
from records import built_in_cases
from reopened.known import expected_differences
from reopened.reader import results

from autotok import AddedToken, AutoTokenizer

PYTHONS = list(filter(None, os.environ.get("TRANSFORMERS_PYTHONS", "").split(os.pathsep)))
NO_IDS = ("rag", "speech-to-text-2-decode-only")  # a pair of tokenizers, and one that only decodes
FOLDERS = {case.name: case.write_folder for case in built_in_cases() if case.name not in NO_IDS}
FOLDERS |= {"ranks": small.KINDS["ranks"], "generic": lambda folder: small.EXAMPLE}


def unedited(tok):
    return {"special": tok.mask_token or tok.eos_token or tok.sep_token or tok.unk_token}


def tokens(tok):
    tok.add_tokens(["zorblat", AddedToken("<gap>", lstrip=True, rstrip=True, normalized=False)])
    tok.add_special_tokens({"additional_special_tokens": ["<image>"]}, replace_additional_special_tokens=False)
    return {"word": "zorblat", "stripping": "<gap>", "special": "<image>"}


def roles(tok):
    held = [role for role in ("bos", "eos", "cls", "sep") if getattr(tok, f"{role}_token")]
    tok.add_special_tokens({f"{role}_token": f"<new-{role}>" for role in [*held, "pad"]})
    return {"pad": "<new-pad>"}


@pytest.fixture(params=PYTHONS, scope="module")
def reader(request):
    """The major version of a transformers that is kept running, and a function that gives its results for a folder."""
    command, environment = [request.param, Path(__file__).with_name("reader.py")], os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as process:

        def ask(folder, tried):
            print(json.dumps([str(folder), tried]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield int(json.loads(process.stdout.readline()).partition(".")[0]), ask


@pytest.mark.parametrize("edit", [unedited, tokens, roles])
@pytest.mark.parametrize("name", FOLDERS)
def test_transformers_gives_our_ids(reader, name, edit, tmp_path):
    version, ask = reader
    tok = AutoTokenizer.from_pretrained(FOLDERS[name](tmp_path))
    tried = edit(tok)
    tok.save_pretrained(tmp_path / "saved")
    ours, theirs = results(tok, tried), ask(tmp_path / "saved", tried)
    differing = theirs if "error" in theirs else {c: (ours[c], theirs[c]) for c in ours if ours[c] != theirs[c]}
    assert set(differing) == expected_differences(name, edit.__name__, version), differing
