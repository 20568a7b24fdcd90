"""LUKE and mLUKE: text with mentions of entities, which have a vocabulary and columns of their own."""

import warnings
from collections.abc import Mapping
from typing import Any

from autotok import AddedToken, BatchEncoding, RobertaTokenizer, XLMRobertaTokenizer
from autotok.errors import AutotokWarning, FormatError, InputError, TokenizerNotFoundError
from autotok.plugin import Family, Settings, Source

from ._inputs import (
    AnnotatedTextTokenizer,
    Rows,
    as_batch,
    bad_setting,
    finished,
    first_row,
    index_pairs,
    per_sample,
    spelling,
    strings,
    take_padding,
    whole_setting,
)
from ._mentions import Mention, Passage, encode_passage, placed, stand_ins, with_markers

_SPAN_TASK = "entity_span_classification"
_MARKED_MENTIONS = {"entity_classification": 1, "entity_pair_classification": 2}  # how many a sample has
_MARKERS = {"entity_token_1": "<ent>", "entity_token_2": "<ent2>"}
_SPECIAL_ENTITIES = {f"entity_{role}_token": f"[{role.upper()}]" for role in ("unk", "pad", "mask", "mask2")}
_EDGES = ("entity_start_positions", "entity_end_positions")


def _markers(settings: Settings) -> list[Any]:
    tokens = (settings[name] or default for name, default in _MARKERS.items())
    return [AddedToken(token, normalized=True) if isinstance(token, str) else token for token in tokens]


def _with_entities(family: Family) -> Family:
    return family.but(
        files={**family.files, "entity_vocab_file": "entity_vocab.json"},
        optional_files=("entity_vocab_file",),  # to the ids of words; the constructor asks for it
        additional_special_tokens=_markers,
        saved_under_own_name=True,
        settings={"task": None, "max_entity_length": 32, "max_mention_length": 30, **_MARKERS, **_SPECIAL_ENTITIES},
    )


def _id_of_entity(setting: str) -> Any:
    return property(lambda self: self.entity_vocab[spelling(getattr(self, setting))])


