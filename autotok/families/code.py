"""Models of source code: Code Llama fills a gap, and CodeGen cuts a completion short."""

import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.keywords import CALL_ORDER, by_name, read_options
from autotok.errors import InputError
from autotok.families.byte_level import GPT2Tokenizer
from autotok.families.sentencepiece import LlamaTokenizer
from autotok.family.recipes import Settings
from autotok.tokenizer.base import PreTrainedTokenizerFast
from autotok.tokens import as_token

_MARKS = {"prefix_token": "▁<PRE>", "middle_token": "▁<MID>", "suffix_token": "▁<SUF>", "eot_token": "▁<EOT>"}
_OF_PADDING = ("padding", "pad_to_multiple_of", "padding_side", "return_tensors")
# The template of the infilling call that this thread or task is in.
_INFILLING: ContextVar[tuple[str, str] | None] = ContextVar("infilling", default=None)


def _marks(settings: Settings) -> list[str]:
    return [as_token(settings[name]).content for name in _MARKS if settings[name]]


def _mark(name: str) -> Any:
    def token(self: "CodeLlamaTokenizer") -> str | None:
        given = self._state.settings.get(name, self.family.settings[name])  # a null cancels the default
        return as_token(given).content if given else None

    return property(token, lambda self, value: self.update_settings(**{name: value}), doc=f"The setting `{name}`.")


def _mark_id(name: str) -> Any:
    return property(lambda self: self.convert_tokens_to_ids(getattr(self, name)), doc=f"The id of `{name}`.")


