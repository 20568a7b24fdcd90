"""The whole way from a name to a tokenizer: name, folder, plan, state."""

import os
from typing import Any, NamedTuple

from autotok.files.folder import Folder
from autotok.loading.construction import construct
from autotok.loading.names import folder_for
from autotok.loading.notices import warn_about_load
from autotok.loading.plan import LoadPlan, Request, make_plan


class Loaded(NamedTuple):
    tokenizer: Any
    plan: LoadPlan


def load(name: str | os.PathLike[str], request: Request, arguments: dict[str, Any]) -> Loaded:
    remaining = dict(arguments)
    folder = folder_for(name, remaining, None if request.chooses else request.cls)
    loaded = load_folder(folder, request, remaining, arguments)
    folder.mark_loaded()
    return loaded


def load_folder(
    folder: Folder, request: Request, arguments: dict[str, Any], as_given: dict[str, Any] | None = None
) -> Loaded:
    """`as_given` also has the arguments that found the folder."""
    plan = make_plan(folder, request, arguments)
    if plan.holds_tokenizers:  # and loads them itself
        own = {"use_fast": request.cls.is_fast, "engine": request.engine, **(as_given or arguments)}
        return Loaded(plan.cls.from_pretrained(folder.name, **own), plan)
    tokenizer = construct(plan)
    warn_about_load(plan, tokenizer._compiled)
    return Loaded(tokenizer, plan)
