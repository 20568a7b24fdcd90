"""DNA in pieces of k letters."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from autotok import PreTrainedTokenizer


class KmerTokenizer(PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": "kmers.txt"}
    model_input_names = ["input_ids", "attention_mask"]

    def __init__(
        self,
        vocab_file: str,
        k: int = 3,
        unk_token: str = "[UNK]",
        pad_token: str = "[PAD]",
        cls_token: str = "[CLS]",
        **settings: Any,
    ) -> None:
        self.k = k
        self.tokens = Path(vocab_file).read_text(encoding="utf-8-sig").split()
        self.ids = {token: token_id for token_id, token in enumerate(self.tokens)}
        super().__init__(unk_token=unk_token, pad_token=pad_token, cls_token=cls_token, **settings)

    @property
    def vocab_size(self) -> int:
        return len(self.tokens)

    def _tokenize(self, text: str, **_: Any) -> list[str]:
        return [run[at : at + self.k] for run in text.upper().split() for at in range(0, len(run), self.k)]

    def _convert_token_to_id(self, token: str) -> int | None:
        return self.ids.get(token, self.unk_token_id)

    def _convert_id_to_token(self, index: int) -> str:
        return self.tokens[index]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        return "".join(tokens)

    def build_inputs_with_special_tokens(self, token_ids_0: Any, token_ids_1: Any = None) -> list[int]:
        second = [] if token_ids_1 is None else [self.cls_token_id, *token_ids_1]
        return [self.cls_token_id, *token_ids_0, *second]
