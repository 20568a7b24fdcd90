"""GPT-2 and its relatives: byte-level BPE over vocab.json and merges.txt."""

from typing import Any

from autotok.errors import FormatError, InputError
from autotok.family.declaration import Family
from autotok.family.recipes import ByteLevelRecipe, Files, Settings
from autotok.files.source import Source
from autotok.formats.vocab_files import read_bpe, read_merge_lines
from autotok.pipeline import patterns, stages
from autotok.pipeline.patches import space_before_pieces
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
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


def spaced_pieces(pipeline: Pipeline, settings: Settings) -> Pipeline:
    return space_before_pieces(pipeline) if settings["add_prefix_space"] else pipeline


FOUR_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}


class BloomTokenizerFast(PreTrainedTokenizerFast):
    family = Family(
        special_tokens=FOUR_ROLES, settings={"add_prefix_space": None}, amend=spaced_pieces, space_before_words=True
    )


class NougatTokenizer(PreTrainedTokenizer):
    """Its tokenizer.json decides everything."""

    family = Family(special_tokens=FOUR_ROLES, saved_under_own_name=True)

    def post_process_generation(self, *texts: Any, **options: Any) -> Any:
        """Absent: the heuristics that repair generated Markdown are no part of a tokenizer's ids or text."""
        raise InputError("autotok does not repair Nougat's Markdown. Call to_transformers().post_process_generation.")


class NougatTokenizerFast(PreTrainedTokenizerFast, NougatTokenizer): ...


class RobertaTokenizer(PreTrainedTokenizer):
    family = ROBERTA.but(rebuilt_by_transformers=True)


class RobertaTokenizerFast(PreTrainedTokenizerFast, RobertaTokenizer): ...


class BartTokenizer(RobertaTokenizer): ...


class BartTokenizerFast(PreTrainedTokenizerFast, BartTokenizer): ...


class MvpTokenizer(RobertaTokenizer): ...


class MvpTokenizerFast(PreTrainedTokenizerFast, MvpTokenizer): ...


class LongformerTokenizer(RobertaTokenizer): ...


class LongformerTokenizerFast(PreTrainedTokenizerFast, LongformerTokenizer): ...


class LEDTokenizer(RobertaTokenizer):
    column_padding = {"global_attention_mask": -1}  # 0 would mean local attention


class LEDTokenizerFast(PreTrainedTokenizerFast, LEDTokenizer): ...


class DebertaTokenizer(PreTrainedTokenizer):
    family = BYTE_LEVEL.but(
        special_tokens={
            **dict.fromkeys(("bos_token", "cls_token"), "[CLS]"),
            **dict.fromkeys(("eos_token", "sep_token"), "[SEP]"),
            "unk_token": "[UNK]",
            "pad_token": "[PAD]",
            "mask_token": AddedToken("[MASK]", lstrip=True),
        },
        single="cls A sep",
        pair="cls A sep B:1 sep:1",
        space_before_words=True,
    )
    model_input_names = ["input_ids", "attention_mask", "token_type_ids"]


class DebertaTokenizerFast(PreTrainedTokenizerFast, DebertaTokenizer): ...


class BlenderbotTokenizer(PreTrainedTokenizer):
    """Its model takes one text, so the second of a pair is dropped, as in transformers."""

    family = ROBERTA.but(single="A eos", pair="A eos", settings={"add_prefix_space": True, "eol_token": "Ċ"})

    eol_token: str

    def __init__(self, *files: Any, add_prefix: bool | None = None, **settings: Any) -> None:
        """`add_prefix` is PaddleNLP's name for `add_prefix_space`."""
        super().__init__(*files, **settings)
        self.init_kwargs.pop("add_prefix", None)
        if add_prefix is not None and "add_prefix_space" not in self._state.applied:
            self.add_prefix = add_prefix

    @property
    def add_prefix(self) -> bool:
        return bool(self.add_prefix_space)

    @add_prefix.setter
    def add_prefix(self, on: bool) -> None:
        self.update_settings(add_prefix_space=on)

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


class Qwen3_5Tokenizer(PreTrainedTokenizer):
    """Qwen2's, but a combining mark stays with its letter."""

    family = Qwen2Tokenizer.family.but(
        recipe=ByteLevelRecipe(patterns.QWEN3_5, (stages.normalizer("NFC"),)),
        rebuilt_by_transformers=False,  # version 4 lacks the name
    )


class Qwen3_5TokenizerFast(PreTrainedTokenizerFast, Qwen3_5Tokenizer): ...


_CLIP_MERGES = 48_894  # the original list goes on, past the vocabulary
_CLIP_DECODERS = (stages.decoder("BPEDecoder"), stages.replace(" ", "Ġ"), stages.decoder("ByteLevel"))


def _clip(files: Files, settings: Settings) -> Pipeline:
    listed = files["merges_file"]
    merges = Source(listed.name, "\n".join([*read_merge_lines(listed)[:_CLIP_MERGES], ""]).encode())
    return Pipeline(
        read_bpe(files["vocab_file"], merges, unk_token=settings.get("unk_token"), end_of_word_suffix="</w>"),
        (stages.normalizer("NFC"), stages.replace(r"\s+", " ", regex=True), stages.normalizer("Lowercase")),
        (
            stages.split(patterns.CLIP, "Removed", invert=True),
            stages.pre_tokenizer("ByteLevel", add_prefix_space=False),
        ),
    )


def _with_clip_decoders(pipeline: Pipeline, _: Settings) -> Pipeline:
    """Those of a published tokenizer.json leave `</w>` in the text."""
    if len(pipeline.pre_tokenizers) < 2:
        cause = "this is the CLIP tokenizer.json of transformers before 4.17, whose ids are not the model's"
        raise FormatError(pipeline.files[0], cause, "Pass from_slow=True to read vocab.json and merges.txt.")
    return pipeline._replace(decoders=_CLIP_DECODERS)


class CLIPTokenizer(PreTrainedTokenizer):
    """Lowercases, and marks the end of each word with `</w>`. It never repairs text with ftfy."""

    family = Family(
        _clip,
        BYTE_LEVEL.files,
        special_tokens={
            "bos_token": "<|startoftext|>",
            **dict.fromkeys(("eos_token", "unk_token", "pad_token"), "<|endoftext|>"),
        },
        single="bos A eos",
        pair="bos A eos eos B eos",
        amend=_with_clip_decoders,
    )


class CLIPTokenizerFast(PreTrainedTokenizerFast, CLIPTokenizer): ...
