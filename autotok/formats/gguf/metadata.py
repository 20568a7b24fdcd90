"""The tokenizer's part of a GGUF file's metadata, with its types checked."""

import math
from collections import Counter
from typing import Any, TypeVar

from autotok.errors import FormatError, UnsupportedStageError
from autotok.files.source import REPLACE_IT, Source
from autotok.formats.gguf.container import read_metadata
from autotok.memo import lazy
from autotok.pipeline.model import unmatchable
from autotok.pipeline.sentencepiece import NORMAL

Value = TypeVar("Value", str, bool, int)

ROLE_KEYS = {"bos": "bos", "eos": "eos", "unk": "unknown", "sep": "seperator", "pad": "padding", "mask": "mask"}  # sic

_PREFIX = "tokenizer.ggml."
_TEMPLATE = "tokenizer.chat_template"
_EXPECTED = {bytes: "a string", bool: "true or false", int: "a whole number", float: "a number"}


class Metadata:
    """Parses the file at first need. A name is what follows `tokenizer.ggml.` in a key, or `/` and a whole key."""

    def __init__(self, source: Source, pre_tokenizer: str | None = None) -> None:
        """`pre_tokenizer` outranks the name in the file."""
        self._source, self.file, self.digest = source, source.name, source.digest
        self._overrides = {f"{_PREFIX}pre": pre_tokenizer.encode()} if pre_tokenizer else {}
        if pre_tokenizer:
            self.digest += f"-{pre_tokenizer}"

    @lazy
    def _values(self) -> dict[str, Any]:
        return read_metadata(self._source) | self._overrides

    def get(self, name: str, default: Value) -> Value:
        """A single value, of the type of `default`."""
        key = self._key(name)
        if key not in self._values:
            return default
        value, kind = self._values[key], bytes if isinstance(default, str) else type(default)
        if type(value) is not kind:
            raise self.damaged(f"{key} is {value!r:.40}, not {_EXPECTED[kind]}")
        found: Any = value.decode(errors="replace") if isinstance(value, bytes) else value
        return found  # type: ignore[no-any-return]

    def has(self, name: str) -> bool:
        return self._key(name) in self._values

    def array(self, name: str, *kinds: type) -> list[Any]:
        """An array of one of these types; empty if the file has none."""
        values = self._values.get(self._key(name), [])
        if not isinstance(values, list) or (values and type(values[0]) not in kinds):
            raise self.damaged(f"{self._key(name)} is not an array in which each item is {_EXPECTED[kinds[0]]}")
        return values

    @lazy
    def tokens(self) -> list[str]:
        """Each id's token. As to llama.cpp, a token ends at a NUL, and an empty one is named after its id."""
        tokens = []
        for token_id, token in enumerate(self.array("tokens", bytes)):
            try:
                tokens.append(token.partition(b"\0")[0].decode() or f"[EMPTY_{token_id}]")
            except UnicodeDecodeError:  # no text leads to such a token
                tokens.append(unmatchable(token_id))
        if not tokens:
            raise self.damaged(f"{_PREFIX}tokens is missing or empty")
        return tokens

    @lazy
    def ids(self) -> dict[str, int]:
        ids = dict(zip(self.tokens, range(len(self.tokens)), strict=True))
        if len(ids) < len(self.tokens):
            raise self.damaged(f"the token {Counter(self.tokens).most_common(1)[0][0]!r:.40} has more than one id")
        return ids

    @lazy
    def types(self) -> list[int]:
        """Each token's type, numbered as by SentencePiece."""
        return self._for_each_token("token_type", NORMAL, int)

    @lazy
    def scores(self) -> list[float]:
        scores = list(map(float, self._for_each_token("scores", 0.0, float, int)))
        if not all(map(math.isfinite, scores)):
            raise self.damaged(f"{_PREFIX}scores holds a number that is not finite")
        return scores

    def chat_templates(self) -> dict[str, str]:
        """The templates by name; the usual one is called "default"."""
        keys = [key for key in self._values if key == _TEMPLATE or key.startswith(f"{_TEMPLATE}.")]
        return {key[len(_TEMPLATE) + 1 :] or "default": text for key in keys if (text := self.get(f"/{key}", ""))}

    def role_id(self, role: str) -> int | None:
        return self.token_id(ROLE_KEYS[role])

    def token_id(self, name: str) -> int | None:
        """The id that the file gives under a name. One outside the vocabulary is passed over, as by llama.cpp."""
        token_id = self.get(f"{name}_token_id", -1)
        return token_id if 0 <= token_id < len(self.tokens) else None

    def prepend_scheme(self, default: str) -> str:
        scheme = self.get("metaspace.prepend_scheme", default)
        if scheme not in ("always", "first", "never"):
            raise self.unsupported(f"the prepend scheme {scheme!r:.40}")
        return scheme

    def unsupported(self, what: str) -> UnsupportedStageError:
        fix = "Upgrade autotok, or load the tokenizer from the model's own files."
        return UnsupportedStageError(self.file, f"{what} is not supported", fix)

    def damaged(self, cause: str) -> FormatError:
        return FormatError(self.file, cause, REPLACE_IT)

    def _for_each_token(self, name: str, default: object, *kinds: type) -> list[Any]:
        count = len(self.tokens)
        values = self.array(name, *kinds) if self.has(name) else [default] * count
        if len(values) < count:
            raise self.damaged(f"{_PREFIX}{name} has {len(values):,} items for {count:,} tokens")
        return values[:count]

    def _key(self, name: str) -> str:
        return name[1:] if name.startswith("/") else _PREFIX + name
