"""RAG: one tokenizer for the questions and another for the answers, each in its subfolder."""

import os
from typing import Any, Self

from autotok.auto import AutoTokenizer
from autotok.batch.batch_encoding import BatchEncoding
from autotok.config.settings import read_settings
from autotok.errors import ConfigError
from autotok.files.folder import MODEL_CONFIGS, TOKENIZER_CONFIG
from autotok.files.writing import write_files
from autotok.loading.names import folder_for
from autotok.tokenizer.base import PreTrainedTokenizerBase

_PARTS = ("question_encoder", "generator")
_OF_THE_GENERATOR = ("decode", "batch_decode", "stream", "decode_token", "token_bytes", "convert_tokens_to_string")


class RagTokenizer:
    """Targets and decoding belong to `generator`; every other attribute is that of `question_encoder`."""

    def __init__(self, question_encoder: PreTrainedTokenizerBase, generator: PreTrainedTokenizerBase) -> None:
        self.question_encoder, self.generator = question_encoder, generator

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **arguments: Any) -> Self:
        """Load both tokenizers, with the arguments of `AutoTokenizer.from_pretrained`."""
        name = pretrained_model_name_or_path
        sources = folder_for(name, dict(arguments)).configs(MODEL_CONFIGS[0])
        model = sources[0].json(ConfigError) if sources else {}

        def load(part: str) -> PreTrainedTokenizerBase:
            own = dict(arguments)
            own["subfolder"] = os.path.join(arguments.get("subfolder") or "", f"{part}_tokenizer")
            named = read_settings(folder_for(name, dict(own))).get("tokenizer_class")
            # The published subfolders name no class: the model's config has one section for each.
            section = {} if named else model.get(part)
            own["tokenizer_type"] = section.get("model_type") if isinstance(section, dict) else None
            return AutoTokenizer.from_pretrained(name, **own)

        return cls(*map(load, _PARTS))

    def save_pretrained(self, save_directory: str | os.PathLike[str], **options: Any) -> tuple[str, ...]:
        paths: tuple[str, ...] = ()
        for part in _PARTS:
            paths += getattr(self, part).save_pretrained(os.path.join(save_directory, f"{part}_tokenizer"), **options)
        return paths + write_files(save_directory, {TOKENIZER_CONFIG: b'{"tokenizer_class": "RagTokenizer"}\n'})

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        **keywords: Any,
    ) -> BatchEncoding:
        if text is None:
            return self.generator(None, None, text_target, text_pair_target, **keywords)
        encoding = self.question_encoder(text, text_pair, **keywords)
        if text_target is not None:
            encoding["labels"] = self(None, None, text_target, text_pair_target, **keywords)["input_ids"]
        return encoding

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in _PARTS:
            raise AttributeError(name)
        return getattr(self.generator if name in _OF_THE_GENERATOR else self.question_encoder, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _PARTS:
            super().__setattr__(name, value)
        else:
            setattr(self.question_encoder, name, value)

    def __len__(self) -> int:
        return len(self.question_encoder)

    def __repr__(self) -> str:
        return f"RagTokenizer(question_encoder={self.question_encoder!r}, generator={self.generator!r})"
