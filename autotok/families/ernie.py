"""PaddleNLP's ERNIE and ERNIE-Tiny."""

from collections.abc import Container, Iterator

from autotok import cache
from autotok.errors import ConfigError, FormatError
from autotok.families.wordpiece import BERT, PLAIN_WORDPIECE_DECODER, WITH_TYPE_IDS
from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings, WordPieceRecipe
from autotok.files.source import REPLACE_IT, Source
from autotok.formats.sentencepiece_model import read_sentencepiece
from autotok.formats.vocab_files import read_token_lines
from autotok.pipeline import stages
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import IdLayout
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokens import MAX_TOKEN_ID

_SYMBOL = r"[\p{S}²µºØŋƱ〇]"  # PaddleNLP splits these off like punctuation
_EXTENSION_START = "chinese_continuations_from"  # the setting that remembers `extend_chinese_char`
_LONGEST_WORD = 5


def _ernie(files: Files, settings: Settings) -> Pipeline:
    pipeline = WordPieceRecipe()(files, settings)
    splits = (*pipeline.pre_tokenizers, stages.split(_SYMBOL))
    return pipeline._replace(pre_tokenizers=splits, decoders=(PLAIN_WORDPIECE_DECODER,))


def _with_continuations(pipeline: Pipeline, settings: Settings) -> Pipeline:
    """The `##` forms join the model, where no text reaches them. As added tokens they would match a literal "##"."""
    model, start = pipeline.model, settings.get(_EXTENSION_START)
    if start is None:
        return pipeline
    forms = (f"##{token}" for token in model.tokens if token and len(token) == 1 and "\u4e00" <= token <= "\u9fa5")
    new = [form for form in dict.fromkeys(forms) if form not in model.ids]
    if type(start) is not int or (new and not model.end <= start <= MAX_TOKEN_ID):
        cause = f"{_EXTENSION_START} is {start!r:.40}, not an id past this vocabulary"
        raise ConfigError(pipeline.files[0], cause, "Remove the setting, and call extend_chinese_char() again.")
    vocab = {**model.ids, **{form: token_id for token_id, form in enumerate(new, start)}}
    return pipeline._replace(model=Model(lambda: model.stage | {"vocab": vocab}))


class ErnieTokenizer(PreTrainedTokenizer):
    family = BERT.but(recipe=_ernie, amend=_with_continuations)
    model_input_names = WITH_TYPE_IDS
    clean_up_tokenization_spaces = True

    def extend_chinese_char(self) -> None:
        """Give each Chinese character a `##` form with a new id, to mark words for masking. Texts keep their ids."""
        if _EXTENSION_START not in self._state.settings:
            self.update_settings(**{_EXTENSION_START: len(self)})

    @property
    def vocab_size(self) -> int:
        """The number of tokens, without added ones and those of `extend_chinese_char`."""
        model, start = self._compiled.pipeline.model, self._state.settings.get(_EXTENSION_START)
        return model.size if start is None else model.size - max(model.end - int(start), 0)


class ErnieTokenizerFast(PreTrainedTokenizerFast, ErnieTokenizer): ...


def _read_words(source: Source) -> frozenset[str]:
    def read() -> list[str]:
        from autotok.formats.plain_pickle import read_plain_pickle

        words = read_plain_pickle(source)
        if not isinstance(words, dict | set | frozenset | list | tuple) or set(map(type, words)) - {str}:
            raise FormatError(source.name, "the pickle does not hold a collection of words", REPLACE_IT)
        return list(words)

    return frozenset(cache.remember_json("words", source.digest, read))


def _longest_matches(text: str, words: Container[str]) -> Iterator[str]:
    """From the left, the longest listed word at each place, or else one character."""
    start = 0
    while start < len(text):
        candidates = (text[start : start + length] for length in range(_LONGEST_WORD, 1, -1))
        word = next((candidate for candidate in candidates if candidate in words), text[start])
        yield word
        start += len(word)


def _ernie_tiny(files: Files, settings: Settings) -> Pipeline:
    words = _read_words(files["word_dict"])
    layout = IdLayout(vocab=read_token_lines(files["vocab_file"]).ids, unknown=settings.get("unk_token"))
    pipeline = read_sentencepiece(files["sentencepiece_model_file"], layout)

    def split(text: str) -> list[str]:
        found = [word.lower() for word in _longest_matches(text, words) if word != " "]
        # A model that does not mark the start of its input needs the spaces themselves.
        return [" ".join(found)] if pipeline.word_marker == "never" else found

    return pipeline._replace(
        pre_tokenizers=(stages.pre_tokenizer("Custom", function=split),),
        decoders=(PLAIN_WORDPIECE_DECODER,),
        added_tokens={},  # the control pieces of the SentencePiece model are ordinary text here
        files=(),
    )


class ErnieTinyTokenizer(PreTrainedTokenizer):
    """Finds words with a word list, cuts each with SentencePiece, and numbers the pieces by vocab.txt."""

    family = Family(
        _ernie_tiny,
        files={
            "vocab_file": "vocab.txt",
            "sentencepiece_model_file": "spm_cased_simp_sampled.model",
            "word_dict": "dict.wordseg.pickle",
        },
        special_tokens=BERT.special_tokens,
        single=BERT.single,
        pair=BERT.pair,
        settings={"do_lower_case": True},
    )
    model_input_names = WITH_TYPE_IDS
    clean_up_tokenization_spaces = True
