"""The base class, put together from its parts."""

from autotok.tokenizer.chat import ChatMethods
from autotok.tokenizer.hooks import HookMethods

_SHOWN_ADDED_TOKENS = 10


class PreTrainedTokenizerBase(HookMethods, ChatMethods):
    """Everything that tokenizers share, on both engines."""

    def __repr__(self) -> str:
        if "_added" not in vars(self):
            return f"<{type(self).__name__}, still loading>"
        names = ("name_or_path", "vocab_size", "model_max_length", "is_fast", "padding_side", "truncation_side")
        fields = [f"{name}={getattr(self, name)!r}" for name in names]
        added = [f"{token_id}: {token.content!r}" for token_id, token in self._added.items()]
        if len(added) > _SHOWN_ADDED_TOKENS:
            added[_SHOWN_ADDED_TOKENS:] = [f"... {len(added) - _SHOWN_ADDED_TOKENS} more"]
        fields += f"special_tokens={self._roles}", f"added_tokens={{{', '.join(added)}}}"
        return f"{type(self).__name__}({', '.join(fields)})"


class PreTrainedTokenizer(PreTrainedTokenizerBase):
    """The slow engine. By itself it is the generic class, which runs any tokenizer.json."""


class PreTrainedTokenizerFast(PreTrainedTokenizerBase):
    """The fast engine. By itself it is the generic class, which runs any tokenizer.json."""

    is_fast = True
