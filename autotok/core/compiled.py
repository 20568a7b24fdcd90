"""What a state compiles to: pipeline, vocabulary, template, engine and detokenizer, each at first need."""

import weakref
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Protocol, Self, cast

from autotok.core.added import AddedTokens
from autotok.core.parts import Parts
from autotok.core.roles import UNMATCHED, Declared, number_tokens, unmatched_tokens
from autotok.core.state import FORMAT_ROLE, State
from autotok.core.templates import declared_template
from autotok.engine.backends.auto import BUILTIN, TOKENIZERS
from autotok.engine.builtin import BuiltinEngine
from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.engine.fallback import runner
from autotok.engine.protocol import Runner
from autotok.family.declaration import JSON_ROLE, STANDARD_WORDS, Family
from autotok.formats.tokenizer_json import displaced_pieces, read_tokenizer_json
from autotok.memo import lazy, once
from autotok.pipeline.model import Model
from autotok.pipeline.patches import PATCHES, patch
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.pipeline.stages import CUSTOM
from autotok.pipeline.template import Slot, SpecialTokenLayout, SpecialTokenTemplate
from autotok.registry import plugins
from autotok.tokens import AddedToken, as_token

_OWN_TARGET = "the class's target pipeline"


class Overrides(Protocol):
    """The two methods that plugins override. Their answers may depend on any attribute, so they are asked at need."""

    def template_for(self, target: bool) -> tuple[str, str] | None: ...
    def target_pipeline(self, pipeline: Pipeline) -> Pipeline: ...


