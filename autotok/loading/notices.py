"""Warnings for what a load would otherwise drop, or make up, in silence."""

import warnings
from collections.abc import Collection, Iterator

from autotok.config.settings import Settings
from autotok.core.compiled import Compiled
from autotok.core.declaring import constructor_parameters
from autotok.core.roles import STANDARD_ROLES
from autotok.errors import AutotokWarning
from autotok.family.declaration import JSON_ROLE, RANKS_ROLE
from autotok.files.folder import HUB_OPTIONS
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.loading.plan import LoadPlan
from autotok.pipeline import patterns
from autotok.pipeline.patches import MISTRAL_FIX
from autotok.pipeline.ranks import RankModel

_LOADING = ("use_fast", "tokenizer_type", "engine", "gguf_file", "subfolder", "trust_remote_code", *HUB_OPTIONS)
_SOURCES = (JSON_ROLE, RANKS_ROLE, "tokenizer_object", "name_or_path")
_FOR_EVERY_CLASS = ("from_slow", "extra_roles", "verbose", MISTRAL_FIX)
_FOR_SOME_CLASSES = ("extra_ids", "pat_str")  # in the schema, which is otherwise for every class


def warn_about_load(plan: LoadPlan, compiled: Compiled) -> None:
    notices = plan.choice.notice, *_unused_arguments(plan, compiled), *_unlisted_role_tokens(plan, compiled)
    for notice in filter(None, notices):
        warnings.warn(f"{plan.folder.name}: {notice}", AutotokWarning, stacklevel=5)


def _unused_arguments(plan: LoadPlan, compiled: Compiled) -> Iterator[str]:
    yield from unused_settings(compiled, plan.arguments, (*_LOADING, *_SOURCES))
    if plan.arguments.get(MISTRAL_FIX) and patterns.TEKKEN not in _split_patterns(compiled):
        yield f"{MISTRAL_FIX} changes nothing, as this is not a large byte-level vocabulary like Mistral's. Remove it."


def unused_settings(compiled: Compiled, given: Settings, also_known: Collection[str] = ()) -> Iterator[str]:
    """A notice for each of `given` that nothing reads."""
    if not given:
        return
    from difflib import get_close_matches

    from autotok.config.schema import TokenizerConfig

    cls, family = compiled.cls, compiled.family
    known = {*TokenizerConfig.model_fields, *_FOR_EVERY_CLASS, *also_known}.difference(_FOR_SOME_CLASSES)
    known |= {*family.settings, *family.special_tokens, *compiled.file_names, *constructor_parameters(cls)}
    # A constructor of the class's own may take anything out of its **kwargs, so only a near miss is suspect there.
    takes_anything = any("__init__" in vars(base) and "_is_generic" not in vars(base) for base in cls.__mro__[:-1])
    for name, value in given.items():
        if name in known or name in compiled.state.roles or compiled.parts.has_read(name):
            continue
        if name.startswith("_") or (value is None and name.endswith("_token")):
            continue
        nearest = get_close_matches(name, sorted(known - {"max_len"}), 1, 0.85 if takes_anything else 0.6)
        if nearest or not takes_anything:
            fix = f"Did you mean {nearest[0]}?" if nearest else "Remove it."
            yield f"{cls.__name__} does not use the argument {name}. {fix}"


def _split_patterns(compiled: Compiled) -> list[str]:
    return [stage["pattern"].get("Regex") for stage in compiled.pipeline.pre_tokenizers if stage["type"] == "Split"]


def _unlisted_role_tokens(plan: LoadPlan, compiled: Compiled) -> Iterator[str]:
    """A role in a config can name a token that no file lists. It gets the next id, which the model may lack."""
    if compiled.cls._hooks.reads_own_files:
        return
    config, pipeline = plan.config, compiled.pipeline
    for role, token in compiled.state.roles.items():
        token_id = compiled.added.ids.get(token, -1)
        if role not in config or role in plan.arguments or token_id < pipeline.model.end:
            continue
        if role in STANDARD_ROLES and isinstance(pipeline.model, RankModel):
            continue  # a rank file has no room for these, so the config is where they belong
        listed = {*map(int, config.get("added_tokens_decoder") or ()), *pipeline.added_tokens}
        supplied = (*config.get("added_tokens_encoder", ()), *compiled.family.tokens_after_vocabulary)
        if token_id in listed or token in supplied:
            continue
        beside = compiled.state.files.get(JSON_ROLE)  # it lists added tokens even where SentencePiece decides
        if not beside or token_id not in read_tokenizer_json(beside).added_tokens:
            yield (
                f"the config's {role} {token!r} is in no vocabulary, so it gets the new id {token_id}, which the "
                f"model may lack. Set {role} to null, or list the token in added_tokens_decoder."
            )
