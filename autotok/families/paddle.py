"""Classes that folders saved by PaddleNLP name, and that have no model type of their own."""

from collections.abc import Sequence
from typing import ClassVar

from autotok.families.byte_level import GPT2
from autotok.formats.rank_file import rank_pipeline, read_ranks
from autotok.pipeline import patterns, stages
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokenizer.family import Family
from autotok.tokenizer.recipes import Files, Recipe, Settings
from autotok.tokens import AddedToken, as_token


class GPTTokenizer(PreTrainedTokenizer):
    family = GPT2.but(special_tokens={"pad_token": "<|endoftext|>"}, settings={"eol_token": "Ċ"})

    @property
    def eol_token_id(self) -> int:
        return self.convert_tokens_to_ids(str(self.eol_token))


class GPTTokenizerFast(PreTrainedTokenizerFast, GPTTokenizer): ...


def _ranks(pattern: str) -> Recipe:
    def recipe(files: Files, settings: Settings) -> Pipeline:
        source = files["vocab_file"]
        pipeline = rank_pipeline(read_ranks(source), source.name, settings.get("pat_str") or pattern, None)
        return pipeline._replace(normalizers=(stages.normalizer("NFC"),), added_tokens={}, special_tokens={})

    return recipe


class _RanksTokenizer(PreTrainedTokenizer):
    """Its special tokens are in no file: they follow the ranks, in an order that the class fixes."""

    _after_the_ranks: ClassVar[Sequence[str]]
    model_input_names = ["input_ids", "attention_mask", "position_ids"]
    padding_side = "left"

    def _start(self) -> None:
        declared = self._memo["declared"]
        listed = {int(id_): as_token(token) for id_, token in declared.decoder.items()}
        named = {token.content for token in listed.values()}
        numbered = enumerate((f"<|{name}|>" for name in self._after_the_ranks), self._pipeline.model.end)
        fixed = {id_: AddedToken(name, special=True) for id_, name in numbered if name not in named}
        if not self._pipeline.added_tokens:  # a tokenizer.json lists them itself
            self._memo["declared"] = declared._replace(decoder=fixed | listed)
        super()._start()


_RESERVED = [f"reserved_special_token_{number}" for number in range(251)]


class Llama3Tokenizer(_RanksTokenizer):
    family = Family(
        _ranks(patterns.LLAMA3),
        files={"vocab_file": "tokenizer.model"},
        special_tokens={
            "bos_token": "<|begin_of_text|>",
            **dict.fromkeys(("eos_token", "pad_token"), "<|end_of_text|>"),
        },
        single="bos A",
        pair="bos A bos:1 B:1",
        settings={"add_bos_token": None, "add_eos_token": None},
    )
    _after_the_ranks = (
        *("begin_of_text", "end_of_text", *_RESERVED[:4], "start_header_id", "end_header_id"),
        *(_RESERVED[4], "eot_id", *_RESERVED[5:]),
    )


class Llama3TokenizerFast(PreTrainedTokenizerFast, Llama3Tokenizer): ...


class QWenTokenizer(_RanksTokenizer):
    family = Family(_ranks(patterns.QWEN), files={"vocab_file": "qwen.tiktoken"})
    _after_the_ranks = ("endoftext", "im_start", "im_end", *(f"extra_{number}" for number in range(205)))

    def _start(self) -> None:
        super()._start()
        for name in ("pad_token_id", "eos_token_id"):  # its configs give these roles by id
            if isinstance(token_id := self.init_kwargs.pop(name, None), int):
                setattr(self, name, token_id)


class QWenTokenizerFast(PreTrainedTokenizerFast, QWenTokenizer): ...
