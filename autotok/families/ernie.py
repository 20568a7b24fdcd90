"""PaddleNLP's ERNIE."""

from autotok.families.wordpiece import BERT, BertTokenizer
from autotok.tokenizer.base import PreTrainedTokenizerFast


class ErnieTokenizer(BertTokenizer):
    family = BERT


class ErnieTokenizerFast(PreTrainedTokenizerFast, ErnieTokenizer): ...
