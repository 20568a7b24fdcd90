"""BPE over characters. A vocabulary marks either the end of a word with `</w>`, or its other pieces with `@@`."""

from collections.abc import Callable, Mapping

from autotok.errors import FormatError, TokenizerNotFoundError
from autotok.families.basic_tokenizer import PYTHON_WORD
from autotok.families.byte_level import BYTE_LEVEL, FAIRSEQ_TOKENS, FOUR_ROLES, ROBERTA
from autotok.families.sentencepiece import unless_configured
from autotok.families.wordpiece import BERT, WITH_TYPE_IDS
from autotok.family.character_bpe import CharacterBPERecipe, read_merge_pairs, word_cutter
from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings
from autotok.files.source import REPLACE_IT
from autotok.formats.vocab_files import read_vocab_json
from autotok.pipeline import stages
from autotok.pipeline.model import custom_model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import Stage
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast

_CONTINUED = "@@"
_PLAIN_FAIRSEQ_TOKENS = {role: str(token) for role, token in FAIRSEQ_TOKENS.items()}


def _bert_words(**options: bool) -> CharacterBPERecipe:
    normalizer = stages.normalizer("BertNormalizer", **options)
    return CharacterBPERecipe((normalizer,), (stages.pre_tokenizer("BertPreTokenizer"),))


class OpenAIGPTTokenizer(PreTrainedTokenizer):
    """Splits words as BERT does, whether or not spaCy and ftfy are installed."""

    family = Family(
        _bert_words(), BYTE_LEVEL.files, special_tokens={"unk_token": "<unk>"}, settings={"do_lower_case": True}
    )


class OpenAIGPTTokenizerFast(PreTrainedTokenizerFast, OpenAIGPTTokenizer): ...


class HerbertTokenizer(PreTrainedTokenizer):
    family = Family(
        _bert_words(lowercase=False, strip_accents=False),
        BYTE_LEVEL.files,
        special_tokens={role: token for role, token in _PLAIN_FAIRSEQ_TOKENS.items() if role != "eos_token"},
        additional_special_tokens=unless_configured(*(f"<special{number}>" for number in range(10))),
        single=BERT.single,
        pair=BERT.pair,
    )
    model_input_names = WITH_TYPE_IDS


class HerbertTokenizerFast(PreTrainedTokenizerFast, HerbertTokenizer): ...


def _matches(pattern: str) -> Stage:
    return stages.split(pattern, "Removed", invert=True)


def continued_pieces(
    vocab: Mapping[str, int], files: Files, settings: Settings, words: Stage, respell: Callable[[str], str] = str
) -> Pipeline:
    """The pipeline of a `@@` vocabulary. `words` splits the text, and each word is cut as `respell` spells it."""
    cut = word_cutter(read_merge_pairs(files["merges_file"])) if "merges_file" in files else None
    where = files["vocab_file"].name

    def tokens(word: str) -> list[str]:
        if cut is None:
            cause = "there is no merges.txt beside it, so the tokenizer can only decode"
            raise TokenizerNotFoundError(where, cause, "Add that file to encode.")
        *inner, last = cut(respell(word))
        return [*(piece + _CONTINUED for piece in inner), last]

    model = custom_model(vocab, tokens, settings.get("unk_token"), lambda token: token.removesuffix(_CONTINUED))
    return Pipeline(model, pre_tokenizers=(words,), decoders=(stages.decoder("Custom", function=_join_pieces),))


def _join_pieces(tokens: list[str]) -> str:
    return " ".join(tokens).replace(f"{_CONTINUED} ", "").strip()


def _json_vocabulary(word: str, respell: Callable[[str], str] = str) -> Family:
    def recipe(files: Files, settings: Settings) -> Pipeline:
        return continued_pieces(read_vocab_json(files["vocab_file"]), files, settings, _matches(word), respell)

    # tokenizer.json cannot describe these vocabularies, so one that lies beside them gives other ids.
    return Family(recipe, BYTE_LEVEL.files, settings={"from_slow": True})


_CONTROL_CODES = """
    Alone Ask Ass Atheism Books Christianity Computing Confession Confessions Conspiracy Diet Event Explain Extract
    Feminism Finance Fitness Funny Gaming Horror Human India Joke Joker Learned Legal Links Movies Narcissus Netflix
    News Norman Notion Opinion Politics Pregnancy Questions Relationship Relationships Retail Reviews Running Saving
    Scary Science Support Technologies Teenage Thoughts Tip Translation Weight Wikipedia Writing multilingual
"""


class CTRLTokenizer(PreTrainedTokenizer):
    family = _json_vocabulary(r"\S+\n?").but(special_tokens={"unk_token": "<unk>"})
    model_input_names = WITH_TYPE_IDS

    @property
    def control_codes(self) -> dict[str, int]:
        """The words that a prompt starts with to choose a style, and their ids."""
        return {
            code: token_id for code in _CONTROL_CODES.split() if (token_id := self._compiled.id_of(code)) is not None
        }


class Speech2Text2Tokenizer(PreTrainedTokenizer):
    """Without merges.txt it can only decode."""

    family = _json_vocabulary(PYTHON_WORD).but(
        optional_files=("merges_file",),
        special_tokens=FOUR_ROLES,
        settings={"do_lower_case": False},
    )


class BlenderbotSmallTokenizer(PreTrainedTokenizer):
    """Punctuation starts a word and an apostrophe stands alone. A line break right after a word is `__newln__`."""

    family = _json_vocabulary(
        r"[.,!?()]?[^\s.,!?()']+|[.,!?()']|(?<=[^\s'])\n", lambda word: "__newln__" if word == "\n" else word.lower()
    ).but(
        special_tokens={
            "bos_token": "__start__",
            "eos_token": "__end__",
            "unk_token": "__unk__",
            "pad_token": "__null__",
        }
    )


def counted_vocabulary(files: Files, settings: Settings) -> dict[str, int]:
    """fairseq's dictionary: four special tokens, and then the tokens of `vocab_file`, each followed by its count."""
    roles = ("bos_token", "pad_token", "eos_token", "unk_token")
    source, tokens = files["vocab_file"], []
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        token, space, _ = line.rpartition(" ")
        if space:
            tokens.append(token)
        elif line:
            raise FormatError(source.name, f"line {number} is {line!r:.60}, not a token and its count", REPLACE_IT)
    # A role names its place only with a token that has no other, as in `pad_token = eos_token`: or all ids would move.
    usual = [_PLAIN_FAIRSEQ_TOKENS[role] for role in roles]
    vocab: dict[str, int] = {}
    for role, default in zip(roles, usual, strict=True):
        name = settings.get(role) or default
        taken = name in vocab or (name != default and (name in usual or name in tokens))
        vocab[default if taken else name] = len(vocab)
    for token in tokens:
        vocab[token] = len(vocab)
    return vocab


def fairseq_pieces(files: Files, settings: Settings) -> Pipeline:
    return continued_pieces(counted_vocabulary(files, settings), files, settings, _matches(rf"{PYTHON_WORD}\n?"))


PHOBERT = Family(
    fairseq_pieces,
    files={"vocab_file": "vocab.txt", "merges_file": "bpe.codes"},
    special_tokens=_PLAIN_FAIRSEQ_TOKENS,
    single=ROBERTA.single,
    pair=ROBERTA.pair,
    settings={"from_slow": True},
)


class PhobertTokenizer(PreTrainedTokenizer):
    family = PHOBERT
    model_input_names = WITH_TYPE_IDS
