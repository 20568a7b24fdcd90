"""The few settings that change a pipeline, whatever file it came from."""

from collections.abc import Mapping
from typing import Any

from autotok.pipeline import patterns, stages
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import MARKER, SentencePieceModel
from autotok.pipeline.stages import Stage

MISTRAL_FIX = "fix_mistral_regex"
TEXT_PATCHES = (
    *("add_prefix_space", "do_lower_case", "strip_accents", "tokenize_chinese_chars", "trim_offsets"),
    MISTRAL_FIX,
)
TEMPLATE_PATCHES = ("add_bos_token", "add_eos_token")
PATCHES = TEXT_PATCHES + TEMPLATE_PATCHES

_BERT_FIELDS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_SMALLEST_TEKKEN = 100_000  # transformers leaves smaller vocabularies alone
_STRIP_ONE_SPACE = stages.decoder("Strip", start=1)
_PREPEND_SPACE = stages.pre_tokenizer("Metaspace", replacement=" ", split=False)


def patch(pipeline: Pipeline, settings: Mapping[str, Any]) -> Pipeline:
    """Apply those of `TEXT_PATCHES` that are set."""
    normalizers = pipeline.normalizers
    for name in _BERT_FIELDS:
        if settings.get(name) is not None:
            normalizers = _switch(normalizers, name, settings[name])
    pipeline = pipeline._replace(normalizers=normalizers)
    if settings.get(MISTRAL_FIX) and pipeline.model.size > _SMALLEST_TEKKEN and len(pipeline.pre_tokenizers) > 1:
        splitters = pipeline.pre_tokenizers
        at = int(splitters[0] == _PREPEND_SPACE)
        pipeline = pipeline._replace(
            pre_tokenizers=(*splitters[:at], stages.split(patterns.TEKKEN), *splitters[at + 1 :])
        )
    if settings.get("trim_offsets") is not None:
        pipeline = pipeline._replace(trim_offsets=settings["trim_offsets"])
    if settings.get("add_prefix_space") is not None:
        pipeline = _prefix_space(pipeline, settings["add_prefix_space"], settings.get("legacy") is not False)
    return pipeline


def adds_prefix_space(pipeline: Pipeline) -> bool:
    return (
        pipeline.word_marker != "never"
        or any(map(_prepends, pipeline.normalizers))
        or any(
            s.get("add_prefix_space") or s.get("prepend_scheme", "never") != "never" for s in pipeline.pre_tokenizers
        )
    )


def space_before_pieces(pipeline: Pipeline) -> Pipeline:
    """`add_prefix_space` as transformers applies it to BLOOM: each piece of the split gets one, not only the first."""
    splitters = tuple(stage for stage in pipeline.pre_tokenizers if stage is not _PREPEND_SPACE)  # that of `patch`
    if _PREPEND_SPACE in splitters:  # the file itself puts one before the text
        return pipeline
    return pipeline._replace(pre_tokenizers=_set(splitters, "ByteLevel", add_prefix_space=True))


def marker_decoders(prefix: bool, byte_fallback: bool) -> tuple[Stage, ...]:
    """The decoders for tokens that spell a space as `▁`."""
    if not byte_fallback:
        return (stages.decoder("Metaspace", prepend_scheme="always" if prefix else "never"),)
    joining = (stages.replace(MARKER, " "), stages.decoder("ByteFallback"), stages.decoder("Fuse"))
    return (*joining, _STRIP_ONE_SPACE) if prefix else joining


def _switch(normalizers: tuple[Stage, ...], name: str, on: bool) -> tuple[Stage, ...]:
    kinds = [stage["type"] for stage in normalizers]
    own = {"do_lower_case": "Lowercase", "strip_accents": "StripAccents"}.get(name)
    if not on:
        normalizers = tuple(stage for stage in normalizers if stage["type"] != own)
    if "BertNormalizer" in kinds:
        return _set(normalizers, "BertNormalizer", **{_BERT_FIELDS[name]: on})
    if not on or own in kinds:
        return normalizers
    if own is None:
        return (stages.normalizer("BertNormalizer", clean_text=False, lowercase=False), *normalizers)
    needed = ("NFKD", own) if own == "StripAccents" else (own,)
    return (*map(stages.normalizer, needed), *normalizers)


def _prefix_space(pipeline: Pipeline, on: bool, legacy: bool) -> Pipeline:
    if pipeline.byte_level:
        pipeline = pipeline._replace(keep_prefix_offset=on)
    if on == adds_prefix_space(pipeline):
        return pipeline
    normalizers, splitters = pipeline.normalizers, pipeline.pre_tokenizers
    kinds = [stage["type"] for stage in splitters]
    scheme = "never" if not on else "always" if legacy else "first"
    if pipeline.byte_level:
        if on and kinds[:1] != ["ByteLevel"]:  # after another split, ByteLevel would put a space before every word
            return pipeline._replace(pre_tokenizers=(_PREPEND_SPACE, *splitters))
        splitters = tuple(stage for stage in splitters if stage != _PREPEND_SPACE)
        return pipeline._replace(pre_tokenizers=_set(splitters, "ByteLevel", add_prefix_space=on))
    if isinstance(pipeline.model, SentencePieceModel):
        pipeline = pipeline._replace(word_marker=scheme)
    elif not on or "Metaspace" in kinds:
        normalizers = tuple(stage for stage in normalizers if not _prepends(stage))
        splitters = _set(splitters, "Metaspace", prepend_scheme=scheme)
    elif stages.replace(" ", MARKER) in normalizers:
        normalizers = (*normalizers, stages.normalizer("Prepend", prepend=MARKER))
    else:  # spaces only separate words here
        return pipeline
    decoders = tuple(stage for stage in pipeline.decoders if stage != _STRIP_ONE_SPACE)
    decoders = _set(decoders, "Metaspace", prepend_scheme=scheme)
    if on and decoders and decoders[-1]["type"] == "Fuse":
        decoders += (_STRIP_ONE_SPACE,)
    return pipeline._replace(normalizers=normalizers, pre_tokenizers=splitters, decoders=decoders)


def _prepends(stage: Stage) -> bool:
    return stage.get("prepend") in (MARKER, " ")


def _set(chain: tuple[Stage, ...], kind: str, **fields: Any) -> tuple[Stage, ...]:
    return tuple(stage | fields if stage["type"] == kind else stage for stage in chain)
