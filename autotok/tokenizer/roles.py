"""Settles a new tokenizer's special and added tokens from its family, its files and its settings."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from autotok.errors import InputError
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.ranks import RankModel
from autotok.tokenizer.family import Family
from autotok.tokens import AddedToken, as_token

STANDARD_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
ADDITIONAL = "additional_special_tokens"


class Declared(NamedTuple):
    """The tokens that settings declare, before the vocabulary is read."""

    roles: dict[str, AddedToken]
    additional: list[AddedToken]
    decoder: Mapping[Any, Any]  # the config's added_tokens_decoder
    encoder: Mapping[str, int]  # added_tokens.json
    arguments: Collection[str]  # the settings that the caller gave


class TokenTable:
    """Added tokens while they are being edited."""

    def __init__(self, model: Model, tokens: Mapping[int, AddedToken]) -> None:
        self._model, self.tokens = model, dict(tokens)
        self.ids = {token.content: token_id for token_id, token in tokens.items()}
        self._next = max(model.end, max(tokens, default=-1) + 1)

    def id_of(self, content: str, hint: int | None = None) -> int | None:
        return self.ids[content] if content in self.ids else self._model.id_of(content, hint)

    def put(self, token: AddedToken, declared_id: int | None = None) -> bool:
        """A known token keeps its id. Tells whether the token is new, or an added token whose rules change."""
        if not token.content:
            return False
        if not token.content.isascii() and any("\ud800" <= letter <= "\udfff" for letter in token.content):
            raise InputError(f"The token {token.content!r} holds a lone surrogate. Remove it.")
        known = self.id_of(token.content, declared_id)
        token_id = known if known is not None else self._next if declared_id is None else declared_id
        before = self.tokens.get(token_id)
        if before and before.content != token.content:
            del self.ids[before.content]
        self.tokens[token_id], self.ids[token.content] = token, token_id
        self._next = max(self._next, token_id + 1)
        return known is None or (before is not None and before != token)

    def sorted(self) -> dict[int, AddedToken]:
        return dict(sorted(self.tokens.items()))


def declared_roles(family: Family, settings: dict[str, Any]) -> tuple[dict[str, AddedToken], list[AddedToken]]:
    """The token of each role, and the additional special tokens."""
    named = settings.get("extra_roles", ())
    own = [name for name, value in settings.items() if name in named or _is_role(name, value, family)]
    roles = {}
    for role in dict.fromkeys([*STANDARD_ROLES, *family.special_tokens, *own]):
        default = family.special_tokens.get(role)
        value = settings.get(role, default)
        if isinstance(value, str) and isinstance(default, AddedToken):  # the family's rules, under another spelling
            value = as_token(default, content=value)
        if value and (token := as_token(value, special=True)).content:
            roles[role] = token
    additional = [*(settings.get(ADDITIONAL) or ()), *family.additional_special_tokens({**family.settings, **settings})]
    return roles, [as_token(token, special=True) for token in additional]


def declare_tokens(
    pipeline: Pipeline, settings: Mapping[str, Any], declared: Declared
) -> tuple[dict[str, str], dict[int, AddedToken]]:
    """The roles and all added tokens."""
    roles, additional, decoder, encoder, arguments = declared
    from_ranks = isinstance(pipeline.model, RankModel)
    table = TokenTable(pipeline.model, {} if from_ranks and (decoder or encoder) else pipeline.added_tokens)
    for token_id, fields in decoder.items():
        table.put(as_token(fields), int(token_id))
    special = {token.content: token for token in (*additional, *roles.values())}
    for content, token_id in encoder.items():
        if content not in table.ids and token_id not in table.tokens:
            table.put(special.get(content) or AddedToken(content), token_id)
    if from_ranks:  # the family's defaults belong to another vocabulary
        roles = {role: t for role, t in roles.items() if role in settings or table.id_of(t.content) is not None}
        supplied = {role: name for role, name in pipeline.special_tokens.items() if name in table.ids}
        roles = {role: as_token(name, special=True) for role, name in supplied.items() if role not in settings} | roles
    for role, token in _in_order_of_ids(roles, additional):
        if token.content not in table.ids or (role in arguments and isinstance(settings.get(role), dict)):
            table.put(token)
    return {role: token.content for role, token in roles.items()}, table.sorted()


def _in_order_of_ids(roles: dict[str, AddedToken], additional: list[AddedToken]) -> Iterable[tuple[str, AddedToken]]:
    """The order in which transformers numbers the tokens that are new."""
    yield from ((role, token) for role, token in roles.items() if role in STANDARD_ROLES)
    yield from ((ADDITIONAL, token) for token in additional)
    yield from ((role, token) for role, token in roles.items() if role not in STANDARD_ROLES)


def _is_role(name: str, value: object, family: Family) -> bool:
    if not name.endswith("_token") or name in family.settings or name == "use_auth_token":
        return False
    return isinstance(value, str) or (isinstance(value, dict) and "content" in value)
