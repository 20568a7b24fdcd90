"""A model that is a SentencePiece file, and the stages of tokenizer.json that do the same."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from autotok import cache
from autotok.memo import lazy
from autotok.pipeline import stages
from autotok.pipeline.model import Model, all_merges, bpe, unmatchable
from autotok.pipeline.stages import Stage

MARKER = "▁"
UNIGRAM, BPE = 1, 2  # TrainerSpec.ModelType
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)  # SentencePiece.Type


class IdLayout(NamedTuple):
    """How a family numbers the pieces: `head`, the pieces but for the first `skip`, then `tail`.

    A skipped piece has the id of its name in `head`. With `vocab`, every piece has the id of its name there instead.
    A piece that is left without an id counts as `unknown`, by default the file's own unknown piece.
    """

    head: tuple[str, ...] = ()
    skip: int = 0
    tail: tuple[str, ...] = ()
    vocab: Mapping[str, int] | None = None
    unknown: str | None = None
    whole: Callable[[str], object] | None = None  # with `vocab`: which words of the pre-tokenizers are looked up uncut
    tail_outranks_pieces: bool = False  # a name in `tail` has its id there, even if a piece is spelled the same


def parse_proto(data: bytes) -> Any:
    from sentencepiece import sentencepiece_model_pb2

    return sentencepiece_model_pb2.ModelProto.FromString(data)


def load_processor(data: bytes) -> Any:
    import sentencepiece

    return sentencepiece.SentencePieceProcessor(model_proto=data)


def load_character_map(charsmap: bytes) -> Callable[[str], str]:
    """A function that applies a compiled character map, and leaves spaces alone."""
    import sentencepiece

    proto = parse_proto(b"")
    spec = proto.normalizer_spec
    spec.precompiled_charsmap = charsmap
    spec.add_dummy_prefix = spec.escape_whitespaces = spec.remove_extra_whitespaces = False
    return sentencepiece.SentencePieceNormalizer(model_proto=proto.SerializeToString()).normalize  # type: ignore[no-any-return]


def describe(data: bytes) -> dict[str, Any]:
    """What we need to know of a model, short of its pieces."""
    proto = parse_proto(data)
    trainer, normalizer = proto.trainer_spec, proto.normalizer_spec
    marked = [(index, piece.piece, piece.type) for index, piece in enumerate(proto.pieces) if piece.type != NORMAL]
    return {
        "whole": proto.HasField("trainer_spec") and proto.HasField("normalizer_spec"),
        "kind": {UNIGRAM: "Unigram", BPE: "BPE"}.get(trainer.model_type, "WordLevel"),
        "standard": not trainer.treat_whitespace_as_suffix and normalizer.escape_whitespaces,
        "byte_fallback": trainer.byte_fallback,
        "prefix": normalizer.add_dummy_prefix,
        "collapse": normalizer.remove_extra_whitespaces,
        "spans_words": any(MARKER in piece.piece[1:] for piece in proto.pieces),
        "denormalizes": bool(proto.denormalizer_spec.precompiled_charsmap),
        "size": len(proto.pieces),
        "unknown": next((name for _, name, kind in marked if kind == UNKNOWN), None),
        "control": {name: index for index, name, kind in marked if kind in (CONTROL, UNKNOWN)},
        "user_defined": {name: index for index, name, kind in marked if kind == USER_DEFINED},
    }


def _choices_fit_tokenizer_json(proto: Any) -> bool:
    """Whether the model of tokenizer.json picks the same pieces. It has no unused pieces, and no merges that tie."""
    unused = [piece.piece for piece in proto.pieces if piece.type == UNUSED]
    if proto.trainer_spec.model_type != BPE:
        return not unused
    by_score = defaultdict(list)
    for piece in proto.pieces:
        if piece.type == NORMAL:
            by_score[piece.score].append(piece.piece)
    ids = {piece.piece: index for index, piece in enumerate(proto.pieces) if piece.type in (NORMAL, UNUSED)}
    if any(len(piece) == 1 for piece in unused) or all_merges(ids, unused):
        return False
    for tied in by_score.values():
        # Of two merges that want the same symbol, sentencepiece takes the left one. Runs of one letter end up alike.
        merges = all_merges(ids, tied) if len(tied) > 1 else ()
        letters_after: dict[str, set[str]] = defaultdict(set)
        for left, right in merges:
            letters_after[left].update(left + right)
        for left, right in merges:
            if right in letters_after and len(letters_after[right].union(left)) > 1 and len(merges) > 1:
                return False
    return True


def split_off(pieces: Collection[str]) -> Stage:
    """The pre-tokenizer that makes a word of each of these pieces."""
    return stages.split("|".join(re.sub(r"[\\^$.|?*+()[\]{}]", r"\\\g<0>", piece) for piece in _longest_first(pieces)))


def _longest_first(pieces: Collection[str]) -> list[str]:
    return sorted(pieces, key=len, reverse=True)


class SentencePieceModel(Model):
    """It normalizes and splits for itself, so a pipeline has only the family's own steps before it."""

    def __init__(self, data: bytes, key: str, facts: dict[str, Any], processor: Any, layout: IdLayout) -> None:
        super().__init__(self._as_stage)
        self.data, self._data_key, self.facts, self.layout = data, key, facts, layout
        self.compiled["processor", facts["prefix"]] = processor
        self.unknown: str = layout.unknown or facts["unknown"]
        self._head = {name: token_id for token_id, name in reversed(list(enumerate(layout.head)))}
        self._shift = len(layout.head) - layout.skip
        self._tail = [token for token in layout.tail if layout.tail_outranks_pieces or self._piece_index(token) is None]
        if layout.vocab is None:
            size = end = facts["size"] + self._shift + len(self._tail)
        else:
            size, end = len(layout.vocab), max(layout.vocab.values()) + 1
        self.summary = {"options": {"type": facts["kind"]}, "size": size, "end": end}

    def processor(self, prefix: bool) -> Any:
        """The model loaded with or without its leading word marker."""
        if ("processor", prefix) not in self.compiled:
            # A repeated protobuf field is merged into the first: this one is normalizer_spec.add_dummy_prefix.
            self.compiled["processor", prefix] = load_processor(self.data + b"\x1a\x02\x18" + bytes([prefix]))
        return self.compiled["processor", prefix]

    @lazy
    def pieces(self) -> tuple[str, ...]:
        def read() -> list[str]:
            return [piece.piece for piece in parse_proto(self.data).pieces]

        return tuple(cache.remember_json("pieces", self._data_key, read))

    @lazy
    def tokens(self) -> tuple[str | None, ...]:
        if self.layout.vocab is not None:
            return tuple(map({token_id: token for token, token_id in self.layout.vocab.items()}.get, range(self.end)))
        return (*self.layout.head, *self.pieces[self.layout.skip :], *self._tail)

    @lazy
    def ids(self) -> Mapping[str, int]:
        return {token: token_id for token in filter(None, self.tokens) if (token_id := self.id_of(token)) is not None}

    def id_of(self, token: str, hint: int | None = None) -> int | None:
        _, skip, _, vocab, *_ = self.layout
        if vocab is not None:
            return vocab.get(token)
        if token in self._head:
            return self._head[token]
        if (index := self._piece_index(token)) is not None and index >= skip and token not in self._tail:
            return index + self._shift
        return self.end - len(self._tail) + self._tail.index(token) if token in self._tail else None

    @property
    def unknown_id(self) -> int | None:
        return self.id_of(self.unknown)

    def id_or_unknown(self, token: str) -> int:
        return (self.id_of(self.unknown) or 0) if (found := self.id_of(token)) is None else found

    @lazy
    def id_table(self) -> list[int] | None:
        """Our id for each of SentencePiece's, or None where they are the same."""
        head, skip, _, vocab, *_ = self.layout
        outranked = [name for name in self._tail if self._piece_index(name) is not None]
        if vocab is None and not head and not skip and not outranked:
            return None
        names = self.pieces if vocab is not None else [self._any_processor.id_to_piece(i) for i in range(skip)]
        table = list(map(self.id_or_unknown, names))
        table += range(len(table) + self._shift, self.facts["size"] + self._shift)
        for name in (*head, *outranked):
            if (index := self._piece_index(name)) is not None:
                table[index] = self.id_or_unknown(name)
        table[self._any_processor.unk_id()] = self.id_or_unknown(self.unknown)
        return table

    @lazy
    def convertible(self) -> bool:
        """Whether stages of tokenizer.json can do what this model does."""
        if not self.facts["standard"] or self.kind == "WordLevel" or self.layout.vocab is not None:
            return False
        return bool(
            cache.remember_json("fits", self._data_key, lambda: _choices_fit_tokenizer_json(parse_proto(self.data)))
        )

    @lazy
    def denormalize(self) -> Callable[[str], str]:
        """The rules that the model applies to a decoded text."""
        return load_character_map(parse_proto(self.data).denormalizer_spec.precompiled_charsmap)

    @lazy
    def standard(self) -> Model:
        """The BPE or Unigram model of tokenizer.json with the same pieces."""
        return Model(lambda: self.stage, hashlib.sha256(f"{self._data_key}{self.layout}".encode()).hexdigest()[:32])

    @lazy
    def standard_by_words(self) -> Model:
        """`standard` for a BPE whose user-defined pieces are split off as words: no merge reaches them."""
        return Model(lambda: self.stage | {"ignore_merges": True}, f"{self.standard.key}-words")

    def text_stages(self, scheme: str, whole: Collection[str] = ()) -> tuple[tuple[Stage, ...], tuple[Stage, ...]]:
        """The normalizers and pre-tokenizers for a word marker before "always", the "first" text, or "never".

        `whole` are the user-defined pieces that the model is to find.
        """
        normalizers = self._character_stages(whole)
        split = self.kind == "Unigram" and not self.facts["spans_words"]
        metaspace = stages.pre_tokenizer("Metaspace", prepend_scheme=scheme, split=split)
        if self.facts["collapse"]:
            ends = r"\A | \z" if scheme == "never" and not self.facts["prefix"] else r" \z"
            normalizers += [stages.replace(" {2,}", " ", regex=True), stages.replace(ends, "", regex=True)]
            return tuple(normalizers), (metaspace,)
        if scheme == "always":
            normalizers.append(stages.normalizer("Prepend", prepend=MARKER))
        normalizers.append(stages.replace(" ", MARKER))
        if scheme != "first":
            return tuple(normalizers), ()
        # Metaspace adds no marker to a text that starts with one, but SentencePiece does: add a space, then mark it.
        return tuple(normalizers), (
            metaspace | {"replacement": " ", "split": False},
            metaspace | {"prepend_scheme": "never"},
        )

    def _character_stages(self, whole: Collection[str]) -> list[Stage]:
        """The character map. It passes over user-defined pieces, so those that it would change hide from it."""
        if not (charsmap := parse_proto(self.data).normalizer_spec.precompiled_charsmap):
            return []
        mapped = load_character_map(charsmap) if whole else str
        changed = [name for name in _longest_first(whole) if mapped(name).replace(" ", MARKER) != name]
        return [
            *(stages.replace(name, unmatchable(index)) for index, name in enumerate(changed)),
            stages.normalizer("Precompiled", precompiled_charsmap=base64.b64encode(charsmap).decode()),
            *(stages.replace(unmatchable(index), name) for index, name in enumerate(changed)),
        ]

    def hiding(self, tokens: Collection[str]) -> Model:
        hidden = [index for name, index in self.facts["user_defined"].items() if name in tokens]
        if not hidden:
            return self
        proto = parse_proto(self.data)
        for index in hidden:
            proto.pieces[index].type = CONTROL
        data = proto.SerializeToString()
        return SentencePieceModel(data, self._data_key, self.facts, load_processor(data), self.layout)

    @property
    def _any_processor(self) -> Any:
        return self.processor(self.facts["prefix"])

    def _piece_index(self, token: str) -> int | None:
        index: int = self._any_processor.piece_to_id(token.encode(errors="replace"))
        return index if self._any_processor.id_to_piece(index) == token else None

    def _as_stage(self) -> Stage:
        pieces = parse_proto(self.data).pieces
        fallback = self.facts["byte_fallback"]
        if self.kind == "Unigram":
            scores = {piece.piece: piece.score for piece in pieces}
            vocab = [[token, scores.get(token, 0.0)] for token in self.tokens]
            return {"type": "Unigram", "unk_id": self.id_of(self.unknown), "byte_fallback": fallback, "vocab": vocab}
        ranked = sorted((piece for piece in pieces if piece.type == NORMAL), key=lambda piece: -piece.score)
        merges = all_merges(self.ids, (piece.piece for piece in ranked if piece.piece in self.ids))
        return bpe(self.ids, merges, unk_token=self.unknown, fuse_unk=True, byte_fallback=fallback)
