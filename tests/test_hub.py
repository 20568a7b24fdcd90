"""Loading by hub id through the real huggingface_hub, from a stand-in for the hub on loopback."""

import hashlib
import json
import re

import pytest
from huggingface_hub import constants
from servers import serve

from autotok import AutoTokenizer
from autotok.errors import TokenizerNotFoundError

SPECIAL = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n"
CONFIG = b'{"tokenizer_class": "BertTokenizer"}'
MAIN, OLD = "a" * 40, "b" * 40
COMMITS = {
    MAIN: {
        "tokenizer_config.json": CONFIG,
        "vocab.txt": SPECIAL + b"river\n",
        "model.safetensors": b"weights",
        "tokenization.py": b"code",
        "inner/tokenizer_config.json": CONFIG,
        "inner/vocab.txt": SPECIAL + b"a\nb\nriver\n",
    },
    OLD: {"tokenizer_config.json": CONFIG, "vocab.txt": SPECIAL + b"a\nriver\n"},
}


def answer(path, headers):
    route = r"(?:/api/models)?/org/([^/?]+)(?:/(revision|tree|resolve)/([^/?]+)/?([^?]*))?"
    if not (match := re.match(route, path)) or match[1] == "absent":
        return 404, {"X-Error-Code": "RepoNotFound"}, b""
    repository, verb, revision, name = match.groups()
    commit = {None: MAIN, "main": MAIN, "old": OLD}.get(revision, revision)
    if commit not in COMMITS:
        return 404, {"X-Error-Code": "RevisionNotFound"}, b""
    files = COMMITS[commit]
    ids = {file: hashlib.sha1(content).hexdigest() for file, content in files.items()}
    if verb == "resolve":
        if repository == "gated" and headers.get("Authorization") != "Bearer made-up":
            return 401, {"X-Error-Code": "GatedRepo"}, b""
        return 200, {"X-Repo-Commit": commit, "ETag": f'"{ids[name]}"'}, files[name]
    tree = [{"type": "file", "path": file, "size": len(files[file]), "oid": ids[file]} for file in files]
    info = {"id": f"org/{repository}", "sha": commit, "siblings": [{"rfilename": file} for file in files]}
    return 200, {"Content-Type": "application/json"}, json.dumps(tree if verb == "tree" else info).encode()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serve(answer) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        # First, because old versions copy the constant when this module is imported.
        monkeypatch.setattr("huggingface_hub.file_download.HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        defaults = {"cache_dir": tmp_path, "token": False}
        server.river = lambda name, **options: AutoTokenizer.from_pretrained(name, **defaults | options).vocab["river"]
        yield server


def test_only_tokenizer_files_are_downloaded(hub):
    assert hub.river("org/model") == 5
    fetched = [path.partition(f"{MAIN}/")[2] for verb, path in hub.requests if verb == "GET" and "/resolve/" in path]
    assert sorted(fetched) == ["tokenizer_config.json", "vocab.txt"]


def test_revision_and_subfolder(hub):
    assert hub.river("org/model", revision="old") == 6
    assert hub.river("org/model", subfolder="inner") == 7


def test_a_cached_model_needs_no_server(hub):
    hub.river("org/model")
    hub.requests.clear()
    assert hub.river("org/model", local_files_only=True) == 5
    assert hub.requests == []
    hub.stop()
    assert hub.river("org/model") == 5
    with pytest.raises(TokenizerNotFoundError, match="not in the hub cache"):
        hub.river("org/other")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("org/absent", {}, "nor a repository"),
        ("org/gated", {}, "is gated"),
        ("org/model", {"revision": "absent"}, "no such revision"),
        ("org/model", {"subfolder": "absent"}, "no vocabulary"),
        ("org/model", {"local_files_only": True}, "not in the hub cache"),
        ("not an id", {}, "valid hub id"),
    ],
)
def test_errors_name_the_cause(hub, name, options, message):
    with pytest.raises(TokenizerNotFoundError, match=message):
        hub.river(name, **options)


def test_a_token_opens_a_gated_repository(hub):
    assert hub.river("org/gated", token="made-up") == 5
