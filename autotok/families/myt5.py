"""MyT5: ByT5 over bytes in which each known morpheme has been replaced by a short code."""

import codecs
from collections.abc import Callable, Iterator

from autotok.engine.decoding.decoders import Step
from autotok.errors import FormatError
from autotok.families.characters import ByT5Tokenizer, first_tokens
from autotok.family.recipes import Files, Settings
from autotok.files.source import REPLACE_IT
from autotok.memo import lazy
from autotok.pipeline import stages
from autotok.pipeline.model import custom_model
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer

_BYTES = {f"{byte:02x}": byte for byte in range(256)}


class _Rules:
    """Replacements of byte sequences, of which the longest at each place applies."""

    def __init__(self, table: dict[bytes, bytes]) -> None:
        self._table = table
        self._starts = {old[:length] for old in table for length in range(1, len(old) + 1)}

    @lazy
    def backwards(self) -> "_Rules":
        return _Rules({new: old for old, new in self._table.items()})

    def __call__(self, data: bytes) -> bytes:
        return b"".join(new for _, _, new in self._steps(data))

    def carry(self, data: bytes, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """From the span of each byte of `data` to that of each byte of the result."""
        return [(spans[at][0], spans[end - 1][1]) for at, end, new in self._steps(data) for _ in new]

    def in_portions(self) -> Callable[[bytes, bool], bytes]:
        """A function for a stream. Until the last portion, it holds back an end that a rule may begin with."""
        held = b""

        def rewrite(portion: bytes, last: bool) -> bytes:
            nonlocal held
            data = held + portion
            steps = list(self._steps(data, last))
            held = data[steps[-1][1] :] if steps else data
            return b"".join(new for _, _, new in steps)

        return rewrite

    def _steps(self, data: bytes, whole: bool = True) -> Iterator[tuple[int, int, bytes]]:
        at = 0
        while at < len(data):
            end = reach = at + 1
            while reach <= len(data) and data[at:reach] in self._starts:
                end = reach if data[at:reach] in self._table else end
                reach += 1
            if reach > len(data) and not whole:
                return
            yield at, end, self._table.get(data[at:end], data[at:end])
            at = end


def _morphemes(files: Files, settings: Settings) -> Pipeline:
    source = files["vocab_file"]
    content = source.json()
    try:
        decompose, merge = (
            _Rules({bytes.fromhex(old): bytes.fromhex(new) for old, new in content[name].items()})
            for name in ("decompose_map", "merge_map")
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it needs decompose_map and merge_map, from hexadecimal bytes to others ({error!r:.80})"
        raise FormatError(source.name, cause, REPLACE_IT) from error

    def cut(text: str) -> list[str]:
        return merge(decompose(text.encode())).hex(" ").split()

    def spans(text: str) -> list[tuple[int, int]]:
        data, of_bytes = text.encode(), [(at, at + 1) for at, letter in enumerate(text) for _ in letter.encode()]
        return merge.carry(decompose(data), decompose.carry(data, of_bytes))

    def joining() -> Step:
        unmerge, compose = merge.backwards.in_portions(), decompose.backwards.in_portions()
        letters = codecs.getincrementaldecoder("utf-8")("ignore")

        def step(tokens: list[str], last: bool) -> list[str]:
            data = b"".join(bytes.fromhex(token) if token in _BYTES else token.encode() for token in tokens)
            return [letters.decode(compose(unmerge(data, last), last), last)]

        return step

    first = first_tokens(ByT5Tokenizer.family.special_tokens, settings)
    vocab = {token: len(first) + byte for token, byte in _BYTES.items()}
    model = custom_model(vocab, cut, spans=spans)
    return Pipeline(model, decoders=(stages.decoder("Custom", new_step=joining),), added_tokens=first)


class MyT5Tokenizer(PreTrainedTokenizer):
    """A token is one byte in hexadecimal. Decoding drops bytes that are not UTF-8."""

    family = ByT5Tokenizer.family.but(recipe=_morphemes, files={"vocab_file": "byte_maps.json"})
