import pickle

import pytest


@pytest.fixture
def copies(load, tmp_path):
    """A tokenizer after saving and loading, and after pickling."""

    def saved_and_pickled(tok):
        tok.save_pretrained(tmp_path / "saved")
        return load(tmp_path / "saved"), pickle.loads(pickle.dumps(tok))

    return saved_and_pickled
