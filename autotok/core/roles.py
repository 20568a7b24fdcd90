"""Settles a new tokenizer's special and added tokens from its family, its files and its settings."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from autotok.core.added import AddedTokens, TokenTable
from autotok.family.declaration import Family
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.ranks import RankModel
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.tokens import AddedToken, as_token

STANDARD_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
ADDITIONAL = "additional_special_tokens"
UNMATCHED = "autotok_unmatched_tokens"


class Declared(NamedTuple):
    """The tokens that settings declare, before the vocabulary is read."""

    roles: dict[str, AddedToken]
    additional: list[AddedToken]
    decoder: Mapping[Any, Any]  # the config's added_tokens_decoder
    encoder: Mapping[str, int]  # added_tokens.json
    arguments: Collection[str]  # the settings that the caller gave


def declared_roles(
    family: Family, settings: dict[str, Any], lists_all: bool
) -> tuple[dict[str, AddedToken], list[AddedToken]]:
    """Each role's token, and the additional special tokens: the family's too, unless the settings list all."""
    named = settings.get("extra_roles", ())
    own = [name for name, value in settings.items() if name in named or is_role(name, value, family)]
    roles = {}
    for role in dict.fromkeys([*STANDARD_ROLES, *family.special_tokens, *own]):
        default = family.special_tokens.get(role)
        value = settings.get(role, default)
        if isinstance(value, str) and isinstance(default, AddedToken):  # the family's rules, under another spelling
            value = as_token(default, content=value)
        if value and (token := as_token(value, special=True)).content:
            roles[role] = token
    supplied = () if lists_all else family.additional_special_tokens({**family.settings, **settings})
    additional = [*(settings.get(ADDITIONAL) or ()), *supplied]
    return roles, [as_token(token, special=True) for token in additional]


def number_tokens(
    family: Family, pipeline: Pipeline, settings: Mapping[str, Any], declared: Declared, foreign: bool
) -> tuple[dict[str, str], AddedTokens]:
    """The roles and all added tokens. A `foreign` vocabulary is not one for which the family has its defaults."""
    roles, additional, decoder, encoder, arguments = declared
    listed = {int(token_id): as_token(fields) for token_id, fields in decoder.items()}
    from_ranks = isinstance(pipeline.model, RankModel)
    guessed = from_ranks and not foreign and (listed or encoder)  # a rank file itself holds no special tokens
    table = TokenTable(pipeline.model, AddedTokens.of({} if guessed else pipeline.added_tokens))
    if family.tokens_after_vocabulary and not pipeline.added_tokens:  # a tokenizer.json lists them itself
        named = {token.content for token in listed.values()}
        numbered = enumerate(family.tokens_after_vocabulary, pipeline.model.end)
        listed = {id_: AddedToken(name, special=True) for id_, name in numbered if name not in named} | listed
    for token_id, token in listed.items():
        known = table.id_of(token.content, token_id)
        if known in listed and listed[known].content != token.content:  # a recipe has named that id after a role
            table.place(token, token_id)
        else:
            table.put(token, token_id)
    special = {token.content: token for token in (*additional, *roles.values())}
    for content, token_id in encoder.items():
        if content not in table.ids and token_id not in table.tokens:
            table.put(special.get(content) or AddedToken(content), token_id)
    if from_ranks or foreign:
        roles = {role: t for role, t in roles.items() if role in settings or table.id_of(t.content) is not None}
    unset = {role: name for role, name in pipeline.special_tokens.items() if role not in settings}
    supplied = {role: name for role, name in unset.items() if table.id_of(name) is not None}
    roles = {role: as_token(name, special=True) for role, name in supplied.items()} | roles
    # A SentencePiece file has no rules for finding its control pieces in a text, so those of a config count.
    without_rules = set()
    if isinstance(pipeline.model, SentencePieceModel):
        without_rules = set(map(str, pipeline.added_tokens.values())) - set(map(str, listed.values()))
    ordinary = settings.get("autotok_ordinary_tokens") or ()  # a GGUF file may give such a token a role
    for role, token in _in_order_of_ids(roles, additional):
        if token.content in ordinary and role not in arguments:
            continue
        spelled_out = isinstance(settings.get(role), dict)
        if token.content not in table.ids or (role in arguments and spelled_out):
            table.put(token)
        elif token.content in without_rules and (spelled_out or role == ADDITIONAL) and _has_rules(token):
            table.put(as_token(token, normalized=False))
    return {role: token.content for role, token in roles.items()}, table.finished()


def unmatched_tokens(family: Family, pipeline: Pipeline, settings: Mapping[str, Any], declared: Declared) -> list[str]:
    """Those of the family's `unmatched_tokens` that no setting declares. A saved folder has its own list."""
    if not family.unmatched_tokens or UNMATCHED in settings or not isinstance(pipeline.model, SentencePieceModel):
        return []
    roles = [token for role, token in declared.roles.items() if role in settings]
    tokens = (*roles, *declared.additional, *map(as_token, declared.decoder.values()))
    named = {*declared.encoder, *(token.content for token in tokens)}
    return [name for name in family.unmatched_tokens if name not in named]


def _has_rules(token: AddedToken) -> bool:
    return token.single_word or token.lstrip or token.rstrip


def _in_order_of_ids(roles: dict[str, AddedToken], additional: list[AddedToken]) -> Iterable[tuple[str, AddedToken]]:
    """The order in which transformers numbers the tokens that are new."""
    yield from ((role, token) for role, token in roles.items() if role in STANDARD_ROLES)
    yield from ((ADDITIONAL, token) for token in additional)
    yield from ((role, token) for role, token in roles.items() if role not in STANDARD_ROLES)


def is_role(name: str, value: object, family: Family) -> bool:
    if not name.endswith("_token") or name in family.settings or name == "use_auth_token":
        return False
    return isinstance(value, str) or (isinstance(value, dict) and "content" in value)
