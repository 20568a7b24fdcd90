"""Finds the template behind a subclass's `build_inputs_with_special_tokens`, by calling it on placeholder ids."""

from collections.abc import Callable, Sequence

from autotok.errors import PluginError
from autotok.pipeline.template import Slot, SpecialTokenLayout

Build = Callable[..., Sequence[int]]

_FIRST_TEXT, _SECOND_TEXT = 2**30, 2**30 + 100  # where the ids of each start, beyond any vocabulary


def probe_slots(build: Build, pair: bool, second_type: int, who: str) -> tuple[Slot, ...]:
    """Type ids are 0 before the second text, and `second_type` from there on."""
    slots, type_id = [], 0
    for token_id in build(*_texts(pair, 1)):
        if token_id is None:
            raise PluginError(f"{who}.build_inputs_with_special_tokens uses a token that has no id. Set that token.")
        text = {_FIRST_TEXT: 0, _SECOND_TEXT: 1}.get(token_id)
        type_id = second_type if text == 1 else type_id
        slots.append(Slot(text, token_id if text is None else -1, type_id))
    has_text = any(slot.text == 0 for slot in slots)
    if not has_text or SpecialTokenLayout(slots).ids(_texts(pair, 3)) != list(build(*_texts(pair, 3))):
        raise PluginError(
            f"{who}.build_inputs_with_special_tokens does more than put fixed tokens around the texts. "
            "Do the rest in _tokenize or __call__."
        )
    return tuple(slots)


def probe_types(slots: tuple[Slot, ...], create: Build, pair: bool) -> tuple[Slot, ...]:
    """Many classes give a list of the wrong length here. Of such a list, only "all zeros" is believed."""
    types = list(create(*_texts(pair, 1)))
    if len(types) != len(slots):
        types = [slot.type_id if any(types) else 0 for slot in slots]
    return tuple(slot._replace(type_id=type_id) for slot, type_id in zip(slots, types, strict=True))


def _texts(pair: bool, length: int) -> list[list[int]]:
    starts = (_FIRST_TEXT, _SECOND_TEXT) if pair else (_FIRST_TEXT,)
    return [list(range(start, start + length)) for start in starts]
