"""Steps that cut text into the words that the model sees."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, pairwise

from autotok.engine.stages import normalizers, unicode
from autotok.engine.stages.regexes import Pattern, Span
from autotok.engine.stages.rewriting import Normalizer, Origins, follow
from autotok.pipeline import patterns
from autotok.pipeline.stages import CUSTOM, Stage

Piece = tuple[str, Origins]

_WORD_OR_NOT = f"{patterns.RUST_WORD}+|[^{patterns.RUST_WORD}]+"


class Step:
    """One step of pre-tokenization. With `only_first`, it passes over all but the piece that starts the input."""

    only_first = False
    makes_words = False  # whether its pieces are so short that they come again
    keeps_letters = False  # whether a text of letters alone stays whole

    def split(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text)]

    def align(self, text: str) -> list[Piece]:
        return [(text[start:end], range(start, end)) for start, end in self.spans(text)]

    def spans(self, text: str) -> list[Span]:
        raise NotImplementedError


class Rewrite(Step):
    def __init__(self, normalizer: Normalizer, only_first: bool = False) -> None:
        self._normalizer, self.only_first = normalizer, only_first

    def split(self, text: str) -> list[str]:
        return [self._normalizer.apply(text)]

    def align(self, text: str) -> list[Piece]:
        return [self._normalizer.align(text)]


class Delimited(Step):
    """Cuts at what `find` finds; `behavior` says where each find goes."""

    def __init__(self, find: Callable[[str], Iterable[Span]], behavior: str, invert: bool = False) -> None:
        self._find, self._behavior, self._invert = find, behavior, invert

    def spans(self, text: str) -> list[Span]:
        runs, done = [], 0
        for start, end in self._find(text):
            if start > done:
                runs.append((done, start, self._invert))
            runs.append((start, end, not self._invert))
            done = end
        if done < len(text):
            runs.append((done, len(text), self._invert))
        if self._behavior == "Removed":
            return [(start, end) for start, end, found in runs if start < end and not found]
        joins = _JOINS[self._behavior]
        cuts = [right[0] for left, right in pairwise(runs) if not joins(left[2], right[2])]
        return [(start, end) for start, end in pairwise([0, *cuts, len(text)]) if start < end]


# Whether two neighbouring runs are one piece, given for each whether it is a find.
_JOINS: dict[str, Callable[[bool, bool], bool]] = {
    "Isolated": lambda left, right: False,
    "Contiguous": lambda left, right: left == right,
    "MergedWithPrevious": lambda left, right: right and not left,
    "MergedWithNext": lambda left, right: left and not right,
}


class PatternSplit(Delimited):
    def __init__(self, pattern: Pattern, behavior: str, invert: bool = False, makes_words: bool = False) -> None:
        super().__init__(pattern.spans, behavior, invert)
        self.pattern, self.makes_words = pattern, makes_words

    def split(self, text: str) -> list[str]:
        if self._behavior == "Removed" and self._invert:
            return list(filter(None, self.pattern.matches(text)))
        if self._behavior != "Isolated":
            return super().split(text)
        words = self.pattern.matches(text)
        if not words or (sum(map(len, words)) == len(text) and all(words)):  # nothing lies between the matches
            return words or [text]
        cuts = [0, *chain.from_iterable(self.pattern.spans(text)), len(text)]
        return [text[start:end] for start, end in pairwise(cuts) if start < end]


class Matches(Step):
    """Keeps the matches of a pattern of our own. `pattern` is told whether the text is ASCII."""

    def __init__(self, pattern: Callable[[bool], re.Pattern[str]]) -> None:
        self._pattern = cache(pattern)

    def split(self, text: str) -> list[str]:
        return self._pattern(text.isascii()).findall(text)

    def spans(self, text: str) -> list[Span]:
        return [match.span() for match in self._pattern(text.isascii()).finditer(text)]


class WhitespaceSplit(Matches):
    makes_words = True

    def __init__(self) -> None:
        super().__init__(lambda _: re.compile(f"[^{unicode.WHITESPACE}]+"))

    def split(self, text: str) -> list[str]:
        if "\x1c" in text or "\x1d" in text or "\x1e" in text or "\x1f" in text:  # white space only to Python
            return super().split(text)
        return text.split()


class Scripts(Step):
    def spans(self, text: str) -> list[Span]:
        cuts, current = [], 0
        for index, script in enumerate(map(unicode.script, text)):
            if script and script != current:
                cuts.append(index)
                current = script
        return list(pairwise([*cuts, len(text)]))


class Custom(Step):
    """A family's own function, which may also rewrite the words."""

    def __init__(self, function: Callable[[str], Iterable[str]]) -> None:
        self._function = function

    def split(self, text: str) -> list[str]:
        return [word for word in self._function(text) if word]

    def align(self, text: str) -> list[Piece]:
        words = self.split(text)
        origins = iter(normalizers.estimate_origins(text, "".join(words)))
        return [(word, [next(origins) for _ in word]) for word in words]


