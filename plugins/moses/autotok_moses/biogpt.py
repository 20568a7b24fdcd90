"""BioGPT: fairseq's language model for biomedical English."""

from functools import partial

from autotok import PreTrainedTokenizer
from autotok.plugin import CharacterBPERecipe, Family, pre_tokenizer
from autotok_moses import moses

_WORDS = partial(moses.words, language="en", escape=True, aggressive_dash_splits=True)
_JOINING = moses.word_decoder(lambda token: token.replace("</w>", " "), partial(moses.joined, language="en"))


class BioGptTokenizer(PreTrainedTokenizer):
    """Each text starts with `</s>`."""

    family = Family(
        CharacterBPERecipe((), (pre_tokenizer("Custom", function=_WORDS),), (_JOINING,)),
        files={"vocab_file": "vocab.json", "merges_file": "merges.txt"},
        special_tokens={
            **dict.fromkeys(("eos_token", "sep_token"), "</s>"),
            "bos_token": "<s>",
            "unk_token": "<unk>",
            "pad_token": "<pad>",
        },
        single="sep A",
        pair="sep A sep:1 B:1",
        settings={"from_slow": True},  # no tokenizer.json can hold Moses
    )
