"""BERTweet: PhoBERT's files, and on request the normalization that its training tweets went through."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from autotok.errors import ConfigError
from autotok.families.character_bpe import PHOBERT, continued_pieces, counted_vocabulary, fairseq_pieces
from autotok.families.wordpiece import WITH_TYPE_IDS
from autotok.family.recipes import Files, Settings
from autotok.optional import require
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer

_SWITCHES = ("normalization", "demojize")

_LETTER = r"[^\W\d_]"
_EYES, _NOSE, _MOUTH, _BROW = "[:;=8]", "[-o*']?", r"[][(){}dp/\\:@|]", "[<>]?"
_IN_PARENTHESES = r"\([^\s()]*?\([^\s()]+\)[^\s()]*?\)|\(\S+?\)"
_URL_START = r"https?:(?:/{1,3}|[a-z0-9%])|[-a-z0-9.]+\.[a-z]{2,13}/"
_URL_PART, _URL_END = r"[^][\s()<>{}]", r"""[^][\s(){}<>`!;:'".,?«»“”‘’]"""
_PHONE_GAP = "[-.) *]*"
# At each place the first kind that fits is taken.
_TOKEN_KINDS = {
    "address": f"(?:{_URL_START})(?:{_URL_PART}|{_IN_PARENTHESES})+(?:{_IN_PARENTHESES}|{_URL_END})",
    "domain": r"(?<!@)[a-z0-9]+(?:[-.][a-z0-9]+)*\.[a-z]{2,13}\b/?(?!@)",
    "phone number": rf"(?:\+?[01]{_PHONE_GAP})?(?:\(?\d{{3}}{_PHONE_GAP})?\d{{3}}{_PHONE_GAP}\d{{4}}",
    "emoticon": f"{_BROW}{_EYES}{_NOSE}{_MOUTH}|{_MOUTH}{_NOSE}{_EYES}{_BROW}|<3",
    "tag": r"<[^\s>]+>",
    "arrow": "-+>|<-+",
    "handle": r"@\w+",
    "hashtag": r"#+\w[-\w']*\w",
    "e-mail address": r"[-\w.+]+@[-\w]+\.(?:[-\w]\.?)+[-\w]",
    "word": f"{_LETTER}(?:{_LETTER}|[-'_])+{_LETTER}",
    "number": r"[-+]?\d+[-,/.:]\d+[-+]?",
    "letters and digits": r"\w+",
    "dots": r"\.(?:\s*\.)+",
    "anything else": r"\S",
}
# In this order, on the tokens joined with spaces.
_RESPACING = (
    ("cannot ", "can not "),
    *((spelled, " n't ") for spelled in ("n't ", "n 't ")),
    *((f"{stem} n't", f"{stem}n't") for stem in ("ca", "ai")),
    *((f"'{ending} ", f" '{ending} ") for ending in ("m", "re", "s", "ll", "d", "ve")),
    *((f" {half} . m{old}", f" {half}.m{new}") for half in "pa" for old, new in ((" .", "."), (" ", " "))),
)


@cache
def _token_pattern() -> Any:
    import regex

    return regex.compile("|".join(_TOKEN_KINDS.values()), regex.IGNORECASE)


def _entity_text(match: re.Match[str]) -> str:
    """An entity that names no character is dropped."""
    from html.entities import name2codepoint

    name = match[1]
    if not name.startswith("#"):
        name = name[1:] if name.startswith("x") and len(name) > 1 else name
        return chr(name2codepoint[name]) if name in name2codepoint else ""
    with suppress(ValueError, OverflowError):
        code = int(name[2:], 16) if name.startswith("#x") else int(name[1:])
        if 0xD800 <= code <= 0xDFFF:
            return "\ufffd"
        return bytes([code]).decode("cp1252") if 0x80 <= code < 0xA0 else chr(code)
    return ""


def _placeholder(word: str) -> str | None:
    return "@USER" if word.startswith("@") else "HTTPURL" if word.lower().startswith(("http", "www")) else None


def _split_tweet(text: str) -> list[str]:
    """The words of a tweet. Handles and addresses keep their text for now, which keeps the offsets in step."""
    text = re.sub(r"&([^&;\s]+);", _entity_text, text.replace("’", "'").replace("…", "..."))
    tokens = _token_pattern().findall(re.sub(r"([^a-zA-Z0-9])\1{3,}", r"\1\1\1", text))
    held = (token for token in tokens if _placeholder(token))
    # An entity may have brought back one of the two marks.
    text = " ".join("@" if _placeholder(token) else {"’": "'", "…": "..."}.get(token, token) for token in tokens)
    for old, new in _RESPACING:
        text = text.replace(old, new)
    return [next(held) if word == "@" else word for word in text.split()]


def _bertweet(files: Files, settings: Settings) -> Pipeline:
    for name in _SWITCHES:
        if not isinstance(settings[name], bool):
            raise ConfigError("BertweetTokenizer", f"{name} is {settings[name]!r:.60}", "Give true or false.")
    if not settings["normalization"]:
        if settings["demojize"]:
            raise ConfigError("BertweetTokenizer", "demojize is a step of normalization", "Set normalization=True too.")
        return fairseq_pieces(files, settings)
    name_of: Callable[[str], str] = require("emoji", "demojize=True").demojize if settings["demojize"] else str

    def respell(word: str) -> str:
        return _placeholder(word) or (name_of(word) if len(word) == 1 else word)

    words = stages.pre_tokenizer("Custom", function=_split_tweet)
    return continued_pieces(counted_vocabulary(files, settings), files, settings, words, respell)


class BertweetTokenizer(PreTrainedTokenizer):
    """`normalization=True` splits raw tweets into words, with `@USER` for handles and `HTTPURL` for addresses.

    `demojize=True` then also spells emoji by name. It needs the emoji package; the model learned the names of 0.6.0.
    """

    family = PHOBERT.but(recipe=_bertweet, settings=dict.fromkeys(_SWITCHES, False))
    model_input_names = WITH_TYPE_IDS
