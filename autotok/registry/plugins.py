"""Engines, file formats and chat formats by name: the built-in ones, then those of entry points."""

import pkgutil
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from autotok.errors import MissingDependencyError, PluginError, RegistryError

DISTRIBUTION = "autotokenizer"
ENGINES, FORMATS, CHAT_FORMATS = "autotok.engines", "autotok.formats", "autotok.chat_formats"

_BUILT_IN: dict[str, dict[str, str]] = {
    ENGINES: {
        "auto": "autotok.engine.backends.auto:Fastest",
        "builtin": "autotok.engine.builtin:open_engine",
        "tokenizers": "autotok.engine.backends.on_tokenizers:open_engine",
    },
    # tokenizer.json, SentencePiece, rank files and vocabulary files are found through the class: see `Family`.
    # Where a folder has files of several of these, the first one counts.
    FORMATS: {
        "tekken": "autotok.formats.mistral:TEKKEN",
        "mistral-sentencepiece": "autotok.formats.mistral:VERSIONED_MODEL",
        "gguf": "autotok.formats.gguf:GGUF",
    },
    CHAT_FORMATS: {},  # templates need no entry
}


class Plugin(NamedTuple):
    group: str
    name: str
    distribution: str
    importer: Callable[[], Any]

    def load(self) -> Any:
        try:
            return self.importer()
        except MissingDependencyError:
            raise
        except Exception as error:
            raise broken(f"The {_kind(self.group)} {self.name!r}", self.distribution, error) from error


def built_in(group: str) -> list[Plugin]:
    rows = _BUILT_IN[group].items()
    return [Plugin(group, name, DISTRIBUTION, partial(pkgutil.resolve_name, target)) for name, target in rows]


def installed(group: str) -> list[Plugin]:
    return [Plugin(group, point.name, distribution, point.load) for distribution, point in entry_points([group])]


def load(group: str, name: str) -> Any:
    """What stands under that name. A built-in one needs no look at other distributions, and is never replaced."""
    for tier in (built_in, installed):
        if offers := [plugin for plugin in tier(group) if plugin.name == name]:
            check_single(f"The {_kind(group)} {name!r}", {plugin.distribution for plugin in offers}, "Uninstall one.")
            return offers[0].load()
    known = ", ".join(dict.fromkeys(plugin.name for plugin in (*built_in(group), *installed(group))))
    raise RegistryError(f"There is no {_kind(group)} {name!r}. Choose one of: {known}; or install its plugin.")


def entry_points(groups: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Those of other distributions, with their names. Scanned afresh, as one may be installed while we run."""
    import importlib_metadata

    seen = {DISTRIBUTION}
    for distribution in importlib_metadata.distributions():
        try:
            if "autotok." not in (distribution.read_text("entry_points.txt") or ""):
                continue
            name, points = distribution.name, list(distribution.entry_points)
            spelled = re.sub(r"[-_.]+", "-", name).lower()
        except Exception:  # a package whose metadata is damaged must not fail the others
            continue
        if spelled not in seen:  # the first on the path counts
            seen.add(spelled)
            yield from ((name, point) for point in points if point.group in groups)


def check_single(what: str, distributions: Collection[str], fix: str) -> None:
    if len(distributions) > 1:
        raise RegistryError(f"{what} is offered by both {' and '.join(sorted(distributions))}", fix)


def broken(who: str, distribution: str, error: Exception) -> PluginError:
    cause = f"{type(error).__name__}: {error}"
    return PluginError(f"{who} from {distribution} cannot be imported ({cause})", "Reinstall or remove that package.")


def _kind(group: str) -> str:
    return {ENGINES: "engine", FORMATS: "format", CHAT_FORMATS: "chat format"}[group]
