"""Who offers which class for which model type."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

from autotok.errors import MissingDependencyError, PluginError, RegistryError
from autotok.registry.placeholders import PLACEHOLDERS

DISTRIBUTION = "autotokenizer"
GROUPS = ("autotok.tokenizers", "autotok.fast_tokenizers")  # indexed by `fast`
IN_CODE = "AutoTokenizer.register"

_PADDLE_CLASSES = {"GPTTokenizer", "Llama3Tokenizer", "QWenTokenizer"}


class Entry(NamedTuple):
    model_type: str
    fast: bool
    class_name: str
    distribution: str
    importer: Callable[[], Any] | None  # None for a placeholder

    def load(self) -> Any:
        who = f"{self.class_name} (model type {self.model_type!r})"
        if self.importer is None:
            folder = self.distribution.removeprefix(f"{DISTRIBUTION}-")
            raise MissingDependencyError(
                f"{who} is in the plugin {self.distribution}, which is not installed. "
                f"Install it from autotok's repository with: pip install ./plugins/{folder}"
            )
        try:
            loaded = self.importer()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            message = f"{who} from {self.distribution} cannot be imported ({cause}). Reinstall or remove that package."
            raise PluginError(message) from error
        is_tokenizer = isinstance(loaded, type) and hasattr(loaded, "_from_folder")  # the base class's own loader
        if not is_tokenizer and self.distribution != DISTRIBUTION:  # our RagTokenizer only holds two tokenizers
            raise PluginError(
                f"{who} from {self.distribution} is no subclass of autotok's PreTrainedTokenizer. Fix it."
            )
        return loaded


registered: dict[tuple[str, bool], Entry] = {}


@cache
def built_in() -> tuple[Entry, ...]:
    import importlib_metadata

    try:
        return tuple(_entries_of(importlib_metadata.distribution(DISTRIBUTION), DISTRIBUTION))
    except importlib_metadata.PackageNotFoundError:
        raise RegistryError("autotok finds its classes through its metadata. Install it: pip install -e .") from None


def plugins() -> list[Entry]:
    """Scanned afresh, as a package may be installed while the program runs."""
    import importlib_metadata

    found: dict[str, list[Entry]] = {DISTRIBUTION: []}
    for distribution in importlib_metadata.distributions():
        try:
            if "autotok." in (distribution.read_text("entry_points.txt") or ""):
                name = distribution.name
                found.setdefault(name, list(_entries_of(distribution, name)))  # the first on the path counts
        except Exception:  # a package whose metadata is damaged must not fail the others
            continue
    return [entry for entries in found.values() for entry in entries]


def placeholders() -> list[Entry]:
    return [
        Entry(model_type, bool(fast), name, distribution, None)
        for distribution, model_types in PLACEHOLDERS.items()
        for model_type, names in model_types.items()
        for fast, name in enumerate(names)
        if name
    ]


def without_model_type(class_name: str) -> list[Entry]:
    """Built-in classes that only their name selects."""

    def load(name: str) -> Any:
        return getattr(import_module("autotok.families.paddle"), name)

    names = [class_name, f"{class_name}Fast"] if class_name in _PADDLE_CLASSES else []
    return [Entry("", bool(fast), name, DISTRIBUTION, partial(load, name)) for fast, name in enumerate(names)]


def tiers() -> Iterator[Iterable[Entry]]:
    """In order of precedence; each is read only if the ones before it had no answer."""
    yield list(registered.values())
    yield built_in()
    yield plugins()
    yield placeholders()


def _entries_of(distribution: Any, name: str) -> Iterator[Entry]:
    for point in distribution.entry_points:
        if point.group in GROUPS:
            class_name = point.value.partition("[")[0].strip().rpartition(":")[2].rpartition(".")[2]
            yield Entry(point.name, point.group == GROUPS[True], class_name, name, point.load)
