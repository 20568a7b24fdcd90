"""VITS (and MMS) and SpeechT5, which read a text aloud letter by letter."""

import re
import threading
from functools import cache, partial
from typing import Any

from autotok.engine.decoding.decoders import Step
from autotok.errors import FormatError, MissingDependencyError
from autotok.families.english_numbers import SMALL, below_hundred, in_thousands
from autotok.families.sentencepiece import END_TOKENS, SPIECE, SentencePieceTokenizer
from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings
from autotok.formats.vocab_files import read_vocab_json
from autotok.optional import require
from autotok.pipeline import stages
from autotok.pipeline.model import custom_model
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer

_ESPEAK_LOCK = threading.Lock()  # it holds the state of one text


def _without_blanks(blank: str) -> Step:
    """The blank is a letter of the vocabulary too, and stands for that where it follows a blank."""
    after_blank = False

    def step(tokens: list[str], _: bool) -> list[str]:
        nonlocal after_blank
        kept = []
        for token in tokens:
            after_blank = token == blank and not after_blank
            kept += [] if after_blank else [token]
        return kept

    return step


def _letters(files: Files, settings: Settings) -> Pipeline:
    vocab, unknown = read_vocab_json(files["vocab_file"]), settings.get("unk_token")
    if not settings["add_blank"]:
        return Pipeline(custom_model(vocab, list, unknown, str), decoders=(stages.decoder("Fuse"),))
    blank = next((token for token, token_id in vocab.items() if token_id == 0), None)
    if blank is None:
        raise FormatError(files["vocab_file"].name, "no token has the id 0, which is the blank", "Add that token.")

    def with_blanks(text: str) -> list[str]:
        return [blank, *(token for letter in text for token in (letter, blank))]

    model = custom_model(vocab, with_blanks, unknown, lambda token: "" if token == blank else token)
    return Pipeline(model, decoders=(stages.decoder("Custom", new_step=partial(_without_blanks, blank)),))


@cache
def _romanizer() -> Any:
    return require("uroman", "A VITS model with is_uroman").Uroman()


def _phonemes(text: str) -> str:
    phonemizer = require("phonemizer", "A VITS model with phonemize")
    with _ESPEAK_LOCK:
        if not phonemizer.backend.EspeakBackend.is_available():
            raise MissingDependencyError("A VITS model with phonemize needs espeak-ng", "Install that program.")
        spoken = phonemizer.phonemize(text, "en-us", "espeak", strip=True, preserve_punctuation=True, with_stress=True)
    return re.sub(r"\s+", " ", spoken)


class VitsTokenizer(PreTrainedTokenizer):
    """A blank, which has the id 0, stands around each letter.

    `normalize` lowercases, and drops the letters that the vocabulary lacks. `is_uroman` turns other scripts into Latin
    letters with the uroman package. `phonemize` turns English into phonemes with phonemizer and espeak-ng.
    """

    family = Family(
        _letters,
        files={"vocab_file": "vocab.json"},
        special_tokens={"pad_token": "<pad>", "unk_token": "<unk>"},
        settings={"language": None, "add_blank": True, "normalize": True, "phonemize": True, "is_uroman": False},
    )

    @property
    def vocab_size(self) -> int:
        """The number of tokens in vocab.json, which in the MMS models lacks the unknown token."""
        return len(read_vocab_json(self._state.files["vocab_file"]))

    def normalize_text(self, input_string: str) -> str:
        """Lowercase all but the tokens of the vocabulary."""
        compiled = self._compiled
        tokens = "|".join(map(re.escape, filter(None, compiled.vocab)))
        return re.sub(f"(?s)({tokens})|.", lambda match: match[1] or match[0].lower(), input_string)

    def prepare_for_tokenization(
        self, text: str, is_split_into_words: bool = False, **keywords: Any
    ) -> tuple[str, dict[str, Any]]:
        """The text as the model reads it."""
        settings = self._compiled.settings
        text = self.normalize_text(text) if settings["normalize"] else text
        if settings["language"] == "ron":
            text = text.replace("ț", "ţ")
        if settings["is_uroman"] and not text.isascii():
            text = _romanizer().romanize_string(text)
        if settings["phonemize"]:
            text = _phonemes(text)
        elif settings["normalize"]:
            text = "".join(filter(self._compiled.declared.model.ids.__contains__, text)).strip()
        return text, keywords


_SIGNS_AND_NAMES = (
    "$ dollars, € euros, £ pounds, ¢ cents, ¥ japanese yen, ﷼ saudi riyal, ₹ indian rupees, ₽ russian rubles, "
    "฿ thai baht, ₺ turkish liras, ₣ swiss francs, ₴ ukrainian hryvnia, ₡ costa rican colon, ₱ philippine peso, "
    "₪ israeli shekels, ₮ mongolian tögrög, ₩ south korean won, ₦ nigerian naira, ₫ vietnamese Đồng"
)
_CURRENCIES = {entry[0]: entry[2:] for entry in _SIGNS_AND_NAMES.split(", ")}
_AMOUNT = re.compile(rf"(?<!\w)(-?)([{''.join(_CURRENCIES)}]?)(\d+)(?:\.(\d\d?))?(%?)(?!\w)")


def _spoken_amount(match: re.Match[str]) -> str:
    """As in transformers, a whole part of zero is silent."""
    minus, currency, whole, decimals, percent = match.groups()
    groups = []
    for number, power in in_thousands(whole):
        hundreds, rest = divmod(number, 100)
        parts = [f"{SMALL[hundreds]} hundred"] if hundreds else []
        if rest:
            parts.append(below_hundred(rest))
        groups.append(f"{' and '.join(parts)} {power}".rstrip())
    words = ["minus"] if minus else []
    words.append(" ".join(groups))
    if decimals not in (None, "00"):
        words += "point", *(SMALL[int(digit)] for digit in decimals)
    if percent:
        words.append("percent")
    if currency:
        words.append(_CURRENCIES[currency])
    return " ".join(words)


class SpeechT5Tokenizer(SentencePieceTokenizer):
    """The setting `normalize` spells out numbers, for which the vocabulary has no tokens."""

    family = SPIECE.but(
        files={"vocab_file": "spm_char.model"},
        special_tokens={**END_TOKENS, "bos_token": "<s>"},
        single="A eos",
        pair="A B:1 eos:1",
        settings={"normalize": False},
        saved_under_own_name=True,
    )

    def prepare_for_tokenization(
        self, text: str, is_split_into_words: bool = False, **keywords: Any
    ) -> tuple[str, dict[str, Any]]:
        """The text as the model reads it."""
        if self._compiled.settings["normalize"]:
            text = re.sub(" +", " ", _AMOUNT.sub(_spoken_amount, re.sub(r"(?<=\d),(?=\d)", "", text)))
        return text, keywords
