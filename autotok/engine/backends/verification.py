"""Checks an outside engine against the built-in one, when it first compiles a file."""

import hashlib
import random

from autotok import cache
from autotok.engine.builtin import BuiltinEngine
from autotok.engine.protocol import Engine
from autotok.errors import EngineDeclinedError
from autotok.pipeline.bytes import unspell
from autotok.pipeline.pipeline import Pipeline

_TEXTS = [
    *("", " ", "\n", "a", " The river's source  lies 1,234,567 m up; I'LL go.\r\n\r\n", "\t's\n\n\x0b x \u3000 \xa0"),
    "def f(x_y):\n\t\treturn camelCase/2 + 3.14  # ...!?\n\n\n        pass\n",
    "Größe, İstanbul, ΟΔΥΣΣΕΥΣ, e\u0301\u0323, ﬁ ½ ٣ Ⅷ мир \u1100\u1161\u11a8 ｶﾞ",
    "今天天气很好。タワー 안녕 สวัสดี नमस्ते مرحبا 😀🇩🇪👩\u200d🚀 \0\ufeff\ufffd▁Ġ <0x41> ##",
    " ".join(character * count for character in "a.-0 " for count in (3, 7, 20)) + "x" * 101,
]
_SAMPLED_TOKENS = 1200
_SAMPLED_ADDED = 60


def check(engine: Engine, name: str, pipeline: Pipeline) -> None:
    """Raises `EngineDeclinedError` if a probe text gets other ids. The verdict is kept in the compile cache."""
    added = [(token_id, token.__getstate__()) for token_id, token in pipeline.added_tokens.items()]
    inputs = getattr(engine, "runs_on", name), pipeline.model.key, pipeline.normalizers, pipeline.pre_tokenizers, added
    key = pipeline.model.key and hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32]
    if fault := cache.remember_json("probed", key, lambda: _first_fault(engine, pipeline)):
        raise EngineDeclinedError(fault)


def _first_fault(engine: Engine, pipeline: Pipeline) -> str:
    texts = probe_texts(pipeline)
    expected, got = BuiltinEngine(pipeline).rows(texts), engine.encode(texts).rows()
    if got == expected and (not hasattr(engine, "rows") or (got := engine.rows(texts)) == expected):
        return ""
    wrong = [text for at, text in enumerate(texts) if got[at : at + 1] != [expected[at]]]
    return f"it gives other ids than the built-in engine for the probe text {min(wrong or texts, key=len)!a:.60}"


def probe_texts(pipeline: Pipeline) -> list[str]:
    """Hard cases in many scripts, then this tokenizer's own tokens: alone, run together, and beside spaces."""
    rng, model = random.Random(0), pipeline.model

    def text_of(token_id: int) -> str:
        token = model.token_of(token_id) or ""
        if pipeline.byte_level:
            return (unspell(token) or b"").decode(errors="ignore")
        return token.removeprefix(model.options.get("continuing_subword_prefix") or "").replace("▁", " ")

    words = list(map(text_of, rng.sample(range(model.end), min(model.end, _SAMPLED_TOKENS))))
    added = [token.content for token in pipeline.added_tokens.values()]
    added = rng.sample(added, min(len(added), _SAMPLED_ADDED))
    return [
        *_TEXTS,
        *(rng.choice(["", " "]).join(words[start : start + 4]) for start in range(0, len(words), 4)),
        *(f"{token} a{token}b {token} {rng.choice(added)}{token}\n" for token in added),
    ]
