"""The two models. Each marks, in an array as long as the text, the id of the token that starts at each character."""

import numpy as np

from autotok.engine.models.bulk.trie import ROOT, SECOND_ROOT, Array, Trie, Words
from autotok.engine.models.wordmodel import Unigram
from autotok.pipeline.model import Model

NOTHING = -1
FEW_WORDS = 24  # a step of NumPy costs as much as one character of so many words in Python
_BLOCK_WORDS = 16_384  # their arrays stay in the processor's cache
_BLOCK_CELLS = 2**20


class BulkWordPiece:
    def __init__(self, model: Model) -> None:
        prefix = model.options["continuing_subword_prefix"]

        def entries() -> tuple[list[str], Array, Array]:
            firsts = {token: id_ for token, id_ in model.ids.items() if token}
            rests = {t[len(prefix) :]: id_ for t, id_ in firsts.items() if t.startswith(prefix) and t != prefix}
            ids = np.array([*firsts.values(), *rests.values()], np.int32)
            return [*firsts, *rests], ids, np.repeat([ROOT, SECOND_ROOT], [len(firsts), len(rests)])

        self._trie = Trie(model.key, entries)
        self._unknown = model.id_of(model.options["unk_token"])
        self._longest = model.options["max_input_chars_per_word"]

    def mark(self, words: Words, marks: Array) -> list[Array]:
        """Gives the numbers of the words that it leaves to the reference. Those may have stray marks."""
        too_long = words.lengths > min(self._longest, 2**62)
        unknown, left = [too_long.nonzero()[0]], []
        numbers = (~too_long).nonzero()[0]
        for start in range(0, len(numbers), 4 * _BLOCK_WORDS):
            left.append(self._mark_block(words, numbers[start : start + 4 * _BLOCK_WORDS], marks, unknown))
        if self._unknown is None:
            return left + unknown
        stuck = words.pick(np.concatenate(unknown))
        marks[spread(stuck.starts, stuck.lengths)] = NOTHING
        marks[stuck.starts] = self._unknown
        return left

    def _mark_block(self, words: Words, numbers: Array, marks: Array, unknown: list[Array]) -> Array:
        """Each round finds the next token of every word that is not finished."""
        starts, root = words.starts[numbers], ROOT
        ends = starts + words.lengths[numbers]
        while len(numbers) > FEW_WORDS:
            ids, stops = np.full(len(numbers), NOTHING, np.int32), starts.copy()
            going, at, nodes = np.arange(len(numbers)), starts, np.full(len(numbers), root)
            while going.size:
                nodes, at = self._trie.step(nodes, words.codes.take(at)), at + 1
                reached: Array = self._trie.ids.take(nodes)
                whole = (reached >= 0).nonzero()[0]
                owners = going.take(whole)
                ids[owners], stops[owners] = reached.take(whole), at.take(whole)
                alive = ((nodes > 0) & (at < ends.take(going))).nonzero()[0]
                going, at, nodes = going.take(alive), at.take(alive), nodes.take(alive)
            marks[starts] = ids
            unknown.append(numbers[ids < 0])
            rest = ((ids >= 0) & (stops < ends)).nonzero()[0]
            numbers, starts, ends, root = numbers.take(rest), stops.take(rest), ends.take(rest), SECOND_ROOT
        return numbers


