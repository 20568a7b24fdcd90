"""Wav2Vec2: one token for each letter, and on the way back one id for each frame of audio."""

import re
import sys
from collections.abc import Collection
from itertools import groupby
from typing import Any

from autotok.calls.decoding import listed_ids
from autotok.core.added import AddedTokens, TokenTable
from autotok.core.compiled import Compiled
from autotok.engine.decoding.decoders import clean_up_spaces
from autotok.engine.decoding.detokenizer import Detokenizer, checked_id
from autotok.errors import InputError
from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings
from autotok.formats.model_json import check_vocab
from autotok.pipeline import stages
from autotok.pipeline.model import vocab_model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import CUSTOM
from autotok.tokenizer.base import PreTrainedTokenizer
from autotok.tokens import AddedToken, as_token

_TRIM = (stages.decoder("Fuse"), stages.decoder("Strip", start=sys.maxsize, stop=sys.maxsize))


class CTCOutput(dict[str, Any]):
    """`text`, with `char_offsets` and `word_offsets` in frames; as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name in ("text", "char_offsets", "word_offsets"):
            return self.get(name)
        raise AttributeError(name)


def _languages(content: dict[str, Any]) -> dict[str, Any]:
    return {name: vocab for name, vocab in content.items() if isinstance(vocab, dict)}


def _delimiter(settings: Settings) -> str | None:
    token = settings["word_delimiter_token"]
    return as_token(token).content if token else None


def _letters(files: Files, settings: Settings) -> Pipeline:
    source, language = files["vocab_file"], settings["target_lang"]
    content = source.json()
    if languages := _languages(content):
        if not isinstance(language, str) or language not in languages:
            raise InputError(f"{source.name}: target_lang is {language!r}. Choose one of: {', '.join(languages)}.")
        content = languages[language]
    elif language is not None:
        raise InputError(f"{source.name} is not nested by language, so target_lang cannot be set. Remove it.")
    vocab, delimiter = check_vocab(content, source.name), _delimiter(settings) or " "
    # With do_lower_case it is the decoded text that is lowercase: the vocabulary is in capitals.
    normalizers = [stages.normalizer(CUSTOM, function=str.upper)] if settings["do_lower_case"] else []
    splitters = [stages.split(r"[\s\S]")]
    if len(delimiter) == 1:  # Metaspace can also put one before each of a list of words
        splitters.insert(0, stages.pre_tokenizer("Metaspace", replacement=delimiter, prepend_scheme="never"))
    else:
        normalizers.append(stages.replace(" ", delimiter))
    whole = {id_: AddedToken(t, lstrip=True, rstrip=True, normalized=False) for t, id_ in vocab.items() if len(t) > 1}
    unknown = settings.get("unk_token", "<unk>")
    # With its id too, `tokenize` shows an unknown letter as itself.
    model = vocab_model("WordLevel", vocab, unk_token=unknown, unk_id=vocab.get(unknown))
    return Pipeline(model, tuple(normalizers), tuple(splitters), added_tokens=whole)


class Wav2Vec2CTCTokenizer(PreTrainedTokenizer):
    """`decode` collapses repeated ids and then drops the blank, which is the pad token."""

    family = Family(
        _letters,
        files={"vocab_file": "vocab.json"},
        special_tokens={"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"},
        settings={
            "word_delimiter_token": "|",
            "replace_word_delimiter_char": " ",
            "spaces_between_special_tokens": False,  # in fact between all tokens
            "do_lower_case": False,
            "target_lang": None,
            "from_slow": True,  # a tokenizer.json has no languages and no capitals
        },
        space_before_words=True,
        saves_tokenizer_json=False,  # transformers has no fast class for it, and its processor refuses the generic one
    )

    def set_target_lang(self, target_lang: str) -> None:
        """Choose another language of a nested vocabulary."""
        self.update_settings(target_lang=target_lang)

    @property
    def word_delimiter_token_id(self) -> int | None:
        delimiter = _delimiter(self._compiled.settings)
        return None if delimiter is None else self.convert_tokens_to_ids(delimiter)

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        output_char_offsets: bool = False,
        output_word_offsets: bool = False,
        group_tokens: bool = True,
        **options: Any,
    ) -> Any:
        """The text, or with offsets a `CTCOutput`. Labels have no repeats to collapse: pass `group_tokens=False`.

        `replace_word_delimiter_char` and `spaces_between_special_tokens` outrank the settings of those names.
        """
        items, is_batch = listed_ids(token_ids)
        if is_batch:
            wanted = (output_char_offsets, output_word_offsets)
            options["group_tokens"] = group_tokens
            return self.batch_decode(items, skip_special_tokens, clean_up_tokenization_spaces, *wanted, **options)
        ids, settings = list(map(checked_id, items)), self._compiled.settings | options
        detokenizer = self._collapsing(group_tokens, settings)
        text = detokenizer.text(ids, bool(skip_special_tokens), False)
        text = clean_up_spaces(text) if self._cleans_up(clean_up_tokenization_spaces) else text
        if not output_char_offsets and not output_word_offsets:
            return text
        frames = [next(iter(detokenizer.tokens([id_], bool(skip_special_tokens))), None) for id_ in ids]
        gap = settings["replace_word_delimiter_char"]
        letters = _letter_offsets(frames, group_tokens, {self.pad_token: "", _delimiter(settings): gap})
        output = CTCOutput(text=text)
        if output_char_offsets:
            output["char_offsets"] = letters
        if output_word_offsets:
            output["word_offsets"] = _word_offsets(letters, gap)
        return output

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        output_char_offsets: bool = False,
        output_word_offsets: bool = False,
        **keywords: Any,
    ) -> Any:
        """A list of texts, or with offsets one `CTCOutput` of lists."""
        wanted = {"char_offsets": output_char_offsets, "word_offsets": output_word_offsets}
        keywords |= {f"output_{name}": on for name, on in wanted.items()}
        rows: list[Any] = super().batch_decode(sequences, skip_special_tokens, clean_up_tokenization_spaces, **keywords)
        names = [name for name, on in wanted.items() if on]
        return CTCOutput({name: [row[name] for row in rows] for name in ("text", *names)}) if names else rows

    @property
    def _detokenizer(self) -> Detokenizer:
        return self._collapsing(True, self._compiled.settings)

    def _collapsing(self, group: bool, settings: Settings) -> Detokenizer:
        blank, delimiter, gap = self.pad_token, _delimiter(settings), settings["replace_word_delimiter_char"]
        spaced, lower = settings["spaces_between_special_tokens"], settings.get("do_lower_case")
        pipeline = self._compiled.current()

        def build() -> Detokenizer:
            decoders = [stages.decoder("CTC", pad_token="", cleanup=False)] if group else []
            for old, new in ((blank, ""), (delimiter, gap)):
                if old:
                    decoders.append(stages.replace(rf"\A{re.escape(old)}\z", new, regex=True))
            if spaced:
                decoders.append(stages.replace(r"\A(?=[\s\S])", " ", regex=True))
            decoders += _TRIM
            if lower:
                decoders.append(stages.decoder(CUSTOM, function=lambda pieces: "".join(pieces).lower()))
            # Skipping these two as special tokens would join double letters, and words.
            added = {id_: t for id_, t in pipeline.added_tokens.items() if t.content not in (blank, delimiter)}
            added = {id_: AddedToken(t.content) for id_, t in pipeline.added_tokens.items()} | added
            return Detokenizer(pipeline._replace(decoders=tuple(decoders), added_tokens=added))

        return self._compiled.parts.get(("ctc", group), (pipeline, blank, delimiter, gap, spaced, lower), build)

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        """A config's added tokens may have been numbered for another language of a nested vocabulary."""
        state, pipeline = compiled.state, compiled.pipeline
        if compiled.settings.get("target_lang") is None or "vocab_file" not in state.files:
            return compiled
        special = [*state.roles.values(), *state.additional]
        foreign = set().union(*_languages(state.files["vocab_file"].json()).values()) - {*special}
        table = TokenTable(pipeline.model, AddedTokens.of(pipeline.added_tokens))
        for token_id, token in compiled.added.tokens.items():
            if token.content not in table.ids and token.content not in foreign:
                table.put(token, token_id if token_id >= pipeline.model.end and token_id not in table.tokens else None)
        for name in special:
            if name not in table.ids:
                table.put(AddedToken(name, special=True))
        return compiled.following(state.but(added=table.finished()))


def _letter_offsets(frames: list[str | None], group: bool, spelling: dict[str | None, str]) -> list[dict[str, Any]]:
    """`frames` has None for a token that is skipped."""
    shown = [(at, token) for at, token in enumerate(frames) if token is not None]
    runs = [list(run) for _, run in groupby(shown, lambda frame: frame[1] if group else frame[0])]
    return [
        {"char": letter, "start_offset": run[0][0], "end_offset": run[-1][0] + 1}
        for run in runs
        if (letter := spelling.get(run[0][1], run[0][1]))
    ]


def _word_offsets(letters: list[dict[str, Any]], gap: str) -> list[dict[str, Any]]:
    words = [list(run) for between, run in groupby(letters, lambda letter: letter["char"] == gap) if not between]
    return [
        {
            "word": "".join(letter["char"] for letter in word),
            "start_offset": word[0]["start_offset"],
            "end_offset": word[-1]["end_offset"],
        }
        for word in words
    ]
