"""Models in Python, which cut one word into tokens: their base, and the simple ones."""

from collections.abc import Mapping

from autotok.engine.normalizers import estimate_origins
from autotok.errors import InputError
from autotok.memo import lazy
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.model import Model

Cut = tuple[int, int, int]  # an id, and its start and end in the word


class WordModel:
    """By itself the WordLevel model: one id for the whole word."""

    def __init__(self, model: Model) -> None:
        self.model, self.options = model, model.options

    @lazy
    def ids(self) -> Mapping[str, int]:
        return self.model.ids

    def cut(self, word: str) -> list[Cut]:
        return [(self.ids[word] if word in self.ids else self.unknown(word), 0, len(word))]

    def encode(self, word: str) -> list[int]:
        return [token_id for token_id, _, _ in self.cut(word)]

    def unknown(self, word: str) -> int:
        found = self.options.get("unk_id", self.ids.get(self.options.get("unk_token") or ""))
        if found is None:
            raise InputError(
                f"The vocabulary has no token for a part of {word[:40]!r}, and lacks its unknown token "
                f"({self.options.get('unk_token')}). Set unk_token to a token that it has."
            )
        return int(found)


class WordPiece(WordModel):
    """The longest known prefix, again and again. A word that gets stuck is unknown as a whole."""

    def cut(self, word: str) -> list[Cut]:
        cuts: list[Cut] = []
        if len(word) <= self.options["max_input_chars_per_word"]:
            get, prefix, start = self.ids.get, "", 0
            end = length = len(word)
            while end > start:
                token_id = get(prefix + word[start:end])
                if token_id is None:
                    end -= 1
                    continue
                cuts.append((token_id, start, end))
                if end == length:
                    return cuts
                prefix, start, end = self.options["continuing_subword_prefix"], end, length
        return [(self.unknown(word), 0, len(word))]


class Unigram(WordModel):
    """The cut with the best sum of scores; of equal ones, that whose last token is the longest."""

    _UNKNOWN_PENALTY = 10.0

    @lazy
    def _tables(self) -> tuple[dict[str, float], dict[str, int], float]:
        scores = dict(self.model.stage["vocab"])
        longest = {token[:1]: len(token) for token in sorted(scores, key=len)}
        return scores, longest, min(scores.values()) - self._UNKNOWN_PENALTY

    def cut(self, word: str) -> list[Cut]:
        scores, longest, unknown_score = self._tables
        length = len(word)
        best, starts = [0.0] + [float("-inf")] * length, [0, *range(length)]
        for start, letter in enumerate(word):
            so_far = best[start]
            for end in range(start + 1, min(length, start + longest.get(letter, 1)) + 1):
                score = scores.get(word[start:end], unknown_score if end == start + 1 else None)
                if score is not None and so_far + score > best[end]:
                    best[end], starts[end] = so_far + score, start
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

    def encode(self, word: str) -> list[int]:
        return [self._id(token) for token in self.options["function"](word)]

    def cut(self, word: str) -> list[Cut]:
        tokens = self.options["function"](word)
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
