"""Classes of transformers that autotok does not have. A folder that names one is refused, and never guessed at."""

from typing import Any, ClassVar, Self

from autotok.errors import UnknownTokenizerError
from autotok.tokenizer.base import PreTrainedTokenizer

_USE_TRANSFORMERS = "Load the folder with transformers 4.57, or register a class of your own for it."
_DROPPED = f"transformers deprecated it, and version 5 dropped it. {_USE_TRANSFORMERS}"


class _Refused(PreTrainedTokenizer):
    refusal: ClassVar[str]  # why, and what to do instead

    def __new__(cls, *files: Any, **settings: Any) -> Self:
        raise UnknownTokenizerError(f"autotok does not have {cls.__name__}: {cls.refusal}")


class ErnieMTokenizer(_Refused):
    refusal = _DROPPED


class GPTSanJapaneseTokenizer(_Refused):
    refusal = _DROPPED


class JukeboxTokenizer(_Refused):
    refusal = _DROPPED


class Pop2PianoTokenizer(_Refused):
    refusal = f"it takes MIDI notes, not text. {_USE_TRANSFORMERS}"


class TFBertTokenizer(_Refused):
    refusal = "it is a Keras layer. Pass tokenizer_type='bert' for the same ids."


class TFGPT2Tokenizer(_Refused):
    refusal = "it is a Keras layer. Pass tokenizer_type='gpt2' for the same ids."


class Wav2Vec2Tokenizer(_Refused):
    refusal = "its call takes raw audio. Pass tokenizer_type='wav2vec2' to encode text and to decode."
