"""What the adapters share: the conditions of admission, and the way of doubted texts to the built-in engine."""

import os
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module, metadata
from typing import Any, ClassVar

from autotok.plugin import Description, Encoded, Engine, EngineDeclinedError, builtin_engine
from autotok_engines.doubts import Doubts, doubted_characters, ruled_tokens
from autotok_engines.kinds import KINDS, kind_of

Encode = Callable[[list[str], bool, bool], Encoded]  # the texts, whether threads may share them, and lists are wanted


class Adapter:
    """An engine on one library, for the versions and the kinds of pipeline that passed the admission tests."""

    name: ClassVar[str]
    versions: ClassVar[tuple[str, str]]  # the oldest and the newest
    speeds: ClassVar[Mapping[str, float]]  # for each admitted kind, as a multiple of the speed of tokenizers 1.x
    # A library that never forgets a word is compiled anew after so many characters, which frees its cache.
    lifetime: float = float("inf")

    def __init__(self, description: Description) -> None:
        self.speed(description)
        self.runs_on = f"{self.name} {metadata.version(self.name)}"
        self.pipeline = description.pipeline
        self.model = KINDS[kind_of(self.pipeline)].model
        self.prepare()
        self._doubts = Doubts(self.doubted_tokens(), doubted_characters(self.name, self.model))
        self._encode, self._characters = self._compiled(description), 0

    @classmethod
    def speed(cls, description: Description) -> float:
        """What `engine="auto"` ranks by. Raises `EngineDeclinedError` unless the library is admitted."""
        try:
            version = metadata.version(cls.name)
        except metadata.PackageNotFoundError:
            raise EngineDeclinedError(f"it is not installed: pip install {cls.name}=={cls.versions[1]}") from None
        oldest, newest = map(_numbers, cls.versions)
        if not (re.fullmatch(r"\d+(\.\d+)*", version) and oldest <= _numbers(version) <= newest):
            tested = " to ".join(dict.fromkeys(cls.versions))
            raise EngineDeclinedError(f"version {version} is installed, and only {tested} is tested")
        description.check()
        if (kind := kind_of(description.pipeline)) not in cls.speeds:
            raise EngineDeclinedError(f"it is not admitted for tokenizers of the kind of {kind}")
        ruled_tokens(description.pipeline)
        return cls.speeds[kind]

    @classmethod
    def compile(cls, library: Any, tokenizer_json: str) -> Encode:
        """The library's own encoder, without any guard."""
        raise NotImplementedError

    def prepare(self) -> None:
        """May look at the vocabulary, and decline it."""

    def doubted_tokens(self) -> list[str]:
        """The added tokens, or other strings, whose texts go to the built-in engine."""
        return ruled_tokens(self.pipeline)

    def doubted_texts(self, texts: list[str]) -> set[int]:
        """The indexes of the texts that go to the built-in engine."""
        return self._doubts.among(texts)

    def doubted_results(self, encoded: Encoded) -> list[int]:
        """The rows that show a known fault of the library."""
        return []

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        """The ids alone. autotok works out the offsets from them."""
        return self._encoded(texts, False)

    def rows(self, texts: list[str]) -> list[list[int]]:
        """The same ids as lists."""
        return self._encoded(texts, True).rows()

    def _encoded(self, texts: list[str], as_lists: bool) -> Encoded:
        if not texts:
            return Encoded.from_rows([])
        if self._characters > self.lifetime:
            self._encode, self._characters = self._compiled(Description(self.pipeline)), 0
        self._characters += sum(map(len, texts))
        parallel = os.environ.get("TOKENIZERS_PARALLELISM", "").lower() not in ("0", "false", "off", "no")
        encoded: Encoded = self._guarded(self._encode, texts, parallel and len(texts) > 1, as_lists)
        if not (doubted := sorted(self.doubted_texts(texts).union(self.doubted_results(encoded)))):
            return encoded
        rows = encoded.rows()
        for at, row in zip(doubted, self._builtin.encode([texts[at] for at in doubted]).rows(), strict=True):
            rows[at] = row
        return Encoded.from_rows(rows)

    @cached_property
    def _builtin(self) -> Engine:
        return builtin_engine(Description(self.pipeline))

    def _compiled(self, description: Description) -> Encode:
        text = description.json
        return self._guarded(lambda: self.compile(import_module(self.name), text))  # type: ignore[no-any-return]

    def _guarded(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except BaseException as error:
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # Rust's is no Exception
                raise
            raise EngineDeclinedError(f"{self.runs_on} fails with: {error}") from error


def _numbers(version: str) -> list[int]:
    return list(map(int, version.split(".")))
