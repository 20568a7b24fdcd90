"""Tokenizers that need a dictionary to find the words of Japanese or Chinese text."""

from autotok_cjk.chinese import CpmTokenizer, CpmTokenizerFast, RoFormerTokenizer, RoFormerTokenizerFast
from autotok_cjk.japanese import BertJapaneseTokenizer

__all__ = ["BertJapaneseTokenizer", "CpmTokenizer", "CpmTokenizerFast", "RoFormerTokenizer", "RoFormerTokenizerFast"]
