"""The state of every offer in the registry."""

from itertools import groupby
from typing import NamedTuple

from autotok.errors import MissingDependencyError, PluginError
from autotok.registry import entries
from autotok.registry.entries import Entry


class Offer(NamedTuple):
    """One distribution's classes for one model type."""

    model_type: str
    slow: str | None
    fast: str | None
    distribution: str
    state: str  # ready, needs a package, shadowed, in conflict, refused or broken
    detail: str


def survey() -> list[Offer]:
    """Imports every class that a look-up would reach."""
    offers: list[Offer] = []
    owners: dict[str, str] = {}
    for tier in map(list, entries.tiers()):
        earlier = dict(owners)
        for (model_type, distribution), group in groupby(sorted(tier, key=_key), _key):
            own = list(group)
            if model_type in earlier and own[0].importer is None:
                continue  # a placeholder whose plugin is installed
            engines = {entry.fast for entry in own}
            rivals = {e.distribution for e in tier if e.model_type == model_type and e.fast in engines} - {distribution}
            if model_type in earlier:
                state = "shadowed", f"{earlier[model_type]} comes first; AutoTokenizer.register can replace it"
            elif rivals:
                state = "in conflict", f"also offered by {' and '.join(sorted(rivals))}; uninstall one"
            else:
                state = _state_of(own)
            names = {entry.fast: entry.class_name for entry in own}
            offers.append(Offer(model_type, names.get(False), names.get(True), distribution, *state))
            owners.setdefault(model_type, distribution)
    return sorted(offers, key=lambda offer: offer.model_type)


def _key(entry: Entry) -> tuple[str, str]:
    return entry.model_type, entry.distribution


def _state_of(own: list[Entry]) -> tuple[str, str]:
    for entry in own:
        try:
            loaded = entry.load()
        except MissingDependencyError as error:
            return "needs a package", error.fix
        except PluginError as error:
            return "needs a package" if isinstance(error.__cause__, MissingDependencyError) else "broken", str(error)
        if entry.distribution == entries.DISTRIBUTION and entries.is_refused(entry.class_name):
            return "refused", loaded.refusal
    return "ready", ""
