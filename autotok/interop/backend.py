"""`backend_tokenizer` and `_tokenizer`: a `tokenizers.Tokenizer` whose edits reach the tokenizer or are errors."""

import importlib.util
import os
import sys
import weakref
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from threading import RLock
from typing import Any

from autotok.core.added import AddedTokens
from autotok.core.compiled import Compiled
from autotok.core.roles import Declared
from autotok.core.state import FORMAT_ROLE
from autotok.errors import AutotokError, InputError
from autotok.family.declaration import JSON_ROLE, FileKind
from autotok.files.source import Source
from autotok.formats.tokenizer_json import matchable_pins, read_tokenizer_json, write_tokenizer_json
from autotok.memo import once
from autotok.pipeline.patches import PATCHES
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import CUSTOM

_STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
_TRAINING = ("train", "train_from_iterator")
_MODEL_OPTIONS = (
    *("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix", "fuse_unk", "byte_fallback"),
    *("ignore_merges", "max_input_chars_per_word", "alpha", "nbest_size"),
)
_CHARACTER_MAP_PROBE = (
    "A\u00c9e\u0301 \ufb01\u2460\uff21\uff76\uff9e\u1112\u1161\u11ab\u2122\xa0\u200b\u200d\t\x01~\uff5e"
)
_INSTEAD = (
    "Edit `copy.deepcopy(tokenizer.backend_tokenizer)`, "
    "and pass that as `tokenizer_object` to autotok.PreTrainedTokenizerFast."
)

# By the id of their tokenizer, so that no pickle or copy of one holds them.
_BACKENDS: dict[int, "_NativeBackend"] = {}
MAYBE_EDITED: dict[int, "_NativeBackend"] = {}  # those whose stages must be compared at the tokenizer's next use


class NoBackendError(InputError, AttributeError):
    """Also an `AttributeError`, so that `hasattr` answers."""


def is_describable(tokenizer: Any) -> bool:
    """Whether a tokenizer.json can hold it. `isinstance` asks at any moment, so this runs no method of a subclass."""
    state = vars(tokenizer).get("_state")
    if state is None or isinstance(state.added, Declared) or tokenizer._hooks.names:
        return False
    with suppress(AutotokError):
        compiled = tokenizer._cache or tokenizer._compiled  # takes no edit, whose error would be lost here
        pipeline = compiled.declared
        in_python = pipeline.encodes_in_python or any(stage["type"] == CUSTOM for stage in pipeline.decoders)
        return not (in_python or compiled.family.target_recipe)
    return False


def backend_name(tokenizer: Any) -> str:
    """What transformers 5 calls the kind of a tokenizer. Its processors give assistant masks only for "tokenizers"."""
    return "tokenizers" if is_describable(tokenizer) else "python"


