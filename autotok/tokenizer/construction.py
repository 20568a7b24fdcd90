"""The constructor of a subclass that reads its own vocabulary.

It may call `super().__init__` first, last or never. So its arguments are taken as settings before it runs, and the
vocabulary is read when the outermost constructor returns, or as soon as that asks for an id.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from autotok.config.settings import Settings
from autotok.tokenizer.core import TokenizerCore
from autotok.tokenizer.family import JSON_ROLE, Family
from autotok.tokenizer.loading import LoadingMethods, constructor_parameters
from autotok.tokenizer.roles import ADDITIONAL, STANDARD_ROLES
from autotok.tokenizer.vocabulary import Token, VocabularyMethods, overridable
from autotok.tokens import AddedToken, as_token


class ConstructionMethods(VocabularyMethods, LoadingMethods):
    _vocab_end: int | None = None  # of the class's own vocabulary, whose `get_vocab` may list added tokens too

    @classmethod
    def _take_over_construction(cls) -> None:
        cls._reads_own_files = True
        # Unlike in a config, an argument such as `eol_token` gives no role.
        names = [name for name in constructor_parameters(cls) if name.endswith("_token")]
        cls.family = Family(
            settings=dict.fromkeys(name for name in names if name not in cls.SPECIAL_TOKENS_ATTRIBUTES),
            space_before_words=True,
        )
        if cls.vocab_files_names is TokenizerCore.vocab_files_names:
            cls.vocab_files_names = {}
        if cls.model_input_names is TokenizerCore.model_input_names:  # the default that such a class counts on
            of_paddlenlp = "resource_files_names" in vars(cls)
            cls.model_input_names = ["input_ids", "token_type_ids", *([] if of_paddlenlp else ["attention_mask"])]
        cls._added = overridable(cls._start_early)
        if cls.__init__ is not TokenizerCore.__init__ and not hasattr(cls.__init__, "takes_settings"):
            cls.__init__ = _taking_settings(cls.__init__)  # type: ignore[method-assign]

    def _configure(self, given: Settings) -> None:
        if (so_far := self._memo.get("building")) is not None:
            so_far |= given
            given = dict(so_far)
            if (added := vars(self).pop("_added", None)) is not None:  # it started early, and now starts again
                self._memo["building_added"] = added
        super()._configure(given)
        if self._reads_own_files:
            self._arguments = ()  # what a setting means is up to the class
            if JSON_ROLE not in self.vocab_files_names:
                self._files.pop(JSON_ROLE, None)

    def _start(self) -> None:
        if not self._reads_own_files:
            super()._start()
        elif "building" not in self._memo:
            self._start_early()

    def _start_early(self) -> dict[int, AddedToken]:
        declared = self._memo["declared"]
        preset = {int(id_): as_token(token) for id_, token in vars(self).get("_added_tokens_decoder", {}).items()}
        self._added, self._vocab_end = preset, None  # the class's `get_vocab` asks for the added tokens
        self._edited(stages=True)
        try:
            self._vocab_end = self._pipeline.model.end
            by_property = {role: getattr(self, role) for role in STANDARD_ROLES if hasattr(type(self), role)}
            self._memo["declared"] = declared._replace(
                roles=declared.roles | {role: as_token(t, special=True) for role, t in by_property.items() if t},
                decoder={**preset, **self._memo.get("building_added", {}), **declared.decoder},
            )
            super()._start()
        except BaseException:
            del self._added
            self._memo["declared"] = declared
            raise
        return self._added

    def _set_role(self, role: str, value: Token | None) -> None:
        if "building" in self._memo:
            self._memo["building"][role] = value
            if declared := self._memo.get("declared"):
                declared.roles.pop(role, None)
                declared.roles.update({role: as_token(value, special=True)} if value else {})
        super()._set_role(role, value)

    def _adopt(self, tokens: Iterable[Token]) -> None:
        if "_added" in vars(self):
            super()._adopt(tokens)

    def _set_additional(self, tokens: list[Token]) -> None:
        if "building" in self._memo:
            self._memo["building"][ADDITIONAL] = tokens
            if declared := self._memo.get("declared"):
                declared.additional[:] = [as_token(token, special=True) for token in tokens]
        super()._set_additional(tokens)

    def _update_trie(self, tokens: Iterable[str] = ()) -> None:
        """How a ported constructor has tokens of its vocabulary matched whole."""
        known = [token for token in tokens if token not in self._added_ids and self._id_of(token) is not None]
        self.add_tokens([AddedToken(token, normalized=False) for token in known])

    _create_trie = _update_trie

    def _build_special_tokens_map_extended(self, **tokens: Any) -> None:
        """How a PaddleNLP class gives its roles."""
        for role, token in tokens.items():
            if token is not None and role in self.SPECIAL_TOKENS_ATTRIBUTES:
                setattr(self, role, token)


def _taking_settings(constructor: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(constructor)
    _, *parameters = signature.parameters.values()
    positional = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty and p.default is not None}

    @functools.wraps(constructor)
    def construct(self: ConstructionMethods, *arguments: Any, **keywords: Any) -> None:
        outermost = "building" not in self._memo
        if outermost:
            vars(self).pop("_added", None)
        known = {*self._memo.setdefault("building", {}), *getattr(self._memo.get("origin"), "settings", ())}
        unset = {name: value for name, value in defaults.items() if name not in known}
        try:
            self._configure(unset | dict(zip(positional, arguments, strict=False)) | keywords)
            constructor(self, *arguments, **keywords)
            if "_pad_token_type_id" in vars(self):  # where transformers keeps it
                self.pad_token_type_id = self._pad_token_type_id
            if outermost and "_added" in vars(self):
                self._edited(stages=True)  # the constructor went on after it had asked for ids
            elif outermost:
                self._start_early()
        finally:
            for key in ("building", "building_added", "origin") if outermost else ():
                self._memo.pop(key, None)

    construct.takes_settings = True  # type: ignore[attr-defined]
    return construct
