"""The whole description of a tokenizer."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from autotok.pipeline.model import Model
from autotok.pipeline.sentencepiece import SentencePieceModel, split_off
from autotok.pipeline.stages import CUSTOM, Stage
from autotok.pipeline.template import SpecialTokenTemplate
from autotok.tokens import AddedToken, as_token


class Pipeline(NamedTuple):
    """Normalize, split, model, template, decode."""

    model: Model
    normalizers: tuple[Stage, ...] = ()
    pre_tokenizers: tuple[Stage, ...] = ()
    decoders: tuple[Stage, ...] = ()
    template: SpecialTokenTemplate | None = None  # None leaves it to the family
    added_tokens: Mapping[int, AddedToken] = {}
    special_tokens: Mapping[str, str] = {}  # roles that come with the vocabulary
    call_defaults: Mapping[str, Any] = {}  # such as the padding side that the file was saved with
    trim_offsets: bool = False  # offsets leave out the spaces of a token,
    keep_prefix_offset: bool = False  # but for one at the start of the text
    word_marker: str = "never"  # where a SentencePieceModel adds one: "always", "first" or "never"
    hidden: frozenset[str] = frozenset()  # special tokens that the model is kept from producing
    files: tuple[str, ...] = ()  # the files that decide the ids
    reason: str = ""  # why those
    pattern_source: str = ""  # for a rank file that is not recognised and has no pat_str: "family" or "guess"

    @property
    def byte_level(self) -> bool:
        return any(stage["type"] == "ByteLevel" for stage in (*self.normalizers, *self.pre_tokenizers))

    @property
    def encodes_in_python(self) -> bool:
        """Whether a step from text to ids is beyond tokenizer.json."""
        if isinstance(self.model, SentencePieceModel) and not self.model.convertible:
            return True
        return self.model.kind == CUSTOM or any(s["type"] == CUSTOM for s in (*self.normalizers, *self.pre_tokenizers))

    def standard(self) -> "Pipeline":
        """The same pipeline with a SentencePiece model spelled out in stages, where that can be done."""
        model = self.model
        if not isinstance(model, SentencePieceModel) or not model.convertible:
            return self
        added = dict(self.added_tokens)
        if not self.normalizers:  # SentencePiece's own normalization never saw added tokens
            added = {token_id: as_token(token, normalized=False) for token_id, token in added.items()}
        matched = self.hidden.union(token.content for token in added.values())
        whole = {
            name: id_
            for name in model.facts["user_defined"]
            if name not in matched and (id_ := model.id_of(name)) is not None
        }
        normalizers, pre_tokenizers = model.text_stages(self.word_marker, whole)
        standard = model.standard
        if model.kind == "BPE" and whole:  # no merge reaches a user-defined piece
            if self.word_marker == "never" and not model.facts["collapse"] and not self.pre_tokenizers:
                added = {token_id: AddedToken(name, normalized=True) for name, token_id in whole.items()} | added
            else:  # as an added token, it would start a new text, which gets a word marker
                standard, pre_tokenizers = model.standard_by_words, (*pre_tokenizers, split_off(whole))
        return self._replace(
            model=standard.hiding(self.hidden),
            normalizers=self.normalizers + normalizers,
            pre_tokenizers=self.pre_tokenizers + pre_tokenizers,
            added_tokens=added,
        )

    def without_special_tokens(self) -> "Pipeline":
        """A pipeline to which the text of a special token is ordinary text."""
        return self.without_tokens([token.content for token in self.added_tokens.values() if token.special])

    def without_tokens(self, names: Collection[str]) -> "Pipeline":
        """A pipeline to which the text of these added tokens is ordinary text."""
        hidden = frozenset(names)
        others = {token_id: token for token_id, token in self.added_tokens.items() if token.content not in hidden}
        return self._replace(model=self.model.hiding(hidden), added_tokens=others, hidden=self.hidden | hidden)
