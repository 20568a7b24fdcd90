"""Classes that folders saved by PaddleNLP name, and that have no model type of their own."""

from collections.abc import Collection

from autotok.core import edits
from autotok.core.compiled import Compiled
from autotok.families.byte_level import GPT2
from autotok.family.declaration import Family
from autotok.family.recipes import RankRecipe
from autotok.pipeline import patterns, stages
from autotok.tokenizer.attributes import known_token
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast


class GPTTokenizer(PreTrainedTokenizer):
    family = GPT2.but(special_tokens={"pad_token": "<|endoftext|>"}, settings={"eol_token": "Ċ"})
    eol_token: str

    @property
    def eol_token_id(self) -> int:
        return self.convert_tokens_to_ids(str(self.eol_token))


class GPTTokenizerFast(PreTrainedTokenizerFast, GPTTokenizer): ...


_NFC = (stages.normalizer("NFC"),)


class _RanksTokenizer(PreTrainedTokenizer):
    """Its special tokens are in no file: they follow the ranks, in an order that the class fixes."""

    model_input_names = ["input_ids", "attention_mask", "position_ids"]
    padding_side = "left"


def _marked(*names: str) -> tuple[str, ...]:
    return tuple(f"<|{name}|>" for name in names)


_RESERVED = [f"reserved_special_token_{number}" for number in range(251)]


class Llama3Tokenizer(_RanksTokenizer):
    family = Family(
        RankRecipe(patterns.LLAMA3, _NFC),
        files={"vocab_file": "tokenizer.model"},
        special_tokens={
            "bos_token": "<|begin_of_text|>",
            **dict.fromkeys(("eos_token", "pad_token"), "<|end_of_text|>"),
        },
        single="bos A",
        pair="bos A bos:1 B:1",
        settings={"add_bos_token": None, "add_eos_token": None},
        tokens_after_vocabulary=_marked(
            *("begin_of_text", "end_of_text", *_RESERVED[:4], "start_header_id", "end_header_id"),
            *(_RESERVED[4], "eot_id", *_RESERVED[5:]),
        ),
    )


class Llama3TokenizerFast(PreTrainedTokenizerFast, Llama3Tokenizer): ...


class QWenTokenizer(_RanksTokenizer):
    family = Family(
        RankRecipe(patterns.QWEN, _NFC),
        files={"vocab_file": "qwen.tiktoken"},
        tokens_after_vocabulary=_marked("endoftext", "im_start", "im_end", *(f"extra_{n}" for n in range(205))),
    )

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        """Its configs give two roles by id."""
        settings = dict(compiled.state.settings)
        ids = {role: settings.pop(f"{role}_id", None) for role in ("pad_token", "eos_token")}
        if settings == compiled.state.settings:
            return compiled
        roles = {role: known_token(self, id_) for role, id_ in ids.items() if isinstance(id_, int)}
        return edits.assign(edits.replace_settings(compiled, settings), roles)


class QWenTokenizerFast(PreTrainedTokenizerFast, QWenTokenizer): ...
