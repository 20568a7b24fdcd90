"""NLLB and SeamlessM4T, whose languages are added tokens after the SentencePiece model."""

from typing import Any

from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.keywords import by_name
from autotok.core.compiled import Compiled
from autotok.core.roles import Declared
from autotok.families import language_codes
from autotok.families.languages import Languages, MultilingualTokenizer
from autotok.families.sentencepiece import FAIRSEQ, FAIRSEQ_IDS
from autotok.family.declaration import JSON_ROLE, Family
from autotok.family.recipes import SentencePieceRecipe
from autotok.pipeline.sentencepiece import IdLayout
from autotok.tokenizer.base import PreTrainedTokenizerFast
from autotok.tokens import AddedToken

_LANGUAGE_FIRST = {"single": "lang A eos", "pair": "lang A B eos"}
_MASK = AddedToken("<mask>", lstrip=True, normalized=True, special=True)


class NllbTokenizer(MultilingualTokenizer):
    """Every text starts with its language, or with `legacy_behaviour` ends with it."""

    languages = Languages({"": language_codes.NLLB})
    family = FAIRSEQ.but(
        recipe=SentencePieceRecipe(FAIRSEQ_IDS),
        special_tokens={"mask_token": _MASK},
        additional_special_tokens=lambda given: () if given.get("additional_special_tokens") else language_codes.NLLB,
        settings={"src_lang": "eng_Latn", "tgt_lang": None, "legacy_behaviour": False},
        saved_under_own_name=True,
        **_LANGUAGE_FIRST,
    )

    def _start(self) -> None:
        """Where no file numbers the added tokens, they have the published models' ids: languages, then the mask."""
        state = self._state
        if isinstance(state.added, Declared) and not state.added.decoder and JSON_ROLE not in state.files:
            tokens = [*(AddedToken(code, special=True) for code in language_codes.NLLB), _MASK]
            listed = dict(enumerate(tokens, self._compiled.pipeline.model.end))
            unlisted = {id_: token for id_, token in listed.items() if token.content not in state.added.encoder}
            free = {id_: unlisted[id_] for id_ in unlisted.keys() - state.added.encoder.values()}
            self._state = state.but(added=state.added._replace(decoder=free))
        super()._start()

    def _templates(self, target: bool) -> tuple[str, str]:
        legacy = self._compiled.settings["legacy_behaviour"]
        return ("A eos lang", "A B eos lang") if legacy else super()._templates(target)


class NllbTokenizerFast(PreTrainedTokenizerFast, NllbTokenizer): ...


class SeamlessM4TTokenizer(MultilingualTokenizer):
    """It takes a language as "eng" or "__eng__" and reports the latter. A target starts with `</s>`."""

    languages = Languages({"": ()}, spelling="__{}__")
    family = Family(
        SentencePieceRecipe(IdLayout(head=("<pad>", "<unk>", "<s>", "</s>"), skip=3)),
        files=FAIRSEQ.files,
        special_tokens={role: token for role, token in FAIRSEQ.special_tokens.items() if role != "mask_token"},
        settings={"src_lang": "eng", "tgt_lang": "fra", "legacy": False},
        without_json_only=("add_prefix_space",),  # transformers' fast class saves false, though the prefix is on
        saved_under_own_name=True,
    ).but(**_LANGUAGE_FIRST)

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        *positional: Any,
        **keywords: Any,
    ) -> BatchEncoding:
        """As in transformers, it pads to an even length by default, and `src_lang` and `tgt_lang` stay set."""
        keywords = by_name(positional, ("padding", "pad_to_multiple_of", "src_lang", "tgt_lang"), keywords)
        given = {name: code for name in ("src_lang", "tgt_lang") if (code := keywords.pop(name, None))}
        keywords = {"padding": True, "pad_to_multiple_of": 2} | keywords
        with self._in_languages(given):
            return super().__call__(text, text_pair, text_target, text_pair_target, **keywords)

    def _codes(self, compiled: Compiled) -> tuple[str, ...]:
        """Each model has its own, so they are read off its tokens."""
        return tuple(token[2:-2] for token in compiled.added.ids if token.startswith("__") and token.endswith("__"))

    def _language(self, compiled: Compiled, name: str) -> str | None:
        code = super()._language(compiled, name)
        return f"__{code}__" if isinstance(code, str) and "__" not in code else code

    def _templates(self, target: bool) -> tuple[str, str]:
        single, pair = super()._templates(target)
        return (f"eos {single}", f"eos {pair}") if target else (single, pair)


class SeamlessM4TTokenizerFast(PreTrainedTokenizerFast, SeamlessM4TTokenizer): ...
