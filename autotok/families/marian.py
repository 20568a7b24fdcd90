"""Marian: one SentencePiece model for each side of a translation, numbered by a vocabulary file."""

import copy
import re
from typing import Any

from autotok.engine.detokenizer import Detokenizer
from autotok.errors import TokenizerNotFoundError
from autotok.families.sentencepiece import END_TOKENS, SentencePieceTokenizer, listed_ids
from autotok.files.source import Source
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.formats.vocab_files import read_vocab_json
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.core import derived
from autotok.tokenizer.family import Family
from autotok.tokenizer.recipes import Files, Settings

_LANGUAGE_TAG = r"\A>>[\s\S]*?<<"  # such as >>fr<<, which asks for a translation into French
_is_language_tag = re.compile(r">>(?:(?!<<).)*<<", re.DOTALL).fullmatch


def _side(model: Source, vocab: Source, settings: Settings) -> Pipeline:
    layout = listed_ids(read_vocab_json(vocab), vocab, settings)._replace(whole=_is_language_tag)
    pipeline = read_sentencepiece(model, layout)
    return pipeline._replace(pre_tokenizers=(stages.split(_LANGUAGE_TAG),), files=(model.name, vocab.name))


def _source_side(files: Files, settings: Settings) -> Pipeline:
    return _side(files["source_spm"], files["vocab"], settings)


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
        optional_files=("target_vocab_file",),
        sentencepiece_role="source_spm",
        special_tokens=END_TOKENS,
        single="A eos",
        pair="A B:1 eos:1",
        settings={"separate_vocabs": False, "source_lang": None, "target_lang": None},
    )
    model_max_length = 512

    def target_pipeline(self, pipeline: Pipeline) -> Pipeline:
        role = "target_vocab_file" if self.separate_vocabs else "vocab"
        if absent := [self.family.files[name] for name in ("target_spm", role) if name not in self._files]:
            cause = f"the target side needs {' and '.join(absent)}"
            raise TokenizerNotFoundError(self.name_or_path or type(self).__name__, cause, "Add the missing file.")
        return _side(Source(*self._files["target_spm"]), Source(*self._files[role]), self._settings)

    def decode(self, token_ids: Any, *arguments: Any, use_source_tokenizer: bool = False, **keywords: Any) -> Any:
        """The text of target ids, or with `use_source_tokenizer` that of source ids."""
        if use_source_tokenizer and self.separate_vocabs:
            twin = copy.copy(self)  # a call must not change what other threads see
            twin._memo = {"_pipeline": self._pipeline, "_detokenizer": self._source_detokenizer}
            return twin.decode(token_ids, *arguments, **keywords)
        return super().decode(token_ids, *arguments, **keywords)

    @property
    def supported_language_codes(self) -> list[str]:
        return [] if self.separate_vocabs else list(filter(_is_language_tag, self._pipeline.model.ids))

    def get_src_vocab(self) -> dict[str, int]:
        return self.get_vocab()

    def get_tgt_vocab(self) -> dict[str, int]:
        target = self._current(target=True)
        return {**target.model.ids, **{token.content: id_ for id_, token in target.added_tokens.items()}}

    @derived
    def _source_detokenizer(self) -> Detokenizer:
        return Detokenizer(self._current())

    def _start(self) -> None:
        super()._start()
        self._engine(target=True)
