"""The class name under which transformers loads a saved folder with our ids, and a tokenizer that it has loaded."""

from collections.abc import Callable
from typing import Any

from autotok.core.compiled import Compiled
from autotok.errors import InputError
from autotok.family.declaration import GENERIC
from autotok.family.recipes import ByteLevelRecipe, WordPieceRecipe
from autotok.optional import require
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import SpecialTokenTemplate

GENERIC_NAME = "PreTrainedTokenizerFast"


def class_name(compiled: Compiled) -> str:
    return str((compiled.state.family_of or compiled.cls).__name__).removesuffix("Fast")


def class_keys(compiled: Compiled, described: Pipeline | None) -> dict[str, str]:
    """`tokenizer_class`, and `autotok_class` where that has to be the generic one."""
    name = class_name(compiled)
    if described is None or _name_is_safe(compiled, described):
        return {"tokenizer_class": name}
    generic = name == GENERIC_NAME.removesuffix("Fast")
    return {"tokenizer_class": GENERIC_NAME} | ({} if generic else {"autotok_class": name})


def to_transformers(compiled: Compiled, save: Callable[[str], object], name_or_path: str) -> Any:
    import tempfile

    transformers = require("transformers", "to_transformers()")
    # Without a tokenizer.json that says it all, only its own class of the same name can give our ids.
    has_same_class = compiled.cls.__module__.startswith("autotok") and hasattr(transformers, class_name(compiled))
    if not has_same_class and not compiled.described():
        raise InputError(
            f"{compiled.cls.__name__} has steps that neither a tokenizer.json nor a class of transformers holds. "
            "Pass this tokenizer itself."
        )
    with tempfile.TemporaryDirectory() as folder:
        save(folder)
        named = (compiled.state.naming or {}).get("tokenizer_class", GENERIC_NAME)
        # The folder may keep the name of a class that transformers lacks too.
        is_code = compiled.family is GENERIC and compiled.state.naming and not hasattr(transformers, named)
        loader = transformers.PreTrainedTokenizerFast if is_code else transformers.AutoTokenizer
        tokenizer = loader.from_pretrained(folder)
    tokenizer.name_or_path = name_or_path
    return tokenizer


def _name_is_safe(compiled: Compiled, described: Pipeline) -> bool:
    """transformers 5 rebuilds a named class's stages and template, and follows tokenizer.json only without one."""
    family, recipe = compiled.family, compiled.family.recipe
    if family.saved_under_own_name:
        return True
    if not family.rebuilt_by_transformers or not compiled.cls.__module__.startswith("autotok."):
        return False
    if not isinstance(recipe, WordPieceRecipe | ByteLevelRecipe) or set(compiled.state.applied) - set(family.settings):
        return False
    if described.byte_level and any(stage["type"] == "Metaspace" for stage in described.pre_tokenizers):
        return False  # it adds our prefix space; transformers would put one before every word
    single, pair = compiled.spelled_template() or (family.single, family.pair)
    plain = SpecialTokenTemplate.parse(single, pair, compiled.template_id)
    return described.template == plain and recipe.describes(described, compiled.settings)
