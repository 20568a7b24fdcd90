"""Japanese morphological analyzers, each as a function from text to words."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from autotok.errors import InputError, MissingDependencyError
from autotok.plugin import require

Analyzer = Callable[[str], list[str]]

_DICTIONARIES = ("ipadic", "unidic_lite", "unidic")


def _mecab(options: Mapping[str, Any]) -> Analyzer:
    fugashi = require("fugashi", "word_tokenizer_type='mecab'")
    name, arguments = options["mecab_dic"], options["mecab_option"] or ""
    if name is not None:
        if name not in _DICTIONARIES:
            raise InputError(f"mecab_dic is {name!r}. Choose one of: {', '.join(_DICTIONARIES)}.")
        folder = require(name, f"mecab_dic={name!r}").DICDIR
        if not os.path.isdir(folder):
            raise MissingDependencyError(f"{name} is installed without its data", f"Run: python -m {name} download")
        arguments = f'-d "{folder}" -r "{os.path.join(folder, "mecabrc")}" {arguments}'
    try:
        tagger = fugashi.GenericTagger(arguments)
    except RuntimeError as error:
        raise InputError(f"MeCab does not start with {arguments!r}. Correct mecab_kwargs.") from error
    return lambda text: [word.surface for word in tagger(text)]


def _sudachi(options: Mapping[str, Any]) -> Analyzer:
    for name in ("sudachi_config_path", "sudachi_resource_dir"):
        if options[name]:
            raise InputError(f"{name} is refused, as Sudachi's configuration can name code to load. Remove it.")
    sudachi, kind = require("sudachipy", "word_tokenizer_type='sudachi'"), options["sudachi_dict_type"]
    if kind not in ("small", "core", "full") or options["sudachi_split_mode"] not in ("A", "B", "C"):
        raise InputError("sudachi_dict_type must be small, core or full, and sudachi_split_mode A, B or C.")
    require(f"sudachidict_{kind}", f"sudachi_dict_type={kind!r}")
    mode = getattr(sudachi.SplitMode, options["sudachi_split_mode"])
    dictionary = sudachi.Dictionary(dict=kind)
    create = getattr(dictionary, "tokenizer", None) or dictionary.create  # its name in older versions
    tokenizer = create(mode, projection=options["sudachi_projection"])

    def analyze(text: str) -> list[str]:
        try:
            return [word.surface() for word in tokenizer.tokenize(text)]
        except sudachi.errors.SudachiError as error:
            raise InputError(f"Sudachi refuses the text ({error}). Pass it in shorter parts.") from error

    return analyze


def _jumanpp(_: Mapping[str, Any]) -> Analyzer:
    juman = require("rhoknp", "word_tokenizer_type='jumanpp'").Jumanpp()
    if not juman.is_available():
        raise MissingDependencyError("word_tokenizer_type='jumanpp' needs Juman++ 2", "Put `jumanpp` on the PATH.")
    return lambda text: [word.text for word in juman.apply_to_sentence(text.strip()).morphemes]


_COMMON = {"normalize_text": True, "trim_whitespace": False}
# word_tokenizer_type -> how to start it, and the defaults of its `*_kwargs`
ANALYZERS: dict[str, tuple[Callable[[Mapping[str, Any]], Analyzer], dict[str, Any]]] = {
    "mecab": (_mecab, {**_COMMON, "mecab_dic": "unidic_lite", "mecab_option": None}),
    "sudachi": (
        _sudachi,
        {
            **_COMMON,
            "sudachi_split_mode": "A",
            "sudachi_dict_type": "core",
            **dict.fromkeys(("sudachi_projection", "sudachi_config_path", "sudachi_resource_dir")),
        },
    ),
    "jumanpp": (_jumanpp, _COMMON),
}
