"""XLM and FlauBERT: Moses words, then BPE over characters."""

import os
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from autotok import PreTrainedTokenizer
from autotok.errors import InputError, MissingDependencyError
from autotok.plugin import CharacterBPERecipe, Family, Files, Pipeline, Settings, normalizer, pre_tokenizer, require
from autotok_moses import moses

_ROMANIAN = str.maketrans("ŞşȘșŢţȚțĂăÂâÎî", "SsSsTtTtAaAaIi")
_KYTEA_MODEL = "~/local/share/kytea/model.bin"


@cache
def _kytea() -> Any:
    module, path = require("Mykytea", "XLM with lang='ja'", "kytea"), os.path.expanduser(_KYTEA_MODEL)
    if not os.path.isfile(path):
        raise MissingDependencyError("XLM with lang='ja' needs KyTea's model", f"Put it at {path}.")
    return module.Mykytea(f"-model {path}")


def _words(text: str, language: str) -> list[str]:
    if language == "zh":
        return moses.cleaned(" ".join(require("rjieba", "XLM with lang='zh'").cut(text)), language).split()
    text = moses.cleaned(text, language)
    if language == "th":
        return list(require("pythainlp", "XLM with lang='th'").word_tokenize(text))
    if language == "ja":
        return list(_kytea().getWS(text))
    return moses.words(text.translate(_ROMANIAN) if language == "ro" else text, language)


def _without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text.lower()) if unicodedata.category(c) != "Mn")


def _pipeline(files: Files, settings: Settings, split: Callable[[str], list[str]], lowercase: bool) -> Pipeline:
    recipe = CharacterBPERecipe((normalizer("Lowercase"),) * lowercase, (pre_tokenizer("Custom", function=split),))
    return recipe(files, settings)


def _xlm(files: Files, settings: Settings) -> Pipeline:
    language, fold = settings["lang"], bool(settings["do_lowercase_and_remove_accent"])
    known = settings["lang2id"]
    if not isinstance(language, str) or (known and language != "en" and language not in known):
        raise InputError(f"lang is {language!r}. Choose a language code of the model: {', '.join(known or ['en'])}.")

    def split(text: str) -> list[str]:
        spaced = " ".join(_words(text, language))
        return (_without_accents(spaced) if fold else spaced).split(" ")

    return _pipeline(files, settings, split, fold)


def _flaubert(files: Files, settings: Settings) -> Pipeline:
    def split(text: str) -> list[str]:
        text = unicodedata.normalize("NFC", text.replace("``", '"').replace("''", '"'))
        return _words(text.lower() if settings["do_lowercase"] else text, "fr")

    return _pipeline(files, settings, split, False)


def _reserved(settings: Settings) -> list[str]:
    return [] if settings.get("additional_special_tokens") is not None else [f"<special{n}>" for n in range(10)]


_SHARED = Family(
    files={"vocab_file": "vocab.json", "merges_file": "merges.txt"},
    special_tokens={
        "bos_token": "<s>",
        "unk_token": "<unk>",
        "pad_token": "<pad>",
        "mask_token": "<special1>",
        **dict.fromkeys(("sep_token", "cls_token"), "</s>"),
    },
    additional_special_tokens=_reserved,
    single="bos A sep",
    pair="bos A sep B:1 sep:1",
    settings={"lang2id": None, "id2lang": None, "from_slow": True},  # no tokenizer.json can hold Moses
)


class XLMTokenizer(PreTrainedTokenizer):
    """`lang` chooses the rules for words."""

    family = _SHARED.but(recipe=_xlm, settings={"lang": "en", "do_lowercase_and_remove_accent": True})
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]


class FlaubertTokenizer(PreTrainedTokenizer):
    family = _SHARED.but(recipe=_flaubert, settings={"do_lowercase": False})
    model_input_names = XLMTokenizer.model_input_names