class BulkUnigram:
    """Adds the same 64-bit scores in the same order as the reference, so ties fall the same way."""

    def __init__(self, model: Model) -> None:
        def entries() -> tuple[list[str], Array, Array]:
            ids = {token: id_ for token, id_ in model.ids.items() if token}
            return list(ids), np.fromiter(ids.values(), np.int32, len(ids)), np.full(len(ids), ROOT)

        self._trie, scores = Trie(model.key, entries), np.asarray(model.scores)
        # Of a piece that is listed twice, only the last score counts.
        empty = model.id_of("")
        counted = scores[np.append(self._trie.ids[self._trie.ids >= 0], [] if empty is None else [empty]).astype(int)]
        self._unknown_score = float(counted.min()) - Unigram.UNKNOWN_PENALTY
        self._scores = np.where(self._trie.ids >= 0, scores[self._trie.ids], -np.inf)  # by node
        self._unknown = model.options["unk_id"]
        # With such scores, no run of unknown letters on the best path spells a piece.
        is_usual = -1e9 < counted.min() <= 0 and counted.max() < 1e9
        self._fuses = self._unknown is not None and not model.options["byte_fallback"] and is_usual

    def mark(self, words: Words, marks: Array) -> list[Array]:
        """Gives the numbers of the words that it leaves to the reference. Those may have stray marks."""
        order = np.argsort(-words.lengths, kind="stable")
        width = words.lengths[order[FEW_WORDS]] if len(order) > FEW_WORDS else 0
        done = int((words.lengths > min(width, _BLOCK_CELLS // (FEW_WORDS + 1))).sum())
        left = [order[:done]]
        while done < len(order):
            numbers = order[done : done + min(_BLOCK_WORDS, _BLOCK_CELLS // int(words.lengths[order[done]]))]
            block = words.pick(numbers)
            left.append(numbers[self._walk_back(block, self._best_paths(block), marks)])
            done += len(numbers)
        return left

    def _best_paths(self, words: Words) -> Array:
        """For each end and word, the last token of the best path: its start in the high bits, and its node or 0.

        The words are sorted, the longest first. `open_*` are the tokens that have begun and may still go on.
        """
        codes, starts, lengths = words
        counts = np.searchsorted(
            -lengths, -np.arange(1, lengths[0] + 2), "right"
        ).tolist()  # of the words past each end
        last = np.empty((lengths[0], len(starts)), np.int64)
        everyone, roots = np.arange(len(starts)), np.full(len(starts), ROOT)
        best = np.zeros(len(starts))
        open_words, open_nodes, open_starts, open_sums = everyone[:0], roots[:0], roots[:0], best[:0]
        for at, count in enumerate(counts[:-1]):
            longer, before = len(open_words), best[:count]
            owners = np.concatenate([open_words, everyone[:count]])
            sums = np.concatenate([open_sums, before])
            begun = np.concatenate([open_starts, np.full(count, at << 32)])
            letters = codes.take(starts[:count] + at)
            nodes = self._trie.step(np.concatenate([open_nodes, roots[:count]]), letters.take(owners))
            scores = self._scores.take(nodes)
            singles = scores[longer:]
            singles[singles == -np.inf] = self._unknown_score
            totals = sums + scores
            best, choice = totals[longer:].copy(), last[at, :count]
            np.maximum.at(best, open_words, totals[:longer])
            np.add(nodes[longer:], at << 32, out=choice)
            winners = (totals[:longer] == best.take(open_words)).nonzero()[0]
            np.minimum.at(choice, open_words.take(winners), begun.take(winners) + nodes.take(winners))
            alive = ((nodes > 0) & (owners < counts[at + 1])).nonzero()[0]
            open_words, open_nodes = owners.take(alive), nodes.take(alive)
            open_starts, open_sums = begun.take(alive), sums.take(alive)
        return last

    def _walk_back(self, words: Words, last: Array, marks: Array) -> Array:
        """Marks the tokens, and gives a mask of the words that need the reference's rules for unknown text."""
        count, flat = len(words.starts), last.ravel()
        going, ends, left = np.arange(count), words.lengths, np.zeros(count, bool)
        was_unknown = np.zeros(count, bool)
        while going.size:
            choice = flat.take((ends - 1) * count + going)
            ids, begins, offsets = self._trie.ids.take(choice & 0xFFFFFFFF), choice >> 32, words.starts.take(going)
            unknown = ids < 0
            left[going[ids == self._unknown]] = True  # the unknown token's own text
            if self._fuses:
                ids[unknown] = self._unknown
                marks[(offsets + ends)[unknown & was_unknown]] = NOTHING
            else:
                left[going[unknown]] = True
            marks[offsets + begins] = ids
            rest = begins.nonzero()[0]
            going, ends, was_unknown = going.take(rest), begins.take(rest), unknown.take(rest)
        return left


def spread(starts: Array, lengths: Array) -> Array:
    """Every index of those stretches, in order."""
    indexes = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    indexes += np.arange(len(indexes))
    return indexes