def _fixed(pattern: str) -> Step:
    return Matches(lambda _: re.compile(pattern, re.DOTALL))


def _at_class(table: str, behavior: str) -> Step:
    def matches(template: str) -> Matches:
        return Matches(lambda ascii_only: re.compile(template.format(unicode.character_class(table, ascii_only))))

    in_one_pass = {"Isolated": "[^{0}]+|[{0}]", "Contiguous": "[^{0}]+|[{0}]+"}
    return matches(in_one_pass[behavior]) if behavior in in_one_pass else Delimited(matches("[{0}]").spans, behavior)


def _keeping_letters(step: Step) -> Step:
    step.keeps_letters = int(unicodedata.unidata_version.split(".")[0]) <= 16  # later letters are none to tokenizers
    return step


def _metaspace(stage: Stage, _: str) -> list[Step]:
    marker, scheme = stage["replacement"], stage["prepend_scheme"]
    steps: list[Step] = [Rewrite(normalizers.Replace(Pattern({"String": " "}), marker))]
    if scheme != "never":
        steps.append(Rewrite(normalizers.Prepend(marker, unless_there=True), only_first=scheme == "first"))
    if stage["split"]:
        steps.append(_fixed(f".[^{re.escape(marker)}]*"))
    return steps


def _byte_level(stage: Stage, _: str) -> list[Step]:
    steps: list[Step] = [Rewrite(normalizers.Prepend(" ", unless_there=True))] if stage["add_prefix_space"] else []
    if stage["use_regex"]:
        steps.append(_keeping_letters(PatternSplit(Pattern({"Regex": patterns.GPT2}), "Isolated", makes_words=True)))
    return [*steps, Rewrite(normalizers.byte_spelling())]


def _split(stage: Stage, file: str) -> list[Step]:
    makes_words = patterns.kept_pattern(stage) in patterns.INTO_WORDS
    return [PatternSplit(Pattern(stage["pattern"], file), stage["behavior"], stage["invert"], makes_words)]


_BUILDERS: dict[str, Callable[[Stage, str], list[Step]]] = {
    "BertPreTokenizer": lambda *_: [WhitespaceSplit(), _keeping_letters(_at_class("punctuation", "Isolated"))],
    "ByteLevel": _byte_level,
    "CharDelimiterSplit": lambda stage, _: [_fixed(f"[^{re.escape(stage['delimiter'])}]+")],
    "Digits": lambda stage, _: [_at_class("numeric", "Isolated" if stage["individual_digits"] else "Contiguous")],
    "FixedLength": lambda stage, _: [_fixed(f".{{1,{min(stage['length'], 2**31)}}}")],
    "Metaspace": _metaspace,
    "Punctuation": lambda stage, _: [_at_class("punctuation", stage["behavior"])],
    "Split": _split,
    "UnicodeScripts": lambda *_: [Scripts()],
    "Whitespace": lambda *_: [WhitespaceSplit(), PatternSplit(Pattern({"Regex": _WORD_OR_NOT}), "Isolated")],
    "WhitespaceSplit": lambda *_: [WhitespaceSplit()],
    CUSTOM: lambda stage, _: [Custom(stage["function"])],
}


def build_steps(stages: Iterable[Stage], file: str) -> list[Step]:
    return [step for stage in stages for step in _BUILDERS[stage["type"]](stage, file)]


def split(steps: Sequence[Step], text: str, first: bool = False) -> list[str]:
    """The words of a text that is not empty. `first` says that it starts the input."""
    if len(steps) == 1 and not steps[0].only_first:
        return steps[0].split(text)
    words = [text]
    for step in steps:
        if step.only_first:
            if first:
                words[:1] = step.split(words[0])
            continue
        start = words[0] if words else ""
        words = step.split(start) if len(words) == 1 else [part for word in words for part in step.split(word)]
        if first:
            first = bool(words) and (isinstance(step, Rewrite) or start.startswith(words[0]))
    return words


def split_aligned(steps: Iterable[Step], piece: Piece, first: bool) -> list[Piece]:
    """`split`, with the place in the input of every character of every word."""
    pieces = [piece]
    for step in steps:
        result = []
        for index, (text, origins) in enumerate(pieces):
            if step.only_first and not (first and index == origins[0] == 0):
                result.append((text, origins))
            else:
                result += [(word, follow(origins, moved)) for word, moved in step.align(text)]
        pieces = result
    return pieces
