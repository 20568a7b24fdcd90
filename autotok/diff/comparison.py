"""What changed between two tokenizers."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from autotok.batch.keywords import Options
from autotok.errors import ChatTemplateError
from autotok.pipeline.model import Model
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.pipeline.stages import Stage
from autotok.tokenizer.base import PreTrainedTokenizerBase as Tokenizer
from autotok.tokenizer.base import compiled_view
from autotok.tokenizer.chat import chat_source
from autotok.validation.findings import shown, some
from autotok.validation.hard_texts import EDGES, PROBES, common_prefix_length, text_around

_SETTINGS = (
    *("model_max_length", "padding_side", "truncation_side", "model_input_names", "split_special_tokens"),
    *("chat_control_tokens", "response_template", "sanitize_control_tokens", "chat_format", "chat_format_settings"),
)
_WORDS = re.compile(r"<[^<>\s]+>|\w+|.", re.DOTALL)
_BATCH = 2000
_SHOWN_TOKENS = 5
_SHOWN_LINES = 12
_CONTEXT = 30  # characters


class Change(NamedTuple):
    """`behavior` is false for a change that may be mere spelling; a text has to show that it is more."""

    area: str
    message: str
    behavior: bool = True
    details: tuple[str, ...] = ()


def compare(old: Tokenizer, new: Tokenizer, texts: Iterable[str]) -> list[Change]:
    """`texts` are tried before the built-in ones."""
    changes = [change for part in _PARTS for change in part(old, new)]
    same_cuts = not any(change.area in ("vocabulary", "stages", "model") for change in changes)
    if change := _first_differing_text(old, new, _candidates(old, new, texts, every_token=not same_cuts)):
        changes.append(change)
    return changes


def _vocabulary(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    before, after = old.get_vocab(), new.get_vocab()
    kinds = {
        "added": [f"{shown(token)} ({id_})" for token, id_ in after.items() if token not in before],
        "removed": [f"{shown(token)} ({id_})" for token, id_ in before.items() if token not in after],
        "moved": [f"{shown(t)} ({id_} -> {after[t]})" for t, id_ in before.items() if after.get(t, id_) != id_],
    }
    for kind, tokens in kinds.items():
        if tokens:
            yield Change("vocabulary", f"{len(tokens):,} {kind}: {some(tokens)}")


def _special_tokens(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    for message in _differences(compiled_view(old).state.roles, compiled_view(new).state.roles):
        yield Change("special tokens", message)
    before, after = ({t.content: t.__getstate__() for t in tok.added_tokens_decoder.values()} for tok in (old, new))
    special = [{token for token, rules in table.items() if rules["special"]} for table in (before, after)]
    for kind, tokens in (("now", special[1] - special[0]), ("no longer", special[0] - special[1])):
        if tokens:
            yield Change("special tokens", f"{kind} special: {some(sorted(map(shown, tokens)))}")
    rules = [
        f"{shown(token)} ({', '.join(found)})"
        for token in before
        if token in after and (found := _differences(before[token] | {"special": 0}, after[token] | {"special": 0}))
    ]
    if rules:
        yield Change("added tokens", f"other rules for {some(rules)}", behavior=False)


def _stages(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    if type(old).__name__ != type(new).__name__:
        yield Change("class", f"{type(old).__name__} -> {type(new).__name__}", behavior=False)
    for kind in ("normalizers", "pre_tokenizers", "decoders"):
        before, after = ([_plain(stage) for stage in getattr(compiled_view(tok).pipeline, kind)] for tok in (old, new))
        if before != after:
            names = [" ".join(stage["type"] for stage in chain) or "none" for chain in (before, after)]
            fields = [f"{a['type']}.{d}" for a, b in zip(before, after, strict=False) for d in _differences(a, b)]
            message = some(fields) if names[0] == names[1] else " -> ".join(names)
            yield Change("stages", f"{kind}: {message}", behavior=False)


def _model(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    pipelines = compiled_view(old).pipeline, compiled_view(new).pipeline
    before, after = (pipeline.model for pipeline in pipelines)
    if isinstance(before, SentencePieceModel) and isinstance(after, SentencePieceModel):
        if before.data != after.data or pipelines[0].word_marker != pipelines[1].word_marker:
            yield Change("model", "another SentencePiece file, or another place for its word marker", behavior=False)
    elif type(before) is not type(after):
        yield Change("model", f"{_kind_of_file(before)} -> {_kind_of_file(after)}", behavior=False)
    elif before.key is None or before.key != after.key:
        for message in _differences(_plain(before.options), _plain(after.options)):
            yield Change("model", message, behavior=False)
        merges = [list(map(tuple, model.stage.get("merges", ()))) for model in (before, after)]
        if merges[0] != merges[1]:
            first = common_prefix_length(*merges) + 1
            message = f"{len(merges[0]):,} -> {len(merges[1]):,} merges, which differ from merge {first:,}"
            reached = [{left + right for left, right in pairs} for pairs in merges]
            yield Change("model", message, behavior=reached[0] != reached[1])
        if before.kind == after.kind == "Unigram" and before.stage["vocab"] != after.stage["vocab"]:
            yield Change("model", "other pieces or scores", behavior=False)


def _template(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    for shape, pair in (("single", False), ("pair", True)):
        before, after = _spelled_template(old, pair), _spelled_template(new, pair)
        if before != after:
            yield Change("template", f"{shape}: {before} -> {after}")


def _spelled_template(tokenizer: Tokenizer, pair: bool) -> str:
    compiled, words = compiled_view(tokenizer), []
    has_types = "token_type_ids" in tokenizer.model_input_names
    for slot in compiled.template()[pair]:
        word = f"{compiled.token_of(slot.token_id)}({slot.token_id})" if slot.text is None else "AB"[slot.text]
        words.append(f"{word}:{slot.type_id}" if has_types and slot.type_id else word)
    return " ".join(words)


def _chat_template(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    """Any edit counts: no set of conversations reaches every branch of a template."""

    def by_name(found: Any) -> dict[str, str]:
        named = found if isinstance(found, Mapping) else {"default": found} if found else {}
        texts = {name: text if isinstance(text, str) else json.dumps(text) for name, text in named.items()}
        return {name: text.replace("\r\n", "\n").removesuffix("\n") for name, text in texts.items()}  # as Jinja does

    before, after = by_name(old.chat_template), by_name(new.chat_template)
    for name in before | after:
        if name not in before or name not in after:
            yield Change("chat template", f"{shown(name)} {'added' if name in after else 'removed'}")
        elif before[name] != after[name]:
            yield Change("chat template", f"{shown(name)} changed", details=_edit(before[name], after[name]))


def _prompts(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    """The sample conversations whose prompt changed, each edit once."""
    sides = [
        (tok.chat_template, tok.chat_format, tok.chat_format_settings, tok.special_tokens_map) for tok in (old, new)
    ]
    if sides[0] == sides[1]:
        return
    from autotok.calls.chat.formats import all_chat_formats, chat_format
    from autotok.validation.samples import SAMPLES, Sample

    def prompt(tokenizer: Tokenizer, sample: Sample) -> str:
        """Empty if the format refuses the messages."""
        try:
            found = chat_format(chat_source(tokenizer), None, sample.tools)
        except ChatTemplateError:
            return ""
        return sample.prober(found).text(sample.messages, sample.prompted)

    with suppress(ChatTemplateError):  # one that is broken refuses every sample
        if not all(all_chat_formats(chat_source(tok)) for tok in (old, new)):
            return
    seen: set[str] = set()
    for sample in SAMPLES:
        before, after = prompt(old, sample), prompt(new, sample)
        if before and after:
            edits = [edit for edit in _text_edits(before, after) if edit[0] not in seen]
            seen.update(key for key, _ in edits)
            if lines := [line for _, pair in edits for line in pair]:
                yield Change("prompt", f"changed for {sample.description}", details=_first_lines(lines))
        elif before != after:
            yield Change("prompt", f"{sample.description} is {'no longer' if after else 'now'} refused")


def _text_edits(before: str, after: str) -> Iterator[tuple[str, list[str]]]:
    """Each stretch of changed words, and how it looks before and after, with a little of the text around it."""
    sides = [_WORDS.findall(text) for text in (before, after)]
    matcher = difflib.SequenceMatcher(None, sides[0], sides[1], autojunk=len(before) > 20_000)
    for group in matcher.get_grouped_opcodes(4):
        changed = [(sides[0][i:j], sides[1][k:m]) for kind, i, j, k, m in group if kind != "equal"]
        around = sides[0][group[0][1] : group[-1][2]], sides[1][group[0][3] : group[-1][4]]
        yield repr(changed), [f"{sign} {''.join(words)!r:.200}" for sign, words in zip("-+", around, strict=True)]


def _settings(old: Tokenizer, new: Tokenizer) -> Iterator[Change]:
    before, after = (
        {name: getattr(tok, name) for name in _SETTINGS}
        | {"clean_up_tokenization_spaces": tok._cleans_up(None)}
        | ({"model_max_length": None} if tok.model_max_length > 10**20 else {})
        for tok in (old, new)
    )
    for message in _differences(before, after):
        yield Change("settings", message)


_PARTS = (_vocabulary, _special_tokens, _stages, _model, _template, _chat_template, _prompts, _settings)


def _candidates(old: Tokenizer, new: Tokenizer, given: Iterable[str], every_token: bool) -> Iterator[str]:
    yield from (*given, *PROBES, *EDGES)
    for token in old.get_added_vocab() | new.get_added_vocab():
        yield from (f"one{token}two", f"one {token} two")
    for tokenizer in (old, new) if every_token else ():  # a changed merge or score shows in some token's own text
        other = old.get_vocab() if tokenizer is new else {}
        ids = [id_ for token, id_ in tokenizer.get_vocab().items() if token not in other]
        yield from (text_around(tokenizer.token_bytes(id_)) for id_ in ids)


def _first_differing_text(old: Tokenizer, new: Tokenizer, texts: Iterator[str]) -> Change | None:
    """The first text whose ids differ, or else the first that decodes differently."""
    decoding = None
    while batch := list(islice(texts, _BATCH)):
        rows = [tok._plan_call(Options())[0].rows(batch) for tok in (old, new)]
        for text, *bare in zip(batch, *rows, strict=True):
            ids = [compiled_view(tok).layout(False).ids([row]) for tok, row in zip((old, new), bare, strict=True)]
            if ids[0] != ids[1]:
                at = common_prefix_length(*ids)
                details = [
                    f"{sign} {row[at : at + _SHOWN_TOKENS]} {tok.convert_ids_to_tokens(row[at : at + _SHOWN_TOKENS])}"
                    for sign, tok, row in zip("-+", (old, new), ids, strict=True)
                ]
                return Change("ids", f"{shown(text)} differs from token {at + 1} on", details=tuple(details))
            if not decoding and (before := old.decode(ids[0])) != (after := new.decode(ids[0])):
                decoding = Change("decoding", f"the ids of {shown(text)}", details=_edit(repr(before), repr(after)))
    return decoding


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    return [f"{key}: {shown(before.get(key))} -> {shown(after.get(key))}" for key in changed]


def _plain(stage: Stage) -> Stage:
    """Without what never changes ids, and with code under its name."""
    kept = {key: value for key, value in stage.items() if key != "trim_offsets" and value != ""}
    return {key: getattr(v, "__qualname__", type(v).__name__) if callable(v) else v for key, v in kept.items()}


def _kind_of_file(model: Model) -> str:
    return f"{type(model).__name__.removesuffix('Model')} {model.kind}".strip()


def _edit(before: str, after: str) -> tuple[str, ...]:
    old_lines, new_lines = before.split("\n"), after.split("\n")
    if len(old_lines) == len(new_lines) == 1:
        start = max(common_prefix_length(before, after) - _CONTEXT, 0)
        return tuple(f"{sign} {text[start : start + 3 * _CONTEXT]}" for sign, text in (("-", before), ("+", after)))
    lines = list(difflib.unified_diff(old_lines, new_lines, n=0, lineterm=""))[2:]
    return _first_lines([line[:200] for line in lines])


def _first_lines(lines: list[str]) -> tuple[str, ...]:
    return (*lines[:_SHOWN_LINES], "...") if len(lines) > _SHOWN_LINES else tuple(lines)
