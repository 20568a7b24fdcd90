"""ALBERT and its relatives, which clean the text up before SentencePiece sees it."""

from autotok import cache
from autotok.families.sentencepiece import LIKE_BERT, SentencePieceTokenizer, unless_configured
from autotok.family.recipes import Files, Settings
from autotok.files.source import Source
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel, parse_proto
from autotok.tokenizer.base import PreTrainedTokenizerFast
from autotok.tokens import AddedToken

_COMMA_PENALTY = 100  # far more than any other way to cut a piece costs


def _cleaned(files: Files, settings: Settings) -> Pipeline:
    """Fold doubled quotes, and drop accents and case as the settings say. SentencePiece collapses the spaces."""
    pipeline = read_sentencepiece(files["vocab_file"])
    names = [] if settings["keep_accents"] else ["NFKD", "StripAccents", *["NFC"] * _joins_hangul(pipeline)]
    names += ["Lowercase"] if settings["do_lower_case"] else []
    quotes = stages.replace("``", '"'), stages.replace("''", '"')
    return pipeline._replace(normalizers=(*quotes, *map(stages.normalizer, names)))


def _joins_hangul(pipeline: Pipeline) -> bool:
    """NFKD takes syllables apart. SentencePiece joins them again, which tokenizers fails to do with the same rules."""
    model = pipeline.model
    assert isinstance(model, SentencePieceModel)
    return "\uac00" in model.processor(model.facts["prefix"]).normalize("\u1100\u1161")


def _albert(files: Files, settings: Settings) -> Pipeline:
    """The clean-up, and a model that parts a comma from the digit before it."""
    source = files["vocab_file"]
    pipeline = _cleaned(files, settings)
    data = cache.remember("parted-commas", source.digest, lambda: _with_commas_parted(source.data))
    return pipeline._replace(model=read_sentencepiece(Source(source.name, data)).model) if data else pipeline


def _with_commas_parted(data: bytes) -> bytes:
    """The model with a prohibitive score for pieces such as "19,", or nothing if it has none."""
    proto = parse_proto(data)
    joined = [piece for piece in proto.pieces if piece.piece.endswith(",") and piece.piece[-2:-1].isdigit()]
    for piece in joined:
        piece.score -= _COMMA_PENALTY
    return bytes(proto.SerializeToString()) if joined else b""


def _deberta(files: Files, settings: Settings) -> Pipeline:
    splitters = ("WhitespaceSplit", "Punctuation") if settings["split_by_punct"] else ()
    return read_sentencepiece(files["vocab_file"])._replace(pre_tokenizers=tuple(map(stages.pre_tokenizer, splitters)))


# transformers saves its default for do_lower_case even beside a tokenizer.json that differs.
_CLEANING = LIKE_BERT.but(sentencepiece_role="vocab_file", recipe_only=("do_lower_case",))
_CASED = _CLEANING.but(
    recipe=_albert,
    settings={"do_lower_case": False, "keep_accents": True, "remove_space": True},
)
_ENDS = {"bos_token": "[CLS]", "eos_token": "[SEP]"}
_BRACKETED = {**_ENDS, "unk_token": "[UNK]", "pad_token": "[PAD]"}


class _CleaningTokenizer(SentencePieceTokenizer):
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]


class AlbertTokenizer(_CleaningTokenizer):
    family = _CASED.but(special_tokens=_ENDS, settings={"do_lower_case": True, "keep_accents": False})


class AlbertTokenizerFast(PreTrainedTokenizerFast, AlbertTokenizer): ...


class FNetTokenizer(_CleaningTokenizer):
    family = _CASED
    model_input_names = ["input_ids", "token_type_ids"]


class FNetTokenizerFast(PreTrainedTokenizerFast, FNetTokenizer): ...


class RemBertTokenizer(_CleaningTokenizer):
    family = _CASED.but(recipe=_cleaned, files={"vocab_file": "sentencepiece.model"}, special_tokens=_BRACKETED)


class RemBertTokenizerFast(PreTrainedTokenizerFast, RemBertTokenizer): ...


class XLNetTokenizer(_CleaningTokenizer):
    family = _CASED.but(
        special_tokens={
            "bos_token": "<s>",
            "eos_token": "</s>",
            "sep_token": "<sep>",
            "cls_token": "<cls>",
            "mask_token": AddedToken("<mask>", lstrip=True),
        },
        additional_special_tokens=unless_configured("<eop>", "<eod>"),
        single="A sep cls:2",
        pair="A sep B:1 sep:1 cls:2",
        settings={"keep_accents": False},
    )
    padding_side = "left"
    pad_token_type_id = 3


class XLNetTokenizerFast(PreTrainedTokenizerFast, XLNetTokenizer): ...


class DebertaV2Tokenizer(_CleaningTokenizer):
    family = _CLEANING.but(
        recipe=_deberta,
        files={"vocab_file": "spm.model"},
        special_tokens={**_BRACKETED, "mask_token": "[MASK]"},
        settings={"do_lower_case": False, "split_by_punct": False},
    )


class DebertaV2TokenizerFast(PreTrainedTokenizerFast, DebertaV2Tokenizer): ...
