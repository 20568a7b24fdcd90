"""Ergo: pieces like Gemma's, without BOS before a text, and with the end of a turn as its eos."""

from autotok.families.sentencepiece import GemmaTokenizer, SentencePieceTokenizer
from autotok.tokenizer.base import PreTrainedTokenizerFast


class ErgoTokenizer(SentencePieceTokenizer):
    family = GemmaTokenizer.family.but(special_tokens={"eos_token": "<ctrl100>"}, single="A", pair="A B:1")
    padding_side = "left"


class ErgoTokenizerFast(PreTrainedTokenizerFast, ErgoTokenizer): ...
