"""Steps from tokens to text. Each takes its tokens in any portions, so a stream and `decode` share one code path."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby

from autotok.engine.stages.regexes import Pattern
from autotok.memo import Memo, look_up
from autotok.pipeline.bytes import unspell
from autotok.pipeline.sentencepiece import MARKER
from autotok.pipeline.stages import CUSTOM, Stage, replace

# It gets the next tokens and whether they are the last, and gives what has become certain.
Step = Callable[[list[str], bool], list[str]]
NewStep = Callable[[], Step]

_BEFORE_PUNCTUATION = [(" .", "."), (" ?", "?"), (" !", "!"), (" ,", ","), (" ' ", "'"), (" n't", "n't"), (" 'm", "'m")]
_BEFORE_ENDINGS = [(" 's", "'s"), (" 've", "'ve"), (" 're", "'re")]
_SPACE_CLEAN_UP = _BEFORE_PUNCTUATION + _BEFORE_ENDINGS
_TOKEN_CLEAN_UP = [*_BEFORE_PUNCTUATION, (" do not", " don't"), *_BEFORE_ENDINGS]
_MAY_BE_CLEANED = re.compile(r" [ 'nvr]*\Z")

_MARKER_TO_SPACE = replace(MARKER, " ")
_BYTE_TOKEN = re.compile("<0x[0-9A-Fa-f]{2}>")
_ESCAPED_BYTES = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")
_Utf8 = codecs.getincrementaldecoder("utf-8")


def fallback_byte(token: str) -> int | None:
    return int(token[3:5], 16) if _BYTE_TOKEN.fullmatch(token) else None


def byte_level_bytes(token: str) -> bytes:
    return unspell(token) or token.encode(errors="replace")


def _each(convert: Callable[[list[str]], list[str]], first: Callable[[str], str] | None = None) -> NewStep:
    """Converts every token by itself, and the first of all with `first`."""

    def new() -> Step:
        opening = first

        def step(tokens: list[str], _: bool) -> list[str]:
            nonlocal opening
            result = convert(tokens)
            if opening and tokens:
                result[0], opening = opening(tokens[0]), None
            return result

        return step

    return new


def _remembered(convert: Callable[[str], str]) -> Callable[[list[str]], list[str]]:
    return partial(look_up, Memo(convert))


def _replacing(old: str, new: str) -> Callable[[list[str]], list[str]]:
    return lambda tokens: [token.replace(old, new) for token in tokens]


def _byte_level(bytes_of: Memo[str, bytes]) -> Step:
    held = b""  # an incomplete character

    def step(tokens: list[str], last: bool) -> list[str]:
        nonlocal held
        data = held + (unspell("".join(tokens)) or b"".join(look_up(bytes_of, tokens)))
        text, used = codecs.utf_8_decode(data, "replace", last)
        held = data[used:]
        return [text]

    return step


def _byte_fallback() -> NewStep:
    byte_of = Memo(fallback_byte).__getitem__

    def new() -> Step:
        utf8, in_run = _Utf8("surrogateescape"), False  # which marks each bad byte by itself

        def step(tokens: list[str], last: bool) -> list[str]:
            nonlocal in_run
            if not in_run and "<0x" not in "".join(tokens):
                return tokens
            result = []
            for token, byte in zip(tokens, map(byte_of, tokens), strict=True):
                if byte is not None or in_run:
                    in_run = byte is not None
                    if text := utf8.decode(b"" if byte is None else bytes([byte]), not in_run):
                        result.append(text.translate(_ESCAPED_BYTES))
                if byte is None:
                    result.append(token)
            if last and (text := utf8.decode(b"", True)):
                result.append(text.translate(_ESCAPED_BYTES))
            return result

        return step

    return new


def _word_ends(suffix: str) -> Step:
    owed = ""  # the space after a word shows only when a token follows

    def step(tokens: list[str], _: bool) -> list[str]:
        nonlocal owed
        result = []
        for token in tokens:
            result.append(owed + token.removesuffix(suffix).replace(suffix, " "))
            owed = " " if token.endswith(suffix) else ""
        return result

    return step


def _ctc(stage: Stage) -> Step:
    previous = None

    def step(tokens: list[str], _: bool) -> list[str]:
        nonlocal previous
        distinct = [token for token, _ in groupby([previous, *tokens])][1:]
        previous = tokens[-1] if tokens else previous
        texts = [str(token).replace(stage["pad_token"], "") for token in distinct]
        if stage["cleanup"]:
            texts = [_clean_token(text).replace(stage["word_delimiter_token"], " ") for text in texts]
        return list(filter(None, texts))

    return step


def _replace_in_text(old: str, new: str) -> Step:
    """Holds back an ending that may become `old`."""
    held = ""

    def step(pieces: list[str], last: bool) -> list[str]:
        nonlocal held
        text, held = held + "".join(pieces), ""
        if last:
            return [text.replace(old, new)]
        parts = text.split(old)
        tail = parts[-1]
        for start in range(max(0, len(tail) - len(old) + 1), len(tail)):
            if old.startswith(tail[start:]):
                parts[-1], held = tail[:start], tail[start:]
                break
        return [new.join(parts)]

    return step


def _strip_text(stage: Stage) -> Step:
    to_strip, held = stage["start"], ""

    def step(pieces: list[str], _: bool) -> list[str]:
        nonlocal to_strip, held
        text = held + "".join(pieces)
        if to_strip:
            rest = _strip(text, stage["content"], to_strip, 0)
            text, to_strip = rest, 0 if rest else to_strip - len(text)
        sure = _strip(text, stage["content"], 0, stage["stop"]) if stage["stop"] else text
        held = text[len(sure) :]
        return [sure]

    return step


def _windowed(join: Callable[[list[str]], str]) -> Step:
    """Any function of all tokens, on the assumption that a token affects only the text near it."""
    window: list[str] = []
    before, sent = "", 0

    def step(tokens: list[str], last: bool) -> list[str]:
        nonlocal window, before, sent
        window += tokens
        text = join(list(window)) if window else ""
        if last:
            return [text[sent:]]
        # The last token's text, and a character that may be incomplete, can still change.
        sure = len(os.path.commonprefix([before, text[:-3] + text[-3:].rstrip("\ufffd")])) if tokens else 0
        fresh, sent, before = text[sent:sure], max(sent, sure), text
        if len(window) > 32 and (shorter := join(window[-16:])).endswith(text[max(sent - 1, 0) :]):
            window, before, sent = window[-16:], shorter, len(shorter) - len(text) + sent
        return [fresh]

    return step


def _at_the_end(new_step: NewStep) -> Step:
    """A step for single tokens that comes after they were fused: it has to see the whole text."""
    pieces: list[str] = []

    def step(more: list[str], last: bool) -> list[str]:
        pieces.extend(more)
        return new_step()(["".join(pieces)], True) if last else []

    return step


def _strip(text: str, content: str, start: int, stop: int) -> str:
    text = text[:start].lstrip(content) + text[start:]
    return text[:-stop] + text[-stop:].rstrip(content) if stop else text


def _clean_token(text: str) -> str:
    return text if text[1:].isalnum() else clean_up_spaces(text, _TOKEN_CLEAN_UP)


def _on_tokens(stage: Stage, file: str) -> NewStep:
    match stage["type"]:
        case "BPEDecoder":
            return partial(_word_ends, stage["suffix"])
        case "ByteFallback":
            return _byte_fallback()
        case "ByteLevel":
            return partial(_byte_level, Memo(byte_level_bytes))
        case "CTC":
            return partial(_ctc, stage)
        case "Metaspace":
            marker, opening = stage["replacement"], " " if stage["prepend_scheme"] == "never" else ""
            return _each(_replacing(marker, " "), lambda token: token.replace(marker, opening))
        case "Replace":
            pattern, content = Pattern(stage["pattern"], file), stage["content"]
            if pattern.literal:
                return _each(_replacing(pattern.literal, content))
            return _each(_remembered(partial(pattern.replace, content=content)))
        case "Strip":
            return _each(_remembered(lambda token: _strip(token, stage["content"], stage["start"], stage["stop"])))
        case "WordPiece":
            prefix, clean = stage["prefix"], _clean_token if stage["cleanup"] else str
            return _each(_remembered(lambda t: clean(t[len(prefix) :] if t.startswith(prefix) else f" {t}")), clean)
    return partial(_windowed, stage["function"])


def _on_text(stage: Stage, file: str) -> NewStep:
    if stage["type"] == "Strip":
        return partial(_strip_text, stage)
    if stage["type"] == "Replace" and stage["pattern"].get("String"):
        return partial(_replace_in_text, stage["pattern"]["String"], stage["content"])
    if stage["type"] == CUSTOM:
        return partial(_windowed, lambda pieces: stage["function"](["".join(pieces)]))
    return partial(_at_the_end, _on_tokens(stage, file))


def build_decoders(stages: Iterable[Stage], file: str) -> list[NewStep]:
    """Without any stage, tokens are joined with spaces."""
    steps, fused = [], False
    for stage in stages:
        if stage["type"] == CUSTOM and "new_step" in stage:
            steps.append(stage["new_step"])
        elif stage["type"] != "Fuse":
            steps.append((_on_text if fused else _on_tokens)(stage, file))
        fused = fused or stage["type"] in ("Fuse", "ByteLevel", CUSTOM)
    return steps if steps or fused else [_each(lambda tokens: [f" {token}" for token in tokens], str)]


def holds_only_bytes(stages: Sequence[Stage]) -> bool:
    """Whether, past the start of the text, a token's text depends on nothing but an incomplete character before it."""
    if stages and stages[-1]["type"] == "Strip" and not stages[-1]["stop"]:
        stages = stages[:-1]
    kinds = [stage["type"] for stage in stages if stage["type"] != "Fuse" and stage != _MARKER_TO_SPACE]
    return kinds in ([], ["ByteLevel"], ["ByteFallback"], ["Metaspace"], ["WordPiece"])


def clean_up_spaces(text: str, rules: Iterable[tuple[str, str]] = _SPACE_CLEAN_UP) -> str:
    for old, new in rules:
        text = text.replace(old, new)
    return text


def space_clean_up() -> Step:
    """`clean_up_spaces` as a step. Every rule starts with a space, so text is held from a space that may start one."""
    held = ""

    def step(pieces: list[str], last: bool) -> list[str]:
        nonlocal held
        text = held + "".join(pieces)
        undecided = None if last else _MAY_BE_CLEANED.search(text, max(len(text) - 16, 0))
        cut = undecided.start() if undecided else len(text)
        held = text[cut:]
        return [clean_up_spaces(text[:cut])]

    return step
