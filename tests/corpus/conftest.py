import io
import sys

import pytest
import small

from autotok.cli import main


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs the command in `tmp_path`, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        found = main(list(map(str, arguments)))
        captured = capsys.readouterr()
        assert found == status, captured.err
        return captured

    return run


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    return {kind: write(tmp_path_factory.mktemp(kind)) for kind, write in small.KINDS.items()}


@pytest.fixture(scope="session")
def sample():
    return (small.DATA / "corpus.txt").read_bytes().decode().replace("\r", "")


@pytest.fixture
def small_parts(monkeypatch):
    """A few kilobytes then take the paths that gigabytes take."""
    monkeypatch.setattr("autotok.corpus.inputs.BLOCK_SIZE", 200)
    monkeypatch.setattr("autotok.corpus.tasks.BLOCK_SIZE", 200)
    monkeypatch.setattr("autotok.corpus.workers.PART_SIZE", 3000)
