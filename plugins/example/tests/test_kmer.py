from itertools import product

import pytest

from autotok import AutoTokenizer
from autotok.testing import TokenizerSuite


@pytest.fixture
def tokenizer(tmp_path):
    kmers = ["".join(letters) for k in (1, 2, 3) for letters in product("ACGT", repeat=k)]
    (tmp_path / "kmers.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", *kmers]))
    (tmp_path / "config.json").write_text('{"model_type": "kmer"}')
    return AutoTokenizer.from_pretrained(tmp_path)


class TestConformance(TokenizerSuite):
    texts = ("GATTACAGATTACA", "ACGT")


def test_text_is_cut_into_kmers(tokenizer):
    assert tokenizer.tokenize("gattaca") == ["GAT", "TAC", "A"]
    assert tokenizer.encode("NNNA") == [2, 1, 3]
