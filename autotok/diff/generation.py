"""What changed in the ids at which two models stop, and with which they pad."""

from collections.abc import Iterator
from typing import Any

from autotok.config.settings import STOP_IDS
from autotok.diff.comparison import Change
from autotok.files.folder import GENERATION_CONFIG, MODEL_CONFIGS, Folder
from autotok.tokenizer.base import PreTrainedTokenizerBase as Tokenizer
from autotok.tokenizer.base import compiled_view
from autotok.validation.model_config import text_entry

_KEYS = ("eos_token_id", "pad_token_id")
_MODEL_CONFIG = MODEL_CONFIGS[0]


def compare_generation(old: Folder, new: Folder) -> Iterator[Change]:
    """A side without the file, such as a tokenizer that was saved alone, has no ids that could differ."""
    before, after = _configs(old), _configs(new)
    for name in (GENERATION_CONFIG, _MODEL_CONFIG):
        if name not in before and name not in after:
            continue
        # Without a generation_config.json, generation goes by config.json.
        configs = [side.get(name, side.get(_MODEL_CONFIG)) for side in (before, after)]
        if None in configs:
            if any(_ids(config or {}, key) for config in configs for key in _KEYS):
                side = "first" if name in before else "second"
                yield Change(name, f"only the {side} has this file, so its ids were not compared", behavior=False)
            continue
        for key in _KEYS:
            was, now = (_ids(config or {}, key) for config in configs)
            if was != now:
                yield Change(name, f"{key}: {_spelled(was)} -> {_spelled(now)}")


def compare_kept_stops(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    """A tokenizer that was saved without its model keeps the model's stop ids among its own settings."""
    was, now = (sorted(set(compiled_view(tok).state.settings.get(STOP_IDS) or ())) for tok in (old, new))
    if was and now and was != now:
        yield Change("generation", f"the model's stop ids: {_spelled(was)} -> {_spelled(now)}")


def _configs(folder: Folder) -> dict[str, dict[str, Any]]:
    folder.fetch([GENERATION_CONFIG])
    names = {**dict.fromkeys(reversed(MODEL_CONFIGS), _MODEL_CONFIG), GENERATION_CONFIG: GENERATION_CONFIG}
    return {kind: source.json() for name, kind in names.items() for source in folder.configs(name)}


def _ids(config: dict[str, Any], key: str) -> list[int]:
    entry = text_entry(config, key)
    return sorted(set(entry.value)) if entry else []


def _spelled(ids: list[int]) -> str:
    return str(ids if len(ids) > 1 else ids[0] if ids else None)