class CodeLlamaTokenizer(LlamaTokenizer):
    """A text with `<FILL_ME>` in it, or one pair, becomes the prompt `<PRE> prefix <SUF> suffix <MID>`.

    The calls also take `suffix`, in place of the second text, and `suffix_first`.
    """

    family = LlamaTokenizer.family.but(
        additional_special_tokens=_marks,
        settings={**_MARKS, "fill_token": "<FILL_ME>", "suffix_first": False},
        saved_under_own_name=True,
    )

    prefix_token, middle_token, suffix_token, eot_token, fill_token = map(_mark, (*_MARKS, "fill_token"))
    prefix_id, middle_id, suffix_id, eot_id = map(_mark_id, _MARKS)

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        *positional: Any,
        **keywords: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch; a text with a gap becomes an infilling prompt."""
        keywords = by_name(positional, CALL_ORDER, keywords)
        if text_target is None and text is not None:
            return self._filling(super().__call__, text, text_pair, keywords)
        labels = self._filling(super().__call__, text_target, text_pair_target, keywords)
        if text is None:
            return labels
        encoding = self(text, text_pair, **keywords)
        encoding["labels"] = labels["input_ids"]
        return encoding

    def encode_plus(self, text: Any, text_pair: Any = None, *positional: Any, **keywords: Any) -> BatchEncoding:
        """All columns for one text or pair; a text with a gap becomes an infilling prompt."""
        if not isinstance(text, str):  # words, tokens or ids
            return super().encode_plus(text, text_pair, *positional, **keywords)
        return self._filling(super().encode_plus, text, text_pair, by_name(positional, CALL_ORDER, keywords))

    def batch_encode_plus(self, batch_text_or_text_pairs: Any, *positional: Any, **keywords: Any) -> BatchEncoding:
        """All columns for a batch; each text with a gap becomes an infilling prompt."""
        if isinstance(batch_text_or_text_pairs, list | tuple) and any(map(self._has_gap, batch_text_or_text_pairs)):
            return self(batch_text_or_text_pairs, **by_name(positional, CALL_ORDER, keywords))
        return super().batch_encode_plus(batch_text_or_text_pairs, *positional, **keywords)

    def template_for(self, target: bool) -> tuple[str, str] | None:
        return _INFILLING.get()

    def _has_gap(self, text: object) -> bool:
        return isinstance(text, str) and bool(fill := self.fill_token) and fill in text

    def _filling(
        self, encode: Callable[..., BatchEncoding], text: Any, suffix: Any, given: dict[str, Any]
    ) -> BatchEncoding:
        keywords = dict(given)
        suffix, suffix_first = keywords.pop("suffix", suffix), keywords.pop("suffix_first", None)
        if suffix is None and not read_options(keywords).is_split_into_words:
            if self._has_gap(text):
                text, suffix, *more = text.split(self.fill_token)
                if more:
                    raise InputError(f"The text has {self.fill_token} {len(more) + 1} times. Leave one gap in it.")
            elif isinstance(text, list | tuple) and any(map(self._has_gap, text)):
                return self._row_by_row(text, keywords, suffix_first)
        if not isinstance(text, str) or not isinstance(suffix, str):
            return encode(text, suffix, **keywords)
        if not suffix:
            return encode(text, **keywords)
        spelled = self._prompt_template(keywords.get("add_special_tokens", True), suffix_first)
        before = _INFILLING.set(spelled)
        try:  # the prefix starts a word, and the suffix goes on from whatever fills the gap
            return encode(f" {text}", suffix, **keywords | {"add_special_tokens": True, "add_prefix_space": False})
        finally:
            _INFILLING.reset(before)

    def _prompt_template(self, special: bool, suffix_first: bool | None) -> tuple[str, str]:
        prefix, suffix, middle = self.prefix_token, self.suffix_token, self.middle_token
        if not (prefix and suffix and middle):
            raise InputError("This model cannot fill a gap: its prefix_token, suffix_token or middle_token is null.")
        if self._compiled.settings["suffix_first"] if suffix_first is None else suffix_first:
            prompt = f"{prefix} {suffix} B {middle} A"
        else:
            prompt = f"{prefix} A {suffix} B {middle}"
        bos, eos = "bos" * self.add_bos_token, "eos" * self.add_eos_token
        return f"{bos} A {eos}", f"{bos} {prompt} {eos}" if special else prompt

    def _row_by_row(self, texts: Sequence[Any], keywords: dict[str, Any], suffix_first: bool | None) -> BatchEncoding:
        """The texts of a batch may need different templates, so they are encoded alone and padded together."""
        options = read_options(keywords)._asdict()
        if options["return_overflowing_tokens"] or not options["return_dict"]:
            raise InputError(f"Encode texts with {self.fill_token} one by one to get overflow or separate rows.")
        padding = {name: options.pop(name) for name in _OF_PADDING}
        if padding["padding"] and not options["truncation"]:  # then max_length is only what to pad to
            options["truncation"] = False
        rows = list(map(partial(self.encode_plus, suffix_first=suffix_first, **options), texts))
        mask = options["return_attention_mask"]
        return self.pad(rows, max_length=options["max_length"], return_attention_mask=mask, **padding)


class CodeLlamaTokenizerFast(PreTrainedTokenizerFast, CodeLlamaTokenizer): ...


class CodeGenTokenizer(GPT2Tokenizer):
    """GPT-2's. With the setting `return_token_type_ids`, every call gives that column."""

    family = GPT2Tokenizer.family.but(settings={"return_token_type_ids": False})

    @property
    def _further_columns(self) -> tuple[str, ...]:
        return ("token_type_ids",) if self._compiled.settings["return_token_type_ids"] else ()

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        truncate_before_pattern: Sequence[str] | None = None,
        **options: Any,
    ) -> Any:
        """The text of ids. With `truncate_before_pattern`, a list of regular expressions, `truncate` cuts it."""
        text = super().decode(token_ids, skip_special_tokens, clean_up_tokenization_spaces, **options)
        if not truncate_before_pattern:
            return text
        cut = partial(self.truncate, truncate_before_pattern=truncate_before_pattern)
        return cut(text) if isinstance(text, str) else list(map(cut, text))

    def truncate(self, completion: str, truncate_before_pattern: Sequence[str]) -> str:
        """A completion up to its second top-level `print` or `def`, and to the first match of any pattern."""
        for keyword in ("print", "def"):
            for second in list(re.finditer(f"(?m)^{keyword}", completion))[1:2]:
                completion = completion[: second.start()]
        matches = (re.search(pattern, completion, re.MULTILINE) for pattern in truncate_before_pattern)
        return completion[: min((match.start() for match in matches if match), default=None)]


class CodeGenTokenizerFast(PreTrainedTokenizerFast, CodeGenTokenizer): ...
