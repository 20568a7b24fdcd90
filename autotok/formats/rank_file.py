"""Reads a TikToken rank file."""

import binascii
import re

from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT, Source
from autotok.formats.known_ranks import recognise
from autotok.pipeline import patterns, stages
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.ranks import RankModel
from autotok.pipeline.stages import Stage
from autotok.tokens import MAX_TOKEN_ID, AddedToken

_ANCHORS = {
    "^": r"\A",
    "$": r"\z",
    r"\b": r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))",
    r"\B": r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))",
}


def read_ranks(source: Source) -> RankModel:
    """Each line is a token in base64, and its rank."""
    ranks: dict[bytes, int] = {}
    for number, line in enumerate(source.data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if fields := line.split():
            try:
                token, rank = fields
                # Whisper's file ends in an empty token, which is spelled "=" and only holds an id.
                ranks[b"" if token == b"=" else binascii.a2b_base64(token, strict_mode=True)] = int(rank)
            except ValueError:
                raise _not_ranks(source, f"line {number} is not a token in base64 and a rank") from None
    if not ranks or min(ranks.values()) < 0 or max(ranks.values()) > MAX_TOKEN_ID:
        raise _not_ranks(source, f"it needs ranks from 0 to {MAX_TOKEN_ID:,}")
    if len(set(ranks.values())) < len(ranks):
        raise _not_ranks(source, "two tokens have one rank, so it may be cut short")
    return RankModel(ranks, source.digest)


def byte_level_splits(pattern: str) -> tuple[Stage, ...]:
    return tuple(with_byte_level([stages.split(pattern)]))


def with_byte_level(splitters: list[Stage]) -> list[Stage]:
    """The splitters and then a ByteLevel stage. That has GPT-2's pattern built in, and replaces a last split on it."""
    if splitters[-1:] == [stages.split(patterns.GPT2)]:
        return [*splitters[:-1], stages.pre_tokenizer("ByteLevel", add_prefix_space=False)]
    return [*splitters, stages.pre_tokenizer("ByteLevel", add_prefix_space=False, use_regex=False)]


def rank_pipeline(model: RankModel, file: str, pat_str: str | None, family_pattern: str | None) -> Pipeline:
    """With nothing to go by, the pattern is Llama 3's and is marked as a guess, which loading refuses."""
    known, pattern_source = recognise(model.ranks), ""
    if pat_str:
        pattern, origin = in_json_dialect(pat_str), "its split pattern is pat_str"
    elif known:
        pattern, origin = known.pattern, f"recognised as {known.name}"
    elif family_pattern:
        pattern, origin, pattern_source = family_pattern, "its split pattern is the family's", "family"
    else:
        pattern, origin, pattern_source = patterns.LLAMA3, "its split pattern is a guess", "guess"
    return Pipeline(
        model,
        normalizers=(stages.normalizer("NFC"),) if known and known.nfc else (),
        pre_tokenizers=byte_level_splits(pattern),
        decoders=(stages.decoder("ByteLevel"),),
        added_tokens={id_: AddedToken(name, special=True) for id_, name in known.special().items()} if known else {},
        special_tokens=known.roles if known else {},
        pattern_source=pattern_source,
        files=(file,),
        reason=f"a TikToken rank file, {origin}",
    )


def in_json_dialect(pattern: str) -> str:
    """To tiktoken `x{1,3}+` is possessive and `$` ends the text; to tokenizers they repeat and end a line."""
    atom = r"\\[pPx]\{[^}]*\}|\\[pP].|\\.|\[(?:\\.|\[(?:\\.|[^][\\])*\]|[^][\\])*\]|[^)]"

    def convert(match: re.Match[str]) -> str:
        if match[2]:
            return f"(?>{match[1]}{match[2]})"
        return _ANCHORS.get(match[0], match[0])

    pattern = re.sub(rf"({atom})(?:(\{{[\d,]+\}})\+)?", convert, pattern, flags=re.DOTALL)
    return re.sub(r"\\([pP])([A-Z])|\\(?:x([89a-fA-F]\w)|U(\w{8}))|\\.", _escape_in_json_dialect, pattern)


def _escape_in_json_dialect(match: re.Match[str]) -> str:
    if match[1]:
        return rf"\{match[1]}{{{match[2]}}}"
    if code := match[3] or match[4]:
        return rf"\x{{{code}}}"
    return {r"\w": patterns.RUST_WORD, r"\W": f"[^{patterns.RUST_WORD}]"}.get(match[0], match[0])


def _not_ranks(source: Source, why: str) -> FormatError:
    return FormatError(source.name, f"not a TikToken rank file ({why})", REPLACE_IT)
