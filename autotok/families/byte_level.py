"""GPT-2 and its relatives: byte-level BPE over vocab.json and merges.txt."""

from typing import Any

from autotok.pipeline import patterns, stages
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokenizer.family import Family
from autotok.tokenizer.recipes import ByteLevelRecipe
from autotok.tokens import AddedToken

BYTE_LEVEL = Family(
    ByteLevelRecipe(),
    files={"vocab_file": "vocab.json", "merges_file": "merges.txt"},
    settings={"add_prefix_space": False},
)
GPT2 = BYTE_LEVEL.but(
    special_tokens=dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>"),
    settings={"add_bos_token": None, "add_eos_token": None},
    space_before_words=True,
)
FAIRSEQ_TOKENS: dict[str, str | AddedToken] = {
    **dict.fromkeys(("bos_token", "cls_token"), "<s>"),
    **dict.fromkeys(("eos_token", "sep_token"), "</s>"),
    "unk_token": "<unk>",
    "pad_token": "<pad>",
    "mask_token": AddedToken("<mask>", lstrip=True),
}
ROBERTA = BYTE_LEVEL.but(
    recipe=ByteLevelRecipe(trim_offsets=True),
    special_tokens=FAIRSEQ_TOKENS,
    single="cls A sep",
    pair="cls A sep sep B sep",
    settings={"trim_offsets": None},
    space_before_words=True,
)


class GPT2Tokenizer(PreTrainedTokenizer):
    family = GPT2.but(bos_before_both_texts=False, rebuilt_by_transformers=True)


class GPT2TokenizerFast(PreTrainedTokenizerFast, GPT2Tokenizer): ...


class GPTNeoXTokenizerFast(PreTrainedTokenizerFast):
    family = GPT2


class BloomTokenizerFast(PreTrainedTokenizerFast):
    family = Family(
        special_tokens={"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"},
        space_before_words=True,
    )


class RobertaTokenizer(PreTrainedTokenizer):
    family = ROBERTA.but(rebuilt_by_transformers=True)


class RobertaTokenizerFast(PreTrainedTokenizerFast, RobertaTokenizer): ...


class BartTokenizer(RobertaTokenizer): ...


class BartTokenizerFast(PreTrainedTokenizerFast, BartTokenizer): ...


class BlenderbotTokenizer(PreTrainedTokenizer):
    """Its model takes one text, so the second of a pair is dropped, as in transformers."""

    family = ROBERTA.but(single="A eos", pair="A eos", settings={"add_prefix_space": True, "eol_token": "Ċ"})

    def __init__(self, *files: Any, add_prefix: bool | None = None, **settings: Any) -> None:
        """`add_prefix` is PaddleNLP's name for `add_prefix_space`."""
        super().__init__(*files, **settings | ({} if add_prefix is None else {"add_prefix_space": add_prefix}))
        self.init_kwargs.pop("add_prefix", None)

    @property
    def add_prefix(self) -> bool:
        return bool(self.add_prefix_space)

    @property
    def eol_token_id(self) -> int:
        return self.convert_tokens_to_ids(str(self.eol_token))


class BlenderbotTokenizerFast(PreTrainedTokenizerFast, BlenderbotTokenizer): ...


class Qwen2Tokenizer(PreTrainedTokenizer):
    family = BYTE_LEVEL.but(
        recipe=ByteLevelRecipe(patterns.QWEN, (stages.normalizer("NFC"),)),
        special_tokens=dict.fromkeys(("eos_token", "unk_token", "pad_token"), "<|endoftext|>"),
        rebuilt_by_transformers=True,
    )


class Qwen2TokenizerFast(PreTrainedTokenizerFast, Qwen2Tokenizer): ...
