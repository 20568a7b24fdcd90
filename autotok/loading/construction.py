"""From a plan to a tokenizer, through whatever constructor its class has."""

import inspect
from typing import Any

from autotok.config.settings import Settings
from autotok.core.declaring import CALL_DEFAULTS, Origin, constructor_parameters
from autotok.core.roles import ADDITIONAL, STANDARD_ROLES
from autotok.errors import InputTypeError, TokenizerNotFoundError
from autotok.family.declaration import JSON_ROLE, RANKS_ROLE
from autotok.loading.plan import LoadPlan
from autotok.tokens import as_token


def construct(plan: LoadPlan) -> Any:
    """A subclass's constructor gets what it takes. The base class learns the rest from the origin."""
    cls, part = plan.cls, plan.part
    settings = {**plan.config, "name_or_path": plan.folder.name, **({} if part else plan.files), **plan.arguments}
    withheld = _withheld_from(cls, settings)
    tokenizer = cls.__new__(cls)
    tokenizer._origin = Origin(
        settings,
        frozenset(plan.arguments),
        withheld,
        engine=plan.engine,
        format=(plan.format, part) if part else None,
        family_of=plan.family_of,
        read_configs=not plan.folder.only,
        naming=plan.choice.naming,
        class_is_guessed=plan.choice.guessed_from is not None,
        strict=plan.strict,
    )
    try:
        offered = {name: value for name, value in settings.items() if name not in withheld}
        cls.__init__(tokenizer, **_accepted_by(cls, offered, plan.folder.name))
    finally:
        tokenizer._origin = None
    return tokenizer


def _withheld_from(cls: Any, settings: Settings) -> frozenset[str]:
    """We save keys that others leave out. In `**kwargs` they would clash with what a ported constructor adds."""
    if not cls._hooks.names:
        return frozenset()
    ours = {*CALL_DEFAULTS, "added_tokens_encoder", "extra_roles", *(n for n in settings if n.startswith("autotok_"))}
    empty = {name for name in (*STANDARD_ROLES, ADDITIONAL) if not settings.get(name)}
    return frozenset((ours | empty) & settings.keys() - constructor_parameters(cls))


def _with_token_objects(name: str, value: Any) -> Any:
    if name == "added_tokens_decoder" and value:
        return {int(token_id): as_token(token) for token_id, token in value.items()}
    if name == ADDITIONAL and value:
        return [token if isinstance(token, str) else as_token(token) for token in value]
    return as_token(value) if name.endswith("_token") and isinstance(value, dict) else value


def _accepted_by(cls: Any, settings: Settings, where: str) -> Settings:
    if "_is_generic" in vars(next(base for base in cls.__mro__ if "__init__" in vars(base))):
        return {}
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in settings:
            if name in cls.vocab_files_names:
                cause = f"{cls.__name__} needs {cls.vocab_files_names[name]}, which is not there"
                raise TokenizerNotFoundError(where, cause, "Add the missing file.")
            raise InputTypeError(f"{cls.__name__} needs the argument {name!r}. Pass it, or put it in the config.")
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return {
        name: _with_token_objects(name, value)
        for name, value in settings.items()
        if name in named or (takes_any and name not in (JSON_ROLE, RANKS_ROLE))
    }
