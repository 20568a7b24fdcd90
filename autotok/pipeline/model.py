"""The model stage: a vocabulary, and how a word is cut into its tokens."""

import json
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from autotok import cache
from autotok.memo import lazy
from autotok.pipeline.merges import Merges
from autotok.pipeline.scores import write_score
from autotok.pipeline.stages import CUSTOM, Stage
from autotok.pipeline.token_index import TokenIndex, write_index

LARGE = 10_000  # tokens, from which a table is slow enough to build that it waits until it is needed
_TABLES = ("vocab", "merges")


class Model:
    """The `model` of tokenizer.json, whose large tables are read only when something needs them.

    `read` gives the checked stage. `key` is a digest of the files behind it, under which derived tables are cached.
    """

    def __init__(self, read: Callable[[], Stage], key: str | None = None) -> None:
        self._read, self.key = read, key
        self._questions = 0
        self.compiled: dict[object, Any] = {}  # what engines build from it, shared by every tokenizer that uses it

    @lazy
    def _compact(self) -> Stage:
        """The stage as it was read, in which the merges may be `Merges`."""
        return self._read()

    @lazy
    def stage(self) -> Stage:
        merges = self._compact.get("merges")
        return self._compact | {"merges": list(merges)} if isinstance(merges, Merges) else self._compact

    def merges(self) -> tuple[Merges, Mapping[str, int]]:
        """Those of a BPE, and the vocabulary in whose order they count."""
        merges, vocab = self._compact["merges"], self._compact["vocab"]
        if not isinstance(merges, Merges):
            merges = Merges(vocab, self.options["continuing_subword_prefix"]).read(merges)
        return merges, vocab

    @property
    def repeats_a_merge(self) -> bool:
        """Whether a BPE lists some pair twice."""

        def count() -> bool:
            merges = self.merges()[0]
            return len({left << 24 | right for left, right in zip(merges.lefts, merges.rights, strict=True)}) < len(
                merges
            )

        return bool(cache.remember_json("repeats", self.key, count))

    @lazy
    def summary(self) -> dict[str, Any]:
        def summarize() -> dict[str, Any]:
            options = {name: value for name, value in self._compact.items() if name not in _TABLES}
            vocab = self._compact["vocab"]
            end = max(vocab.values(), default=-1) + 1 if isinstance(vocab, dict) else len(vocab)
            return {"options": options, "size": len(vocab), "end": end}

        return dict(cache.remember_json("summary", self.key, summarize))

    @property
    def options(self) -> Stage:
        """The stage without its tables."""
        return self.summary["options"]  # type: ignore[no-any-return]

    @property
    def kind(self) -> str:
        return str(self.options["type"])

    @property
    def size(self) -> int:
        return int(self.summary["size"])

    @property
    def end(self) -> int:
        """The largest id plus one."""
        return int(self.summary["end"])

    @property
    def is_large(self) -> bool:
        return self.size >= LARGE

    @lazy
    def tokens(self) -> tuple[str | None, ...]:
        """Each id's token, or None at a hole. The garbage collector reads such a tuple once, but a list each time."""

        def by_id() -> list[str | None]:
            vocab = self._compact["vocab"]
            if not isinstance(vocab, dict):
                return [token for token, _ in vocab]
            tokens: list[str | None] = [None] * self.end
            for token, token_id in vocab.items():
                tokens[token_id] = token
            return tokens

        return tuple(cache.remember_json("tokens", self.key, by_id))

    @lazy
    def ids(self) -> Mapping[str, int]:
        if "_compact" not in vars(self) or self.kind == "Unigram":
            ids = {token: token_id for token_id, token in enumerate(self.tokens) if token is not None}
            if len(ids) == self.size or self.kind == "Unigram":  # else two tokens share an id
                return ids
        return self._compact["vocab"]  # type: ignore[no-any-return]

    @lazy
    def index(self) -> TokenIndex | None:
        """Only for a large vocabulary in the compile cache, whose tokens and ids pair off."""
        if self.key is None or not self.is_large or self.kind not in ("BPE", "Unigram") or not cache.directory():
            return None

        def write() -> bytes:
            tokens: tuple[Any, ...] = self.tokens
            distinct = len(set(tokens)) if self.kind == "Unigram" else self.size
            return write_index(tokens) if distinct == len(tokens) and None not in tokens else b""

        data = cache.remember("index", self.key, write)
        return TokenIndex(data) if data else None

    @lazy
    def scores(self) -> Sequence[float]:
        """Those of a Unigram model, by id."""

        def write() -> bytes:
            return array("d", [score for _, score in self._compact["vocab"]]).tobytes()

        return memoryview(cache.remember("scores", self.key, write)).cast("d")

    def id_of(self, token: str, hint: int | None = None) -> int | None:
        """The token's id. A right `hint` saves building the whole table."""
        if "ids" not in vars(self):
            if hint is not None and self.token_of(hint) == token:
                return hint
            if (index := self._index_for_now()) is not None:
                return index.get(token)
        return self.ids.get(token)

    @property
    def unknown_id(self) -> int | None:
        """What the model gives for text that it lacks. GPT-2 has an `unk_token`, but no such id."""
        name = self.options.get("unk_token")
        return self.id_of(name) if name else self.options.get("unk_id")

    def token_of(self, token_id: int) -> str | None:
        if not 0 <= token_id < self.end:
            return None
        if "tokens" not in vars(self) and (index := self._index_for_now()) is not None:
            return index.token(token_id)
        return self.tokens[token_id]

    def _index_for_now(self) -> TokenIndex | None:
        """Until its slower answers have cost as much as building the tables."""
        self._questions += 1
        return self.index if self._questions < self.size // 8 else None

    def serialized(self) -> str:
        """The stage as JSON text."""

        def serialize() -> bytes:
            if self.kind != "Unigram":
                return json.dumps(self._compact, ensure_ascii=False, default=list).encode()
            quote = json.JSONEncoder(ensure_ascii=False).encode
            pieces = ", ".join(f"[{quote(piece)}, {write_score(score)}]" for piece, score in self.stage["vocab"])
            return f'{json.dumps(self.options).removesuffix("}")}, "vocab": [{pieces}]}}'.encode()

        return cache.remember("json", self.key, serialize).decode()

    def hiding(self, tokens: Collection[str]) -> "Model":
        """A model that cuts these tokens into ordinary pieces. Merges never reach them, but a look-up would."""
        if not tokens or self.kind == CUSTOM or (self.kind == "BPE" and not self.options["ignore_merges"]):
            return self
        hidden = {token for token in tokens if len(token) > 1 and self.id_of(token) is not None}
        if self.kind == "Unigram" and hidden:
            vocab = [[unmatchable(token) if token in hidden else token, score] for token, score in self.stage["vocab"]]
            return Model(lambda: self.stage | {"vocab": vocab})
        hidden.discard(self.options.get("unk_token"))
        if hidden and self.kind == "BPE":
            hidden -= {part for left, right in self.stage["merges"] for part in (left, right, left + right)}
        if not hidden:
            return self
        renamed = {unmatchable(token) if token in hidden else token: id_ for token, id_ in self.ids.items()}
        return Model(lambda: self.stage | {"vocab": renamed})


