"""ABEJA's GPT-NeoX-Japanese, in whose vocabulary the spellings of one word share an id."""

import re
from collections.abc import Iterator, Mapping

from autotok import PreTrainedTokenizer
from autotok.errors import FormatError, InputError
from autotok.plugin import Family, Files, Pipeline, Settings, Source, custom_model, decoder

Span = tuple[int, int]

_REWRITTEN = {" ": "<SP>", "\u3000": "<SP>", "\r\n": "<BR>", "\n": "<BR>", "\r": "<BR>", "\t": "<TAB>"}
_REWRITTEN |= dict.fromkeys("—−", "ー")
_DECODED = {"<SP>": " ", "<BR>": "\n", "<TAB>": "\t", "<BLOCK>": "▀", "<KIGOU>": "ǀ", "<U2000U2BFF>": "‖"}
_BYTES = {f"<|byte{byte}|>": bytes([byte]) for byte in range(256)}
# Characters that the vocabulary lacks, and that one token stands for.
_CLASSES = (
    *(("<KIGOU>", *bounds) for bounds in ((0xA1, 0xBF), (0x1C0, 0x1C3), (0x2B9, 0x2FF), (0x300, 0x362))),
    ("<U2000U2BFF>", 0x2000, 0x2BFF),
)
_LONGEST_WORD = 3  # but for a tag in angle brackets


def _emoji_tables(source: Source) -> list[Mapping[str, str]]:
    tables = [source.json().get(name) for name in ("emoji", "emoji_inv")]
    checked = [t for t in tables if isinstance(t, dict) and all(k and isinstance(v, str) for k, v in t.items())]
    if len(checked) < len(tables):
        raise FormatError(source.name, "it needs the tables emoji and emoji_inv", "Replace it with the model's own.")
    return list(checked)


def _unknown(character: str) -> list[str]:
    named = [token for token, first, last in _CLASSES if first <= ord(character) <= last]
    return named or [f"<|byte{byte}|>" for byte in character.encode()]


def _origins_after(text: str, origins: list[Span], old: str, new: str) -> list[Span]:
    """Where each character comes from, once `old` has been replaced with `new`."""
    after, at = [], 0
    for match in re.finditer(re.escape(old), text):
        after += origins[at : match.start()] + [(origins[match.start()][0], origins[match.end() - 1][1])] * len(new)
        at = match.end()
    return after + origins[at:]


def _recipe(files: Files, settings: Settings) -> Pipeline:
    if settings["do_clean_text"]:
        raise InputError("autotok lacks do_clean_text, which masks addresses, dates and prices. Set it to False.")
    # As in transformers, the line that holds only a comma has no spelling.
    lines = [line.split(",") for line in files["vocab_file"].lines()]
    vocab = {spelling: token_id for token_id, line in enumerate(lines) for spelling in line if spelling}
    emoji, emoji_of = _emoji_tables(files["emoji_file"])
    longest, texts = max(map(len, vocab), default=0), {**_DECODED, **emoji_of}

    rewritten = (*_REWRITTEN.items(), *emoji.items())

    def scan(text: str) -> Iterator[tuple[str, int, int]]:
        """At each place the longest tag, or else the word with the lowest id."""
        at = 0
        while at < len(text):
            is_tag = text[at] == "<"
            starts = (text[at : at + length] for length in range(longest if is_tag else _LONGEST_WORD, 0, -1))
            found = [word for word in starts if word in vocab]
            if is_tag and found and len(found[0]) > 2:
                found = found[:1]
            word = min(found, key=vocab.__getitem__, default="")
            end = at + (len(word) or 1)
            yield from ((token, at, end) for token in ([word] if word else _unknown(text[at])))
            at = end

    def cut(text: str) -> list[str]:
        for old, new in rewritten:
            text = text.replace(old, new)
        return [token for token, _, _ in scan(text)]

    def spans(text: str) -> list[Span]:
        origins = [(at, at + 1) for at in range(len(text))]
        for old, new in rewritten:
            if old in text:
                text, origins = text.replace(old, new), _origins_after(text, origins, old, new)
        return [(origins[start][0], origins[end - 1][1]) for _, start, end in scan(text)]

    def join(tokens: list[str]) -> str:
        return b"".join(_BYTES.get(token) or texts.get(token, token).encode() for token in tokens).decode(
            errors="replace"
        )

    model = custom_model(vocab, cut, settings.get("unk_token"), spans=spans)
    model.summary = model.summary | {"size": len(lines), "end": len(lines)}
    model.tokens = tuple(line[0] for line in lines)
    return Pipeline(model, decoders=(decoder("Custom", function=join),))


class GPTNeoXJapaneseTokenizer(PreTrainedTokenizer):
    """An id decodes to its first spelling."""

    family = Family(
        _recipe,
        files={"vocab_file": "vocab.txt", "emoji_file": "emoji.json"},
        special_tokens={
            "bos_token": "<|startoftext|>",
            **dict.fromkeys(("eos_token", "unk_token", "pad_token"), "<|endoftext|>"),
        },
        settings={"do_clean_text": False, "from_slow": True},
    )
