"""Translation families whose template names a language."""

from typing import Any

from autotok.core.compiled import Compiled
from autotok.families import language_codes
from autotok.families.languages import Languages, MultilingualTokenizer
from autotok.families.sentencepiece import END_TOKENS, FAIRSEQ, FAIRSEQ_IDS, listed_ids
from autotok.family.declaration import Family
from autotok.family.recipes import Files, SentencePieceRecipe, Settings
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.formats.vocab_files import read_vocab_json
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import MARKER, IdLayout
from autotok.tokenizer.base import PreTrainedTokenizerFast
from autotok.tokens import AddedToken

_LANGUAGE_LAST = {"single": "A eos lang", "pair": "A B eos lang"}


def _fairseq_with(languages: Languages, **changes: Any) -> Family:
    """The languages come after the pieces, and the mask after them."""

    def ids(_: Files, settings: Settings) -> IdLayout:
        return FAIRSEQ_IDS._replace(tail=(*languages.tokens(settings), "<mask>"))

    return FAIRSEQ.but(
        recipe=SentencePieceRecipe(ids),
        additional_special_tokens=languages.tokens,
        saved_under_own_name=True,
        **changes,
    )


class MBartTokenizer(MultilingualTokenizer):
    languages = Languages({"": language_codes.MBART})
    family = _fairseq_with(languages, **_LANGUAGE_LAST, settings={"src_lang": "en_XX", "tgt_lang": None})


class MBartTokenizerFast(PreTrainedTokenizerFast, MBartTokenizer): ...


class MBart50Tokenizer(MultilingualTokenizer):
    languages = Languages({"": language_codes.MBART50})
    family = _fairseq_with(
        languages,
        single="lang A eos",
        pair="lang A B eos",
        special_tokens={"bos_token": ""},
        settings={"src_lang": "en_XX", "tgt_lang": None},
    )


class MBart50TokenizerFast(PreTrainedTokenizerFast, MBart50Tokenizer): ...


class PLBartTokenizer(MultilingualTokenizer):
    """It takes a language as "java" or "__java__" and reports the latter. Without one, the template has none."""

    languages = Languages(language_codes.PLBART, "language_codes", "__{}__")
    family = _fairseq_with(
        languages, **_LANGUAGE_LAST, settings={"src_lang": None, "tgt_lang": None, "language_codes": "base"}
    )
    clean_up_tokenization_spaces = True

    @property
    def lang_code_to_id(self) -> dict[str, int]:
        return self.lang_token_to_id

    def _language(self, compiled: Compiled, name: str) -> str | None:
        code = super()._language(compiled, name)
        if code is None and name == "src_lang" and compiled.settings["language_codes"] == "multi":
            code = "en_XX"
        return code and self._lang_token(compiled, code)

    def _language_of_side(self, target: bool) -> str | None:
        return self.tgt_lang if target else self.src_lang


def _listed_pieces(files: Files, settings: Settings) -> Pipeline:
    source = files["vocab_file"]
    pipeline = read_sentencepiece(files["spm_file"], listed_ids(read_vocab_json(source), source, settings))
    return pipeline._replace(files=(*pipeline.files, source.name))


_LISTED = Family(
    _listed_pieces,
    files={"vocab_file": "vocab.json", "spm_file": "sentencepiece.bpe.model"},
    sentencepiece_role="spm_file",
    special_tokens={**END_TOKENS, "bos_token": "<s>"},
    single="lang A eos",
    pair="lang A B:1 eos:1",
)


def _m2m100(files: Files, settings: Settings) -> Pipeline:
    """The languages come right after vocab.json, whatever else a config adds."""
    pipeline = _listed_pieces(files, settings)
    tokens = [AddedToken(token, special=True) for token in M2M100Tokenizer.languages.tokens(settings)]
    return pipeline._replace(added_tokens={**pipeline.added_tokens, **dict(enumerate(tokens, pipeline.model.end))})


class M2M100Tokenizer(MultilingualTokenizer):
    languages = Languages(language_codes.M2M100, "language_codes", "__{}__")
    family = _LISTED.but(
        recipe=_m2m100,
        special_tokens={"sep_token": "</s>"},
        additional_special_tokens=languages.tokens,
        settings={"src_lang": "en", "tgt_lang": None, "language_codes": "m2m100", "num_madeup_words": 8},
    )


def _speech_to_text(files: Files, settings: Settings) -> Pipeline:
    pipeline = _listed_pieces(files, settings)
    if not settings["do_upper_case"]:
        return pipeline
    special = {*map(settings.get, _LISTED.special_tokens), *Speech2TextTokenizer.languages.tokens(settings)}

    def in_capitals(tokens: list[str]) -> str:
        text = "".join(token if token in special else token.upper() for token in tokens)
        return text.removeprefix(MARKER).replace(MARKER, " ")

    return pipeline._replace(decoders=(stages.decoder("Custom", function=in_capitals),))


class Speech2TextTokenizer(MultilingualTokenizer):
    """Its source is sound, so every text starts with `tgt_lang`, if the model has languages."""

    languages = Languages({"": (), **language_codes.SPEECH_TO_TEXT}, "lang_codes", "<lang:{}>")
    family = _LISTED.but(
        recipe=_speech_to_text,
        additional_special_tokens=languages.tokens,
        settings={"do_lower_case": False, "do_upper_case": False, "lang_codes": None, "tgt_lang": None},
    )

    _source_setting = "tgt_lang"

    @property
    def langs(self) -> list[str]:
        return list(self.lang_code_to_token)

    def _language(self, compiled: Compiled, name: str) -> str | None:
        codes = self.languages.codes(compiled.settings)
        return (super()._language(compiled, name) or codes[0]) if codes else None

    def _language_of_side(self, target: bool) -> str | None:
        return self.tgt_lang if self.langs else None
