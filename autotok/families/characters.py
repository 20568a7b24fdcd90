"""Tokenizers without files: an id is a byte or a code point."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from autotok.core.family import Family
from autotok.core.recipes import Files, Settings
from autotok.families.wordpiece import BERT, WITH_TYPE_IDS
from autotok.memo import lazy
from autotok.pipeline import stages
from autotok.pipeline.model import Model, custom_model
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer
from autotok.tokens import AddedToken, as_token

_EACH_CHARACTER = (stages.pre_tokenizer("FixedLength", length=1),)


def _token_bytes(token: str) -> bytes:
    return token.encode("latin-1" if len(token) == 1 and ord(token) < 256 else "utf-8", "replace")


def _byte_family(first_tokens: Mapping[str, AddedToken], errors: str, **declarations: Any) -> Family:
    """The ids are those of `first_tokens` and then the 256 bytes, each spelled as the character of that number."""

    def recipe(_: Files, settings: Settings) -> Pipeline:
        first = [as_token(token, content=settings.get(role, token.content)) for role, token in first_tokens.items()]
        vocab = {chr(byte): len(first) + byte for byte in range(256)}
        return Pipeline(
            custom_model(vocab, lambda character: list(character.encode().decode("latin-1")), surface=lambda _: ""),
            pre_tokenizers=_EACH_CHARACTER,
            decoders=(stages.decoder("Custom", function=join),),
            added_tokens={token_id: as_token(token, special=True) for token_id, token in enumerate(first)},
        )

    def join(tokens: list[str]) -> str:
        return b"".join(map(_token_bytes, tokens)).decode(errors=errors)

    return Family(recipe, special_tokens=first_tokens, **declarations)


class _ByteTokenizer(PreTrainedTokenizer):
    def token_bytes(self, token_id: int) -> bytes:
        return _token_bytes(self.convert_ids_to_tokens(token_id) or "")


class ByT5Tokenizer(_ByteTokenizer):
    """Decoding drops bytes that are not UTF-8."""

    family = _byte_family(
        {
            role: AddedToken(token, lstrip=True, rstrip=True)
            for role, token in (("pad_token", "<pad>"), ("eos_token", "</s>"), ("unk_token", "<unk>"))
        },
        errors="ignore",
        additional_special_tokens=lambda settings: [f"<extra_id_{n}>" for n in range(settings["extra_ids"] or 0)],
        single="A eos",
        pair="A eos B eos",
        settings={"extra_ids": 125},
    )


class PerceiverTokenizer(_ByteTokenizer):
    family = _byte_family(
        {f"{role}_token": AddedToken(f"[{role.upper()}]") for role in ("pad", "bos", "eos", "mask", "cls", "sep")},
        errors="replace",
        single=BERT.single,
        pair=BERT.pair,
    )
    model_max_length = 2048


class _CodePoints(Model):
    """Every character under its own number. The tables of a million entries are built only if someone asks."""

    def __init__(self) -> None:
        split: Callable[[str], list[str]] = list
        options = custom_model({}, split, surface=str).options
        super().__init__(lambda: options | {"vocab": self.ids})
        self.summary = {"options": options, "size": sys.maxunicode + 1, "end": sys.maxunicode + 1}

    @lazy
    def tokens(self) -> list[str | None]:
        return list(map(chr, range(self.end)))

    def id_of(self, token: str, hint: int | None = None) -> int | None:
        return ord(token) if len(token) == 1 else None

    def token_of(self, token_id: int) -> str | None:
        return chr(token_id) if 0 <= token_id <= sys.maxunicode else None


class CanineTokenizer(PreTrainedTokenizer):
    family = Family(
        lambda *_: Pipeline(_CodePoints(), pre_tokenizers=_EACH_CHARACTER, decoders=(stages.decoder("Fuse"),)),
        special_tokens={
            **dict.fromkeys(("bos_token", "cls_token"), "\ue000"),
            **dict.fromkeys(("eos_token", "sep_token"), "\ue001"),
            "pad_token": "\0",
            "mask_token": AddedToken("\ue003", lstrip=True),
        },
        single=BERT.single,
        pair=BERT.pair,
    )
    model_input_names = WITH_TYPE_IDS
    model_max_length = 2048
