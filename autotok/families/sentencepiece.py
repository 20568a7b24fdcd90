"""Families over a SentencePiece model, which differ in their special tokens and in how they number the pieces."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from autotok.core.compiled import Compiled
from autotok.errors import AutotokWarning, ConfigError, FormatError, InputError
from autotok.families.byte_level import FAIRSEQ_TOKENS
from autotok.family.declaration import Family
from autotok.family.recipes import Files, SentencePieceRecipe, Settings
from autotok.files.source import Source
from autotok.pipeline import patterns
from autotok.pipeline.sentencepiece import IdLayout, load_processor
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokens import AddedToken, as_token

FAIRSEQ_IDS = IdLayout(head=("<s>", "<pad>", "</s>", "<unk>"), skip=3)
END_TOKENS = {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
SEGMENT_TOKENS: dict[str, str | AddedToken] = {
    "sep_token": "[SEP]",
    "cls_token": "[CLS]",
    "mask_token": AddedToken("[MASK]", lstrip=True),
}

SPIECE = Family(SentencePieceRecipe(), files={"vocab_file": "spiece.model"})
LIKE_BERT = SPIECE.but(
    special_tokens={"unk_token": "<unk>", "pad_token": "<pad>", **SEGMENT_TOKENS},
    single="cls A sep",
    pair="cls A sep B:1 sep:1",
)
FAIRSEQ = Family(
    SentencePieceRecipe(FAIRSEQ_IDS._replace(tail=("<mask>",))),
    files={"vocab_file": "sentencepiece.bpe.model"},
    special_tokens=FAIRSEQ_TOKENS,
    single="cls A sep",
    pair="cls A sep sep B sep",
)
LLAMA = Family(
    SentencePieceRecipe(),
    files={"vocab_file": "tokenizer.model"},
    special_tokens={"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"},
    single="bos A",
    pair="bos A bos:1 B:1",
    settings={"add_bos_token": None, "add_eos_token": None},
)


def unless_configured(*tokens: str) -> Callable[[Settings], Sequence[str]]:
    """Additional special tokens that a config's own list replaces."""
    return lambda settings: () if "additional_special_tokens" in settings else tokens


def listed_ids(vocab: Mapping[str, int], source: Source, settings: Settings) -> IdLayout:
    """The layout where a file of its own numbers the pieces."""
    for unknown in ("<unk>", settings.get("unk_token")):
        if unknown in vocab:
            return IdLayout(vocab=vocab, unknown=unknown)
    raise FormatError(source.name, "the vocabulary has no unknown token", "Add <unk>, or name another as unk_token.")


class SentencePieceTokenizer(PreTrainedTokenizer):
    """What these families offer beyond the base class."""

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        options = compiled.settings.get("sp_model_kwargs")
        if isinstance(options, dict) and options.get("enable_sampling"):
            message = "sp_model_kwargs asks for sampling, but autotok always gives the best split. Remove the option."
            if "sp_model_kwargs" in given:
                raise InputError(message)
            compiled.parts.get("sampling", (), lambda: warnings.warn(message, AutotokWarning, stacklevel=2))
        return compiled

    @property
    def sp_model(self) -> Any:
        """The SentencePiece model by itself. Its ids are the file's, which many families renumber."""
        compiled = self._compiled
        role = compiled.family.sentencepiece_file_role or "vocab_file"
        if (source := compiled.state.files.get(role)) is None:
            raise AttributeError(f"There is no sp_model, as {compiled.family.files[role]} was not among the files.")
        return compiled.parts.get("sp_model", (source,), lambda: load_processor(source.raw))


class LlamaTokenizer(SentencePieceTokenizer):
    family = LLAMA.but(settings={"legacy": True, "add_prefix_space": None}, rank_pattern=patterns.LLAMA3)
    padding_side = "left"


class LlamaTokenizerFast(PreTrainedTokenizerFast, LlamaTokenizer): ...


class GemmaTokenizer(SentencePieceTokenizer):
    family = LLAMA.but(special_tokens={"bos_token": "<bos>", "eos_token": "<eos>", "pad_token": "<pad>"})
    padding_side = "left"


class GemmaTokenizerFast(PreTrainedTokenizerFast, GemmaTokenizer): ...


def sentinels(settings: Settings) -> list[str]:
    return [f"<extra_id_{number}>" for number in range(settings["extra_ids"] or 0)]


class T5Tokenizer(SentencePieceTokenizer):
    family = SPIECE.but(
        recipe=SentencePieceRecipe(lambda _, settings: IdLayout(tail=tuple(reversed(sentinels(settings))))),
        special_tokens=END_TOKENS,
        additional_special_tokens=sentinels,
        single="A eos",
        pair="A eos B eos",
        settings={"extra_ids": 100, "legacy": True, "add_prefix_space": None},
    )

    def get_sentinel_tokens(self) -> list[str]:
        return [token for token in self.additional_special_tokens if token.startswith("<extra_id_")]

    def get_sentinel_token_ids(self) -> list[int]:
        return self.convert_tokens_to_ids(self.get_sentinel_tokens())


class T5TokenizerFast(PreTrainedTokenizerFast, T5Tokenizer): ...


class MT5Tokenizer(T5Tokenizer): ...


class MT5TokenizerFast(PreTrainedTokenizerFast, MT5Tokenizer): ...


