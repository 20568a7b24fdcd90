"""GPT-SW3, for the Nordic languages."""

from typing import Any

from autotok.families.sentencepiece import SPIECE, SentencePieceTokenizer
from autotok.family.recipes import SentencePieceRecipe
from autotok.pipeline import stages

_CLEANING = (
    stages.replace("[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u200b]", "", regex=True),
    stages.replace("[\u2002\u2003\u2005\u2008-\u200a\u202f\u3000\ufffc]", " ", regex=True),
    stages.normalizer("NFC"),
)


class GPTSw3Tokenizer(SentencePieceTokenizer):
    """Drops characters that do not print, and puts no token around the text."""

    family = SPIECE.but(
        recipe=SentencePieceRecipe(normalizers=_CLEANING),
        special_tokens={"bos_token": "<s>", "eos_token": "<|endoftext|>", "unk_token": "<unk>", "pad_token": "<pad>"},
        settings={"do_lower_case": False},
        saved_under_own_name=True,
        finds_tokens_in_raw_text=True,
    )

    def __init__(self, *files: Any, **settings: Any) -> None:
        """The model gpt-sw3-7b has no tokens of its own to pad and to begin with, and only its name tells so."""
        if "gpt-sw3-7b" in str(settings.get("name_or_path")):
            for role, stand_in in (("pad_token", "unk_token"), ("bos_token", "eos_token")):
                settings[role] = settings.get(role) or settings.get(stand_in) or self.family.special_tokens[stand_in]
        super().__init__(*files, **settings)

    def encode_fast(self, text: str | list[str], return_tensors: str | bool = False) -> Any:
        """The ids of a text or of each of a list, in which no special token is looked for."""
        kind = "pt" if return_tensors is True else return_tensors or None
        ids = self(text, split_special_tokens=True, return_tensors=kind)["input_ids"]
        return ids[0] if kind and isinstance(text, str) else ids

    def decode_fast(self, token_ids: Any) -> Any:
        """The text that SentencePiece by itself gives for ids."""
        return self.sp_model.decode(token_ids)
