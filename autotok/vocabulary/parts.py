"""Which tokens a token needs beside it: the halves of its merge, or else its letters."""

from collections import Counter
from collections.abc import Iterable, Mapping

from autotok.engine.models.bpe import PAIR, merge, merge_table
from autotok.memo import lazy
from autotok.pipeline.model import Model


class Parts:
    def __init__(self, model: Model) -> None:
        self._model, self._ids = model, model.ids
        self._prefix: str = model.options.get("continuing_subword_prefix") or ""
        self._has_affixes = bool(self._prefix or model.options.get("end_of_word_suffix"))
        self._known: dict[int, list[int]] = {}

    def of(self, token_id: int) -> list[int]:
        if token_id not in self._known:
            token = self._model.token_of(token_id) or ""
            parts = self._halves(token_id, token) if self._model.kind == "BPE" else self._letters(token)
            self._known[token_id] = [part for part in parts if part != token_id]
        return self._known[token_id]

    def closure(self, ids: Iterable[int], without: set[int] | None = None) -> set[int]:
        """These tokens with their parts at any depth, less `without`, which must hold its own parts."""
        found: set[int] = set()
        pending = list(ids)
        while pending:
            if (token_id := pending.pop()) not in found and not (without and token_id in without):
                found.add(token_id)
                pending += self.of(token_id)
        return found

    def frequencies(self, counts: Mapping[int, int]) -> Counter[int]:
        """How often each token occurs, by itself or as a part of another. No token is more frequent than its parts."""
        totals = Counter(counts)
        for token_id in sorted(self.closure(counts), key=self.length, reverse=True):
            for part in self.of(token_id):
                totals[part] += totals[token_id]
        return totals

    def length(self, token_id: int) -> int:
        return len((self._model.token_of(token_id) or "").removeprefix(self._prefix))

    def _letters(self, token: str) -> list[int]:
        start = len(self._prefix) + 1 if token.startswith(self._prefix) else 1
        names = [token[:start], *(self._prefix + letter for letter in token[start:])]
        return [self._ids[name] for name in names if name in self._ids]

    def _halves(self, token_id: int, token: str) -> list[int]:
        """Several merges may spell a token. In any text it comes about as it does by itself, so we try that."""
        listed = self._merged_from.get(token_id, [])
        if len(listed) <= 2 or self._has_affixes or not all(letter in self._ids for letter in token):
            return listed

        def all_but_the_last(pair: int) -> int | None:
            found = self._table.get(pair)
            return None if found is None or found % PAIR == token_id else found

        symbols = [self._ids[letter] for letter in token]
        merge(symbols, all_but_the_last)
        return [symbol for symbol in symbols if symbol >= 0]

    @lazy
    def _table(self) -> Mapping[int, int]:
        return merge_table(self._model)

    @lazy
    def _merged_from(self) -> dict[int, list[int]]:
        halves: dict[int, list[int]] = {}
        for pair, outcome in self._table.items():
            halves.setdefault(outcome % PAIR, []).extend(divmod(pair, PAIR))
        return halves


def letter_tokens(model: Model, letters: Iterable[str]) -> set[str]:
    """The tokens that these letters start as, at any place in a word."""
    starts = {"", model.options.get("continuing_subword_prefix") or ""}
    ends = {"", model.options.get("end_of_word_suffix") or ""}
    return {start + letter + end for letter in letters for start in starts for end in ends}
