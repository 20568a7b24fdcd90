"""From text to model inputs."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from autotok.engine.slow import SlowEngine
from autotok.errors import InputError, InputTypeError
from autotok.tokenizer.alignment import Aligner, Text
from autotok.tokenizer.assembly import AssemblyMethods, Columns, Options
from autotok.tokenizer.batch_encoding import BatchEncoding
from autotok.tokenizer.tensors import to_python

Input = str | Sequence[str] | Sequence[Sequence[str]] | Sequence[Sequence[Sequence[str]]]


class EncodingMethods(AssemblyMethods):
    def __call__(
        self,
        text: Input | None = None,
        text_pair: Input | None = None,
        text_target: Input | None = None,
        text_pair_target: Input | None = None,
        **keywords: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch of either; docs/interface.md lists the keywords.

        `text_target` alone is encoded as the model's output side. Beside `text`, its ids become the column `labels`.
        """
        options = self._options(keywords)
        if text is None:
            if text_target is None:
                raise InputError("There is nothing to encode. Pass `text` or `text_target`.")
            return self._call(text_target, text_pair_target, options, target=True)
        encoding = self._call(text, text_pair, options)
        if text_target is not None:
            encoding["labels"] = self._call(text_target, text_pair_target, options, target=True)["input_ids"]
        return encoding

    def encode(
        self,
        text: Text | Sequence[int],
        text_pair: Text | None = None,
        add_special_tokens: bool = True,
        **keywords: Any,
    ) -> Any:
        """The ids of one text or pair."""
        if not keywords and text_pair is None and isinstance(text, str):
            ids = self._engine(False, self.split_special_tokens).encode([text])
            return self._layout(False, add_special_tokens).wrap(ids)
        return self.encode_plus(text, text_pair, add_special_tokens, **keywords)["input_ids"]

    def encode_plus(
        self,
        text: Text | Sequence[int],
        text_pair: Text | None = None,
        add_special_tokens: bool = True,
        **keywords: Any,
    ) -> BatchEncoding:
        """A call on one text or pair. A list holds words with `is_split_into_words`, and otherwise tokens or ids."""
        options = self._options(keywords | {"add_special_tokens": add_special_tokens})
        if isinstance(text, str) or (options.is_split_into_words and not isinstance(next(iter(text), ""), int)):
            return self._encode([[part] for part in (text, text_pair) if part is not None], options, single=True)
        first, second = (None if part is None else self._ids_of(part) for part in (text, text_pair))
        return self.prepare_for_model(first or [], second, prepend_batch_axis=True, **options._asdict())

    def batch_encode_plus(
        self, batch_text_or_text_pairs: Input, add_special_tokens: bool = True, **keywords: Any
    ) -> BatchEncoding:
        """A call on a batch, whose items are texts or pairs."""
        options = self._options(keywords | {"add_special_tokens": add_special_tokens})
        return self._call(batch_text_or_text_pairs, None, options, batch=True)

    batch_encode = batch_encode_plus

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **keywords: Any
    ) -> list[str]:
        """The tokens of `encode`. In a unigram or SentencePiece model an unknown piece shows as its text."""
        encoding = self.encode_plus(text, pair, add_special_tokens, **keywords)
        ids = encoding["input_ids"]
        return encoding.tokens() if self.unk_token_id in ids and encoding.is_fast else self.convert_ids_to_tokens(ids)

    def _ids_of(self, items: Any) -> list[int]:
        items = self.encode(items, add_special_tokens=False) if isinstance(items, str) else to_python(items)
        if not isinstance(items, list | tuple) or not all(isinstance(item, str | int) for item in items):
            raise _not_text(items)
        return [self.convert_tokens_to_ids(item) if isinstance(item, str) else item for item in items]

    def _call(
        self, text: Any, pair: Any, options: Options, *, target: bool = False, batch: bool = False
    ) -> BatchEncoding:
        words = options.is_split_into_words
        text, pair = _listed(text), None if pair is None else _listed(pair)
        if isinstance(text, str) or (words and not batch and (not text or isinstance(text[0], str))):
            return self._encode([[text]] if pair is None else [[text], [pair]], options, single=True, target=target)
        if pair is not None:
            if isinstance(pair, str) or len(pair) != len(text):
                raise InputError(f"text is a batch of {len(text)}, so text_pair must be a batch of the same size.")
            return self._encode([text, pair], options, target=target)
        if text and not isinstance(text[0], str) and (not words or _is_pair_of_word_lists(text[0])):
            if not all(isinstance(item, list | tuple) and len(item) == 2 for item in text):
                raise _not_text(text[0])
            return self._encode([list(side) for side in zip(*text, strict=True)], options, target=target)
        return self._encode([text], options, target=target)

    def _encode(
        self, inputs: list[list[Any]], options: Options, *, single: bool = False, target: bool = False
    ) -> BatchEncoding:
        """`inputs` has the first texts, and for pairs the second texts."""
        split = self.split_special_tokens if options.split_special_tokens is None else options.split_special_tokens
        prefix = options.add_prefix_space
        if prefix is None and options.is_split_into_words and self._family.space_before_words:
            prefix = True
        engine = self._engine(target, split, prefix)
        inputs = [self._checked(texts, options.is_split_into_words) for texts in inputs]
        layout = self._layout(len(inputs) == 2, options.add_special_tokens, target)
        aligner = Aligner(engine, layout, inputs)
        encode = _encode_words if options.is_split_into_words else type(engine).encode
        columns: Columns = self._assemble([encode(engine, texts) for texts in inputs], layout, options, aligner)
        if options.return_offsets_mapping:
            columns["offset_mapping"] = [list(aligner[row].offsets) for row in range(len(aligner))]
        if single and options.return_tensors is None and not options.return_overflowing_tokens:
            return BatchEncoding({name: rows[0] for name, rows in columns.items()}, aligner)
        return BatchEncoding(columns, aligner, options.return_tensors)

    def _checked(self, texts: list[Any], words: bool) -> list[Any]:
        if words:
            return [self._checked([text] if isinstance(text, str) else _listed(text), False) for text in texts]
        if set(map(type, texts)) - {str}:
            if wrong := [text for text in texts if not isinstance(text, str)]:
                raise _not_text(wrong[0])
            return list(map(str.__str__, texts))
        return texts


def _encode_words(engine: SlowEngine, texts: list[Any]) -> list[list[int]]:
    encoded = iter(engine.encode(list(chain.from_iterable(texts))))
    return [list(chain.from_iterable(islice(encoded, len(words)))) for words in texts]


def _listed(value: Any) -> Any:
    """A string, or a new list: alignment comes later, and must not see the caller's changes."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | dict | set) or not hasattr(value, "__iter__"):
        raise _not_text(value)
    return list(to_python(value))


def _is_pair_of_word_lists(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], list | tuple)


def _not_text(value: object) -> InputTypeError:
    return InputTypeError(
        f"Expected text, and got {value!r:.60}. Pass a string, a list of strings or a list of pairs; "
        "for lists of words, pass is_split_into_words=True."
    )
