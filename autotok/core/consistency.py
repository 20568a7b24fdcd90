"""Refuses files that each load, but that leave the ids in doubt. `validate` reports the same as findings."""

import os

from autotok import cache
from autotok.core.compiled import Compiled
from autotok.errors import ConfigError, FileError, FormatError
from autotok.family.declaration import JSON_ROLE, TO_FOLLOW_JSON
from autotok.files.source import Source
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.pipeline.model import is_reserved
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel

_MAX_RENAMED = 16  # a conversion may respell a few pieces, as InternLM2's does with the null character


def check_files(compiled: Compiled, class_is_guessed: bool) -> None:
    if compiled.cls._hooks.reads_own_files:
        return
    pipeline = compiled.declared
    if has_guessed_pattern(pipeline, class_is_guessed):
        cause = "a rank file holds no split pattern, and nothing tells that of this one"
        fix = "Pass the pattern that the model was trained with as pat_str, or its family as tokenizer_type."
        raise ConfigError(pipeline.files[0], cause, fix)
    _check_template(compiled)
    _check_one_vocabulary(compiled)


def has_guessed_pattern(pipeline: Pipeline, class_is_guessed: bool) -> bool:
    return pipeline.pattern_source == "guess" or (pipeline.pattern_source == "family" and class_is_guessed)


def _check_template(compiled: Compiled) -> None:
    """Pruning a vocabulary leaves the old ids in the post-processor."""
    pipeline = compiled.declared
    if pipeline.template is None or not pipeline.files:
        return
    past = {slot.token_id for slots in pipeline.template for slot in slots if slot.token_id >= compiled.size}
    if not past:
        return
    in_use = {slot.token_id for slots in compiled.declared_template() for slot in slots if slot.text is None}
    if past & in_use:  # a role, or the class, may have replaced it
        cause = f"its post_processor adds the id {min(past & in_use)}, but the largest id is {compiled.size - 1}"
        raise FormatError(pipeline.files[0], cause, "Write the vocabulary's ids into the post_processor.")


def _check_one_vocabulary(compiled: Compiled) -> None:
    """Pruning or extending tokenizer.json leaves the old SentencePiece file, which the slow class would follow."""
    pipeline, beside = compiled.declared, compiled.state.files.get(JSON_ROLE)
    model = pipeline.model
    if not isinstance(model, SentencePieceModel) or model.layout.vocab is not None:
        return
    if beside is None or compiled.settings.get("from_slow"):
        return
    key = f"{model.standard.key}-{beside.digest}"
    if difference := cache.remember_json("vocabularies", key, lambda: _difference(model, beside)):
        cause = f"it and {os.path.basename(beside.name)} hold different vocabularies: {difference}"
        raise FormatError(pipeline.files[0], cause, f"{TO_FOLLOW_JSON} To go by this file, pass from_slow=True.")


def _difference(own: SentencePieceModel, source: Source) -> str | None:
    """Only ordinary pieces count: the two files list reserved and added tokens in ways of their own."""
    try:
        described = read_tokenizer_json(source)
    except FileError:  # it is no vocabulary then, and decides nothing
        return None
    other, added = described.model, described.added_tokens
    if own.tokens == other.tokens:
        return None
    renamed, around_pieces = [], {*own.layout.head, *own.layout.tail}
    for token_id, token in enumerate(own.tokens):
        there = other.token_of(token_id)
        if token is None or token == there or is_reserved(token) or token in around_pieces:
            continue
        if (other_id := other.id_of(token)) is not None:
            return f"{token!r:.40} has the id {token_id} here and {other_id} there"
        if there is None:
            return f"{token!r:.40} has the id {token_id} here and none there"
        renamed.append(f"the id {token_id} is {token!r:.40} here and {there!r:.40} there")
    if len(renamed) > _MAX_RENAMED:
        return renamed[0]
    for token_id in range(own.end, other.end):
        if (there := other.token_of(token_id)) and token_id not in added and not is_reserved(there):
            return f"{there!r:.40} has no id here and {token_id} there"
    return None
