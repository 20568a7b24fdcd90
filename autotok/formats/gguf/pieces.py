"""llama.cpp's other vocabularies, whose pieces spell a space as `▁`: SentencePiece BPE, Unigram and WordPiece."""

import base64
from typing import Any

from autotok import cache
from autotok.files.source import Source
from autotok.formats.gguf.metadata import Metadata
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.pipeline import sentencepiece, stages
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.model import MODEL_OPTIONS, Model, unmatchable
from autotok.pipeline.patches import marker_decoders
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import BYTE, CONTROL, MARKER, NORMAL, UNKNOWN, USER_DEFINED
from autotok.pipeline.stages import Stage

MAX_WORD_LENGTH = 4096  # llama.cpp has no limit, but tokenizers needs cubic time for a WordPiece word

_HANGUL_END = "[\u1161-\u1175\u11a8-\u11c2]"  # a vowel or a final consonant
_NEVER_CHOSEN = -10_000.0  # the score that llama.cpp's converter gives to padding tokens


def describe_sentencepiece(metadata: Metadata) -> dict[str, Any]:
    return {
        "roles": {"unk": 0, "bos": 1, "eos": 2},
        "add_bos": metadata.get("add_bos_token", True),
        "add_eos": metadata.get("add_eos_token", False),
        "prefix": metadata.get("add_space_prefix", True),
    }


def build_sentencepiece(metadata: Metadata, facts: dict[str, Any]) -> Pipeline:
    """llama.cpp joins the two neighbours that spell the best token, as sentencepiece does, so that runs it."""
    data = cache.remember("gguf-proto", metadata.digest, lambda: _proto(metadata, facts))
    return read_sentencepiece(Source(metadata.file, data))


def _proto(metadata: Metadata, facts: dict[str, Any]) -> bytes:
    ids, added = metadata.ids, [row[0] for row in facts["added"]]
    byte_ids = [ids[token] for token in BYTE_TOKENS if token in ids]
    if 0 < len(byte_ids) < len(BYTE_TOKENS):
        raise metadata.unsupported(f"a SentencePiece vocabulary with only {len(byte_ids)} of the 256 byte tokens")
    types = dict.fromkeys(added, CONTROL) | dict.fromkeys(byte_ids, BYTE)
    # sentencepiece needs exactly one unknown piece, which it never produces if it has the bytes.
    unknown = facts["roles"]["unk"]
    types[added[0] if byte_ids and added and unknown not in added else unknown] = UNKNOWN
    proto = sentencepiece.parse_proto(b"")
    proto.trainer_spec.model_type, proto.trainer_spec.byte_fallback = sentencepiece.BPE, bool(byte_ids)
    proto.normalizer_spec.add_dummy_prefix, proto.normalizer_spec.remove_extra_whitespaces = facts["prefix"], False
    for token_id, (token, score) in enumerate(zip(metadata.tokens, metadata.scores, strict=True)):
        proto.pieces.add(piece=token, score=score, type=types.get(token_id, NORMAL))
    return bytes(proto.SerializeToString())


def describe_unigram(metadata: Metadata) -> dict[str, Any]:
    charsmap = bytes(byte & 0xFF for byte in metadata.array("precompiled_charsmap", int))
    return {
        "roles": {"pad": 0, "eos": 1, "unk": 2},
        "add_bos": metadata.get("add_bos_token", False),
        "add_eos": metadata.get("add_eos_token", True),
        "prefix": metadata.get("add_space_prefix", False),
        "collapse": metadata.get("remove_extra_whitespaces", False),
        "nfc": metadata.get("normalizer.nfc", False),
        "charsmap": base64.b64encode(charsmap).decode(),
        "composes": bool(charsmap) and _is_nfkc(metadata, charsmap),
        "spans_words": MARKER not in metadata.ids or any(MARKER in token[1:] for token in metadata.tokens),
    }


def _is_nfkc(metadata: Metadata, charsmap: bytes) -> bool:
    """Whether the map is like SentencePiece's default, which joins marks to letters and drops control characters."""
    try:
        return sentencepiece.load_character_map(charsmap)("e\u0301\x01") == "é"
    except (OSError, RuntimeError, ValueError):
        raise metadata.damaged("tokenizer.ggml.precompiled_charsmap is not a character map") from None


