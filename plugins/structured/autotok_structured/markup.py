"""MarkupLM: the texts of a web page's nodes, each with its XPath."""

import re
from collections.abc import Mapping
from typing import Any

from autotok import BatchEncoding, Encoding, GPT2Tokenizer, PreTrainedTokenizerFast, RobertaTokenizer
from autotok.errors import InputError

from ._inputs import bad_setting, strings, whole_setting
from ._words import WORD_SETTINGS, WordsTokenizer, page_words

_STEP = re.compile(r"([^\[]*)(?:\[(\d{1,18})\])?")


class MarkupLMTokenizer(WordsTokenizer):
    family = RobertaTokenizer.family.but(
        recipe=GPT2Tokenizer.family.recipe,  # its offsets keep the space before a word
        pair="cls A sep B sep",
        settings={**WORD_SETTINGS, "tags_dict": None, "max_depth": 50, "max_width": 1000, "pad_width": 1001},
        space_before_words=False,
        saved_under_own_name=True,
    )
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]

    tags_dict: Mapping[str, int] | None

    _annotations = ("xpaths", "node_labels")

    def __call__(  # type: ignore[override]
        self, text: Any = None, text_pair: Any = None, xpaths: Any = None, node_labels: Any = None, **keywords: Any
    ) -> BatchEncoding:
        """Encode nodes, or a question and nodes, or a batch of either. Without `xpaths`, the input is plain text.

        Each token gets its node's path in `xpath_tags_seq` and `xpath_subs_seq`, and with `node_labels` a label.
        """
        return self._encode_words(text, text_pair, xpaths, node_labels, keywords)

    @property
    def column_padding(self) -> Mapping[str, Any]:  # type: ignore[override]
        tags, subscripts = self.get_xpath_seq("")
        return {"xpath_tags_seq": tags, "xpath_subs_seq": subscripts, "labels": self.pad_token_label}

    def get_xpath_seq(self, xpath: str) -> tuple[list[int], list[int]]:
        """The tag ids and the subscripts of a path such as "/html/body/div[2]", each padded to `max_depth`."""
        if not isinstance(known := self.tags_dict, Mapping):
            raise bad_setting(self, "tags_dict", "the id of each tag")
        depth, width = whole_setting(self, "max_depth"), whole_setting(self, "max_width")
        tags, subscripts = [], []
        for step in list(filter(None, map(str.strip, xpath.split("/"))))[:depth]:
            if not (match := _STEP.fullmatch(step)):
                raise InputError(f"The XPath {xpath!r:.80} has the step {step!r:.40}. Write it as div or div[2].")
            tags.append(known.get(match[1], len(known)))
            subscripts.append(min(int(match[2] or 0), width))
        rest = depth - len(tags)
        return tags + [len(known) + 1] * rest, subscripts + [whole_setting(self, "pad_width")] * rest

    def _question_words(self, question: str) -> list[str]:
        return [question]

    def _checked(self, annotations: Any, count: int) -> list[Any]:
        return list(map(self.get_xpath_seq, strings(annotations, "xpaths", count, "node")))

    def _columns(self, rows: list[tuple[Encoding, list[Any]]]) -> dict[str, Any]:
        blank = self.get_xpath_seq("")
        found = [[blank if node is None else paths[node] for node in page_words(row)] for row, paths in rows]
        names = enumerate(("xpath_tags_seq", "xpath_subs_seq"))
        return {name: [[list(path[part]) for path in row] for row in found] for part, name in names}


class MarkupLMTokenizerFast(PreTrainedTokenizerFast, MarkupLMTokenizer): ...
