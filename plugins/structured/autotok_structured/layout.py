"""LayoutLMv2, LayoutLMv3 and LayoutXLM: words with their boxes on a page."""

from collections.abc import Mapping
from typing import Any

from autotok import (
    BatchEncoding,
    BertTokenizer,
    Encoding,
    PreTrainedTokenizerFast,
    RobertaTokenizer,
    XLMRobertaTokenizer,
)
from autotok.errors import InputError

from ._inputs import AnnotatedTextTokenizer, bad_setting, by_name_only, finished, listed, per_sample, strings

_SETTINGS = {
    "cls_token_box": (0, 0, 0, 0),
    "sep_token_box": (1000, 1000, 1000, 1000),
    "pad_token_box": (0, 0, 0, 0),
    "pad_token_label": -100,
    "only_label_first_subword": True,
}


class _LayoutTokenizer(AnnotatedTextTokenizer):
    pad_token_label: int
    only_label_first_subword: bool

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
        if boxes is None:
            if word_labels is not None:
                raise InputError("word_labels go with words and their boxes. Pass `boxes` too.")
            return super().__call__(text, text_pair, **keywords)
        pair = text_pair is not None
        words = listed(text_pair if pair else text, "With boxes, the words")
        single = isinstance(text, str) if pair else not words or isinstance(words[0], str)
        pages = [strings(page, "The words") for page in ([words] if single else words)]
        boxes = per_sample(boxes, "boxes", len(pages), single)
        boxes = [_checked_boxes(found, len(page)) for found, page in zip(boxes, pages, strict=True)]
        inputs = [pages]
        if pair:
            questions = strings([text] if single else text, "The questions", len(pages), "list of words")
            inputs.insert(0, [question.split() for question in questions])

        return_tensors = keywords.pop("return_tensors", None)
        keywords["is_split_into_words"] = True
        batch = super().__call__(inputs[0], pages if pair else None, **keywords)
        rows = list(zip(batch.encodings or (), batch.get("overflow_to_sample_mapping", range(len(pages))), strict=True))
        batch["bbox"] = [self._token_boxes(row, boxes[sample]) for row, sample in rows]
        if word_labels is not None:
            given = zip(per_sample(word_labels, "word_labels", len(pages), single), pages, strict=True)
            labels = [listed(found, "word_labels", len(page), "word") for found, page in given]
            batch["labels"] = [self._token_labels(row, pages[at], labels[at], keywords) for row, at in rows]
        return finished(batch, single and "overflow_to_sample_mapping" not in batch, return_tensors)

    def batch_encode_plus(
        self, batch_text_or_text_pairs: Any, *positional: Any, is_pair: bool = False, **keywords: Any
    ) -> BatchEncoding:
        """With `boxes`, the items are lists of words, or with `is_pair` each a question and its words."""
        if not keywords.keys() & self._annotations:
            return super().batch_encode_plus(batch_text_or_text_pairs, *positional, **keywords)
        sides = [batch_text_or_text_pairs]
        if is_pair:
            pairs = [listed(item, "A pair", 2, "of question and words") for item in batch_text_or_text_pairs]
            sides = [[pair[side] for pair in pairs] for side in (0, 1)]
        return self(*sides, **by_name_only(positional, keywords))

    def _box_of(self, role: str) -> list[int]:
        box = getattr(self, f"{role}_token_box")
        if not isinstance(box, list | tuple) or len(box) != 4:
            raise bad_setting(self, f"{role}_token_box", "four numbers")
        return list(box)

    def _token_boxes(self, row: Encoding, boxes: list[list[int]]) -> list[list[int]]:
        special = {self.sep_token_id: self._box_of("sep"), self.cls_token_id: self._box_of("cls")}
        blank = self._box_of("pad")
        columns = zip(row.ids, _page_words(row), row.special_tokens_mask, row.attention_mask, strict=True)
        return [
            list(boxes[word] if word is not None else special.get(token_id, blank) if added and attended else blank)
            for token_id, word, added, attended in columns
        ]

    def _token_labels(self, row: Encoding, page: list[str], labels: list[Any], keywords: dict[str, Any]) -> list[Any]:
        words = _page_words(row)
        if self.only_label_first_subword:
            words = [None if word == before else word for word, before in zip(words, [None, *words], strict=False)]
            # A window can begin inside a word. Its first token is then not the one that the word alone begins with.
            for at, word in [(at, word) for at, word in enumerate(words) if word is not None][:1]:
                splitting = {name: keywords.get(name) for name in ("add_prefix_space", "split_special_tokens")}
                alone = self([page[word]], is_split_into_words=True, add_special_tokens=False, **splitting)[0]
                if (alone.ids[0], alone.offsets[0]) != (row.ids[at], row.offsets[at]):
                    words[at] = None
        ignored = self.pad_token_label
        return [ignored if word is None else labels[word] for word in words]


def _page_words(row: Encoding) -> list[int | None]:
    """Each token's word on the page. The question's tokens have none."""
    page = row.n_sequences - 1
    return [word if sequence == page else None for word, sequence in zip(row.word_ids, row.sequence_ids, strict=True)]


def _checked_boxes(boxes: Any, count: int) -> list[list[int]]:
    return [listed(box, "A box", 4, "of x0, y0, x1 and y1") for box in listed(boxes, "boxes", count, "word")]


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
