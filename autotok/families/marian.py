"""Marian: one SentencePiece model for each side of a translation, numbered by a vocabulary file."""

import os
import re
from collections.abc import Collection
from typing import Any

from autotok.calls.decoding import listed_ids as id_rows
from autotok.core.compiled import Compiled
from autotok.errors import TokenizerNotFoundError
from autotok.families.sentencepiece import END_TOKENS, SentencePieceTokenizer, listed_ids
from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings
from autotok.files.source import Source
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.formats.vocab_files import read_vocab_json
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline

_LANGUAGE_TAG = r"\A>>[\s\S]*?<<"  # such as >>fr<<, which asks for a translation into French
_is_language_tag = re.compile(r">>(?:(?!<<).)*<<", re.DOTALL).fullmatch


def _side(model: Source, vocab: Source, settings: Settings) -> Pipeline:
    layout = listed_ids(read_vocab_json(vocab), vocab, settings)._replace(whole=_is_language_tag)
    pipeline = read_sentencepiece(model, layout)
    return pipeline._replace(pre_tokenizers=(stages.split(_LANGUAGE_TAG),), files=(model.name, vocab.name))


def _source_side(files: Files, settings: Settings) -> Pipeline:
    return _side(files["source_spm"], files["vocab"], settings)


def _target_side(files: Files, settings: Settings) -> Pipeline:
    role = "target_vocab_file" if settings["separate_vocabs"] else "vocab"
    if absent := [MarianTokenizer.family.files[name] for name in ("target_spm", role) if name not in files]:
        where = os.path.dirname(next(iter(files.values())).name) or "."
        raise TokenizerNotFoundError(where, f"the target side needs {' and '.join(absent)}", "Add the missing file.")
    return _side(files["target_spm"], files[role], settings)


class MarianTokenizer(SentencePieceTokenizer):
    """With `separate_vocabs`, `text_target` and `decode` use target_vocab.json, and all else the source's."""

    family = Family(
        _source_side,
        files={
            "source_spm": "source.spm",
            "target_spm": "target.spm",
            "vocab": "vocab.json",
            "target_vocab_file": "target_vocab.json",
        },
        target_recipe=_target_side,
        optional_files=("target_vocab_file",),
        sentencepiece_role="source_spm",
        special_tokens=END_TOKENS,
        single="A eos",
        pair="A B:1 eos:1",
        settings={"separate_vocabs": False, "source_lang": None, "target_lang": None},
    )
    model_max_length = 512
    separate_vocabs: bool

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        *,
        use_source_tokenizer: bool = False,
        **ignored: Any,
    ) -> Any:
        """The text of target ids, or with `use_source_tokenizer` that of source ids."""
        if not (use_source_tokenizer and self.separate_vocabs):
            return super().decode(token_ids, skip_special_tokens, clean_up_tokenization_spaces, **ignored)
        (ids, is_batch), compiled = id_rows(token_ids), self._compiled
        if is_batch:
            return self.batch_decode(ids, skip_special_tokens, clean_up_tokenization_spaces, use_source_tokenizer=True)
        detokenizer = compiled.detokenizer_for("source", compiled.current())
        return detokenizer.text(ids, bool(skip_special_tokens), self._cleans_up(clean_up_tokenization_spaces))

    @property
    def supported_language_codes(self) -> list[str]:
        return [] if self.separate_vocabs else list(filter(_is_language_tag, self._compiled.pipeline.model.ids))

    def get_src_vocab(self) -> dict[str, int]:
        return self.get_vocab()

    def get_tgt_vocab(self) -> dict[str, int]:
        target = self._compiled.current(target=True)
        return {**target.model.ids, **{token.content: id_ for id_, token in target.added_tokens.items()}}

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        _ = compiled.declared_target  # a missing file shows now
        return super()._settled(compiled, given)
