"""RoFormer and CPM. Their tokenizer.json cannot hold the jieba step, so it is added to whichever file is read."""

import re

from autotok import BertTokenizer, PreTrainedTokenizer, PreTrainedTokenizerFast, XLNetTokenizer
from autotok.plugin import Pipeline, Settings, decoder, normalizer, pre_tokenizer, replace, require

_HAN = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\U00020000-\U0002a6df\U0002a700-\U0002b81f\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
)
_PLACEHOLDERS = {" ": "▂", "\n": "▃"}


def _jieba(text: str) -> list[str]:
    return list(require("rjieba", "Cutting Chinese text into words").cut(text, False))


def _whole_words(pipeline: Pipeline, _: Settings) -> Pipeline:
    """A word of the vocabulary stays whole; in any other, each Chinese character is a word."""

    def split(text: str) -> list[str]:
        known = pipeline.model.ids
        return [p for word in _jieba(text) for p in ([word] if word in known else _HAN.sub(r" \g<0> ", word).split())]

    unspaced = {"handle_chinese_chars": False}
    return pipeline._replace(
        normalizers=tuple(s | unspaced if s["type"] == "BertNormalizer" else s for s in pipeline.normalizers),
        pre_tokenizers=(pre_tokenizer("Custom", function=split),),
    )


def _spaced_words(pipeline: Pipeline, _: Settings) -> Pipeline:
    """Spaces part the words, so placeholders stand for the text's own spaces and line breaks."""
    table = str.maketrans(_PLACEHOLDERS)
    spacing = normalizer("Custom", function=lambda text: " ".join(word.translate(table) for word in _jieba(text)))
    restoring = [replace(placeholder, original) for original, placeholder in _PLACEHOLDERS.items()]
    return pipeline._replace(
        normalizers=(spacing, *pipeline.normalizers),
        decoders=(*pipeline.decoders, decoder("Fuse"), replace(" ", ""), *restoring),
    )


class RoFormerTokenizer(PreTrainedTokenizer):
    family = BertTokenizer.family.but(amend=_whole_words, rebuilt_by_transformers=False)
    model_input_names = BertTokenizer.model_input_names


class RoFormerTokenizerFast(PreTrainedTokenizerFast, RoFormerTokenizer): ...


class CpmTokenizer(XLNetTokenizer):  # type: ignore[misc]  # autotok finds its classes at run time
    family = XLNetTokenizer.family.but(amend=_spaced_words)
    padding_side = "right"


class CpmTokenizerFast(PreTrainedTokenizerFast, CpmTokenizer): ...
