"""FastSpeech2Conformer, which reads English aloud from the phonemes that g2p_en finds."""

import re
from functools import cache
from typing import Any

from autotok import PreTrainedTokenizer
from autotok.plugin import Family, Files, Pipeline, Settings, custom_model, read_vocab_json, require

_PLAINER = str.maketrans({";": ",", ":": ",", "-": " ", "&": "and", **dict.fromkeys('()[]<>"')})


@cache
def _pronouncer() -> Any:
    return require("g2p_en", "FastSpeech2Conformer", "g2p-en").G2p()


def _recipe(files: Files, settings: Settings) -> Pipeline:
    unspaced, end = settings["should_strip_spaces"], list(filter(None, [settings.get("eos_token")]))

    def phonemes(text: str) -> list[str]:
        return [phoneme for phoneme in _pronouncer()(text) if phoneme != " " or not unspaced] + end

    return Pipeline(custom_model(read_vocab_json(files["vocab_file"]), phonemes, settings.get("unk_token")))


class FastSpeech2ConformerTokenizer(PreTrainedTokenizer):
    """The end token belongs to the phonemes, so `add_special_tokens=False` keeps it. Decoding gives phonemes."""

    family = Family(
        _recipe,
        files={"vocab_file": "vocab.json"},
        special_tokens={
            **dict.fromkeys(("bos_token", "eos_token"), "<sos/eos>"),
            "pad_token": "<blank>",
            "unk_token": "<unk>",
        },
        settings={"should_strip_spaces": False, "from_slow": True},
    )

    def prepare_for_tokenization(
        self, text: str, is_split_into_words: bool = False, **keywords: Any
    ) -> tuple[str, dict[str, Any]]:
        """The text in capitals, with plain punctuation and no brackets."""
        return re.sub(r"\s+", " ", text.translate(_PLAINER)).upper(), keywords
