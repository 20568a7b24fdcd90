"""BERT's `do_basic_tokenize` and `never_split`, as changes to a WordPiece pipeline."""

from collections.abc import Collection

from autotok.engine.models.wordmodel import WordPiece
from autotok.engine.stages import splitters
from autotok.engine.stages.normalizers import Bert
from autotok.pipeline import stages
from autotok.pipeline.model import custom_model
from autotok.pipeline.pipeline import Pipeline

AT_PUNCTUATION = stages.pre_tokenizer("BertPreTokenizer")
PYTHON_WORD = r"[^\s\x1c-\x1f]+"  # str.split counts those four controls as white space


def without_basic_tokenizer(pipeline: Pipeline) -> Pipeline:
    """The text is taken as it is, and only white space separates words."""
    return pipeline._replace(normalizers=(), pre_tokenizers=(stages.split(PYTHON_WORD, "Removed", invert=True),))


def keeping_whole(pipeline: Pipeline, words: Collection[str], *, lowercase_first: bool) -> Pipeline:
    """Each of `words` that stands between white space keeps its accents and is one token, if only the unknown one."""
    *earlier, bert = pipeline.normalizers
    cleaning = bert | {"strip_accents": False, "lowercase": bert["lowercase"] and lowercase_first}
    fold, steps = Bert(bert).apply, splitters.build_steps(pipeline.pre_tokenizers, "")
    model, wordpiece = pipeline.model, WordPiece(pipeline.model)
    unknown = model.options["unk_token"]

    def split(word: str) -> list[str]:
        word = word if word in words else fold(word)
        return [word] if word in words or not word else splitters.split(steps, word)

    def cut(word: str) -> list[str]:
        tokens = [word] if word in words else [str(model.token_of(token_id)) for token_id in wordpiece.encode(word)]
        return [word] if tokens == [unknown] else tokens  # the word itself gives the unknown token its offsets

    return pipeline._replace(
        model=custom_model(model.ids, cut, unknown),
        normalizers=(*earlier, cleaning),
        pre_tokenizers=(stages.pre_tokenizer("WhitespaceSplit"), stages.pre_tokenizer("Custom", function=split)),
    )
