"""What config.json and generation_config.json say that bears on the tokenizer."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictInt

_TEXT_SECTIONS = ("text_config", "llm_config", "language_config", "thinker_config")
_HALVES = ("encoder", "decoder")

# Model types with one learned vector for each position. Those of the first kind count from the pad id plus one.
_OFFSET_POSITIONS = {"camembert", "data2vec-text", "ibert", "longformer", "luke", "mpnet", "roberta", "xlm-roberta"}
_LEARNED_POSITIONS = _OFFSET_POSITIONS | {
    *("albert", "bart", "bert", "big_bird", "blenderbot", "blenderbot-small", "clip_text_model", "convbert"),
    *("distilbert", "dpr", "electra", "ernie", "flaubert", "fnet", "gpt2", "gpt_bigcode", "gpt_neo", "layoutlm"),
    *("mbart", "megatron-bert", "mobilebert", "openai-gpt", "opt", "rembert", "squeezebert", "whisper", "xlm"),
}
_POSITION_KEYS = ("max_position_embeddings", "n_positions", "max_target_positions")


def _ids(value: object) -> object:
    if value is not None and not all(type(item) is int for item in (value if isinstance(value, list) else [value])):
        raise ValueError("Input should be an id or a list of ids")
    return value


_Ids = Annotated[int | list[int] | None, BeforeValidator(_ids)]


class TokenIds(BaseModel):
    model_config = ConfigDict(extra="allow", protected_namespaces=(), defer_build=True)

    bos_token_id: _Ids = None
    eos_token_id: _Ids = None
    pad_token_id: _Ids = None


class ModelConfig(TokenIds):
    model_type: str | None = None
    tokenizer_class: str | None = None
    architectures: list[str] | None = None
    vocab_size: StrictInt | None = None


class Entry(NamedTuple):
    """A value, and its path in the config."""

    field: str
    value: Any


def text_entry(config: dict[str, Any], key: str) -> Entry | None:
    """An id or a list of ids; the top level outranks the text model's own section, as it does in generation."""
    for prefix, section in _sections(config, _TEXT_SECTIONS):
        value = section.get(key)
        ids = value if isinstance(value, list) else [value]
        if ids and all(type(item) is int for item in ids):
            return Entry(prefix + key, ids)
    return None


def embedding_rows(config: dict[str, Any]) -> Entry | None:
    """The text model's `vocab_size`. Of an encoder's and a decoder's the larger counts, as either may be meant."""

    def sizes(sections: tuple[str, ...]) -> list[Entry]:
        entries = [Entry(f"{prefix}vocab_size", part.get("vocab_size")) for prefix, part in _sections(config, sections)]
        return [entry for entry in entries if type(entry.value) is int and entry.value > 0]

    text = sizes(_TEXT_SECTIONS)
    return text[-1] if text else max(sizes(_HALVES), key=lambda entry: entry.value, default=None)


def learned_positions(config: dict[str, Any]) -> Entry | None:
    """The most tokens that the model takes, if a table of positions sets that."""
    for prefix, section in _sections(config, _TEXT_SECTIONS):
        model_type = str(section.get("model_type"))
        if model_type in _LEARNED_POSITIONS and section.get("position_embedding_type", "absolute") == "absolute":
            for key in _POSITION_KEYS:
                if type(section.get(key)) is int:
                    pad = section["pad_token_id"] if type(section.get("pad_token_id")) is int else 1
                    return Entry(prefix + key, section[key] - (pad + 1) * (model_type in _OFFSET_POSITIONS))
    return None


def _sections(config: dict[str, Any], keys: tuple[str, ...], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    yield prefix, config
    for key in keys:
        if isinstance(config.get(key), dict):
            yield from _sections(config[key], keys, f"{prefix}{key}.")
