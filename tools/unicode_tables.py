"""Write autotok/engine/stages/unicode.json by asking the tokenizers package (0.2x) about every character.

Its stages use Unicode tables of several ages, and Python's own change with each release. Ids follow tokenizers, so
we keep its answers. Run this with the newest Python at hand.
"""

import json
import unicodedata
from bisect import bisect_right
from itertools import groupby
from pathlib import Path

import regex
from tokenizers import Regex, normalizers, pre_tokenizers

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]


def bounds(test):
    """The code points at which `test` changes its answer, which starts as false."""
    runs = [(answer, ord(next(run))) for answer, run in groupby(CHARACTERS, lambda c: bool(test(c)))]
    return [start for index, (answer, start) in enumerate(runs) if answer or index]


def having(name):
    return bounds(normalizers.Replace(Regex(rf"\P{{{name}}}"), "").normalize_str)


def bert(**on):
    off = dict.fromkeys(("clean_text", "handle_chinese_chars", "strip_accents", "lowercase"), False)
    return normalizers.BertNormalizer(**off | on).normalize_str


def unknown_to_normalization(character, nfkd=normalizers.NFKD().normalize_str):  # noqa: B008
    probe = f"a\u0345{character}\u0334"  # a known combining class shows as a move between these marks
    return nfkd(probe) != unicodedata.normalize("NFKD", probe)


def revised(character, tables):
    """Whether today's Unicode, which tokenizers 1.x follows, says otherwise."""
    today = {"punctuation": r"\p{P}", "nonspacing": r"\p{Mn}", "mark": r"\p{M}"}
    then = {name: bisect_right(tables[name], ord(character)) % 2 for name in (*today, "unnormalized", "control")}
    if character.isascii() or unicodedata.ucd_3_2_0.decomposition(character):
        return False
    if unicodedata.category(character) == "Cn":  # newer than this Python
        today["unnormalized"] = r"\P{ccc=0}|\P{NFKD_QC=Y}"
    elif then["unnormalized"]:
        return True
    if regex.match(r"\p{Cf}", character) and not then["control"]:
        return True
    return any(bool(regex.match(pattern, character)) != then[name] for name, pattern in today.items())


def scripts():
    """Runs of (first code point, script number); 0 stands for the characters that join any script."""
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    samples, runs = [], []
    for character in CHARACTERS:
        number = 0
        if split(character):
            candidates = [runs[-1][1]] if runs and runs[-1][1] else []
            same = (n for n in [*candidates, *range(1, len(samples) + 1)] if len(split(samples[n - 1] + character)) < 2)
            number = next(same, 0)
            if not number:
                samples.append(character)
                number = len(samples)
        if not runs or runs[-1][1] != number:
            runs.append((ord(character), number))
    return runs


def main():
    clean, pad, unaccent = bert(clean_text=True), bert(handle_chinese_chars=True), bert(strip_accents=True)
    nfd, lower = normalizers.NFD().normalize_str, normalizers.Lowercase().normalize_str
    unmark, punctuation = normalizers.StripAccents().normalize_str, pre_tokenizers.Punctuation().pre_tokenize_str
    tables = {
        "control": bounds(lambda c: not clean(c)),
        "chinese": bounds(lambda c: pad(c) != c),
        "nonspacing": bounds(lambda c: nfd(c) == c and not unaccent(c)),
        "mark": bounds(lambda c: not unmark(c)),
        "punctuation": bounds(lambda c: len(punctuation(f"a{c}a")) == 3),
        "numeric": bounds(lambda c: len(pre_tokenizers.Digits().pre_tokenize_str(f"a{c}")) == 2),
        "unassigned": having("Cn"),
        "pictographic": having("Extended_Pictographic"),
        "diacritic": having("Diacritic"),
        "unnormalized": bounds(unknown_to_normalization),
        # Python 3.11 knows Unicode 14; only the letters that it may lack are worth storing.
        "lowercase": {c: lower(c) for c in CHARACTERS if lower(c) != c and unicodedata.ucd_3_2_0.category(c) == "Cn"},
        "scripts": scripts(),
    }
    tables["revised"] = bounds(lambda c: revised(c, tables))
    rows = ",\n".join(f'"{name}":{json.dumps(table, separators=(",", ":"))}' for name, table in tables.items())
    (Path(__file__).parent.parent / "autotok/engine/stages/unicode.json").write_text(f"{{\n{rows}\n}}\n")


if __name__ == "__main__":
    main()
