"""Transformer-XL: whole words, spelled as in WikiText-103."""

import re

from autotok import PreTrainedTokenizer
from autotok.errors import FormatError, TokenizerNotFoundError
from autotok.plugin import Family, Files, Pipeline, Settings, normalizer, pre_tokenizer, read_plain_pickle, vocab_model
from autotok_moses import moses

_INSIDE_NUMBER = re.compile(r"(?<=\d)[,.](?=\d)")
_EXPORT_IT = "Write its words, one on each line, to vocab.txt."


def _vocabulary(files: Files, where: str) -> list[str]:
    if "vocab_file" in files:  # a count may follow the word
        return list(dict.fromkeys(word for line in files["vocab_file"].lines() for word in line.split()[:1]))
    if "pretrained_vocab_file" not in files:
        raise TokenizerNotFoundError(where, "it needs vocab.txt or vocab.pkl; vocab.bin is not read", _EXPORT_IT)
    source = files["pretrained_vocab_file"]
    match read_plain_pickle(source, skip_objects=True):
        case {"idx2sym": list(words)} if all(isinstance(word, str) for word in words):
            return words
    raise FormatError(source.name, "the pickle holds no list of words under idx2sym", _EXPORT_IT)


def _recipe(files: Files, settings: Settings) -> Pipeline:
    vocab = {word: index for index, word in enumerate(_vocabulary(files, TransfoXLTokenizer.__name__))}
    language, kept = settings["language"], settings["never_split"] or ()
    protected = list(map(re.escape, kept or ["<unk>", "<eos>", "<formula>"]))

    def split(text: str) -> list[str]:
        if settings["delimiter"] == "":
            return list(text.strip())
        text = moses.plain_punctuation(text.strip(), language)
        words = moses.words(text, language, aggressive_dash_splits=True, protected_patterns=protected)
        return _INSIDE_NUMBER.sub(r" @\g<0>@ ", " ".join(words)).split()

    def join(words: list[str]) -> str:
        return moses.joined(words, language).replace(" @,@ ", ",").replace(" @.@ ", ".")

    unknown = "<UNK>" if "<UNK>" in vocab else "<unk>"
    return Pipeline(
        vocab_model("WordLevel", vocab, unk_token=unknown, unk_id=vocab.get(unknown)),
        (normalizer("Lowercase"),) if settings["lower_case"] else (),
        (pre_tokenizer("Custom", function=split),),
        (moses.word_decoder("{} ".format, join),),
    )


class TransfoXLTokenizer(PreTrainedTokenizer):
    family = Family(
        _recipe,
        files={"vocab_file": "vocab.txt", "pretrained_vocab_file": "vocab.pkl"},
        optional_files=("vocab_file", "pretrained_vocab_file"),
        special_tokens={"unk_token": "<unk>", "eos_token": "<eos>"},
        additional_special_tokens=lambda settings: [] if "additional_special_tokens" in settings else ["<formula>"],
        settings={"language": "en", "lower_case": False, "delimiter": None, "never_split": None, "from_slow": True},
    )
    model_input_names = ["input_ids"]
