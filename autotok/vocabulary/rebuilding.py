"""Makes a tokenizer that has another vocabulary, and is otherwise like the old one."""

import copy
from collections.abc import Mapping
from typing import Any

from autotok.config.settings import STOP_IDS
from autotok.core.added import AddedTokens
from autotok.errors import InputError
from autotok.family.declaration import JSON_ROLE
from autotok.files.source import Source
from autotok.formats.tokenizer_json import matchable_pins, write_tokenizer_json
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.pipeline.template import Slot, SpecialTokenTemplate
from autotok.tokens import AddedToken

NEW_FILE = "the new vocabulary"  # what errors call a file that has not been saved yet
_ONLY_ADDED = "autotok_only_added"


def reserved_ids(tokenizer: Any, pipeline: Pipeline) -> set[int]:
    """The tokens that stay whatever the corpus holds.

    Of the added tokens, only those can go that came with the model's own vocabulary, as Gemma's `<unused0>` did.
    """
    compiled, model = tokenizer._compiled, pipeline.model
    chat = f"{tokenizer.chat_template}{tokenizer.response_template}{tokenizer.chat_control_tokens}"
    ids = {slot.token_id for slots in pipeline.template or () for slot in slots if slot.text is None}
    ids.update(compiled.state.settings.get(STOP_IDS) or ())
    for token_id, token in pipeline.added_tokens.items():
        is_marker = not token.content.isspace() and token.content in chat
        if token.special or token.single_word or is_marker or model.token_of(token_id) != token.content:
            ids.add(token_id)
    if isinstance(own := compiled.pipeline.model, SentencePieceModel):  # such as ChatGLM's roles, which no text gives
        ids.update(found for name in own.layout.tail if (found := model.id_of(name)) is not None)
    if (unknown := model.unknown_id) is not None:
        ids.add(unknown)
    return {token_id for token_id in ids if compiled.token_of(token_id) is not None}


def with_model(
    tokenizer: Any, old: Pipeline, model: Model, added: Mapping[int, AddedToken], new_ids: Mapping[int, int]
) -> Any:
    """A tokenizer whose only vocabulary file is a tokenizer.json. `new_ids` has at least the `reserved_ids`."""

    def moved(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
        return tuple(s._replace(token_id=new_ids[s.token_id]) if s.text is None else s for s in slots)

    compiled = tokenizer._compiled
    template = old.template and SpecialTokenTemplate(*map(moved, old.template))
    pipeline = old._replace(model=model, added_tokens=added, template=template)
    files = {role: file for role, file in compiled.state.files.items() if role in compiled.family.optional_files}
    files.pop("merges_file", None)  # optional for some, but part of the old vocabulary
    files[JSON_ROLE] = Source(NEW_FILE, write_tokenizer_json(pipeline).encode())
    pins = {*matchable_pins(pipeline), *compiled.state.settings.get(_ONLY_ADDED, ())}
    pins &= {token.content for token in added.values()}
    return with_files(tokenizer, files, model, added, new_ids, {_ONLY_ADDED: sorted(pins)} if pins else {})


def with_files(
    tokenizer: Any,
    files: Mapping[str, Source],
    model: Model,
    added: Mapping[int, AddedToken],
    new_ids: Mapping[int, int],
    more_settings: Mapping[str, Any] = {},
) -> Any:
    """A tokenizer of the same class over `files`, from which it must read the ids of `model`."""
    compiled = tokenizer._compiled
    state = compiled.state
    settings = {name: value for name, value in state.settings.items() if name not in ("from_slow", _ONLY_ADDED)}
    if stop_ids := [new_ids[old] for old in settings.pop(STOP_IDS, None) or () if old in new_ids]:
        settings[STOP_IDS] = stop_ids
    tokenizer = copy.copy(tokenizer)
    tokenizer.name_or_path = ""  # other libraries would load the old vocabulary from there
    tokenizer._cache = None  # it holds the old tables
    tokenizer._state = state.but(
        files=files, format=None, added=AddedTokens.of(added), settings=copy.deepcopy(settings) | dict(more_settings)
    )
    if not model.ids.items() <= tokenizer._compiled.pipeline.model.ids.items():
        raise InputError(
            f"{compiled.where}: {compiled.cls.__name__} numbers its tokens in a way of its own, which does not fit a "
            "changed vocabulary. Save it, and load its tokenizer.json with PreTrainedTokenizerFast."
        )
    return tokenizer
