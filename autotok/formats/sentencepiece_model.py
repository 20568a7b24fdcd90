"""Reads a SentencePiece model."""

from autotok import cache
from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT, Source
from autotok.pipeline import stages
from autotok.pipeline.patches import marker_decoders
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import IdLayout, SentencePieceModel, describe, load_processor
from autotok.tokens import AddedToken


class NotSentencePieceError(FormatError):
    """The file may still be a TikToken rank file."""


def read_sentencepiece(source: Source, layout: IdLayout | None = None, *, legacy: bool = True) -> Pipeline:
    """With `legacy`, the word marker that starts a text also follows each added token."""
    data = source.data
    try:
        processor = load_processor(data)
        facts = cache.remember_json("sentencepiece", source.digest, lambda: describe(data))
    except Exception as error:  # the type and the text vary with the version
        raise NotSentencePieceError(source.name, f"not a SentencePiece model ({error})", REPLACE_IT) from error
    if not facts["whole"]:
        raise NotSentencePieceError(source.name, "not a whole SentencePiece model (it is cut short)", REPLACE_IT)
    model = SentencePieceModel(data, source.digest, facts, processor, layout or IdLayout())
    control = {model.id_of(name): AddedToken(name, special=True) for name in facts["control"]}
    # The Metaspace decoder would drop every marker of the first token, so it serves only where a piece has one.
    decoders = marker_decoders(facts["prefix"], facts["byte_fallback"] or facts["spans_words"] or facts["denormalizes"])
    if not facts["byte_fallback"]:
        decoders = tuple(stage for stage in decoders if stage["type"] != "ByteFallback")
    if facts["denormalizes"]:
        decoders += (stages.decoder(stages.CUSTOM, function=lambda texts: model.denormalize("".join(texts))),)
    return Pipeline(
        model,
        decoders=decoders,
        added_tokens={token_id: token for token_id, token in control.items() if token_id is not None},
        word_marker="never" if not facts["prefix"] else "always" if legacy else "first",
        files=(source.name,),
    )
