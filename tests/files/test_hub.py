"""Loading by hub id through the real huggingface_hub, from a stand-in for the hub on loopback."""

import hashlib
import json
import ntpath
import os
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pytest
import small
import small_gguf
from huggingface_hub import constants
from servers import allow_only_loopback, serve

from autotok import AutoTokenizer
from autotok.errors import AutotokWarning, FileError, FormatError, HubError, InputError, TokenizerNotFoundError
from autotok.files import repository
from autotok.files.opening import open_folder
from autotok.loading.names import folder_for

pytestmark = pytest.mark.filterwarnings("error::autotok.errors.AutotokWarning")

SPECIAL = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n"
CONFIG = b'{"tokenizer_class": "BertTokenizer"}'
TINY = (Path(__file__).parents[2] / "examples/tiny-tokenizer/tokenizer.json").read_bytes()
NEW, OLD, DESCRIBED = "a" * 40, "b" * 40, "c" * 40
HUGE = 40 * 10**9
COMMITS = {
    NEW: {
        "tokenizer_config.json": CONFIG,
        "config.json": b'{"model_type": "bert"}',
        "vocab.txt": SPECIAL + b"river\n",
        "model.safetensors": b"weights",
        "tokenization.py": b"code",
        "huge.bin": b"stands for HUGE bytes",
        "inner/tokenizer_config.json": CONFIG,
        "inner/vocab.txt": SPECIAL + b"a\nb\nriver\n",
        "inner/small.bin": b"0123456789",
    },
    OLD: {"tokenizer_config.json": CONFIG, "vocab.txt": SPECIAL + b"a\nriver\n", "model.safetensors": b"old weights"},
    DESCRIBED: {
        "tokenizer_config.json": b'{"tokenizer_class": "GPT2Tokenizer"}',
        "tokenizer.json": TINY,
        "vocab.json": b"{}",
        "merges.txt": b"#version: 0.2\n",
    },
}


def huge_bytes(start, stop):
    """Each byte is its position modulo 251."""
    for first in range(start, stop, 251 * 256):
        yield (bytes(range(251)) * 257)[first % 251 :][: min(251 * 256, stop - first)]


