"""Decoding while ids arrive."""

import os
from collections.abc import Iterable, Mapping, Sequence

from autotok.batch.tensors import id_list, to_python
from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.errors import InputError

Stop = str | int | Iterable[str | int]


class DecodeStream:
    """Joined, the results of `step` and `flush` are the `decode` of all ids, less that of the prompt."""

    stopped_at: str | int | None = None  # the item of `stop` that ended the text

    def __init__(self, detokenizer: Detokenizer, prompt: list[int], skip_special: bool, clean_up: bool) -> None:
        self._detokenizer, self._skip_special, self._clean_up = detokenizer, skip_special, clean_up
        self._token, self._feed = detokenizer.token[skip_special], detokenizer.start(clean_up)
        self._owed = ""  # text of the prompt that a decoder still holds back
        self._settled, self._middle_text = False, detokenizer.middle_text
        if tokens := detokenizer.tokens(prompt, skip_special):
            sent = self._feed(tokens, False)
            self._owed = detokenizer.start(clean_up)(tokens, True)[len(sent) :]

    @property
    def stopped(self) -> bool:
        """Whether the text has reached one of the strings or ids in `stop`."""
        return self.stopped_at is not None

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


class StopStrings:
    """Finds the first of some strings in a text that arrives in pieces, and holds back what may be the start of one."""

    def __init__(self, strings: Sequence[str]) -> None:
        self._strings, self._held = strings, ""
        self._starts = {text[:end] for text in strings for end in range(1, len(text))}

    def cut(self, new: str, final: bool) -> tuple[str, str | None]:
        """The text that is now certain, and the string that ends it, if one has come."""
        text, self._held = self._held + new, ""
        if found := [(at + len(stop), at, stop) for stop in self._strings if (at := text.find(stop)) >= 0]:
            _, end, stop = min(found)
            return text[:end], stop
        end = len(text) if final else next((at for at in range(len(text)) if text[at:] in self._starts), len(text))
        self._held = text[end:]
        return text[:end], None


def read_stops(stop: Stop) -> tuple[list[str], list[int]]:
    stops = [stop] if isinstance(stop, str | int) else list(to_python(stop))
    if wrong := [item for item in stops if not (type(item) is int or (isinstance(item, str) and item))]:
        raise InputError(f"`stop` takes texts that are not empty, and ids, but not {wrong[0]!r}.")
    return [item for item in stops if isinstance(item, str)], [item for item in stops if isinstance(item, int)]


class StoppingStream(DecodeStream):
    """A stream that ends before the first stop string or stop id, and never gives out the start of one."""

    def __init__(self, stream: DecodeStream, stop: Stop, added_ids: Mapping[str, int]) -> None:
        texts, ids = read_stops(stop)
        self._stream, self._strings, self._flushed = stream, StopStrings(texts), False
        # A special token stops it by its id too, since its text may be skipped.
        self._ids: dict[int, str | int] = {added_ids[text]: text for text in texts if text in added_ids}
        self._ids |= {token_id: token_id for token_id in ids}

    def step(self, ids: int | Iterable[int]) -> str:
        """The text that these ids make certain, up to a stop. After one it is empty."""
        if self._flushed:
            self._flushed, self.stopped_at = False, None
        pieces = []
        for token_id in (ids,) if type(ids) is int else id_list(ids):
            if self.stopped:
                break
            if token_id in self._ids:
                pieces.append(self._checked(self._stream.flush(), final=True))
                self.stopped_at = self.stopped_at or self._ids[token_id]
            else:
                pieces.append(self._checked(self._stream.step(token_id)))
        return "".join(pieces)

    def flush(self) -> str:
        """End the text and give what was held back, unless it has stopped. A further step starts a new text."""
        rest, self._flushed = self._stream.flush(), True
        return "" if self.stopped else self._checked(rest, final=True)

    def _checked(self, new: str, final: bool = False) -> str:
        text, self.stopped_at = self._strings.cut(new, final)
        return text
