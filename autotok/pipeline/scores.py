"""Unigram scores in JSON, as the tokenizers package reads them.

Its parser divides a number's digits by a power of ten, which is one bit off for about a quarter of real scores.
Ties between cuts turn on that bit, so we read as it does, and write digits from which it gets our very number.
"""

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
