"""Keeps the tokens that a corpus needs, in their old order."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from autotok.errors import ChatTemplateError, InputError
from autotok.family.declaration import JSON_ROLE
from autotok.files.source import Source
from autotok.pipeline.bytes import ALPHABET, BYTE_TOKENS
from autotok.pipeline.model import Model, is_reserved
from autotok.pipeline.sentencepiece import MARKER, SentencePieceModel, parse_proto
from autotok.tokens import AddedToken
from autotok.vocabulary.ids import IdCounter
from autotok.vocabulary.job import Job, VocabularyChange, positive
from autotok.vocabulary.parts import Parts, letter_tokens
from autotok.vocabulary.rebuilding import NEW_FILE, reserved_ids, with_files, with_model

_CHAT = [{"role": role, "content": "."} for role in ("system", "user", "assistant", "user")]


class Pruning(Job[VocabularyChange]):
    def __init__(self, tokenizer: Any, size: int | None = None) -> None:
        super().__init__(tokenizer, "prune", ("BPE", "WordPiece", "Unigram"))
        self.counter = IdCounter(self.tokenizer)
        self._size = None if size is None else positive("size", size)
        self._parts = Parts(self.pipeline.model)
        self._all = [token_id for token_id in range(self.compiled.size) if self.compiled.token_of(token_id) is not None]
        if self._size is not None and self._size > len(self._all):
            raise InputError(f"size is {size:,}, but the vocabulary has only {len(self._all):,} tokens. Ask for fewer.")
        self._required = self._always_needed()
        self._check_size(self._required, "the special tokens, the bytes and the words of the chat template")

    def _result(self) -> VocabularyChange:
        kept = sorted(self._needed() if self._size is None else self._most_frequent(self._size))
        new_ids = {old: new for new, old in enumerate(kept)}
        return VocabularyChange(self._pruned(new_ids), [[old] for old in kept])

    def _always_needed(self) -> set[int]:
        model, own = self.pipeline.model, self.compiled.pipeline.model
        names = [MARKER]  # as bytes, it would not decode to a space
        if self.pipeline.byte_level:
            names += letter_tokens(model, ALPHABET)
        if model.options.get("byte_fallback"):
            names += BYTE_TOKENS
        ids = reserved_ids(self.tokenizer, self.pipeline) | _ids_of(model, names)
        if isinstance(own, SentencePieceModel):  # the family counts on their places
            ids |= _ids_of(model, [*own.facts["control"], *own.layout.head])
        ordinary = self._chat_ids() - self.pipeline.added_tokens.keys()
        if model.kind == "BPE":  # a reserved token may be one that merges build
            return self._parts.closure(ids | ordinary)
        return ids | self._parts.closure(ordinary)

    def _chat_ids(self) -> set[int]:
        """What the chat template writes around the messages, such as the names of the roles."""
        ids: set[int] = set()
        for messages in (_CHAT, _CHAT[1:]) if self.tokenizer.chat_template else ():
            with suppress(ChatTemplateError):  # it may refuse a system message
                # Without today's date, the result is the same on any day.
                prompt = self.tokenizer.apply_chat_template(
                    messages, tokenize=False, add_generation_prompt=True, date_string="", strftime_now=str
                )
                ids.update(self.compiled.engine().rows([prompt])[0])
        return ids

    def _needed(self) -> set[int]:
        ids, model = self._required | self._parts.closure(self.counts), self.pipeline.model
        if model.kind == "Unigram":  # the worst score sets that of an unknown letter
            ids.add(min(range(model.end), key=model.scores.__getitem__))
        return ids

    def _most_frequent(self, size: int) -> set[int]:
        parts, kept = self._parts, set(self._required)
        frequencies = parts.frequencies(self.counts)
        if not self.pipeline.model.options.get("byte_fallback"):  # or more of the corpus would be unknown
            kept |= {token_id for token_id in frequencies if not parts.of(token_id) and parts.length(token_id) == 1}
            self._check_size(kept, "the special tokens and the letters of the corpus")
        used = sorted(frequencies, key=lambda token_id: (-frequencies[token_id], parts.length(token_id), token_id))
        # Vocabularies list their more frequent tokens first, but for placeholders.
        spare = sorted(self._all, key=lambda token_id: is_reserved(self.compiled.token_of(token_id) or ""))
        for token_id in (*used, *spare):
            if len(kept) == size:
                break
            if len(kept) + len(more := parts.closure([token_id], without=kept)) <= size:
                kept |= more
        return kept

    def _check_size(self, needed: set[int], what: str) -> None:
        if self._size is not None and self._size < len(needed):
            raise InputError(f"size is {self._size:,}, but {what} take {len(needed):,} tokens. Ask for more.")

    def _pruned(self, new_ids: Mapping[int, int]) -> Any:
        compiled, own = self.compiled, self.compiled.pipeline.model
        model = _pruned_model(self.pipeline.model, new_ids)
        # A SentencePiece file stays one, since tokenizer.json breaks ties between equal scores in another way.
        if not isinstance(own, SentencePieceModel) or compiled.state.format is not None:
            return with_model(
                self.tokenizer, self.pipeline, model, _moved(self.pipeline.added_tokens, new_ids), new_ids
            )
        files, role = dict(compiled.state.files), compiled.family.sentencepiece_file_role or "vocab_file"
        files[role] = Source(NEW_FILE, _pruned_proto(files[role].data, own, new_ids))
        files.pop(JSON_ROLE, None)
        return with_files(self.tokenizer, files, model, _moved(compiled.added.tokens, new_ids), new_ids)


def _moved(added: Mapping[int, AddedToken], new_ids: Mapping[int, int]) -> dict[int, AddedToken]:
    return {new_ids[old]: token for old, token in added.items() if old in new_ids}


def _ids_of(model: Model, names: Iterable[str]) -> set[int]:
    return {token_id for name in names if (token_id := model.id_of(name)) is not None}


def _pruned_model(model: Model, new_ids: Mapping[int, int]) -> Model:
    stage = dict(model.options)
    if model.kind == "Unigram":
        stage["vocab"] = [[model.tokens[old], model.scores[old]] for old in new_ids if old < model.end]
        stage["unk_id"] = new_ids.get(stage["unk_id"])
        return Model(lambda: stage)
    kept = sorted((new_ids[old], token) for token, old in model.ids.items() if old in new_ids)
    vocab = stage["vocab"] = {token: token_id for token_id, token in kept}
    if model.kind == "BPE":
        cut = len(stage["continuing_subword_prefix"] or "")
        merges = model.merges()[0]
        stage["merges"] = [(a, b) for a, b in merges if a in vocab and b in vocab and a + b[cut:] in vocab]
    return Model(lambda: stage)


def _pruned_proto(data: bytes, model: SentencePieceModel, new_ids: Mapping[int, int]) -> bytes:
    """Without the file's self-test, whose texts may need pieces that are gone."""
    old, new = parse_proto(data), parse_proto(b"")
    for section in filter(old.HasField, ("trainer_spec", "normalizer_spec", "denormalizer_spec")):
        getattr(new, section).CopyFrom(getattr(old, section))
    for index, piece in enumerate(old.pieces):
        if index < model.layout.skip or model.id_of(piece.piece) in new_ids:
            new.pieces.append(piece)
    new.trainer_spec.vocab_size = len(new.pieces)
    return bytes(new.SerializeToString())
