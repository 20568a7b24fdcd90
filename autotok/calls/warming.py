"""Builds ahead of time all that calls would build at first need."""

from contextlib import suppress

from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.engine.protocol import Runner
from autotok.engine.shortcuts.long_texts import boundaries_of
from autotok.errors import InputError
from autotok.offsets.alignments import encode_texts, placer_for, sums_for
from autotok.offsets.running_sums import RunningSums

# Patterns compile at first use, some of them only for a long text beyond ASCII.
_SAMPLES = ["The river's 12 sources.", "Größe ﬁ e\u0301, 今天 😀\r\n" * 100]


def warm_up_encoding(engine: Runner) -> None:
    engine.warm_up()
    if engine.finders is None:  # the methods of a subclass see no text but their caller's
        return
    _ = engine.pipeline.model.tokens, engine.pipeline.model.ids, placer_for(engine)
    if isinstance(sums := sums_for(engine), RunningSums):
        sums.warm_up()
    for heads_only in (False, True):
        boundaries_of(engine, heads_only).warm_up()
    for sample in _SAMPLES:
        with suppress(InputError):  # the vocabulary may lack a character, and its unknown token too
            encode_texts(engine, [sample], offsets=True)[1].column("words", 0)
            engine.encode([sample], True)


def warm_up_decoding(detokenizer: Detokenizer) -> None:
    for skip_special in (False, True):
        detokenizer.tokens([0] * 100, skip_special)
