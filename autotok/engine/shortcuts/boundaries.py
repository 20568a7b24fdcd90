"""Where a text can be cut without changing an id, whatever text comes before and after.

With `ids` for the engine's ids of a text, and no template, a cut `at` promises two things:

    ids(text) starts with ids(text[:at])
    the rest of ids(text) is ids(text[at - 1:]) less its first len(ids(text[at - 1])) ids

So the second part repeats one character. That character takes whatever a pipeline does at the start of a text, such as
adding a word marker or stripping spaces, and its ids are then dropped.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from autotok.engine.stages import splitters
from autotok.engine.stages.normalizers import build_normalizer
from autotok.engine.stages.rewriting import Normalizer
from autotok.memo import Memo, lazy
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.patterns import BLOOM, CLIP_FORMS, DEEPSEEK_3, WELL_KNOWN, fold, kept_pattern
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.pipeline.stages import Stage

# The last character of a word or a sentence, and a separator. Whether the stages below part these two, and what they
# make of the text after them, does not depend on earlier text. So trying a pair once settles it for all texts.
_CANDIDATE = re.compile(r"""(?:[^\W_]|[.,;!?)\]}"。])(?=[ \n,，。、])""")
_LOCAL_NORMALIZERS = {
    *("NFC", "NFD", "NFKC", "NFKD", "BertNormalizer", "Lowercase", "Nmt", "Precompiled", "Prepend", "Strip"),
    "StripAccents",
}
_LOCAL_REPLACEMENTS = {
    *((" {2,}", " "), (" {2,}", "▁"), (r"\s+", " "), (r" \z", ""), (r"\A | \z", ""), ("``", '"'), ("''", '"')),
    (r"(?<=[\p{Lu}\p{Ll}])Σ(?![\p{Lu}\p{Ll}])", "ς"),
}
_LOCAL_SPLITTERS = {
    *("BertPreTokenizer", "ByteLevel", "CharDelimiterSplit", "Digits", "Metaspace", "Punctuation", "Whitespace"),
    "WhitespaceSplit",
}
_LOCAL_PATTERNS = WELL_KNOWN | CLIP_FORMS | {BLOOM, *DEEPSEEK_3, r"[\s\S]", r"\p{N}"}


