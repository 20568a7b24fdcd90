"""AutoTokenizer: the right class for a folder."""

import os
from typing import TYPE_CHECKING, Any

from autotok.errors import InputError, InputTypeError
from autotok.registry import mapping

if TYPE_CHECKING:
    from autotok.loading.plan import Request
    from autotok.tokenizer.base import PreTrainedTokenizerBase


class AutoTokenizer:
    """Loads any tokenizer with the class that its files name. Call `AutoTokenizer.from_pretrained`."""

    def __init__(self) -> None:
        raise InputTypeError("AutoTokenizer has no instances. Call AutoTokenizer.from_pretrained(name_or_path).")

    @staticmethod
    def from_pretrained(
        pretrained_model_name_or_path: str | os.PathLike[str],
        *,
        use_fast: bool = False,
        tokenizer_type: str | None = None,
        engine: str | None = None,
        gguf_file: str | None = None,
        subfolder: str | os.PathLike[str] | None = None,
        revision: str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        token: str | bool | None = None,
        local_files_only: bool | None = None,
        force_download: bool | None = None,
        **settings: Any,
    ) -> "PreTrainedTokenizerBase":
        """Load from a folder, one file, a named checkpoint or a hub id. `settings` outrank the files.

        use_fast: take the fast class, for which tokenizer.json outranks a SentencePiece file, as in transformers.
        tokenizer_type: a model type that outranks the configs.
        engine: "builtin", "tokenizers" or a plugin's name. It chooses who does the work, and never changes an id.
            The default is "tokenizers" with `use_fast`, and otherwise "builtin".
        gguf_file: the GGUF file to read in the folder or repository.
        revision, cache_dir, token, local_files_only, force_download: these go to the hub's client.
        """
        from autotok.loading.steps import load

        with_folder = settings.pop("return_tokenizer_file_dir", False)
        settings |= {"subfolder": subfolder, "revision": revision, "cache_dir": cache_dir, "token": token}
        settings |= {"local_files_only": local_files_only, "force_download": force_download, "gguf_file": gguf_file}
        tokenizer, plan = load(pretrained_model_name_or_path, request(use_fast, tokenizer_type, engine), settings)
        return (tokenizer, plan.folder.path) if with_folder else tokenizer  # type: ignore[return-value]

    @staticmethod
    def register(
        config_class: Any,
        slow_tokenizer_class: type | None = None,
        fast_tokenizer_class: type | None = None,
        exist_ok: bool = False,
    ) -> None:
        """Do in code what an entry point does. `config_class` is a model type, or anything with a `model_type`."""
        from autotok.tokenizer.base import PreTrainedTokenizerBase

        model_type = getattr(config_class, "model_type", config_class)
        if not isinstance(model_type, str) or not model_type:
            raise InputTypeError(f"Expected a model type, and got {config_class!r}.")
        if not slow_tokenizer_class and not fast_tokenizer_class:
            raise InputError("Pass slow_tokenizer_class, fast_tokenizer_class or both.")
        for cls, fast in ((slow_tokenizer_class, False), (fast_tokenizer_class, True)):
            if cls and not (isinstance(cls, type) and issubclass(cls, PreTrainedTokenizerBase) and cls.is_fast == fast):
                raise InputTypeError(f"{cls!r} is no subclass of autotok's PreTrainedTokenizer{'Fast' * fast}.")
        mapping.register(model_type, slow_tokenizer_class, fast_tokenizer_class, exist_ok)


def request(use_fast: bool = False, tokenizer_type: str | None = None, engine: str | None = None) -> "Request":
    """What the loader needs to let a folder choose its class."""
    from autotok.loading.plan import Request
    from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast

    return Request(PreTrainedTokenizerFast if use_fast else PreTrainedTokenizer, True, tokenizer_type, engine)
