"""What the classes share that take a list of words, each with an annotation and perhaps a label."""

from typing import Any

from autotok import BatchEncoding, Encoding
from autotok.errors import InputError

from ._inputs import AnnotatedTextTokenizer, by_name_only, finished, listed, per_sample, strings

WORD_SETTINGS = {"pad_token_label": -100, "only_label_first_subword": True}


class WordsTokenizer(AnnotatedTextTokenizer):
    """`_annotations` names the keyword of the annotations, and then that of the labels."""

    pad_token_label: int
    only_label_first_subword: bool

    def batch_encode_plus(
        self, batch_text_or_text_pairs: Any, *positional: Any, is_pair: bool = False, **keywords: Any
    ) -> BatchEncoding:
        """With annotations, the items are lists of words, or with `is_pair` each a question and its words."""
        if not keywords.keys() & self._annotations:
            return super().batch_encode_plus(batch_text_or_text_pairs, *positional, **keywords)
        sides = [batch_text_or_text_pairs]
        if is_pair:
            pairs = [listed(item, "A pair", 2, "of question and words") for item in batch_text_or_text_pairs]
            sides = [[pair[side] for pair in pairs] for side in (0, 1)]
        return self(*sides, **by_name_only(positional, keywords))

    def _question_words(self, question: str) -> list[str]:
        return question.split()

    def _checked(self, annotations: Any, count: int) -> list[Any]:
        """What `_columns` needs of the annotations of `count` words."""
        raise NotImplementedError

    def _columns(self, rows: list[tuple[Encoding, list[Any]]]) -> dict[str, Any]:
        """The further columns of these rows, each of which comes with the annotations of its words."""
        raise NotImplementedError

    def _encode_words(
        self, text: Any, text_pair: Any, annotations: Any, word_labels: Any, keywords: dict[str, Any]
    ) -> BatchEncoding:
        name, labels_name = self._annotations
        if annotations is None:
            if word_labels is not None:
                raise InputError(f"{labels_name} go with words and their {name}. Pass `{name}` too.")
            return super().__call__(text, text_pair, **keywords)
        pair = text_pair is not None
        words = listed(text_pair if pair else text, f"With {name}, the words")
        single = isinstance(text, str) if pair else not words or isinstance(words[0], str)
        pages = [strings(page, "The words") for page in ([words] if single else words)]
        given = zip(per_sample(annotations, name, len(pages), single), pages, strict=True)
        annotations = [self._checked(found, len(page)) for found, page in given]
        inputs = [pages]
        if pair:
            questions = strings([text] if single else text, "The questions", len(pages), "list of words")
            inputs.insert(0, list(map(self._question_words, questions)))

        return_tensors = keywords.pop("return_tensors", None)
        keywords["is_split_into_words"] = True
        batch = super().__call__(inputs[0], pages if pair else None, **keywords)
        rows = list(zip(batch.encodings or (), batch.get("overflow_to_sample_mapping", range(len(pages))), strict=True))
        batch.update(self._columns([(row, annotations[sample]) for row, sample in rows]))
        if word_labels is not None:
            given = zip(per_sample(word_labels, labels_name, len(pages), single), pages, strict=True)
            labels = [listed(found, labels_name, len(page), "word") for found, page in given]
            batch["labels"] = [self._token_labels(row, pages[at], labels[at], keywords) for row, at in rows]
        return finished(batch, single and "overflow_to_sample_mapping" not in batch, return_tensors)

    def _token_labels(self, row: Encoding, page: list[str], labels: list[Any], keywords: dict[str, Any]) -> list[Any]:
        words = page_words(row)
        if self.only_label_first_subword:
            words = [None if word == before else word for word, before in zip(words, [None, *words], strict=False)]
            # A window can begin inside a word. Its first token is then not the one that the word alone begins with.
            for at, word in [(at, word) for at, word in enumerate(words) if word is not None][:1]:
                splitting: dict[str, Any] = {
                    name: keywords.get(name) for name in ("add_prefix_space", "split_special_tokens")
                }
                alone = self([page[word]], is_split_into_words=True, add_special_tokens=False, **splitting)[0]
                if (alone.ids[0], alone.offsets[0]) != (row.ids[at], row.offsets[at]):
                    words[at] = None
        ignored = self.pad_token_label
        return [ignored if word is None else labels[word] for word in words]


def page_words(row: Encoding) -> list[int | None]:
    """Each token's word on the page. The question's tokens have none."""
    page = row.n_sequences - 1
    return [word if sequence == page else None for word, sequence in zip(row.word_ids, row.sequence_ids, strict=True)]
