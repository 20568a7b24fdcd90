"""A standalone AutoTokenizer. Every name is imported at its first use.

Public are the names here, the tokenizer classes (`from autotok import BertTokenizer`), `autotok.errors`,
`autotok.plugin` and `autotok.testing`.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_EXPORTS = {
    "auto": ("AutoTokenizer",),
    "errors": ("AutotokError", "AutotokWarning"),
    "registry.mapping": ("TOKENIZER_MAPPING", "TOKENIZER_MAPPING_NAMES"),
    "batch.alignment": ("CharSpan", "Encoding", "TokenSpan"),
    "tokenizer.base": ("PreTrainedTokenizer", "PreTrainedTokenizerBase", "PreTrainedTokenizerFast"),
    "batch.batch_encoding": ("BatchEncoding",),
    "batch.options": ("PaddingStrategy", "TensorType", "TruncationStrategy"),
    "core.chunking": ("Chunk",),
    "calls.stream": ("DecodeStream",),
    "tokens": ("AddedToken",),
    "validation": ("Finding", "validate"),
    "vocabulary": ("VocabularyChange",),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:
    from autotok.auto import AutoTokenizer as AutoTokenizer
    from autotok.batch.alignment import CharSpan as CharSpan
    from autotok.batch.alignment import Encoding as Encoding
    from autotok.batch.alignment import TokenSpan as TokenSpan
    from autotok.batch.batch_encoding import BatchEncoding as BatchEncoding
    from autotok.batch.options import PaddingStrategy as PaddingStrategy
    from autotok.batch.options import TensorType as TensorType
    from autotok.batch.options import TruncationStrategy as TruncationStrategy
    from autotok.calls.stream import DecodeStream as DecodeStream
    from autotok.core.chunking import Chunk as Chunk
    from autotok.errors import AutotokError as AutotokError
    from autotok.errors import AutotokWarning as AutotokWarning
    from autotok.registry.mapping import TOKENIZER_MAPPING as TOKENIZER_MAPPING
    from autotok.registry.mapping import TOKENIZER_MAPPING_NAMES as TOKENIZER_MAPPING_NAMES
    from autotok.tokenizer.base import PreTrainedTokenizer as PreTrainedTokenizer
    from autotok.tokenizer.base import PreTrainedTokenizerBase as PreTrainedTokenizerBase
    from autotok.tokenizer.base import PreTrainedTokenizerFast as PreTrainedTokenizerFast
    from autotok.tokens import AddedToken as AddedToken
    from autotok.validation import Finding as Finding
    from autotok.validation import validate as validate
    from autotok.vocabulary import VocabularyChange as VocabularyChange
else:
    __all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    spelled = name.replace("Pretrained", "PreTrained")  # PaddleNLP's spelling
    if spelled in _MODULE_OF:
        value = globals()[name] = getattr(importlib.import_module(f"autotok.{_MODULE_OF[spelled]}"), spelled)
        return value
    if name == "errors":
        return importlib.import_module("autotok.errors")
    if "Tokenizer" in name:
        from autotok.registry.mapping import by_class_name

        for entry in filter(None, by_class_name(name) or ()):
            if entry.class_name == name:
                return entry.load()
    raise AttributeError(f"module 'autotok' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})
