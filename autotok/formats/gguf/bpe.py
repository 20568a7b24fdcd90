"""llama.cpp's BPE vocabularies, which have a list of merges and name their pre-tokenizer."""

from typing import Any

from autotok.errors import UnsupportedStageError
from autotok.formats.gguf.metadata import Metadata
from autotok.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from autotok.formats.rank_file import with_byte_level
from autotok.pipeline import stages
from autotok.pipeline.bytes import ALPHABET
from autotok.pipeline.model import Model, bpe
from autotok.pipeline.patches import marker_decoders
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import MARKER
from autotok.pipeline.stages import Stage


def describe(metadata: Metadata) -> dict[str, Any]:
    kind = metadata.get("model", "")
    name = "gemma4" if kind == "gemma4" else metadata.get("pre", "")
    if name and name not in PRE_TOKENIZERS:
        cause = f"the pre-tokenizer {name!r:.60} is unknown, and the ids depend on it"
        raise UnsupportedStageError(metadata.file, cause, "Upgrade autotok, or load the model's tokenizer.json.")
    pre_tokenizer = PRE_TOKENIZERS[name or "default"]
    always_bos = name in ("gemma4", "granite-embed-multi-311m")  # llama.cpp overrides the file here
    unknown = metadata.role_id("unk")
    return {
        "roles": {} if kind == "gemma4" or "glm" in name or name == "inkling2" else {"bos": 11, "eos": 11},
        "add_bos": always_bos or metadata.get("add_bos_token", pre_tokenizer.add_bos),
        "add_eos": metadata.get("add_eos_token", False),
        "add_sep": metadata.get("add_sep_token", name in ("roberta-bpe", "jina-v1-en", "jina-v2-code")),
        "pre": name,
        "scheme": metadata.prepend_scheme("always" if name == "mmbert" else "never"),
        "drops_spaces": kind == "whitespace",
        "lowercase": kind == "whitespace" and metadata.get("normalizer.lowercase", name != "whitespace"),
        "absent": [byte for byte in range(128) if ALPHABET[byte] not in metadata.ids],
        "unknown": metadata.tokens[unknown] if name == "soprano" and unknown is not None else None,
    }


def build(metadata: Metadata, facts: dict[str, Any]) -> Pipeline:
    patterns, whole_words, _, normalizers, alphabet = PRE_TOKENIZERS[facts["pre"] or "default"]
    splits = [stages.split(pattern) if isinstance(pattern, str) else pattern for pattern in patterns]
    if facts["drops_spaces"]:
        splits.insert(0, stages.pre_tokenizer("WhitespaceSplit"))
    if facts["lowercase"]:
        normalizers += (stages.replace("İ", "i"), stages.normalizer("Lowercase"))
    if alphabet == "bytes":
        if facts["absent"]:  # such a character is dropped, but still keeps its neighbours apart
            splits.append(stages.split("|".join(f"\\x{byte:02x}" for byte in facts["absent"])))
        splits = with_byte_level(splits)
        decoders: tuple[Stage, ...] = (stages.decoder("ByteLevel"),)
    elif alphabet == "marked":
        normalizers += (stages.replace(" ", MARKER),)
        decoders = marker_decoders(prefix=facts["scheme"] != "never", byte_fallback=True)
    else:
        decoders = (stages.decoder("ByteFallback"), stages.decoder("Fuse"))
    if facts["scheme"] == "first":
        splits.insert(0, stages.pre_tokenizer("Metaspace", prepend_scheme="first", split=False))
    elif facts["scheme"] == "always":  # every line starts with a marker, and every marker starts a word
        normalizers += (
            stages.normalizer("Prepend", prepend="\n"),  # for the first line: tokenizers panics on an empty match there
            stages.replace(rf"\n(?=[^\n{MARKER}])", f"\n{MARKER}", regex=True),
            stages.replace(r"\A\n", "", regex=True),
        )
        splits.append(stages.split(MARKER, "MergedWithNext"))
    if facts["scheme"] != "never" and alphabet != "marked":
        raise metadata.unsupported(f"a prepend scheme with the pre-tokenizer {facts['pre']!r}")
    fallback = alphabet != "bytes" and facts["unknown"] is None
    options = {"ignore_merges": whole_words, "byte_fallback": fallback, "unk_token": facts["unknown"]}
    model = Model(lambda: bpe(metadata.ids, _merges(metadata), **options), metadata.digest)
    return Pipeline(model, normalizers, tuple(splits), decoders)


def _merges(metadata: Metadata) -> list[tuple[str, str]]:
    """Pairs of the vocabulary's own strings, which saves memory. A repeated merge has its first rank."""
    if not metadata.has("merges") and metadata.get("pre", "") != "kimi-k2":  # which llama.cpp runs without any
        raise metadata.damaged("the BPE vocabulary has no merges (tokenizer.ggml.merges)")
    own, pairs = dict(zip(metadata.tokens, metadata.tokens, strict=True)), []
    lines = dict.fromkeys(metadata.array("merges", bytes))
    for line in lines:
        text = line.decode(errors="replace")
        at = text.find(" ", 1)  # the left token may itself be a space
        left, right = text[:at], text[at + 1 :]
        if at < 0 or left not in own or right not in own:  # it can never apply
            continue
        if left + right not in own:
            raise metadata.damaged(f"the merge {text!r:.60} makes a token that is not in the vocabulary")
        pairs.append((own[left], own[right]))
    return pairs