class Hub:
    """`fail(pattern, ...)` makes the paths that match fail from then on. With no status they hang."""

    def __init__(self, cache):
        self.cache, self.main, self.takes_ranges, self.failures, self.sent = cache, NEW, True, [], []
        self.states_length, self.states_sizes, self.siblings = True, True, lambda files: files

    def fail(self, pattern, status=None, headers=None):
        self.failures.append((pattern, status, headers or {}))

    def load(self, name="org/model", **options):
        return AutoTokenizer.from_pretrained(name, **{"cache_dir": self.cache, "token": False} | options)

    def river(self, name="org/model", **options):
        return self.load(name, **options).vocab["river"]

    def folder(self, name="org/model", **options):
        return open_folder(name, **{"cache_dir": self.cache, "token": False} | options)

    def as_transformers(self, *names, **options):
        """Fetch files one by one, with the calls that transformers makes."""
        paths = []
        for name in names:
            with suppress(huggingface_hub.errors.EntryNotFoundError):
                paths.append(
                    huggingface_hub.hf_hub_download("org/model", name, cache_dir=self.cache, token=False, **options)
                )
        return [Path(path).read_bytes() for path in paths]

    def answer(self, path, headers):
        for pattern, status, extra in self.failures:
            if re.search(pattern, path):
                if status is None:
                    self.server.stopped.wait()
                return status or 400, extra, b""
        route = r"(?:/api/models)?/org/([^/?]+)(?:/(revision|tree|resolve)/([^/?]+)/?([^?]*))?"
        if not (match := re.match(route, path)) or match[1] == "absent":
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        name, verb, revision, file = match.groups()
        branches = {"main": self.main, "old": OLD, "refs/pr/1": OLD, "described": DESCRIBED}
        commit = branches.get(unquote(revision or "main"), revision)
        if commit not in COMMITS:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files = COMMITS[commit]
        ids = {file: hashlib.sha1(content).hexdigest() for file, content in files.items()}
        sizes = {file: HUGE if file == "huge.bin" else len(content) for file, content in files.items()}
        if verb == "tree":
            tree = [{"type": "file", "path": file, "size": sizes[file], "oid": ids[file]} for file in files]
            start = int(path.partition("cursor=")[2] or 0)
            following = f'<{self.server.url}{urlsplit(path).path}?cursor={start + 1000}>; rel="next"'
            link = {"Link": following} if start + 1000 < len(tree) else {}
            return 200, link, json.dumps(tree[start : start + 1000]).encode()
        if verb != "resolve":
            siblings = self.siblings([{"rfilename": f, "size": sizes[f] if self.states_sizes else None} for f in files])
            return 200, {}, json.dumps({"id": f"org/{name}", "sha": commit, "siblings": siblings}).encode()
        if name == "gated" and headers.get("Authorization") != "Bearer made-up":
            return 401, {"X-Error-Code": "GatedRepo"}, b""
        if file not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        status, extra, start, stop = 200, {"X-Repo-Commit": commit, "ETag": f'"{ids[file]}"'}, 0, sizes[file]
        if self.takes_ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d+)", headers.get("Range", ""))):
            status, start, stop = 206, int(span[1]), min(int(span[2]) + 1, stop)
            extra["Content-Range"] = f"bytes {start}-{stop - 1}/{sizes[file]}"
        body = huge_bytes(start, stop) if file == "huge.bin" else [files[file][start:stop]]
        # The hub's own client needs a size from its first request, which has no range.
        extra["Content-Length" if self.states_length else "X-Linked-Size"] = stop - start
        return status, extra, self._counted(file, body)

    def _counted(self, file, blocks):
        for block in blocks:
            self.sent.append((file, len(block)))
            yield block


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub(tmp_path / "hub")
    with serve(hub.answer) as hub.server:
        strangers = allow_only_loopback(monkeypatch)
        template = hub.server.url + "/{repo_id}/resolve/{revision}/{filename}"
        # First, because old versions copy the constant when this module is imported.
        monkeypatch.setattr("huggingface_hub.file_download.HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", hub.server.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)
        monkeypatch.setattr("time.sleep", lambda _: None)  # huggingface_hub waits between retries
        yield hub
    assert strangers == []
    if hub.cache.exists():
        assert huggingface_hub.scan_cache_dir(hub.cache).warnings == []


def test_only_tokenizer_files_are_downloaded(hub):
    assert hub.river() == 5
    assert sorted(file for file, _ in hub.sent) == ["config.json", "tokenizer_config.json", "vocab.txt"]


def test_a_cached_load_costs_one_request_and_none_for_a_commit(hub):
    hub.river()
    hub.server.requests.clear()
    assert hub.river() == 5
    assert len(hub.server.requests) == 1
    assert hub.river(revision=NEW) == 5
    assert len(hub.server.requests) == 1


@pytest.mark.parametrize("revision", ["old", "refs/pr/1", OLD])
def test_revision(hub, revision):
    assert hub.river(revision=revision) == hub.river(revision=revision, local_files_only=True) == 6


@pytest.mark.parametrize("subfolder", ["inner", "./inner", "inner/", Path("inner"), "x/../inner"])
def test_subfolder(hub, subfolder):
    assert hub.river(subfolder=subfolder) == hub.river(subfolder=subfolder, local_files_only=True) == 7


def test_force_download_fetches_each_file_once(hub):
    hub.river()
    hub.sent.clear()
    (hub.cache / f"models--org--model/snapshots/{NEW}/vocab.txt").write_bytes(b"damaged")
    assert hub.river(force_download=True) == 5
    assert sorted(file for file, _ in hub.sent) == ["config.json", "tokenizer_config.json", "vocab.txt"]


def test_a_token_opens_a_gated_repository(hub):
    assert hub.river("org/gated", token="made-up") == 5


def test_a_cached_model_needs_no_server(hub, monkeypatch):
    hub.river()
    hub.server.requests.clear()
    assert hub.river(local_files_only=True) == 5
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        assert hub.river() == 5
    assert hub.server.requests == []
    hub.server.stop()
    assert hub.river() == 5
    with pytest.raises(TokenizerNotFoundError, match="not in the hub cache"):
        hub.river("org/other")


