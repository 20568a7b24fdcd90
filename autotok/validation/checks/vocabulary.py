"""Tokens and their ids."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from autotok.core.roles import ADDITIONAL
from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.pipeline.bytes import ALPHABET, BYTE_TOKENS
from autotok.pipeline.model import is_unmatchable
from autotok.pipeline.ranks import RankModel
from autotok.pipeline.sentencepiece import MARKER, SentencePieceModel
from autotok.pipeline.stages import CUSTOM
from autotok.tokenizer.base import compiled_view
from autotok.validation.findings import Problem, Problems, Unavailable, check, shown, some
from autotok.validation.hard_texts import PROBES, common_prefix_length, first_difference, text_around
from autotok.validation.model_config import embedding_rows
from autotok.validation.subject import VOCAB_JSON, VOCAB_TXT, Listed, Subject

_IN_UTF8 = [byte for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
_SPARE_PIECE = re.compile(r"[<\[].*(unused|reserved).*[>\]]", re.IGNORECASE)
_MARKS_IN_TEXT = ("fill_token",)  # CodeLlama cuts the text at it before encoding, so it needs no id


@check("AT301", "error", fix="Give each token one id of its own, the same in every file.")
def id_collision(subject: Subject) -> Problems:
    """One id has two tokens, or one token has two ids.

    A token then decodes as another, or its id depends on the file that the loader reads. The vocabulary is compared
    with the added tokens of tokenizer.json, tokenizer_config.json and added_tokens.json, and those with each other.
    """
    for name, vocab in subject.vocabularies.items():
        if len(set(vocab.values())) < len(vocab):
            last = {id_: token for token, id_ in vocab.items()}
            pairs = [f"{shown(t)} and {shown(last[id_])} share {id_}" for t, id_ in vocab.items() if last[id_] != t]
            yield Problem(name, some(pairs), None if name == VOCAB_JSON else "model.vocab")
    clashes: dict[str, list[tuple[Listed, str]]] = {}
    for row, clash in _clashes(subject):
        clashes.setdefault(row.file, []).append((row, f"{shown(row.token)} is {row.id} here, but {clash}"))
    for name, rows in clashes.items():
        yield Problem(name, some([message for _, message in rows]), rows[0][0].field)


def _clashes(subject: Subject) -> Iterator[tuple[Listed, str]]:
    try:
        model, file = subject.pipeline.model, subject.file_of(subject.pipeline) or "the class's vocabulary"
    except Unavailable:
        model, file = None, ""
    by_id: dict[int, Listed] = {}
    by_token: dict[str, Listed] = {}
    for row in subject.listed:
        same_id, same_token = by_id.setdefault(row.id, row), by_token.setdefault(row.token, row)
        there = model.token_of(row.id) if model else None
        if there == row.token:
            continue
        if there is not None and not is_unmatchable(there) and not _is_meant(subject, row, there):
            yield row, f"that id is {shown(there)} in {file}"
        elif model and (other := model.id_of(row.token)) is not None:
            yield row, f"{other} in {file}"
        elif same_id.token != row.token:
            yield row, f"that id is {shown(same_id.token)} in {same_id.file}"
        elif same_token.id != row.id:
            yield row, f"{same_token.id} in {same_token.file}"


def _is_meant(subject: Subject, row: Listed, piece: str) -> bool:
    """Whether a token has the id of `piece` by design."""
    if not subject.pipeline.files:  # the class computes its vocabulary, as Dia's does with speakers among its bytes
        return str(subject.pipeline.added_tokens.get(row.id)) == row.token
    # A config may name a spare piece of a SentencePiece file, as InternLM2's does, unless tokenizer.json keeps it.
    if not isinstance(subject.pipeline.model, SentencePieceModel) or not _SPARE_PIECE.fullmatch(piece):
        return False
    return not subject.document or subject.json_pipeline.model.token_of(row.id) == row.token


@check("AT302", "warning", fix="Fill the gap with placeholder tokens, or number the tokens without one.")
def id_gap(subject: Subject) -> Problems:
    """Some ids below the largest have no token.

    autotok keeps the declared ids, but the tokenizers package renumbers added tokens over a gap.
    """
    compiled = compiled_view(subject.intact_tokenizer)
    model, file = subject.pipeline.model, subject.file_of(subject.pipeline)
    if file and not (isinstance(model, RankModel) and not subject.listed):
        start = 0 if model.size < model.end and file not in (VOCAB_JSON, VOCAB_TXT) else model.end
        inner = [id_ for id_ in range(start, model.end) if compiled.token_of(id_) is None]
        outer = sorted(id_ for id_ in {*compiled.added.tokens, *(row.id for row in subject.listed)} if id_ >= model.end)
        gaps = [
            (low + 1, high - 1) for low, high in zip([model.end - 1, *outer], outer, strict=False) if high > low + 1
        ]
        if inner or gaps:
            after = next((row for row in subject.listed if gaps and row.id == gaps[0][1] + 1), None)
            spelled = [*map(str, inner), *(str(low) if low == high else f"{low} to {high}" for low, high in gaps)]
            yield Problem(after.file if after else file, f"no token has id {some(spelled)}", after and after.field)


@check("AT303", "error", fix="Export all vocabulary files from one tokenizer, or remove the stale ones.")
def two_vocabularies(subject: Subject) -> Problems:
    """tokenizer.json and the vocabulary files of the class give a token different ids.

    The ids then depend on `use_fast` and on the loader. The comparison is made after the family's own id mapping.
    """
    if differing := _differing_ids(subject):
        file = subject.file_of(subject.class_pipeline)
        yield Problem(file, f"it disagrees with {subject.json_name}: {some(differing)}")


def _differing_ids(subject: Subject) -> list[str]:
    own, described = subject.class_pipeline.model, subject.json_pipeline.model
    if own.kind == CUSTOM or own.tokens == described.tokens[: own.end]:
        return []
    found = []
    for id_, token in enumerate(own.tokens):
        there = described.token_of(id_)
        if token is None or token == there or own.id_of(token) != id_:
            continue
        if (other := described.id_of(token)) is not None:
            found.append(f"{shown(token)} is {id_} here and {other} there")
        elif there is not None and not token.startswith(("<", "[")):  # reserved tokens are often renamed
            found.append(f"{id_} is {shown(token)} here and {shown(there)} there")
    return found


@check("AT304", "warning", fix="Export all vocabulary files from one tokenizer, or remove the stale ones.")
def two_segmentations(subject: Subject) -> Problems:
    """tokenizer.json and the vocabulary files of the class agree on the ids of tokens, but cut text differently.

    Their merges, scores or normalization differ, so the ids depend on `use_fast` and on the loader.
    """
    own, described = subject.class_pipeline, subject.json_pipeline
    if own.encodes_in_python or _differing_ids(subject):
        return
    file, texts = subject.file_of(own), list(PROBES)
    if not isinstance(own.model, SentencePieceModel):  # stages that differ are AT401's subject
        if own.model.kind == described.model.kind == "BPE" and not isinstance(own.model, RankModel):
            merges = [list(map(tuple, pipeline.model.stage["merges"])) for pipeline in (own, described)]
            if merges[0] == merges[1]:
                return
            at, file = common_prefix_length(*merges), subject.own_names.get("merges_file", file)
            ids = [described.model.id_of(left + right) for part in merges for left, right in part[at : at + 200]]
            texts += map(text_around, map(Detokenizer(described).token_bytes, filter(None, ids)))
        own = described._replace(model=own.model)
    if difference := first_difference(own, described, texts):
        yield Problem(file, f"it cuts text otherwise than {subject.json_name}: {difference}")


@check("AT305", "warning", fix="Give each line or key a token of its own, and number the ids without a hole.")
def repeated_line_or_hole(subject: Subject) -> Problems:
    """vocab.txt repeats a token, or vocab.json skips an id.

    The number of tokens is then below the largest id, and loaders that number a new token by it reuse an id.
    """
    files = subject.files
    if VOCAB_TXT in subject.own_names.values() and files.text(VOCAB_TXT) and (source := files.source(VOCAB_TXT)):
        first: dict[str, int] = {}
        again = [(at, line) for at, line in enumerate(source.lines(), 1) if first.setdefault(line, at) != at]
        if again:
            spelled = [f"{shown(line)} is on lines {first[line]} and {at}" for at, line in again]
            yield Problem(VOCAB_TXT, some(spelled), line=again[0][0])
    if vocab := subject.vocabularies.get(VOCAB_JSON):
        taken = {*vocab.values(), *(row.id for row in subject.listed)}
        if holes := [str(id_) for id_ in range(max(vocab.values())) if id_ not in taken]:
            keys = Counter(key for key, _ in json.loads(files.text(VOCAB_JSON) or "{}", object_pairs_hook=list))
            repeated = [shown(key) for key, count in keys.items() if count > 1]
            cause = f" ({some(repeated)} is listed twice)" if repeated else ""
            yield Problem(VOCAB_JSON, f"no token has id {some(holes)}{cause}")


@check("AT306", "warning", fix="Add the missing tokens and resize the embedding, or keep such text from the model.")
def missing_byte(subject: Subject) -> Problems:
    """A byte that UTF-8 can produce has no token in a byte-level or byte-fallback vocabulary.

    Characters that hold it vanish or become the unknown token. 0xC0, 0xC1 and 0xF5 to 0xFF never occur in UTF-8.
    """
    pipeline = subject.pipeline
    model = pipeline.model
    facts = model.facts if isinstance(model, SentencePieceModel) else model.options
    if pipeline.byte_level:
        missing = [byte for byte in _IN_UTF8 if model.id_of(ALPHABET[byte]) is None]
    elif facts.get("byte_fallback"):
        missing = [byte for byte in _IN_UTF8 if model.id_of(BYTE_TOKENS[byte]) is None]
        missing = [byte for byte in missing if byte > 0x7F or model.id_of(chr(byte).replace(" ", MARKER)) is None]
    else:
        return
    if missing:
        spelled = some([f"0x{byte:02X}" for byte in missing])
        yield Problem(subject.file_of(pipeline), f"text loses the bytes that have no token: {spelled}")


@check(
    "AT307", "error", fix="Name a token of the vocabulary, or add this one with an id that the model was trained on."
)
def special_token_without_id(subject: Subject) -> Problems:
    """A declared special token is in no vocabulary and in no table of added tokens.

    Loaders give it the next free id, whose embedding is untrained or does not exist.
    """
    for pipeline in subject.pipelines:
        unknown = pipeline.model.options.get("unk_token")
        if subject.file_of(pipeline) == subject.json_name and unknown and pipeline.model.id_of(unknown) is None:
            yield Problem(subject.json_name, f"{shown(unknown)} is not in the vocabulary", "model.unk_token")
    if not isinstance(subject.pipeline.model, RankModel):
        for role, token in _without_id(subject, subject.declared_roles.items()):
            if role not in _MARKS_IN_TEXT:
                file, field = subject.place_of(role)
                yield Problem(file, f"the {role} {shown(token)} is in no vocabulary or table of added tokens", field)


@check("AT308", "warning", fix="List the token with its id in `added_tokens_decoder`, or set its role to null.")
def implicit_special_id(subject: Subject) -> Problems:
    """A special token gets its id only from the order in which it is loaded.

    This is AT307 for tokens whose case is less clear: a default of the class that the vocabulary lacks, an additional
    special token, and the tokens beside a rank file. A default is left alone if the model has a row for it.
    """
    compiled = compiled_view(subject.intact_tokenizer)
    rows = embedding_rows(subject.model_config)
    declared = {} if isinstance(subject.pipeline.model, RankModel) else subject.declared_roles
    roles = [(role, token) for role, token in compiled.state.roles.items() if token not in declared.values()]
    supplied = set(compiled.family.additional_special_tokens(compiled.settings))
    additional = [(ADDITIONAL, token) for token in compiled.state.additional if token not in supplied]
    spelled: dict[tuple[str, str | None], dict[str, None]] = {}
    for role, token in _without_id(subject, roles + additional):
        id_, place = compiled.id_of(token) or 0, subject.place_of(role)
        if place[1] or not rows or id_ >= rows.value:
            default = "" if role in subject.settings else f"the class's default {role} "
            spelled.setdefault(place, {})[f"{default}{shown(token)} gets {id_}"] = None
    for (file, field), tokens in spelled.items():
        yield Problem(file, f"no file gives these an id, so {some(list(tokens))}", field)


def _without_id(subject: Subject, roles: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    tokenizer, pipeline = subject.intact_tokenizer, subject.pipeline
    if not pipeline.files or (subject.files.has(subject.json_name) and not subject.document):
        return []
    listed = {*(row.token for row in subject.listed), *map(str, pipeline.added_tokens.values())}
    special = set(tokenizer.all_special_tokens)
    return [(r, t) for r, t in roles if t in special and t not in listed and pipeline.model.id_of(t) is None]
