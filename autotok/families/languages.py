"""What the families share whose template names the source or the target language."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar

from autotok.batch.batch_encoding import BatchEncoding
from autotok.core.compiled import Compiled
from autotok.errors import ConfigError, InputError
from autotok.families.sentencepiece import SentencePieceTokenizer
from autotok.family.recipes import Settings
from autotok.tokenizer.settings import change_settings

# The tokenizer whose call names its own languages, and those.
_OF_THIS_CALL: ContextVar[tuple[object, Mapping[str, str]]] = ContextVar("languages", default=(None, {}))


@dataclass(frozen=True)
class Languages:
    """A family's codes. Where its models have different sets of them, `setting` names one of `sets`."""

    sets: Mapping[str, tuple[str, ...]]  # the first is the default
    setting: str = ""
    spelling: str = "{}"  # of a code as a token

    def codes(self, settings: Settings) -> tuple[str, ...]:
        name = settings.get(self.setting) or next(iter(self.sets))
        if name not in list(self.sets):
            choices = " or ".join(map(repr, filter(None, self.sets)))
            raise ConfigError("the tokenizer's settings", f"{self.setting} is {name!r:.60}", f"Set it to {choices}.")
        return self.sets[name]

    def tokens(self, settings: Settings) -> tuple[str, ...]:
        return tuple(map(self.spelling.format, self.codes(settings)))


class MultilingualTokenizer(SentencePieceTokenizer):
    """`lang` in the family's templates stands for the token of `src_lang`, or for a target that of `tgt_lang`."""

    languages: ClassVar[Languages]
    _source_setting: ClassVar[str] = "src_lang"  # the one that a plain call follows

    @property
    def src_lang(self) -> str | None:
        """The language of `text`. Assign a code to change it."""
        return self._language(self._compiled, "src_lang")

    @src_lang.setter
    def src_lang(self, code: str | None) -> None:
        change_settings(self, {"src_lang": code})

    @property
    def tgt_lang(self) -> str | None:
        """The language of `text_target`. Assign a code to change it."""
        return self._language(self._compiled, "tgt_lang")

    @tgt_lang.setter
    def tgt_lang(self, code: str | None) -> None:
        change_settings(self, {"tgt_lang": code})

    def set_src_lang_special_tokens(self, src_lang: str | None) -> None:
        """The same as assigning `src_lang`."""
        self.src_lang = src_lang

    def set_tgt_lang_special_tokens(self, tgt_lang: str | None) -> None:
        """The same as assigning `tgt_lang`."""
        self.tgt_lang = tgt_lang

    def get_lang_token(self, lang: str) -> str:
        """The token of one of the model's codes, or of a language that was added as a token."""
        return self._lang_token(self._compiled, lang)

    def get_lang_id(self, lang: str) -> int:
        return self._compiled.added.ids[self.get_lang_token(lang)]

    @property
    def lang_code_to_token(self) -> dict[str, str]:
        compiled = self._compiled
        tokens = {code: self.languages.spelling.format(code) for code in self._codes(compiled)}
        return {code: token for code, token in tokens.items() if token in compiled.added.ids}

    @property
    def lang_code_to_id(self) -> dict[str, int]:
        return {code: self._compiled.added.ids[token] for code, token in self.lang_code_to_token.items()}

    @property
    def lang_token_to_id(self) -> dict[str, int]:
        return {token: self._compiled.added.ids[token] for token in self.lang_code_to_token.values()}

    @property
    def id_to_lang_code(self) -> dict[int, str]:
        return {token_id: code for code, token_id in self.lang_code_to_id.items()}

    @property
    def id_to_lang_token(self) -> dict[int, str]:
        return {token_id: token for token, token_id in self.lang_token_to_id.items()}

    @property
    def cur_lang_code_id(self) -> int | None:
        """The id of the language that a plain call writes."""
        code = self._language_of_side(target=False)
        return None if code is None else self.get_lang_id(code)

    cur_lang_code = cur_lang_id = cur_lang_code_id

    @property
    def prefix_tokens(self) -> list[int]:
        """The ids before a source text."""
        ids = self._compiled.layout(pair=False).ids([[-1]])
        return ids[: ids.index(-1)]

    @property
    def suffix_tokens(self) -> list[int]:
        """The ids after a source text."""
        return self._compiled.layout(pair=False).ids([[]])[len(self.prefix_tokens) :]

    def template_for(self, target: bool) -> tuple[str, str]:
        code = self._language_of_side(target)
        token = "" if code is None else self.get_lang_token(code)
        single, pair = self._templates(target)
        return single.replace("lang", token), pair.replace("lang", token)

    def _templates(self, target: bool) -> tuple[str, str]:
        return self._compiled.family.single, self._compiled.family.pair

    def _codes(self, compiled: Compiled) -> tuple[str, ...]:
        return self.languages.codes(compiled.settings)

    def _build_translation_inputs(
        self, raw_inputs: Any, *, src_lang: str, tgt_lang: str, **keywords: Any
    ) -> BatchEncoding:
        """The translation pipeline of transformers calls this."""
        with self._in_languages({"src_lang": src_lang}):
            encoding = self(raw_inputs, **keywords)
        encoding["forced_bos_token_id"] = self.get_lang_id(tgt_lang)
        return encoding

    @contextmanager
    def _in_languages(self, given: Mapping[str, str]) -> Iterator[None]:
        """Set languages for good. Inside the block they hold for this thread, whatever another sets meanwhile."""
        if given:
            change_settings(self, dict(given))
        caller, outer = _OF_THIS_CALL.get()
        before = _OF_THIS_CALL.set((self, {**outer, **given} if caller is self else given))
        try:
            yield
        finally:
            _OF_THIS_CALL.reset(before)

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        for name in ("src_lang", "tgt_lang"):
            # A target language in a config harms nobody who encodes no target.
            if (name in given or name == self._source_setting) and (code := self._language(compiled, name)):
                self._lang_token(compiled, code)
        return super()._settled(compiled, given)

    def _language_of_side(self, target: bool) -> str | None:
        if target and self.tgt_lang is None:
            raise InputError("text_target needs a language. Set tgt_lang, as an attribute or in from_pretrained.")
        return self.tgt_lang if target else self.src_lang

    def _language(self, compiled: Compiled, name: str) -> str | None:
        caller, given = _OF_THIS_CALL.get()
        settings = given if caller is self and name in given else compiled.settings
        code: str | None = settings.get(name) or compiled.family.settings.get(name)
        return code

    def _lang_token(self, compiled: Compiled, lang: str) -> str:
        if isinstance(lang, str):
            for token in (self.languages.spelling.format(lang), lang):
                if token in compiled.added.ids and (
                    token not in compiled.state.roles.values() or token in self.languages.tokens(compiled.settings)
                ):
                    return token
        known = ", ".join(self._codes(compiled)) or "none"
        raise InputError(f"{lang!r:.60} is not a language of this {type(self).__name__}. Its codes are: {known}.")
