"""A model that is a TikToken rank table."""

from autotok.memo import lazy
from autotok.pipeline.bytes import spell, unspell
from autotok.pipeline.model import MODEL_OPTIONS, Model, all_merges, bpe
from autotok.pipeline.stages import Stage


class RankModel(Model):
    """Byte strings whose rank is both their id and their turn to be merged."""

    def __init__(self, ranks: dict[bytes, int], key: str | None) -> None:
        super().__init__(self._as_bpe, key)
        self.ranks, self.index = ranks, None
        options = {"type": "BPE", **MODEL_OPTIONS["BPE"], "ignore_merges": True}
        self.summary = {"options": options, "size": len(ranks), "end": max(ranks.values()) + 1}

    @lazy
    def ids(self) -> dict[str, int]:
        return {spell(token): rank for token, rank in self.ranks.items()}

    @lazy
    def tokens(self) -> tuple[str | None, ...]:
        return tuple(map({rank: token for token, rank in self.ids.items()}.get, range(self.end)))

    def id_of(self, token: str, hint: int | None = None) -> int | None:
        return None if (data := unspell(token)) is None else self.ranks.get(data)

    def _as_bpe(self) -> Stage:
        return bpe(self.ids, all_merges(self.ids, filter(None, self.tokens)), ignore_merges=True)
