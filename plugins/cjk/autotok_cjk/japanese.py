"""Japanese BERT: any of four ways to find words, then any of three ways to cut them."""

import re
import threading
import unicodedata

from autotok import AlbertTokenizer, BertTokenizer, PreTrainedTokenizer
from autotok.errors import InputError, TokenizerNotFoundError
from autotok.plugin import (
    Family,
    Files,
    Pipeline,
    Settings,
    Stage,
    custom_model,
    decoder,
    normalizer,
    pre_tokenizer,
    read_token_lines,
    split,
)
from autotok_cjk.analyzers import ANALYZERS

Stages = tuple[Stage, ...]

_FILES = {"vocab_file": "vocab.txt", "spm_file": "spiece.model"}
_SUBWORD_ROLES = {"wordpiece": "vocab_file", "character": "vocab_file", "sentencepiece": "spm_file"}
_PUNCTUATION = r"[\p{P}!-/:-@\[-`{-~]"


def _chosen(settings: Settings, name: str, choices: list[str]) -> str:
    if settings[name] not in choices:
        raise InputError(f"{name} is {settings[name]!r}. Choose one of: {', '.join(choices)}.")
    return str(settings[name])


def _word_stages(settings: Settings) -> tuple[Stages, Stages]:
    """The normalizers and the pre-tokenizers that find words."""
    if not settings["do_word_tokenize"]:
        return (), ()
    kind = _chosen(settings, "word_tokenizer_type", ["basic", *ANALYZERS])
    if kind == "basic":
        normalizers = normalizer("NFC"), normalizer("BertNormalizer", handle_chinese_chars=False)
        if kept := "|".join(map(re.escape, settings["never_split"] or ())):
            return normalizers, (pre_tokenizer("WhitespaceSplit"), split(rf"\A(?:{kept})\z|{_PUNCTUATION}"))
        return normalizers, (pre_tokenizer("BertPreTokenizer"),)
    start, defaults = ANALYZERS[kind]
    given = settings[f"{kind}_kwargs"] or {}
    if not isinstance(given, dict) or given.keys() - defaults.keys():
        raise InputError(f"{kind}_kwargs is {given!r}. Give a dict with any of: {', '.join(defaults)}.")
    options = defaults | given
    analyze, lock = start(options), threading.Lock()

    def words(text: str) -> list[str]:
        with lock:  # an analyzer holds the state of one text
            found = analyze(text)
        found = list(map(str.lower, found)) if settings["do_lower_case"] else found  # NFKC can bring in capitals
        return list(map(str.strip, found)) if options["trim_whitespace"] else found

    return (normalizer("NFKC"),) if options["normalize_text"] else (), (pre_tokenizer("Custom", function=words),)


def _for_sentencepiece(word: str) -> list[str]:
    return [" ".join(word.split()).replace("``", '"').replace("''", '"')]


def _subwords(files: Files, settings: Settings) -> Pipeline:
    kind = _chosen(settings, "subword_tokenizer_type", list(_SUBWORD_ROLES))
    role, unknown = _SUBWORD_ROLES[kind], settings.get("unk_token", "[UNK]")
    if role not in files:
        cause = f"subword_tokenizer_type {kind!r} needs {_FILES[role]}, which is not there"
        raise TokenizerNotFoundError(BertJapaneseTokenizer.__name__, cause, "Add the missing file.")
    if kind == "sentencepiece":
        cased = {**AlbertTokenizer.family.settings, "keep_accents": True, "do_lower_case": False}
        pipeline: Pipeline = AlbertTokenizer.family.recipe({"vocab_file": files[role]}, cased)
        return pipeline._replace(pre_tokenizers=(pre_tokenizer("Custom", function=_for_sentencepiece),))
    decoders = (decoder("WordPiece", cleanup=False),)
    model = read_token_lines(files[role], unk_token=unknown)
    if not settings["do_subword_tokenize"]:
        whole = read_token_lines(files[role], "WordLevel", unk_token=unknown, unk_id=model.id_of(unknown))
        return Pipeline(whole, decoders=decoders)
    if kind == "wordpiece":
        return Pipeline(model, (), (pre_tokenizer("WhitespaceSplit"),), decoders)
    letters = custom_model(model.ids, lambda word: list(unicodedata.normalize("NFKC", word)), unknown, str)
    return Pipeline(letters, decoders=decoders)


def _recipe(files: Files, settings: Settings) -> Pipeline:
    pipeline = _subwords(files, settings)
    normalizers, splitters = _word_stages(settings)
    return pipeline._replace(normalizers=normalizers, pre_tokenizers=splitters + pipeline.pre_tokenizers)


class BertJapaneseTokenizer(PreTrainedTokenizer):
    family = Family(
        _recipe,
        files=_FILES,
        optional_files=tuple(_FILES),
        special_tokens=BertTokenizer.family.special_tokens,
        single=BertTokenizer.family.single,
        pair=BertTokenizer.family.pair,
        settings={
            "do_word_tokenize": True,
            "word_tokenizer_type": "basic",
            "do_subword_tokenize": True,
            "subword_tokenizer_type": "wordpiece",
            **dict.fromkeys(("never_split", *(f"{kind}_kwargs" for kind in ANALYZERS))),
            "do_lower_case": False,
            "from_slow": True,  # no tokenizer.json can hold an analyzer
        },
    )
    model_input_names = BertTokenizer.model_input_names