def unmatchable(name: object) -> str:
    """A filler token that no real text holds, as it is wrapped in non-characters."""
    return f"\U0010ffff{name}\U0010fffe"


def is_unmatchable(token: str) -> bool:
    return token.startswith("\U0010ffff") and token.endswith("\U0010fffe")


def is_reserved(token: str) -> bool:
    """Whether a token is spelled like `<unused3>` or `[MASK]`. Exports and configs often rename such a token."""
    in_brackets = len(token) > 2 and token[0] + token[-1] in ("<>", "[]")
    return is_unmatchable(token) or (in_brackets and not token.startswith("<0x"))


def all_merges(ids: Mapping[str, int], ranked: Iterable[str]) -> list[tuple[str, str]]:
    """The merges for a model that joins any two tokens which spell a third, given those from best to worst."""
    merges: list[tuple[str, str]] = []
    for token in ranked:
        halves = [(token[:i], token[i:]) for i in range(1, len(token)) if token[:i] in ids and token[i:] in ids]
        merges += sorted(halves, key=lambda pair: (ids[pair[0]], ids[pair[1]])) if len(halves) > 1 else halves
    return merges


def bpe(vocab: Mapping[str, int], merges: Iterable[tuple[str, str]], **options: Any) -> Stage:
    return {"type": "BPE", **MODEL_OPTIONS["BPE"], **options, "vocab": vocab, "merges": merges}


MODEL_OPTIONS: dict[str, dict[str, Any]] = {
    "BPE": {
        **dict.fromkeys(("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix")),
        **dict.fromkeys(("fuse_unk", "byte_fallback", "ignore_merges"), False),
    },
    "WordPiece": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100},
    "Unigram": {"unk_id": None, "byte_fallback": False},
    "WordLevel": {"unk_token": "<unk>"},
}


def vocab_model(kind: str, vocab: Mapping[str, int], **options: Any) -> Model:
    """A WordLevel or WordPiece model over a vocabulary at hand."""
    return Model(lambda: {"type": kind, **MODEL_OPTIONS[kind], **options, "vocab": dict(vocab)})


def custom_model(
    vocab: Mapping[str, int],
    function: Callable[[str], list[str]],
    unk_token: str | None = None,
    surface: Callable[[str], str] = lambda token: token.removeprefix("##").removeprefix("▁").removesuffix("@@"),
    *,
    spans: Callable[[str], list[tuple[int, int]]] | None = None,
) -> Model:
    """A model whose `function` cuts a word into tokens.

    Offsets are estimated from `surface`, which gives a token's text. Where tokens do not spell the text, give `spans`
    instead: a function from a word to the start and the end of each of its tokens.
    """
    stage = {"type": CUSTOM, "function": function, "surface": surface, "unk_token": unk_token, "vocab": dict(vocab)}
    stage["spans"] = spans
    return Model(lambda: stage)
