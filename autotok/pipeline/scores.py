"""Unigram scores in JSON, as the tokenizers package reads them.

Its parser divides a number's digits by a power of ten, which is one bit off for about a quarter of real scores.
Ties between cuts turn on that bit, so we read as it does, and write digits from which it gets our very number.
"""

from typing import Any

_MAX_DIGITS_VALUE = 2**64 - 1


def read_score(literal: str) -> float:
    number, _, exponent = literal.lower().partition("e")
    whole, _, decimals = number.partition(".")
    digits, power = int(whole + decimals[:24]), len(decimals[:24]) - int(exponent or 0)
    while abs(digits) > _MAX_DIGITS_VALUE:  # further digits are passed over
        digits, power = int(str(digits)[:-1]), power - 1
    return float(digits) / float(10**power) if 0 <= power <= 308 else float(literal)


def write_score(score: float) -> str:
    shortest = repr(float(score))
    if read_score(shortest) == score:
        return shortest
    numerator, denominator = abs(score).as_integer_ratio()
    for power in range(15, 24):
        nearest = numerator * 10**power // denominator
        for digits in (nearest, nearest + 1, nearest - 1, nearest + 2):
            if digits <= _MAX_DIGITS_VALUE and float(digits) / float(10**power) == abs(score):
                return f"{'-' * (score < 0)}{digits // 10**power}.{digits % 10**power:0{power}}"
    return shortest


def whole_scores(vocab: list[list[Any]]) -> list[list[Any]]:
    """The vocabulary scaled by a power of two to whole numbers, which no parser rounds, if that changes no cut.

    That holds for SentencePiece's 32-bit scores. The penalty of an unknown letter stays unscaled, so no scored piece
    may hold such a letter.
    """
    scale = max(score.as_integer_ratio()[1] for _, score in vocab)
    if scale > 2**48 or max(abs(score) for _, score in vocab) * scale > 2**48:
        return vocab
    letters = {piece for piece, _ in vocab if len(piece) == 1}
    if not letters.issuperset("".join(piece for piece, score in vocab if score)):
        return vocab
    return [[piece, float(score * scale)] for piece, score in vocab]
