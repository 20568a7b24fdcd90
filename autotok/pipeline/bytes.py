"""The two ways in which vocabularies spell raw bytes: GPT-2's printable alphabet, and `<0x41>` tokens."""

import codecs


def _alphabet() -> str:
    printable = {*range(0x21, 0x7F), *range(0xA1, 0x100)} - {0xAD}
    stand_ins = iter(range(0x100, 0x200))
    return "".join(chr(byte if byte in printable else next(stand_ins)) for byte in range(256))


ALPHABET = _alphabet()
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
_BYTE_OF = codecs.charmap_build("\0" + ALPHABET[1:])  # it builds its fast table only if NUL comes first


def spell(data: bytes) -> str:
    return codecs.charmap_decode(data, "strict", ALPHABET)[0]


def unspell(token: str) -> bytes | None:
    """The bytes that `token` spells, or None if it has a character from outside the alphabet."""
    try:
        return None if "\0" in token else codecs.charmap_encode(token.replace(ALPHABET[0], "\0"), "strict", _BYTE_OF)[0]
    except UnicodeEncodeError:
        return None
