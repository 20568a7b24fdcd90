"""ESM and ESM C, for which a token is a residue of a protein."""

import re

from autotok.family.declaration import Family
from autotok.family.recipes import Files, Settings
from autotok.pipeline import stages
from autotok.pipeline.model import Model, bpe, vocab_model
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast

_ROLES = {f"{role}_token": f"<{role}>" for role in ("unk", "cls", "pad", "mask", "eos")}
_ESMC_TOKENS = ("<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-|", "<mask>")


def _listed_residues(files: Files, settings: Settings) -> Pipeline:
    """The longest entry of vocab.txt at each place is a token. What lies between two of them is one unknown token."""
    vocab = {line.strip(): token_id for token_id, line in enumerate(files["vocab_file"].lines())}
    entries = "|".join(map(re.escape, sorted(filter(None, vocab), key=len, reverse=True)))
    model = vocab_model("WordLevel", vocab, unk_token=settings.get("unk_token", "<unk>"))
    return Pipeline(model, pre_tokenizers=(stages.pre_tokenizer("WhitespaceSplit"), stages.split(entries)))


class EsmTokenizer(PreTrainedTokenizer):
    """Decoding puts a space between the tokens."""

    family = Family(
        _listed_residues,
        files={"vocab_file": "vocab.txt"},
        special_tokens=_ROLES,
        single="cls A eos",
        pair="cls A eos B:1 eos:1",
        saved_under_own_name=True,
    )

    def token_to_id(self, token: str) -> int:
        """The same as `convert_tokens_to_ids` for one token."""
        return self.convert_tokens_to_ids(token)

    def id_to_token(self, index: int) -> str | None:
        """The token of an id, or else the unknown token."""
        return self.convert_ids_to_tokens(index) or self.unk_token


def _built_in_residues(_: Files, settings: Settings) -> Pipeline:
    vocab = {token: token_id for token_id, token in enumerate(_ESMC_TOKENS)}
    return Pipeline(Model(lambda: bpe(vocab, [], unk_token=settings.get("unk_token"))))


class EsmcTokenizer(PreTrainedTokenizer):
    """It needs no file. `chain_break_token` parts the chains of a complex."""

    family = Family(
        _built_in_residues,
        special_tokens={**_ROLES, "bos_token": "<cls>", "chain_break_token": "|"},
        single="cls A eos",
    )


class EsmcTokenizerFast(PreTrainedTokenizerFast, EsmcTokenizer): ...
