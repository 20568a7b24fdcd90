"""Look-ups in the registry, and its two public mappings."""

import warnings
from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from typing import Any, NamedTuple, TypeVar

from autotok.errors import AutotokWarning, RegistryError, UnknownTokenizerError
from autotok.registry import entries
from autotok.registry.entries import Entry
from autotok.registry.plugins import DISTRIBUTION, check_single

Value = TypeVar("Value")


class Classes(NamedTuple):
    slow: Entry | None
    fast: Entry | None

    @property
    def first(self) -> Entry:
        """The slow class, or else the fast one."""
        return next(filter(None, self))

    @property
    def generic(self) -> bool:
        """Whether they know nothing of the model, and only run its tokenizer.json."""
        return self.fast is not None and self.fast.class_name in entries.GENERIC_CLASSES


def by_model_type(model_type: str) -> Classes | None:
    offers = _offers_for(model_type)
    return _single(offers, f"The model type {model_type!r}") if offers else None


def by_class_name(name: str) -> Classes | None:
    """A class and its twin on the other engine; the name may have "Fast" at its end or not."""
    stem = name.removesuffix("Fast")
    own = Classes(*map(entries.built_in_class, (stem, f"{stem}Fast")))
    replaced = any(entry.class_name.removesuffix("Fast") == stem for entry in entries.registered.values())
    if not replaced and any(entry and entries.is_reserved(entry.class_name) for entry in own):
        return own
    offers = _first_offers(lambda entry: entry.class_name.removesuffix("Fast") == stem, model_type="")  # not our rows
    if not offers:
        return own if any(own) else None
    named = _single(offers, f"The class name {name!r}")
    if named.slow and named.fast:
        return named
    # The twin may have an unrelated name; the model type knows it, unless another package owns that.
    model_type, distribution = offers[0].model_type, offers[0].distribution
    beside = _first_offers(lambda e: (e.model_type, e.distribution) == (model_type, distribution), model_type)
    twins = _single(beside, f"The class name {name!r}")
    return Classes(named.slow or twins.slow, named.fast or twins.fast)


def register(model_type: str, slow: type | None, fast: type | None, exist_ok: bool) -> None:
    existing = [entry for entry in _offers_for(model_type) if entry.importer and not entries.is_overridable(entry)]
    for is_fast, cls in ((False, slow), (True, fast)):
        taken = next((entry for entry in existing if entry.fast == is_fast), None)
        if cls and taken and not exist_ok and not (taken.distribution == entries.IN_CODE and taken.load() is cls):
            owner = f"{taken.class_name} from {taken.distribution}"
            raise RegistryError(f"The model type {model_type!r} belongs to {owner}. Pass exist_ok=True to replace it.")
    for is_fast, cls in ((False, slow), (True, fast)):
        if cls:
            entries.register(model_type, is_fast, cls)


def unknown_model_type(model_type: object) -> UnknownTokenizerError:
    import difflib

    close = difflib.get_close_matches(str(model_type), list(_all_offers()), 3)
    hint = f"Did you mean {' or '.join(close)}?" if close else "`autotok plugins` lists the known ones."
    return UnknownTokenizerError(f"No tokenizer is registered for the model type {model_type!r}", hint)


def _offers_for(model_type: object) -> list[Entry]:
    return _first_offers(lambda entry: entry.model_type == model_type, str(model_type))


def _first_offers(wanted: Callable[[Entry], bool], model_type: str | None = None) -> list[Entry]:
    return next(filter(None, (list(filter(wanted, tier)) for tier in entries.tiers(model_type))), [])


def _all_offers() -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {}
    for tier in entries.tiers():
        taken = dict(found)
        for entry in tier:
            if entry.model_type not in taken:
                found.setdefault(entry.model_type, []).append(entry)
            elif entry.importer and taken[entry.model_type][0].distribution == DISTRIBUTION:
                message = f"{entry.distribution} is passed over for the built-in model type {entry.model_type!r}."
                warnings.warn(message, AutotokWarning, stacklevel=2)
    return dict(sorted(found.items()))


def _single(offers: list[Entry], what: str) -> Classes:
    by_engine = [[entry for entry in offers if entry.fast == fast] for fast in (False, True)]
    for rivals in by_engine:
        check_single(
            what, {entry.distribution for entry in rivals}, "Uninstall one, or choose with AutoTokenizer.register."
        )
    return Classes(*(rivals[0] if rivals else None for rivals in by_engine))


class LazyMapping(Mapping[str, tuple[Value | None, Value | None]]):
    """Model type to something about its slow and its fast class, or None where it has no such class."""

    def __init__(self, describe: Callable[[Entry], Value], strict: bool) -> None:
        self._describe, self._strict = describe, strict

    def __getitem__(self, model_type: str) -> tuple[Value | None, Value | None]:
        offers = _offers_for(getattr(model_type, "model_type", model_type))
        if not offers:
            raise unknown_model_type(model_type)
        return self._described(model_type, offers)

    def items(self) -> ItemsView[str, tuple[Value | None, Value | None]]:
        return _Items(self)

    def values(self) -> ValuesView[tuple[Value | None, Value | None]]:
        return _Values(self)

    def _described(self, model_type: str, offers: list[Entry]) -> tuple[Value | None, Value | None]:
        if not self._strict:  # a conflict fails a load, but no listing
            offers = [entry for entry in offers if entry.distribution == offers[0].distribution]
        slow, fast = _single(offers, f"The model type {model_type!r}")
        return self._describe(slow) if slow else None, self._describe(fast) if fast else None

    def __contains__(self, model_type: object) -> bool:
        return bool(_offers_for(model_type))

    def __iter__(self) -> Iterator[str]:
        return iter(_all_offers())

    def __len__(self) -> int:
        return len(_all_offers())

    def __repr__(self) -> str:
        return f"<lazy mapping of {len(self)} model types>"


class _Items(ItemsView[str, Any]):
    """Scans the installed packages once, and not for each model type."""

    _mapping: LazyMapping[Any]

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return ((name, self._mapping._described(name, offers)) for name, offers in _all_offers().items())


class _Values(ValuesView[Any]):
    _mapping: LazyMapping[Any]

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in self._mapping.items())


TOKENIZER_MAPPING_NAMES: LazyMapping[str] = LazyMapping(lambda entry: entry.class_name, strict=False)
TOKENIZER_MAPPING: LazyMapping[Any] = LazyMapping(Entry.load, strict=True)
