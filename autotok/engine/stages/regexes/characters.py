"""The sets of characters that Oniguruma's classes and its case folding stand for, spelled for the regex module."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from autotok.engine.stages import unicode
from autotok.memo import Memo

_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
_LATIN_1_NUMBERS = "²³¹¼½¾"  # word characters to Oniguruma, but only outside brackets
_GRAPH = r"[^\s\p{Cc}\p{Cn}\p{Cs}]"
# Where the regex module means something else by a name
_NAMED = {
    "alnum": r"\p{Alphabetic}\p{Nd}",
    "digit": r"\p{Nd}",
    "graph": _GRAPH,
    "posixpunct": r"\p{P}\p{S}",
    "print": rf"{_GRAPH}\p{{Zs}}",
    "word": _WORD,
    "xdigit": "0-9a-fA-F",
}
_TABLES = {"extendedpictographic": "pictographic", "extpict": "pictographic", "diacritic": "diacritic"}
_RECLASSED = "\u0295"  # a lower-case letter until Unicode 17
_UNASSIGNED = "\u0378"
_FOLD_TO_ASCII = "ßẞſ\u212aﬀﬁﬂﬃﬄﬅﬆ"


def literal(character: str) -> str:
    """A spelling that holds inside brackets and outside them."""
    return character if character.isalnum() else f"\\U{ord(character):08x}"


def named_class(name: str, negated: bool, *, in_brackets: bool, as_unicode_16: bool) -> str:
    """A property or a POSIX class. `as_unicode_16` also undoes what a later Unicode changed, which is slower."""
    key = re.sub("[ _-]", "", name).lower()
    if key.startswith(("changeswhen", "cw")):
        raise NotImplementedError(rf"\p{{{name}}}")
    if key in _TABLES:
        return f"[{'^' * negated}{_ranges(unicode.ranges(_TABLES[key]))}]"
    members = _NAMED.get(key, rf"\p{{{name}}}") + _LATIN_1_NUMBERS * (key == "word" and not in_brackets)
    if as_unicode_16 and not re.match("in(?!herited|itial|scriptional)", key):  # a block, such as InThai, never changes
        members = _as_unicode_16(members)
    elif key not in _NAMED:
        return members.replace(r"\p", r"\P") if negated else members
    return f"[{'^' * negated}{members}]"


def has_changed(text: str) -> bool:
    """Whether the regex module may class a character of this text by a later Unicode than tokenizers knows."""
    return not text.isascii() and any(map(_has_changed, set(text)))


def _changed(character: str) -> bool:
    import regex

    return character == _RECLASSED or (unicode.is_in("unassigned", character) and not regex.match(r"\p{Cn}", character))


_has_changed = Memo(_changed).__getitem__


def _as_unicode_16(members: str) -> str:
    import regex

    matches = regex.compile(f"(?V1)[{members}]").match
    kept = (_newer(), _UNASSIGNED), (_RECLASSED, "\u0296")  # each with a character of the class that it had
    for changed, like in kept:
        members = f"{members}{changed}" if matches(like) else f"[{members}--{changed}]"
    return members


@cache
def _newer() -> str:
    """The characters that only the regex module knows."""
    import regex

    candidates = "".join("".join(map(chr, range(first, last + 1))) for first, last in unicode.ranges("unassigned"))
    codes = set(map(ord, regex.findall(r"\P{Cn}", candidates)))
    firsts, lasts = (sorted(code for code in codes if code + step not in codes) for step in (-1, 1))
    ranges = _ranges(zip(firsts, lasts, strict=True))
    return rf"[[^\x00-\u0377]&&[{_UNASSIGNED}{ranges}]]"  # most characters get no further than the first test


def _ranges(ranges: Iterable[tuple[int, int]]) -> str:
    return "".join(f"\\U{first:08x}-\\U{last:08x}" for first, last in ranges)


def fold(character: str) -> str:
    """The character without its case, such as "ss" for "ß"."""
    if character.isascii():
        return character.lower()
    return character if unicode.is_in("unassigned", character) else unicode.lowercase(character).casefold()


@cache
def cases(ascii_only: bool) -> dict[str, str]:
    """Each folded text with all the characters that fold to it. Most patterns need not wait for the whole table."""
    import regex

    everything = "".join(map(chr, range(128 if ascii_only else 0x1F000))) + _FOLD_TO_ASCII * ascii_only
    found: dict[str, str] = defaultdict(str)
    for character in regex.findall(r"\p{Cased}", everything):
        found[fold(character)] += character
    return dict(found)