def test_other_libraries_find_what_we_cached(hub):
    hub.river()
    assert hub.as_transformers("vocab.txt", local_files_only=True) == [COMMITS[NEW]["vocab.txt"]]


@pytest.mark.parametrize("status", [401, 403, 429, 503, None])
@pytest.mark.parametrize("failing", ["/api/", "/resolve/", "vocab.txt"])
def test_the_cache_keeps_working_when_main_has_moved_and_the_hub_fails(hub, monkeypatch, failing, status):
    hub.main = OLD
    hub.river()
    hub.main = NEW
    hub.fail(failing, status)
    if status is None:
        monkeypatch.setattr(repository, "WAIT_SECONDS", 0.3)
    with pytest.warns(AutotokWarning, match=f"cached commit bbbbbbb.*{status or 'no answer within 0.3 seconds'}"):
        assert hub.river() == 6
    assert hub.river(local_files_only=True) == 6
    assert hub.as_transformers("vocab.txt", local_files_only=True) == [COMMITS[OLD]["vocab.txt"]]


def test_the_wait_for_a_hub_that_hangs_is_the_one_that_the_manual_states(hub):
    page = (Path(__file__).parents[2] / "docs/hub.md").read_text(encoding="utf-8")
    (seconds,) = re.findall(r"The copy loads after (\d+) seconds", page)
    hub.river()
    hub.fail("")
    with pytest.warns(AutotokWarning, match=f"no answer within {seconds} seconds"):
        assert hub.river() == 5


def test_a_load_that_fails_late_moves_no_ref(hub):
    hub.main = OLD
    hub.as_transformers("tokenizer_config.json", "vocab.txt")
    hub.main = NEW
    hub.fail("vocab.txt", 403)
    with pytest.raises(HubError):
        hub.river()
    assert hub.river(local_files_only=True) == 6
    assert hub.as_transformers("vocab.txt", local_files_only=True) == [COMMITS[OLD]["vocab.txt"]]


def test_a_new_commit_does_not_hide_cached_weights(hub):
    hub.main = OLD
    hub.as_transformers("tokenizer_config.json", "vocab.txt", "model.safetensors")
    hub.main = NEW
    assert hub.river() == 5
    assert hub.as_transformers("model.safetensors", local_files_only=True) == [b"old weights"]
    assert hub.river(local_files_only=True) == 6
    hub.fail("", 503)
    with pytest.warns(AutotokWarning, match="cached commit bbbbbbb"):
        assert hub.river() == 6


def test_weights_without_their_tokenizer_get_no_newer_one_offline(hub):
    hub.main = OLD
    hub.as_transformers("model.safetensors")
    hub.main = NEW
    assert hub.river() == 5
    with pytest.raises(TokenizerNotFoundError, match=f'tokenizer_config.json.*revision="{OLD}"'):
        hub.river(local_files_only=True)
    assert hub.river(revision=OLD) == hub.river(local_files_only=True) == 6
    hub.as_transformers("model.safetensors")
    assert hub.river(local_files_only=True) == 5


def test_a_ref_that_stays_for_other_files_than_weights_keeps_no_old_tokenizer(hub, monkeypatch):
    monkeypatch.setitem(COMMITS, OLD, COMMITS[OLD] | {"README.md": b"old"})
    hub.main = OLD
    hub.as_transformers("tokenizer_config.json", "vocab.txt", "README.md")
    hub.main = NEW
    assert hub.river() == hub.river(local_files_only=True) == 5


def test_a_new_commit_that_hides_nothing_moves_the_ref(hub):
    hub.main = OLD
    hub.river()
    hub.main = NEW
    assert hub.river() == hub.river(local_files_only=True) == 5
    assert hub.as_transformers("vocab.txt", local_files_only=True) == [COMMITS[NEW]["vocab.txt"]]


def test_offline_loads_follow_another_library_once_its_commit_is_whole(hub):
    hub.main = OLD
    hub.river()
    hub.main = NEW
    hub.as_transformers("tokenizer_config.json")
    assert hub.river(local_files_only=True) == 6
    hub.as_transformers("vocab.txt")
    assert hub.river(local_files_only=True) == 5


