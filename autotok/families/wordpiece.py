"""BERT and its relatives: WordPiece over vocab.txt."""

from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from autotok.batch.batch_encoding import BatchEncoding
from autotok.core.compiled import Compiled
from autotok.errors import ConfigError, InputError
from autotok.families.basic_tokenizer import AT_PUNCTUATION, keeping_whole, without_basic_tokenizer
from autotok.family.declaration import JSON_ROLE, Family
from autotok.family.recipes import Files, Settings, WordPieceRecipe
from autotok.pipeline import stages
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokens import AddedToken

_ROLES = ("unk", "sep", "pad", "cls", "mask")
_SPLITTING = {"do_basic_tokenize": True, "never_split": None}
WITH_TYPE_IDS = ["input_ids", "token_type_ids", "attention_mask"]
PLAIN_WORDPIECE_DECODER = stages.decoder("WordPiece", cleanup=False)

BERT = Family(
    WordPieceRecipe(),
    files={"vocab_file": "vocab.txt"},
    special_tokens={f"{role}_token": f"[{role.upper()}]" for role in _ROLES},
    single="cls A sep",
    pair="cls A sep B:1 sep:1",
    settings={"do_lower_case": True, "strip_accents": None, "tokenize_chinese_chars": True, **_SPLITTING},
)


def _never_split(compiled: Compiled) -> set[str]:
    """Without the special tokens, which are whole anyway."""
    state = compiled.state
    return set(compiled.settings.get("never_split") or ()) - {*state.roles.values(), *state.additional}


def _is_from_json(pipeline: Pipeline, compiled: Compiled) -> bool:
    source = compiled.state.files.get(JSON_ROLE)
    return source is not None and source.name in pipeline.files


class _WordPieceTokenizer(PreTrainedTokenizer):
    """Applies `do_basic_tokenize` and `never_split`, unless a tokenizer.json decides."""

    family = BERT
    _lowercases_before_never_split: ClassVar[bool] = True

    @classmethod
    def _finished(cls, pipeline: Pipeline, compiled: Compiled) -> Pipeline:
        where = compiled.where
        basic, words = compiled.settings.get("do_basic_tokenize", True), compiled.settings.get("never_split") or ()
        if not isinstance(basic, bool):
            raise ConfigError(where, f"do_basic_tokenize is {basic!r:.60}", "Give true or false.")
        if not isinstance(words, list | tuple | set) or not all(isinstance(word, str) for word in words):
            raise ConfigError(where, f"never_split is {words!r:.60}", "Give a list of strings.")
        words = _never_split(compiled)
        if basic and not words:
            return pipeline
        if AT_PUNCTUATION not in pipeline.pre_tokenizers:
            # A tokenizer.json that we saved without the basic tokenizer must not get its steps back from the config.
            saved = not basic and pipeline.pre_tokenizers == without_basic_tokenizer(pipeline).pre_tokenizers
            return without_basic_tokenizer(pipeline) if saved else pipeline
        if _is_from_json(pipeline, compiled):
            return pipeline

        def applied() -> Pipeline:
            if not basic:
                return without_basic_tokenizer(pipeline)
            return keeping_whole(pipeline, words, lowercase_first=cls._lowercases_before_never_split)

        return compiled.parts.get("basic tokenizer", (pipeline, basic, words), applied)

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        """tokenizer.json outranks these settings in a config, as in transformers. An argument is not dropped so."""
        asked = [name for name in _SPLITTING if name in given]
        if not asked or not _is_from_json(compiled.declared, compiled):
            return compiled
        basic = compiled.settings.get("do_basic_tokenize", True)
        changes = {"never_split": bool(_never_split(compiled)), "do_basic_tokenize": not basic}
        for name in asked:
            if changes[name] and AT_PUNCTUATION in compiled.declared.pre_tokenizers:
                cause = f"tokenizer.json decides, so {name} would have no effect"
                raise ConfigError(compiled.where, cause, "Load with from_slow=True to apply it, or leave it out.")
        return compiled


class BertTokenizer(_WordPieceTokenizer):
    family = BERT.but(rebuilt_by_transformers=True)
    model_input_names = WITH_TYPE_IDS


class BertTokenizerFast(PreTrainedTokenizerFast, BertTokenizer): ...


class ConvBertTokenizer(BertTokenizer): ...


class ConvBertTokenizerFast(PreTrainedTokenizerFast, ConvBertTokenizer): ...


class DPRQuestionEncoderTokenizer(BertTokenizer):
    family = BERT  # transformers 5 lowercases under this name, whatever the config says


class DPRQuestionEncoderTokenizerFast(PreTrainedTokenizerFast, DPRQuestionEncoderTokenizer): ...


class DPRContextEncoderTokenizer(BertTokenizer):
    family = BERT


class DPRContextEncoderTokenizerFast(PreTrainedTokenizerFast, DPRContextEncoderTokenizer): ...