def checked_offset(settings: Settings, class_name: str) -> int:
    """The setting `offset`, which moves all ids up."""
    offset = settings["offset"]
    if type(offset) is not int or not 0 <= offset <= 100_000:
        cause = f"offset: expected a whole number up to 100,000, found {offset!r:.60}"
        raise ConfigError(f"the settings of {class_name}", cause, "Correct the value or remove it.")
    return offset


def _pegasus_reserved(settings: Settings) -> list[str]:
    """The `offset` tokens between </s> and the pieces: two masks, then fillers."""
    offset = checked_offset(settings, "PegasusTokenizer")
    masks = [settings.get("mask_token_sent") or "<mask_1>", settings.get("mask_token") or "<mask_2>"]
    return [*(as_token(mask).content for mask in masks), *(f"<unk_{n}>" for n in range(2, offset))][:offset]


def _pegasus_additional(settings: Settings) -> list[str]:
    reserved = _pegasus_reserved({**settings, "offset": 103} if settings["offset"] is None else settings)
    return reserved[:1] + reserved[2:]


class PegasusTokenizer(SentencePieceTokenizer):
    family = SPIECE.but(
        recipe=SentencePieceRecipe(lambda _, settings: IdLayout(("<pad>", "</s>", *_pegasus_reserved(settings)), 2)),
        special_tokens={**END_TOKENS, "mask_token": "<mask_2>"},
        additional_special_tokens=_pegasus_additional,
        single="A eos",
        pair="A B eos",
        settings={"offset": 103, "mask_token_sent": "<mask_1>"},
    )


class PegasusTokenizerFast(PreTrainedTokenizerFast, PegasusTokenizer): ...


class ReformerTokenizer(SentencePieceTokenizer):
    family = SPIECE.but(special_tokens={"eos_token": "</s>", "unk_token": "<unk>"})


class ReformerTokenizerFast(PreTrainedTokenizerFast, ReformerTokenizer): ...


class BertGenerationTokenizer(SentencePieceTokenizer):
    family = SPIECE.but(special_tokens={**END_TOKENS, "bos_token": "<s>", "sep_token": "<::::>"})


class BigBirdTokenizer(SentencePieceTokenizer):
    family = LIKE_BERT.but(special_tokens={"bos_token": "<s>", "eos_token": "</s>"})


class BigBirdTokenizerFast(PreTrainedTokenizerFast, BigBirdTokenizer): ...


class XLMRobertaTokenizer(SentencePieceTokenizer):
    family = FAIRSEQ


class XLMRobertaTokenizerFast(PreTrainedTokenizerFast, XLMRobertaTokenizer): ...


class BarthezTokenizer(SentencePieceTokenizer):
    family = FAIRSEQ.but(recipe=SentencePieceRecipe())


class BarthezTokenizerFast(PreTrainedTokenizerFast, BarthezTokenizer): ...


class CamembertTokenizer(SentencePieceTokenizer):
    family = FAIRSEQ.but(
        recipe=SentencePieceRecipe(
            IdLayout(head=("<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED"), skip=1, tail=("<mask>",))
        ),
        additional_special_tokens=unless_configured("<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"),
    )


class CamembertTokenizerFast(PreTrainedTokenizerFast, CamembertTokenizer): ...


def _bartpho_ids(files: Files, settings: Settings) -> IdLayout:
    """Of the multilingual model's pieces, only those in dict.txt have an id."""
    source = files["monolingual_vocab_file"]
    pieces = [fields[0] for fields in map(str.split, source.lines()) if fields]
    tokens = dict.fromkeys([*FAIRSEQ_IDS.head, *pieces, "<mask>"])
    return listed_ids({token: token_id for token_id, token in enumerate(tokens)}, source, settings)


class BartphoTokenizer(SentencePieceTokenizer):
    family = FAIRSEQ.but(
        recipe=SentencePieceRecipe(_bartpho_ids), files={**FAIRSEQ.files, "monolingual_vocab_file": "dict.txt"}
    )


_MADE_UP_WORDS = tuple(f"<madeupword{number}>" for number in range(7))


class XGLMTokenizer(SentencePieceTokenizer):
    family = Family(
        SentencePieceRecipe(FAIRSEQ_IDS._replace(tail=_MADE_UP_WORDS)),
        files=FAIRSEQ.files,
        special_tokens={role: token for role, token in FAIRSEQ_TOKENS.items() if role != "mask_token"},
        additional_special_tokens=lambda _: _MADE_UP_WORDS,
        single="sep A",
        pair="sep A sep sep B",
    )


class XGLMTokenizerFast(PreTrainedTokenizerFast, XGLMTokenizer): ...


_PROPHETNET_HEAD = ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", *(f"[unused{number}]" for number in range(10)))


class XLMProphetNetTokenizer(SentencePieceTokenizer):
    family = Family(
        SentencePieceRecipe(IdLayout(head=_PROPHETNET_HEAD, skip=3, unknown="[UNK]")),
        files={"vocab_file": "prophetnet.tokenizer"},
        special_tokens={
            **dict.fromkeys(("bos_token", "eos_token", "sep_token"), "[SEP]"),
            **{f"{role}_token": f"[{role.upper()}]" for role in ("unk", "pad", "cls", "mask")},
        },
        single="A sep",
        pair="A sep B sep",
    )
