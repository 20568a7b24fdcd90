"""The suite for an engine."""

import os
import pickle
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from autotok.auto import AutoTokenizer
from autotok.engine.protocol import Description
from autotok.errors import EngineDeclinedError
from autotok.registry import plugins
from autotok.testing.asserting import same
from autotok.tokenizer.base import compiled_view
from autotok.tokens import AddedToken

_PARTS = [
    *(
        "the",
        "river",
        "Rises",
        "HILLS",
        "don't",
        "'LL",
        "2024",
        "3.14",
        "x_y",
        "...",
        "-",
        "é",
        "e\u0301",
        "İ",
        "ß",
        "ﬁ",
    ),
    *("今天", "タワー", "안녕", "мир", "٣", "½", "😀", "🇩🇪", "\u200d", "\ufeff", "\ufffd", "\0", "▁", "Ġ"),
    *(" ", " ", " ", "  ", "\t", "\n", "\r\n", "\n\n", "\xa0", "\u3000"),
]


class EngineSuite:
    """An engine never changes an id. This compares one with the built-in engine, on a `folder` fixture's tokenizer.

    Set `engine` to its name. Give folders of pipelines that it takes: a suite that only saw the fallback would prove
    nothing, so declining is a failure here.
    """

    engine: str
    texts: Sequence[str] = ("", " ", "The river rises in the northern hills.", "a" * 3000, " " * 3000)
    random_texts = 300

    def _load(self, folder: str | os.PathLike[str]) -> tuple[Any, Any]:
        ours, builtin = (
            AutoTokenizer.from_pretrained(folder, use_fast=True, engine=e) for e in (self.engine, "builtin")
        )
        return ours, builtin

    def _texts(self, tokenizer: Any) -> list[str]:
        rng, parts = random.Random(0), [*_PARTS, *list(tokenizer.get_added_vocab())[:8]]

        def part() -> str:
            return rng.choice(parts) if rng.random() < 0.95 else chr(rng.randrange(0xD800))

        return [*self.texts, *("".join(part() for _ in range(rng.randrange(20))) for _ in range(self.random_texts))]

    def _compare(self, ours: Any, builtin: Any, texts: list[str], **keywords: Any) -> None:
        got, expected = (tokenizer(texts, verbose=False, **keywords) for tokenizer in (ours, builtin))
        for column in expected:
            for text, row, right in zip(texts, got[column], expected[column], strict=True):
                same(f"the {column} of {text!r:.200}", row, right)

    def test_it_takes_the_pipeline_and_gives_flat_ids(self, folder: str | os.PathLike[str]) -> None:
        builtin = self._load(folder)[1]
        reference, texts = compiled_view(builtin).engine(), list(self.texts[:3])
        try:
            ids, bounds = (
                plugins.load(plugins.ENGINES, self.engine)(Description(reference.pipeline)).encode(texts).flat()
            )
        except EngineDeclinedError as error:
            raise AssertionError(f"{self.engine} declines {folder}: {error}") from error
        right = reference.encode(texts).flat()
        same("the flat ids and their bounds", (ids.tolist(), bounds.tolist()), (right[0].tolist(), right[1].tolist()))

    def test_ids_are_those_of_the_built_in_engine(self, folder: str | os.PathLike[str]) -> None:
        ours, builtin = self._load(folder)
        self._compare(ours, builtin, self._texts(builtin))
        self._compare(ours, builtin, ["half a pair: \ud83d"])
        same("an empty batch", ours([])["input_ids"], [])

    def test_offsets_and_words_are_those_of_the_built_in_engine(self, folder: str | os.PathLike[str]) -> None:
        ours, builtin = self._load(folder)
        texts = self._texts(builtin)
        self._compare(ours, builtin, texts, return_offsets_mapping=True)
        got, expected = (tok(texts, verbose=False, return_offsets_mapping=True) for tok in (ours, builtin))
        for row, text in enumerate(texts):
            same(f"the word ids of {text!r:.200}", got.word_ids(row), expected.word_ids(row))

    def test_added_tokens_keep_their_rules(self, folder: str | os.PathLike[str]) -> None:
        ours, builtin = self._load(folder)
        for tokenizer in (ours, builtin):
            tokenizer.encode("warm")
            tokenizer.add_tokens([AddedToken("x_y", single_word=True), AddedToken("...", lstrip=True, rstrip=True)])
            tokenizer.add_tokens([AddedToken("Rises", normalized=False), "2024"])
        self._compare(ours, builtin, self._texts(builtin))
        self._compare(ours, builtin, self._texts(builtin), split_special_tokens=True)

    def test_results_belong_to_the_caller(self, folder: str | os.PathLike[str]) -> None:
        ours, builtin = self._load(folder)
        for row in ours(list(self.texts), verbose=False)["input_ids"]:
            row.append(-1)
        self._compare(ours, builtin, list(self.texts))

    def test_threads_can_share_it(self, folder: str | os.PathLike[str]) -> None:
        ours, builtin = self._load(folder)
        texts = self._texts(builtin)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda start: self._compare(ours, builtin, texts[start::8]), range(8)))

    def test_a_pickle_keeps_the_engine(self, folder: str | os.PathLike[str]) -> None:
        ours, builtin = self._load(folder)
        ours.encode("warm")
        twin = pickle.loads(pickle.dumps(ours))
        same("the engine", compiled_view(twin).engine_name, self.engine)
        self._compare(twin, builtin, list(self.texts))
