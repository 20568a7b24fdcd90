"""The stages of tokenizer.json: which exist, their fields, and how to write one."""

from typing import Any

Stage = dict[str, Any]

# For each field its default, or its type where it has none.
_PATTERN = {"pattern": dict}
_METASPACE = {"replacement": "▁", "prepend_scheme": "always", "split": True}
_BYTE_LEVEL = {"add_prefix_space": True, "trim_offsets": True, "use_regex": True}
_BERT = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
FIELDS: dict[str, dict[str, dict[str, Any]]] = {
    "normalizer": {
        **{name: {} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel")},
        "BertNormalizer": _BERT,
        "Precompiled": {"precompiled_charsmap": str},
        "Prepend": {"prepend": str},
        "Replace": _PATTERN | {"content": str},
        "Strip": {"strip_left": True, "strip_right": True},
    },
    "pre_tokenizer": {
        **{name: {} for name in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts")},
        "ByteLevel": _BYTE_LEVEL,
        "CharDelimiterSplit": {"delimiter": str},
        "Digits": {"individual_digits": False},
        "FixedLength": {"length": 5},
        "Metaspace": _METASPACE,
        "Punctuation": {"behavior": "Isolated"},
        "Split": _PATTERN | {"behavior": "Isolated", "invert": False},
    },
    "post_processor": {
        "BertProcessing": {"sep": list, "cls": list},
        "ByteLevel": _BYTE_LEVEL,
        "RobertaProcessing": {"sep": list, "cls": list, "trim_offsets": True, "add_prefix_space": True},
        "TemplateProcessing": {"single": list, "pair": list, "special_tokens": dict},
    },
    "decoder": {
        **{name: {} for name in ("ByteFallback", "Fuse")},
        "BPEDecoder": {"suffix": "</w>"},
        "ByteLevel": _BYTE_LEVEL,
        "CTC": {"pad_token": "<pad>", "word_delimiter_token": "|", "cleanup": True},
        "Metaspace": _METASPACE,
        "Replace": _PATTERN | {"content": str},
        "Strip": {"content": " ", "start": 0, "stop": 0},
        "WordPiece": {"prefix": "##", "cleanup": True},
    },
}
SEQUENCE_KEYS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}
CUSTOM = "Custom"  # ours alone: its "function" is Python code, so no tokenizer.json can hold it


def _stage(kind: str, name: str, fields: dict[str, Any]) -> Stage:
    return {"type": name} | ({} if name == CUSTOM else FIELDS[kind][name]) | fields


def normalizer(name: str, **fields: Any) -> Stage:
    """A normalizer of tokenizer.json, or `normalizer("Custom", function=f)` with `f(text) -> text`."""
    return _stage("normalizer", name, fields)


def pre_tokenizer(name: str, **fields: Any) -> Stage:
    """A pre-tokenizer of tokenizer.json, or `pre_tokenizer("Custom", function=f)` with `f(text) -> words`."""
    return _stage("pre_tokenizer", name, fields)


def decoder(name: str, **fields: Any) -> Stage:
    """A decoder of tokenizer.json, or `decoder("Custom", function=f)` with `f(tokens) -> text`."""
    return _stage("decoder", name, fields)


def replace(old: str, new: str, *, regex: bool = False) -> Stage:
    """A Replace stage, which serves as a normalizer and as a decoder."""
    return normalizer("Replace", pattern={"Regex" if regex else "String": old}, content=new)


def split(pattern: str, behavior: str = "Isolated", *, invert: bool = False) -> Stage:
    return pre_tokenizer("Split", pattern={"Regex": pattern}, behavior=behavior, invert=invert)


def joined(kind: str, stages: tuple[Stage, ...]) -> Stage | None:
    """Stages as the one value that tokenizer.json has for them."""
    if len(stages) > 1:
        return {"type": "Sequence", SEQUENCE_KEYS[kind]: list(stages)}
    return stages[0] if stages else None
