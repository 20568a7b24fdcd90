"""Adds the merges that BPE training would have found next, had it gone on with another corpus."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from autotok.engine.builtin import BuiltinEngine
from autotok.errors import InputError
from autotok.pipeline import stages
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.vocabulary.job import Job, VocabularyChange, positive
from autotok.vocabulary.merging import PairCounts
from autotok.vocabulary.rebuilding import with_model
from autotok.vocabulary.words import WordCounter, spells_bytes, splits_at_spaces

_WORDS_AT_ONCE = 2**14
_BYTE_OF = {token: byte for byte, token in enumerate(BYTE_TOKENS)}
LIKE_A_BYTE = re.compile("<0x..>")  # the decoder would take such a token for one


class Extension(Job[VocabularyChange]):
    def __init__(self, tokenizer: Any, count: int) -> None:
        super().__init__(tokenizer, "extend", ("BPE",))
        self._count = positive("count", count)
        model = self._model = self.pipeline.model
        self._prefix: str = model.options["continuing_subword_prefix"] or ""
        self._letters: Counter[str] = Counter()  # those that fall back to bytes
        pattern = None if splits_at_spaces(self.pipeline) else _word_pattern(model)
        self.counter = WordCounter(self.tokenizer, pattern)

    def _result(self) -> VocabularyChange:
        compiled, model = self.compiled, self._model
        new = list(islice(self._new_tokens(), self._count))
        if len(new) < self._count:
            raise InputError(
                f"count is {self._count:,}, but the corpus gives only {len(new):,} new tokens. "
                "Ask for fewer, or give more text."
            )
        old_ids = {old: old for old in range(compiled.size) if compiled.token_of(old) is not None}
        source_ids = [[old] if old in old_ids else [] for old in range(compiled.size)]
        vocab, merges = dict(model.ids), list(model.merges()[0])
        for token, parts in new:
            vocab[token] = len(source_ids)
            source_ids.append([old for part in parts for old in source_ids[vocab[part]]])
            if len(token) > 1:
                merges.append((parts[0], parts[1]))
        extended = Model(lambda: model.options | {"vocab": vocab, "merges": merges})
        tokenizer = with_model(self.tokenizer, self.pipeline, extended, self.pipeline.added_tokens, old_ids)
        for token_id in range(compiled.size, len(source_ids)):
            if tokenizer.decode([token_id]) != self.tokenizer.decode(source_ids[token_id]):
                raise InputError(
                    f"{compiled.where}: cannot extend this vocabulary, as {compiled.cls.__name__} would decode the new "
                    f"token {extended.token_of(token_id)!r} otherwise than its parts. Use add_tokens."
                )
        return VocabularyChange(tokenizer, source_ids)

    def _new_tokens(self) -> Iterator[tuple[str, list[str]]]:
        """Each with its parts, in the order of how many tokens they save. A letter has its bytes as parts."""
        pairs = PairCounts(self._words())
        savings = [(count * (len(letter.encode()) - 1), letter) for letter, count in self._letters.items()]
        letters = sorted(entry for entry in savings if entry[0] and self.compiled.id_of(entry[1]) is None)
        joinable = set(self._model.ids) - _BYTE_OF.keys()
        taken = {*self._model.ids, *self.compiled.added.ids}
        if (unknown := self._model.unknown_id) is not None:
            joinable.discard(self._model.token_of(unknown))

        def letters_saving(least: int) -> Iterator[tuple[str, list[str]]]:
            while letters and letters[-1][0] >= least:
                letter = letters.pop()[1]
                joinable.add(letter)
                yield letter, [BYTE_TOKENS[byte] for byte in letter.encode()]

        for left, right, count in pairs.most_frequent():
            yield from letters_saving(count)  # a letter saves no less than any pair that it is in
            token = left + right[len(self._prefix) :]
            if left in joinable and right in joinable and token not in taken and not LIKE_A_BYTE.fullmatch(token):
                pairs.merge(left, right, token)
                joinable.add(token)
                taken.add(token)
                yield token, [left, right]
        yield from letters_saving(0)

    def _words(self) -> Iterator[tuple[list[str], int]]:
        """The tokens of each distinct word, and its count."""
        spelling = stages.pre_tokenizer("ByteLevel", add_prefix_space=False, use_regex=False)
        engine = BuiltinEngine(Pipeline(self._model, pre_tokenizers=(spelling,) if spells_bytes(self.pipeline) else ()))
        options, names = self._model.options, self._model.tokens
        adds_letters = options["byte_fallback"] and not (self._prefix or options["end_of_word_suffix"])
        words = sorted(self.counts)  # their order decides between equal counts
        for start in range(0, len(words), _WORDS_AT_ONCE):
            some = words[start : start + _WORDS_AT_ONCE]
            for word, ids in zip(some, engine.rows(some), strict=True):
                tokens, count = [names[token_id] or "" for token_id in ids], self.counts.pop(word)
                if adds_letters and not _BYTE_OF.keys().isdisjoint(tokens):
                    tokens = self._with_letters(tokens, count)
                yield tokens, count

    def _with_letters(self, tokens: list[str], count: int) -> list[str]:
        """The tokens with a letter in the place of its bytes."""
        result: list[str] = []
        for are_bytes, run in groupby(tokens, _BYTE_OF.__contains__):
            if not are_bytes:
                result += run
                continue
            for letter in bytes(map(_BYTE_OF.__getitem__, run)).decode(errors="ignore"):
                self._letters[letter] += count
                result.append(letter)
        return result


def _word_pattern(model: Model) -> str:
    """As in SentencePiece's trainer, no token joins words, or letters with signs. Digits stay apart if they were."""
    joins_digits = any(model.id_of(number) is not None for number in ("00", "10", "20"))
    number = r"[▁ ]?\p{N}+" if joins_digits else r"\p{N}"
    letters, signs = r"[▁ ]?[\p{L}\p{M}\u200c\u200d]+", r"[▁ ]?[^▁ \p{L}\p{M}\p{N}]+"
    return "|".join([letters, number, signs, "[▁ ]+(?![^▁ ])", "[▁ ]"])
