"""Who offers which class for which model type."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from autotok.errors import MissingDependencyError, PluginError, RegistryError
from autotok.registry.placeholders import PLACEHOLDERS
from autotok.registry.plugins import DISTRIBUTION as DISTRIBUTION
from autotok.registry.plugins import broken, entry_points

GROUPS = ("autotok.tokenizers", "autotok.fast_tokenizers")  # indexed by `fast`
IN_CODE = "AutoTokenizer.register"


class Entry(NamedTuple):
    model_type: str
    fast: bool
    class_name: str
    distribution: str
    importer: Callable[[], Any] | None  # None for a placeholder

    def load(self) -> Any:
        who = f"{self.class_name} (model type {self.model_type!r})" if self.model_type else self.class_name
        if self.importer is None:
            folder = self.distribution.removeprefix(f"{DISTRIBUTION}-")
            raise MissingDependencyError(
                f"{who} is in the plugin {self.distribution}, which is not installed. "
                f"Install it from autotok's repository with: pip install ./plugins/{folder}"
            )
        try:
            loaded = self.importer()
        except Exception as error:
            raise broken(who, self.distribution, error) from error
        is_tokenizer = isinstance(loaded, type) and hasattr(loaded, "_compiled")  # a member of our base class
        if not is_tokenizer and self.distribution != DISTRIBUTION:  # our RagTokenizer only holds two tokenizers
            raise PluginError(
                f"{who} from {self.distribution} is no subclass of autotok's PreTrainedTokenizer. Fix it."
            )
        return loaded


registered: dict[tuple[str, bool], Entry] = {}


@cache
def built_in_classes() -> dict[str, Entry]:
    """Our own entry points, by class name. They name no model type: the table does."""
    import importlib_metadata

    try:
        points = importlib_metadata.distribution(DISTRIBUTION).entry_points
    except importlib_metadata.PackageNotFoundError:
        raise RegistryError("autotok finds its classes through its metadata. Install it: pip install -e .") from None
    found = (_entry(point, DISTRIBUTION)._replace(model_type="") for point in points if point.group in GROUPS)
    return {entry.class_name: entry for entry in found}


@cache
def built_in() -> tuple[Entry, ...]:
    """Each row of the table names a model type, its slow class and its fast class."""
    classes = built_in_classes()
    rows = map(str.split, Path(__file__).with_name("model_types.tsv").read_text(encoding="utf-8").splitlines()[1:])
    return tuple(
        Entry(model_type, *classes[name][1:]) for model_type, *names in rows for name in names if name in classes
    )


def plugins() -> list[Entry]:
    return [_entry(point, distribution) for distribution, point in entry_points(GROUPS)]


def placeholders() -> list[Entry]:
    return [
        Entry(model_type, bool(fast), name, distribution, None)
        for distribution, model_types in PLACEHOLDERS.items()
        for model_type, names in model_types.items()
        for fast, name in enumerate(names)
        if name
    ]


def tiers() -> Iterator[Iterable[Entry]]:
    """In order of precedence; each is read only if the ones before it had no answer."""
    yield list(registered.values())
    yield built_in()
    yield plugins()
    yield placeholders()


def _entry(point: Any, distribution: str) -> Entry:
    class_name = point.value.partition("[")[0].strip().rpartition(":")[2].rpartition(".")[2]
    return Entry(point.name, point.group == GROUPS[True], class_name, distribution, point.load)
