"""The offsets of a block of texts from their ids: each stage is run on a sheet, and the tokens are laid over it."""

from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from autotok.engine.builtin import outer_spaces
from autotok.engine.protocol import Finders
from autotok.engine.stages.added import TokenFinder
from autotok.offsets import stages
from autotok.offsets.character_maps import ByLongestMatch
from autotok.offsets.matching import ByLength, ByWord, Fit, Tokens, of_tokens, unknown_id
from autotok.offsets.pairs import as_pairs
from autotok.offsets.running_sums import NoShortcutError
from autotok.offsets.sheet import ADDED, EDGE, SEGMENT, Array, Sheet, of_characters
from autotok.pipeline.bytes import ALPHABET
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import MARKER, SentencePieceModel

_ID, _START, _END, _LEADING, _TRAILING = range(5)  # the columns of the added tokens that were found


class Placed(NamedTuple):
    """Columns over all tokens of a block. They say nothing of the texts in `needs_fallback`."""

    bounds: list[int]
    ids: Array
    starts: Array
    ends: Array
    words: Array | None
    needs_fallback: set[int]

    def offsets(self) -> Array:
        return as_pairs(self.starts, self.ends)


class Placer:
    """Raises `NoShortcutError` for a pipeline that it cannot follow."""

    def __init__(self, pipeline: Pipeline, finders: Finders) -> None:
        self._pipeline, self._finders, model = pipeline, finders, pipeline.model
        self._normalizing = stages.normalizing(pipeline.normalizers)
        self._splitting, self._splitting_words = stages.splitting(pipeline.pre_tokenizers)
        self._own_normalizer = None
        if isinstance(model, SentencePieceModel):
            self._own_normalizer = ByLongestMatch(model)
            if pipeline.pre_tokenizers or not model.convertible or not self._own_normalizer.is_exact:
                raise NoShortcutError
        self._fit = _fitting(pipeline)
        self._unknown = unknown_id(pipeline)
        # The id whose token shows as the text that it stands for, which only the aligner tells.
        self.unknown = self._unknown if self._own_normalizer or model.kind == "Unigram" else None
        self._finder_of = np.zeros(max(model.end, max(pipeline.added_tokens, default=0) + 1), np.int8)
        self._finder_of[list(pipeline.added_tokens)] = [1 + t.normalized for t in pipeline.added_tokens.values()]
        self._leading = of_tokens(model, lambda tokens: [outer_spaces(token)[0] for token in tokens])
        self._trailing = of_tokens(model, lambda tokens: [outer_spaces(token)[1] for token in tokens])
        self._finder_for_offsets = self._finder_of.copy()
        self._finder_for_offsets[self._like_other_tokens()] = 0
        self._asks_for_marker = of_characters(lambda character: character.isspace() or character == MARKER)

    def place(self, texts: list[str], rows: list[list[int]], words: bool = False) -> Placed:
        """With `words`, the result has those even if they take further work."""
        words = words and isinstance(self._fit, ByLength)
        sheet, tokens = Sheet.of(texts), Tokens(rows)
        text_starts = sheet.edges()[:-1] + 1
        finder_of = (self._finder_of if words else self._finder_for_offsets).take(tokens.ids)
        added = self._mark_added(sheet, self._finders[0], tokens.rows_with(finder_of == 1))
        for step in self._normalizing:
            step(sheet)
        more = self._mark_added(sheet, self._finders[1], tokens.rows_with(finder_of == 2))
        if len(more):
            added = np.concatenate([added, more])
            added = added[np.argsort(added[:, _START], kind="stable")]
        for step in self._splitting_words if words else self._splitting:
            step(sheet)
        if self._own_normalizer:
            fit, at_added, which = self._fit_pieces(self._own_normalizer, sheet, tokens, added[:, _ID], words)
        else:
            fit = self._fit(sheet, tokens, added[:, _ID])
            fit = fit._replace(words=_numbered_words(sheet, fit.first)) if words else fit
            at_added, which = _on_added(sheet, tokens, fit, added[:, _ID])
        starts, ends = sheet.origins.take(fit.first), sheet.origins.take(fit.last) + 1
        ends[at_added] = added[which, _END]
        shift = np.repeat(text_starts, tokens.counts)
        starts, ends = starts - shift, ends - shift
        if self._pipeline.trim_offsets:
            leading, trailing = self._leading(tokens.ids), self._trailing(tokens.ids)
            leading[at_added], trailing[at_added] = added[which, _LEADING], added[which, _TRAILING]
            if self._pipeline.keep_prefix_offset:
                at_start = starts == 0
                at_start[tokens.bounds[:-1][tokens.counts > 0]] = True
                leading[at_start & (leading == 1)] = 0
            starts = np.minimum(starts + leading, ends)
            ends = np.where(ends >= trailing, np.maximum(ends - trailing, starts), ends)
        numbers = fit.words
        if numbers is not None:
            numbers = numbers - np.repeat(np.append(numbers, 0)[tokens.bounds[:-1]], tokens.counts)
        return Placed(tokens.bounds.tolist(), tokens.ids, starts, ends, numbers, sheet.needs_fallback)

    def _like_other_tokens(self) -> list[int]:
        """The added tokens that need not be looked for, as their length places them. Gemma's line break is one."""
        pipeline, model = self._pipeline, self._pipeline.model
        if pipeline.trim_offsets or not model.options.get("byte_fallback") or pipeline.byte_level:
            return []
        if any(stage["type"] != "Split" for stage in pipeline.pre_tokenizers):
            return []
        replaced = [stage.get("pattern", {}).get("String", "") for stage in pipeline.normalizers]
        if any(len(character) != 1 for character in replaced):
            return []
        return [
            token_id
            for token_id, token in pipeline.added_tokens.items()
            if not (token.lstrip or token.rstrip or token.normalized or token_id == self._unknown)
            and token.content == model.token_of(token_id)
            and not any(map(token.content.__contains__, ["<0x", *replaced]))
        ]

    def _mark_added(self, sheet: Sheet, finder: TokenFinder | None, rows: set[int]) -> Array:
        """Make one cell of each added token in these texts, whose ids say that they may have one."""
        found: list[tuple[int, ...]] = []
        if finder and rows:
            text, edges, trims = sheet.text(), sheet.edges().tolist(), self._pipeline.trim_offsets
            for row in sorted(rows):
                for segment in SEGMENT.finditer(text, edges[row], edges[row + 1]):
                    tokens, at = finder.find(part := segment[0]), segment.start()
                    if any(left[_END] > right[_START] for left, right in pairwise(tokens)):
                        sheet.needs_fallback.add(row)  # one has swallowed the white space that is the next
                    else:
                        found += [
                            (id_, at + a, at + b, *(outer_spaces(part[a:b]) if trims else (0, 0)))
                            for id_, a, b in tokens
                        ]
        added = np.fromiter(chain.from_iterable(found), np.intp).reshape(-1, 5)
        if found:
            origins, starts, ends = sheet.origins, added[:, _START].copy(), added[:, _END].copy()
            sheet.collapse(starts, ends, ADDED)
            added[:, _START], added[:, _END] = origins[starts], origins[ends - 1] + 1
        return added

    def _fit_pieces(
        self, normalize: ByLongestMatch, sheet: Sheet, tokens: Tokens, added_ids: Array, words: bool
    ) -> tuple[Fit, Array, Array]:
        """For a SentencePiece model. A piece reaches to where the next begins, over any characters that are dropped."""
        scheme, facts = self._pipeline.word_marker, self._pipeline.model.facts  # type: ignore[attr-defined]
        starts = sheet.segment_starts()
        marked = np.full(len(starts), scheme == "always")
        if scheme == "first":
            marked |= sheet.codes[starts - 1] == EDGE
        if facts["collapse"] and (facts["prefix"] or scheme == "first"):
            marked |= self._asks_for_marker(sheet.codes[starts]) > 0
        inner = Sheet(sheet.codes, sheet.needs_fallback)
        normalize(inner, starts[marked])
        fit = self._fit(inner, tokens, added_ids)
        first = inner.origins.take(fit.first)
        last = np.maximum(inner.origins.take(fit.last + 1) - 1, first)
        numbers = _numbered_words(inner, fit.first, self._pipeline.model.kind == "Unigram") if words else None
        return Fit(first, last, numbers), *_on_added(inner, tokens, fit, added_ids)


