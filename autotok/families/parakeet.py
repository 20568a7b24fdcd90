"""Speech recognisers that give one subword id for each frame of audio: Parakeet and LASR."""

from typing import Any

from autotok.calls import decoding
from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.families.sentencepiece import T5Tokenizer
from autotok.families.wordpiece import WITH_TYPE_IDS
from autotok.family.declaration import Family
from autotok.pipeline import stages
from autotok.pipeline.model import unmatchable
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast

_GAP = unmatchable("blank")


class _Collapsing(Detokenizer):
    """The blank and each skipped token stay as a gap until repeats have collapsed, as they part double letters."""

    def __init__(self, pipeline: Pipeline, blank_id: int | None) -> None:
        collapse = stages.decoder("CTC", pad_token=_GAP, cleanup=False)
        # Without decoders, tokens are joined with spaces.
        own = pipeline.decoders or (stages.decoder("WordPiece", prefix=_GAP, cleanup=False),)
        super().__init__(pipeline._replace(decoders=(collapse, *own)))
        self._blank_id = blank_id

    def _token(self, skip_special: bool, value: int) -> str | None:
        token = super()._token(skip_special, value)
        return _GAP if token is None or value == self._blank_id else token


class _FrameTokenizer(PreTrainedTokenizer):
    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        group_tokens: bool = True,
        **options: Any,
    ) -> Any:
        """Collapse repeated ids, then drop the blank, which is the pad token. For labels pass `group_tokens=False`."""
        ids, is_batch = decoding.listed_ids(token_ids)
        if is_batch:
            options["group_tokens"] = group_tokens
        elif not group_tokens:
            blank, clean_up = self.pad_token_id, self._cleans_up(clean_up_tokenization_spaces)
            kept = [token_id for token_id in ids if token_id != blank]
            return self._compiled.detokenizer.text(kept, bool(skip_special_tokens), clean_up)
        return super().decode(ids, skip_special_tokens, clean_up_tokenization_spaces, **options)

    @property
    def _detokenizer(self) -> Detokenizer:
        given = self._compiled.current(), self.pad_token_id
        return self._compiled.parts.get("collapsing", given, lambda: _Collapsing(*given))


class ParakeetTokenizer(_FrameTokenizer):
    family = Family(saved_under_own_name=True)
    model_input_names = WITH_TYPE_IDS


class ParakeetTokenizerFast(PreTrainedTokenizerFast, ParakeetTokenizer): ...


class LasrTokenizer(_FrameTokenizer, T5Tokenizer):
    family = T5Tokenizer.family.but(saved_under_own_name=True)


class LasrTokenizerFast(PreTrainedTokenizerFast, LasrTokenizer): ...
