"""A family of tokenizers as data, and the rules for which of its files decide the ids."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from autotok.errors import FormatError, PluginError, TokenizerNotFoundError
from autotok.family.recipes import ByteLevelRecipe, Files, Recipe, SentencePieceRecipe, Settings
from autotok.files.source import Source
from autotok.formats.rank_file import rank_pipeline, read_ranks
from autotok.formats.sentencepiece_model import NotSentencePieceError
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.pipeline.patches import patch
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.ranks import RankModel
from autotok.tokens import AddedToken

JSON_ROLE, RANKS_ROLE = "tokenizer_file", "ranks_file"  # files that need no place in `Family.files`
STANDARD_WORDS = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
RANK_FILE_NAMES = ("tokenizer.model", "*.tiktoken")
TO_FOLLOW_JSON = 'To go by tokenizer.json, load with use_fast=True, engine="builtin", or remove the SentencePiece file.'


class FileKind(StrEnum):
    """The kinds of file that can decide the ids, as `autotok inspect` names them."""

    SENTENCEPIECE = "SentencePiece"
    TOKENIZER_JSON = "tokenizer.json"
    RANKS = "TikToken"
    OWN_FILES = "vocabulary files"


@dataclass(frozen=True)
class Family:
    """What sets a tokenizer class apart.

    `single` and `pair` spell the template: A and B are the texts, `cls` is the token of that role, any other word is
    a setting that holds a token, or else a token itself, and `:1` sets the type id.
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
    saves_tokenizer_json: bool = True
    target_recipe: Recipe | None = None  # where `text_target` has files of its own
    recipe_only: Sequence[str] = ()  # patches that a config gives to the recipe, and never to a tokenizer.json
    without_json_only: Sequence[str] = ()  # patches that a config gives only in a folder that has no tokenizer.json
    tokens_after_vocabulary: Sequence[str] = ()  # special tokens that are in no file, in the order of their ids
    unmatched_tokens: Sequence[str] = ()  # control pieces that are found in a text only if a config declares them
    rank_pattern: str | None = None  # for a rank file in place of the SentencePiece file
    finds_tokens_in_raw_text: bool = False  # the normalizers would mangle an added token, so none is `normalized`

    def but(self, **changes: Any) -> Self:
        """A variation. Its `special_tokens` and `settings` are added to these."""
        for name in ("special_tokens", "settings"):
            changes[name] = {**getattr(self, name), **changes.get(name, {})}
        return replace(self, **changes)

    @property
    def is_byte_level(self) -> bool:
        """Whether the recipe is GPT-2's."""
        return isinstance(self.recipe, ByteLevelRecipe)

    @property
    def takes_ranks(self) -> bool:
        """Whether a TikToken rank file can stand in for the family's files."""
        return self.is_byte_level or self is GENERIC

    def deciding(self, roles: Collection[str], from_slow: bool, fast: bool) -> FileKind | None:
        """Which of the files with these roles decides the ids; None if they hold no vocabulary."""
        has_json, whole = _follows_json(roles, from_slow), not self._absent(roles)
        if self.sentencepiece_file_role in roles and whole and not (has_json and (fast or self is GENERIC)):
            return FileKind.SENTENCEPIECE
        if has_json:
            return FileKind.TOKENIZER_JSON
        if not whole:
            return FileKind.RANKS if RANKS_ROLE in roles else None
        return FileKind.OWN_FILES if self.recipe else None

    def read(self, files: Files, settings: Settings, fast: bool, where: str) -> tuple[Pipeline, bool]:
        """The pipeline before any patch, and whether its stages are the family's, so that its defaults patch them."""
        from_slow = bool(settings.get("from_slow"))
        deciding = self.deciding(files, from_slow, fast)
        if deciding is None:
            wanted = " or ".join(filter(None, [" and ".join(self._absent(files)), "tokenizer.json"]))
            raise TokenizerNotFoundError(where, f"there is no vocabulary: it needs {wanted}", "Add the missing file.")
        if deciding is FileKind.OWN_FILES:
            return self._from_recipe(files, settings, "the family's vocabulary files, read with its own stages"), True
        if deciding is FileKind.RANKS:
            return self._from_ranks(read_ranks(files[RANKS_ROLE]), files[RANKS_ROLE], settings), self.is_byte_level
        if deciding is FileKind.SENTENCEPIECE:
            source = files[self.sentencepiece_file_role or ""]
            has_json = _follows_json(files, from_slow)
            try:
                try:
                    return self._from_recipe(files, settings, "SentencePiece is tried first, and it loaded"), True
                except NotSentencePieceError as error:
                    ranks = _ranks_instead(source, error)
            except FormatError as error:
                if has_json and error.file == source.name:
                    raise FormatError(source.name, error.cause, f"{error.fix} {TO_FOLLOW_JSON}") from error
                raise
            if not has_json:
                return self._from_ranks(ranks, source, settings), self.is_byte_level
        pipeline = read_tokenizer_json(files[JSON_ROLE])
        return pipeline._replace(reason="tokenizer.json is there, and is followed exactly"), False

    def build(self, files: Files, settings: Settings, where: str) -> Pipeline:
        """`read` for a slow class, patched and amended. `settings` patch only the family's own stages."""
        pipeline, own_stages = self.read(files, settings, False, where)
        pipeline = patch(pipeline, settings) if own_stages else pipeline
        return self.amend(pipeline, settings) if self.amend else pipeline

    @property
    def sentencepiece_file_role(self) -> str | None:
        """The role of the SentencePiece file, whether the recipe names it or the family."""
        return self.recipe.role if isinstance(self.recipe, SentencePieceRecipe) else self.sentencepiece_role

    def _absent(self, roles: Collection[str]) -> list[str]:
        return [name for role, name in self.files.items() if role not in roles and role not in self.optional_files]

    def _from_recipe(self, files: Files, settings: Settings, reason: str) -> Pipeline:
        assert self.recipe is not None
        pipeline = self.recipe(files, settings)
        used = pipeline.files or tuple(files[role].name for role in self.files if role in files)
        return pipeline._replace(files=used, reason=reason)

    def _from_ranks(self, model: RankModel, source: Source, settings: Settings) -> Pipeline:
        recipe = self.recipe if isinstance(self.recipe, ByteLevelRecipe) else None
        pattern = recipe.pattern if recipe else self.rank_pattern
        pipeline = rank_pipeline(model, source.name, settings.get("pat_str"), pattern)
        if recipe is None:
            return pipeline
        return pipeline._replace(
            normalizers=recipe.normalizers or pipeline.normalizers, trim_offsets=recipe.trim_offsets
        )

    def __post_init__(self) -> None:
        """Refuse a misspelt template. Whether a word is a token shows only when a vocabulary is loaded."""
        for name, spelled in (("single", self.single), ("pair", self.pair)):
            words = [re.sub(r"(?<=.):\d+$", "", word) for word in spelled.split()]
            if "A" not in words:
                raise PluginError(f"The family's {name} template {spelled!r} lacks the text. Put an A in it.")
            for word in filter(str.isidentifier, set(words) - self.template_words - {"A", "B", "lang"}):
                from difflib import get_close_matches

                for close in get_close_matches(word, self.template_words, 1, cutoff=0.65):
                    raise PluginError(
                        f"The family's {name} template {spelled!r} has the word {word!r}. Did you mean {close}? "
                        "If it is a token, give it a name in `settings`, and use that."
                    )

    @property
    def template_words(self) -> set[str]:
        """The roles and settings that a template may name, whether or not they have a token."""
        return {*STANDARD_WORDS, *(role.removesuffix("_token") for role in self.special_tokens), *self.settings}


GENERIC = Family(SentencePieceRecipe(), files={"vocab_file": "tokenizer.model"})


def _follows_json(roles: Collection[str], from_slow: bool) -> bool:
    return JSON_ROLE in roles and not (from_slow and len(roles) > 1)


def _ranks_instead(source: Source, first: FormatError) -> RankModel:
    try:
        return read_ranks(source)
    except FormatError as second:
        raise FormatError(source.name, f"{first.cause}, and {second.cause}", second.fix) from first
