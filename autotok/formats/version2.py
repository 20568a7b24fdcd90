"""Respells a tokenizer.json that tokenizers 1.x saved (format 2.0) in the stages of format 1.0."""

from typing import Any

from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT
from autotok.formats.rank_file import in_json_dialect, with_byte_level
from autotok.formats.stages_json import read_stages, unsupported
from autotok.pipeline import stages
from autotok.pipeline.stages import Stage


def as_version1(document: dict[str, Any], file: str) -> dict[str, Any]:
    """The document's stages, in whichever format it is."""
    found = {kind: document.get(kind) for kind in stages.FIELDS}
    version = str(document.get("version") or "1.0")
    if version.startswith("1."):
        return found
    if not version.startswith("2."):
        raise unsupported(file, f"format version {version!r:.20}")
    try:
        found = {kind: _respelled(value) for kind, value in found.items()}
        splitters = read_stages("pre_tokenizer", found["pre_tokenizer"], file)
        if document["model"].get("byte_level"):
            splitters = with_byte_level(splitters)
            found["decoder"] = stages.decoder("ByteLevel")  # such a model decodes by itself, whatever the file names
        splitters = _with_piece_normalizer(document.get("piece_normalizer"), splitters, file)
    except (AttributeError, LookupError, TypeError) as error:
        raise FormatError(file, f"a stage is incomplete ({type(error).__name__}: {error})", REPLACE_IT) from None
    return found | {"pre_tokenizer": stages.joined("pre_tokenizer", tuple(splitters))}


def _respelled(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_respelled, value))
    if not isinstance(value, dict):
        return value
    if isinstance(regex := value.get("Regex"), dict):
        return {"Regex": regex["pattern"] if regex.get("syntax") == "oniguruma" else in_json_dialect(regex["pattern"])}
    if value.get("type") == "TemplateProcessing" and "special_tokens" not in value:
        return _template(value)
    return {name: _respelled(item) for name, item in value.items()}


def _template(stage: Stage) -> Stage:
    special = {}

    def piece(entry: dict[str, Any]) -> dict[str, Any]:
        if "seq" in entry:
            return {"Sequence": {"id": entry["seq"], "type_id": entry.get("type_id", 0)}}
        special[str(entry["ids"])] = {"ids": entry["ids"]}
        return {"SpecialToken": {"id": str(entry["ids"]), "type_id": entry.get("type_id", 0)}}

    return stage | {name: list(map(piece, stage[name])) for name in ("single", "pair")} | {"special_tokens": special}


def _with_piece_normalizer(stage: Stage | None, splitters: list[Stage], file: str) -> list[Stage]:
    if stage is None:
        return splitters
    if stage["type"] == "PrefixSpace":
        if [splitter["type"] for splitter in splitters] == ["ByteLevel"]:
            return [splitters[0] | {"add_prefix_space": True}]
        return [stages.pre_tokenizer("Metaspace", replacement=" ", split=False), *splitters]
    if stage["type"] == "Metaspace":
        marker, scheme = stage.get("replacement", "▁"), stage.get("prepend", "always")
        splits = splitters[:1] == [stages.pre_tokenizer("Split", pattern={"String": marker}, behavior="MergedWithNext")]
        rest = [stages.pre_tokenizer("Metaspace", replacement=marker, prepend_scheme=scheme, split=splits)]
        if stage.get("whitespace_match", "only_space") == "only_space":
            return rest + splitters[splits:]
        if splits and scheme == "always":
            return [stages.pre_tokenizer("WhitespaceSplit"), *rest, *splitters[1:]]
    raise unsupported(file, f"the piece_normalizer {stage!r:.200}")
