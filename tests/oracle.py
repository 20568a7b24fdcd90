"""Random text, and tokenizer.json files run on both autotok and the tokenizers package itself."""

import json
import random

import pytest
import small
import tokenizers

from autotok.files.source import Source
from autotok.formats.tokenizer_json import read_tokenizer_json

needs_offsets = pytest.mark.skipif(
    hasattr(tokenizers.Tokenizer, "compile"), reason="tokenizers 1.x has no offsets and takes fewer stages"
)
needs_single_stages = pytest.mark.skipif(
    hasattr(tokenizers.Tokenizer, "compile"), reason="tokenizers 1.x cannot run a model or a pre-tokenizer alone"
)

_WORDS = (small.DATA / "corpus.txt").read_text(encoding="utf-8").split()
_TRICKY = [
    *" \t\n\r\x0b\x0c\x00\x1c\x1f\x7f\x85\xa0\xad\u2028\u3000\u200b\u200d\ufeff\ufffd▁Ġ_-.,'!#@0123456789",
    *"İıſßẞΣςǅﬁ①½²Ⅷ٣\u0301\u0327\u0345\u0e33\u1100\u1161\u11a8한ｶﾞー😀🇩🇪\U0001e94a\U00011d42\u0898",
    *("\r\n", "  ", "    ", " ", " ", " ", "'s", "'LL", "e\u0301", "aaaaaaa", "-------", "<0x41>", "##"),
]


def random_texts(count, seed=0, extra=(), anything=0.05):
    """Words that the small vocabularies know, characters that stages treat specially, and any other."""
    rng = random.Random(seed)

    def part():
        roll = rng.random()
        if roll < anything:
            code = rng.choice([rng.randrange(0x3400), rng.randrange(0xE000, 0x20000), rng.randrange(0xD800)])
            return chr(code)
        return rng.choice(_WORDS if roll < 0.45 else extra if extra and roll < 0.6 else _TRICKY)

    return ["".join(part() for _ in range(rng.randrange(14))) for _ in range(count)]


def damaged_json(value, rng):
    """`value` with one node somewhere in it replaced or removed."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        copy = value.copy()
        key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        if rng.random() < 0.15:
            del copy[key]
        else:
            copy[key] = damaged_json(copy[key], rng)
        return copy
    return rng.choice([None, True, -1, 0, 2**40, 10**400, 1.5, "", "x", "\ud800", "\0", [], [[]], {}, {"type": []}])


def document(model, **stages):
    empty = dict.fromkeys(("normalizer", "pre_tokenizer", "post_processor", "decoder"))
    return {"version": "1.0", "added_tokens": [], **empty, "model": model, **stages}


def ours(content):
    return read_tokenizer_json(Source("tokenizer.json", json.dumps(content).encode()))


def theirs(content):
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(content))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def edited_merges(rng):
    """Merges that no trainer would write: out of order, repeated, and several ways to one token."""
    tokens, merges = list("abc"), []
    for _ in range(rng.randrange(1, 25)):
        left, right = rng.choice(tokens), rng.choice(tokens)
        if len(left + right) <= 6:
            merges.append([left, right])
            tokens.append(left + right)
    for _ in range(rng.randrange(4)):
        merges.insert(rng.randrange(len(merges)), merges.pop())
    return tokens + rng.sample(["abc", "cab", "aaaa", "bb"], 2), merges
