"""RoFormer, CPM and CPM-Ant. A tokenizer.json cannot hold the jieba step, so it is added to whichever file is read."""

import re

from autotok import BertTokenizer, PreTrainedTokenizer, PreTrainedTokenizerFast, XLNetTokenizer
from autotok.errors import FormatError
from autotok.plugin import (
    Family,
    Files,
    Pipeline,
    Settings,
    custom_model,
    decoder,
    normalizer,
    pre_tokenizer,
    replace,
    require,
)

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


_LONGEST_WORD = 200


def _ant(files: Files, settings: Settings) -> Pipeline:
    source, unknown = files["vocab_file"], settings.get("unk_token", "<unk>")
    vocab = {token: token_id for token_id, token in enumerate(source.lines())}
    for character, name in ((" ", "space_token"), ("\n", "line_token")):
        if not isinstance(settings[name], str) or settings[name] not in vocab:
            raise FormatError(source.name, f"it lacks the {name} {settings[name]!r:.60}", "Correct that setting.")
        vocab[character] = vocab.pop(settings[name])

    def longest_first(word: str) -> list[str]:
        if len(word) > _LONGEST_WORD:
            return [unknown]
        tokens = []
        while word:
            end = next((end for end in range(len(word), 1, -1) if word[:end] in vocab), 1)
            tokens.append(word[:end])
            word = word[end:]
        return tokens

    unshown = filter(None, map(settings.get, ("bos_token", "eos_token", "pad_token")))
    return Pipeline(
        custom_model(vocab, longest_first, unknown, str),
        pre_tokenizers=(pre_tokenizer("Custom", function=_jieba),),
        decoders=(*(replace(token, "") for token in unshown), decoder("Fuse")),
    )


class CpmAntTokenizer(PreTrainedTokenizer):
    """Decoding never shows the bos, eos and pad tokens."""

    family = Family(
        _ant,
        files={"vocab_file": "vocab.txt"},
        special_tokens={"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "unk_token": "<unk>"},
        single="bos A",
        pair="bos A bos:1 B:1",
        settings={"bod_token": "<d>", "eod_token": "</d>", "line_token": "</n>", "space_token": "</_>"},
    )
    padding_side = "left"

    bod_token: str
    eod_token: str

    @property
    def bod_token_id(self) -> int:
        """The id that begins a document."""
        return self.convert_tokens_to_ids(self.bod_token)

    @property
    def eod_token_id(self) -> int:
        """The id that ends a document."""
        return self.convert_tokens_to_ids(self.eod_token)

    @property
    def newline_id(self) -> int:
        """The id of a line break."""
        return self.convert_tokens_to_ids("\n")
