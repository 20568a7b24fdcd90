"""What all normalizers share: a rewritten text, and where each of its characters came from."""

from collections.abc import Callable, Iterable, Sequence

from autotok.memo import Memo, lazy, look_up

Origins = Sequence[int]


class Normalizer:
    def apply(self, text: str) -> str:
        return self.align(text)[0]

    def apply_each(self, texts: list[str]) -> list[str]:
        return list(map(self.apply, texts))

    def align(self, text: str) -> tuple[str, Origins]:
        raise NotImplementedError


def assemble(parts: Iterable[tuple[str, Iterable[int]]]) -> tuple[str, Origins]:
    texts: list[str] = []
    origins: list[int] = []
    for text, part_origins in parts:
        texts.append(text)
        origins += part_origins
    return "".join(texts), origins


def follow(origins: Origins, moved: Origins) -> Origins:
    """The origins of a text's characters after a step, given where in the text each one came from."""
    return origins[moved.start : moved.stop] if isinstance(moved, range) else look_up(origins, moved)


class CharacterMap(Normalizer):
    """Rewrites each character by itself."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._table = Memo(self._converted)
        self._convert = convert
        self._resized: set[str] = set()  # the characters so far that become none, or several

    def apply(self, text: str) -> str:
        if text.isascii() and (quick := self._for_ascii):
            return text.encode().translate(*quick).decode()
        return text.translate(self._table)

    def align(self, text: str) -> tuple[str, Origins]:
        table, rewritten = self._table, self.apply(text)
        if len(rewritten) == len(text) and ((text.isascii() and self._for_ascii) or self._resized.isdisjoint(text)):
            return rewritten, range(len(text))
        return rewritten, [index for index, code in enumerate(map(ord, text)) for _ in table[code] or ""]

    @lazy
    def _for_ascii(self) -> tuple[bytes, bytes] | None:
        """The arguments of `bytes.translate`, unless some ASCII character becomes more than a byte."""
        new = [(self._table[code] or "").encode() for code in range(128)]
        if any(len(data) > 1 for data in new):
            return None
        dropped = bytes(code for code, data in enumerate(new) if not data)
        return b"".join(data or b"\0" for data in new) + bytes(128), dropped

    def _converted(self, code: int) -> str | None:
        if len(new := self._convert(chr(code))) != 1:
            self._resized.add(chr(code))
        return new or None
