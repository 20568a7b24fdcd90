"""Tokenizers that cut text into words as the Moses translation toolkit does."""

from autotok_moses.biogpt import BioGptTokenizer
from autotok_moses.fsmt import FSMTTokenizer
from autotok_moses.transfo_xl import TransfoXLTokenizer
from autotok_moses.xlm import FlaubertTokenizer, XLMTokenizer

__all__ = ["BioGptTokenizer", "FSMTTokenizer", "FlaubertTokenizer", "TransfoXLTokenizer", "XLMTokenizer"]
