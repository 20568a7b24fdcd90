"""Families whose folders ship a tokenizer as Python code. That code is never run: these classes do what it does."""

import re
from collections.abc import Collection

from autotok.core import edits
from autotok.core.added import TokenTable
from autotok.core.compiled import Compiled
from autotok.errors import ConfigError
from autotok.families.sentencepiece import LLAMA, SentencePieceTokenizer
from autotok.family.declaration import Family
from autotok.family.recipes import Files, RankRecipe, SentencePieceRecipe, Settings
from autotok.pipeline import patterns, stages
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.ranks import RankModel
from autotok.pipeline.sentencepiece import IdLayout
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokens import AddedToken

_KIMI_RESERVED_IDS = 256
_GLM_MASKS = ("[MASK]", "[gMASK]", "[sMASK]")
_GLM_ROLES = ("<|system|>", "<|user|>", "<|assistant|>", "<|observation|>")
_GLM_MEDIA = tuple(f"<|{edge}_of_{medium}|>" for medium in ("image", "video") for edge in ("begin", "end"))
_CHATGLM_COMMANDS = (*_GLM_MASKS, "sop", "eop")
_WITH_POSITIONS = ["input_ids", "attention_mask", "position_ids"]
# Longest first, so that a run of spaces becomes as few pieces as it can.
_CHATGLM_BLANKS = {"\n": "<n>", "\t": "<|tab|>", **{" " * n: f"<|blank_{n}|>" for n in range(80, 1, -1)}}


class KimiTokenizer(PreTrainedTokenizer):
    """Moonshot's `TikTokenTokenizer`."""

    family = Family(
        # That of o200k, but Chinese characters stand apart from other letters, and no slash follows a line break.
        RankRecipe(patterns.KIMI),
        files={"vocab_file": "tiktoken.model"},
        special_tokens={"bos_token": "[BOS]", "eos_token": "[EOS]"},
    )

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        """The config names only some of the ids that follow the ranks. The others are named after their number."""
        model = compiled.pipeline.model
        if not isinstance(model, RankModel):
            return compiled
        table = TokenTable(model, compiled.added)
        for token_id in range(model.end, model.end + _KIMI_RESERVED_IDS):
            if token_id not in table.tokens:
                table.place(AddedToken(f"<|reserved_token_{token_id}|>", normalized=False), token_id)
        added = table.finished()
        return compiled if added is compiled.added else compiled.following(compiled.numbered.but(added=added))


class KimiTokenizerFast(PreTrainedTokenizerFast, KimiTokenizer): ...


class ChatGLM4Tokenizer(PreTrainedTokenizer):
    """GLM-4, whose tokenizer.model is a rank file."""

    family = Family(
        RankRecipe(patterns.LLAMA3),
        files={"vocab_file": "tokenizer.model"},
        special_tokens=dict.fromkeys(("eos_token", "pad_token"), "<|endoftext|>"),
        single="[gMASK] <sop> A",
        pair="[gMASK] <sop> A B:1",
        tokens_after_vocabulary=("<|endoftext|>", *_GLM_MASKS, "<sop>", "<eop>", *_GLM_ROLES, *_GLM_MEDIA),
    )
    model_input_names = _WITH_POSITIONS
    padding_side = "left"


class ChatGLM4TokenizerFast(PreTrainedTokenizerFast, ChatGLM4Tokenizer): ...


def _chatglm(files: Files, settings: Settings) -> Pipeline:
    """The commands follow the pieces. ChatGLM2 has none for roles, and leaves the others out of a decoded text."""
    if settings["chatglm_version"] not in (2, 3):
        cause = f"chatglm_version: expected 2 or 3, found {settings['chatglm_version']!r:.60}"
        raise ConfigError("the settings of ChatGLMTokenizer", cause, "Correct the value or remove it.")
    commands = _chatglm_commands(settings)
    pipeline = SentencePieceRecipe(IdLayout(tail=commands, tail_outranks_pieces=True))(files, settings)
    if settings["chatglm_version"] != 2:
        return pipeline
    leaving_out = stages.replace(rf"\A(?:{'|'.join(map(re.escape, commands))})\z", "", regex=True)
    return pipeline._replace(decoders=(leaving_out, *pipeline.decoders))


def _chatglm_commands(settings: Settings) -> tuple[str, ...]:
    return _CHATGLM_COMMANDS if settings["chatglm_version"] == 2 else (*_CHATGLM_COMMANDS, *_GLM_ROLES)


