"""Models in Python, which cut one word into tokens: their base, and the simple ones."""

from collections.abc import Callable, Mapping
from typing import Any

from autotok import cache
from autotok.engine.stages.normalizers import estimate_origins
from autotok.errors import InputError
from autotok.memo import Memo, lazy
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.model import Model

Cut = tuple[int, int, int]  # an id, and its start and end in the word
# A piece's score; the length of the longest piece with two given first letters, or a default; an unknown one's score.
_UnigramTables = tuple[Callable[[str], float | None], Callable[[str, int], int], float]


class WordModel:
    """By itself the WordLevel model: one id for the whole word."""

    def __init__(self, model: Model) -> None:
        self.model, self.options = model, model.options

    @lazy
    def ids(self) -> Mapping[str, int]:
        return self.model.ids

    def warm_up(self) -> None:
        """Builds the tables that make each word quick."""
        _ = self.ids

    def cut(self, word: str) -> list[Cut]:
        return [(self.ids[word] if word in self.ids else self.unknown(word), 0, len(word))]

    def encode(self, word: str) -> list[int]:
        return [token_id for token_id, _, _ in self.cut(word)]

    def unknown(self, word: str) -> int:
        options = self.options
        found = options["unk_id"] if "unk_id" in options else self.model.id_of(options.get("unk_token") or "")
        if found is None:
            raise InputError(
                f"The vocabulary has no token for a part of {word[:40]!r}, and lacks its unknown token "
                f"({self.options.get('unk_token')}). Set unk_token to a token that it has."
            )
        return int(found)


class WordPiece(WordModel):
    """The longest known prefix, again and again. A word that gets stuck is unknown as a whole."""

    @lazy
    def _longest(self) -> tuple[dict[str, int], dict[str, int]]:
        """By their first two letters, the length of the longest token that starts a word, and that continues one."""
        prefix, ordered = self.options["continuing_subword_prefix"], sorted(self.ids, key=len)
        rests = [token[len(prefix) :] for token in ordered if token.startswith(prefix)]
        return {token[:2]: len(token) for token in ordered}, {rest[:2]: len(rest) for rest in rests}

    def warm_up(self) -> None:
        _ = self._longest

    def encode(self, word: str, ends: list[int] | None = None) -> list[int]:
        """`ends` gets the end of each known token that is found on the way."""
        length, id_of = len(word), self.ids.get
        if length > self.options["max_input_chars_per_word"]:
            return [self.unknown(word)]
        if (token_id := id_of(word)) is not None:
            return [token_id]
        (longest, later), prefix, start, found = self._longest, "", 0, []
        while start < length:
            end = start + longest.get(word[start : start + 2], 1)
            end = length if end > length else end
            while (token_id := id_of(prefix + word[start:end])) is None:
                end -= 1
                if end <= start:
                    return [self.unknown(word)]
            found.append(token_id)
            if ends is not None:
                ends.append(end)
            prefix, start, longest = self.options["continuing_subword_prefix"], end, later
        return found

    def cut(self, word: str) -> list[Cut]:
        ends: list[int] = []
        ids = self.encode(word, ends)
        inner = ends[: len(ids) - 1]
        return list(zip(ids, [0, *inner], [*inner, len(word)], strict=True))


class Unigram(WordModel):
    """The cut with the best sum of scores; of equal ones, that whose last token is the longest."""

    UNKNOWN_PENALTY = 10.0

    @lazy
    def ids(self) -> Mapping[str, int]:
        return self.model.index or self.model.ids

    @lazy
    def _tables(self) -> _UnigramTables:
        """Until `warm_up`, a large model's are read from the compile cache, which is slow for each word."""
        model = self.model
        if (index := model.index) is None:
            return self._built_tables()
        longest = cache.remember_json("longest", model.key, lambda: max(map(len, filter(None, model.tokens))))
        scores = Memo[str, float | None](lambda piece: None if (at := index.get(piece)) is None else model.scores[at])
        return scores.__getitem__, lambda *_: longest, min(model.scores) - self.UNKNOWN_PENALTY

    def _built_tables(self) -> _UnigramTables:
        scores: dict[Any, float] = dict(zip(self.model.tokens, self.model.scores, strict=True))
        longest = {token[:2]: len(token) for token in sorted(scores, key=len)}
        return scores.get, longest.get, min(scores.values()) - self.UNKNOWN_PENALTY

    def warm_up(self) -> None:
        self.ids, self._tables = self.model.ids, self._built_tables()

    def cut(self, word: str) -> list[Cut]:
        score_of, longest, unknown_score = self._tables
        length = len(word)
        best, starts = [0.0] + [float("-inf")] * length, [0, *range(length)]
        for start, letter in enumerate(word):
            so_far, end, score = best[start], start + 1, score_of(letter)
            if (total := so_far + (unknown_score if score is None else score)) > best[end]:
                best[end], starts[end] = total, start
            for following in word[end : start + longest(word[start : end + 1], 1)]:
                letter += following
                end += 1
                if (score := score_of(letter)) is not None and (total := so_far + score) > best[end]:
                    best[end], starts[end] = total, start
        spans: list[tuple[int, int]] = []
        end, was_unknown = length, False
        while end:
            start = starts[end]
            is_unknown = self.ids.get(word[start:end]) in (None, self.options["unk_id"])
            spans.append((start, spans.pop()[1] if is_unknown and was_unknown else end))
            end, was_unknown = start, is_unknown
        return [(token_id, start, end) for start, end in reversed(spans) for token_id in self._ids(word[start:end])]

    def _ids(self, piece: str) -> list[int]:
        if piece in self.ids:
            return [self.ids[piece]]
        if self.options["byte_fallback"] and all(BYTE_TOKENS[byte] in self.ids for byte in piece.encode()):
            return [self.ids[BYTE_TOKENS[byte]] for byte in piece.encode()]
        return [self.unknown(piece)]


class CustomModel(WordModel):
    """A family's own function from a word to its tokens."""

    def warm_up(self) -> None:
        self.model.id_of("")  # builds a table only if look-ups need one, which CANINE's do not

    def encode(self, word: str) -> list[int]:
        return [self._id(token) for token in self.options["function"](word)]

    def cut(self, word: str) -> list[Cut]:
        tokens = self.options["function"](word)
        if spans := self.options.get("spans"):
            return [(self._id(token), start, end) for token, (start, end) in zip(tokens, spans(word), strict=True)]
        surfaces = [self.options["surface"](token) for token in tokens]
        origins, cuts, at, end = estimate_origins(word, "".join(surfaces)), [], 0, 0
        for token, surface in zip(tokens, surfaces, strict=True):
            start, end = (origins[at], origins[at + len(surface) - 1] + 1) if surface else (max(end - 1, 0), end or 1)
            cuts.append((self._id(token), start, end))
            at += len(surface)
        return cuts

    def _id(self, token: str) -> int:
        token_id = self.model.id_of(token)
        return self.unknown(token) if token_id is None else token_id
