"""Tokenizers for which a token is a byte or a character. Most need no file."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from autotok.families.sentencepiece import checked_offset, sentinels
from autotok.families.wordpiece import BERT, WITH_TYPE_IDS
from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings
from autotok.formats.vocab_files import read_vocab_json
from autotok.memo import lazy
from autotok.pipeline import stages
from autotok.pipeline.model import Model, custom_model, vocab_model
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer
from autotok.tokens import AddedToken, as_token

_EACH_CHARACTER = (stages.pre_tokenizer("FixedLength", length=1),)


def _token_bytes(token: str) -> bytes:
    return token.encode("latin-1" if len(token) == 1 and ord(token) < 256 else "utf-8", "replace")


def first_tokens(defaults: Mapping[str, str | AddedToken], settings: Settings) -> dict[int, AddedToken]:
    """The tokens of these roles, numbered from 0."""
    tokens = [as_token(token, content=settings.get(role, str(token)), special=True) for role, token in defaults.items()]
    return dict(enumerate(tokens))


def _bytes_from(first_id: int, errors: str, added: Mapping[int, AddedToken]) -> Pipeline:
    """The 256 bytes, each spelled as the character of that number."""

    def join(tokens: list[str]) -> str:
        return b"".join(map(_token_bytes, tokens)).decode(errors=errors)

    vocab = {chr(byte): first_id + byte for byte in range(256)}
    return Pipeline(
        custom_model(vocab, lambda character: list(character.encode().decode("latin-1")), surface=lambda _: ""),
        pre_tokenizers=_EACH_CHARACTER,
        decoders=(stages.decoder("Custom", function=join),),
        added_tokens=added,
    )


def _byte_family(roles: Mapping[str, AddedToken], errors: str, **declarations: Any) -> Family:
    """The ids are those of the roles' tokens, and then the bytes."""
    return Family(
        lambda _, settings: _bytes_from(len(roles), errors, first_tokens(roles, settings)),
        special_tokens=roles,
        **declarations,
    )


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
        additional_special_tokens=sentinels,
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


def _dia(_: Files, settings: Settings) -> Pipeline:
    offset = checked_offset(settings, "DiaTokenizer")
    speakers = {1: AddedToken("[S1]"), 2: AddedToken("[S2]")}
    return _bytes_from(offset, "ignore", first_tokens({"pad_token": "<pad>"}, settings) | speakers)


class DiaTokenizer(_ByteTokenizer):
    """An id is a byte, but 0 pads, and 1 and 2 are the speakers `[S1]` and `[S2]`."""

    family = Family(_dia, special_tokens=dict.fromkeys(("pad_token", "unk_token"), "<pad>"), settings={"offset": 0})


def _listed_characters(files: Files, settings: Settings) -> Pipeline:
    vocab, unknown = read_vocab_json(files["vocab_file"]), settings.get("unk_token", "[GO]")
    model = vocab_model("WordLevel", vocab, unk_token=unknown, unk_id=vocab.get(unknown))
    return Pipeline(model, pre_tokenizers=(stages.split(r"[\s\S]"),))


class MgpstrTokenizer(PreTrainedTokenizer):
    """MGP-STR reads the letters in a picture. Decoding puts a space between them."""

    family = Family(
        _listed_characters,
        files={"vocab_file": "vocab.json"},
        special_tokens={**dict.fromkeys(("bos_token", "unk_token", "pad_token"), "[GO]"), "eos_token": "[s]"},
        saves_tokenizer_json=False,  # its processor in transformers refuses the generic class
    )
    model_input_names = WITH_TYPE_IDS


class _CodePoints(Model):
    """Every character under its own number. The tables of a million entries are built only if someone asks."""

    def __init__(self) -> None:
        split: Callable[[str], list[str]] = list
        options = custom_model({}, split, surface=str).options
        super().__init__(lambda: options | {"vocab": self.ids})
        self.summary = {"options": options, "size": sys.maxunicode + 1, "end": sys.maxunicode + 1}

    @lazy
    def tokens(self) -> tuple[str | None, ...]:
        return tuple(map(chr, range(self.end)))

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
