"""What the state of a class with hooks compiles to. Hooks may read any attribute, so no result of theirs is kept."""

import inspect
import os
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from autotok.core.added import AddedTokens
from autotok.core.compiled import Compiled, Overrides
from autotok.core.roles import STANDARD_ROLES, Declared
from autotok.core.state import State
from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.engine.protocol import Runner
from autotok.memo import lazy
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import Slot, SpecialTokenLayout
from autotok.porting.adapter import HookAdapter, lacks
from autotok.porting.engines import HookModel, at_start
from autotok.porting.hooks import BUILD, JOIN, MODEL_HOOKS, PREPARE, TARGET, TYPES
from autotok.porting.target_mode import in_target_mode
from autotok.porting.template_inference import probe_slots, probe_types
from autotok.tokens import as_token


class PortedCompiled(Compiled):
    has_hooks = True
    _so_far: State | None = None  # while the tokens are being numbered, for which the class's `get_vocab` asks

    @property
    def hooks(self) -> frozenset[str]:
        return self.cls._hooks.names  # type: ignore[no-any-return]

    @property
    def reads_own_files(self) -> bool:
        return self.cls._hooks.reads_own_files  # type: ignore[no-any-return]

    @property
    def _tokenizer(self) -> Any:
        """Any method of a ported class may be a hook."""
        return self._overrides()

    def for_copy(self, state: State, overrides: Overrides) -> Self:
        return type(self)(state, overrides, self.where)

    @lazy
    def _adapter(self) -> HookAdapter:
        """A constructor that is still running may change the class's own vocabulary."""
        building = self._tokenizer._construction
        declared = None if self.reads_own_files else super().declared
        inputs = (self.state.files, declared, building and building.step)
        return self.parts.get("adapter", inputs, lambda: HookAdapter(self._tokenizer, declared))

    @property
    def declared(self) -> Pipeline:
        return self._adapter.declared

    @lazy
    def pipeline(self) -> Pipeline:
        return self._adapter.pipeline

    @lazy
    def declared_target(self) -> Pipeline:
        return self._adapter.for_target if TARGET in self.hooks else super().declared_target

    def described(self) -> Pipeline | None:
        """A tokenizer.json cannot hold `prepare_for_tokenization`, and a template in it would get the hooks twice."""
        return None if self.hooks & {PREPARE, BUILD, TYPES} else super().described()

    def _number(self, declared: Declared) -> State:
        tokenizer = self._tokenizer
        preset = vars(tokenizer).get("_added_tokens_decoder", {}) if self.reads_own_files else {}
        preset = {int(token_id): as_token(token) for token_id, token in preset.items()}
        self._so_far = self.state.but(added=AddedTokens.of(preset))
        try:
            if not self.reads_own_files:
                return super()._number(declared)
            end = self.pipeline.model.end
            self._so_far = self._so_far.but(vocab_end=end)
            by_property = {role: getattr(tokenizer, role) for role in STANDARD_ROLES if hasattr(self.cls, role)}
            roles = declared.roles | {role: as_token(t, special=True) for role, t in by_property.items() if t}
            state = super()._number(declared._replace(roles=roles, decoder=preset | dict(declared.decoder)))
            return state.but(vocab_end=end)
        finally:
            self._so_far = None

    @property
    def numbered(self) -> State:
        return self._so_far or vars(self).get("numbered") or super().numbered

    @property
    def is_numbered(self) -> bool:
        return "numbered" in vars(self) or isinstance(self.state.added, AddedTokens)

    @property
    def vocab(self) -> Mapping[str, int]:
        if self.reads_own_files and self._tokenizer._construction:
            raise AttributeError(f"{self.cls.__name__} has not set its vocab yet")
        return self.new_vocab() if self._so_far else vars(self).get("vocab") or super().vocab

    def slots(self, pair: bool, target: bool = False) -> tuple[Slot, ...]:
        slots = self._built_slots(pair, target)
        if TYPES not in self.hooks:
            return slots
        return probe_types(slots, self._tokenizer.create_token_type_ids_from_sequences, pair)

    def _built_slots(self, pair: bool, target: bool = False) -> tuple[Slot, ...]:
        declared = super().layout(pair, True, target).slots
        if BUILD not in self.hooks:
            return declared
        build: Callable[..., list[int]] = self._tokenizer.build_inputs_with_special_tokens
        if target and TARGET in self.hooks:
            build = partial(in_target_mode, self._tokenizer, build)
        return probe_slots(build, pair, max(slot.type_id for slot in declared), self.cls.__name__)

    def layout(self, pair: bool, special: bool = True, target: bool = False) -> SpecialTokenLayout:
        if not self.hooks & {BUILD, TYPES}:
            return super().layout(pair, special, target)
        layout = SpecialTokenLayout(self.slots(pair, target))
        return layout if special else layout.bare()

    def inherited_layout(self, pair: bool) -> SpecialTokenLayout:
        return SpecialTokenLayout(self._built_slots(pair))

    def engine(self, target: bool = False, split_special: bool = False, prefix: bool | None = None) -> Runner:
        key = (target, split_special, prefix, self._lowercases)
        if key not in self._engines:
            self._engines[key] = self._engine(target, split_special, prefix)
        return self._engines[key]

    @property
    def _lowercases(self) -> bool:
        """Only an attribute counts, as in transformers: a key in the config of a class without one does nothing."""
        tokenizer = self._tokenizer
        attribute = "do_lower_case" in vars(tokenizer) or hasattr(self.cls, "do_lower_case")
        return (attribute or not self.reads_own_files) and bool(getattr(tokenizer, "do_lower_case", False))

    def current(self, target: bool = False) -> Pipeline:
        pipeline = super().current(target)
        lower = isinstance(pipeline.model, HookModel) and self._lowercases
        return pipeline._replace(normalizers=(stages.normalizer("Lowercase"),)) if lower else pipeline

    def engine_for(self, pipeline: Pipeline, prefix: bool | None = None) -> Runner:
        if not self.hooks & {*MODEL_HOOKS, PREPARE}:
            return super().engine_for(pipeline)
        return self._adapter.engine(pipeline, prefix, super().engine_for)

    def segment_tokens(self, text: str, first: bool = True) -> list[str]:
        if self.reads_own_files:
            raise lacks(self._tokenizer, "_tokenize")
        return super().segment_tokens(text, at_start.get())

    def tokens_below_override(self, text: Any) -> list[str] | None:
        return self._adapter.tokens_below_override(text) if "tokenize" in self.hooks else None

    def join(self, tokens: list[str], detokenizer: Detokenizer) -> str:
        if JOIN not in self.hooks:
            return super().join(tokens, detokenizer)
        return self.detokenizer_for("declared", self.declared).start(False)(tokens, True)

    def written_files(self) -> dict[str, bytes]:
        saver = next((name for name in ("save_resources", "save_vocabulary") if name in self.hooks), None)
        if saver is None:
            return {}
        # Many savers copy the files that were loaded. Where those are gone, we still have their content.
        gone = not all(os.path.exists(source.name) for source in self.state.files.values())
        save = getattr(self._tokenizer, saver)
        options = {"filename_prefix": None} if "filename_prefix" in inspect.signature(save).parameters else {}
        with tempfile.TemporaryDirectory() as folder:
            try:
                save(folder, **options)
            except FileNotFoundError:
                if gone:
                    return {}
                raise
            written = filter(Path.is_file, sorted(Path(folder).rglob("*")))
            return {str(path.relative_to(folder)): path.read_bytes() for path in written}
