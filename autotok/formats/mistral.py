"""Reads Mistral's own files, tekken.json and tokenizer.model.v*, with the ids that mistral-common gives."""

import binascii
import re
from collections.abc import Collection, Mapping
from typing import Any

from autotok import cache
from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT, Source
from autotok.formats.format import Format
from autotok.formats.model_json import check_text
from autotok.formats.rank_file import byte_level_splits, in_json_dialect
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.formats.stages_json import checked_fields
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.ranks import RankModel
from autotok.pipeline.template import SpecialTokenTemplate
from autotok.tokens import AddedToken

MAX_SPECIAL_TOKENS = 2**16

_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
_TEXT_STAYS_TEXT = {"split_special_tokens": True}  # mistral-common never takes a control token from a text
_CONFIG = {"pattern": str, "default_vocab_size": int, "default_num_special_tokens": int, "version": str}
# Files up to version 7 need not list their special tokens.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_SPECIAL_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]"),
    *("[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"),
    *("[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)


def read_tekken(source: Source, settings: Mapping[str, Any]) -> Pipeline:
    """A TikToken rank table whose ids start after those of the special tokens."""
    content = _tekken(source)
    special, tokens = content["special"], content["tokens"]
    ranks = {token.encode("latin-1"): token_id for token_id, token in enumerate(tokens, len(special))}
    pipeline = Pipeline(
        RankModel(ranks, source.digest),
        pre_tokenizers=byte_level_splits(in_json_dialect(content["pattern"])),
        decoders=(stages.decoder("ByteLevel"),),
        added_tokens={token_id: AddedToken(name, special=True) for token_id, name in enumerate(special)},
        files=(source.name,),
        reason=f"Mistral's Tekken file, version {content['version']}",
    )
    return _with_bos(pipeline)


def tekken_settings(source: Source) -> dict[str, Any]:
    """The roles of the special tokens, and the chat format."""

    def find() -> dict[str, Any]:
        content = _tekken(source)
        chat = {key: content[key] for key in ("version", "model_settings_builder") if content[key]}
        return _roles(content["special"]) | _TEXT_STAYS_TEXT | _chat_format(chat)

    return dict(cache.remember_json("tekken-settings", source.digest, find))


def read_versioned_model(source: Source, settings: Mapping[str, Any]) -> Pipeline:
    """mistral-common encodes each text between control tokens by itself, so each starts with a word marker."""
    pipeline = read_sentencepiece(source, legacy=settings.get("legacy") is not False)
    return _with_bos(pipeline._replace(reason="Mistral's SentencePiece model"))


def versioned_model_settings(source: Source) -> dict[str, Any]:
    """The roles of the control tokens, and the chat format. Only the file's name tells its version."""

    def find() -> dict[str, str]:
        return _roles([token.content for token in read_sentencepiece(source).added_tokens.values()])

    roles: dict[str, Any] = cache.remember_json("mistral-roles", source.digest, find)
    version = re.search(r"\.model\.(v\d+)(?:m\d+)?$", source.name)
    return roles | _TEXT_STAYS_TEXT | (_chat_format({"version": version[1]}) if version else {})


def _chat_format(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"chat_format": "mistral", "chat_format_settings": dict(settings)}


def _with_bos(pipeline: Pipeline) -> Pipeline:
    ids = {token.content: token_id for token_id, token in pipeline.added_tokens.items()}
    return pipeline._replace(template=SpecialTokenTemplate.parse("<s> A", "<s> A <s>:1 B:1", ids.get))


def _roles(special: Collection[str]) -> dict[str, str]:
    return {role: name for role, name in _ROLES.items() if name in special}


def _tekken(source: Source) -> dict[str, Any]:
    return dict(cache.remember_json("tekken", source.digest, lambda: _parse_tekken(source)))


def _parse_tekken(source: Source) -> dict[str, Any]:
    """The checked content, with each token's bytes spelled in Latin-1."""
    given = source.json()
    parts = checked_fields("the file", {"config": dict, "vocab": list, "special_tokens": []}, given, source.name)
    pattern, size, special_count, version = checked_fields("config", _CONFIG, parts["config"], source.name).values()
    if special_count > MAX_SPECIAL_TOKENS:
        raise _damaged(source, f"it has {special_count:,} special tokens, above the limit of {MAX_SPECIAL_TOKENS:,}")
    if not 256 <= size - special_count <= len(parts["vocab"]):
        cause = f"its vocab has {len(parts['vocab']):,} tokens, but its config asks for {size - special_count:,}"
        raise _damaged(source, cause)
    if given.get("special_tokens") is not None:
        special = _ranked(source, "special_tokens", parts["special_tokens"], "token_str")
    elif version in _EARLY_VERSIONS:
        special = list(_EARLY_SPECIAL_TOKENS)
    else:
        raise _damaged(source, f"a file of version {version!r:.20} must list its special_tokens")
    special += [f"<SPECIAL_{token_id}>" for token_id in range(len(special), special_count)]
    if len(special) > special_count or len(set(special)) < len(special):
        raise _damaged(source, f"its special tokens are not {special_count:,} different ones")
    check_text("".join([pattern, version, *special]), source.name)
    encoded = _ranked(source, "vocab", parts["vocab"][: size - special_count], "token_bytes")
    try:
        tokens = [binascii.a2b_base64(token, strict_mode=True).decode("latin-1") for token in encoded]
    except ValueError as error:
        raise _damaged(source, f"a token_bytes of its vocab is not base64 ({error})") from None
    if len(set(tokens)) < len(tokens) or tokens[:256] != list(map(chr, range(256))):
        raise _damaged(source, "its vocab repeats a token, or does not start with the 256 bytes")
    content = {"pattern": pattern, "version": version, "special": special, "tokens": tokens}
    return content | {"model_settings_builder": given.get("model_settings_builder")}


def _ranked(source: Source, name: str, entries: list[Any], field: str) -> list[str]:
    """One field of each entry of a list that is in the order of its ranks."""
    for rank, entry in enumerate(entries):
        if not (
            isinstance(entry, dict) and entry.get("rank") == rank and entry.get(field) and type(entry[field]) is str
        ):
            raise _damaged(source, f"{name}.{rank}: expected the rank {rank} and a {field}, found {entry!r:.80}")
    return [entry[field] for entry in entries]


def _damaged(source: Source, cause: str) -> FormatError:
    return FormatError(source.name, cause, REPLACE_IT)


TEKKEN = Format(("*tekken*.json",), read_tekken, tekken_settings)
VERSIONED_MODEL = Format(("*.model.v[0-9]*",), read_versioned_model, versioned_model_settings)