def _composing(mapping: Stage) -> list[Stage]:
    """llama.cpp joins a letter with all its marks, while the stage alone joins only some, and drops others.

    So the map sees them apart and NFC joins them. A control character keeps NFC from sorting Arabic and Hebrew marks.
    """
    return [
        stages.replace("(?<=[^\x01])(?=[\u0300-\u036f])", "\x01", regex=True),
        mapping,
        stages.replace("(?<=\\p{Mn})(?=[\\p{Mn}&&[^\u0300-\u036f]])", "\x01", regex=True),
        stages.normalizer("NFC"),
        stages.replace("\x01", ""),
    ]


def build_unigram(metadata: Metadata, facts: dict[str, Any]) -> Pipeline:
    def read() -> Stage:
        special = {USER_DEFINED: 0.0, BYTE: _NEVER_CHOSEN}
        scored = zip(metadata.ids, metadata.types, metadata.scores, strict=True)
        vocab = [[token, special.get(kind, score)] for token, kind, score in scored]
        return {"type": "Unigram", "unk_id": facts["roles"].get("unk"), "byte_fallback": False, "vocab": vocab}

    normalizers = [stages.normalizer("NFC")] if facts["nfc"] else []
    if facts["charsmap"]:
        mapping = stages.normalizer("Precompiled", precompiled_charsmap=facts["charsmap"])
        normalizers += _composing(mapping) if facts["composes"] else [mapping]
    if facts["collapse"]:  # llama.cpp then puts a marker before every word, the first one too
        normalizers += [stages.replace(" {2,}", " ", regex=True), stages.replace(r"\A | \z", "", regex=True)]
    prefix = facts["prefix"] or facts["collapse"]
    if prefix:
        normalizers.append(stages.normalizer("Prepend", prepend=MARKER))
    if prefix and not facts["collapse"]:  # a text of spaces alone has no first word
        normalizers.append(stages.replace(rf"\A{MARKER}(?= *\z)", "", regex=True))
    metaspace = stages.pre_tokenizer("Metaspace", prepend_scheme="never", split=not facts["spans_words"])
    return Pipeline(
        Model(read, metadata.digest), tuple(normalizers), (metaspace,), marker_decoders(prefix, facts["spans_words"])
    )


def describe_wordpiece(metadata: Metadata) -> dict[str, Any]:
    lowercase = metadata.get("normalizer.lowercase", True)
    return {
        "roles": {"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103},
        "lowercase": lowercase,
        "strip_accents": metadata.get("normalizer.strip_accents", lowercase),
    }


def build_wordpiece(metadata: Metadata, facts: dict[str, Any]) -> Pipeline:
    def read() -> Stage:
        added = {row[0] for row in facts["added"]} | set(facts["roles"].values())
        vocab = {metadata.tokens[token_id]: token_id for token_id in added}
        for token, token_id in metadata.ids.items():
            if token_id not in added:
                name = _as_in_bert(token)
                vocab[unmatchable(token_id) if name in vocab else name] = token_id
        options = {"unk_token": metadata.tokens[facts["roles"]["unk"]], "max_input_chars_per_word": MAX_WORD_LENGTH}
        return {"type": "WordPiece", **MODEL_OPTIONS["WordPiece"], **options, "vocab": vocab}

    if "unk" not in facts["roles"]:
        raise metadata.damaged("the WordPiece vocabulary has no unknown token (tokenizer.ggml.unknown_token_id)")
    normalizers = [stages.replace("[\v\f\x85]", " ", regex=True)]  # to BERT these are control characters
    if facts["strip_accents"]:
        # llama.cpp keeps only the first part of a character that it decomposes, also of a Hangul syllable. The jamo
        # that the text already had are told apart by a control character, which the last step removes.
        normalizers += [
            stages.normalizer("Prepend", prepend="\x02"),  # tokenizers panics on an empty match at the very start
            stages.replace(f"(?={_HANGUL_END})", "\x01", regex=True),
            stages.normalizer("NFD"),
            stages.replace(rf"(?<!\x01){_HANGUL_END}|\p{{M}}", "", regex=True),
        ]
    elif facts["lowercase"]:
        normalizers.append(stages.replace("İ", "i"))
    normalizers.append(stages.normalizer("BertNormalizer", strip_accents=False, lowercase=facts["lowercase"]))
    splits, decoders = (stages.pre_tokenizer("BertPreTokenizer"),), (stages.decoder("WordPiece"),)
    return Pipeline(Model(read, metadata.digest), tuple(normalizers), splits, decoders)


def _as_in_bert(token: str) -> str:
    """GGUF marks the pieces that start a word, and BERT the others. Both leave `[unused0]` and its like bare."""
    if token.startswith(MARKER) and len(token) > 1:
        return token[1:]
    return token if token.startswith("[") and token.endswith("]") else f"##{token}"
