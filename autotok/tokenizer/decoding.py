"""From ids back to text."""

from collections.abc import Iterable, Sequence
from typing import Any

from autotok.engine.decoders import clean_up_spaces
from autotok.engine.detokenizer import Detokenizer, checked_id
from autotok.tokenizer.core import derived
from autotok.tokenizer.stream import DecodeStream
from autotok.tokenizer.tensors import id_list, to_python
from autotok.tokenizer.vocabulary import VocabularyMethods

_LONGEST_CHARACTER = 4  # in tokens of one byte


class DecodingMethods(VocabularyMethods):
    @derived
    def _detokenizer(self) -> Detokenizer:
        return Detokenizer(self._current(target=True))

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **ignored: Any,
    ) -> Any:
        """The text of an id or a sequence of ids; for a batch, a list of texts. An id without a token is skipped."""
        ids = id_list(token_ids)
        if ids and type(ids[0]) is not int:
            ids = list(map(to_python, ids))
            if isinstance(ids[0], list | tuple):
                return self.batch_decode(ids, skip_special_tokens, clean_up_tokenization_spaces, **ignored)
        detokenizer = self._detokenizer
        feed = detokenizer.start(self._cleans_up(clean_up_tokenization_spaces))
        return feed(detokenizer.tokens(ids, bool(skip_special_tokens)), True)

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **keywords: Any,
    ) -> list[str]:
        """One text for each item, be it a sequence or a single id."""
        keywords |= {
            "skip_special_tokens": skip_special_tokens,
            "clean_up_tokenization_spaces": clean_up_tokenization_spaces,
        }
        return [self.decode(ids, **keywords) for ids in id_list(sequences)]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        detokenizer, added = self._detokenizer, self._added_ids
        spelled = [detokenizer.tokens([added[token]], False)[0] if token in added else token for token in tokens]
        return detokenizer.start(False)(spelled, True)

    def clean_up_tokenization(self, out_string: str) -> str:
        """Remove the spaces before punctuation and English endings."""
        return clean_up_spaces(out_string)

    def token_bytes(self, token_id: int) -> bytes:
        """The raw bytes that a token adds in the middle of a text; they may be part of a character."""
        return self._detokenizer.token_bytes(checked_id(to_python(token_id)))

    def stream(
        self,
        prompt_ids: Any = (),
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> DecodeStream:
        """A decoder for the ids that follow `prompt_ids`, one step at a time."""
        clean_up = self._cleans_up(clean_up_tokenization_spaces)
        return DecodeStream(self._detokenizer, id_list(prompt_ids), bool(skip_special_tokens), clean_up)

    def decode_token(
        self,
        all_input_ids: Sequence[int],
        prefix_offset: int = 0,
        read_offset: int = 0,
        skip_special_tokens: bool = False,
    ) -> tuple[str, int, int]:
        """PaddleNLP's way to stream: the text after `read_offset`, and the two offsets for the next call."""
        before, text = (
            self.decode(all_input_ids[prefix_offset:end], skip_special_tokens, False) for end in (read_offset, None)
        )
        if len(text) <= len(before):
            return "", prefix_offset, read_offset
        if not text.endswith("\ufffd"):
            return text[len(before) :], read_offset, len(all_input_ids)
        # The last character may be incomplete. Hand over what lies before it, if that ends between two tokens.
        for end in range(len(all_input_ids) - _LONGEST_CHARACTER, max(read_offset, len(all_input_ids) - 8), -1):
            head, tail = (
                self.decode(all_input_ids[a:b], skip_special_tokens, False)
                for a, b in ((prefix_offset, end), (end, None))
            )
            if head + tail == text:
                return head[len(before) :], read_offset, end
        return "", prefix_offset, read_offset

    def _cleans_up(self, asked: bool | None) -> bool:
        if asked is None:
            return self.clean_up_tokenization_spaces and self._pipeline.model.kind != "BPE"
        return asked
