"""Who offers which class for which model type."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from autotok.errors import MissingDependencyError, PluginError
from autotok.registry.placeholders import PLACEHOLDERS, RESERVED_BY_PLUGINS
from autotok.registry.plugins import DISTRIBUTION as DISTRIBUTION
from autotok.registry.plugins import broken, entry_points

GROUPS = ("autotok.tokenizers", "autotok.fast_tokenizers")  # indexed by `fast`
IN_CODE = "AutoTokenizer.register"
GENERIC_CLASSES = ("PreTrainedTokenizer", "PreTrainedTokenizerFast")  # for a model type that tokenizer.json describes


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
                f"{who} is in the plugin {self.distribution}, which is not installed",
                f"Install it from autotok's repository with: pip install ./plugins/{folder}",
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


def register(model_type: str, fast: bool, cls: type) -> None:
    registered[model_type, fast] = Entry(model_type, fast, cls.__name__, IN_CODE, lambda: cls)


def built_in_class(name: str) -> Entry | None:
    """One of our own classes. It names no model type: the other table does."""
    module = "autotok" if name in GENERIC_CLASSES else built_in_classes().get(name)
    if module is None:
        return None
    return Entry("", name.endswith("Fast"), name, DISTRIBUTION, partial(pkgutil.resolve_name, f"{module}:{name}"))


@cache
def built_in_classes() -> dict[str, str]:
    """The module of each of our own classes."""
    return {name: f"autotok.families.{family}" for name, (family, *_) in _table("classes.tsv").items()}


def is_reserved(class_name: str) -> bool:
    """Whether our class of this name comes before a plugin's."""
    return class_name in GENERIC_CLASSES or "reserved" in _table("classes.tsv").get(class_name, ())


def is_refused(class_name: str) -> bool:
    """Whether we have a class of this name only to say why we cannot load its folders."""
    return _table("classes.tsv").get(class_name) == ["refused"]


def built_in(model_type: str | None = None, reserved: bool | None = None) -> list[Entry]:
    """The classes of one model type, or of all. A type that is not reserved gives way to a plugin."""
    return [
        entry._replace(model_type=name)
        for name, (slow, fast, *mark) in _table("model_types.tsv").items()
        if model_type in (None, name) and reserved in (None, bool(mark))
        for entry in filter(None, map(built_in_class, (slow, fast)))
    ]


def plugins() -> list[Entry]:
    return [_entry(point, distribution) for distribution, point in entry_points(GROUPS)]


def is_overridable(entry: Entry) -> bool:
    """Whether it is an offer of ours, built in or from one of our plugins, for a type that others may take."""
    if entry.distribution == DISTRIBUTION:
        return not built_in(entry.model_type, reserved=True)
    return entry.model_type in PLACEHOLDERS.get(entry.distribution, ()) and entry.model_type not in RESERVED_BY_PLUGINS


def placeholders() -> list[Entry]:
    return [
        Entry(model_type, bool(fast), name, distribution, None)
        for distribution, model_types in PLACEHOLDERS.items()
        for model_type, names in model_types.items()
        for fast, name in enumerate(names)
        if name
    ]


def tiers(model_type: str | None = None) -> Iterator[Iterable[Entry]]:
    """In order of precedence; each is read only if the ones before it had no answer. Others' types may be left out."""
    yield list(registered.values())
    yield built_in(model_type, reserved=True)
    installed = plugins()
    yield [entry for entry in installed if not is_overridable(entry)]
    yield built_in(model_type, reserved=False)
    yield list(filter(is_overridable, installed))
    yield placeholders()


@cache
def _table(file: str) -> dict[str, list[str]]:
    """The other fields of each row, by its first."""
    _, *lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return {key: fields for key, *fields in (line.split("\t") for line in lines)}


def _entry(point: Any, distribution: str) -> Entry:
    class_name = point.value.partition("[")[0].strip().rpartition(":")[2].rpartition(".")[2]
    return Entry(point.name, point.group == GROUPS[True], class_name, distribution, point.load)
