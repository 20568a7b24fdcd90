import random
import struct

from autotok.engine.fallback import runner
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline


def test_fast_engine_keeps_the_ties_of_32_bit_scores():
    """Such scores add up exactly, so every place for the odd dash ties, and the longest last token wins."""
    rng = random.Random(0)
    for _ in range(40):
        one, two = struct.unpack("2f", struct.pack("2f", rng.uniform(-9, -6), rng.uniform(-11, -9)))
        vocab = [["<unk>", 0.0], ["-", one], ["--", two]]
        stage = {"type": "Unigram", "unk_id": 0, "byte_fallback": False, "vocab": vocab}
        engine = runner("tokenizers", Pipeline(Model(stage.copy)), True)
        assert engine.rows(["-" * (2 * pairs + 1) for pairs in range(20)]) == [[1] + [2] * n for n in range(20)]