@pytest.mark.parametrize("lost", ["tokenizer_config.json", "vocab.txt"])
def test_a_snapshot_with_a_gap_is_an_error(hub, lost):
    hub.fail(lost, 403)
    with pytest.raises(HubError):
        hub.river()
    hub.as_transformers(*{"config.json", "tokenizer_config.json", "vocab.txt"} - {lost})
    hub.fail("/api/", 503)
    with pytest.raises(HubError, match=f"lacks {lost}.*503"), pytest.warns() if lost == "vocab.txt" else nullcontext():
        hub.river()
    with pytest.raises(TokenizerNotFoundError, match=f"lacks {lost}"):
        hub.river(local_files_only=True)


def test_a_config_that_nobody_asked_for_is_not_taken_to_be_absent(hub):
    hub.as_transformers("config.json", "vocab.txt")
    hub.fail("/api/", 503)
    with pytest.raises(HubError, match=r"no tokenizer_config\.json.*503"):
        hub.river()
    with pytest.raises(TokenizerNotFoundError, match=r"no tokenizer_config\.json.*pass its folder") as caught:
        hub.river(local_files_only=True)
    assert hub.river(caught.value.fix.partition("pass its folder: ")[2]) == 5


def test_tokenizer_json_loads_offline_without_the_files_that_it_replaces(hub):
    wanted = ["tokenizer.json", "tokenizer_config.json"]
    huggingface_hub.snapshot_download(
        "org/model", revision="described", allow_patterns=wanted, cache_dir=hub.cache, token=False
    )
    assert hub.load(revision="described", local_files_only=True).tokenize("Hello world") == ["Hello", "Ġworld"]


@pytest.mark.parametrize("status", [401, None])
def test_files_that_the_cached_copy_does_not_need_may_fail(hub, monkeypatch, status):
    hub.main = DESCRIBED
    hub.as_transformers("tokenizer_config.json", "tokenizer.json")
    hub.fail("/resolve/", status)
    monkeypatch.setattr(repository, "WAIT_SECONDS", 0.5)
    assert hub.load().tokenize("Hello world") == ["Hello", "Ġworld"]


def test_a_cache_that_was_copied_without_our_notes_loads(hub):
    hub.river()
    shutil.rmtree(hub.cache / "models--org--model/.autotok")
    assert hub.river(local_files_only=True) == 5


def test_damaged_notes_are_passed_over(hub):
    hub.river()
    for note in (hub.cache / "models--org--model/.autotok").iterdir():
        note.write_text("[1")
    assert hub.river(local_files_only=True) == hub.river() == 5


def test_a_hub_that_hangs_is_an_error_when_nothing_is_cached(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.2)
    hub.fail("")
    with pytest.raises(TokenizerNotFoundError, match=r"not in the hub cache.*no answer within 0\.2 seconds"):
        hub.river()


@pytest.mark.parametrize(
    ("name", "options", "kind", "message"),
    [
        ("org/absent", {}, TokenizerNotFoundError, "nor a repository"),
        ("org/gated", {}, TokenizerNotFoundError, "is gated"),
        ("org/model", {"revision": "absent"}, TokenizerNotFoundError, "no such revision"),
        ("org/model", {"subfolder": "absent"}, TokenizerNotFoundError, "no vocabulary"),
        ("org/model", {"local_files_only": True}, TokenizerNotFoundError, "not in the hub cache"),
        ("not an id", {}, TokenizerNotFoundError, "valid hub id"),
        ("org/model", {"subfolder": "../other"}, InputError, "inside the repository"),
        ("org/model", {"subfolder": 1}, InputError, "a name or a path"),
        ("org/model", {"revision": 1}, InputError, "a branch, a tag or a commit"),
        ("org/model", {"local_files_only": True, "force_download": True}, InputError, "needs the hub"),
    ],
)
def test_errors_name_the_cause(hub, name, options, kind, message):
    with pytest.raises(kind, match=message):
        hub.river(name, **options)


