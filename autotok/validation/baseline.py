"""Tells the findings that a fine-tune inherited from its base model from those that are its own."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from autotok.files.folder import GENERATION_CONFIG, MODEL_CONFIGS
from autotok.validation.files import Files
from autotok.validation.findings import Finding
from autotok.validation.targets import PARTS

_LIST_INDEX = re.compile(r"\.\d+\b")


def counterpart(place: str, bases: dict[str, Files]) -> Files | None:
    """The baseline's tokenizer at the same place in its tree, or else the one at its root, or else its only one."""
    return bases.get(place) or bases.get(os.curdir) or (next(iter(bases.values())) if len(bases) == 1 else None)


def new_findings(found: Iterable[Finding], files: Files, inherited: Sequence[Finding], base: Files) -> list[Finding]:
    """Each finding of the base excuses one that is the same."""
    excuses = Counter(_identity(finding, base) for finding in inherited)
    new = []
    for finding in found:
        identity = _identity(finding, files)
        excuses[identity] -= 1
        if excuses[identity] < 0:
            new.append(finding)
    return new


def _identity(finding: Finding, files: Files) -> tuple[str, ...]:
    """What is left when the folder is saved again, which moves lines, and moves a setting to another tokenizer file."""
    *folders, name = os.path.relpath(finding.file, files.label(os.curdir)).split(os.sep)
    part = next((folder for folder in (*folders, name) if folder in PARTS), "")
    model_file = name if name in (*MODEL_CONFIGS, GENERATION_CONFIG) else ""
    field = _LIST_INDEX.sub("", finding.field or "").removeprefix("chat_template")
    message = finding.message.replace(os.path.join(files.path, ""), "").replace(f"{files.name}: ", "")
    return finding.code, part, model_file, field, message
