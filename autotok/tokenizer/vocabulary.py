"""Looking up tokens and ids, and editing special and added tokens."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, overload

from autotok.engine.detokenizer import checked_id
from autotok.errors import AutotokWarning, InputError, InputTypeError
from autotok.pipeline.model import Model
from autotok.pipeline.patches import PATCHES, TEMPLATE_PATCHES, adds_prefix_space
from autotok.tokenizer.core import ATTRIBUTES, CONSTRUCTION, STAGES, TokenizerCore, derived
from autotok.tokenizer.roles import ADDITIONAL, STANDARD_ROLES, TokenTable
from autotok.tokenizer.tensors import to_python
from autotok.tokens import AddedToken, as_token

Token = str | AddedToken


class _Overridable:
    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self._compute(instance)


def overridable(compute: Callable[[Any], Any]) -> Any:
    """A property that gives way to an attribute of the instance."""
    return _Overridable(compute)


class VocabularyMethods(TokenizerCore):
    SPECIAL_TOKENS_ATTRIBUTES = [*STANDARD_ROLES, ADDITIONAL]

    # Served by __getattr__ and __setattr__, like the roles of one instance and each role's `_id`.
    bos_token: str | None
    eos_token: str | None
    unk_token: str | None
    sep_token: str | None
    pad_token: str | None
    cls_token: str | None
    mask_token: str | None

    def __getattr__(self, name: str) -> Any:
        state = vars(self)
        roles = state.get("_roles", {})
        role = name.removesuffix("_id")
        if role in roles or role in STANDARD_ROLES:
            token = roles.get(role)
            return token if role == name or token is None else self.convert_tokens_to_ids(token)
        if "init_kwargs" in state and not name.startswith("_"):
            if name in TEMPLATE_PATCHES and "_added" in state:
                return self._declared_template().has(self._template_id(name[4:7]), leading=name == "add_bos_token")
            if name == "add_prefix_space" and "_added" in state:
                return adds_prefix_space(self._pipeline)
            if name in self._files:
                return self._files[name][0]
            for settings in (self._settings, self.init_kwargs):
                if name in settings:
                    return settings[name]
        return object.__getattribute__(self, name)  # raises; for a property, the error that it ran into

    def __setattr__(self, name: str, value: Any) -> None:
        state = vars(self)
        role = name.removesuffix("_id")
        if name.startswith("_") or "init_kwargs" not in state or hasattr(type(self), name):
            object.__setattr__(self, name, value)
        elif role in STANDARD_ROLES or role in state.get("_roles", ()):
            self._set_role(role, value if role == name or value is None else self._known_token(value))
        elif "_added" in state and name not in state and (name in PATCHES or name in self._family.settings):
            self.update_settings(**{name: value})
        else:
            state[name] = value
            if name == "do_lower_case" and self._hooks and "_added" in state:
                self._edited(stages=True)
        if not name.startswith("_") and (name == "padding_side" or name not in ATTRIBUTES):
            self._memo.pop("layouts", None)  # `template_for` may depend on it

    def _set_role(self, role: str, value: Token | None) -> None:
        roles = {name: token for name, token in self._roles.items() if name != role}
        if value is not None:
            roles[role] = content = as_token(value).content
            if "_added" in vars(self):
                self._adopt([value])
                if self._id_of(content) is None:
                    message = f"{role} {content!r} is not in the vocabulary. Call add_special_tokens to give it an id."
                    warnings.warn(message, AutotokWarning, stacklevel=3)
        self._roles, old = roles, {*self._roles.values()}
        if "_added" in vars(self) and old == {*roles.values()}:  # no engine is affected: keep them
            kept = CONSTRUCTION + STAGES
            self._memo = {key: value for key, value in self._memo.items() if isinstance(key, tuple) or key in kept}
        else:
            self._edited()

    def _adopt(self, tokens: Iterable[Token]) -> None:
        """Vocabulary tokens that become special are matched whole from now on, as they would be after a reload."""
        found = [token for token in tokens if str(token) not in self._added_ids and self._id_of(str(token)) is not None]
        if found:
            self.add_tokens(found, special_tokens=True)

    def _known_token(self, token_id: int) -> str:
        if (token := self._token_of(checked_id(token_id))) is None:
            raise InputError(f"No token has the id {token_id}; the largest id is {len(self) - 1}.")
        return token

    def __len__(self) -> int:
        """The largest id plus one: the number of rows that an embedding needs."""
        return max(self._pipeline.model.end, next(reversed(self._added), -1) + 1)

    @property
    def vocab_size(self) -> int:
        """The number of tokens, without added ones."""
        return self._own_model.size

    @property
    def _own_model(self) -> Model:
        """The vocabulary without a subclass's hooks, which may ask for it."""
        return self._pipeline.model

    def get_vocab(self) -> dict[str, int]:
        return {**self._own_model.ids, **self._added_ids}

    @derived
    def _vocab_view(self) -> Mapping[str, int]:
        if self._reads_own_files and "building" in self._memo:
            raise AttributeError(f"{type(self).__name__} has not set its vocab yet")
        return MappingProxyType(VocabularyMethods.get_vocab(self))

    vocab = overridable(lambda self: self._vocab_view)  # `get_vocab()`, read-only and without a copy for each use

    def get_added_vocab(self) -> dict[str, int]:
        return dict(self._added_ids)

    @property
    def added_tokens_encoder(self) -> dict[str, int]:
        return self.get_added_vocab()

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {token_id: as_token(token) for token_id, token in self._current().added_tokens.items()}

    @overload
    def convert_tokens_to_ids(self, tokens: Token) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def convert_tokens_to_ids(self, tokens: Iterable[Token]) -> list[int]: ...
    def convert_tokens_to_ids(self, tokens: Token | Iterable[Token] | None) -> Any:
        """A token that is not in the vocabulary gets the unknown token's id, or None if there is none."""
        if tokens is None:
            return None
        if isinstance(tokens, Iterable) and not isinstance(tokens, str):
            return [self.convert_tokens_to_ids(token) for token in tokens]
        found = self._id_of(tokens if isinstance(tokens, str) else as_token(tokens).content)
        return self._id_of(self._roles["unk_token"]) if found is None and "unk_token" in self._roles else found

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str: ...
    @overload
    def convert_ids_to_tokens(self, ids: Iterable[int], skip_special_tokens: bool = False) -> list[str]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """An id without a token gives None."""
        ids = to_python(ids)
        if not isinstance(ids, Iterable):
            return self._token_of(checked_id(ids))
        skipped = self._skipped_ids if skip_special_tokens else ()
        return [self._token_of(token_id) for token_id in map(checked_id, ids) if token_id not in skipped]

    @derived
    def _skipped_ids(self) -> set[int]:
        return {token_id for token_id, token in self._current().added_tokens.items() if token.special}

    @property
    def additional_special_tokens(self) -> list[str]:
        return list(self._additional)

    @additional_special_tokens.setter
    def additional_special_tokens(self, tokens: Sequence[Token] | None) -> None:
        self._set_additional(list(tokens or ()))

    def _set_additional(self, tokens: list[Token]) -> None:
        self._adopt(tokens)
        self._additional = tuple(dict.fromkeys(as_token(token).content for token in tokens))
        self._edited()

    extra_special_tokens = additional_special_tokens

    @property
    def additional_special_tokens_ids(self) -> list[int]:
        return self.convert_tokens_to_ids(self._additional)

    @additional_special_tokens_ids.setter
    def additional_special_tokens_ids(self, ids: Sequence[int] | None) -> None:
        self.additional_special_tokens = [self._known_token(token_id) for token_id in ids or ()]

    @property
    def special_tokens_map(self) -> dict[str, Any]:
        standard: dict[str, Any] = {role: self._roles[role] for role in STANDARD_ROLES if role in self._roles}
        return standard | ({ADDITIONAL: list(self._additional)} if self._additional else {}) | self._roles

    @property
    def special_tokens_map_extended(self) -> dict[str, Any]:
        """`special_tokens_map` with AddedToken objects."""
        return {
            role: list(map(self._extended, value)) if role == ADDITIONAL else self._extended(value)
            for role, value in self.special_tokens_map.items()
        }

    def _extended(self, content: str) -> AddedToken:
        token = self._added.get(self._added_ids.get(content, -1)) or AddedToken(content, special=True)
        return as_token(token, special=True, normalized=token.normalized)

    @property
    def all_special_tokens(self) -> list[str]:
        values = self.special_tokens_map.values()
        return list(
            dict.fromkeys(token for value in values for token in ([value] if isinstance(value, str) else value))
        )

    @property
    def all_special_tokens_extended(self) -> list[AddedToken]:
        return list(map(self._extended, self.all_special_tokens))

    @property
    def all_special_ids(self) -> list[int]:
        return self.convert_tokens_to_ids(self.all_special_tokens)

    def add_tokens(self, new_tokens: Token | Iterable[Token] | None, special_tokens: bool = False) -> int:
        """Each new token gets the largest id plus one. Counts the new tokens, and added ones whose rules change."""
        if not isinstance(new_tokens, Iterable) or isinstance(new_tokens, str):
            new_tokens = [new_tokens] if new_tokens else []
        table, count = TokenTable(self._pipeline.model, self._added), 0
        for value in new_tokens:
            if special_tokens or not (isinstance(value, str) and value in table.ids):
                count += table.put(as_token(value, special=True) if special_tokens else as_token(value))
        if table.tokens != self._added:
            self._added = table.sorted()
            self._edited()
        return count

    def add_special_tokens(
        self,
        special_tokens_dict: Mapping[str, Any],
        replace_additional_special_tokens: bool = True,
        *,
        replace_extra_special_tokens: bool | None = None,
    ) -> int:
        """Give tokens their roles, and add those that are new. Any name that ends in `_token` can be a role."""
        replacing = (
            replace_additional_special_tokens if replace_extra_special_tokens is None else replace_extra_special_tokens
        )
        roles, additional = dict(self._roles), self._additional
        tokens: list[Token] = []
        for key, value in special_tokens_dict.items():
            listed = key in (ADDITIONAL, "extra_special_tokens")
            if listed and isinstance(value, list | tuple):
                names = [as_token(token).content for token in value]
                additional = tuple(dict.fromkeys(names if replacing else [*additional, *names]))
                tokens += value
            elif listed and not isinstance(value, Mapping):
                raise InputTypeError(f"{key} must be a list of tokens, not {value!r}.")
            elif listed or key.endswith("_token") or key in roles:
                named = value if listed else {key: value}
                roles |= {role: as_token(token).content for role, token in named.items()}
                tokens += named.values()
            else:
                raise InputError(f"{key!r} is no role. Use {ADDITIONAL} or a name that ends in _token, like pad_token.")
        count = self.add_tokens(tokens, special_tokens=True)
        self._roles, self._additional = roles, additional
        self._edited()
        return count

    def sanitize_special_tokens(self) -> int:
        """Add the special tokens that were only assigned, and have no id yet."""
        return self.add_tokens([t for t in self.all_special_tokens if t not in self._added_ids], special_tokens=True)