@pytest.mark.parametrize("failing", ["/api/", "/resolve/"])
@pytest.mark.parametrize(
    ("status", "said", "fix"),
    [
        (429, "", "Wait and try again"),
        (503, "", "Try again later"),
        (403, "The token lacks a permission", "check its permissions"),
        (401, "Invalid credentials in Authorization header", "unset HF_TOKEN"),
        (401, "User Access Token is expired", "unset HF_TOKEN"),
    ],
)
def test_a_refusal_gives_its_status_and_its_own_fix(hub, failing, status, said, fix):
    hub.fail(failing, status, {"X-Error-Message": said})
    with pytest.raises(HubError, match=f"HTTP {status}.*{said}.*{fix}") as caught:
        hub.river(token="made-up")
    assert not isinstance(caught.value, FileNotFoundError)
    assert pickle.loads(pickle.dumps(caught.value)).status == status


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FileError, match=r"cannot be written.*cache_dir"):
        hub.river(cache_dir=tmp_path / "file")


def test_names_lists_without_downloading(hub):
    for options in ({}, {"local_files_only": True}):
        assert hub.folder(**options).names("*.bin") == ["huge.bin"]
        assert hub.folder(**options).names("inner/*.bin") == ["inner/small.bin"]
        assert hub.folder(**options).names("absent.bin") == []
    assert hub.folder(subfolder="inner").names("*.bin") == ["small.bin"]
    assert not [file for file, _ in hub.sent if file.endswith(".bin")]


def test_a_file_past_the_limit_is_not_downloaded(hub):
    with pytest.raises(FormatError, match="above the limit"):
        hub.folder().fetch(["*.bin"])


def test_open_fetches_what_is_read_and_keeps_the_start(hub):
    start = bytes(position % 251 for position in range(3_000_000))
    with hub.folder().open("huge.bin") as file:
        assert file.read(10) + file.read(len(start) - 10) == start
        assert file.seek(-3, os.SEEK_END) == HUGE - 3
        assert file.read() == bytes(position % 251 for position in range(HUGE - 3, HUGE))
    assert sum(size for _, size in hub.sent) < len(start) + 2**20
    hub.sent.clear()
    for options in ({}, {"local_files_only": True}):
        with hub.folder(**options).open("huge.bin") as file:
            assert file.read(len(start)) == start
    assert hub.sent == []
    with hub.folder(local_files_only=True).open("huge.bin") as file, pytest.raises(FileError, match="lacks huge"):
        file.read(2 * len(start))


def test_open_hangs_up_on_a_server_that_ignores_ranges(hub):
    hub.takes_ranges = False
    with hub.folder().open("huge.bin") as file:
        assert file.read(1_500_000) == bytes(position % 251 for position in range(1_500_000))
        file.seek(HUGE - 1)
        with pytest.raises(FileError, match="cannot send a part"):
            file.read(1)


def test_open_uses_a_cached_copy_and_names_an_absent_file(hub):
    with hub.folder(subfolder="inner").open("small.bin") as file:
        assert file.read() == b"0123456789"
    hub.as_transformers("model.safetensors")
    with hub.folder(local_files_only=True, lone="model.safetensors").open("model.safetensors") as file:
        assert file.read() == b"weights"
    with pytest.raises(TokenizerNotFoundError, match=r"has no absent\.gguf"):
        hub.folder().open("absent.gguf")


def test_a_lone_file_needs_no_config_and_outlasts_a_failing_commit(hub):
    def read(**options):
        folder = folder_for("org/model", {"gguf_file": "model.safetensors", "cache_dir": hub.cache, **options})
        with folder.open("model.safetensors") as file:
            content = file.read()
        folder.mark_loaded()
        return content

    hub.main = OLD
    assert read(token=False) == b"old weights"
    assert {file for file, _ in hub.sent} == {"model.safetensors"}
    hub.main = NEW
    hub.fail("/resolve/", 401)
    with pytest.warns(AutotokWarning, match="cached commit bbbbbbb"):
        assert read(token=False) == read(local_files_only=True) == b"old weights"


