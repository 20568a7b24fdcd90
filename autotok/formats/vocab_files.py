"""Reads vocab.txt, and vocab.json with merges.txt."""

import hashlib
from collections.abc import Iterable
from typing import Any

from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT, Source
from autotok.formats.model_json import check_merges, check_vocab
from autotok.pipeline.model import Model, bpe, vocab_model


def read_token_lines(source: Source, kind: str = "WordPiece", **options: Any) -> Model:
    """One token on each line, whose number is its id. A repeated token takes the later id, and both decode."""
    lines = source.lines()
    if len(lines) > 1 and all(line.endswith((" ", "\t")) for line in lines[:-1]):  # so these belong to no token
        lines = [line.rstrip(" \t") or line[:-1] for line in lines]
    model = vocab_model(kind, dict(zip(lines, range(len(lines)), strict=True)), **options)
    model.tokens = tuple(lines)
    return model


def read_vocab_json(source: Source) -> dict[str, int]:
    return check_vocab(source.json(), source.name)


def read_merge_lines(source: Source) -> list[str]:
    lines = [line.strip(" ") for line in source.lines()]
    return [line for line in lines if line and not line.startswith("#version")]


def read_bpe(vocab_file: Source, merges_file: Source, **options: Any) -> Model:
    def read() -> dict[str, Any]:
        vocab = read_vocab_json(vocab_file)
        prefix = options.get("continuing_subword_prefix")
        merges = check_merges(read_merge_lines(merges_file), vocab, merges_file.name, prefix)
        if not options:
            _check_whole(vocab, merges, merges_file)
        return bpe(vocab, merges, **options)

    model = Model(read, hashlib.sha256(f"{vocab_file.digest}{merges_file.digest}{options}".encode()).hexdigest()[:32])
    _ = model.summary  # damaged files fail now, not at the first text
    return model


def _check_whole(vocab: dict[str, int], merges: Iterable[tuple[str, str]], source: Source) -> None:
    """A cut merges file is still well-formed, but leaves tokens that nothing builds. Real ones have a few dozen."""
    unbuilt = vocab.keys() - {left + right for left, right in merges}
    count = sum(any(token[:at] in vocab and token[at:] in vocab for at in range(1, len(token))) for token in unbuilt)
    if count > max(100, len(vocab) // (4 if source.raw.endswith(b"\n") else 100)):
        raise FormatError(source.name, f"it is cut short: {count:,} tokens of the vocabulary have no merge", REPLACE_IT)
