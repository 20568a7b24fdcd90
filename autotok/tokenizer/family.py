"""A family of tokenizers as data, and the rules for which of its files decide the ids."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from autotok.errors import FormatError, TokenizerNotFoundError
from autotok.files.source import Source
from autotok.formats.rank_file import rank_pipeline, read_ranks
from autotok.formats.sentencepiece_model import NotSentencePieceError
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.pipeline.patches import patch
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.ranks import RankModel
from autotok.tokenizer.recipes import ByteLevelRecipe, Files, Recipe, SentencePieceRecipe, Settings
from autotok.tokens import AddedToken

JSON_ROLE, RANKS_ROLE = "tokenizer_file", "ranks_file"  # files that need no place in `Family.files`
RANK_FILE_NAMES = ("tokenizer.model", "*.tiktoken")


@dataclass(frozen=True)
class Family:
    """What sets a tokenizer class apart.

    `single` and `pair` spell the template: A and B are the texts, `cls` is the token of that role, any other word is
    a setting that holds a token or else a token itself, and `:1` sets the type id.
    """

    recipe: Recipe | None = None
    files: Mapping[str, str] = field(default_factory=dict)  # role -> file name
    optional_files: Sequence[str] = ()  # roles
    special_tokens: Mapping[str, str | AddedToken] = field(default_factory=dict)
    additional_special_tokens: Callable[[Settings], Sequence[str]] = lambda _: ()
    single: str = "A"
    pair: str = "A B:1"
    # Defaults. A setting that patches a pipeline is taken from a config only if it is named here, if only with None.
    settings: Mapping[str, Any] = field(default_factory=dict)
    sentencepiece_role: str | None = None  # for a recipe of one's own that reads a SentencePiece file
    amend: Callable[[Pipeline, Settings], Pipeline] | None = None  # for a step that no file holds
    bos_before_both_texts: bool = True  # where add_bos_token puts it in a pair
    space_before_words: bool = False  # is_split_into_words implies add_prefix_space
    rebuilt_by_transformers: bool = False  # transformers 5 derives the recipe's very stages from the class name
    saved_under_own_name: bool = False  # the class does more than tokenizer.json can say, in transformers too

    def but(self, **changes: Any) -> Self:
        """A variation. Its `special_tokens` and `settings` are added to these."""
        for name in ("special_tokens", "settings"):
            changes[name] = {**getattr(self, name), **changes.get(name, {})}
        return replace(self, **changes)

    @property
    def takes_ranks(self) -> bool:
        return isinstance(self.recipe, ByteLevelRecipe) or self is GENERIC

    def build(self, files: Files, settings: Settings, explicit: Settings, fast: bool, where: str) -> Pipeline:
        """`settings` has the defaults too. They patch only what a recipe built, and `explicit` patches anything."""
        pipeline = self._from_files(files, settings, explicit, fast, where)
        return self.amend(pipeline, settings) if self.amend else pipeline

    def _from_files(self, files: Files, settings: Settings, explicit: Settings, fast: bool, where: str) -> Pipeline:
        role = self.recipe.role if isinstance(self.recipe, SentencePieceRecipe) else self.sentencepiece_role
        described = None if settings.get("from_slow") and len(files) > 1 else files.get(JSON_ROLE)
        absent = [name for r, name in self.files.items() if r not in files and r not in self.optional_files]
        ranks: tuple[RankModel, Source] | None = None
        if role and role in files and not absent and not (described and (fast or self is GENERIC)):
            try:
                return self._from_recipe(files, settings, "SentencePiece is tried first, and it loaded")
            except NotSentencePieceError as error:
                ranks = _ranks_instead(files[role], error), files[role]
        if described:
            reason = "tokenizer.json is there, and is followed exactly"
            return patch(read_tokenizer_json(described)._replace(reason=reason), explicit)
        if not ranks and absent and RANKS_ROLE in files:
            ranks = read_ranks(files[RANKS_ROLE]), files[RANKS_ROLE]
        if ranks:
            return self._from_ranks(*ranks, settings, explicit)
        if absent or not self.recipe:
            wanted = " or ".join(filter(None, [" and ".join(absent), "tokenizer.json"]))
            raise TokenizerNotFoundError(where, f"there is no vocabulary: it needs {wanted}", "Add the missing file.")
        return self._from_recipe(files, settings, "the family's vocabulary files, read with its own stages")

    def _from_recipe(self, files: Files, settings: Settings, reason: str) -> Pipeline:
        assert self.recipe is not None
        pipeline = self.recipe(files, settings)
        used = pipeline.files or tuple(files[role].name for role in self.files if role in files)
        return patch(pipeline._replace(files=used, reason=reason), settings)

    def _from_ranks(self, model: RankModel, source: Source, settings: Settings, explicit: Settings) -> Pipeline:
        recipe = self.recipe if isinstance(self.recipe, ByteLevelRecipe) else None
        pipeline = rank_pipeline(model, source.name, settings.get("pat_str"), recipe.pattern if recipe else None)
        if recipe:
            normalizers = recipe.normalizers or pipeline.normalizers
            pipeline = pipeline._replace(normalizers=normalizers, trim_offsets=recipe.trim_offsets)
        return patch(pipeline, settings if recipe else explicit)


GENERIC = Family(SentencePieceRecipe(), files={"vocab_file": "tokenizer.model"})


def _ranks_instead(source: Source, first: FormatError) -> RankModel:
    try:
        return read_ranks(source)
    except FormatError as second:
        raise FormatError(source.name, f"{first.cause}, and {second.cause}", second.fix) from first
