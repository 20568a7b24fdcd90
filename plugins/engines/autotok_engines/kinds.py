"""The kinds of pipeline that a library can be admitted for. A kind is an exact sequence of stages before a model."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from autotok.pipeline import patterns
from autotok.pipeline.bytes import ALPHABET, BYTE_TOKENS
from autotok.plugin import EngineDeclinedError, Model, Pipeline, Stage, normalizer, pre_tokenizer, replace, split

BYTE_LEVEL, BYTE_FALLBACK, WORDPIECE, UNIGRAM = "byte-level BPE", "BPE with byte fallback", "WordPiece", "Unigram"


class Kind(NamedTuple):
    model: str
    normalizers: tuple[Stage, ...]
    pre_tokenizers: tuple[Stage, ...]


def _bytes(*splits: str, nfc: bool = False) -> Kind:
    last = pre_tokenizer("ByteLevel", add_prefix_space=False, use_regex=not splits)
    return Kind(BYTE_LEVEL, (normalizer("NFC"),) * nfc, (*map(split, splits), last))


def _bert(lowercase: bool) -> Kind:
    return Kind(WORDPIECE, (normalizer("BertNormalizer", lowercase=lowercase),), (pre_tokenizer("BertPreTokenizer"),))


_MARK_SPACES = replace(" ", "▁")
_AT_SPACES = pre_tokenizer("Split", pattern={"String": " "}, behavior="MergedWithPrevious")
_NMT_NFKC = normalizer("Precompiled", precompiled_charsmap="ce10d747170c5e10")  # SentencePiece's default map, by digest

KINDS = {
    "GPT-2": _bytes(),
    "Llama 3": _bytes(patterns.LLAMA3),
    "Qwen": _bytes(patterns.QWEN, nfc=True),
    "Qwen 3.5": _bytes(patterns.QWEN3_5, nfc=True),
    "o200k": _bytes(patterns.O200K),
    "Tekken": _bytes(patterns.TEKKEN),
    "DeepSeek V3": _bytes(*patterns.DEEPSEEK_3),
    "Llama 2": Kind(BYTE_FALLBACK, (normalizer("Prepend", prepend="▁"), _MARK_SPACES), ()),
    "Mistral": Kind(BYTE_FALLBACK, (), (pre_tokenizer("Metaspace", prepend_scheme="first", split=False),)),
    "Gemma": Kind(BYTE_FALLBACK, (_MARK_SPACES,), (_AT_SPACES,)),
    "BERT cased": _bert(False),
    "BERT uncased": _bert(True),
    "XLM-R": Kind(UNIGRAM, (_NMT_NFKC,), (pre_tokenizer("WhitespaceSplit"), pre_tokenizer("Metaspace"))),
}


def kind_of(pipeline: Pipeline) -> str:
    """The name of the pipeline's kind. Raises `EngineDeclinedError` if it is of none."""
    stages = _comparable((*pipeline.normalizers, *pipeline.pre_tokenizers))
    for name, kind in KINDS.items():
        if stages == _comparable((*kind.normalizers, *kind.pre_tokenizers)):
            if not _is_usual(pipeline.model, kind.model):
                raise EngineDeclinedError(f"the stages are those of {name}, but the model is not a usual {kind.model}")
            return name
    raise EngineDeclinedError("it has not been tested on these normalizers and pre-tokenizers")


def _comparable(stages: Iterable[Stage]) -> list[Stage]:
    def value_of(field: str, value: object) -> object:
        is_long = field == "precompiled_charsmap" and len(str(value)) > 16
        return hashlib.sha256(str(value).encode()).hexdigest()[:16] if is_long else value

    return [{field: value_of(field, v) for field, v in stage.items() if field != "trim_offsets"} for stage in stages]


def _is_usual(model: Model, wanted: str) -> bool:
    """Ids without gaps, the options that were tested, and a token for whatever the text may hold."""
    options = model.options

    def has(tokens: Iterable[str]) -> bool:
        return all(model.id_of(token) is not None for token in tokens)

    if model.kind != (wanted if wanted in (WORDPIECE, UNIGRAM) else "BPE") or model.size != model.end:
        return False
    if wanted == WORDPIECE:
        usual = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
        return usual.items() <= options.items() and has(["[UNK]"])
    if wanted == UNIGRAM:
        return options["unk_id"] is not None and not options["byte_fallback"] and has("▁")
    if options["dropout"] or options["continuing_subword_prefix"] or options["end_of_word_suffix"]:
        return False
    if wanted == BYTE_LEVEL:
        return not options["byte_fallback"] and has(ALPHABET)
    return options["byte_fallback"] and not options["ignore_merges"] and has([*BYTE_TOKENS, "▁"])
