"""What `load_vocabulary` gives: the part of PaddleNLP's `Vocab` that tokenizers use."""

from collections.abc import Iterable
from typing import Any

from autotok.memo import lazy


class Vocab(dict[str, int]):
    """Token to id. A token that it lacks gets the id of `unk_token`."""

    def __init__(self, tokens: Iterable[str] = (), **roles: object) -> None:
        super().__init__((token, token_id) for token_id, token in enumerate(tokens))
        self.unk_token: str | None = None
        vars(self).update({role: token and str(token) for role, token in roles.items()})

    def __missing__(self, token: str) -> int:
        if self.unk_token is None or self.unk_token not in self:
            raise KeyError(token)
        return self[self.unk_token]

    @property
    def token_to_idx(self) -> "Vocab":
        return self

    _token_to_idx = token_to_idx

    @lazy
    def idx_to_token(self) -> dict[int, str]:
        return {token_id: token for token, token_id in self.items()}

    @property
    def _idx_to_token(self) -> dict[int, str]:
        return self.idx_to_token

    def to_indices(self, tokens: Any) -> Any:
        return [self[token] for token in tokens] if isinstance(tokens, list | tuple) else self[tokens]

    def to_tokens(self, ids: Any) -> Any:
        return [self.idx_to_token[int(i)] for i in ids] if isinstance(ids, Iterable) else self.idx_to_token[int(ids)]
