"""The text side of models that match captions with images or video: SigLIP, TIPS and VideoPrism."""

from autotok.families.sentencepiece import LLAMA, SPIECE, GemmaTokenizer, SentencePieceTokenizer, T5Tokenizer
from autotok.family.declaration import Family
from autotok.family.recipes import SentencePieceRecipe
from autotok.pipeline import stages
from autotok.pipeline.patches import patch
from autotok.tokenizer.base import PreTrainedTokenizerFast
from autotok.tokens import AddedToken

_BARE_WORDS = (
    stages.replace(r"[!-/:-@\[-`{-~]", "", regex=True),  # the punctuation of ASCII
    stages.replace(r"[\s\x1c-\x1f▁]+", " ", regex=True),
    stages.normalizer("Strip"),
)
_END, _UNKNOWN = (AddedToken(token, lstrip=True, rstrip=True) for token in ("</s>", "<unk>"))


class SiglipTokenizer(SentencePieceTokenizer):
    """Lowercases and drops punctuation. It pads with `</s>`."""

    family = SPIECE.but(
        recipe=SentencePieceRecipe(normalizers=_BARE_WORDS),
        special_tokens={"eos_token": _END, "pad_token": _END, "unk_token": _UNKNOWN},
        single="A eos",
        pair="A eos B eos",
        settings={"do_lower_case": True, "legacy": False},
        saves_tokenizer_json=False,  # it would lose the first word marker where a text starts with punctuation
        finds_tokens_in_raw_text=True,
    )
    model_max_length = 64


class Siglip2Tokenizer(GemmaTokenizer):
    """Gemma's, and it lowercases whatever its files say."""

    family = GemmaTokenizer.family.but(
        special_tokens={"mask_token": "<mask>"},
        single="A",
        pair="A B:1",
        amend=lambda pipeline, _: patch(pipeline, {"do_lower_case": True}),
    )


class Siglip2TokenizerFast(PreTrainedTokenizerFast, Siglip2Tokenizer): ...


class Tipsv2Tokenizer(SentencePieceTokenizer):
    """Lowercases, and puts no token around the text."""

    family = Family(
        SentencePieceRecipe(normalizers=(stages.replace(r"\s+", " ", regex=True), stages.normalizer("Strip"))),
        files=LLAMA.files,
        special_tokens={"unk_token": "<unk>", "pad_token": "<pad>"},
        settings={"do_lower_case": True},
        finds_tokens_in_raw_text=True,
    )
    model_max_length = 64


class Tipsv2TokenizerFast(PreTrainedTokenizerFast, Tipsv2Tokenizer): ...


class VideoPrismTokenizer(T5Tokenizer):
    """T5's, without the closing `</s>`."""

    family = T5Tokenizer.family.but(single="A", pair="A B:1")


class VideoPrismTokenizerFast(PreTrainedTokenizerFast, VideoPrismTokenizer): ...
