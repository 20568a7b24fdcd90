"""From text to model inputs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, Unpack

from autotok.engine.slow import SlowEngine
from autotok.errors import InputError, InputTypeError
from autotok.memo import without_collection
from autotok.tokenizer.alignment import Aligner, Text
from autotok.tokenizer.assembly import AssemblyMethods
from autotok.tokenizer.batch_encoding import BatchEncoding
from autotok.tokenizer.keywords import ENCODE_ORDER, Keywords, Options, by_name, read_options
from autotok.tokenizer.tensors import to_python

Input = str | Sequence[str] | Sequence[Sequence[str]] | Sequence[Sequence[Sequence[str]]]

_MANY_TEXTS = 256

# The tokenizers inside `as_target_tokenizer`, for this thread or task alone.
_ON_TARGET_SIDE: ContextVar[tuple[object, ...]] = ContextVar("on_target_side", default=())


class EncodingMethods(AssemblyMethods):
    def __call__(
        self,
        text: Input | None = None,
        text_pair: Input | None = None,
        text_target: Input | None = None,
        text_pair_target: Input | None = None,
        *positional: Any,
        **keywords: Unpack[Keywords],
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch of either; docs/interface.md lists the keywords.

        `text_target` alone is encoded as the model's output side. Beside `text`, its ids become the column `labels`.
        """
        options = read_options(keywords, positional)
        if text is None:
            if text_target is None:
                raise InputError("There is nothing to encode. Pass `text` or `text_target`.")
            encoding = self._call(text_target, text_pair_target, options, target=True)
        else:
            encoding = self._call(text, text_pair, options)
            if text_target is not None:
                encoding["labels"] = self._call(text_target, text_pair_target, options, target=True)["input_ids"]
        return encoding if options.return_dict or isinstance(text, str) else _by_row(encoding)

    def encode(
        self,
        text: Text | Sequence[int],
        text_pair: Text | Sequence[int] | None = None,
        *positional: Any,
        **keywords: Unpack[Keywords],
    ) -> Any:
        """The ids of one text or pair: a list, or with `return_tensors` a batch of one."""
        plain = not keywords or (len(keywords) == 1 and "add_special_tokens" in keywords)
        if plain and type(text) is str and text_pair is None and not positional:
            target = self in _ON_TARGET_SIDE.get()
            layout = self._layout(False, keywords.get("add_special_tokens", True), target)
            ids = layout.wrap(self._engine(target, self.split_special_tokens).encode([text]))
            if len(ids) > self.model_max_length:
                self._note_length(len(ids))
            return ids
        return self.encode_plus(text, text_pair, **by_name(positional, ENCODE_ORDER, keywords))["input_ids"]

    def encode_plus(
        self,
        text: Text | Sequence[int],
        text_pair: Text | Sequence[int] | None = None,
        *positional: Any,
        **keywords: Unpack[Keywords],
    ) -> BatchEncoding:
        """A call on one text or pair. A list holds words with `is_split_into_words`, and otherwise tokens or ids."""
        options = read_options(keywords, positional)
        parts = [_listed(part) for part in ((text,) if text_pair is None else (text, text_pair))]
        words = options.is_split_into_words
        if all(isinstance(part, str) or (words and not (part and isinstance(part[0], int))) for part in parts):
            return self._encode([[part] for part in parts], options, single=True)
        first, *second = map(self._ids_of, parts)
        return self._prepare(first, second[0] if second else None, options, True, self in _ON_TARGET_SIDE.get())

    def batch_encode_plus(
        self, batch_text_or_text_pairs: Input, *positional: Any, **keywords: Unpack[Keywords]
    ) -> BatchEncoding:
        """A call on a batch, whose items are texts or pairs."""
        options = read_options(keywords, positional)
        if isinstance(batch_text_or_text_pairs, str):
            raise InputTypeError("batch_encode_plus takes a list. For one text, call the tokenizer or encode_plus.")
        encoding = self._call(batch_text_or_text_pairs, None, options, batch=True)
        return encoding if options.return_dict else _by_row(encoding)

    def batch_encode(self, batch_text_or_text_pairs: Input, **keywords: Unpack[Keywords]) -> BatchEncoding:
        """PaddleNLP's name for `batch_encode_plus`."""
        return self.batch_encode_plus(batch_text_or_text_pairs, **keywords)

    def tokenize(
        self, text: Text, pair: Text | None = None, add_special_tokens: bool = False, **keywords: Any
    ) -> list[str]:
        """The tokens of `encode`. In a unigram or SentencePiece model an unknown piece shows as its text."""
        keywords = {"verbose": False, "add_special_tokens": add_special_tokens, **keywords}
        encoding = self.encode_plus(text, pair, **keywords)
        ids: list[int] = encoding["input_ids"]
        if encoding.is_fast and (self.unk_token_id in ids or self in _ON_TARGET_SIDE.get()):
            return encoding.tokens()
        return self.convert_ids_to_tokens(ids)

    def get_offset_mapping(self, text: str) -> list[tuple[int, int]]:
        """PaddleNLP's way to the offsets of `tokenize(text)`."""
        return self.encode_plus(text, add_special_tokens=False, verbose=False)[0].offsets  # type: ignore[no-any-return]

    @contextmanager
    def as_target_tokenizer(self) -> Iterator[None]:
        """Inside the block, and in this thread only, `text` is encoded as `text_target` is."""
        before = _ON_TARGET_SIDE.set((*_ON_TARGET_SIDE.get(), self))
        try:
            yield
        finally:
            _ON_TARGET_SIDE.reset(before)

    def _ids_of(self, items: Any) -> list[int]:
        if isinstance(items, str):
            return self.encode(items, add_special_tokens=False, verbose=False)  # type: ignore[no-any-return]
        items = list(map(to_python, items))
        if not all(isinstance(item, str | int) for item in items):
            raise _not_text(items)
        return [self.convert_tokens_to_ids(item) if isinstance(item, str) else item for item in items]

    def _call(
        self, text: Any, pair: Any, options: Options, *, target: bool = False, batch: bool = False
    ) -> BatchEncoding:
        if type(text) is str and pair is None:
            return self._encode([[text]], options, single=True, target=target)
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
        if len(text) < _MANY_TEXTS:
            return self._encode([text], options, target=target)
        with without_collection():
            return self._encode([text], options, target=target)

    def _encode(
        self, inputs: list[list[Any]], options: Options, *, single: bool = False, target: bool = False
    ) -> BatchEncoding:
        """`inputs` has the first texts, and for pairs the second texts."""
        target, words = target or self in _ON_TARGET_SIDE.get(), options.is_split_into_words
        layout = self._layout(len(inputs) == 2, options.add_special_tokens, target)
        aligner = None
        if words == "token":
            encoded = [[self._ids_of(_listed(tokens)) for tokens in texts] for texts in inputs]
        else:
            split = self.split_special_tokens if options.split_special_tokens is None else options.split_special_tokens
            prefix = options.add_prefix_space
            if prefix is None and words and self._family.space_before_words:
                prefix = True
            engine = self._engine(target, split, prefix)
            inputs = list(map(_checked_words if words else _checked, inputs))
            encoded = [_encode_words(engine, texts) for texts in inputs] if words else list(map(engine.encode, inputs))
            aligner = Aligner(engine, layout, inputs)
        columns = self._assemble(encoded, layout, options, aligner)
        if options.return_offsets_mapping and aligner is not None:
            columns["offset_mapping"] = [list(aligner[row].offsets) for row in range(len(aligner))]
        if single and options.return_tensors is None and not options.return_overflowing_tokens:
            return BatchEncoding({name: rows[0] for name, rows in columns.items()}, aligner)
        return BatchEncoding(columns, aligner, options.return_tensors)


def _checked(texts: list[Any]) -> list[str]:
    for text in texts:
        if type(text) is not str:
            if wrong := [text for text in texts if not isinstance(text, str)]:
                raise _not_text(wrong[0])
            return list(map(str.__str__, texts))
    return texts


def _checked_words(texts: list[Any]) -> list[list[str]]:
    return [_checked([text] if isinstance(text, str) else _listed(text)) for text in texts]


def _by_row(encoding: BatchEncoding) -> Any:
    """PaddleNLP's `return_dict=False`: a batch as a list of rows."""
    ids = encoding["input_ids"]
    if isinstance(ids, list) and ids and isinstance(ids[0], int):
        return encoding
    return [dict(zip(encoding, row, strict=True)) for row in zip(*encoding.values(), strict=True)]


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
