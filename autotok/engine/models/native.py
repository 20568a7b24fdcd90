"""BPE on tiktoken or sentencepiece, for the files where that provably gives the same ids."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from autotok import cache
from autotok.engine.models.bpe import PAIR, merge_table
from autotok.engine.models.merge_order import merge_order
from autotok.memo import look_up
from autotok.pipeline import sentencepiece
from autotok.pipeline.bytes import ALPHABET, BYTE_TOKENS, spell, unspell
from autotok.pipeline.model import Model, bpe, unmatchable
from autotok.pipeline.ranks import RankModel

Result = TypeVar("Result")
Attempt = list[int] | None  # None asks the caller to use the Python model

_FIRST_LOOK_AHEAD = re.compile(r"(?=\|\\s\+\(\?!|\|\(\?:)")  # the alternatives of our patterns that start one
_END_OF_WORD = b"\xff"  # UTF-8 never has it
_CHARACTERS_PER_THREAD = 8_000
_SHORTEST_FOR_THREADS = 32  # characters on average; over shorter texts, threads only wait for the interpreter's lock


def thread_count(texts: Sequence[str]) -> int:
    useful = min(len(texts), sum(map(len, texts)) // _CHARACTERS_PER_THREAD)
    if useful < 2 or os.environ.get("TOKENIZERS_PARALLELISM", "").lower() in ("0", "false", "off", "no"):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, useful)


def map_on_threads(function: Callable[[str], Result], texts: Sequence[str]) -> list[Result]:
    """Threads last for one call, so a fork never inherits a pool."""
    count = thread_count(texts)
    if count == 1 or sum(map(len, texts)) < _SHORTEST_FOR_THREADS * len(texts):
        return list(map(function, texts))
    results: list[Any] = [None] * len(texts)
    work, errors = enumerate(texts), []

    def run() -> None:
        try:
            for index, text in work:
                results[index] = function(text)
        except BaseException as error:
            errors.append(error)
            for _ in work:  # leaves nothing for the other threads
                pass

    threads = [threading.Thread(target=run) for _ in range(count - 1)]
    for thread in threads:
        thread.start()
    run()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return results


class Tiktoken:
    """A byte-level BPE. It takes plain words, and with a `pattern` to split them also whole texts."""

    runs_on = "tiktoken"

    def __init__(
        self, ranks: dict[bytes, int], ids: list[int] | None, pattern: str | None, ending: bytes = b""
    ) -> None:
        import tiktoken

        self._ids, self._ending = ids, ending
        absent = [bytes([byte]) for byte in range(256) if bytes([byte]) not in ranks]
        stand_ins = {token: rank for rank, token in enumerate(absent, max(ranks.values()) + 1)} if absent else {}
        # The bytes that UTF-8 never produces need no watching.
        self._absent = {rank for token, rank in stand_ins.items() if token[0] < 0xF5 and token not in b"\xc0\xc1"}
        ranks = ranks | stand_ins if stand_ins else ranks
        # As one atomic group, all that needs no look-ahead runs on the regex library's fast automaton.
        simple, *rest = _FIRST_LOOK_AHEAD.split(pattern or "", maxsplit=1)
        special = {unmatchable("special"): 2**32 - 2}  # with none, it would search for the empty string
        self._encoding = tiktoken.Encoding(
            "autotok", pat_str=f"(?>{simple}){''.join(rest)}", mergeable_ranks=ranks, special_tokens=special
        )

    def encode(self, word: str) -> Attempt:
        return self._as_ids(self._encoding._encode_single_piece(word.encode() + self._ending))

    def encode_batch(self, texts: list[str]) -> list[Attempt]:
        return map_on_threads(self._encode_text, texts)

    def _encode_text(self, text: str) -> Attempt:
        try:  # `encode_ordinary` would panic where this raises
            return self._as_ids(self._encoding.encode(text, disallowed_special=()))
        except ValueError:  # its regex runs out of stack on a very long run of spaces
            return None

    def _as_ids(self, ranks: list[int]) -> Attempt:
        if self._absent and not self._absent.isdisjoint(ranks):
            return None
        return ranks if self._ids is None else look_up(self._ids, ranks)


class SentencePiece:
    """A character BPE. Pieces keep their ids, and those that the file lacks come after them."""

    runs_on = "sentencepiece"

    def __init__(self, data: bytes, end: int) -> None:
        self._processor, self._end = sentencepiece.load_processor(data), end
        self._complete = self._processor.get_piece_size() == end + 1 and self._processor.piece_to_id("<0x00>") < end

    def encode(self, text: str) -> Attempt:
        return self._checked(text, self._processor.encode(text))

    def encode_batch(self, texts: list[str]) -> list[Attempt]:
        count, encode = thread_count(texts), self._processor.encode
        rows: list[Any] = encode(texts, num_threads=count) if count > 1 else list(map(encode, texts))
        return rows if self._complete and "\0" not in "".join(texts) else list(map(self._checked, texts, rows))

    def _checked(self, text: str, ids: list[int]) -> Attempt:
        return None if "\0" in text or not (self._complete or max(ids, default=0) < self._end) else ids


def on_tiktoken(model: Model, pattern: str | None) -> Tiktoken | None:
    if isinstance(model, RankModel):
        return Tiktoken(model.ranks, None, pattern)
    suffix = model.options["end_of_word_suffix"]
    if model.options["continuing_subword_prefix"] or (suffix and pattern):
        return None
    table = cache.remember_json("tiktoken", model.key, lambda: _rank_table(_without_suffix(model) if suffix else model))
    if table is None:
        return None
    ids, are_ranks = table["ids"], table["ids_are_ranks"]
    tokens = (token.encode("latin-1") for token in table.pop("tokens"))  # freed before tiktoken builds its tables
    ranks = dict(zip(tokens, ids if are_ranks else range(len(ids)), strict=True))
    return Tiktoken(ranks, None if are_ranks else ids, pattern, _END_OF_WORD if suffix else b"")


def on_sentencepiece(model: Model) -> SentencePiece | None:
    if any(map(model.options.get, ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges"))):
        return None
    data = cache.remember("proto", model.key, lambda: _proto(model))
    return SentencePiece(data, model.end) if data else None


def _without_suffix(model: Model) -> Model | None:
    """The same BPE, in which a byte of its own follows each word and is first of all joined to the last letter."""
    suffix, end, merges = model.options["end_of_word_suffix"], spell(_END_OF_WORD), model.stage["merges"]
    letters = [letter for letter in ALPHABET if letter != end]
    if model.options["ignore_merges"] or not {end, *letters, *(c + suffix for c in letters)} <= model.ids.keys():
        return None
    if suffix in model.ids or any(
        a.endswith(suffix) or b.endswith(suffix) != (a + b).endswith(suffix) for a, b in merges
    ):
        return None  # some text spells the suffix out

    def renamed(token: str) -> str:
        return token.removesuffix(suffix) + end if token.endswith(suffix) else token

    vocab = {renamed(token): id_ for token, id_ in model.ids.items() if end not in token} | {end: model.ids[end]}
    merges = [(left, renamed(right)) for left, right in merges if end not in left + right]
    return Model(lambda: bpe(vocab, [(letter, end) for letter in letters] + merges))


def _has_shared_ids(model: Model) -> bool:
    return len(set(model.ids.values())) < len(model.ids)


def _rank_table(model: Model | None) -> dict[str, Any] | None:
    if model is None or _has_shared_ids(model):
        return None
    order = merge_order(model.ids, merge_table(model))
    ids = [model.ids[letter] for letter in ALPHABET if letter in model.ids] + order.merged
    if model.options["ignore_merges"]:  # tiktoken too takes a whole word first, but would also join two parts to it
        others = set(model.ids.values()).difference(ids)
        if order.two_parts or (others and not all(letter in model.ids for letter in ALPHABET)):
            return None
        ids += sorted(others)
    tokens = model.tokens
    spelled = {token_id: data.decode("latin-1") for token_id in ids if (data := unspell(tokens[token_id] or ""))}
    in_order = order.merged == sorted(order.merged)
    return {"tokens": list(spelled.values()), "ids": list(spelled), "ids_are_ranks": in_order} if spelled else None


def _proto(model: Model) -> bytes:
    """A SentencePiece model that neither normalizes nor splits, or nothing where none would do."""
    fallback, table = model.options["byte_fallback"], merge_table(model)
    byte_ids = {model.ids[token] for token in BYTE_TOKENS if token in model.ids} if fallback else set()
    merged_bytes = byte_ids and any(not byte_ids.isdisjoint(divmod(pair, PAIR)) for pair in table)
    if _has_shared_ids(model) or merged_bytes or model.end > 2 * model.size:
        return b""
    ranks = {token_id: rank for rank, token_id in enumerate(merge_order(model.ids, table).merged, 1)}
    if not byte_ids.isdisjoint(ranks):
        return b""
    proto = sentencepiece.parse_proto(b"")
    proto.trainer_spec.model_type, proto.trainer_spec.byte_fallback = sentencepiece.BPE, fallback
    spec = proto.normalizer_spec
    spec.add_dummy_prefix = spec.remove_extra_whitespaces = spec.escape_whitespaces = False
    add = proto.pieces.add
    for token_id, token in enumerate(model.tokens):
        if token_id in byte_ids:
            add(piece=token, type=sentencepiece.BYTE)
        elif token and "\0" not in token and (len(token) == 1 or token_id in ranks):
            add(piece=token, score=-ranks.get(token_id, 0))
        else:
            add(piece=unmatchable(token_id), type=sentencepiece.CONTROL)
    add(piece=unmatchable("unknown"), type=sentencepiece.UNKNOWN)
    for token in BYTE_TOKENS if fallback else ():
        if token not in model.ids:
            add(piece=token, type=sentencepiece.BYTE)
    return bytes(proto.SerializeToString())
