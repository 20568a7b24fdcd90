"""Numbers in English words, for the models that read text aloud."""

from autotok.errors import InputError

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_POWERS = (
    "thousand million billion trillion quadrillion quintillion sextillion septillion octillion nonillion decillion"
)
SMALL, TENS, POWERS = _SMALL.split(), _TENS.split(), ["", *_POWERS.split()]


def below_hundred(number: int, hyphen: str = " ") -> str:
    tens, ones = divmod(number, 10)
    return SMALL[number] if tens < 2 else TENS[tens - 2] + (hyphen + SMALL[ones] if ones else "")


def in_thousands(digits: str) -> list[tuple[int, str]]:
    """Each group of three digits that is not zero, with the name of its power, from the largest down."""
    digits = digits.lstrip("0")
    if len(digits) > 3 * len(POWERS):
        raise InputError(f"The number {digits:.20}... has too many digits to be read aloud. Write it in words.")
    groups = [(int(digits or 0) // 1000**power % 1000, name) for power, name in enumerate(POWERS)]
    return [group for group in reversed(groups) if group[0]]
