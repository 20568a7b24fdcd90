"""What a package needs to add a family, an engine or a format. docs/plugins.md shows how."""

from autotok.engine.builtin import open_engine as builtin_engine
from autotok.engine.protocol import Description, Encoded, Engine
from autotok.errors import EngineDeclinedError
from autotok.family.character_bpe import CharacterBPERecipe, character_bpe
from autotok.family.declaration import Family
from autotok.family.recipes import ByteLevelRecipe, Files, SentencePieceRecipe, Settings, WordPieceRecipe
from autotok.files.source import Source
from autotok.formats.format import Format
from autotok.formats.plain_pickle import read_plain_pickle
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.formats.vocab_files import read_bpe, read_merge_lines, read_token_lines, read_vocab_json
from autotok.optional import require
from autotok.pipeline.model import Model, custom_model, vocab_model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import IdLayout
from autotok.pipeline.stages import Stage, decoder, normalizer, pre_tokenizer, replace, split

__all__ = [
    "ByteLevelRecipe",
    "CharacterBPERecipe",
    "Description",
    "Encoded",
    "Engine",
    "EngineDeclinedError",
    "Family",
    "Files",
    "Format",
    "IdLayout",
    "Model",
    "Pipeline",
    "SentencePieceRecipe",
    "Settings",
    "Source",
    "Stage",
    "WordPieceRecipe",
    "builtin_engine",
    "character_bpe",
    "custom_model",
    "decoder",
    "normalizer",
    "pre_tokenizer",
    "read_bpe",
    "read_merge_lines",
    "read_plain_pickle",
    "read_sentencepiece",
    "read_token_lines",
    "read_vocab_json",
    "replace",
    "require",
    "split",
    "vocab_model",
]