class Compiled:
    """A function of a state and the tokenizer's class. It starts from the parts of an earlier one."""

    has_hooks = False  # whether methods of the class take part in encoding or decoding

    def __init__(self, state: State, overrides: Overrides, name: str, parts: Parts | None = None) -> None:
        self.state, self.parts = state, Parts(parts)
        # No cycle, so a dropped tokenizer frees its tables at once.
        self._overrides = cast(Callable[[], Overrides], weakref.ref(overrides))
        self.cls: Any = type(overrides)
        self.where = str(name or self.cls.__name__)  # what errors call this tokenizer
        declaring: Any = state.family_of or self.cls
        self.family: Family = declaring.family
        self.file_names: Mapping[str, str] = declaring.vocab_files_names
        self._engines: dict[object, Runner] = {}
        self._layouts: dict[object, SpecialTokenLayout] = {}
        self.call_plans: dict[object, tuple[Runner, SpecialTokenLayout]] = {}  # so that a short call needs one look-up

    def following(self, state: State) -> Self:
        return type(self)(state, self._overrides(), self.where, self.parts)

    def for_copy(self, state: State, overrides: Overrides) -> Self:
        """It shares every part that cannot be bound to the original."""
        return type(self)(state, overrides, self.where, Parts(self.parts, leaving_out=_OWN_TARGET))

    # Settings

    @lazy
    def patches(self) -> dict[str, Any]:
        """The settings that change even a tokenizer.json."""
        given = self.state.settings
        wanted = [name for name in PATCHES if name in self.state.applied or name in self.family.settings]
        return {name: given[name] for name in wanted if given.get(name) is not None}

    @lazy
    def settings(self) -> dict[str, Any]:
        """The family's defaults under the settings that apply."""
        given = {name: v for name, v in self.state.settings.items() if v is not None and name not in PATCHES}
        return {**self.family.settings, **given, **self.patches, **self.state.roles}

    # Pipelines

    @lazy
    def declared(self) -> Pipeline:
        """What the files and settings describe, before any edit of tokens and without a ported class's hooks."""
        family, state, parts = self.family, self.state, self.parts
        explicit = {n: v for n, v in self.patches.items() if n in state.applied or n not in family.recipe_only}
        explicit["legacy"] = state.settings.get("legacy")
        # In a SentencePiece family's config this key speaks of the word marker, which a byte-level file lacks.
        of_marker = "add_prefix_space" not in state.applied and not family.is_byte_level
        prefix = explicit.pop("add_prefix_space", None) if of_marker else None
        read, by_recipe = parts.from_settings("files", (state.files,), self.settings, self._read)
        pipeline = patched = patch(read, self.settings if by_recipe else explicit)
        if amend := family.amend:
            pipeline = parts.from_settings("amended", (patched,), self.settings, lambda given: amend(patched, given))
        if not pipeline.byte_level:
            pipeline = patch(pipeline, explicit | {"add_prefix_space": prefix})
        return self.cls._finished(self._with_unknown_token(pipeline), self)  # type: ignore[no-any-return]

    def _read(self, settings: Mapping[str, Any]) -> tuple[Pipeline, bool]:
        if self.state.format is None:
            return self.family.read(self.state.files, settings, self.cls.is_fast, self.where)
        source = self.state.files[FORMAT_ROLE]
        pipeline = plugins.load(plugins.FORMATS, self.state.format).read(source, settings)
        reason = pipeline.reason or f"it is in the format {self.state.format}"
        return pipeline._replace(files=(source.name,), reason=reason), False

    def _with_unknown_token(self, pipeline: Pipeline) -> Pipeline:
        """A model gives its unknown token by name, so it has to know one that was added."""
        model, added, unknown = pipeline.model, self.state.added, self.state.roles.get("unk_token")
        if unknown is None or not isinstance(added, AddedTokens) or model.options.get("unk_token") != unknown:
            return pipeline
        if (token_id := added.ids.get(unknown)) is None or model.id_of(unknown, token_id) is not None:
            return pipeline

        def extended() -> Model:
            return Model(lambda: model.stage | {"vocab": {**model.ids, unknown: token_id}})

        return pipeline._replace(model=self.parts.get("unknown token", (model, unknown, token_id), extended))

    @lazy
    def pipeline(self) -> Pipeline:
        """`declared`, with the hooks of a ported class."""
        return self.declared

    @lazy
    def declared_target(self) -> Pipeline:
        if (recipe := self.family.target_recipe) is None:
            return self.pipeline
        files = self.state.files
        return self.parts.from_settings("target", (files,), self.settings, lambda given: recipe(files, given))

    @lazy
    def target(self) -> Pipeline:
        """The pipeline of `text_target` and of decoding; the very same object where that side has no other."""
        given = self.declared_target
        own = self.parts.get(_OWN_TARGET, (given, self.settings), lambda: self._overrides().target_pipeline(given))
        return self.pipeline if own == self.pipeline else own

    def current(self, target: bool = False) -> Pipeline:
        """The pipeline with today's added tokens."""
        pipeline, added = self.target if target else self.pipeline, self.added
        special = frozenset((*self.state.roles.values(), *self.state.additional))

        def with_tokens() -> Pipeline:
            tokens = added.tokens.copy()
            for token_id in (added.ids[content] for content in special if content in added.ids):
                if not (token := tokens[token_id]).special:
                    tokens[token_id] = as_token(token, special=True, normalized=token.normalized)
            if self.family.finds_tokens_in_raw_text:
                tokens = {id_: as_token(token, normalized=False) for id_, token in tokens.items()}
            if pipeline.model is not self.pipeline.model:  # the same tokens, under that vocabulary's ids
                own_ids = {id_: pipeline.model.id_of(token.content) for id_, token in tokens.items()}
                tokens = {id_ if own is None else own: tokens[id_] for id_, own in own_ids.items()}
            return pipeline._replace(added_tokens=tokens)

        return self.parts.get(("current", target), (pipeline, added, special), with_tokens)

    def described(self) -> Pipeline | None:
        """The pipeline for tokenizer.json, if one can hold it."""
        pipeline = self.current()
        custom = pipeline.encodes_in_python or any(stage["type"] == CUSTOM for stage in pipeline.decoders)
        if custom or self.target is not self.pipeline or displaced_pieces(pipeline):
            return None
        return pipeline.standard()._replace(template=self.template())

    # The vocabulary

    @lazy
    def numbered(self) -> State:
        """The state in which every declared token has its id."""
        declared = self.state.added
        return self._number(declared) if isinstance(declared, Declared) else self.state

    def _number(self, declared: Declared) -> State:
        files = self.state.files
        if JSON_ROLE in files and not declared.decoder and isinstance(self.pipeline.model, SentencePieceModel):
            # SentencePiece decides the ids, but an older folder lists its added tokens in tokenizer.json alone.
            declared = declared._replace(decoder=read_tokenizer_json(files[JSON_ROLE]).added_tokens)
        foreign = self.state.format is not None
        roles, added = number_tokens(self.family, self.pipeline, self.state.settings, declared, foreign)
        settings = self.state.settings
        if unmatched := unmatched_tokens(self.family, self.pipeline, settings, declared):
            settings = {**settings, UNMATCHED: unmatched}
        return self.state.but(roles=roles, added=added, settings=settings)

    @property
    def added(self) -> AddedTokens:
        return self.numbered.added  # type: ignore[return-value]

    @property
    def size(self) -> int:
        """The largest id plus one."""
        return max(self.pipeline.model.end, self.added.end)

    def id_of(self, token: str) -> int | None:
        found = self.added.ids.get(token)
        return self.pipeline.model.id_of(token) if found is None else found

    def or_unknown(self, token_id: int | None) -> int | None:
        unknown = self.state.roles.get("unk_token")
        return self.id_of(unknown) if token_id is None and unknown else token_id

    def token_of(self, token_id: int) -> str | None:
        added = self.added.tokens.get(token_id)
        return self.pipeline.model.token_of(token_id) if added is None else added.content

    def special_token(self, content: str) -> AddedToken:
        """A new object for the token of a role."""
        token = self.added.tokens.get(self.added.ids.get(content, -1)) or AddedToken(content, special=True)
        return as_token(token, special=True, normalized=token.normalized)

    def new_vocab(self) -> dict[str, int]:
        return {**self.declared.model.ids, **self.added.ids}

    @lazy
    def vocab(self) -> Mapping[str, int]:
        return MappingProxyType(self.new_vocab())

    @lazy
    def special_ids(self) -> set[int]:
        """The ids that `skip_special_tokens` skips."""
        return {token_id for token_id, token in self.current().added_tokens.items() if token.special}

    # Templates

    def template_id(self, name: str) -> int | None:
        """The id for a word of a template: a role, a setting that holds a token, or a token."""
        token = self.state.roles.get(f"{name}_token")
        if token is None and name not in STANDARD_WORDS:
            token = self.settings.get(name, name)
        return self.id_of(token) if token else None

    def spelled_template(self, target: bool = False) -> tuple[str, str] | None:
        return self._overrides().template_for(target)

    def declared_template(self, target: bool = False) -> SpecialTokenTemplate:
        return declared_template(self, self.spelled_template(target))

    def slots(self, pair: bool, target: bool = False) -> tuple[Slot, ...]:
        return self.declared_template(target)[pair]

    def template(self, target: bool = False) -> SpecialTokenTemplate:
        return SpecialTokenTemplate(self.slots(False, target), self.slots(True, target))

    def layout(self, pair: bool, special: bool = True, target: bool = False) -> SpecialTokenLayout:
        return self.layout_of(self.spelled_template(target), pair, special)

    def layout_of(self, spelled: tuple[str, str] | None, pair: bool, special: bool) -> SpecialTokenLayout:
        """`spelled` is an answer of `template_for`."""
        key = (pair, special, spelled and tuple(spelled))
        if key not in self._layouts:
            layout = SpecialTokenLayout(declared_template(self, spelled)[pair])
            self._layouts[key] = layout if special else layout.bare()
        return self._layouts[key]

    def inherited_layout(self, pair: bool) -> SpecialTokenLayout:
        """The layout for the base class's methods on ids, which a ported class's own may call."""
        return self.layout(pair)

    # Engines

    @property
    def engine_name(self) -> str:
        return self.state.engine or (TOKENIZERS if self.cls.is_fast else BUILTIN)

    def engine(self, target: bool = False, split_special: bool = False, prefix: bool | None = None) -> Runner:
        """The engine for one side and the options of one call."""
        key = (target, split_special, prefix)
        if key not in self._engines:
            once(self._engines, key, lambda: self._engine(*key))
        return self._engines[key]

    def _engine(self, target: bool, split_special: bool, prefix: bool | None) -> Runner:
        if target and self.target is self.pipeline:
            return self.engine(False, split_special, prefix)
        pipeline = patch(self.current(target), {"add_prefix_space": prefix, "legacy": self.settings.get("legacy")})
        if pins := self.settings.get("autotok_only_added"):
            model = pipeline.model
            pipeline = pipeline._replace(model=self.parts.get("unpinned", (model, pins), lambda: model.hiding(pins)))

        unmatched = self.settings.get(UNMATCHED)

        def build() -> Runner:
            if not (split_special or unmatched):
                return self.engine_for(pipeline, prefix)
            # Spelled out first, as that turns SentencePiece's control pieces into ordinary ones.
            narrowed = self._spelled_out(pipeline).without_tokens(unmatched or ())
            return self.engine_for(narrowed.without_special_tokens() if split_special else narrowed, prefix)

        inputs = (pipeline, self.engine_name, unmatched)
        return self.parts.get(("engine", target, split_special, prefix), inputs, build)

    def engine_for(self, pipeline: Pipeline, prefix: bool | None = None) -> Runner:
        """A new engine of the chosen kind, for a variation of `current()`."""
        return runner(self.engine_name, self._spelled_out(pipeline), self.state.engine is not None)

    def _spelled_out(self, pipeline: Pipeline) -> Pipeline:
        """A fast class follows tokenizer.json, and so does its SentencePiece model, on any engine."""
        return pipeline.standard() if self.cls.is_fast else pipeline

    def segment_tokens(self, text: str, first: bool = True) -> list[str]:
        """The tokens that the declared stages give for a text without added tokens."""
        return self.parts.get("segments", (self.declared,), lambda: BuiltinEngine(self.declared)).tokens(text, first)

    def tokens_below_override(self, text: Any) -> list[str] | None:
        """Only a ported class can have an override of `tokenize` that decides the ids."""
        return None

    # Decoding

    def detokenizer_for(self, name: object, pipeline: Pipeline) -> Detokenizer:
        return self.parts.get(("detokenizer", name), (pipeline,), lambda: Detokenizer(pipeline))

    @lazy
    def detokenizer(self) -> Detokenizer:
        return self.detokenizer_for("target", self.current(target=True))

    def join(self, tokens: list[str], detokenizer: Detokenizer) -> str:
        ids = self.added.ids
        spelled = [detokenizer.tokens([ids[token]], False)[0] if token in ids else token for token in tokens]
        return detokenizer.start(False)(spelled, True)

    def written_files(self) -> dict[str, bytes]:
        """What a ported class's own `save_vocabulary` writes."""
        return {}