class _EntityTokenizer(AnnotatedTextTokenizer):
    task: str  # or None

    _annotations = ("entity_spans", "entity_spans_pair", "entities", "entities_pair", "max_entity_length")
    entity_vocab: dict[str, int]
    entity_unk_token_id = _id_of_entity("entity_unk_token")
    entity_pad_token_id = _id_of_entity("entity_pad_token")
    entity_mask_token_id = _id_of_entity("entity_mask_token")
    entity_mask2_token_id = _id_of_entity("entity_mask2_token")

    def __init__(self, *files: Any, **settings: Any) -> None:
        super().__init__(*files, **settings)
        if (path := getattr(self, "entity_vocab_file", None)) is None:
            where = self.name_or_path or type(self).__name__
            raise TokenizerNotFoundError(where, "there is no entity_vocab.json", "Add the missing file.")
        self.entity_vocab = Source.read(path).json()
        if set(map(type, self.entity_vocab.values())) - {int}:
            raise FormatError(path, "expected a whole number as the id of each entity", "Download the file again.")
        for name in _SPECIAL_ENTITIES:
            if (entity := spelling(getattr(self, name))) not in self.entity_vocab:
                raise FormatError(
                    path, f"the entity {entity!r} is missing", f"Add it, or set {name} to one that is there."
                )
        self._marked_mentions()

    @property
    def column_padding(self) -> Mapping[str, Any]:  # type: ignore[override]
        width = whole_setting(self, "max_mention_length")
        return {
            "entity_ids": self.entity_pad_token_id,
            "entity_position_ids": [-1] * width,
            **dict.fromkeys((*_EDGES, "entity_token_type_ids"), 0),
        }

    def __call__(  # type: ignore[override]
        self,
        text: Any = None,
        text_pair: Any = None,
        entity_spans: Any = None,
        entity_spans_pair: Any = None,
        entities: Any = None,
        entities_pair: Any = None,
        *,
        max_entity_length: int | None = None,
        **keywords: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch, with (start, end) spans of characters. Without spans it is plain text.

        `entities` names the entity of each span; without it, and with a `task`, each is the mask entity.
        """
        if all(given is None for given in (entity_spans, entity_spans_pair, entities, entities_pair)):
            return super().__call__(text, text_pair, **keywords)
        if keywords.get("is_split_into_words") or keywords.get("return_offsets_mapping"):
            raise InputError("With entity_spans, leave out is_split_into_words and return_offsets_mapping.")
        single, return_tensors = isinstance(text, str), keywords.pop("return_tensors", None)
        sides = [self._passages(text, entity_spans, entities, "", single, keywords)]
        if text_pair is not None:
            if self.task:
                raise InputError(f"The task {self.task!r} takes one text. Leave out text_pair.")
            text_pair = text_pair if single else strings(text_pair, "text_pair", len(sides[0]), "text")
            sides.append(self._passages(text_pair, entity_spans_pair, entities_pair, "_pair", single, keywords))
        elif entity_spans_pair is not None or entities_pair is not None:
            raise InputError("entity_spans_pair and entities_pair go with a second text. Pass text_pair.")

        padding = take_padding(keywords)
        if keywords.get("truncation") is None:  # as in any call, a length with no other use truncates
            keywords["truncation"] = padding["max_length"] is not None and not padding["padding"]
        limit = self._entity_limit(max_entity_length)
        rows = [self._row(list(passages), limit, keywords) for passages in zip(*sides, strict=True)]
        return finished(self.pad(rows, max_entity_length=limit, **padding), single, return_tensors)

    def pad(  # type: ignore[override]
        self,
        encoded_inputs: Rows,
        padding: bool | str = True,
        max_length: int | None = None,
        max_entity_length: int | None = None,
        **options: Any,
    ) -> BatchEncoding:
        """Pad the tokens, and the `entity_` columns to a length of their own."""
        columns, single = as_batch(encoded_inputs)
        if "entity_ids" not in columns:
            return super().pad(encoded_inputs, padding, max_length, **options)
        own = {name: columns.pop(name) for name in list(columns) if name.startswith("entity_")}
        overflow = {name: columns.pop(name) for name in list(columns) if name == "overflowing_entities"}
        batch = super().pad(columns, padding, max_length, **options)
        if (options.get("padding_side") or self.padding_side) == "left":  # these index the padded row
            shifts = [len(new) - len(old) for new, old in zip(batch["input_ids"], columns["input_ids"], strict=True)]
            for name in own.keys() & _EDGES:
                own[name] = [[int(at) + shift for at in row] for row, shift in zip(own[name], shifts, strict=True)]
        # The entities are padded as a batch of their own, under the names that the base class knows.
        own["input_ids"] = own["entity_ids"]
        if "entity_attention_mask" in own:
            own["attention_mask"] = own.pop("entity_attention_mask")
        padded = super().pad(own, padding, self._entity_limit(max_entity_length), **options)
        del padded["input_ids"]
        if "attention_mask" in padded:
            padded["entity_attention_mask"] = padded.pop("attention_mask")
        batch.update({**padded, **overflow})
        return first_row(batch) if single else batch

    def _marked_mentions(self) -> int:
        tasks = [None, _SPAN_TASK, *_MARKED_MENTIONS]
        if self.task not in tasks:
            raise bad_setting(self, "task", f"one of {tasks}")
        return _MARKED_MENTIONS.get(self.task, 0)

    def _entity_limit(self, asked: int | None) -> int:
        if asked is not None and (not hasattr(asked, "__index__") or asked < 0):
            raise InputError(f"max_entity_length must be a whole number from 0, not {asked!r}.")
        return asked or self._marked_mentions() or whole_setting(self, "max_entity_length")

    def _passages(
        self, text: Any, spans: Any, names: Any, side: str, single: bool, keywords: dict[str, Any]
    ) -> list[Passage]:
        splitting = {name: keywords.get(name) for name in ("add_prefix_space", "split_special_tokens")}

        def encode(stretches: list[str]) -> Any:
            return self(stretches, add_special_tokens=False, verbose=False, **splitting)["input_ids"]

        texts = strings([text] if single else text, f"text{side}")
        spans = per_sample(spans, f"entity_spans{side}", len(texts), single)
        names = per_sample(names, f"entities{side}", len(texts), single)
        mentions = [self._mentions(*given, side) for given in zip(spans, names, strict=True)]
        passages = [encode_passage(*sample, encode) for sample in zip(texts, mentions, strict=True)]
        if not self._marked_mentions():
            return passages
        markers = self.convert_tokens_to_ids([spelling(getattr(self, name)) for name in _MARKERS])
        return [with_markers(passage, markers) for passage in passages]

    def _mentions(self, given: Any, names: Any, side: str) -> list[Mention]:
        spans = [] if given is None else index_pairs(given, f"entity_spans{side}", "(start, end)")
        ids = [self.entity_mask_token_id] * len(spans)
        if count := self._marked_mentions():
            if len(spans) != count:
                raise InputError(f"The task {self.task!r} takes {count} entity_spans for a text, and got {len(spans)}.")
            ids = [self.entity_mask_token_id, self.entity_mask2_token_id][:count]
        elif names is not None and not self.task:
            unknown = self.entity_unk_token_id
            ids = [self.entity_vocab.get(name, unknown) for name in strings(names, f"entities{side}", len(ids), "span")]
        return [Mention(entity_id, *span) for entity_id, span in zip(ids, spans, strict=True)]

    def _row(self, passages: list[Passage], limit: int, keywords: dict[str, Any]) -> dict[str, Any]:
        row = dict(self.prepare_for_model(*(p.ids for p in passages), return_attention_mask=False, **keywords))
        owns = stand_ins(passages)
        laid_out = self.prepare_for_model(*map(list, owns), **keywords)["input_ids"]
        sides = [placed(passage, own, laid_out) for passage, own in zip(passages, owns, strict=True)]
        lost = sum(len(passage.mentions) for passage in passages) - sum(map(len, sides))
        if lost and keywords.get("verbose", True):
            warnings.warn(f"Truncation cut the mentions of {lost} entities, which are left out.", AutotokWarning, 2)

        mentions = [mention for side in sides for mention in side]
        kept, overflow = self._within_limit(list(map(len, sides)), limit, keywords)
        if keywords.get("return_overflowing_tokens"):
            row["overflowing_entities"] = [mentions[index].entity_id for index in overflow]
            row["num_truncated_entities"] = len(mentions) - len(kept)
        mentions, width = [mentions[index] for index in kept], whole_setting(self, "max_mention_length")
        row["entity_ids"] = [mention.entity_id for mention in mentions]
        row["entity_position_ids"] = [[*range(start, end), *[-1] * width][:width] for _, start, end in mentions]
        if self.task == _SPAN_TASK:
            row["entity_start_positions"] = [mention.start for mention in mentions]
            row["entity_end_positions"] = [mention.end - 1 for mention in mentions]
        if "token_type_ids" in row:
            row["entity_token_type_ids"] = [0] * len(mentions)
        return row

    def _within_limit(self, counts: list[int], limit: int, keywords: dict[str, Any]) -> tuple[list[int], list[int]]:
        """The numbers of the mentions that stay, and of those that overflow. They are truncated as tokens are."""
        asked, total = keywords["truncation"], sum(counts)
        strategy = "longest_first" if asked is True else asked or "do_not_truncate"
        second = range(counts[0], total) if len(counts) == 2 else None
        try:
            first, rest, overflow = self.truncate_sequences(
                range(counts[0]), second, total - limit, strategy, keywords.get("stride", 0)
            )
        except InputError:
            raise InputError(
                f"truncation={asked!r} cannot bring {total} entities down to {limit}. "
                "Raise max_entity_length, or use 'longest_first'."
            ) from None
        return first + (rest or []), overflow


class LukeTokenizer(_EntityTokenizer):
    family = _with_entities(RobertaTokenizer.family)


class MLukeTokenizer(_EntityTokenizer):
    family = _with_entities(XLMRobertaTokenizer.family)
