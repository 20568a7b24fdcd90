import pytest
import small

LETTERS = "abcdefghij"


@pytest.fixture
def letters(load, tmp_path):
    """BERT with ids that can be read: [PAD] 0, [UNK] 1, [CLS] 2, [SEP] 3, [MASK] 4, a 5, b 6 ... j 14, ##a 15 ..."""
    tokens = [*small.BERT_TOKENS, *LETTERS, *(f"##{letter}" for letter in LETTERS), ".", "'"]
    small.write(tmp_path / "letters", "vocab.txt", "\n".join(tokens))
    return load(small.config(tmp_path / "letters", "BertTokenizer"))


@pytest.fixture
def spell(letters):
    """Rows of `letters`' ids as text, with < for [CLS], | for [SEP] and _ for [PAD]."""
    names = {0: "_", 2: "<", 3: "|"} | dict(enumerate(LETTERS, 5))
    return lambda rows: ["".join(map(names.get, row)) for row in rows]


@pytest.fixture
def texts():
    """Seeded texts that mix scripts, spaces and punctuation."""
    import random

    parts = [*["the", "river", "Hills", "naïve", "北京", "안녕", "🙂", "12.5", "n't", "'s", ".", ",", "\n"], *[" "] * 8]
    draw = random.Random(0)
    return ["".join(draw.choices(parts, k=draw.randrange(14))) for _ in range(40)]
