"""Families over a SentencePiece model."""

from autotok.families.byte_level import FAIRSEQ_TOKENS
from autotok.pipeline.sentencepiece import IdLayout
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokenizer.family import Family
from autotok.tokenizer.recipes import SentencePieceRecipe, Settings

FAIRSEQ_IDS = IdLayout(head=("<s>", "<pad>", "</s>", "<unk>"), skip=3)

LLAMA = Family(
    SentencePieceRecipe(),
    files={"vocab_file": "tokenizer.model"},
    special_tokens={"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"},
    single="bos A",
    pair="bos A bos:1 B:1",
    settings={"add_bos_token": None, "add_eos_token": None},
)


class LlamaTokenizer(PreTrainedTokenizer):
    family = LLAMA.but(settings={"legacy": True, "add_prefix_space": None})
    padding_side = "left"


class LlamaTokenizerFast(PreTrainedTokenizerFast, LlamaTokenizer): ...


class GemmaTokenizer(PreTrainedTokenizer):
    family = LLAMA.but(special_tokens={"bos_token": "<bos>", "eos_token": "<eos>", "pad_token": "<pad>"})
    padding_side = "left"


class GemmaTokenizerFast(PreTrainedTokenizerFast, GemmaTokenizer): ...


def _sentinels(settings: Settings) -> list[str]:
    return [f"<extra_id_{number}>" for number in range(settings["extra_ids"] or 0)]


class T5Tokenizer(PreTrainedTokenizer):
    family = Family(
        SentencePieceRecipe(lambda _, settings: IdLayout(tail=tuple(reversed(_sentinels(settings))))),
        files={"vocab_file": "spiece.model"},
        special_tokens={"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"},
        additional_special_tokens=_sentinels,
        single="A eos",
        pair="A eos B eos",
        settings={"extra_ids": 100, "legacy": True, "add_prefix_space": None},
    )

    def get_sentinel_tokens(self) -> list[str]:
        return [token for token in self.additional_special_tokens if token.startswith("<extra_id_")]

    def get_sentinel_token_ids(self) -> list[int]:
        return self.convert_tokens_to_ids(self.get_sentinel_tokens())


class T5TokenizerFast(PreTrainedTokenizerFast, T5Tokenizer): ...


class XLMRobertaTokenizer(PreTrainedTokenizer):
    family = Family(
        SentencePieceRecipe(FAIRSEQ_IDS._replace(tail=("<mask>",))),
        files={"vocab_file": "sentencepiece.bpe.model"},
        special_tokens=FAIRSEQ_TOKENS,
        single="cls A sep",
        pair="cls A sep sep B sep",
    )


class XLMRobertaTokenizerFast(PreTrainedTokenizerFast, XLMRobertaTokenizer): ...
