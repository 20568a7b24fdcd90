"""Checks a model stage: its options, its vocabulary and its merges."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from autotok.errors import FormatError, MergeError
from autotok.files.source import REPLACE_IT
from autotok.formats.merge_blocks import MergeBlocks
from autotok.formats.stages_json import checked_fields, unsupported
from autotok.pipeline.merges import Merges
from autotok.pipeline.model import MODEL_OPTIONS
from autotok.pipeline.stages import Stage
from autotok.tokens import MAX_TOKEN_ID


def read_model(value: Any, file: str) -> Stage:
    if not isinstance(value, dict) or "vocab" not in value:
        raise FormatError(file, "there is no model with a vocabulary in it", "Check that it is a tokenizer.json.")
    kind = value.get("type") or _kind_by_shape(value)
    if not isinstance(kind, str) or kind not in MODEL_OPTIONS:
        raise unsupported(file, f"the model {kind!r}")
    stage: Stage = {"type": kind} | checked_fields(f"model {kind}", MODEL_OPTIONS[kind], value, file)
    check_text("".join(map(str, stage.values())), file)
    if stage.get("dropout"):
        raise unsupported(file, "BPE dropout, which gives other ids on every call,")
    if kind == "Unigram":
        return stage | {"vocab": _scored_pieces(value["vocab"], stage["unk_id"], file)}
    stage["vocab"] = check_vocab(value["vocab"], file)
    if kind == "BPE":
        stage["merges"] = check_merges(value.get("merges"), stage["vocab"], file, stage["continuing_subword_prefix"])
    return stage


def check_vocab(vocab: Any, file: str) -> dict[str, int]:
    if not isinstance(vocab, dict) or not vocab:
        raise FormatError(file, "the vocabulary is empty, or is not an object of tokens and ids", REPLACE_IT)
    ids = vocab.values()
    if set(map(type, ids)) != {int} or min(ids) < 0 or max(ids) > MAX_TOKEN_ID:
        token = next(token for token, id_ in vocab.items() if type(id_) is not int or not 0 <= id_ <= MAX_TOKEN_ID)
        cause = f"the id of {token!r} is {vocab[token]!r:.40}, not a whole number from 0 to {MAX_TOKEN_ID:,}"
        raise FormatError(file, cause, REPLACE_IT)
    check_text("".join(vocab), file)
    return vocab


def check_text(text: str, file: str) -> None:
    """JSON can spell half a surrogate pair, which no engine takes."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise FormatError(file, f"it holds the lone surrogate {text[error.start]!r}", REPLACE_IT) from None


def check_merges(merges: Any, vocab: dict[str, int], file: str, prefix: str | None = None) -> Merges:
    """They come as pairs, or as "left right"."""
    if not isinstance(merges, list | MergeBlocks):
        raise FormatError(file, "the BPE model has no list of merges", REPLACE_IT)

    def pairs() -> Iterable[Any]:
        if isinstance(merges, MergeBlocks):
            return chain.from_iterable(merges.blocks())
        if merges and isinstance(merges[0], str):
            return (line.split(" ") for line in map(str, merges) if not line.startswith("#version"))
        return merges

    try:
        return Merges(vocab, prefix).read(pairs())
    except FormatError:
        raise
    except (LookupError, TypeError, ValueError):
        faults = ((number, _fault(pair, vocab, len(prefix or ""))) for number, pair in enumerate(pairs(), 1))
        number, fault = next((number, fault) for number, fault in faults if fault)
        fix = "Take the merges and the vocabulary from the same, whole export."
        raise MergeError(file, number, fault, fix) from None


def _fault(pair: Any, vocab: dict[str, int], cut: int) -> str | None:
    if not isinstance(pair, list | tuple | str) or len(pair) != 2 or not all(isinstance(part, str) for part in pair):
        return f"is {pair!r:.60}, not two tokens"
    left, right = pair[0], pair[1]
    for part in (left, right, left + right[cut:]):
        if part not in vocab:
            return f"({left!r} + {right!r}) needs {part!r}, which is not in the vocabulary"
    return None


def _scored_pieces(vocab: Any, unk_id: int | None, file: str) -> list[Any]:
    try:
        pieces, scores = zip(*vocab, strict=True)
        text = "".join(pieces)
        valid = set(map(type, scores)) <= {float, int} and (unk_id or 0) < len(pieces)
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise FormatError(file, "the Unigram vocabulary is not a list of [piece, score] that holds unk_id", REPLACE_IT)
    check_text(text, file)
    return vocab  # type: ignore[no-any-return]


def _kind_by_shape(model: dict[str, Any]) -> str:
    if "merges" in model:
        return "BPE"
    if isinstance(model["vocab"], list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"
