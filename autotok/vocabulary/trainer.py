"""Has sentencepiece learn pieces from counted words.

It sees one private character for each letter, so none of its rules about spaces and scripts applies, and a letter can
be anything: a byte, or WordPiece's `##a`. WordPiece is trained as BPE, as it is in tokenizers.
"""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from autotok.engine.builtin import BuiltinEngine
from autotok.errors import InputError
from autotok.optional import require
from autotok.pipeline.model import Model, all_merges, bpe
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import NORMAL, parse_proto
from autotok.vocabulary.parts import Parts

LONGEST_WORD = 512  # letters; also sentencepiece's limit for a piece
_FIRST_SYMBOL = 0x10000
_THREADS = 4  # not the number of cores, as it changes the rounding of a Unigram model's scores


@dataclass
class Learned:
    pieces: dict[tuple[str, ...], float]  # the letters of each piece and its score, best first
    merges: list[tuple[tuple[str, ...], tuple[str, ...]]]


def library() -> Any:
    return require("sentencepiece", "Training a vocabulary")


def learn(
    kind: str, words: Iterable[tuple[Sequence[str], int]], letters: Sequence[str], count: int, **options: Any
) -> Learned:
    """Up to `count` pieces of several letters, and the letters that occur. `kind` is "bpe" or "unigram"."""
    least = options.pop("min_frequency", 1)
    symbol_of = {letter: chr(_FIRST_SYMBOL + index) for index, letter in enumerate(letters)}
    coded: Counter[str] = Counter()
    for word, frequency in words:
        coded["".join(map(symbol_of.__getitem__, word))] += frequency
    scores = _train(kind, coded, count, options)
    merges: list[tuple[str, str]] = []
    if kind == "bpe":
        scores = _at_least(least, scores, coded)  # when the corpus runs out, it goes on with pairs that are gone
        merges = all_merges({piece: index for index, piece in enumerate(scores)}, scores)

    def spelled(piece: str) -> tuple[str, ...]:
        return tuple(letters[ord(symbol) - _FIRST_SYMBOL] for symbol in piece)

    return Learned(
        {spelled(piece): score for piece, score in scores.items()}, [(spelled(a), spelled(b)) for a, b in merges]
    )


def _train(kind: str, words: Counter[str], count: int, options: dict[str, Any]) -> dict[str, float]:
    letters = sorted(set().union(*words))
    if not count or not any(len(word) > 1 for word in words):
        return dict.fromkeys(letters, -1.0)
    written = io.BytesIO()
    try:
        library().SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{words[word]}" for word in sorted(words)),
            input_format="tsv",
            model_writer=written,
            model_type=kind,
            vocab_size=1 + len(letters) + count,  # with its unknown piece
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            split_by_whitespace=False,
            split_by_unicode_script=False,
            split_by_number=False,
            max_sentence_length=8 * LONGEST_WORD,
            bos_id=-1,
            eos_id=-1,
            num_threads=_THREADS,
            minloglevel=2,
            **options,
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"sentencepiece could not train on this corpus ({error}). Check the options.") from None
    scores = {piece.piece: piece.score for piece in parse_proto(written.getvalue()).pieces if piece.type == NORMAL}
    longer = [piece for piece in scores if len(piece) > 1]
    for piece in longer[count:]:  # in the place of letters that it found too rare
        del scores[piece]
    return scores | dict.fromkeys((letter for letter in letters if letter not in scores), min(scores.values()))


def _at_least(least: int, scores: dict[str, float], words: Counter[str]) -> dict[str, float]:
    """The pieces up to the last whose merge applies so often."""
    ids = {piece: index for index, piece in enumerate(scores)}
    model = Model(lambda: bpe(ids, all_merges(ids, scores)))
    counts: Counter[int] = Counter()
    for row, frequency in zip(BuiltinEngine(Pipeline(model)).rows(list(words)), words.values(), strict=True):
        for token_id in row:
            counts[token_id] += frequency
    frequencies = Parts(model).frequencies(counts)
    last = max((ids[piece] for piece in scores if len(piece) > 1 and frequencies[ids[piece]] >= least), default=-1)
    return {piece: score for piece, score in scores.items() if len(piece) == 1 or ids[piece] <= last}
