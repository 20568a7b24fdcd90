"""The differential tests that admit a library for a kind of pipeline. The built-in engine is the reference.

First each code point goes through the bare library, on a vocabulary that hides no difference. `--characters write`
stores those that it handles otherwise. Then the adapter must give the reference's ids for the corpus and for random
Unicode. Each kind is tested on that vocabulary, and on that of every FOLDER with its sort of model.
"""

import json
import random
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import product
from pathlib import Path

from autotok import AutoTokenizer
from autotok.pipeline.bytes import ALPHABET
from autotok.pipeline.model import MODEL_OPTIONS
from autotok.plugin import Description, EngineDeclinedError, Model, Pipeline, builtin_engine, vocab_model
from autotok.tokenizer.base import compiled_view
from autotok_engines import Fastokens, Gigatoken, Tokie, doubts
from autotok_engines.adapter import Adapter
from autotok_engines.kinds import BYTE_LEVEL, KINDS, UNIGRAM, WORDPIECE, kind_of

ADAPTERS: dict[str, type[Adapter]] = {adapter.name: adapter for adapter in (Fastokens, Gigatoken, Tokie)}
Rows = Callable[[list[str]], list[list[int]]]

# Planes 4 to 13 are empty, and 15 and 16 are for private use, so a sample stands for them.
_CODES = sorted({*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200), *range(0x34000, 0x110000, 509)})
_PIECES = [
    *" \t\n\r\x0b\x0c\0\x1c\x7f\x85\xa0\xad\u2028\u3000\u200b\u200d\ufeff\ufffd▁Ġ_-./,'!#0123456789",
    *"İıſßẞΣςǅﬁ½²Ⅷ٣\u0301\u0323\u0345\u0e33\u1100\u1161\u11a8한ｶﾞー今天タワ😀🇩🇪",
    *(" ", " ", " ", "  ", "\r\n", "\n\n", "'s", "'LL", "'ſ", "the", "River", "HILLS", "camelCase", "мир", "<0x41>"),
]


def random_texts(count: int, tokens: Sequence[str], seed: int = 0) -> list[str]:
    """Characters that stages treat specially, added tokens and their halves, runs that make ties, and any other."""
    rng = random.Random(seed)

    def part() -> str:
        roll = rng.random()
        if roll < 0.04:
            return chr(rng.choice(_CODES) if roll < 0.01 else rng.randrange(0x3400))
        if roll < 0.08 and tokens:
            return rng.choice(tokens)[: None if roll < 0.07 else 3]
        return rng.choice(_PIECES) * (rng.choice([2, 3, 5, 11, 40, 130]) if roll > 0.95 else 1)

    return ["".join(part() for _ in range(rng.randrange(rng.choice([4, 16, 40])))) for _ in range(count)]


def as_kind(pipeline: Pipeline, name: str) -> Pipeline:
    """The pipeline's vocabulary behind the stages of a kind."""
    kind = KINDS[name]
    normalizers = pipeline.normalizers if kind.model == UNIGRAM else kind.normalizers  # a kind has only a map's digest
    added = {id_: token for id_, token in pipeline.added_tokens.items() if not (normalizers and token.normalized)}
    return pipeline._replace(normalizers=normalizers, pre_tokenizers=kind.pre_tokenizers, added_tokens=added)


def revealing_model(model: str) -> Model | None:
    """One whose ids show each character after normalization, and the cuts beside it. None if no stage knows Unicode."""
    letters = [chr(code) for code in _CODES if code < 0x20000]
    if model == WORDPIECE:
        tokens = ["[UNK]", *letters, *(f"##{letter}" for letter in letters)]
        return vocab_model("WordPiece", {token: token_id for token_id, token in enumerate(tokens)})
    if model == UNIGRAM:
        vocab = [[piece, -1.0] for piece in ("<unk>", *letters)]
        return Model(lambda: {"type": "Unigram", **MODEL_OPTIONS["Unigram"], "unk_id": 0, "vocab": vocab})
    if model == BYTE_LEVEL:
        pairs = sorted(product(range(256), repeat=2), key=lambda pair: (pair[0] < 128) == (pair[1] < 128))
        merges = [(ALPHABET[left], ALPHABET[right]) for left, right in pairs]
        ids = {token: token_id for token_id, token in enumerate([*ALPHABET, *map("".join, merges)])}
        return Model(lambda: {"type": "BPE", **MODEL_OPTIONS["BPE"], "vocab": ids, "merges": merges})
    return None


def _in_context(codes: Sequence[int]) -> str:
    return "".join(f"a{c}'s {c}Ab 1{c}.{c}\n{c}\u0323 a\u0301{c}a " for c in map(chr, codes))


def differing_codes(theirs: Rows, reference: Rows) -> Iterator[int]:
    """Tests code points in groups, and one by one where a group differs. Past plane 1, a group counts whole."""
    groups = [_CODES[start : start + 16] for start in range(0, len(_CODES), 16)]
    failed = [groups[at] for at in _differing(theirs, reference, list(map(_in_context, groups)))]
    yield from (code for group in failed for code in group if code >= 0x20000)
    codes = [code for group in failed for code in group if code < 0x20000]
    # A library may have a way of its own for text that is all ASCII.
    yield from _differing(theirs, reference, [f"a{c}'s {c}Ab 1{c}.{c}\n{c}" for c in map(chr, range(128))])
    yield from (codes[at] for at in _differing(theirs, reference, [_in_context([code]) for code in codes]))


