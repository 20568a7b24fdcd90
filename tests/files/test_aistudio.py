"""Loading through the real aistudio-sdk, from a stand-in for AI Studio on loopback."""

import hashlib
import json
import re
import sys
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from servers import allow_only_loopback, serve

from autotok import AutoTokenizer
from autotok.errors import AutotokWarning, MissingDependencyError, TokenizerNotFoundError
from autotok.files import repository

SPECIAL = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n"
CONFIG = b'{"tokenizer_class": "BertTokenizer"}'
BRANCHES = {
    "master": {
        "tokenizer_config.json": CONFIG,
        "vocab.txt": SPECIAL + b"river\n",
        "model_state.pdparams": b"weights",
        "inner/tokenizer_config.json": CONFIG,
        "inner/vocab.txt": SPECIAL + b"a\nb\nriver\n",
    },
    "old": {"tokenizer_config.json": CONFIG, "vocab.txt": SPECIAL + b"a\nriver\n"},
}


@pytest.fixture
def studio(monkeypatch, tmp_path):
    def answer(address, headers):
        path, query = urlsplit(address)[2:4]
        if server.hanging and server.hanging in path:
            server.stopped.wait()
        if "/media/vocab" in path and server.pushed:
            BRANCHES["master"] = server.pushed
        match = re.fullmatch("/api/v1/repos/org/(model|private)/(git/trees|contents|media)/(.*)", path)
        if not match or (match[1] == "private" and headers["Authorization"] != "token made-up"):
            return 404, {}, b"{}"
        verb, name = match[2], unquote(match[3])
        files = BRANCHES.get(name if verb == "git/trees" else parse_qs(query).get("ref", ["master"])[0])
        if not files or (verb == "media" and name == server.broken):
            return 404, {}, b"{}"
        entries = {
            file: {"path": file, "type": "blob", "size": len(content), "sha": hashlib.sha1(content).hexdigest()}
            for file, content in files.items()
        }
        if verb == "git/trees":
            return 200, {}, json.dumps({"url": path, "tree": [*entries.values()], "total_count": len(files)}).encode()
        return 200, {}, files[name] if verb == "media" else json.dumps(entries[name]).encode()

    def river(name="org/model", **options):
        return AutoTokenizer.from_pretrained(name, from_aistudio=True, **options).vocab["river"]

    with serve(answer) as server:
        strangers = allow_only_loopback(monkeypatch)
        monkeypatch.setenv("STUDIO_GIT_HOST", server.url)
        monkeypatch.setenv("STUDIO_CDN_HOST", server.url.removeprefix("http://"))
        monkeypatch.setenv("AISTUDIO_CACHE_HOME", str(tmp_path))
        monkeypatch.delenv("AISTUDIO_ACCESS_TOKEN", raising=False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.setattr("time.sleep", lambda _: None)  # the SDK waits between retries
        pytest.importorskip("aistudio_sdk")
        server.river, server.broken, server.hanging, server.pushed = river, None, None, None
        yield server
    assert strangers == []  # the SDK's usage reports would show here


def test_only_tokenizer_files_are_downloaded_and_only_once(studio):
    assert studio.river() == studio.river() == 5
    fetched = {path.rpartition("/")[2] for _, path in studio.requests if "/media/" in path}
    assert fetched == {"tokenizer_config.json", "vocab.txt"}
    studio.requests.clear()
    studio.river()
    assert not [path for _, path in studio.requests if "/media/" in path]


def test_revision_subfolder_token_and_cache_dir(studio, tmp_path):
    assert studio.river(revision="old") == 6
    assert studio.river(subfolder="inner") == 7
    assert studio.river("org/private", token="made-up", cache_dir=tmp_path / "mine") == 5
    assert list((tmp_path / "mine").rglob("vocab.txt"))


def test_a_cached_model_needs_no_server(studio):
    studio.river()
    studio.river(revision="old")
    studio.requests.clear()
    assert studio.river(local_files_only=True) == 5
    assert studio.requests == []
    studio.stop()
    assert studio.river(revision="old") == 6


def test_a_cached_model_loads_when_the_hub_hangs(studio, monkeypatch):
    studio.river()
    studio.hanging = "/git/trees/"
    monkeypatch.setattr(repository, "WAIT_SECONDS", 0.3)
    with pytest.warns(AutotokWarning, match=r"using the cached.*no answer within 0\.3 seconds"):
        assert studio.river() == 5


def test_a_push_during_a_download_mixes_no_files(studio, monkeypatch):
    monkeypatch.setitem(BRANCHES, "master", BRANCHES["master"])
    studio.pushed = BRANCHES["old"]
    with pytest.raises(TokenizerNotFoundError, match=r"changed while vocab\.txt was downloaded"):
        studio.river()
    assert studio.river() == 6


def test_a_new_version_that_fails_leaves_the_cached_one_working(studio, monkeypatch):
    studio.river()
    monkeypatch.setitem(BRANCHES, "master", BRANCHES["old"])
    studio.broken = "vocab.txt"
    assert studio.river() == studio.river(local_files_only=True) == 5
    studio.broken = None
    assert studio.river() == studio.river(local_files_only=True) == 6


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("org/absent", {}, "no such repository"),
        ("org/private", {}, "AISTUDIO_ACCESS_TOKEN"),
        ("org/model", {"revision": "absent"}, "or revision"),
        ("model", {}, "owner/name"),
    ],
)
def test_errors_name_the_cause(studio, name, options, message):
    with pytest.raises(TokenizerNotFoundError, match=message):
        studio.river(name, **options)


def test_a_download_that_the_sdk_gives_up_on_is_an_error(studio):
    studio.broken = "tokenizer_config.json"
    with pytest.raises(TokenizerNotFoundError, match=r"could not download tokenizer_config\.json"):
        studio.river()


def test_without_the_sdk_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "aistudio_sdk.file_download", None)
    with pytest.raises(MissingDependencyError, match="aistudio-sdk"):
        AutoTokenizer.from_pretrained("org/model", from_aistudio=True)
