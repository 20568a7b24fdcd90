"""Translates a pattern from Oniguruma's syntax, which tokenizers runs, to that of the regex module.

The two give other meanings to much of the same syntax, so nothing passes through unread. What has no exact
translation raises NotImplementedError, and a malformed pattern ValueError.
"""

import re
from typing import NamedTuple

from autotok.engine.stages.regexes.characters import cases, fold, literal, named_class

MAX_REPEATS = 1_000_000  # the regex module unrolls counted repeats when it compiles

_RANGE_LENGTH = len(r"\U00000000-\U0010ffff")
_CONTROLS = dict(zip("aefnrtv", "\a\x1b\f\n\r\t\v", strict=True))
_CLASSES = {"d": "Nd", "h": "xdigit", "s": "White_Space", "w": "word"}
_POSIX = "alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit|word"
_ANCHORS = {"^": r"(?:\A|(?<=\n)(?!\Z))", "$": r"(?=\n|\Z)", r"\A": r"\A", r"\z": r"\Z", r"\Z": r"(?=\n?\Z)"}
_ANY = {r"\N": r"[^\n]", r"\O": "(?s:.)", r"\R": r"(?>\r\n|[\n-\r\x85\u2028\u2029])"}
_QUANTIFIER = r"[*+?][?+]?|\{(\d+)\}|\{(\d+(?=,)|(?=,\d)),(\d*)\}\??"
# In Oniguruma `\xHH` is a byte of UTF-8. These are the bytes of one character, and a byte that starts none.
_UTF8_BYTES = r"(?i:[cd][0-9a-f]\\x[89ab][0-9a-f]|e[0-9a-f](?:\\x[89ab][0-9a-f]){2}|f[0-4](?:\\x[89ab][0-9a-f]){3})"
_STRAY_BYTE = r"\\x([89abAB][0-9a-fA-F]|[fF][5-9a-fA-F])"
_LAST_ASCII, _LAST_CONTINUATION_BYTE = "\x7f", "\xbf"
_NO_CHARACTER = r"[a&&b]"
_OPERATORS = frozenset(r"\^$.([")


class Part(NamedTuple):
    """A translated part of a pattern."""

    text: str
    can_be_empty: bool = False
    size: int = 1  # with its repeats unrolled


def translate(source: str, *, as_unicode_16: bool = False) -> Part:
    """The whole pattern, for version 1 of the regex module."""
    parser = _Parser(source, as_unicode_16)
    whole = parser.alternatives(frozenset())
    if parser.at < len(source):
        raise ValueError(f"unbalanced parenthesis at position {parser.at}")
    return whole