def _differing(theirs: Rows, reference: Rows, texts: list[str]) -> list[int]:
    pairs = zip(theirs(texts), reference(texts), strict=True) if texts else ()
    return [at for at, (got, right) in enumerate(pairs) if got != right]


def _bounds(codes: set[int]) -> list[int]:
    """Where membership flips. An untested code point goes with the tested one before it."""
    bounds: list[int] = []
    for code in _CODES:
        if (code in codes) != (len(bounds) % 2 == 1):
            bounds.append(code)
    return bounds + [doubts.CODE_POINTS] * (len(bounds) % 2)


def _reference(pipeline: Pipeline) -> Rows:
    engine = builtin_engine(Description(pipeline))
    return lambda texts: engine.encode(texts).rows()


def check_characters(adapter: type[Adapter], pipelines: list[Pipeline], write: bool) -> bool:
    """Whether doubted.json covers each character that the library handles otherwise."""
    found: dict[str, set[int]] = {}
    for name in adapter.speeds:
        sort = KINDS[name].model
        if donor := next((pipeline for pipeline in pipelines if KINDS[kind_of(pipeline)].model == sort), None):
            bare = as_kind(donor, name)._replace(model=revealing_model(sort) or donor.model, added_tokens={})
            encode = adapter.compile(import_module(adapter.name), Description(bare).json)
            codes = set(differing_codes(lambda texts: encode(texts, True, False).rows(), _reference(bare)))  # noqa: B023
            print(f"{adapter.name}, {name}: {len(codes)} of {len(_CODES)} code points differ", flush=True)
            found.setdefault(sort, set()).update(codes)
    if write:
        stored = json.loads(doubts.CHARACTERS.read_bytes())
        stored.setdefault(adapter.name, {}).update({sort: _bounds(codes) for sort, codes in found.items()})
        doubts.CHARACTERS.write_text(json.dumps(stored, sort_keys=True, separators=(",", ":")) + "\n")
        doubts.doubted_characters.cache_clear()
    masks = {sort: doubts.doubted_characters(adapter.name, sort) for sort, codes in found.items() if codes}
    return all(mask is not None and mask[list(found[sort])].all() for sort, mask in masks.items())


def check_texts(adapters: list[type[Adapter]], donor: Pipeline, corpus: list[str], count: int) -> bool:
    """Whether each adapter gives the reference's ids, on each admitted kind with the donor's vocabulary."""
    passed, sort = True, KINDS[kind_of(donor)].model
    for name in (name for name, kind in KINDS.items() if kind.model == sort):
        if not (admitted := [adapter for adapter in adapters if name in adapter.speeds]):
            continue
        pipeline = as_kind(donor, name)
        texts = corpus + random_texts(count, [token.content for token in pipeline.added_tokens.values()][-300:])
        expected = _reference(pipeline)(texts)
        for adapter in admitted:
            engine = adapter(Description(pipeline))
            both = zip(texts, engine.encode(texts).rows(), engine.rows(texts), expected, strict=True)
            wrong = [text for text, flat, listed, right in both if not flat == listed == right]
            alone = zip(texts[::10], expected[::10], strict=True)
            wrong += [text for text, right in alone if engine.encode([text]).rows() != [right]]
            shortest = f", such as {min(wrong, key=len)!a:.200}" if wrong else ""
            print(
                f"{adapter.name}, {name}, {donor.files[0]}: {len(wrong)} of {len(texts)} differ{shortest}", flush=True
            )
            passed &= not wrong
    return passed


def main() -> int:
    parser = ArgumentParser(prog="python -m autotok_engines.admission", description=__doc__)
    parser.add_argument("folders", nargs="+", metavar="FOLDER", help="tokenizers of kinds that kinds.py lists")
    parser.add_argument("--corpus", nargs="*", type=Path, default=[], help="JSON files, each a list of documents")
    parser.add_argument("--libraries", nargs="+", choices=ADAPTERS, default=list(ADAPTERS))
    parser.add_argument("--random", type=int, default=20_000, help="how many random texts")
    parser.add_argument("--characters", choices=("check", "write", "skip"), default="check")
    options = parser.parse_args()
    adapters = [ADAPTERS[name] for name in options.libraries]
    corpus = [text for file in options.corpus for text in json.loads(file.read_bytes())]
    loaded = (AutoTokenizer.from_pretrained(folder, use_fast=True, engine="builtin") for folder in options.folders)
    pipelines = [compiled_view(tokenizer).engine().pipeline for tokenizer in loaded]
    try:
        checked = () if options.characters == "skip" else adapters
        results = [check_characters(adapter, pipelines, options.characters == "write") for adapter in checked]
        results += [check_texts(adapters, pipeline, corpus, options.random) for pipeline in pipelines]
        for sort, donor in {KINDS[kind_of(pipeline)].model: pipeline for pipeline in pipelines}.items():
            if model := revealing_model(sort):  # a trained vocabulary hides most wrong cuts
                revealing = donor._replace(model=model, added_tokens={}, files=("the revealing vocabulary",))
                results.append(check_texts(adapters, revealing, [], options.random))
    except EngineDeclinedError as error:
        parser.error(f"a tokenizer is declined: {error}")
    print("Admitted." if all(results) else "Not admitted.")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
