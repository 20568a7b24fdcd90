"""Whether a call is large enough to repay a build. A small call never compiles an outside engine.

A build takes time in proportion to the vocabulary, so each limit is in characters for each token of that.
"""

from collections.abc import Sequence

from autotok.pipeline.model import Model
from autotok.pipeline.ranks import RankModel

BULK_CHARACTERS = 60_000
_FOR_TABLES = {"BPE": 0.5, "Unigram": 0.03, "WordPiece": 0.5}
_FOR_ENGINE = 32
_IN_PYTHON = 8  # by then, small calls have lost about three times what the tables cost


def repays_tables(model: Model, texts: Sequence[str]) -> bool:
    """A smaller call runs in Python, straight from the compile cache. A rank file is ready for tiktoken as it is."""
    return isinstance(model, RankModel) or _is_larger(model, texts, _FOR_TABLES.get(model.kind, 0))


def is_long_job(model: Model, characters: int) -> bool:
    """Whether so much text has come in small calls that this is a loop over a corpus, which the tables repay too."""
    return characters >= _IN_PYTHON * model.size


def repays_engine(model: Model, texts: Sequence[str], asked_for: bool) -> bool:
    """A smaller call runs on the built-in engine. An engine that was asked for takes the place of that one's tables."""
    return repays_tables(model, texts) if asked_for else _is_larger(model, texts, _FOR_ENGINE)


def suits_arrays(model: Model, texts: Sequence[str]) -> bool:
    """Whether NumPy is done with these texts sooner than Python with its cache of words."""
    return sum(map(len, texts)) >= BULK_CHARACTERS and model.kind in ("WordPiece", "Unigram")


def _is_larger(model: Model, texts: Sequence[str], characters_per_token: float) -> bool:
    return not model.is_large or sum(map(len, texts)) >= characters_per_token * model.size