@pytest.fixture
def llama(monkeypatch, tmp_path):
    """The files of the newest commit: a chat model with both a SentencePiece file and a tokenizer.json."""
    (tmp_path / "given").mkdir()
    AutoTokenizer.from_pretrained(small.KINDS["llama"](tmp_path / "given")).save_pretrained(tmp_path / "saved")
    files = {name: (tmp_path / "saved" / name).read_bytes() for name in ("tokenizer.model", "tokenizer.json")}
    files["tokenizer_config.json"] = b'{"tokenizer_class": "LlamaTokenizer"}'
    files["generation_config.json"] = b'{"eos_token_id": [2, 7]}'
    files["chat_template.jinja"] = files["additional_chat_templates/rag.jinja"] = b"{{ messages[0].content }}"
    monkeypatch.setitem(COMMITS, NEW, files)
    return files


def uncache(hub, name):
    (hub.cache / f"models--org--model/snapshots/{NEW}" / name).unlink()


@pytest.mark.parametrize(
    "lost", ["tokenizer.model", "generation_config.json", "chat_template.jinja", "additional_chat_templates/rag.jinja"]
)
def test_a_cache_without_a_file_that_the_repository_has_is_an_error(hub, llama, lost):
    hub.load()
    uncache(hub, lost)
    with pytest.raises(TokenizerNotFoundError, match=f"lacks {lost}"):
        hub.load(local_files_only=True)
    hub.fail("/resolve/", 403)
    with pytest.raises(HubError, match="403"), pytest.warns() if lost == "tokenizer.model" else nullcontext():
        hub.load()
    hub.failures.clear()
    assert hub.load().stop_token_ids == hub.load(local_files_only=True).stop_token_ids == [2, 7]


def test_a_processors_template_is_needed_only_where_there_is_no_other(hub, llama):
    llama["chat_template.json"] = b'{"chat_template": "of the processor"}'
    hub.load()
    uncache(hub, "chat_template.json")
    assert hub.load(local_files_only=True).chat_template["default"] == llama["chat_template.jinja"].decode()
    del llama["chat_template.jinja"], llama["additional_chat_templates/rag.jinja"]
    shutil.rmtree(hub.cache)
    assert hub.load().chat_template == "of the processor"
    uncache(hub, "chat_template.json")
    with pytest.raises(TokenizerNotFoundError, match=r"lacks chat_template\.json"):
        hub.load(local_files_only=True)


def test_a_fast_class_needs_its_sentencepiece_file_only_with_from_slow(hub, llama):
    fast = {"use_fast": True, "engine": "builtin"}
    ids = hub.load(**fast).encode("The river")
    uncache(hub, "tokenizer.model")
    assert hub.load(**fast, local_files_only=True).encode("The river") == ids
    with pytest.raises(TokenizerNotFoundError, match=r"lacks tokenizer\.model"):
        hub.load(**fast, from_slow=True, local_files_only=True)


def test_a_sentencepiece_file_that_nobody_asked_for_is_not_taken_to_be_absent(hub, llama):
    hub.as_transformers("tokenizer_config.json", "tokenizer.json")
    with pytest.raises(TokenizerNotFoundError, match=r"no tokenizer\.model.*use_fast=True"):
        hub.load(local_files_only=True)
    ids = hub.load(use_fast=True, engine="builtin", local_files_only=True).encode("The river")
    del llama["tokenizer.model"]
    hub.as_transformers("tokenizer.model")
    assert hub.load(local_files_only=True).encode("The river") == ids


def test_a_whole_repository_in_the_cache_lacks_nothing(hub, llama):
    del llama["tokenizer.model"], llama["generation_config.json"]
    llama[".gitattributes"] = b"*.bin filter=lfs"
    hub.as_transformers(*llama)
    assert hub.load(local_files_only=True).stop_token_ids == [2]


