"""Reads and writes tokenizer.json."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from autotok import cache
from autotok.errors import FormatError
from autotok.files.source import Source
from autotok.formats.merge_blocks import parse_document
from autotok.formats.model_json import check_text, read_model
from autotok.formats.stages_json import checked_fields, read_stages, read_template
from autotok.formats.version2 import as_version1
from autotok.pipeline.model import Model, is_reserved, is_unmatchable, unmatchable
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import FIELDS, Stage, joined
from autotok.tokens import MAX_TOKEN_ID, AddedToken

_FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "special"), False)


def read_tokenizer_json(source: Source) -> Pipeline:
    document = functools.cache(lambda: parse_document(source))

    def checked_model() -> Stage:
        stage = read_model(document().get("model"), source.name)
        document.cache_clear()  # its merges alone can take 150 MB
        return stage

    model = Model(checked_model, source.digest)

    def all_but_the_model() -> dict[str, Any]:
        given = {kind: document().get(kind) for kind in (*FIELDS, "piece_normalizer", "added_tokens")}
        source.check_depth(given)
        check_text(json.dumps(given, ensure_ascii=False), source.name)
        stages = {
            kind: read_stages(kind, value, source.name) for kind, value in as_version1(document(), source.name).items()
        }
        saved = _saved_for_calls(document())
        return stages | saved | {"added_tokens": _added_tokens(given, model, source.name)}

    head = cache.remember_json("stages", source.digest, all_but_the_model)
    _ = model.summary  # a damaged model fails now, not at the first text
    trimming = next((stage for stage in head["post_processor"] if stage.get("trim_offsets")), None)
    return Pipeline(
        model,
        normalizers=tuple(head["normalizer"]),
        pre_tokenizers=tuple(head["pre_tokenizer"]),
        decoders=tuple(head["decoder"]),
        template=read_template(head["post_processor"], source.name),
        added_tokens={token_id: AddedToken(*fields) for token_id, *fields in head["added_tokens"]},
        special_tokens=head["special_tokens"],
        call_defaults=head["call_defaults"],
        trim_offsets=trimming is not None,
        keep_prefix_offset=bool(trimming and trimming["add_prefix_space"]),
        files=(source.name,),
    )


def _saved_for_calls(document: dict[str, Any]) -> dict[str, Any]:
    """The sides and the pad token of a file that was saved with truncation or padding on. Each call asks for those."""
    cutting, padding = (
        part if isinstance(part := document.get(key), dict) else {} for key in ("truncation", "padding")
    )
    sides = {"truncation_side": cutting.get("direction"), "padding_side": padding.get("direction")}
    defaults: dict[str, Any] = {name: side.lower() for name, side in sides.items() if side in ("Left", "Right")}
    if type(type_id := padding.get("pad_type_id")) is int and type_id:
        defaults["pad_token_type_id"] = type_id
    token = padding.get("pad_token")
    return {"call_defaults": defaults, "special_tokens": {"pad_token": token} if isinstance(token, str) else {}}


def _added_tokens(given: dict[str, Any], model: Model, file: str) -> list[list[Any]]:
    """As in tokenizers, a token keeps the id that it has already, and never takes that of another."""
    rows = []
    ids: dict[str, int] = {}
    taken: set[int] = set()
    next_free = model.end
    entries = checked_fields("the file", {"added_tokens": []}, given, file)["added_tokens"]
    for index, entry in enumerate(entries):
        entry = entry if isinstance(entry, dict) else {}
        wanted = {"id": int, "content": str, **_FLAGS, "normalized": not entry.get("special")}
        declared, content, *flags = checked_fields(f"added_tokens.{index}", wanted, entry, file).values()
        if declared > MAX_TOKEN_ID:
            cause = f"the added token {content!r:.40} has an id above the limit of {MAX_TOKEN_ID:,}"
            raise FormatError(file, cause, "Correct its id.")
        if not content:
            continue
        token_id = ids[content] if content in ids else model.id_of(content, declared)
        if token_id is None:
            there = model.token_of(declared)
            is_free = declared not in taken and (there is None or is_unmatchable(there))
            token_id = declared if is_free else next_free
        ids[content], next_free = token_id, max(next_free, token_id + 1)
        taken.add(token_id)
        rows.append([token_id, content, *flags])
    return rows


def write_tokenizer_json(pipeline: Pipeline, *, encoder_only: bool = False) -> str:
    """The text of a standard pipeline. `encoder_only` leaves out the template and the decoders."""
    added = dict(sorted(pipeline.added_tokens.items()))
    processors: list[Stage] = []
    if not encoder_only:
        if pipeline.trim_offsets:
            trimming = {"add_prefix_space": pipeline.keep_prefix_offset, "trim_offsets": True, "use_regex": True}
            processors.append({"type": "ByteLevel"} | trimming)
        if pipeline.template:
            processors.append(
                pipeline.template.to_stage(lambda id_: str(added.get(id_) or pipeline.model.token_of(id_)))
            )
    head = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": token_id} | token.__getstate__() for token_id, token in added.items()],
        "normalizer": joined("normalizer", pipeline.normalizers),
        "pre_tokenizer": joined("pre_tokenizer", pipeline.pre_tokenizers),
        "post_processor": joined("post_processor", tuple(processors)),
        "decoder": None if encoder_only else joined("decoder", pipeline.decoders),
    }
    opening = json.dumps(head, ensure_ascii=False, indent=2).removesuffix("\n}")
    return f'{opening},\n  "model": {_pinning(pipeline.model, added, encoder_only).serialized()}\n}}\n'


def matchable_pins(pipeline: Pipeline) -> list[str]:
    """The added tokens that writing puts into the model, which could then give them where their rules do not."""
    model, added = pipeline.model, pipeline.added_tokens
    if model.kind == "BPE" and not model.options["ignore_merges"]:
        return []
    strict = {id_ for id_, token in added.items() if token.single_word or not (token.normalized or token.special)}
    return [name for id_, name in _pinned(model, added).items() if id_ in strict] if strict else []


def displaced_pieces(pipeline: Pipeline) -> list[str]:
    """The ordinary pieces of a Unigram model whose ids added tokens have taken. Its file has one piece for an id."""
    model = pipeline.model
    if model.kind != "Unigram":
        return []
    pieces = (model.token_of(token_id) for token_id in _pinned(model, pipeline.added_tokens))
    return [piece for piece in pieces if piece and not is_reserved(piece)]


def _pinned(model: Model, added: Mapping[int, AddedToken]) -> dict[int, str]:
    """tokenizers renumbers added tokens from the vocabulary's size on, unless the vocabulary holds them too."""
    outside = {id_: token.content for id_, token in sorted(added.items()) if model.token_of(id_) != token.content}
    in_order = list(outside) == list(range(model.size, model.size + len(outside))) and model.size == model.end
    return {} if in_order else outside


def _pinning(model: Model, added: Mapping[int, AddedToken], keeps_reserved: bool) -> Model:
    outside = _pinned(model, added)
    if not outside:
        return model
    vocab = model.stage["vocab"]
    if model.kind == "Unigram":
        lowest = min(score for _, score in vocab)
        vocab = vocab + [[unmatchable(id_), lowest] for id_ in range(model.end, max(outside) + 1)]
        vocab = [[outside.get(id_, token), score] for id_, (token, score) in enumerate(vocab)]
    else:
        needed = {part for left, right in model.stage.get("merges", ()) for part in (left, right, left + right)}
        # A token whose id an added one has taken stays, as the model still gives it. A reserved one is only renamed.
        renamed = {token for token in map(model.token_of, outside) if token and is_reserved(token)} - needed
        vocab = {token: id_ for token, id_ in vocab.items() if keeps_reserved or token not in renamed}
        vocab |= {token: id_ for id_, token in outside.items()}
    return Model(lambda: model.stage | {"vocab": vocab})
