"""Steps that rewrite text. Each can also say which character of its input every output character came from."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any

from autotok.engine.stages import unicode
from autotok.engine.stages.regexes import Pattern
from autotok.engine.stages.rewriting import CharacterMap, Normalizer, Origins, assemble, follow
from autotok.pipeline.bytes import spell
from autotok.pipeline.stages import CUSTOM, Stage

_MANY_MARKS = 256


class Chain(Normalizer):
    def __init__(self, steps: Iterable[Normalizer]) -> None:
        self.steps = list(steps)

    def apply(self, text: str) -> str:
        for step in self.steps:
            text = step.apply(text)
        return text

    def align(self, text: str) -> tuple[str, Origins]:
        origins: Origins = range(len(text))
        for step in self.steps:
            text, moved = step.align(text)
            origins = follow(origins, moved)
        return text, origins


class UnicodeForm(Normalizer):
    def __init__(self, form: Any) -> None:
        self._form = form

    def apply(self, text: str) -> str:
        normal = text if text.isascii() else self._normalize(text)
        if normal == text:
            return text
        parts = _newer_characters().split(text)
        if len(parts) == 1:
            return normal
        parts[::2] = map(self._normalize, parts[::2])
        return "".join(parts)

    def _normalize(self, text: str) -> str:
        if len(text) >= _MANY_MARKS:
            text = _long_runs_of_marks().sub(self._in_order, text)
        return unicodedata.normalize(self._form, text)

    def _in_order(self, run: re.Match[str]) -> str:
        """Python would sort the marks by swapping neighbours, in quadratic time."""
        decomposed = "".join(unicodedata.normalize(self._form.replace("C", "D"), character) for character in run[0])
        groups = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
        return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)

    def align(self, text: str) -> tuple[str, Origins]:
        if self.apply(text) == text:
            return text, range(len(text))
        return assemble(self._cluster(text[start:end], start) for start, end in self._clusters(text))

    def _clusters(self, text: str) -> Iterator[tuple[int, int]]:
        """The shortest runs that normalize without regard to their neighbours."""
        start = 0
        for end in range(1, len(text)):
            if text[end] >= "\u0300":
                alone = self.apply(text[end])
                near = text[max(start, end - 4) : end]
                if unicodedata.combining(alone[0]) or self.apply(near + text[end]) != self.apply(near) + alone:
                    continue
            yield start, end
            start = end
        yield start, len(text)

    def _cluster(self, text: str, start: int) -> tuple[str, Iterable[int]]:
        normal = self.apply(text)
        origins = [index for index, character in enumerate(text, start) for _ in self.apply(character)]
        if len(origins) > len(normal):  # a composed character stands where its base stood
            origins = [start, *origins[len(origins) - len(normal) + 1 :]]
        return normal, [start] * (len(normal) - len(origins)) + origins


class Replace(Normalizer):
    def __init__(self, pattern: Pattern, content: str) -> None:
        self._pattern, self._content = pattern, content

    def apply(self, text: str) -> str:
        return text and self._pattern.replace(text, self._content)

    def apply_each(self, texts: list[str]) -> list[str]:
        old, new = self._pattern.literal, self._content
        return [text.replace(old, new) for text in texts] if old else super().apply_each(texts)

    def align(self, text: str) -> tuple[str, Origins]:
        if len(self._pattern.literal or "") == len(self._content) == 1:
            return self.apply(text), range(len(text))
        parts: list[tuple[str, Iterable[int]]] = []
        done = 0
        for start, end in self._pattern.spans(text) if text else ():
            parts += (text[done:start], range(done, start)), (self._content, [max(end - 1, 0)] * len(self._content))
            done = end
        return assemble([*parts, (text[done:], range(done, len(text)))]) if parts else (text, range(len(text)))


class CollapseWhiteSpace(Normalizer):
    """Replaces each run of white space with a space. It passes over the single spaces, which are nearly all."""

    _RUNS = re.compile(f"[{unicode.WHITESPACE}](?:[{unicode.WHITESPACE}]+|(?<! ))")

    def apply(self, text: str) -> str:
        return self._RUNS.sub(" ", text)

    def align(self, text: str) -> tuple[str, Origins]:
        if len(rewritten := self.apply(text)) == len(text):
            return rewritten, range(len(text))
        origins: list[int] = []
        done = 0
        for run in self._RUNS.finditer(text):
            origins += range(done, run.start())
            done = run.end() - 1  # the space stands where the run's last character stood
        return rewritten, [*origins, *range(done, len(text))]


class Strip(Normalizer):
    def __init__(self, left: bool, right: bool) -> None:
        self._left, self._right = unicode.WHITESPACE * left, unicode.WHITESPACE * right

    def align(self, text: str) -> tuple[str, Origins]:
        start = len(text) - len(text.lstrip(self._left))
        stripped = text[start:].rstrip(self._right)
        return stripped, range(start, start + len(stripped))


class Prepend(Normalizer):
    def __init__(self, prefix: str, unless_there: bool = False) -> None:
        self._prefix, self._unless_there = prefix, unless_there

    def apply(self, text: str) -> str:
        return text if not text or (self._unless_there and text.startswith(self._prefix)) else self._prefix + text

    def align(self, text: str) -> tuple[str, Origins]:
        longer = self.apply(text)
        return longer, [0] * (len(longer) - len(text)) + list(range(len(text)))


class Custom(Normalizer):
    """A family's own function, whose alignment can only be estimated."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def apply(self, text: str) -> str:
        return text and self._function(text)

    def align(self, text: str) -> tuple[str, Origins]:
        rewritten = self.apply(text)
        return rewritten, estimate_origins(text, rewritten)


