"""Decoding while ids arrive."""

import os
from collections.abc import Iterable

from autotok.batch.tensors import id_list
from autotok.engine.detokenizer import Detokenizer


class DecodeStream:
    """Joined, the results of `step` and `flush` are the `decode` of all ids, less that of the prompt."""

    def __init__(self, detokenizer: Detokenizer, prompt: list[int], skip_special: bool, clean_up: bool) -> None:
        self._detokenizer, self._skip_special, self._clean_up = detokenizer, skip_special, clean_up
        self._token, self._feed = detokenizer.token[skip_special], detokenizer.start(clean_up)
        self._owed = ""  # text of the prompt that a decoder still holds back
        self._settled, self._middle_text = False, detokenizer.middle_text
        if tokens := detokenizer.tokens(prompt, skip_special):
            sent = self._feed(tokens, False)
            self._owed = detokenizer.start(clean_up)(tokens, True)[len(sent) :]

    def step(self, ids: int | Iterable[int]) -> str:
        """The text that these ids make certain; empty while a character is incomplete."""
        if type(ids) is not int:
            text = self._feed(self._detokenizer.tokens(id_list(ids), self._skip_special), False)
            self._settled = False
        elif (token := self._token[ids]) is None:
            return ""
        elif self._settled and ids in self._middle_text:
            return self._middle_text[ids]
        else:
            text = self._feed([token], False)
            settled = bool(text) and not (self._clean_up or self._owed) and self._detokenizer.settles(token)
            if settled and self._settled:
                self._middle_text[ids] = text
            self._settled = settled
        return self._past_the_prompt(text) if self._owed else text

    def flush(self) -> str:
        """End the text and give what was held back. A further step starts a new text."""
        text = self._past_the_prompt(self._feed([], True))
        self._feed, self._owed, self._settled = self._detokenizer.start(self._clean_up), "", False
        return text

    def _past_the_prompt(self, text: str) -> str:
        shared = len(os.path.commonprefix([self._owed, text]))
        self._owed = self._owed[shared:] if shared == len(text) else ""
        return text[shared:]
