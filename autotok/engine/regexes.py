"""Runs the patterns of tokenizer.json, which are untrusted and are written for Oniguruma."""

import re
from itertools import chain
from typing import Any

from autotok.engine import unicode
from autotok.errors import FormatError, UnsupportedStageError
from autotok.memo import Memo, lazy
from autotok.pipeline.patterns import WELL_KNOWN

Span = tuple[int, int]

BASE_SECONDS = 2.0  # a pattern gets this long for one text,
SECONDS_PER_CHARACTER = 1e-5  # and this for each character: a hundred times what real ones take
MAX_REPEATS = 1_000_000  # the regex module unrolls counted repeats when it compiles

_NEVER_ASSIGNED = "\ufdd0"
_HEX_DIGIT = "0-9a-fA-F"
_OUTSIDE_BRACKETS = {r"\z": r"\Z", r"\Z": r"(?=\n?\Z)", r"\h": f"[{_HEX_DIGIT}]", r"\H": f"[^{_HEX_DIGIT}]"}
_ELEMENT = re.compile(
    r"\\[pPx]\{[^}]*\}|\\.|\[:\^?\w+:\]|\[\^?\]?|\{[\d,]+\}\+?|\(\?[imx-]+[:)]|--|\|\||~~|.", re.DOTALL
)


class Pattern:
    """The `pattern` field of a stage: a literal string or a regex."""

    def __init__(self, field: dict[str, str], file: str = "the pipeline") -> None:
        self.literal, self._source, self._file = field.get("String"), field.get("Regex", ""), file
        self._trusted = self.literal is not None or self._source in WELL_KNOWN
        if not self._trusted:
            _ = self._compiled  # a wrong pattern fails the load

    @lazy
    def _compiled(self) -> Any:
        if self.literal is not None:
            return re.compile(re.escape(self.literal) if self.literal else "(?!)")
        import regex

        try:
            # Version 1 has nested sets and `&&`; it is told not to fold "ß" to "ss".
            return regex.compile("(?V1-f)" + _translate(self._source), regex.MULTILINE)
        except (regex.error, ValueError, RecursionError, OverflowError) as error:
            cause = f"the pattern {self._source!r:.200} does not compile ({error})"
            raise UnsupportedStageError(self._file, cause, "Correct the pattern.") from None

    def spans(self, text: str) -> list[Span]:
        text = self._masked(text)
        return self._run(lambda **limit: [match.span() for match in self._compiled.finditer(text, **limit)], text)  # type: ignore[no-any-return]

    def matches(self, text: str) -> list[str]:
        if self._compiled.groups or self._masked(text) is not text:
            return [text[start:end] for start, end in self.spans(text)]
        return self._run(lambda **limit: self._compiled.findall(text, **limit), text)  # type: ignore[no-any-return]

    def replace(self, text: str, content: str) -> str:
        if self.literal:
            return text.replace(self.literal, content)
        if self._masked(text) is not text:
            edges = [0, *chain.from_iterable(self.spans(text)), len(text)]
            return content.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        template = content.replace("\\", r"\\")
        return self._run(lambda **limit: self._compiled.sub(template, text, **limit), text)  # type: ignore[no-any-return]

    def _masked(self, text: str) -> str:
        """The regex module may know a later Unicode than tokenizers: to that, its new letters are no letters."""
        if self.literal is None and not text.isascii():
            for character in filter(_is_too_new, set(text)):
                text = text.replace(character, _NEVER_ASSIGNED)
        return text

    def _run(self, search: Any, text: str) -> Any:
        if self._trusted:
            return search()
        seconds = BASE_SECONDS + SECONDS_PER_CHARACTER * len(text)
        try:
            return search(timeout=seconds)
        except (TimeoutError, MemoryError):
            cause = f"the pattern {self._source!r:.200} did not finish in {seconds:.0f} s on {len(text)} characters"
            raise FormatError(self._file, cause, "Rewrite it so that it backtracks less.") from None


def _too_new(character: str) -> bool:
    import regex

    return unicode.is_in("unassigned", character) and not regex.match(r"\p{Cn}", character)


_is_too_new = Memo(_too_new).__getitem__


def _translate(source: str) -> str:
    """The same pattern for the regex module."""
    parts: list[str] = []
    open_groups: list[tuple[int, int]] = []  # where each began, and the unrolled size before it
    depth = size = atom_start = atom_size = 0
    for element in _ELEMENT.findall(source):
        in_brackets = depth > 0
        if element.startswith(r"\x{"):
            element = f"\\U{int(element[3:-1], 16):08x}"
        elif element[0] == "[" and not element.startswith("[:"):
            depth += 1
        elif in_brackets:
            depth -= element == "]"
            doubled = element in ("--", "||", "~~")  # set operators to the regex module only
            element = f"{element[0]}\\{element[1]}" if doubled else {r"\h": _HEX_DIGIT}.get(element, element)
        elif element[0] == "{" and len(element) > 2:
            count = int(element.strip("{}+").partition(",")[0] or 1)
            size, atom_size = size + atom_size * (count - 1), atom_size * count
            if size > MAX_REPEATS:
                raise ValueError(f"it repeats more than {MAX_REPEATS:,} times")
            if element.endswith("+"):  # a repeat of the repeat, not a possessive one
                parts.insert(atom_start, "(?:")
                element = element[:-1] + ")+"
            parts.append(element)
            continue
        elif element.startswith("(?"):
            element = element.replace("m", "s")
        else:
            element = _OUTSIDE_BRACKETS.get(element, element)
        if not in_brackets:
            size += 1
            if element == ")" and open_groups:
                atom_start, before = open_groups.pop()
                atom_size = size - before
            else:
                atom_start, atom_size = len(parts), 1
                if element == "(" or (element.startswith("(?") and element.endswith(":")):
                    open_groups.append((len(parts), size))
        parts.append(element)
    return "".join(parts)
