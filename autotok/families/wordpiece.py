"""BERT and its relatives: WordPiece over vocab.txt."""

from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokenizer.family import Family
from autotok.tokenizer.recipes import WordPieceRecipe
from autotok.tokens import AddedToken

BERT = Family(
    WordPieceRecipe(),
    files={"vocab_file": "vocab.txt"},
    special_tokens={f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")},
    single="cls A sep",
    pair="cls A sep B:1 sep:1",
    settings={"do_lower_case": True, "strip_accents": None, "tokenize_chinese_chars": True},
)


class BertTokenizer(PreTrainedTokenizer):
    family = BERT.but(rebuilt_by_transformers=True)
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]


class BertTokenizerFast(PreTrainedTokenizerFast, BertTokenizer): ...


class DistilBertTokenizer(PreTrainedTokenizer):
    family = BertTokenizer.family


class DistilBertTokenizerFast(PreTrainedTokenizerFast, DistilBertTokenizer): ...


class MPNetTokenizer(PreTrainedTokenizer):
    family = BERT.but(
        special_tokens={
            **dict.fromkeys(("bos_token", "cls_token"), "<s>"),
            **dict.fromkeys(("eos_token", "sep_token"), "</s>"),
            "pad_token": "<pad>",
            "mask_token": AddedToken("<mask>", lstrip=True),
        },
        pair="cls A sep sep B:1 sep:1",
    )


class MPNetTokenizerFast(PreTrainedTokenizerFast, MPNetTokenizer): ...