class Bert(Chain):
    """BERT's four steps, which nearly always come to one pass over the characters."""

    def __init__(self, stage: Stage) -> None:
        self.strips_accents = stage["lowercase"] if stage["strip_accents"] is None else stage["strip_accents"]
        steps = [
            (stage["clean_text"], CharacterMap(_clean)),
            (stage["handle_chinese_chars"], CharacterMap(lambda c: f" {c} " if unicode.is_in("chinese", c) else c)),
            (self.strips_accents, UnicodeForm("NFD")),
            (self.strips_accents, _without("nonspacing")),
            (stage["lowercase"], CharacterMap(unicode.lowercase)),
        ]
        super().__init__(step for on, step in steps if on)
        self.at_once = CharacterMap(super().apply)

    def apply(self, text: str) -> str:
        result = self.at_once.apply(text)
        # Only the order of the marks that remain can depend on neighbours.
        return result if not self.strips_accents or unicodedata.is_normalized("NFD", result) else super().apply(text)

    def align(self, text: str) -> tuple[str, Origins]:
        result, origins = self.at_once.align(text)
        has_marks = self.strips_accents and not result.isascii() and any(map(unicodedata.combining, result))
        return super().align(text) if has_marks else (result, origins)


def estimate_origins(text: str, rewritten: str) -> list[int]:
    """For each character of `rewritten`, the next place nearby in `text` that has it in either case."""
    origins, position = [], 0
    for character in rewritten:
        places = (text.find(form, position, position + 8) for form in (character, character.swapcase()))
        found = min((place for place in places if place >= 0), default=None)
        if character.isspace() and found != position:
            origins.append(max(position - 1, 0))
            continue
        if found is None:
            while position < len(text) - 1 and text[position].isspace():
                position += 1
        origins.append(min(position, len(text) - 1) if found is None else found)
        position = origins[-1] + 1
    return origins


@cache
def _newer_characters() -> re.Pattern[str]:
    return re.compile(f"([{unicode.character_class('unnormalized')}])")


@cache
def _long_runs_of_marks() -> re.Pattern[str]:
    # The halfwidth voicing signs decompose to marks. One range for the higher planes is quicker than their many.
    marks = "".join(re.escape(c) for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
    mark = f"[{marks}\ua66f-\uabff\ufb1e\ufe20-\ufe2f\uff9e\uff9f\U00010000-\U0001ffff]"
    return re.compile(f"{mark}(?<!{mark}.){mark}{{{_MANY_MARKS},}}")


def _clean(character: str) -> str:
    return "" if unicode.is_in("control", character) else " " if character in unicode.WHITESPACE else character


def _nmt(character: str) -> str:
    if character in "\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd":
        return " "
    return "" if "\x01" <= character <= "\x1f" or character in "\x7f\x8f\x9f" else character


def _without(table: str) -> CharacterMap:
    return CharacterMap(lambda character: "" if unicode.is_in(table, character) else character)


def byte_spelling() -> Normalizer:
    return CharacterMap(lambda character: spell(character.encode()))


def _precompiled(stage: Stage, file: str) -> Normalizer:
    from autotok.engine.stages.precompiled import Precompiled

    return Precompiled(stage["precompiled_charsmap"], file)


def _replace(stage: Stage, file: str) -> Normalizer:
    if (stage["pattern"], stage["content"]) == ({"Regex": r"\s+"}, " "):
        return CollapseWhiteSpace()
    return Replace(Pattern(stage["pattern"], file), stage["content"])


# These work each character out when they first meet it, so ids and offsets share them.
_bert = cache(lambda **stage: Bert(stage))
_LOWERCASE = CharacterMap(unicode.lowercase)

_BUILDERS: dict[str, Callable[[Stage, str], Normalizer]] = {
    **dict.fromkeys(("NFC", "NFD", "NFKC", "NFKD"), lambda stage, _: UnicodeForm(stage["type"])),
    "BertNormalizer": lambda stage, _: _bert(**stage),
    "ByteLevel": lambda *_: byte_spelling(),
    "Lowercase": lambda *_: _LOWERCASE,
    "Nmt": lambda *_: CharacterMap(_nmt),
    "Precompiled": _precompiled,
    "Prepend": lambda stage, _: Prepend(stage["prepend"]),
    "Replace": _replace,
    "Strip": lambda stage, _: Strip(stage["strip_left"], stage["strip_right"]),
    "StripAccents": lambda *_: _without("mark"),
    CUSTOM: lambda stage, _: Custom(stage["function"]),
}


def build_normalizer(stages: Iterable[Stage], file: str) -> Normalizer:
    steps = [_BUILDERS[stage["type"]](stage, file) for stage in stages]
    return steps[0] if len(steps) == 1 else Chain(steps)
