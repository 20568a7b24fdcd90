"""Reads the tokenizer in a GGUF file, with the ids that llama.cpp gives."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from autotok import cache
from autotok.config.settings import STOP_IDS
from autotok.errors import FormatError, InputError
from autotok.files.source import Source
from autotok.formats.format import Format
from autotok.formats.gguf import bpe, pieces, special_tokens
from autotok.formats.gguf.container import extract
from autotok.formats.gguf.metadata import ROLE_KEYS, Metadata
from autotok.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import SpecialTokenTemplate
from autotok.tokens import AddedToken

PRE_TOKENIZER = "gguf_pre_tokenizer"  # a setting, which `read_settings` leaves empty where the caller must give it

Facts = dict[str, Any]  # all that we need of a file but its large tables, as JSON for the cache


class _Kind(NamedTuple):
    name: str
    describe: Callable[[Metadata], Facts]  # its "roles" are llama.cpp's default ids
    build: Callable[[Metadata, Facts], Pipeline]


# By the value of tokenizer.ggml.model
_KINDS = {
    "llama": _Kind("SentencePiece", pieces.describe_sentencepiece, pieces.build_sentencepiece),
    "t5": _Kind("Unigram", pieces.describe_unigram, pieces.build_unigram),
    "bert": _Kind("WordPiece", pieces.describe_wordpiece, pieces.build_wordpiece),
    **dict.fromkeys(("gpt2", "gemma4", "whitespace"), _Kind("BPE", bpe.describe, bpe.build)),
}


def read(source: Source, settings: Mapping[str, Any]) -> Pipeline:
    """The pipeline of a GGUF file, or of what `extract` took from one."""
    metadata = Metadata(source, _chosen_pre_tokenizer(source, settings))
    facts = _facts(metadata)
    kind = _KINDS[facts["model"]]
    pipeline = kind.build(metadata, facts)
    _ = pipeline.model.summary  # damaged tables fail now, not at the first text
    named = f" and the pre-tokenizer {facts['pre']}" if facts.get("pre") else ""
    return pipeline._replace(
        template=SpecialTokenTemplate.parse(facts["single"], facts["pair"], facts["roles"].get),
        added_tokens={token_id: AddedToken(*fields) for token_id, *fields in facts["added"]},
        files=(source.name,),
        reason=f"a GGUF file with a {kind.name} vocabulary{named}",
    )


def read_settings(source: Source) -> dict[str, Any]:
    """The roles, the chat templates and the context length, and the ids that end generation."""
    return dict(_facts(Metadata(source))["settings"])


def _chosen_pre_tokenizer(source: Source, settings: Mapping[str, Any]) -> str | None:
    name = settings.get(PRE_TOKENIZER)
    if name == "":
        fix = (
            f'Convert the model again, or name it as in llama.cpp, such as {PRE_TOKENIZER}="gpt-2". '
            'With "default", the ids are those that llama.cpp gives for this file.'
        )
        raise FormatError(source.name, "this old file names no pre-tokenizer, and the ids depend on it", fix)
    if name is not None and not (isinstance(name, str) and name in PRE_TOKENIZERS):
        raise InputError(f"{PRE_TOKENIZER} must be one of {', '.join(sorted(PRE_TOKENIZERS))}; not {name!r:.60}.")
    return name


def _facts(metadata: Metadata) -> Facts:
    def describe() -> Facts:
        facts: Facts = {"model": metadata.get("model", "")}
        facts |= _kind(metadata).describe(metadata)
        added = special_tokens.added_tokens(metadata)
        defaults = {role: token_id for role, token_id in facts["roles"].items() if token_id < len(metadata.tokens)}
        facts["roles"] = defaults | {role: i for role in ROLE_KEYS if (i := metadata.role_id(role)) is not None}
        facts["added"] = [[token_id, *token.__getstate__().values()] for token_id, token in added.items()]
        return facts | _templates(metadata, facts) | {"settings": _settings(metadata, facts, added)}

    return dict(cache.remember_json("gguf", metadata.digest, describe))


def _kind(metadata: Metadata) -> _Kind:
    model = metadata.get("model", "")
    if model in ("", "none", "no_vocab"):
        fix = "Give the model's main file: the first part if it is split, and not its mmproj or an adapter."
        raise FormatError(metadata.file, "this GGUF file holds no tokenizer", fix)
    if model not in _KINDS:
        raise metadata.unsupported(f"the vocabulary type {model!r:.60} (tokenizer.ggml.model)")
    return _KINDS[model]


def _templates(metadata: Metadata, facts: Facts) -> dict[str, str]:
    """Where the special tokens go. A pair is laid out as llama.cpp does for a reranker, or else as two texts."""
    if facts["model"] == "bert":
        single, pair = "bos A sep", "bos A sep B:1 sep:1"
    else:
        bos, eos = "bos" * facts["add_bos"], "eos" * facts["add_eos"]
        single = f"{bos} A {eos}"
        with_sep = facts.get("add_sep") or metadata.get("add_sep_token", False)
        pair = f"{single} sep B {eos}" if with_sep else f"{single} {bos}:1 B:1 {eos}:1"
    for role in set(single.split()) - {"A"} - facts["roles"].keys():
        raise metadata.damaged(f"it asks for a {role} token in every text, but names none")
    return {"single": single, "pair": pair}


def _settings(metadata: Metadata, facts: Facts, added: Mapping[int, AddedToken]) -> dict[str, Any]:
    # llama.cpp's default id for a role may be that of any word.
    roles = {role: i for role, i in facts["roles"].items() if i in added or metadata.role_id(role) is not None}
    if facts["model"] == "bert" and "bos" in roles:
        roles["cls"] = roles.pop("bos")
    settings: dict[str, Any] = {f"{role}_token": metadata.tokens[token_id] for role, token_id in roles.items()}
    if ordinary := sorted({metadata.tokens[token_id] for token_id in roles.values() if token_id not in added}):
        settings["autotok_ordinary_tokens"] = ordinary
    if stop_ids := special_tokens.end_of_generation(metadata, facts["roles"].get("eos")):
        settings[STOP_IDS] = stop_ids
    if facts.get("pre") == "":
        settings[PRE_TOKENIZER] = ""
    if facts["model"] == "bert":
        settings["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    if templates := metadata.chat_templates():
        settings["chat_template"] = templates["default"] if list(templates) == ["default"] else templates
    if (length := metadata.get(f"/{metadata.get('/general.architecture', '')}.context_length", 0)) > 0:
        settings["model_max_length"] = length
    return settings


GGUF = Format(("*.gguf",), read, read_settings, extract)