class BackendAttribute:
    """Gives way to an attribute of the instance, since a subclass may use the name for a thing of its own."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tokenizer: Any, owner: type | None = None) -> Any:
        if tokenizer is None:
            return self
        if self._name in vars(tokenizer):
            return vars(tokenizer)[self._name]
        if not is_describable(tokenizer):
            raise _not_describable(type(tokenizer))
        if not sys.modules.get("tokenizers") and not importlib.util.find_spec("tokenizers"):
            raise NoBackendError(f"{self._name} needs the tokenizers package. Install it with: pip install tokenizers")
        # Libraries pass this name to a `DecodeStream`, which takes only the real object. In tokenizers 1.x it takes
        # the result of `compile()`, which the view gives too.
        if self._name == "_tokenizer" and not hasattr((built := _current(tokenizer)).native, "compile"):
            return built.expose(tokenizer)
        return Backend(tokenizer)

    def __set__(self, tokenizer: Any, value: Any) -> None:
        if isinstance(value, Backend) or (hasattr(value, "to_str") and is_describable(tokenizer)):
            raise InputError(
                f"Assigning {self._name} cannot change the ids. "
                "Pass the object as `tokenizer_object` to autotok.PreTrainedTokenizerFast instead."
            )
        vars(tokenizer)[self._name] = value

    def __delete__(self, tokenizer: Any) -> None:
        vars(tokenizer).pop(self._name, None)


class Backend:
    """A live view of a tokenizer as a `tokenizers.Tokenizer`. A copy or a pickle of it is a plain one."""

    __slots__ = ("_owner",)
    _owner: Any

    def __init__(self, tokenizer: Any) -> None:
        object.__setattr__(self, "_owner", tokenizer)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        import tokenizers

        return tokenizers.Tokenizer

    def __getattr__(self, name: str) -> Any:
        if name in _TRAINING:
            _refuse_training()
        built = _current(self._owner)
        if name in (*_STAGES, "model"):
            return built.hand_out(self._owner, name)
        if callable(value := getattr(built.native, name)):  # a method that is kept must outlast the next edit
            return lambda *given, **named: getattr(_current(self._owner).native, name)(*given, **named)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        built = _current(self._owner)
        if name == "encode_special_tokens":
            built.native.encode_special_tokens = value
        elif name in _STAGES:
            built.apply(self._owner, {name: value})
        else:
            raise InputError(f"backend_tokenizer.{name} cannot be assigned. {_INSTEAD}")

    def add_tokens(self, tokens: list[Any]) -> int:
        return int(self._owner.add_tokens(tokens))

    def add_special_tokens(self, tokens: list[Any]) -> int:
        return int(self._owner.add_tokens(tokens, special_tokens=True))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _current(self._owner).native.__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(_current(self._owner).native)


class _NativeBackend:
    """Stages share their content with other objects. So after an edit of any, those handed out are compared."""

    def __init__(self) -> None:
        self.native: Any = None
        self._made_from: object = None
        self._stages: dict[str, object] = {}
        self._handed_out: dict[str, tuple[Any, object]] = {}
        self._exposed: dict[str, object] | None = None  # once others hold `native`: its parts as we last saw them
        self.edits = 0  # of any object of tokenizers
        self.unlock()

    def unlock(self) -> None:
        self._lock, self._is_comparing = RLock(), False

    def refresh(self, compiled: Compiled) -> None:
        """One thread builds the object, and the others wait for it."""
        with self._lock:
            self._refresh(compiled)

    def _refresh(self, compiled: Compiled) -> None:
        import tokenizers

        if (inputs := (compiled.current(), compiled.template())) == self._made_from:
            return
        if (described := compiled.described()) is None:
            raise _not_describable(compiled.cls)
        old, new = self.native, tokenizers.Tokenizer.from_str(write_tokenizer_json(described))
        # As in transformers, these three hold for the backend's own calls only.
        if getattr(old, "encode_special_tokens", False):
            new.encode_special_tokens = True
        if old and old.truncation:
            new.enable_truncation(**old.truncation)
        if old and old.padding:
            new.enable_padding(**old.padding)
        if self._exposed is not None:  # whoever holds it keeps the same object
            old.__setstate__(new.__getstate__())
            old.encode_special_tokens = new.encode_special_tokens
            new, self._exposed = old, _snapshots(old)
        stages = _stages_of(described)
        replaced = {name for name in stages if stages[name] != self._stages.get(name)}
        self._forget(replaced)
        self.native, self._made_from, self._stages = new, inputs, stages

    def expose(self, tokenizer: Any) -> Any:
        """The real object. Its own dict outranks its methods, and the rest is compared after an edit."""
        if self._exposed is None:
            owner = weakref.ref(tokenizer)
            vars(self.native).update(dict.fromkeys(_TRAINING, _refuse_training))
            vars(self.native).update(add_tokens=_adder(owner, False), add_special_tokens=_adder(owner, True))
            self._exposed = _snapshots(self.native)
            _wrap_setters()
        return self.native

    def hand_out(self, tokenizer: Any, name: str) -> Any:
        known = name != "model" and name in self._handed_out
        stage = self._handed_out[name][0] if known else getattr(self.native, name)
        return self._watch(tokenizer, name, stage)

    def take_edits(self, tokenizer: Any) -> None:
        """Other threads wait until the edits have taken effect."""
        with self._lock:
            if self._is_comparing:  # applying an edit uses the tokenizer
                return
            self._is_comparing, edits = True, self.edits
            try:
                self._compare(tokenizer)
            finally:
                self._is_comparing = False
            if edits == self.edits:
                MAYBE_EDITED.pop(id(tokenizer), None)

    def _compare(self, tokenizer: Any) -> None:
        edited = {name: stage for name, (stage, seen) in self._handed_out.items() if _snapshot(name, stage) != seen}
        if self._exposed is not None and (now := _snapshots(self.native)) != self._exposed:
            edited |= {name: getattr(self.native, name) for name in now if now[name] != self._exposed[name]}
            self._exposed = now
        if edited:
            self.apply(tokenizer, edited)

    def apply(self, tokenizer: Any, stages: dict[str, Any]) -> None:
        """If that is refused, the tokenizer stays as it was, and so does the backend."""
        self._forget(stages)
        self.refresh(compiled := tokenizer._compiled)
        self._made_from = None
        if "model" in stages:
            raise InputError(f"backend_tokenizer.model was edited, which autotok cannot follow. {_INSTEAD}")
        for name, stage in stages.items():
            setattr(self.native, name, stage)
        if self._exposed is not None:
            self._exposed = _snapshots(self.native)
        tokenizer._become(edited := _with_backend_as_json(compiled, self.native, ", ".join(stages)))
        self.refresh(edited)
        for name, stage in stages.items():
            self._watch(tokenizer, name, stage)

    def _watch(self, tokenizer: Any, name: str, stage: Any) -> Any:
        if stage is not None:
            self._handed_out = self._handed_out | {name: (stage, _snapshot(name, stage))}
            _wrap_setters()
        return stage

    def _forget(self, names: Collection[str]) -> None:
        self._handed_out = {name: entry for name, entry in self._handed_out.items() if name not in names}


def _current(tokenizer: Any) -> _NativeBackend:
    def new() -> _NativeBackend:
        weakref.finalize(tokenizer, _drop, id(tokenizer))
        return _NativeBackend()

    built = once(_BACKENDS, id(tokenizer), new)
    built.refresh(tokenizer._compiled)
    return built


def _drop(key: int) -> None:
    _BACKENDS.pop(key, None)
    MAYBE_EDITED.pop(key, None)


def _unlock_all() -> None:
    """A forked child lacks the threads that hold the locks."""
    for built in _BACKENDS.copy().values():
        built.unlock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_all)


@cache
def _wrap_setters() -> None:
    """Have the setters of tokenizers' classes tell us of their use, so that calls need not look for edits.

    Compiled code takes only the real objects, and their classes allow no subclass, so no proxy can do this.
    """
    import tokenizers as t

    kinds = t.normalizers.Normalizer, t.pre_tokenizers.PreTokenizer, t.processors.PostProcessor, t.decoders.Decoder
    for base in (*kinds, t.models.Model, t.Tokenizer):
        for cls in (base, *base.__subclasses__()):
            for name in ("__setattr__", "__setitem__", "__setstate__"):
                if name in vars(cls) or (cls is base and name == "__setattr__"):
                    setattr(cls, name, _reporting_edits(getattr(cls, name)))


def _reporting_edits(setter: Callable[..., None]) -> Callable[..., None]:
    def set_and_tell(*arguments: Any) -> None:
        setter(*arguments)
        for key, built in _BACKENDS.copy().items():
            built.edits += 1
            MAYBE_EDITED[key] = built

    return set_and_tell


def _with_backend_as_json(compiled: Compiled, native: Any, edited_stages: str) -> Compiled:
    """The tokenizer with the backend as its tokenizer.json, which has the settings' patches in it already."""
    try:
        source = Source("backend_tokenizer", native.to_str().encode())
    except Exception as error:  # tokenizers raises no narrower class for a stage that is written in Python
        cause = f"The new {edited_stages} cannot be written as JSON ({error})"
        raise InputError(f"{cause}. Put a step in Python into a subclass of the tokenizer instead.") from None
    state = compiled.numbered
    files = {role: file for role, file in state.files.items() if role != FORMAT_ROLE} | {JSON_ROLE: source}
    if compiled.family.deciding(files, False, compiled.cls.is_fast) is not FileKind.TOKENIZER_JSON:
        files = {JSON_ROLE: source}
    settings = {name: value for name, value in state.settings.items() if name not in (*PATCHES, "from_slow")}
    if pins := matchable_pins(compiled.described() or compiled.current()):
        settings["autotok_only_added"] = sorted({*pins, *(settings.get("autotok_only_added") or ())})
    wanted = read_tokenizer_json(source)
    added = AddedTokens.of(wanted.added_tokens)  # spelling out a SentencePiece model changes their rules
    edited = compiled.following(state.but(files=files, settings=settings, added=added, applied=(), format=None))
    if (described := edited.described()) is None or _stages_of(described) != _stages_of(wanted):
        raise InputError(f"{compiled.cls.__name__} has rules of its own that outrank a new {edited_stages}. {_INSTEAD}")
    edited.engine()
    return edited


