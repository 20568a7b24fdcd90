"""The three libraries: how each is called, what it is admitted for, and its known faults."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from autotok.plugin import Encoded, EngineDeclinedError
from autotok_engines.adapter import Adapter, Encode
from autotok_engines.kinds import BYTE_FALLBACK, BYTE_LEVEL, KINDS, UNIGRAM

_LONG_TEXT, _STRETCH = 5_000, 512  # characters


def _for_models(speeds: dict[str, float]) -> dict[str, float]:
    return {name: speeds[kind.model] for name, kind in KINDS.items() if kind.model in speeds}


class Fastokens(Adapter):
    """fastokens, for BPE."""

    name, versions = "fastokens", ("0.3.5", "0.3.5")
    speeds = _for_models({BYTE_LEVEL: 1.4}) | {"Llama 2": 1.4, "Gemma": 1.4}  # it lacks Mistral's Metaspace

    @classmethod
    def compile(cls, library: Any, tokenizer_json: str) -> Encode:
        tokenizer = library.Tokenizer.from_json_str(tokenizer_json)

        def encode(texts: list[str], parallel: bool, as_lists: bool) -> Encoded:
            if not parallel:
                return Encoded.from_rows([tokenizer.encode(text).ids for text in texts])
            if as_lists:  # its own lists come sooner than ours from its array
                return Encoded.from_rows([encoding.ids for encoding in tokenizer.encode_batch(texts)])
            ids, bounds = tokenizer.encode_batch_flat(texts)
            return Encoded(np.frombuffer(ids, "<u4"), np.frombuffer(bounds, "<i8"))

        return encode

    def doubted_tokens(self) -> list[str]:
        if self.model == BYTE_LEVEL:  # a pattern that ignores case does not take the long s for an s, as in "it'ſ"
            return [*super().doubted_tokens(), "ſ"]
        # It takes a token whole if the vocabulary lacks one of its letters, where BPE falls back to bytes.
        model = self.pipeline.model
        letters = set("".join(filter(None, model.tokens)))
        return [*super().doubted_tokens(), *(letter for letter in letters if model.id_of(letter) is None)]


class Gigatoken(Adapter):
    """gigatoken, for BPE."""

    name, versions = "gigatoken", ("0.10.0", "0.10.0")
    speeds = _for_models({BYTE_LEVEL: 1.1, BYTE_FALLBACK: 1.3})

    @classmethod
    def compile(cls, library: Any, tokenizer_json: str) -> Encode:
        encode = library.Tokenizer.from_json(tokenizer_json).encode_batch_list
        # With None, it uses threads except in a forked or a worker process.
        return lambda texts, parallel, _: Encoded.from_rows(encode(texts, parallel=None if parallel else False))

    def prepare(self) -> None:
        if self.pipeline.model.repeats_a_merge:
            raise EngineDeclinedError("a merge is listed twice, and it ranks such a merge otherwise")
        if self.model == BYTE_LEVEL:
            self.lifetime = 100_000_000


class Tokie(Adapter):
    """tokie, for WordPiece and Unigram. Its split patterns for byte-level BPE are not exact."""

    name, versions = "tokie", ("0.1.4", "0.1.4")
    speeds = {"BERT cased": 2.0, "BERT uncased": 2.0, "XLM-R": 2.0}

    @classmethod
    def compile(cls, library: Any, tokenizer_json: str) -> Encode:
        with tempfile.TemporaryDirectory() as folder:  # it reads only files
            file = Path(folder, "tokenizer.json")
            file.write_bytes(tokenizer_json.encode())
            tokenizer = library.Tokenizer.from_json(str(file))

        def encode(texts: list[str], parallel: bool, as_lists: bool) -> Encoded:
            if not parallel:
                return Encoded.from_rows([tokenizer.encode(text, add_special_tokens=False).ids for text in texts])
            ids, lengths = tokenizer.encode_batch_flat(texts, add_special_tokens=False)
            return Encoded(ids.view(np.int32), np.concatenate([[0], lengths.cumsum(dtype=np.int64)]))

        return encode

    def doubted_texts(self, texts: list[str]) -> set[int]:
        """It shares a long text among threads, and cuts inside a word where it finds no space."""
        return super().doubted_texts(texts) | {
            at
            for at, text in enumerate(texts)
            if len(text) > _LONG_TEXT
            and any(" " not in text[end - _STRETCH : end] for end in range(_STRETCH, len(text), _STRETCH))
        }

    # With Unigram, it makes a word marker of a blank text, and of a blank stretch beside an added token.

    def doubted_tokens(self) -> list[str]:
        if self.model == UNIGRAM:
            return [token.content for token in self.pipeline.added_tokens.values()]
        return super().doubted_tokens()

    def doubted_results(self, encoded: Encoded) -> list[int]:
        if self.model != UNIGRAM:
            return []
        ids, bounds = encoded.flat()
        single = np.flatnonzero(np.diff(bounds) == 1)
        return single[ids[bounds[single]] == self.pipeline.model.id_of("▁")].tolist()  # type: ignore[no-any-return]