class _Parser:
    """Recursive descent. The flags are "i", "x", "s" for a dot that takes a line break, and "<" in a lookbehind."""

    def __init__(self, source: str, as_unicode_16: bool) -> None:
        self._source, self.at, self._as_unicode_16 = source, 0, as_unicode_16
        self._groups: list[str | None] = []  # their names
        self._closed: set[int] = set()

    def alternatives(self, flags: frozenset[str]) -> Part:
        parts = [self._sequence(flags)]
        while self._take(r"\|"):
            parts.append(self._sequence(flags))
        texts, empty, sizes = zip(*parts, strict=True)
        return Part("|".join(texts), any(empty), sum(sizes))

    def _sequence(self, flags: frozenset[str]) -> Part:
        parts: list[Part] = []
        letters = ""  # literal text is folded as a whole, since "ss" matches "ß"
        while (atom := self._atom(flags)) is not None:
            quantifiers = []
            while quantifier := self._quantifier(flags):
                quantifiers.append(quantifier)
            if isinstance(atom, str) and not quantifiers:
                letters += atom
                continue
            part = _text(atom, flags) if isinstance(atom, str) else atom
            part = part._replace(size=max(part.size, len(part.text) // _RANGE_LENGTH))  # a large class is unrolled too
            for quantifier in quantifiers:
                part = _repeated(part, quantifier, len(quantifiers) > 1 or isinstance(atom, str))
            parts += _text(letters, flags), part
            letters = ""
        texts, empty, sizes = zip(*parts, _text(letters, flags), strict=True)
        return _checked(Part("".join(texts), all(empty), sum(sizes)))

    def _atom(self, flags: frozenset[str]) -> Part | str | None:
        """A part, a literal character, or None at the end of an alternative."""
        if self._quantifier(flags):
            raise ValueError(f"nothing to repeat at position {self.at - 1}")
        if (character := self._source[self.at : self.at + 1]) in ("", "|", ")"):
            return None
        if character not in _OPERATORS:
            return self._character()
        if self._take(r"\("):
            return self._group(flags)
        if self._take(r"\["):
            return self._brackets_in_any_case(flags) if "i" in flags else Part("[{}{}]".format(*self._brackets()))
        if self._take(r"\."):
            return Part(_ANY[r"\O" if "s" in flags else r"\N"])
        if found := self._take(r"[$^]|\\[AzZNOR]"):
            return Part(_ANCHORS[found[0]], True) if found[0] in _ANCHORS else Part(_ANY[found[0]])
        if found := self._take(r"\\[bB]"):
            word = self._named("word", False, in_brackets=False)
            after_word, after_other = "!=" if found[0] == r"\b" else "=!"
            return Part(f"(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))", True)
        if found := self._take(r"\\([1-9])(?!\d)|\\k(?:<(-?\w+)>|'(-?\w+)')"):
            return self._reference(found[1] or found[2] or found[3], found[0], flags)
        if found := self._take(r"\\(?:[GKXyYgk]|[1-9])"):
            raise NotImplementedError(found[0])
        return Part(named) if (named := self._class(in_brackets=False)) else self._character()

    def _group(self, flags: frozenset[str]) -> Part:
        number, opening = None, "(?:"
        if found := self._take(r"\?(?=[imsx-])([imsx]*)(?:-([imsx]*))?([:)])"):
            on, off = (set((letters or "").replace("m", "s")) for letters in found.group(1, 2))
            flags = (flags | on) - off
            if found[3] == ")":  # it holds to the end of the enclosing group, and takes in the later alternatives
                rest = self.alternatives(flags)
                return rest._replace(text=f"(?:{rest.text})")
        elif found := self._take(r"\?(?:<?[=!]|[:>])"):
            opening, flags = f"({found[0]}", flags | {"<"} if "<" in found[0] else flags
        elif found := self._take(r"\?P?<(\w+)>|\?'(\w+)'|(?![?*])"):
            self._groups.append(found[1] or found[2])
            number, opening = len(self._groups), "("
        else:
            raise NotImplementedError(self._source[self.at - 1 : self.at + 2])
        inner = self.alternatives(flags)
        if not self._take(r"\)"):
            raise ValueError("a parenthesis is not closed")
        if number:
            self._closed.add(number)
        return Part(f"{opening}{inner.text})", inner.can_be_empty or opening[-1] in "=!", inner.size + 1)

    def _reference(self, name: str, spelled: str, flags: frozenset[str]) -> Part:
        if name.lstrip("-").isdecimal():
            numbers = [int(name) if int(name) >= 0 else len(self._groups) + 1 + int(name)]
        else:
            numbers = [number for number, other in enumerate(self._groups, 1) if other == name]
        if len(numbers) != 1 or numbers[0] not in self._closed or flags & {"i", "<"}:
            raise NotImplementedError(f"{spelled} other than for one earlier group, in the same case")
        return Part(rf"\g<{numbers[0]}>", True)

    def _brackets(self, enclosing: tuple[bool, ...] = ()) -> tuple[str, str]:
        """`^` or nothing, and the members. `enclosing` says which of the brackets around these are negated."""
        negation = "^" if self._take(r"\^") else ""
        negated = (*enclosing, bool(negation))
        operands, start = [""], self.at
        while self.at == start or not self._take(r"\]"):
            if self._take("&&"):
                operands.append("")
            elif found := self._take(rf"\[:(\^?)({_POSIX}):\]"):
                operands[-1] += self._named(found[2].replace("punct", "posixpunct"), bool(found[1]), in_brackets=True)
            elif self._take(r"\[:\^?\w*:\]"):
                raise ValueError(f"unknown POSIX class before position {self.at}")
            elif self._take(r"\["):
                operands[-1] += "[{}{}]".format(*self._brackets(negated))
            else:
                operands[-1] += self._class(in_brackets=True) or self._range(negated)
        if not all(operands):
            raise NotImplementedError("&& with an empty side")
        return negation, "&&".join(f"[{operand}]" for operand in operands) if operands[1:] else operands[0]

    def _range(self, negated: tuple[bool, ...]) -> str:
        """A range or one member. Between single bytes it holds only ASCII, so `[\\x7f-\\x9f]` is `\\x7f` alone."""
        first, first_is_byte = self._member(any(negated))
        last, last_is_byte = first, first_is_byte
        if self._take(r"-(?!\]|&&)"):
            if self._take(r"\[") or self._class(in_brackets=True):
                raise NotImplementedError("a range that ends in a class")
            last, last_is_byte = self._member(any(negated))
        if first > last:
            raise ValueError(f"a range runs backwards before position {self.at}")
        if first_is_byte and last_is_byte:
            if first > _LAST_ASCII:
                return _NO_CHARACTER
            last = min(last, _LAST_ASCII)
        elif first == "\0" and any(negated[1:]):  # Oniguruma's complement of it wrongly has all that is not ASCII
            raise NotImplementedError(r"a range from \x00 past ASCII in nested negated brackets")
        return literal(first) if first == last else f"{literal(first)}-{literal(last)}"

    def _member(self, negated: bool) -> tuple[str, bool]:
        """A character in brackets, and whether it is a single byte."""
        if found := self._take(_STRAY_BYTE):
            byte = chr(int(found[1], 16))
            if negated and byte > _LAST_CONTINUATION_BYTE:  # Oniguruma then goes by a character's first byte
                raise NotImplementedError(f"{found[0]} in negated brackets")
            return byte, True
        character = self._character()
        return character, character.isascii()

    def _brackets_in_any_case(self, flags: frozenset[str]) -> Part:
        import regex

        start = self.at
        negation, members = self._brackets()
        plain = re.fullmatch(r"\^?[ -Z_-~]*\]", self._source[start : self.at]) is not None
        has, longer = regex.compile(f"(?V1)[{members}]").search, []
        others = ""
        for folded, characters in cases(plain).items():
            if has(characters):
                others += "".join(literal(character) for character in characters if not has(character))
                longer += [_each_in_any_case(folded)] * (len(folded) > 1)
        single = f"[{negation}[{members}]{others}]"
        if negation or not longer:
            return Part(single)
        if "<" in flags:
            raise NotImplementedError("a letter such as ß in a lookbehind that ignores case")
        return Part(f"(?:{'|'.join([single, *longer])})", size=len(longer))

    def _class(self, in_brackets: bool) -> str | None:
        if found := self._take(r"\\([pP])\{(\^?)([\w =&.-]+)\}"):
            return self._named(found[3], (found[1] == "P") != bool(found[2]), in_brackets)
        if found := self._take(r"\\([dDhHsSwW])"):
            return self._named(_CLASSES[found[1].lower()], found[1].isupper(), in_brackets)
        return None

    def _named(self, name: str, negated: bool, in_brackets: bool) -> str:
        return named_class(name, negated, in_brackets=in_brackets, as_unicode_16=self._as_unicode_16)

    def _character(self) -> str:
        if self.at == len(self._source):
            raise ValueError("it ends inside brackets")
        character, self.at = self._source[self.at], self.at + 1
        if character != "\\":
            return character
        if found := self._take(
            r"x\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{4})|x([0-7][0-9a-fA-F]|[0-9a-fA-F](?![0-9a-fA-F]))"
        ):
            return chr(int(found[1] or found[2] or found[3], 16))
        if found := self._take(f"x{_UTF8_BYTES}"):
            return bytes.fromhex(found[0][1:].replace(r"\x", "")).decode()
        if found := self._take("0[0-7]{0,2}"):
            return chr(int(found[0], 8))
        if found := self._take("[abefnrtv]"):  # `\b` comes here only in brackets
            return _CONTROLS.get(found[0], "\b")
        if found := self._take("[^0-9A-Za-z]"):
            return found[0]
        raise NotImplementedError(self._source[self.at - 1 : self.at + 1])

    def _quantifier(self, flags: frozenset[str]) -> re.Match[str] | None:
        """It steps over comments even where no quantifier follows."""
        self._take(r"(?:\(\?#(?:\\.|[^\\)])*\)" + (r"|[ \t\n\r\f]|#[^\n]*)*" if "x" in flags else ")*"))
        return self._take(_QUANTIFIER)

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(pattern, re.DOTALL | re.ASCII).match(self._source, self.at):
            self.at = found.end()
        return found


def _repeated(part: Part, quantifier: re.Match[str], grouped: bool) -> Part:
    """A quantifier after another repeats the repeat: `a{2}?` is not lazy, and `a{1,2}+` not possessive."""
    least = int(quantifier[1] or quantifier[2] or quantifier[0][0] == "+")
    if quantifier[3] and int(quantifier[3]) < least:
        raise NotImplementedError(quantifier[0])
    text = f"(?:{part.text})" if grouped else part.text
    return _checked(Part(text + quantifier[0], part.can_be_empty or not least, part.size * max(least, 1)))


def _checked(part: Part) -> Part:
    if part.size > MAX_REPEATS:
        raise ValueError(f"it repeats more than {MAX_REPEATS:,} times")
    return part


def _text(letters: str, flags: frozenset[str]) -> Part:
    if "i" not in flags:
        return Part("".join(map(literal, letters)), not letters, len(letters))
    table, parts, at = cases(letters.isascii()), [], 0
    while at < len(letters):
        # The most letters that one character can stand for
        runs = (letters[at : at + size] for size in (3, 2))
        run = next((run for run in runs if "".join(map(fold, run)) in table), letters[at])
        folded = "".join(map(fold, run))
        if len(folded) > 1 and "<" in flags:
            raise NotImplementedError(f"{run} in a lookbehind that ignores case")
        apart = _each_in_any_case(folded if folded in table else run)
        parts.append(f"(?:{apart}|[{table[folded]}])" if len(folded) > 1 else apart)
        at += len(run)
    return Part("".join(parts), not letters, len(letters))


def _each_in_any_case(letters: str) -> str:
    table = cases(letters.isascii())
    return "".join(f"[{table[fold(letter)]}]" if fold(letter) in table else literal(letter) for letter in letters)
