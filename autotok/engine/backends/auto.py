"""`engine="auto"`: the fastest installed engine that is right for the pipeline."""

from collections.abc import Iterator
from typing import Any

from autotok.engine.protocol import Description, Encoded, Engine, encode_to_lists
from autotok.errors import AutotokError, EngineDeclinedError
from autotok.pipeline.pipeline import Pipeline
from autotok.registry import plugins

AUTO, BUILTIN, TOKENIZERS = "auto", "builtin", "tokenizers"

# Speeds are multiples of that of tokenizers 1.x on a large batch.
_BUILTIN_SPEED = 0.5


def start(name: str, make: Any, description: Description) -> Engine:
    """The engine that `make` makes. An outside one that offers itself to "auto" has to pass the probes."""
    engine: Engine = make(description)
    if name != TOKENIZERS and hasattr(make, "speed"):
        from autotok.engine.backends import verification

        verification.check(engine, name, description.pipeline)
    return engine


class Fastest:
    """Tries the engines from the fastest down. `passed_over` has the reason for each that does not run."""

    def __init__(self, description: Description) -> None:
        speeds, self.passed_over = _offers(description)
        for name in sorted(speeds, key=lambda name: -speeds[name]):
            try:
                self._engine = start(name, plugins.load(plugins.ENGINES, name), description)
            except EngineDeclinedError as error:
                self.passed_over[name] = str(error)
            else:
                self.name, self.runs_on = name, getattr(self._engine, "runs_on", name)
                break
        for name in speeds.keys() - self.passed_over.keys() - {self.name}:
            self.passed_over[name] = f"{self.name} is faster"

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        return self._engine.encode(texts, offsets)

    def rows(self, texts: list[str]) -> list[list[int]]:
        return encode_to_lists(self._engine, texts)


def explain(asked: str, pipeline: Pipeline) -> tuple[str, dict[str, str]]:
    """The engine that runs when `asked` is the choice, and why each of the others does not."""
    description = Description(pipeline)
    if asked == AUTO:
        fastest = Fastest(description)
        return fastest.name, dict(sorted(fastest.passed_over.items()))
    reasons = dict.fromkeys(_names(), "it was not asked for") | _offers(description)[1]
    running = asked
    try:
        start(asked, plugins.load(plugins.ENGINES, asked), description)
    except EngineDeclinedError as error:
        running, reasons[asked] = BUILTIN, str(error)
    return running, {name: reason for name, reason in sorted(reasons.items()) if name != running}


def _offers(description: Description) -> tuple[dict[str, float], dict[str, str]]:
    """The speed of each engine that would take the pipeline, and the reason of each that would not."""
    speeds, reasons = {BUILTIN: _BUILTIN_SPEED}, {}
    for name in _names():
        try:
            if name != BUILTIN:
                if not hasattr(make := plugins.load(plugins.ENGINES, name), "speed"):
                    raise EngineDeclinedError("it states no speed, so it runs only when it is named")
                speeds[name] = make.speed(description)
        except AutotokError as error:  # also one that is broken, or lacks its package
            reasons[name] = str(error)
    return speeds, reasons


def _names() -> Iterator[str]:
    offered = (*plugins.built_in(plugins.ENGINES), *plugins.installed(plugins.ENGINES))
    return iter(dict.fromkeys(plugin.name for plugin in offered if plugin.name != AUTO))
