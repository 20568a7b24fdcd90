"""Trains a new vocabulary for the stages of an old tokenizer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any
from zlib import crc32

from autotok.errors import InputError, InputTypeError
from autotok.pipeline.bytes import ALPHABET, BYTE_TOKENS, spell
from autotok.pipeline.model import Model
from autotok.vocabulary import trainer
from autotok.vocabulary.extension import LIKE_A_BYTE
from autotok.vocabulary.job import Corpus, Job, each_text, positive
from autotok.vocabulary.parts import letter_tokens
from autotok.vocabulary.rebuilding import with_model
from autotok.vocabulary.special_tokens import SpecialTokens
from autotok.vocabulary.words import WordCounter, spells_bytes, splits_at_spaces

# The options of the trainers of tokenizers that we take, under the names that `trainer.learn` has for them.
_OPTIONS = {
    "bpe": {"min_frequency": "min_frequency", "max_token_length": "max_sentencepiece_length"},
    "unigram": {
        "max_piece_length": "max_sentencepiece_length",
        "shrinking_factor": "shrinking_factor",
        "n_sub_iterations": "num_sub_iterations",
    },
}
# For a model that gets whole texts: passages that end before a space where they can, and how much of them is kept.
_PASSAGE = r".{1,255}[^▁ ](?=[▁ ]|\Z)|.{1,256}"
_SAMPLE_PER_TOKEN, _SMALLEST_SAMPLE = 512, 2**23  # characters


class Training(Job[Any]):
    def __init__(
        self,
        tokenizer: Any,
        vocab_size: int,
        new_special_tokens: Iterable[Any] | None = None,
        special_tokens_map: Mapping[Any, Any] | None = None,
        *,
        initial_alphabet: Iterable[str] = (),
        limit_alphabet: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(tokenizer, "train", ("BPE", "WordPiece", "Unigram"))
        trainer.library()
        model = self._model = self.pipeline.model
        self._size = positive("vocab_size", vocab_size)
        self._kind = "unigram" if model.kind == "Unigram" else "bpe"
        self._options = _trainer_options(self._kind, options)
        self._limit = None if limit_alphabet is None else positive("limit_alphabet", limit_alphabet)
        self._prefix: str = model.options.get("continuing_subword_prefix") or ""
        self._suffix: str = model.options.get("end_of_word_suffix") or ""
        self._special = SpecialTokens(tokenizer, self.pipeline, new_special_tokens, special_tokens_map)
        self._head = [*self._special.ids, *(BYTE_TOKENS if model.options.get("byte_fallback") else ())]
        self._initial = {text[0] for text in initial_alphabet if text}
        if self.pipeline.byte_level:
            self._initial.update(ALPHABET)
        self._room(letter_tokens(model, self._initial), "the special tokens and the bytes take", "Ask for more.")
        whole_texts = not splits_at_spaces(self.pipeline)
        self.counter = WordCounter(self.tokenizer, _PASSAGE if whole_texts else None)
        self._sample = _Sample(max(_SAMPLE_PER_TOKEN * self._size, _SMALLEST_SAMPLE)) if whole_texts else None

    def run_showing_progress(self, texts: Corpus, length: int | None, shown: bool) -> Any:
        from tqdm import tqdm

        with tqdm(each_text(texts), total=length, unit=" texts", leave=False, disable=None if shown else True) as bar:
            return self.run(bar)

    def add(self, counts: Counter[str]) -> None:
        if self._sample:
            self._sample.add(counts, self.counts)
        else:
            super().add(counts)

    def _result(self) -> Any:
        words = self.counts
        if spells_bytes(self.pipeline):
            words = Counter({spell(word.encode()): count for word, count in words.items()})
            self.counts.clear()
        alphabet = self._alphabet(words)
        letters = letter_tokens(self._model, self._initial) | alphabet
        if self._prefix or self._suffix:
            letters.update(*(word for word, _ in self._spelled_out(words, alphabet)))
        fix = "Ask for more, or keep fewer letters with limit_alphabet."
        room = self._room(letters, "the special tokens and the letters of the corpus take", fix)
        ordered = sorted(letters)
        learned = trainer.learn(self._kind, self._spelled_out(words, alphabet), ordered, room, **self._options)
        special = self._special
        tokenizer = with_model(
            self.tokenizer, self.pipeline, self._new_model(ordered, learned), special.added, special.new_ids
        )
        special.assign(tokenizer)
        return tokenizer

    def _room(self, letters: set[str], what: str, fix: str) -> int:
        """How many tokens are left to be learned."""
        if (needed := len(letters.union(self._head))) > self._size:
            raise InputError(f"vocab_size is {self._size:,}, but {what} {needed:,} tokens. {fix}")
        return self._size - needed

    def _alphabet(self, words: Counter[str]) -> set[str]:
        seen = set().union(*words)
        if self._sample and not self.pipeline.byte_level:
            seen |= self._sample.letters
        if self._limit is None:
            return seen | self._initial
        counts: Counter[str] = Counter()
        for word, count in words.items():
            for letter in word:
                counts[letter] += count
        others = sorted(seen - self._initial, key=lambda letter: (-counts[letter], letter))
        return self._initial.union(others[: max(self._limit - len(self._initial), 0)])

    def _spelled_out(self, words: Counter[str], alphabet: set[str]) -> Iterator[tuple[Sequence[str], int]]:
        """Each word as the tokens of its letters. It is cut where it is too long, or has a letter that is left out."""
        prefix, suffix, longest = self._prefix, self._suffix, trainer.LONGEST_WORD
        for word, count in words.items():
            letters: Sequence[str] = word
            if prefix or suffix:
                letters = [word[0], *(prefix + letter for letter in word[1:])]
                letters[-1] += suffix
            runs = [letters]
            if self._limit is not None and not alphabet.issuperset(word):
                groups = groupby(zip(word, letters, strict=True), lambda pair: pair[0] in alphabet)
                runs = [[letter for _, letter in group] for is_known, group in groups if is_known]
            for run in runs:
                for start in range(0, len(run), longest):
                    yield run[start : start + longest], count

    def _new_model(self, letters: list[str], learned: trainer.Learned) -> Model:
        old, stage = self._model, dict(self._model.options)
        scores = {self._joined(piece): score for piece, score in learned.pieces.items()}
        if stage.get("byte_fallback"):
            scores = {token: score for token, score in scores.items() if not LIKE_A_BYTE.fullmatch(token)}
        unknown = old.unknown_id
        if old.kind == "Unigram":
            worst = min(scores.values(), default=-1.0)
            scores = dict.fromkeys(letters, worst) | scores
            ranked = sorted(scores.keys() - set(self._head), key=lambda token: (-scores[token], token))
            head = [[token, scores.get(token, 0.0)] for token in dict.fromkeys(self._head)]
            stage["vocab"] = head + [[token, scores[token]] for token in ranked]
            stage["unk_id"] = None if unknown is None else self._special.new_ids[unknown]
            return Model(lambda: stage)
        tokens = dict.fromkeys([*self._head, *letters, *scores])
        vocab = stage["vocab"] = {token: token_id for token_id, token in enumerate(tokens)}
        if unknown is not None:
            stage["unk_token"] = list(tokens)[self._special.new_ids[unknown]]
        if old.kind == "BPE":
            merges = ((self._joined(a), self._joined(b), self._joined(a + b)) for a, b in learned.merges)
            # Merges must not build a special token, or `split_special_tokens` could not keep a text from giving it.
            ordinary = vocab.keys() - set(self._head) | set(letters)
            stage["merges"] = list(dict.fromkeys(merge[:2] for merge in merges if ordinary.issuperset(merge)))
        return Model(lambda: stage)

    def _joined(self, letters: tuple[str, ...]) -> str:
        return letters[0] + "".join(letter[len(self._prefix) :] for letter in letters[1:])


class _Sample:
    """Bounds the counts where nearly every word is distinct, by keeping the words with the smallest hashes."""

    def __init__(self, most_characters: int) -> None:
        self._most, self._held, self._bound = most_characters, 0, 2**32
        self.letters: set[str] = set()  # of all words

    def add(self, counts: Counter[str], kept: Counter[str]) -> None:
        self.letters.update(*counts)
        for word, count in counts.items():
            if crc32(word.encode()) < self._bound:
                if word not in kept:
                    self._held += len(word)
                kept[word] += count
        while self._held > self._most:
            self._bound -= self._bound // 8
            for word in [word for word in kept if crc32(word.encode()) >= self._bound]:
                self._held -= len(word)
                del kept[word]


def _trainer_options(kind: str, given: Mapping[str, Any]) -> dict[str, Any]:
    names = _OPTIONS[kind]
    options: dict[str, Any] = {"max_sentencepiece_length": trainer.LONGEST_WORD} if kind == "bpe" else {}
    for name, value in given.items():
        if name not in names:
            known = ", ".join(["initial_alphabet", "limit_alphabet", *names])
            raise InputTypeError(f"The trainer of this model has no option {name}. It takes {known}.")
        if value is None or (name == "min_frequency" and value == 0):
            continue
        if name == "shrinking_factor":
            if not isinstance(value, float) or not 0.5 <= value <= 0.95:
                raise InputError(f"shrinking_factor must be between 0.5 and 0.95, not {value!r:.60}.")
        else:
            value = positive(name, value)
        options[names[name]] = min(value, trainer.LONGEST_WORD) if name.endswith("_length") else value
    return options
