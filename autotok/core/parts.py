"""The one rule of reuse: a part is built again only when what it was built from has changed."""

import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")

_ABSENT = object()


class _Part(NamedTuple):
    inputs: tuple[Any, ...]
    value: Any
    read: Mapping[str, Any] = {}  # the settings that its builder looked at
    all_settings: Mapping[str, Any] | None = None  # where it may depend on any


class Parts:
    """What was built for one state. The next state starts with a copy."""

    def __init__(self, earlier: "Parts | None" = None, *, leaving_out: Hashable = None) -> None:
        self._parts: dict[Hashable, _Part] = earlier._parts.copy() if earlier else {}
        self._parts.pop(leaving_out, None)

    def get(self, name: Hashable, inputs: tuple[Any, ...], build: Callable[[], Value]) -> Value:
        """`inputs` must hold all that `build` depends on."""
        part = self._parts.get(name)
        if part is None or part.inputs != inputs:
            part = self._parts[name] = _Part(inputs, build())
        return part.value  # type: ignore[no-any-return]

    def from_settings(
        self,
        name: Hashable,
        inputs: tuple[Any, ...],
        settings: Mapping[str, Any],
        build: Callable[[Mapping[str, Any]], Value],
    ) -> Value:
        """As `get`, for a builder such as a recipe, of which only a run tells which settings it reads."""
        part = self._parts.get(name)
        if part is None or part.inputs != inputs or not _unchanged(part, settings):
            read: dict[str | None, Any] = {}
            watched = _Watched(settings, read)
            value, alive = build(watched), weakref.ref(watched)
            del watched
            read_all = None in read or alive() is not None  # a builder that keeps them may read any of them later
            names = {name: value for name, value in read.items() if name is not None}
            part = self._parts[name] = _Part(inputs, value, names, settings if read_all else None)
        return part.value  # type: ignore[no-any-return]

    def has_read(self, setting: str) -> bool:
        return any(setting in part.read for part in self._parts.values())


def _unchanged(part: _Part, settings: Mapping[str, Any]) -> bool:
    if part.all_settings is not None:
        return part.all_settings == settings
    return part.read == {name: settings.get(name, _ABSENT) for name in part.read}


class _Watched(Mapping[str, Any]):
    """Settings that note each name that is looked up, and None when they are listed."""

    def __init__(self, settings: Mapping[str, Any], read: dict[str | None, Any]) -> None:
        self._settings, self._read = settings, read

    def __getitem__(self, name: str) -> Any:
        self._read[name] = self._settings.get(name, _ABSENT)
        return self._settings[name]

    def __iter__(self) -> Iterator[str]:
        self._read[None] = None
        return iter(self._settings)

    def __len__(self) -> int:
        self._read[None] = None
        return len(self._settings)

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}
