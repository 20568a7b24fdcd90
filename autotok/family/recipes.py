"""Recipes: how a family's vocabulary files become a pipeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from autotok.files.source import Source
from autotok.formats.rank_file import byte_level_splits, rank_pipeline, read_ranks
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.formats.vocab_files import read_bpe, read_token_lines
from autotok.pipeline import patterns, stages
from autotok.pipeline.model import MODEL_OPTIONS
from autotok.pipeline.patches import patch
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import IdLayout
from autotok.pipeline.stages import Stage

Files = Mapping[str, Source]
Settings = Mapping[str, Any]

# Any such function will do. The settings are the family's defaults under the user's, with tokens as strings.
Recipe = Callable[[Files, Settings], Pipeline]


@dataclass(frozen=True)
class WordPieceRecipe:
    """BERT's: `vocab_file` has one token on each line."""

    normalizers: tuple[Stage, ...] = (stages.normalizer("BertNormalizer"),)
    pre_tokenizers: tuple[Stage, ...] = (stages.pre_tokenizer("BertPreTokenizer"),)

    def __call__(self, files: Files, settings: Settings) -> Pipeline:
        model = read_token_lines(files["vocab_file"], unk_token=settings.get("unk_token") or "[UNK]")
        return Pipeline(model, self.normalizers, self.pre_tokenizers, (stages.decoder("WordPiece"),))

    def describes(self, pipeline: Pipeline, settings: Settings) -> bool:
        """Whether the recipe would encode as `pipeline` does, given its vocabulary."""
        options = {"type": "WordPiece", **MODEL_OPTIONS["WordPiece"], "unk_token": settings.get("unk_token")}
        own = Pipeline(pipeline.model, self.normalizers, self.pre_tokenizers)
        return pipeline.model.options == options and _same_steps(patch(own, settings), pipeline)


@dataclass(frozen=True)
class ByteLevelRecipe:
    """GPT-2's: `vocab_file` and `merges_file` spell bytes. A rank file can stand in for the two."""

    pattern: str = patterns.GPT2
    normalizers: tuple[Stage, ...] = ()
    trim_offsets: bool = False

    def __call__(self, files: Files, settings: Settings) -> Pipeline:
        return Pipeline(
            read_bpe(files["vocab_file"], files["merges_file"]),
            self.normalizers,
            byte_level_splits(self.pattern),
            (stages.decoder("ByteLevel"),),
            trim_offsets=self.trim_offsets,
        )

    def describes(self, pipeline: Pipeline, settings: Settings) -> bool:
        """Whether the recipe would encode as `pipeline` does, given its vocabulary."""
        options = [name for name, value in pipeline.model.options.items() if value]
        own = Pipeline(pipeline.model, self.normalizers, byte_level_splits(self.pattern))
        return pipeline.model.kind == "BPE" and options == ["type"] and _same_steps(patch(own, settings), pipeline)


@dataclass(frozen=True)
class RankRecipe:
    """`vocab_file` is a TikToken rank file, whose pattern and special tokens the family knows."""

    pattern: str
    normalizers: tuple[Stage, ...] = ()

    def __call__(self, files: Files, settings: Settings) -> Pipeline:
        source = files["vocab_file"]
        pipeline = rank_pipeline(read_ranks(source), source.name, settings.get("pat_str") or self.pattern, None)
        return pipeline._replace(normalizers=self.normalizers, added_tokens={}, special_tokens={})


@dataclass(frozen=True)
class SentencePieceRecipe:
    """The file in `role` is a SentencePiece model, or else a rank file. The stages here run before the model's own."""

    ids: IdLayout | Callable[[Files, Settings], IdLayout] = IdLayout()  # noqa: RUF009 (it is immutable)
    normalizers: tuple[Stage, ...] = ()
    pre_tokenizers: tuple[Stage, ...] = ()
    role: str = "vocab_file"

    def __call__(self, files: Files, settings: Settings) -> Pipeline:
        layout = self.ids(files, settings) if callable(self.ids) else self.ids
        pipeline = read_sentencepiece(files[self.role], layout, legacy=settings.get("legacy") is not False)
        return pipeline._replace(normalizers=self.normalizers, pre_tokenizers=self.pre_tokenizers)


def _same_steps(one: Pipeline, other: Pipeline) -> bool:
    steps = [[stage | {"trim_offsets": None} for stage in (*p.normalizers, *p.pre_tokenizers)] for p in (one, other)]
    return steps[0] == steps[1]
