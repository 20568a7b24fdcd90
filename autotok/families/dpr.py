"""The reader of Dense Passage Retrieval, which finds the answer to a question in passages."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.keywords import by_name
from autotok.batch.tensors import to_python
from autotok.errors import InputError
from autotok.families.wordpiece import BERT, BertTokenizer
from autotok.tokenizer.base import PreTrainedTokenizerFast

_BY_POSITION = ("padding", "truncation", "max_length", "return_tensors", "return_attention_mask")


class DPRSpanPrediction(NamedTuple):
    """An answer: the tokens from `start_index` to `end_index`, both included, of the row `doc_id`."""

    span_score: float
    relevance_score: float
    doc_id: int
    start_index: int
    end_index: int
    text: str


class DPRReaderTokenizer(BertTokenizer):
    family = BERT.but(saved_under_own_name=True)
    model_input_names = ["input_ids", "attention_mask"]

    def __call__(  # type: ignore[override]
        self, questions: Any = None, titles: Any = None, texts: Any = None, *positional: Any, **keywords: Any
    ) -> BatchEncoding:
        """One row `[CLS] question [SEP] title [SEP] text` for each passage. One question serves them all.

        With only `titles` or only `texts` it encodes a pair, and with neither a plain text.
        """
        keywords = by_name(positional, _BY_POSITION, keywords)
        if titles is None or texts is None:
            text, pair = keywords.pop("text", questions), keywords.pop("text_pair", texts if titles is None else titles)
            return super().__call__(text, pair, **keywords)
        titles, texts = ([given] if isinstance(given, str) else list(given) for given in (titles, texts))
        if len(titles) != len(texts):
            raise InputError(f"There are {len(titles)} titles and {len(texts)} texts. Give one title for each text.")
        questions = [questions] * len(titles) if isinstance(questions, str) else questions
        heads = super().__call__(questions, titles, verbose=False)["input_ids"]
        tails = super().__call__(texts, add_special_tokens=False, verbose=False)["input_ids"]
        cuts = keywords.pop("truncation", None) not in (None, False, "do_not_truncate")
        limit = (keywords.get("max_length") or self.model_max_length) if cuts else None
        rows = [(head + tail)[:limit] for head, tail in zip(heads, tails, strict=True)]
        return self.pad({"input_ids": rows}, keywords.pop("padding", False), **keywords)

    def decode_best_spans(
        self,
        reader_input: Mapping[str, Any],
        reader_output: Any,
        num_spans: int = 16,
        max_answer_length: int = 64,
        num_spans_per_passage: int = 4,
    ) -> list[DPRSpanPrediction]:
        """The best answers, from the most relevant passage on. `reader_output` has start, end and relevance logits."""
        starts, ends, relevance = map(to_python, reader_output[:3])

        def answers() -> Iterator[DPRSpanPrediction]:
            for row in sorted(range(len(relevance)), key=lambda row: -relevance[row]):
                ids = list(to_python(reader_input["input_ids"][row]))
                end = ids.index(self.pad_token_id) if ids[-1] == self.pad_token_id else len(ids)
                passage = range(ids.index(self.sep_token_id, 2) + 1, end)
                spans = _best_spans(starts[row], ends[row], passage, max_answer_length)
                for first, last in islice(spans, num_spans_per_passage):
                    score, text = starts[row][first] + ends[row][last], self.decode(ids[first : last + 1])
                    yield DPRSpanPrediction(score, relevance[row], row, first, last, text)

        return list(islice(answers(), num_spans))


class DPRReaderTokenizerFast(PreTrainedTokenizerFast, DPRReaderTokenizer): ...


def _best_spans(
    starts: Sequence[float], ends: Sequence[float], passage: range, longest: int
) -> Iterator[tuple[int, int]]:
    """From the best score down, leaving out a span that holds a better one or lies inside it."""
    spans = [(first, last) for first in passage for last in range(first, min(first + longest, passage.stop))]
    given: list[tuple[int, int]] = []
    for first, last in sorted(spans, key=lambda span: -(starts[span[0]] + ends[span[1]])):
        if all((first - start) * (last - end) > 0 for start, end in given):
            given.append((first, last))
            yield first, last
