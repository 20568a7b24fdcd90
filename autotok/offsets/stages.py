"""Normalizers and pre-tokenizers as they act on a sheet. The classes in `autotok.engine` say what each must do."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

import numpy as np

from autotok.engine.stages import splitters
from autotok.engine.stages.normalizers import Bert, build_normalizer
from autotok.engine.stages.rewriting import CharacterMap, Normalizer
from autotok.engine.stages.unicode import WHITESPACE
from autotok.offsets.character_maps import ByGrapheme
from autotok.offsets.running_sums import NoShortcutError
from autotok.offsets.sheet import EDGE, GAP, SEGMENT, Conversion, Sheet, of_characters
from autotok.pipeline.patterns import WELL_KNOWN, drops_spaces, fold
from autotok.pipeline.stages import CUSTOM, Stage

Step = Callable[[Sheet], None]

_SPACE = ord(" ")
# No Unicode form joins a character below U+0300 to the one before it.
_MAY_JOIN = re.compile("[\0-\u02ff]?[\u0300-\ud7ff\ue000-\U0010ffff]+")
_LOSSLESS = ("ByteLevel", "Digits", "FixedLength", "Metaspace", "Punctuation", "Split")


def normalizing(stages: Iterable[Stage]) -> list[Step]:
    return list(map(_normalizer, stages))


def splitting(stages: tuple[Stage, ...]) -> tuple[list[Step], list[Step]]:
    """The steps of the pre-tokenizers: those that offsets need, and all, after which each word is a segment.

    Finding where a stage cuts is slow, and offsets depend on it only if a later stage puts a prefix before each word.
    """
    steps: list[Step] = []
    needless: list[Step] = []
    for index, stage in enumerate(stages := fold(stages)):
        kind = stage["type"]
        keeps_all = stage.get("invert") and stage["pattern"].get("Regex") in WELL_KNOWN
        is_lossless = kind in _LOSSLESS and (stage.get("behavior") != "Removed" or keeps_all)
        if not (is_lossless or drops_spaces(stage)):
            raise NoShortcutError
        if kind == "ByteLevel" and index < len(stages) - 1:
            raise NoShortcutError
        prefix = " " if kind == "ByteLevel" and stage["add_prefix_space"] else None
        if drops_spaces(stage):
            steps.append(_replace_white_space(chr(GAP)))
        elif kind == "Metaspace":
            steps.append(_replace_one(" ", stage["replacement"]))
            prefix = None if stage["prepend_scheme"] == "never" else stage["replacement"]
        if prefix:
            steps.append(partial(_mark_words, prefix, stage.get("prepend_scheme") == "first"))
            needless.clear()
        steps += (cuts := _cutting(stage))
        needless += cuts
    return [step for step in steps if step not in needless], steps


def _cutting(stage: Stage) -> list[Step]:
    if stage["type"] == "Metaspace":
        return [partial(_cut_before, ord(stage["replacement"]))] if stage["split"] else []
    others = (splitters.Rewrite, splitters.WhitespaceSplit)
    return [partial(_cut, step) for step in splitters.build_steps([stage], "the pipeline") if type(step) not in others]


def _cut_before(code: int, sheet: Sheet) -> None:
    sheet.insert(np.flatnonzero(sheet.codes == code), chr(GAP))


def _cut(splitter: splitters.Step, sheet: Sheet) -> None:
    """Put a gap after each word of a splitter that loses no character."""
    words = chain.from_iterable(map(splitter.split, SEGMENT.findall(sheet.text())))
    ends = np.cumsum(np.fromiter(map(len, words), np.intp))
    sheet.insert(np.flatnonzero(~sheet.marks())[ends - 1] + 1, chr(GAP))


def _normalizer(stage: Stage) -> Step:
    kind = stage["type"]
    if kind in (CUSTOM, "ByteLevel"):
        raise NoShortcutError
    if kind == "Prepend":
        return lambda sheet: sheet.insert(sheet.segment_starts(), stage["prepend"])
    if kind == "Precompiled":
        return ByGrapheme(stage["precompiled_charsmap"])
    if kind == "Replace":
        literal, pattern, content = stage["pattern"].get("String", ""), stage["pattern"].get("Regex"), stage["content"]
        if len(literal) == 1:
            return _replace_one(literal, content)
        if pattern == " {2,}" and len(content) == 1:
            return partial(_collapse_spaces, ord(content))
        if (pattern, content) == (r"\s+", " "):
            return partial(_collapse_white_space, _replace_white_space(" "))
    normalizer = build_normalizer([stage], "the pipeline")
    if isinstance(normalizer, CharacterMap):
        return _each(normalizer.apply)
    if isinstance(normalizer, Bert):
        return _bert(normalizer)
    if kind.startswith("NF"):
        return partial(_unicode_form, normalizer, Conversion(normalizer.apply))
    return partial(_by_segment, normalizer, Conversion(str))


def _each(convert: Callable[[str], str]) -> Step:
    conversion = Conversion(convert)
    return lambda sheet: sheet.convert(conversion)


def _replace_one(old: str, new: str) -> Step:
    if len(new) == 1:
        return lambda sheet: np.putmask(sheet.codes, sheet.codes == ord(old), ord(new))
    return _each(lambda character: new if character == old else character)


def _collapse_spaces(code: int, sheet: Sheet) -> None:
    """A run of spaces becomes one character, which stands where the last of them stood."""
    spaces = sheet.codes == _SPACE
    repeated = np.append(spaces[:-1] & spaces[1:], False)
    sheet.codes[1:][repeated[:-1]] = code
    sheet.keep(~repeated)


def _replace_white_space(new: str) -> Step:
    return _each(lambda character: new if character in WHITESPACE else character)


def _collapse_white_space(to_spaces: Step, sheet: Sheet) -> None:
    to_spaces(sheet)
    _collapse_spaces(_SPACE, sheet)


def _bert(normalizer: Bert) -> Step:
    conversion, is_combining = Conversion(normalizer.at_once.apply), of_characters(unicodedata.combining)

    def step(sheet: Sheet) -> None:
        sheet.convert(conversion)
        if normalizer.strips_accents:  # the few marks that remain may have changed places with others
            sheet.mark_for_fallback(np.flatnonzero(is_combining(sheet.codes)))

    return step


def _unicode_form(normalizer: Normalizer, conversion: Conversion, sheet: Sheet) -> None:
    text = sheet.text()
    if normalizer.apply(text) != text:
        runs = [run for run in _MAY_JOIN.finditer(text) if normalizer.apply(run[0]) != run[0]]
        joined = [run for run in runs if normalizer.apply(run[0]) != run[0].translate(conversion.texts)]
        sheet.convert(conversion, [(*run.span(), *normalizer.align(run[0])) for run in joined])


def _by_segment(normalizer: Normalizer, unchanged: Conversion, sheet: Sheet) -> None:
    """Strip and most patterns leave most segments as they are."""
    changed = [found for found in SEGMENT.finditer(sheet.text()) if normalizer.apply(found[0]) != found[0]]
    if changed:
        sheet.convert(unchanged, [(*found.span(), *normalizer.align(found[0])) for found in changed])


def _mark_words(prefix: str, only_first: bool, sheet: Sheet) -> None:
    starts = sheet.segment_starts()
    if only_first:
        cells = np.flatnonzero(sheet.codes != GAP)
        at_edge = np.flatnonzero(sheet.codes[cells[:-1]] == EDGE)
        edges, firsts = cells[at_edge], cells[at_edge + 1]
        starts = firsts[(sheet.origins[firsts] == sheet.origins[edges] + 1) & ~sheet.marks()[firsts]]
    sheet.insert(starts[sheet.codes[starts] != ord(prefix)], prefix)
