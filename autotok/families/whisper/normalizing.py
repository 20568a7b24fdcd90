"""Whisper's language-neutral clean-up of a transcript, for measuring error rates."""

import re
import unicodedata

# Letters that Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans({"œ": "oe", "ø": "o", "æ": "ae", "ß": "ss", "đ": "d", "ð": "d", "þ": "th", "ł": "l"})


def basic_normalize(text: str, remove_diacritics: bool = False) -> str:
    """Lowercase, drop what stands in brackets, and turn symbols and punctuation into spaces."""
    text = re.sub(r"\([^)]+\)", "", re.sub(r"[<\[][^>\]]*[>\]]", "", text.lower()))
    if remove_diacritics:
        letters = unicodedata.normalize("NFKD", text).translate(_PLAIN_LETTERS)
        text = "".join(letter for letter in letters if unicodedata.category(letter) != "Mn")
    else:
        text = unicodedata.normalize("NFKC", text)
    text = "".join(" " if unicodedata.category(letter)[0] in "MSP" else letter for letter in text)
    return re.sub(r"\s+", " ", text.lower())
