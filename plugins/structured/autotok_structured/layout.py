"""LayoutLMv2, LayoutLMv3, LayoutXLM and UDOP: words with their boxes on a page."""

from collections.abc import Mapping
from typing import Any

from autotok import (
    BatchEncoding,
    BertTokenizer,
    Encoding,
    PreTrainedTokenizerFast,
    RobertaTokenizer,
    T5Tokenizer,
    XLMRobertaTokenizer,
)
from autotok.plugin import Family, SentencePieceRecipe

from ._inputs import bad_setting, listed
from ._words import WORD_SETTINGS, WordsTokenizer, page_words

_SETTINGS = {
    "cls_token_box": (0, 0, 0, 0),
    "sep_token_box": (1000, 1000, 1000, 1000),
    "pad_token_box": (0, 0, 0, 0),
    **WORD_SETTINGS,
}


class _LayoutTokenizer(WordsTokenizer):
    _annotations = ("boxes", "word_labels")

    @property
    def column_padding(self) -> Mapping[str, Any]:  # type: ignore[override]
        return {"bbox": self._box_of("pad"), "labels": self.pad_token_label}

    def __call__(  # type: ignore[override]
        self, text: Any = None, text_pair: Any = None, boxes: Any = None, word_labels: Any = None, **keywords: Any
    ) -> BatchEncoding:
        """Encode words, or a question and words, or a batch of either. Without `boxes`, the input is plain text.

        Each token gets its word's box in the column `bbox`, and with `word_labels` a label in `labels`.
        """
        return self._encode_words(text, text_pair, boxes, word_labels, keywords)

    def _checked(self, annotations: Any, count: int) -> list[Any]:
        return [listed(box, "A box", 4, "of x0, y0, x1 and y1") for box in listed(annotations, "boxes", count, "word")]

    def _columns(self, rows: list[tuple[Encoding, list[Any]]]) -> dict[str, Any]:
        return {"bbox": [self._token_boxes(row, boxes) for row, boxes in rows]}

    def _box_of(self, role: str) -> list[int]:
        box = getattr(self, f"{role}_token_box")
        if not isinstance(box, list | tuple) or len(box) != 4:
            raise bad_setting(self, f"{role}_token_box", "four numbers")
        return list(box)

    def _token_boxes(self, row: Encoding, boxes: list[list[int]]) -> list[list[int]]:
        special = {self.sep_token_id: self._box_of("sep"), self.cls_token_id: self._box_of("cls")}
        blank = self._box_of("pad")
        columns = zip(row.ids, page_words(row), row.special_tokens_mask, row.attention_mask, strict=True)
        return [
            list(boxes[word] if word is not None else special.get(token_id, blank) if added and attended else blank)
            for token_id, word, added, attended in columns
        ]


class LayoutLMv2Tokenizer(_LayoutTokenizer):
    family = BertTokenizer.family.but(settings=_SETTINGS, saved_under_own_name=True)
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    model_max_length = 512


class LayoutLMv2TokenizerFast(PreTrainedTokenizerFast, LayoutLMv2Tokenizer): ...


class LayoutLMv3Tokenizer(_LayoutTokenizer):
    family = RobertaTokenizer.family.but(
        settings=_SETTINGS | {"sep_token_box": (0, 0, 0, 0), "add_prefix_space": True},
        space_before_words=False,
        saved_under_own_name=True,
    )


class LayoutLMv3TokenizerFast(PreTrainedTokenizerFast, LayoutLMv3Tokenizer): ...


class LayoutXLMTokenizer(_LayoutTokenizer):
    family = XLMRobertaTokenizer.family.but(settings=_SETTINGS, saved_under_own_name=True)


class LayoutXLMTokenizerFast(PreTrainedTokenizerFast, LayoutXLMTokenizer): ...


class UdopTokenizer(_LayoutTokenizer):
    family = Family(
        SentencePieceRecipe(),
        files=T5Tokenizer.family.files,
        special_tokens={**T5Tokenizer.family.special_tokens, "sep_token": "</s>"},
        single="A sep",
        pair="A sep B sep",
        settings=_SETTINGS | {"legacy": True},
        without_json_only=("add_prefix_space",),  # transformers' fast class saves false, though the prefix is on
        saved_under_own_name=True,
    )

    def __call__(  # type: ignore[override]
        self, text: Any = None, text_pair: Any = None, boxes: Any = None, word_labels: Any = None, **keywords: Any
    ) -> BatchEncoding:
        """Encode words with their boxes, as the layout classes do. The ids of a plain `text_target` become `labels`."""
        target = {name: keywords.pop(name, None) for name in ("text_target", "text_pair_target")}
        if target["text_target"] is None:
            return super().__call__(text, text_pair, boxes, word_labels, **keywords)
        labels = super().__call__(**target, **keywords)
        if text is None:
            return labels
        batch = super().__call__(text, text_pair, boxes, word_labels, **keywords)
        batch["labels"] = labels["input_ids"]
        return batch


class UdopTokenizerFast(PreTrainedTokenizerFast, UdopTokenizer): ...
