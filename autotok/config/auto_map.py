"""The tokenizer code that a config points to. It is never run."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Code(NamedTuple):
    """A class that `auto_map` names."""

    module: str
    class_name: str


def shipped_code(config: Mapping[str, Any]) -> Code | None:
    """The tokenizer class in the `auto_map` of a config, as in `["owner/repository--module.Class", null]`."""
    named = config.get("auto_map")
    named = named.get("AutoTokenizer") if isinstance(named, dict) else named
    for path in named if isinstance(named, list) else [named]:
        if isinstance(path, str) and "." in path:
            module, _, name = path.rpartition("--")[2].rpartition(".")
            return Code(module, name)
    return None
