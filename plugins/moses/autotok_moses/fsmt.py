"""fairseq's translation models: a language and a vocabulary for each side, and one list of merges."""

from functools import partial

from autotok import PreTrainedTokenizer
from autotok.errors import InputError
from autotok.plugin import CharacterBPERecipe, Family, Files, Pipeline, Settings, pre_tokenizer, read_vocab_json
from autotok_moses import moses


def _side(files: Files, settings: Settings, role: str, language: str) -> Pipeline:
    def split(text: str) -> list[str]:
        return moses.words(moses.cleaned(text, language), language, escape=True, aggressive_dash_splits=True)

    joining = moses.word_decoder(lambda token: token.replace("</w>", " "), partial(moses.joined, language=language))
    return CharacterBPERecipe((), (pre_tokenizer("Custom", function=split),), (joining,), role)(files, settings)


def _source(files: Files, settings: Settings) -> Pipeline:
    match settings["langs"]:
        case [str(language), str()]:
            return _side(files, settings, "src_vocab_file", language)
    raise InputError(f"langs is {settings['langs']!r}. Give the source and the target language, as in ['en', 'de'].")


class FSMTTokenizer(PreTrainedTokenizer):
    """`text_target` and `decode` use the target's language and vocabulary."""

    langs: list[str]

    family = Family(
        _source,
        files={"src_vocab_file": "vocab-src.json", "tgt_vocab_file": "vocab-tgt.json", "merges_file": "merges.txt"},
        special_tokens={"bos_token": "<s>", "unk_token": "<unk>", "sep_token": "</s>", "pad_token": "<pad>"},
        single="A sep",
        pair="A sep B:1 sep:1",
        settings={"langs": None, "do_lower_case": False, "from_slow": True},  # no tokenizer.json can hold Moses
    )

    def target_pipeline(self, pipeline: Pipeline) -> Pipeline:
        target = _side(self.sources, {"unk_token": self.unk_token}, "tgt_vocab_file", self.tgt_lang)
        return target._replace(normalizers=pipeline.normalizers)

    @property
    def src_lang(self) -> str:
        return str(self.langs[0])

    @property
    def tgt_lang(self) -> str:
        return str(self.langs[1])

    @property
    def src_vocab_size(self) -> int:
        return self.vocab_size

    @property
    def tgt_vocab_size(self) -> int:
        return len(self.get_tgt_vocab())

    def get_src_vocab(self) -> dict[str, int]:
        return self.get_vocab()

    def get_tgt_vocab(self) -> dict[str, int]:
        return read_vocab_json(self.sources["tgt_vocab_file"])