class Boundaries:
    """The cuts of one pipeline. It finds enough of them to keep parts small, and not every one.

    With `heads_only`, a cut keeps only the first promise, which is all that truncation needs. That adds cuts for
    unigram models that score a whole text at once, as SentencePiece does: the rounding of their running score depends
    on all the earlier text, and decides between close splits.
    """

    def __init__(self, pipeline: Pipeline, heads_only: bool = False) -> None:
        self._model, self._heads_only = pipeline.model, heads_only
        self._pipeline, self._file = pipeline.standard(), pipeline.files[0] if pipeline.files else "the pipeline"
        self._pipeline = self._pipeline._replace(pre_tokenizers=fold(self._pipeline.pre_tokenizers))
        self._is_sentencepiece = isinstance(pipeline.model, SentencePieceModel)
        self._verdicts, self._preceding = Memo(self._separates), Memo(self._characters_before)
        self.exist = (
            not pipeline.encodes_in_python
            and all(map(_is_local_normalizer, self._pipeline.normalizers))
            and all(map(_is_local_splitter, self._pipeline.pre_tokenizers))
            and (heads_only or not self._is_sentencepiece or pipeline.model.kind == "BPE")
        )

    def first(self, text: str, start: int = 1) -> int | None:
        """The first cut at or after `start`, or None. It is a cut of any longer text that holds this one, too."""
        if self.exist:
            for match in _CANDIDATE.finditer(text, max(start - 1, 0)):
                if self._verdicts[text[match.start() : match.end() + 1]]:
                    return match.end()
        return None

    def warm_up(self) -> None:
        if self.exist:
            _ = self._vocabulary, self._added_tokens, self.first("a a, a")

    def parts(self, blocks: Iterable[str], size: int) -> Iterator[str]:
        """One text, given in blocks, as parts that end at the first cut past `size` characters.

        Each part but the first starts with the last character of the one before.
        """
        held: list[str] = []
        length = 0
        for block in blocks:
            done = 0
            while at := self.first(block, done + max(size - length, 2)):
                yield "".join([*held, block[done:at]])
                held, length, done = [], 0, at - 1
            held.append(block[done:])
            length += len(block) - done
        yield "".join(held)

    def _separates(self, pair: str) -> bool:
        last = pair[0]
        # Such a character may join the one before it, or turn into a mark or a space.
        if unicodedata.normalize("NFKC", last) != last or unicodedata.category(last) == "Lm":
            return False
        normalize = self._normalize
        head, whole = normalize.apply(last), normalize.apply(pair + "x")
        if not head[-1:].strip() or not whole.startswith(head) or whole == normalize.apply(last + "x"):
            return False
        raw, normalized = self._added_tokens
        for tokens, joint in ((raw, pair), (normalized, whole[len(head) - 1 : len(head) + 1])):
            if joint in tokens or f"{joint[0]}\0" in tokens:  # a token may lie across the cut, or end at it
                return False
        before, words = splitters.split(self._steps, head, True), splitters.split(self._steps, whole, True)
        if not before or not "".join(words).startswith("".join(before)):
            return False
        spaced = splitters.split(self._steps, normalize.apply(pair + " x"), True)  # BLOOM's pattern looks this far
        if words[: len(before)] == spaced[: len(before)] == before and not self._is_sentencepiece:
            return True
        return self._model_separates(before[-1][-1], "".join(words)[sum(map(len, before)) :][:1])

    def _model_separates(self, left: str, right: str) -> bool:
        """Whether the model keeps two neighbouring characters of one word apart."""
        model, options = self._model, self._model.options
        if model.kind != "BPE" and not (model.kind == "Unigram" and self._heads_only):
            return False
        if any(map(options.get, ("ignore_merges", "continuing_subword_prefix", "end_of_word_suffix"))):
            return False
        stages = self._pipeline.pre_tokenizers
        if any(stage.get("use_regex") or "Regex" in stage.get("pattern", ()) for stage in stages):
            return False  # where the pattern ends this word may depend on where it began
        lefts, rights = self._symbols(left), self._symbols(right)
        return bool(lefts and rights) and not (
            left in self._preceding[right] or lefts[-1][-1] in self._preceding[rights[0][0]]
        )

    def _characters_before(self, right: str) -> set[str]:
        """Those that stand before `right` within a token."""
        return set(re.findall(f"{re.escape(right)}(?<=([^\0]).)", self._vocabulary, re.DOTALL))

    def _symbols(self, character: str) -> list[str]:
        """The tokens that a character starts as, or none if it is unknown: unknown neighbours may be fused."""
        model = self._model
        if model.id_of(character) is not None:
            return [character]
        options = model.facts if isinstance(model, SentencePieceModel) else model.options
        tokens = [BYTE_TOKENS[byte] for byte in character.encode()]
        return tokens if options["byte_fallback"] and None not in map(model.id_of, tokens) else []

    @lazy
    def _normalize(self) -> Normalizer:
        return build_normalizer(self._pipeline.normalizers, self._file)

    @lazy
    def _steps(self) -> list[splitters.Step]:
        return splitters.build_steps(self._pipeline.pre_tokenizers, self._file)

    @lazy
    def _added_tokens(self) -> tuple[str, str]:
        """Those looked for in the raw text and those in the normalized text, each followed by a NUL."""
        tokens = self._pipeline.added_tokens.values()
        return (
            "".join(f"{token.content}\0" for token in tokens if not token.normalized),
            "".join(f"{self._normalize.apply(token.content)}\0" for token in tokens if token.normalized),
        )

    @lazy
    def _vocabulary(self) -> str:
        return "\0".join(filter(None, self._model.tokens))


def _is_local_normalizer(stage: Stage) -> bool:
    if stage["type"] != "Replace":
        return stage["type"] in _LOCAL_NORMALIZERS
    (pattern,) = stage["pattern"].values()
    return len(stage["pattern"].get("String", "")) == 1 or (pattern, stage["content"]) in _LOCAL_REPLACEMENTS


def _is_local_splitter(stage: Stage) -> bool:
    if stage["type"] != "Split":
        return stage["type"] in _LOCAL_SPLITTERS
    return len(stage["pattern"].get("String", "")) == 1 or kept_pattern(stage) in _LOCAL_PATTERNS
