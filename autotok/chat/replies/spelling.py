"""Tells a control token from the same characters in ordinary tokens, in the text that is decoded from ids."""

import re
from collections.abc import Collection

# Stands before the last character of a spelled-out control token, so that no delimiter matches. It is half of a
# surrogate pair, which no ids decode to.
ESCAPE = "\udfff"


def unescaped(text: str) -> str:
    return text.replace(ESCAPE, "")


class Spellings:
    """The texts of a vocabulary's control tokens."""

    def __init__(self, tokens: Collection[str]) -> None:
        self._tokens = frozenset(tokens)
        self._lengths = sorted({len(token) for token in tokens})
        self.longest = max(self._lengths, default=1)
        last = "".join({token[-1] for token in tokens})
        self._last_character = re.compile(f"[{re.escape(last)}]" if last else "(?!)")

    def escaped(self, text: str, before: str = "") -> str:
        """`text` is from ordinary tokens, and so is the text `before` it."""
        if not self._last_character.search(text):
            return text
        whole = before + text

        def escape(last: re.Match[str]) -> str:
            end = len(before) + last.end()
            is_token = any(whole[end - length : end] in self._tokens for length in self._lengths if length <= end)
            return ESCAPE + last[0] if is_token else last[0]

        return self._last_character.sub(escape, text)
