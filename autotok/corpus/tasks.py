"""What a worker does with the texts of one block."""

import json
from typing import Any

from autotok.calls.chunking import chunks
from autotok.calls.flat import FlatEncoder
from autotok.corpus.inputs import BLOCK_SIZE, Block
from autotok.engine.stages.added import TokenFinder
from autotok.errors import InputError
from autotok.memo import lazy
from autotok.tokenizer.base import PreTrainedTokenizerBase, compiled_view


class Tasks:
    """Its methods are the tasks. `after` replaces the ids that the template puts after each text."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, special: bool, after: list[int] | None = None) -> None:
        self.tokenizer, self._special, self._after = tokenizer, special, after

    def __reduce__(self) -> tuple[Any, ...]:
        return Tasks, (self.tokenizer, self._special, self._after)

    @lazy
    def encoder(self) -> FlatEncoder:
        encoder = self.tokenizer._flat_encoder(self._special, 2 * BLOCK_SIZE)
        if self._after is not None:
            encoder.after = self._after
        return encoder

    def _encoder_for(self, texts: list[str]) -> FlatEncoder:
        """No one block repays the engine's tables, but a large one is a sign of more to come."""
        if sum(map(len, texts)) >= BLOCK_SIZE // 8:
            self.encoder.engine.warm_up()
        return self.encoder

    @lazy
    def _special_tokens(self) -> TokenFinder | None:
        added = compiled_view(self.tokenizer).current().added_tokens
        special = {token.content: (token_id, token) for token_id, token in added.items() if token.special}
        return TokenFinder(special) if special else None

    def count(self, block: Block, texts: list[str], lines: list[int]) -> tuple[list[int], list[int]]:
        """The number of tokens of each text, and its line."""
        return self._encoder_for(texts).counts(block.as_texts(texts)), lines

    def encode(self, separator: str, block: Block, texts: list[str], lines: list[int]) -> list[str]:
        """The ids of each text as decimal numbers."""
        return [separator.join(map(str, row)) for row in self._encoder_for(texts).rows(block.as_texts(texts))]

    def pack(self, dtype: str, block: Block, texts: list[str], lines: list[int]) -> tuple[Any, Any, int]:
        """The ids in `dtype`, where among them documents end, and how many of the texts spell a special token."""
        ids, bounds = self._encoder_for(texts).arrays(block.as_texts(texts))
        if ((stored := ids.astype(dtype, copy=False)) != ids).any():
            raise InputError(f"The tokenizer gave the id {ids.max()}, past its own len(). Correct its vocabulary.")
        finder = self._special_tokens
        return stored, bounds[1:], sum(bool(finder.search(text)) for text in texts) if finder else 0

    def chunk(self, max_length: int, overlap: int, block: Block, texts: list[str], lines: list[int]) -> list[str]:
        """A line of JSON for each chunk."""
        found, file = [], None if block.format == "argument" else block.file
        count = self._encoder_for(texts).count
        for text, line in zip(texts, lines, strict=True):
            try:
                for chunk in chunks(text, count, max_length, overlap):
                    found.append(json.dumps({"file": file, "line": line or None, **chunk._asdict()}))
            except InputError as error:
                raise InputError(f"{file or 'the text'}{f':{line}' if line else ''}: {error}") from None
        return found
