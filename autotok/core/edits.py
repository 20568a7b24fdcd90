"""Edits: each takes what a state compiles to, and gives the same for a new state, or raises."""

from collections.abc import Iterable, Mapping
from typing import Any

from autotok.core.added import AddedTokens, TokenTable
from autotok.core.compiled import Compiled
from autotok.core.roles import ADDITIONAL, STANDARD_ROLES, is_role
from autotok.errors import InputError, InputTypeError
from autotok.pipeline.patches import PATCHES
from autotok.tokens import AddedToken, as_token

Token = str | AddedToken


def add_tokens(compiled: Compiled, tokens: Iterable[Token], special: bool) -> tuple[Compiled, int]:
    """Also counts the new tokens, and the added ones whose rules change."""
    model, before, values, count = compiled.pipeline.model, compiled.added, list(tokens), 0
    names = (value if isinstance(value, str) else as_token(value).content for value in values)
    all_new = not any(name in before or model.id_of(name) is not None for name in names)
    table = TokenTable(model, AddedTokens.of({}), before.end) if all_new else TokenTable(model, before)
    for value in values:
        if special or not (isinstance(value, str) and value in table.ids):
            count += table.put(as_token(value, special=True) if special else as_token(value))
    added = table.finished()
    if all_new:
        added = before.followed_by(added) if count else before
    return compiled if added is compiled.added else compiled.following(compiled.numbered.but(added=added)), count


def assign(
    compiled: Compiled, roles: Mapping[str, Token | None], additional: Iterable[Token] | None = None
) -> Compiled:
    """Give tokens their roles. A token that the vocabulary lacks gets no id, unless the model needs it."""
    state = compiled.numbered
    listed = None if additional is None else list(additional)
    tokens = [token for token in (*roles.values(), *(listed or ())) if token is not None]
    spelled = {role: None if token is None else as_token(token).content for role, token in roles.items()}
    edited = compiled.following(
        state.but(
            roles={role: token for role, token in {**state.roles, **spelled}.items() if token is not None},
            additional=state.additional if listed is None else _contents(listed),
            settings={**state.settings, **{r: None for r, t in spelled.items() if t is None and r in state.settings}},
        )
    )
    # Vocabulary tokens that become special are matched whole from now on, as they would be after a reload.
    needed = edited.pipeline.model.options.get("unk_token")
    names = ((token, as_token(token).content) for token in tokens)
    new = [
        t for t, name in names if name not in edited.added.ids and (name == needed or edited.id_of(name) is not None)
    ]
    return add_tokens(edited, new, special=True)[0] if new else edited


def add_special_tokens(compiled: Compiled, given: Mapping[str, Any], replacing: bool) -> tuple[Compiled, int]:
    roles: dict[str, Token] = {}
    additional: list[Token] = list(compiled.state.additional)
    tokens: list[Token] = []
    for key, value in given.items():
        listed = key in (ADDITIONAL, "extra_special_tokens")
        if listed and isinstance(value, list | tuple):
            additional = [*value] if replacing else [*additional, *value]
            tokens += value
        elif listed and not isinstance(value, Mapping):
            raise InputTypeError(f"{key} must be a list of tokens, not {value!r}.")
        elif listed or key.endswith("_token") or key in compiled.state.roles:
            named = value if listed else {key: value}
            roles |= named
            tokens += named.values()
        else:
            raise InputError(f"{key!r} is no role. Use {ADDITIONAL} or a name that ends in _token, like pad_token.")
    edited, count = add_tokens(compiled, tokens, special=True)
    return assign(edited, roles, additional), count


def change_settings(compiled: Compiled, changes: Mapping[str, Any]) -> Compiled:
    """As if `changes` had been arguments. Tokens that the user added keep their ids where those are still free."""
    state, family = compiled.numbered, compiled.family
    if files := sorted(changes.keys() & compiled.file_names.keys()):
        raise InputError(f"A tokenizer cannot change its files, so {files[0]} cannot be set. Load a new one.")
    named = {*STANDARD_ROLES, *state.roles, *changes.get("extra_roles", ())}
    roles = {name: value for name, value in changes.items() if name in named or is_role(name, value, family)}
    others = {name: value for name, value in changes.items() if name not in roles and name != ADDITIONAL}
    edited = compiled
    if others:
        applied = tuple(name for name in PATCHES if name in others or name in state.applied)
        edited = _renumbered(
            compiled, compiled.following(state.but(settings={**state.settings, **others}, applied=applied))
        )
    if roles or ADDITIONAL in changes:
        listed = (changes[ADDITIONAL] or ()) if ADDITIONAL in changes else None
        new = [token for token in (*roles.values(), *(listed or ())) if token is not None]
        new = [token for token in new if not isinstance(token, str) or token not in edited.added.ids]
        edited = assign(add_tokens(edited, new, special=True)[0], roles, listed)
    return edited


def replace_settings(compiled: Compiled, settings: Mapping[str, Any]) -> Compiled:
    edited = compiled.following(compiled.state.but(settings=dict(settings)))
    return _renumbered(compiled, edited) if isinstance(compiled.state.added, AddedTokens) else edited


def _renumbered(old: Compiled, new: Compiled) -> Compiled:
    """Settings can change the vocabulary, and the tokens that the family or the pipeline supply."""
    before, after = old.pipeline, new.pipeline
    was, now = (family_tokens(side) for side in (old, new))
    if before.model is after.model and before.added_tokens == after.added_tokens and was == now:
        return new
    dropped, gained = set(was) - set(now), [name for name in now if name not in set(was)] if was != now else []
    additional = _contents([*(name for name in old.state.additional if name not in dropped), *gained])
    special = {*old.state.roles.values(), *additional}
    supplied_before, supplied = (AddedTokens.of(pipeline.added_tokens).ids for pipeline in (before, after))
    moved = {id_: token for id_, token in after.added_tokens.items() if before.added_tokens.get(id_) != token}
    table, homeless = TokenTable(after.model, AddedTokens.of(moved)), []
    for token_id, token in old.added.tokens.items():
        name, there = token.content, after.model.token_of(token_id)
        gone = name not in supplied and (name in dropped or name in supplied_before) and name not in special
        if gone:
            continue
        if token_id not in table.tokens and name not in table.ids and _stays(old, new, name, token_id, there):
            table.place(token, token_id)
        else:
            homeless.append(token)
    for token in (*homeless, *(AddedToken(name, special=True) for name in gained if name not in old.added.ids)):
        table.put(token)
    return new.following(new.state.but(added=table.finished(), additional=additional))


def _stays(old: Compiled, new: Compiled, name: str, token_id: int, there: str | None) -> bool:
    """Whether an added token can keep its id, at which the new model has the token `there`."""
    before, own_id = old.pipeline.model, new.pipeline.model.id_of(name)
    if there == name or (there is None and own_id is None):
        return True
    return there == before.token_of(token_id) and own_id == before.id_of(name)


def family_tokens(compiled: Compiled) -> tuple[str, ...]:
    """The additional special tokens that the family supplies under these settings."""
    return _contents(compiled.family.additional_special_tokens({**compiled.family.settings, **compiled.state.settings}))


def _contents(tokens: Iterable[Token]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(token if isinstance(token, str) else as_token(token).content for token in tokens))
