"""A tokenizer's state, and what is derived from it.

The instance dict holds plain data only (file contents, settings, tokens), and that is the pickle. Edits replace
values and never change them in place. Pipelines and engines live beside it, and are rebuilt at need.
"""

import copy
import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from autotok.config.settings import Settings, check_arguments, plain_arguments
from autotok.engine.fast import FastEngine, import_tokenizers
from autotok.engine.slow import SlowEngine
from autotok.errors import InputError, InputTypeError
from autotok.files.source import Source
from autotok.pipeline.patches import PATCHES, TEXT_PATCHES, patch
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import Layout, Slot, Template
from autotok.tokenizer.family import GENERIC, JSON_ROLE, RANKS_ROLE, Family
from autotok.tokenizer.recipes import ByteLevelRecipe, Files, SentencePieceRecipe, WordPieceRecipe
from autotok.tokenizer.roles import Declared, declare_tokens, declared_roles
from autotok.tokens import AddedToken, as_token

Value = TypeVar("Value")

NO_LENGTH_LIMIT = int(1e30)
ATTRIBUTES = (
    *("model_max_length", "padding_side", "truncation_side", "model_input_names", "chat_template"),
    *("clean_up_tokenization_spaces", "split_special_tokens"),
)
# Keys of the memo that outlive an edit: those of a constructor that is still running, and the stages.
CONSTRUCTION = ("origin", "declared", "building", "building_added")
STAGES = ("_pipeline", "_target_pipeline", "_adapter")


class Origin(NamedTuple):
    """What `from_pretrained` tells the constructor, past any subclass."""

    settings: Settings  # validated; with the files' paths
    arguments: frozenset[str]  # those that the caller gave
    family_of: "type[TokenizerCore] | None" = None  # a class that exists for the other engine only
    withheld: frozenset[str] = frozenset()  # settings that the subclass's constructor was not given


def derived(compute: Callable[[Any], Value]) -> Value:
    """A property that is kept until the next edit, and is no part of a pickle."""
    name = compute.__name__

    def get(self: "TokenizerCore") -> Any:
        memo = self._memo
        return memo[name] if name in memo else memo.setdefault(name, compute(self))

    return property(get)  # type: ignore[return-value]


