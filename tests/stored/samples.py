"""The tokenizers in the archives, how they were edited, and what is asked of them.

Nothing here imports autotok, so that transformers can take the same steps to give the expected results.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import small
from records.cases import byte_level, multilingual, speech

TEXT = "The zorblat rises<image> in the Café, 42 times."
WORDS = "<unk> </s> The the rises in Café 42 times Hello hello world"


@dataclass
class Sample:
    build: Callable
    name: str | None  # of the slow class; None where transformers has only a fast one
    own_class: bool = False  # it is in classes.py, and has no fast twin
    arguments: dict = field(default_factory=dict)
    edit: Callable = lambda tok: None
    more: Callable = lambda tok: {}  # results beyond the usual ones
    replayed: bool = True  # False: transformers cannot read the source, so it opens the saved folder

    def edited(self, opened, source, added_token):
        tok = opened(source, padding_side="left", model_max_length=99, **self.arguments)
        tok.add_tokens(added_token("zorblat", lstrip=True, normalized=False))
        tok.add_special_tokens({"additional_special_tokens": ["<image>"]}, replace_additional_special_tokens=False)
        tok.chat_template = "{{ messages[0].content }}!"
        self.edit(tok)
        return tok

    def results(self, tok):
        usual = {"text": TEXT, "ids": tok.encode(TEXT), "pair": tok.encode("Hello", "world")}
        return json.loads(json.dumps(usual | self.more(tok)))


def generic(folder):
    byte_level.neox(folder)
    return small.config(folder, "PreTrainedTokenizerFast", eos_token="<|endoftext|>", pad_token="<|padding|>")


def bloom(folder):
    byte_level.bloom(folder)
    return small.config(folder, "BloomTokenizerFast")


def words(folder):
    small.write(folder, "words.txt", WORDS)
    return Path(folder)


def change_languages(tok):
    tok.src_lang, tok.tgt_lang = "ro_RO", "zh_CN"


SAMPLES = {
    "bert": Sample(small.KINDS["bert"], "BertTokenizer"),
    "roberta": Sample(small.KINDS["roberta"], "RobertaTokenizer"),
    "llama": Sample(small.KINDS["llama"], "LlamaTokenizer", replayed=False),
    "ranks": Sample(small.KINDS["ranks"], "LlamaTokenizer", replayed=False),
    "generic": Sample(generic, None),
    "fast-only": Sample(bloom, None),
    "ported": Sample(words, "WordList", own_class=True, arguments={"ignored": ".,"}),
    "ported-state": Sample(words, "OwnState", own_class=True),
    "hooked": Sample(small.wordpiece, "NoDigits", own_class=True),
    "multilingual": Sample(
        lambda folder: small.config(multilingual.fairseq(folder), "MBart50Tokenizer", src_lang="de_DE"),
        "MBart50Tokenizer",
        edit=change_languages,
        more=lambda tok: {"languages": [tok.src_lang, tok.tgt_lang], "labels": tok(text_target="Hello")["input_ids"]},
    ),
    "whisper": Sample(
        lambda folder: small.config(speech.whisper(folder), "WhisperTokenizer", language="en", **speech.WHISPER),
        "WhisperTokenizer",
        edit=lambda tok: tok.set_prefix_tokens("german", "translate", True),
        more=lambda tok: {"prefix": tok.prefix_tokens},
    ),
}