def test_a_generation_config_that_nobody_asked_for_fails_only_the_stop_ids(hub, llama):
    hub.as_transformers("tokenizer_config.json", "tokenizer.json", "tokenizer.model")
    tokenizer = hub.load(local_files_only=True)
    assert tokenizer.encode("") == [1]
    for each in (tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        with pytest.raises(FileError, match=r"no generation_config\.json"):
            _ = each.stop_token_ids
    hub.as_transformers("generation_config.json")
    assert hub.load(local_files_only=True).stop_token_ids == [2, 7]


def test_proxies_is_an_error_before_any_request(hub):
    proxies = {"http": hub.server.url}
    for name, options in (("org/model", {}), ("org/model", {"from_aistudio": True}), ("ernie-3.0-base-zh", {})):
        with pytest.raises(InputError, match=r"`proxies`.*HTTPS_PROXY"):
            hub.load(name, proxies=proxies, **options)
    assert hub.server.requests == []
    hub.river()
    assert hub.river(proxies=proxies, local_files_only=True) == 5


def test_a_proxy_in_the_environment_gets_every_request(hub):
    code = "import autotok; print(autotok.AutoTokenizer.from_pretrained('org/model', token=False).vocab['river'])"
    with serve(lambda address, headers: hub.answer(address.removeprefix(hub.server.url), headers)) as proxy:
        environment = {name: value for name, value in os.environ.items() if not re.search("^HF_|(?i:_proxy)$", name)}
        environment |= {
            "HF_ENDPOINT": hub.server.url,
            "HF_HOME": str(hub.cache.parent),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        environment |= {"http_proxy": proxy.url, "https_proxy": proxy.url}
        assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "5"
    assert proxy.requests and hub.server.requests == []


def test_a_mirror_without_lengths_and_ranges_gives_the_new_commit(hub):
    hub.main = OLD
    hub.river()
    hub.main, hub.takes_ranges, hub.states_length = NEW, False, False
    assert hub.river() == hub.river(local_files_only=True) == 5


@pytest.mark.parametrize("states_sizes", [False, True])
def test_open_reads_from_a_mirror_without_lengths_and_ranges(hub, states_sizes):
    hub.takes_ranges, hub.states_length, hub.states_sizes = False, False, states_sizes
    with hub.folder().open("huge.bin") as file:
        assert file.read(1_500_000) == bytes(position % 251 for position in range(1_500_000))
    with hub.folder().open("inner/small.bin") as file:
        assert file.read() == b"0123456789"


def test_an_answer_without_a_length_that_ends_early_is_not_kept(hub, monkeypatch):
    hub.takes_ranges, hub.states_length = False, False
    folder = hub.folder()
    with monkeypatch.context() as patch, pytest.raises(FileError, match="ended after 4 of 10 bytes"):
        patch.setitem(COMMITS[NEW], "inner/small.bin", b"0123")
        folder.open("inner/small.bin")
    with folder.open("inner/small.bin") as file:
        assert file.read() == b"0123456789"


@pytest.mark.parametrize("siblings", [None, []])
def test_the_tree_is_listed_where_the_answer_has_no_files(hub, siblings):
    hub.siblings = lambda _: siblings
    assert hub.river() == hub.river(local_files_only=True) == 5
    hub.server.requests.clear()
    assert hub.river() == 5
    assert len(hub.server.requests) == 1


def test_the_tree_is_listed_where_the_list_of_files_is_cut(hub, monkeypatch):
    monkeypatch.setattr("autotok.files.hub._MAX_SIBLINGS", 1500)
    cased = {"tokenizer_config.json": b'{"tokenizer_class": "BertTokenizer", "do_lower_case": false}'}
    shards = {f"shards/{number}": b"" for number in range(2500)}
    monkeypatch.setitem(COMMITS, NEW, {"vocab.txt": SPECIAL + b"river\n"} | shards | cased)
    hub.siblings = lambda files: files[:1501]
    assert hub.load().tokenize("River river") == ["[UNK]", "river"]


def test_a_file_in_a_subfolder_loads_with_the_paths_of_windows(hub, monkeypatch, tmp_path):
    data = small_gguf.write(tmp_path / "a.gguf", small_gguf.sentencepiece()).read_bytes()
    monkeypatch.setitem(COMMITS, NEW, {"more/a.gguf": data})
    ids = AutoTokenizer.from_pretrained(tmp_path / "a.gguf").encode("Hello world")
    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)
    for name in ("more/a.gguf", "more\\a.gguf"):
        for offline in (False, True):
            assert hub.load(gguf_file=name, local_files_only=offline).encode("Hello world") == ids