def _fitting(pipeline: Pipeline) -> ByLength | ByWord:
    kind, options = pipeline.model.kind, pipeline.model.options
    prefix = options.get("continuing_subword_prefix")
    if kind == "WordPiece" and prefix and [stage["type"] for stage in pipeline.pre_tokenizers] == ["BertPreTokenizer"]:
        return ByWord(pipeline)
    if (
        kind in ("BPE", "Unigram")
        and not prefix
        and not (options.get("end_of_word_suffix") and not _has_all_bytes(pipeline))
    ):
        return ByLength(pipeline)
    raise NoShortcutError


def _has_all_bytes(pipeline: Pipeline) -> bool:
    """With and without the suffix that ends a word, so that no letter is unknown."""
    suffix, id_of = pipeline.model.options["end_of_word_suffix"], pipeline.model.id_of
    return pipeline.byte_level and None not in (id_of(letter + end) for letter in ALPHABET for end in ("", suffix))


def _numbered_words(sheet: Sheet, first: Array, at_markers: bool = False) -> Array:
    """Each segment and each added token is a word. With `at_markers`, a token that leads with the marker starts one."""
    codes, moves_on = sheet.codes.take(first), np.diff(first, prepend=-1, append=-1) != 0
    starts = sheet.marks().take(first - 1) | (codes == ADDED)
    if at_markers:
        starts |= (codes == ord(MARKER)) & moves_on[1:]  # and not with one byte of it
    return np.cumsum(starts & moves_on[:-1])


def _on_added(sheet: Sheet, tokens: Tokens, fit: Fit, added_ids: Array) -> tuple[Array, Array]:
    """The tokens that lie on added tokens, and on which. Each of those must have its own id on it."""
    cells = np.flatnonzero(sheet.codes == ADDED) if len(added_ids) else added_ids
    at = np.flatnonzero(sheet.codes.take(fit.first) == ADDED) if len(added_ids) else added_ids
    which = np.searchsorted(cells, fit.first[at])
    sheet.needs_fallback |= tokens.rows_of(at[tokens.ids[at] != added_ids[which]])
    return at, which