class TokenizerCore:
    __slots__ = ("__dict__", "__weakref__", "_memo")
    _memo: dict[object, Any]

    family: ClassVar[Family] = GENERIC
    vocab_files_names: ClassVar[Mapping[str, str]] = GENERIC.files
    is_fast: ClassVar[bool] = False
    _hooks: ClassVar[frozenset[str]] = frozenset()  # the methods of hooks.py that the class overrides
    _reads_own_files: ClassVar[bool] = False
    _recipe_only: ClassVar[tuple[str, ...]] = ()  # patches that a config gives to the recipe, never to tokenizer.json

    model_max_length: int = NO_LENGTH_LIMIT
    model_input_names: list[str] = ["input_ids", "attention_mask"]
    padding_side: str = "right"
    truncation_side: str = "right"
    chat_template: str | dict[str, Any] | None = None
    clean_up_tokenization_spaces: bool = False
    split_special_tokens: bool = False
    name_or_path: str = ""

    init_kwargs: Settings
    _files: dict[str, tuple[str, bytes]]  # role -> name and content
    _arguments: tuple[str, ...]  # the patches that hold whatever the family declares
    _roles: dict[str, str]
    _additional: tuple[str, ...]
    _added: dict[int, AddedToken]
    _family_of: "type[TokenizerCore] | None" = None

    def __new__(cls, *_: Any, **__: Any) -> Self:
        self = super().__new__(cls)
        self._memo = {}
        return self

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        own = vars(cls)
        if "vocab_files_names" not in own and ("resource_files_names" in own or "family" in own):
            cls.vocab_files_names = own.get("resource_files_names", cls.family.files)

    def __init__(self, *files: str | os.PathLike[str] | None, **settings: Any) -> None:
        """Build from the files in `vocab_files_names`, by position or by name, or from `tokenizer_file`."""
        roles = list(self.vocab_files_names)
        if len(files) > len(roles):
            raise InputTypeError(
                f"{type(self).__name__} takes the files {roles} by position; name the other arguments."
            )
        self._configure(dict(zip(roles, files, strict=False)) | settings)
        self._start()

    def _configure(self, given: Settings) -> None:
        """Take the files and settings, without looking into the vocabulary."""
        origin = self._memo.get("origin") or Origin({}, frozenset(given))
        backend = given.pop("tokenizer_object", None)
        new = {name: value for name, value in given.items() if origin.settings.get(name, self) is not value}
        # `from_pretrained` has validated all that its caller gave; the rest is the constructor's own.
        check = plain_arguments if "origin" in self._memo else check_arguments
        settings = origin.settings | check({name: new[name] for name in new if name not in origin.withheld})
        self._family_of = origin.family_of
        self._files = self._read_files(settings)
        if backend := backend or settings.pop("tokenizer_object", None):
            self._files = {JSON_ROLE: ("tokenizer_object", backend.to_str().encode())}
        self.name_or_path = str(settings.pop("name_or_path", ""))
        by_name = {*origin.arguments, *(settings.pop("autotok_applied", None) or ())}
        self._arguments = tuple(name for name in PATCHES if name in by_name)
        for name in ATTRIBUTES:
            if (value := settings.pop(name, None)) is not None:
                setattr(self, name, value)
        self.model_input_names = list(self.model_input_names)
        decoder, encoder = (settings.pop(name, None) or {} for name in ("added_tokens_decoder", "added_tokens_encoder"))
        roles, additional = declared_roles(self._family, settings)
        self.init_kwargs = settings
        self._roles = {role: token.content for role, token in roles.items()}
        self._additional = tuple(dict.fromkeys(token.content for token in additional))
        self._memo["declared"] = Declared(roles, additional, decoder, encoder, origin.arguments)

    def _start(self) -> None:
        """Read the vocabulary, so that whatever is wrong with the files shows now."""
        if self.is_fast:
            import_tokenizers()
        self._roles, self._added = declare_tokens(self._pipeline, self.init_kwargs, self._memo.pop("declared"))
        if "building" not in self._memo:
            self._memo.pop("origin", None)
        self._edited()
        self._engine()

    def _read_files(self, settings: Settings) -> dict[str, tuple[str, bytes]]:
        roles = dict.fromkeys([*(self._family_of or self).vocab_files_names, JSON_ROLE, RANKS_ROLE])
        paths = {role: path for role in roles if (path := settings.pop(role, None))}
        if self._family.takes_ranks and list(paths) == ["vocab_file"] and self._family is not GENERIC:
            lone = os.fspath(paths["vocab_file"])
            paths = paths if lone.endswith(".json") else {RANKS_ROLE: lone}
        return {role: (os.fspath(path), Source.read(path).raw) for role, path in paths.items()}

    @property
    def sources(self) -> Files:
        """The content of each file that was loaded, by role."""
        return {role: Source(*file) for role, file in self._files.items()}

    @property
    def _family(self) -> Family:
        return (self._family_of or self).family

    def _edited(self, *, stages: bool = False) -> None:
        """Forget what was derived; the pipeline too, if `stages` may have changed."""
        kept = CONSTRUCTION if stages else CONSTRUCTION + STAGES
        self._memo = {name: self._memo[name] for name in kept if name in self._memo}

    def update_settings(self, **settings: Any) -> None:
        """Change settings as if they had been arguments of `from_pretrained`. Declared tokens stay as they are."""
        self.init_kwargs = self.init_kwargs | check_arguments(settings)
        self._arguments = tuple(name for name in PATCHES if name in settings or name in self._arguments)
        # A recipe of the family's own may read any setting.
        own = not isinstance(self._family.recipe, ByteLevelRecipe | SentencePieceRecipe | WordPieceRecipe | None)
        self._edited(stages=own or any(name in TEXT_PATCHES or name == "legacy" for name in settings))

    @derived
    def _explicit_patches(self) -> Settings:
        declared = self._family.settings
        wanted = [name for name in PATCHES if name in self._arguments or name in declared]
        patches = {name: self.init_kwargs[name] for name in wanted if self.init_kwargs.get(name) is not None}
        return patches | {"legacy": self.init_kwargs.get("legacy")}

    @derived
    def _settings(self) -> Settings:
        """The family's defaults under the settings that apply."""
        given = {name: value for name, value in self.init_kwargs.items() if name not in PATCHES and value is not None}
        patches = {name: value for name, value in self._explicit_patches.items() if value is not None}
        return {**self._family.settings, **given, **patches, **self._roles}

    @derived
    def _pipeline(self) -> Pipeline:
        """What the files and settings describe, before any edit of tokens."""
        return self._build_pipeline()

    def _build_pipeline(self) -> Pipeline:
        family, where = self._family, self.name_or_path or type(self).__name__
        patches = self._explicit_patches.items()
        explicit = {name: value for name, value in patches if name in self._arguments or name not in self._recipe_only}
        # In a SentencePiece family's config this key speaks of the word marker, which a byte-level file lacks.
        of_marker = "add_prefix_space" not in self._arguments and not isinstance(family.recipe, ByteLevelRecipe)
        prefix = explicit.pop("add_prefix_space", None) if of_marker else None
        pipeline = family.build(self.sources, self._settings, explicit, self.is_fast, where)
        return pipeline if pipeline.byte_level else patch(pipeline, explicit | {"add_prefix_space": prefix})

    @derived
    def _target_pipeline(self) -> Pipeline:
        return self.target_pipeline(self._pipeline)

    def target_pipeline(self, pipeline: Pipeline) -> Pipeline:
        """Override this where `text_target` has a vocabulary of its own; decoding then uses it too."""
        return pipeline

    def template_for(self, target: bool) -> tuple[str, str] | None:
        """Override this to spell the single and the pair template by the state, such as the language.

        It outranks the template of tokenizer.json. It is asked again after each change of an attribute.
        """
        return None

    def _current(self, target: bool = False) -> Pipeline:
        """The pipeline with today's tokens and template."""
        special = {*self._roles.values(), *self._additional}
        added = {
            token_id: token
            if token.special or token.content not in special
            else as_token(token, special=True, normalized=token.normalized)
            for token_id, token in self._added.items()
        }
        pipeline = self._target_pipeline if target else self._pipeline
        if pipeline.model is not self._pipeline.model:  # the same tokens, under that vocabulary's ids
            added = {id_ if (own := pipeline.model.id_of(t.content)) is None else own: t for id_, t in added.items()}
        return pipeline._replace(added_tokens=added)

    def _engine(self, target: bool = False, split_special: bool = False, prefix: bool | None = None) -> SlowEngine:
        key = (target, split_special, prefix)
        if key not in self._memo:
            if target and self._target_pipeline is self._pipeline:
                return self._engine(False, split_special, prefix)
            pipeline = patch(
                self._current(target), {"add_prefix_space": prefix, "legacy": self._settings.get("legacy")}
            )
            if split_special:  # spelled out first, as that turns SentencePiece's control pieces into ordinary ones
                pipeline = (pipeline.standard() if self.is_fast else pipeline).without_special_tokens()
            self._memo[key] = self._new_engine(pipeline, prefix)
        return self._memo[key]  # type: ignore[no-any-return]

    def _new_engine(self, pipeline: Pipeline, prefix: bool | None) -> SlowEngine:
        return FastEngine(pipeline) if self.is_fast else SlowEngine(pipeline)

    def _slots(self, pair: bool, target: bool) -> tuple[Slot, ...]:
        return self._template(target)[pair]

    def _template(self, target: bool = False) -> Template:
        return self._declared_template(target)

    def _declared_template(self, target: bool = False) -> Template:
        spelled = self.template_for(target)
        template = self._pipeline.template
        if spelled or template is None:
            template = Template.parse(*(spelled or (self._family.single, self._family.pair)), self._template_id)
        for role, leading in (("bos", True), ("eos", False)):
            if (on := self._explicit_patches.get(f"add_{role}_token")) is not None:
                if (token_id := self._template_id(role)) is not None:
                    both = self._family.bos_before_both_texts
                    template = template.switch(token_id, on, leading=leading, both_texts=both)
                elif on and f"add_{role}_token" in self._arguments:
                    raise InputError(f"add_{role}_token is set, but there is no {role}_token. Set that too.")
        return template

    def _template_id(self, name: str) -> int | None:
        token = self._roles.get(f"{name}_token")
        if token is None and name not in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"):
            token = self._settings.get(name, name)
        return self._id_of(token) if token else None

    def _layout(self, pair: bool, special: bool = True, target: bool = False) -> Layout:
        layouts = self._memo.setdefault("layouts", {})
        key = (pair, special, target)
        if key not in layouts:
            layout = Layout(self._slots(pair, target))
            layouts[key] = layout if special else layout.bare()
        return layouts[key]  # type: ignore[no-any-return]

    @derived
    def _added_ids(self) -> dict[str, int]:
        return {token.content: token_id for token_id, token in self._added.items()}

    def _id_of(self, token: str) -> int | None:
        found = self._added_ids.get(token)
        return self._pipeline.model.id_of(token) if found is None else found

    def _token_of(self, token_id: int) -> str | None:
        added = self._added.get(token_id)
        return self._pipeline.model.token_of(token_id) if added is None else added.content

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __deepcopy__(self, seen: dict[int, Any]) -> Self:
        twin = seen[id(self)] = type(self).__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), seen))
        # A pipeline with Python code in it may be bound to `self`.
        if "_pipeline" in self._memo and not self._hooks and not self._pipeline.encodes_in_python:
            twin._memo["_pipeline"] = self._pipeline
        return twin