def _stages_of(pipeline: Pipeline) -> dict[str, object]:
    ours = pipeline.normalizers, pipeline.pre_tokenizers, (pipeline.template, pipeline.trim_offsets), pipeline.decoders
    return dict(zip(_STAGES, ours, strict=True))


def _adder(owner: Callable[[], Any], special: bool) -> Callable[[list[Any]], int]:
    def add(tokens: list[Any]) -> int:
        if (tokenizer := owner()) is None:
            raise InputError(f"The tokenizer of this _tokenizer no longer exists. {_INSTEAD}")
        count = int(tokenizer.add_tokens(tokens, special_tokens=special))
        _current(tokenizer)
        return count

    return add


def _refuse_training(*_: Any, **__: Any) -> None:
    raise NoBackendError(f"backend_tokenizer cannot be trained in place. {_INSTEAD}")


def _snapshots(native: Any) -> dict[str, object]:
    parts = {name: _snapshot(name, getattr(native, name)) for name in (*_STAGES, "model")}
    return parts | {"model": (parts["model"], native.get_vocab_size(False))}


def _snapshot(name: str, stage: Any) -> object:
    if name == "model":
        return type(stage), [getattr(stage, option, None) for option in _MODEL_OPTIONS]
    # A character map cannot be edited, and to write it out takes as long as fifty short calls.
    if name == "normalizer" and type(stage).__name__ == "Precompiled":
        return stage.normalize_str(_CHARACTER_MAP_PROBE)
    if name == "normalizer" and hasattr(stage, "__getitem__") and hasattr(stage, "__len__"):
        return [_snapshot(name, stage[index]) for index in range(len(stage))]
    return None if stage is None else stage.__getstate__()


def _not_describable(cls: type) -> NoBackendError:
    cause = "it has steps that the tokenizers package cannot run"
    return NoBackendError(f"{cls.__name__} has no backend_tokenizer: {cause}. Use the tokenizer itself.")
