"""Prepares a class that overrides hooks, when it is defined."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from autotok.core.declaring import constructor_parameters
from autotok.core.roles import STANDARD_ROLES
from autotok.family.declaration import Family
from autotok.porting.compiled import PortedCompiled
from autotok.porting.construction import taking_settings
from autotok.porting.hooks import TARGET
from autotok.porting.target_mode import lock_methods
from autotok.tokens import AddedToken


def port(cls: Any, base: Any, defined: Collection[str]) -> None:
    """`base` is autotok's base class, and `defined` has what the classes above it define."""
    cls._compiler = PortedCompiled
    for name, member in _PRIVATE_MEMBERS.items():
        if not hasattr(cls, name):
            setattr(cls, name, member)
    if cls._hooks.reads_own_files:
        _take_over_construction(cls, base)
    if TARGET in cls._hooks.names:
        lock_methods(cls, base, defined)


def _take_over_construction(cls: Any, base: Any) -> None:
    # Unlike in a config, an argument such as `eol_token` gives no role.
    names = [name for name in constructor_parameters(cls) if name.endswith("_token") and name not in STANDARD_ROLES]
    cls.family = Family(settings=dict.fromkeys(names), space_before_words=True)
    if cls.vocab_files_names is base.vocab_files_names:
        cls.vocab_files_names = {}
    if cls.model_input_names is base.model_input_names:  # the default that such a class counts on
        of_paddlenlp = "resource_files_names" in vars(cls)
        cls.model_input_names = ["input_ids", "token_type_ids", *([] if of_paddlenlp else ["attention_mask"])]
    if not hasattr(cls.__init__, "takes_settings"):
        cls.__init__ = taking_settings(cls.__init__)


def _update_trie(self: Any, tokens: Iterable[str] = ()) -> None:
    """How a ported constructor has tokens of its vocabulary matched whole."""
    compiled = self._compiled
    known = [token for token in tokens if token not in compiled.added.ids and compiled.id_of(token) is not None]
    self.add_tokens([AddedToken(token, normalized=False) for token in known])


def _build_special_tokens_map_extended(self: Any, **tokens: Any) -> None:
    """How a PaddleNLP class gives its roles."""
    for role, token in tokens.items():
        if token is not None and role in self.SPECIAL_TOKENS_ATTRIBUTES:
            setattr(self, role, token)


_PRIVATE_MEMBERS: dict[str, Callable[..., None]] = {
    "_update_trie": _update_trie,
    "_create_trie": _update_trie,
    "_build_special_tokens_map_extended": _build_special_tokens_map_extended,
}
