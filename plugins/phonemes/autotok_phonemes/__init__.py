"""Wav2Vec2 for phonemes: text is spelled out by phonemizer, and each phoneme is a token."""

import copy
import threading
from functools import cache
from typing import Any, Self

from autotok import BatchEncoding, Wav2Vec2CTCTokenizer
from autotok.errors import InputError, MissingDependencyError
from autotok.plugin import Family, Files, Pipeline, Settings, pre_tokenizer, read_vocab_json, require, vocab_model

__all__ = ["Wav2Vec2PhonemeCTCTokenizer"]

_LOCK = threading.Lock()  # espeak holds the state of one text
_PURPOSE = "Turning text into phonemes"


@cache
def _backend(name: str, language: str) -> Any:
    if name != "espeak":
        raise InputError(f"phonemizer_backend is {name!r}. Only 'espeak' is supported.")
    backend = require("phonemizer.backend", _PURPOSE, "phonemizer").EspeakBackend
    if not backend.is_available():
        raise MissingDependencyError(
            f"{_PURPOSE} needs espeak-ng",
            "Install it (apt install espeak-ng, brew install espeak-ng), or pass phonemes with do_phonemize=False.",
        )
    if not backend.is_supported_language(language):
        raise InputError(f"espeak has no language {language!r}. Choose one from `espeak-ng --voices`.")
    return backend(language, language_switch="remove-flags")


def _content(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token or "")


def _phonemize(text: str, settings: Settings) -> str:
    phone, word = (_content(settings[f"{unit}_delimiter_token"]) for unit in ("phone", "word"))
    separator = require("phonemizer.separator", _PURPOSE, "phonemizer").Separator(word and f"{word} ", "", phone)
    with _LOCK:
        backend = _backend(settings["phonemizer_backend"], settings["phonemizer_lang"])
        return "".join(backend.phonemize([text], separator=separator)).strip()


def _recipe(files: Files, settings: Settings) -> Pipeline:
    def split(text: str) -> list[str]:
        text = text.strip()
        spelled = _phonemize(text.lower(), settings) if text and settings["do_phonemize"] else text
        return [phoneme for phoneme in spelled.split(" ") if phoneme.strip()]

    vocab, unknown = read_vocab_json(files["vocab_file"]), settings.get("unk_token", "<unk>")
    model = vocab_model("WordLevel", vocab, unk_token=unknown, unk_id=vocab.get(unknown))
    return Pipeline(model, pre_tokenizers=(pre_tokenizer("Custom", function=split),))


class Wav2Vec2PhonemeCTCTokenizer(Wav2Vec2CTCTokenizer):  # type: ignore[misc]  # autotok finds its classes at run time
    """`phonemizer_lang` and `do_phonemize` are settings, and also keywords that hold for one call."""

    family = Family(
        _recipe,
        files=Wav2Vec2CTCTokenizer.family.files,
        special_tokens=Wav2Vec2CTCTokenizer.family.special_tokens,
        settings={
            "do_phonemize": True,
            "phonemizer_lang": "en-us",
            "phonemizer_backend": "espeak",
            "phone_delimiter_token": " ",
            "word_delimiter_token": None,
            "replace_word_delimiter_char": "",
            "spaces_between_special_tokens": True,
            "from_slow": True,
        },
    )

    def phonemize(self, text: str, phonemizer_lang: str | None = None) -> str:
        """The phonemes of a text, with the delimiters between them."""
        settings = {name: getattr(self, name) for name in self.family.settings}
        return _phonemize(text, settings | {"phonemizer_lang": phonemizer_lang or self.phonemizer_lang})

    @property
    def phone_delimiter_token_id(self) -> int:
        return int(self.convert_tokens_to_ids(_content(self.phone_delimiter_token)))

    def __call__(self, *texts: Any, **keywords: Any) -> BatchEncoding:
        return self._encode_with("__call__", texts, keywords)

    def encode_plus(self, *texts: Any, **keywords: Any) -> BatchEncoding:
        return self._encode_with("encode_plus", texts, keywords)

    def batch_encode_plus(self, *texts: Any, **keywords: Any) -> BatchEncoding:
        return self._encode_with("batch_encode_plus", texts, keywords)

    def decode(self, *arguments: Any, filter_word_delimiter_token: bool = True, **options: Any) -> Any:
        """Phonemes with spaces between them; with `output_char_offsets`, their frames too."""
        options.pop("spaces_between_special_tokens", None)
        if not filter_word_delimiter_token:
            options["replace_word_delimiter_char"] = _content(self.word_delimiter_token)
        return super().decode(*arguments, **options)

    def _encode_with(self, method: str, texts: tuple[Any, ...], keywords: dict[str, Any]) -> BatchEncoding:
        given = {name: keywords.pop(name, None) for name in ("phonemizer_lang", "do_phonemize")}
        tokenizer: Self = self
        if changes := {name: value for name, value in given.items() if value not in (None, getattr(self, name))}:
            tokenizer = copy.copy(self)
            tokenizer.update_settings(**changes)
        encoding: BatchEncoding = getattr(Wav2Vec2CTCTokenizer, method)(tokenizer, *texts, **keywords)
        return encoding
