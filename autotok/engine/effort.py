"""When tables are worth building. For a large vocabulary that takes longer than Python needs for a few short texts."""

from collections.abc import Sequence

from autotok.pipeline.model import Model
from autotok.pipeline.ranks import RankModel

BULK_CHARACTERS = 60_000


class Allowance:
    """So many characters may take the slower way. Both ways give the same ids, so a race of threads does no harm."""

    def __init__(self, characters: int) -> None:
        self.left = characters

    def covers(self, texts: Sequence[str]) -> bool:
        self.left = left = max(self.left - sum(map(len, texts)) - len(texts), 0)
        return left > 0


def before_tables(model: Model) -> int:
    """The characters that are encoded straight from the compile cache. A rank file is ready for tiktoken as it is."""
    if not model.is_large or isinstance(model, RankModel):
        return 0
    return {"BPE": 6_000, "Unigram": 5_000}.get(model.kind, 0)


def before_engine(model: Model) -> int:
    """Those that the built-in engine takes before another; fewer, so that it builds no tables of its own."""
    return 4_000 if model.is_large else 0


def before_recompiling(model: Model) -> int:
    """Those in which Python finds the added tokens after an edit, before the engine is compiled anew."""
    return 200_000 if model.is_large else 0


def suits_arrays(model: Model, texts: Sequence[str]) -> bool:
    """Whether NumPy is done with these texts sooner than Python with its cache of words."""
    return model.kind in ("WordPiece", "Unigram") and sum(map(len, texts)) >= BULK_CHARACTERS
