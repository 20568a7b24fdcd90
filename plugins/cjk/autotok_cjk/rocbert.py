"""RoCBert, which also sees how each Chinese character looks and sounds."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from autotok import BatchEncoding, BertTokenizer
from autotok.errors import FormatError, InputTypeError, TokenizerNotFoundError
from autotok.plugin import Source, decoder, read_vocab_json

_COLUMNS = {"input_shape_ids": "word_shape_file", "input_pronunciation_ids": "word_pronunciation_file"}
_FILES = {"word_shape_file": "word_shape.json", "word_pronunciation_file": "word_pronunciation.json"}
_MASKS = ("attention_mask", "special_tokens_mask")


@lru_cache(8)
def _read_table(source: Source) -> dict[str, int]:
    if "[UNK]" not in (table := read_vocab_json(source)):
        raise FormatError(source.name, "it lacks [UNK]", "Replace it with the model's own file.")
    return table


class RoCBertTokenizer(BertTokenizer):  # type: ignore[misc]  # autotok finds its classes at run time
    """BERT's, with the columns `input_shape_ids` and `input_pronunciation_ids`."""

    family = BertTokenizer.family.but(
        files={**BertTokenizer.family.files, **_FILES},
        amend=lambda pipeline, _: pipeline._replace(decoders=(decoder("WordPiece", cleanup=False),)),
        rebuilt_by_transformers=False,
        saved_under_own_name=True,
    )

    @property
    def column_padding(self) -> Mapping[str, Any]:
        return dict.fromkeys(_COLUMNS, self.pad_token_id)

    def __call__(self, *inputs: Any, **keywords: Any) -> BatchEncoding:
        """Encode a text, a pair or a batch of either, with the two further columns."""
        return self._with_columns(super().__call__, inputs, keywords)

    def encode_plus(self, *inputs: Any, **keywords: Any) -> BatchEncoding:
        """All columns for one text or pair."""
        return self._with_columns(super().encode_plus, inputs, keywords)

    def batch_encode_plus(self, *inputs: Any, **keywords: Any) -> BatchEncoding:
        """All columns for a batch."""
        return self._with_columns(super().batch_encode_plus, inputs, keywords)

    def convert_tokens_to_shape_ids(self, tokens: Iterable[str]) -> list[int]:
        """Each token's id in word_shape.json."""
        return self._look_up("word_shape_file", tokens)

    def convert_tokens_to_pronunciation_ids(self, tokens: Iterable[str]) -> list[int]:
        """Each token's id in word_pronunciation.json."""
        return self._look_up("word_pronunciation_file", tokens)

    def _look_up(self, role: str, tokens: Iterable[str]) -> list[int]:
        if role not in self.sources:
            raise TokenizerNotFoundError(self.name_or_path, f"RoCBert needs {_FILES[role]}", "Add the missing file.")
        table = _read_table(self.sources[role])
        return [table.get(token, table["[UNK]"]) for token in tokens]

    def _with_columns(
        self, encode: Callable[..., BatchEncoding], inputs: tuple[Any, ...], keywords: dict[str, Any]
    ) -> BatchEncoding:
        if len(inputs) > 2 or keywords.get("return_dict") is False:
            raise InputTypeError("RoCBert takes only two texts by position, and gives a batch as columns.")
        wanted = {name: keywords.pop(f"return_{name}", None) for name in _MASKS}
        kind = keywords.pop("return_tensors", None)
        batch = encode(*inputs, **keywords, return_attention_mask=True, return_special_tokens_mask=True)
        single = not any(isinstance(row, list) for row in batch["input_ids"]) and (
            bool(batch["input_ids"]) or not isinstance(next(iter(inputs), None), list)
        )
        rows = [[batch[name]] if single else batch[name] for name in ("input_ids", *_MASKS)]
        for column, role in _COLUMNS.items():
            found = [self._row(role, *row) for row in zip(*rows, strict=True)]
            batch[column] = found[0] if single else found
        for name, asked in wanted.items():
            if not (name in self.model_input_names if asked is None else asked):
                del batch[name]
        return batch.convert_to_tensors(kind, prepend_batch_axis=single) if kind else batch

    def _row(self, role: str, ids: list[int], attended: list[int], added: list[int]) -> list[int]:
        """The tokens of the template count as unknown."""
        tokens = [
            "[UNK]" if mark else token for token, mark in zip(self.convert_ids_to_tokens(ids), added, strict=True)
        ]
        found, padding = self._look_up(role, tokens), self.pad_token_id
        return [value if seen else padding for value, seen in zip(found, attended, strict=True)]