class ChatGLMTokenizer(SentencePieceTokenizer):
    """ChatGLM2 and ChatGLM3. A command or a control piece is found in a text only if the config declares it."""

    family = Family(
        _chatglm,
        files={"vocab_file": "tokenizer.model"},
        sentencepiece_role="vocab_file",
        special_tokens={"unk_token": "<unk>", "pad_token": "<unk>", "eos_token": "</s>"},
        single="[gMASK] start A",
        pair="[gMASK] start A B:1 eos:1",
        settings={"start": "sop", "encode_special_tokens": False, "chatglm_version": 3},
        unmatched_tokens=("<unk>", "<s>", "</s>"),
    )
    model_input_names = _WITH_POSITIONS
    padding_side = "left"

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        if compiled.settings["encode_special_tokens"]:
            unlisted = [name for name in _chatglm_commands(compiled.settings) if name not in compiled.added.ids]
            compiled, _ = edits.add_tokens(compiled, [AddedToken(name, normalized=False) for name in unlisted], False)
        return super()._settled(compiled, given)


class ChatGLMTokenizerFast(PreTrainedTokenizerFast, ChatGLMTokenizer): ...


def _ice_text(files: Files, settings: Settings) -> Pipeline:
    """White space is spelled as pieces, and the ids of image tokens come before those of the text."""
    images = tuple(f"<image_{number}>" for number in range(settings["num_image_tokens"]))
    spelling = tuple(stages.replace(text, piece) for text, piece in _CHATGLM_BLANKS.items())
    pipeline = SentencePieceRecipe(IdLayout(head=images), normalizers=spelling)(files, settings)
    unspelling = (stages.replace(piece, text) for text, piece in _CHATGLM_BLANKS.items())
    return pipeline._replace(decoders=(*pipeline.decoders, *unspelling))


class ChatGLM1Tokenizer(SentencePieceTokenizer):
    """The first ChatGLM-6B. Its model makes the attention mask and the positions itself."""

    family = Family(
        _ice_text,
        files={"vocab_file": "ice_text.model"},
        sentencepiece_role="vocab_file",
        special_tokens={
            "bos_token": "<sop>",
            "eos_token": "<eop>",
            "unk_token": "<unk>",
            "pad_token": "<pad>",
            "mask_token": "[MASK]",
            "gmask_token": "[gMASK]",
            "end_token": "</s>",
        },
        single="A gmask bos",
        pair="A gmask bos B:1 eos:1",
        settings={"num_image_tokens": 20_000, "do_lower_case": False},
    )
    model_input_names = ["input_ids"]
    padding_side = "left"


class ChatGLM1TokenizerFast(PreTrainedTokenizerFast, ChatGLM1Tokenizer): ...


class BaichuanTokenizer(SentencePieceTokenizer):
    """Baichuan 1 and 2."""

    family = LLAMA


class BaichuanTokenizerFast(PreTrainedTokenizerFast, BaichuanTokenizer): ...


class InternLMTokenizer(SentencePieceTokenizer):
    """The first InternLM, which puts no second BOS between two texts."""

    family = LLAMA.but(special_tokens={"pad_token": "</s>"}, pair="bos A B", bos_before_both_texts=False)

    def template_for(self, target: bool) -> tuple[str, str] | None:
        """Nor does it put an EOS between them."""
        return ("bos A eos", "bos A B eos") if self._compiled.patches.get("add_eos_token") else None


class InternLMTokenizerFast(PreTrainedTokenizerFast, InternLMTokenizer): ...


class InternLM2Tokenizer(InternLMTokenizer):
    """Its configs name the chat markers, at the ids of unused pieces."""


class InternLM2TokenizerFast(PreTrainedTokenizerFast, InternLM2Tokenizer): ...


class InternLM3Tokenizer(SentencePieceTokenizer):
    """InternLM3."""

    family = LLAMA


class InternLM3TokenizerFast(PreTrainedTokenizerFast, InternLM3Tokenizer): ...


class YiTokenizer(SentencePieceTokenizer):
    """The first release of Yi. Later ones name `LlamaTokenizer`."""

    family = LLAMA.but(
        special_tokens={"bos_token": "<|startoftext|>", "eos_token": "<|endoftext|>", "pad_token": "<unk>"}
    )


class YiTokenizerFast(PreTrainedTokenizerFast, YiTokenizer): ...