class ElectraTokenizer(BertTokenizer): ...


class ElectraTokenizerFast(PreTrainedTokenizerFast, ElectraTokenizer): ...


class LayoutLMTokenizer(BertTokenizer): ...


class LayoutLMTokenizerFast(PreTrainedTokenizerFast, LayoutLMTokenizer): ...


class LxmertTokenizer(BertTokenizer): ...


class LxmertTokenizerFast(PreTrainedTokenizerFast, LxmertTokenizer): ...


class MobileBertTokenizer(BertTokenizer): ...


class MobileBertTokenizerFast(PreTrainedTokenizerFast, MobileBertTokenizer): ...


class SqueezeBertTokenizer(BertTokenizer): ...


class SqueezeBertTokenizerFast(PreTrainedTokenizerFast, SqueezeBertTokenizer): ...


class DistilBertTokenizer(_WordPieceTokenizer):
    family = BertTokenizer.family


class DistilBertTokenizerFast(PreTrainedTokenizerFast, DistilBertTokenizer): ...


class RetriBertTokenizer(_WordPieceTokenizer): ...


class RetriBertTokenizerFast(PreTrainedTokenizerFast, RetriBertTokenizer): ...


class RealmTokenizer(_WordPieceTokenizer):
    model_input_names = WITH_TYPE_IDS

    def batch_encode_candidates(
        self,
        text: Sequence[Sequence[str]],
        text_pair: Sequence[Sequence[str]] | None = None,
        return_tensors: str | None = None,
        **keywords: Any,
    ) -> BatchEncoding:
        """Encode lists of candidates, all padded to `max_length`: each column is (batch, candidates, length)."""
        if text_pair is not None and len(text_pair) != len(text):
            raise InputError(f"text has {len(text)} lists of candidates, so text_pair must have as many.")
        pairs = [None] * len(text) if text_pair is None else text_pair
        keywords["padding"] = "max_length"
        rows = [self(candidates, pair, **keywords) for candidates, pair in zip(text, pairs, strict=True)]
        columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
        return BatchEncoding(columns, tensor_type=return_tensors)


class RealmTokenizerFast(PreTrainedTokenizerFast, RealmTokenizer): ...


class FunnelTokenizer(_WordPieceTokenizer):
    family = BERT.but(
        special_tokens={"bos_token": "<s>", "eos_token": "</s>", **{f"{role}_token": f"<{role}>" for role in _ROLES}},
        single="cls:2 A sep",
        pair="cls:2 A sep B:1 sep:1",
    )
    model_input_names = WITH_TYPE_IDS
    cls_token_type_id = 2


class FunnelTokenizerFast(PreTrainedTokenizerFast, FunnelTokenizer): ...


class MPNetTokenizer(_WordPieceTokenizer):
    family = BERT.but(
        special_tokens={
            **dict.fromkeys(("bos_token", "cls_token"), "<s>"),
            **dict.fromkeys(("eos_token", "sep_token"), "</s>"),
            "pad_token": "<pad>",
            "mask_token": AddedToken("<mask>", lstrip=True),
        },
        pair="cls A sep sep B:1 sep:1",
    )


class MPNetTokenizerFast(PreTrainedTokenizerFast, MPNetTokenizer): ...


class SplinterTokenizer(_WordPieceTokenizer):
    """In a pair, the question token and a full stop follow the question, which stands away from the padding."""

    family = BERT.but(special_tokens={"question_token": "[QUESTION]"})
    model_input_names = WITH_TYPE_IDS

    def template_for(self, target: bool) -> tuple[str, str]:
        if self.padding_side == "right":
            return BERT.single, "cls A question . sep B:1 sep:1"
        return BERT.single, "cls A sep B:1 question . sep:1"


class SplinterTokenizerFast(PreTrainedTokenizerFast, SplinterTokenizer): ...


def _prophetnet(files: Files, settings: Settings) -> Pipeline:
    """Its only reference composes accents first, and lowercases whole words, which gives Greek its final sigma."""
    final_sigma = stages.replace(r"(?<=[\p{Lu}\p{Ll}])Σ(?![\p{Lu}\p{Ll}])", "ς", regex=True)
    first = (stages.normalizer("NFC"), *([final_sigma] if settings["do_lower_case"] else []))
    pipeline = WordPieceRecipe((*first, stages.normalizer("BertNormalizer")))(files, settings)
    return pipeline._replace(decoders=(PLAIN_WORDPIECE_DECODER,))


class ProphetNetTokenizer(_WordPieceTokenizer):
    family = Family(
        _prophetnet,
        files={"vocab_file": "prophetnet.tokenizer"},
        special_tokens={f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "mask")},
        single="A sep",
        pair="A sep B:1 sep:1",
        settings={**BERT.settings, "x_sep_token": "[X_SEP]"},
    )
    clean_up_tokenization_spaces = True
    _lowercases_before_never_split = False
