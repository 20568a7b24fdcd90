"""Tokenizers for Japanese or Chinese text."""

from autotok_cjk.chinese import (
    CpmAntTokenizer,
    CpmTokenizer,
    CpmTokenizerFast,
    RoFormerTokenizer,
    RoFormerTokenizerFast,
)
from autotok_cjk.japanese import BertJapaneseTokenizer
from autotok_cjk.neox_japanese import GPTNeoXJapaneseTokenizer
from autotok_cjk.rocbert import RoCBertTokenizer

__all__ = [
    "BertJapaneseTokenizer",
    "CpmAntTokenizer",
    "CpmTokenizer",
    "CpmTokenizerFast",
    "GPTNeoXJapaneseTokenizer",
    "RoCBertTokenizer",
    "RoFormerTokenizer",
    "RoFormerTokenizerFast",
]
