"""CLVP, the text encoder of Tortoise TTS: byte-level BPE over English that has been spelled out."""

import re

from autotok.engine.models.bpe import BPE
from autotok.families.byte_level import BYTE_LEVEL
from autotok.families.english_numbers import SMALL, below_hundred, in_thousands
from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings
from autotok.formats.model_json import check_merges
from autotok.formats.vocab_files import read_merge_lines, read_vocab_json
from autotok.pipeline import stages
from autotok.pipeline.model import Model, bpe, custom_model, unmatchable
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer

_SPACE = "[SPACE]"
_SHORT_AND_LONG = (
    "mrs misess, mr mister, dr doctor, st saint, co company, jr junior, maj major, gen general, drs doctors, "
    "rev reverend, lt lieutenant, hon honorable, sgt sergeant, capt captain, esq esquire, ltd limited, col colonel, "
    "ft fort"
)
_ABBREVIATIONS = [entry.split() for entry in _SHORT_AND_LONG.split(", ")]
_MOST_DIGITS = 18


def _cardinal(digits: str) -> str:
    if len(digits.lstrip("0")) > _MOST_DIGITS:
        return "number out of range"
    groups = []
    for number, power in in_thousands(digits):
        hundreds, rest = divmod(number, 100)
        words = hundreds and f"{SMALL[hundreds]} hundred", rest and below_hundred(rest, "-"), power
        groups.append(" ".join(word for word in words if word))
    return ", ".join(groups) or "zero"


def _number(match: re.Match[str]) -> str:
    """Some years are read in their own way."""
    digits = match[0].lstrip("0")
    if re.fullmatch("200[1-9]", digits):
        return f"two thousand {SMALL[int(digits[3])]}"
    return f"{_cardinal(digits[:2])} hundred" if re.fullmatch("[12][1-9]00", digits) else _cardinal(digits)


def _ordinal(match: re.Match[str]) -> str:
    """The cardinal and an ending, as in "twond": that is what transformers gives the model."""
    tens, ones = match[1][-2:-1], match[1][-1]
    return _cardinal(match[1]) + ("th" if tens == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(ones, "th"))


def _dollars(match: re.Match[str]) -> str:
    amounts = match[1].replace(",", "").split(".")
    if len(amounts) > 2:
        return f"{match[1]} dollars"
    counted = zip((amount.lstrip("0") for amount in amounts), ("dollar", "cent"), strict=False)
    return ", ".join(f"{count} {unit}{'s' * (count != '1')}" for count, unit in counted if count) or "zero dollars"


def _spelled_out(text: str) -> str:
    text = text.encode("ascii", "ignore").decode().lower()
    text = re.sub(r"\d[\d,]+\d", lambda match: match[0].replace(",", ""), text)
    text = re.sub(r"\$([\d.,]*\d)", _dollars, text)
    text = re.sub(r"(?<!\d)(\d+)\.(\d+)", r"\1 point \2", text)
    text = re.sub(r"\d+", _number, re.sub(r"(?<!\d)(\d+)(?:st|nd|rd|th)", _ordinal, text))
    for short, long in _ABBREVIATIONS:
        text = re.sub(rf"\b{short}\.", long, text)
    return re.sub(r"\s+", " ", text).replace('"', "")


def _clvp(files: Files, settings: Settings) -> Pipeline:
    vocab, listed, other = read_vocab_json(files["vocab_file"]), files["merges_file"], unmatchable("letter")
    symbols = {symbol: number for number, symbol in enumerate({**vocab, "Ġ": 0, other: 0})}
    merges = check_merges(read_merge_lines(listed), symbols, listed.name, None)
    merging = BPE(Model(lambda: bpe(symbols, merges, unk_token=other)))
    renamed = {"Ġ": _SPACE} if _SPACE in vocab else {}

    def tokens(word: str) -> list[str]:
        return [renamed.get(word[start:end], word[start:end]) for _, start, end in merging.cut(word)]

    return Pipeline(
        custom_model(vocab, tokens, settings.get("unk_token"), lambda token: token.replace(_SPACE, "Ġ")),
        (stages.normalizer("Custom", function=_spelled_out),),
        (stages.pre_tokenizer("ByteLevel", add_prefix_space=False),),
        (stages.replace(_SPACE, "Ġ"), stages.decoder("ByteLevel")),
    )


class ClvpTokenizer(PreTrainedTokenizer):
    """Drops what is not ASCII, lowercases, and spells out numbers and titles. `[SPACE]` decodes to a space."""

    family = Family(
        _clvp,
        BYTE_LEVEL.files,
        special_tokens={
            "bos_token": "<|endoftext|>",
            "unk_token": "[UNK]",
            **dict.fromkeys(("eos_token", "pad_token"), "[STOP]"),
        },
        settings={"add_bos_token": None, "add_eos_token": None, "from_slow": True},
        finds_tokens_in_raw_text=True,
    )
