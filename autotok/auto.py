"""AutoTokenizer: the right class for a folder."""

import os
from typing import TYPE_CHECKING, Any

from autotok.errors import InputError, InputTypeError, RegistryError
from autotok.registry import mapping

if TYPE_CHECKING:
    from autotok.choice import Choice
    from autotok.files.folder import Folder
    from autotok.tokenizer.base import PreTrainedTokenizerBase


class AutoTokenizer:
    def __init__(self) -> None:
        raise InputTypeError("AutoTokenizer has no instances. Call AutoTokenizer.from_pretrained(name_or_path).")

    @staticmethod
    def from_pretrained(
        pretrained_model_name_or_path: str | os.PathLike[str],
        *,
        use_fast: bool = False,
        tokenizer_type: str | None = None,
        **arguments: Any,
    ) -> "PreTrainedTokenizerBase":
        """Load from a folder, one vocabulary file, a named checkpoint or a hub id. Keyword arguments outrank the files.

        `use_fast` runs it on the tokenizers package. `tokenizer_type` is a model type that outranks the configs.
        For the hub: `revision`, `subfolder`, `cache_dir`, `token`, `local_files_only` and `force_download`.
        """
        from autotok.tokenizer.loading import folder_for

        with_folder, given = arguments.pop("return_tokenizer_file_dir", False), dict(arguments)
        folder = folder_for(pretrained_model_name_or_path, arguments)
        tokenizer = load_folder(folder, use_fast, tokenizer_type, arguments, given)[0]
        return (tokenizer, folder.path) if with_folder else tokenizer  # type: ignore[return-value]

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


def load(
    name: str | os.PathLike[str], use_fast: bool, tokenizer_type: str | None, arguments: dict[str, Any]
) -> tuple["PreTrainedTokenizerBase", "Choice"]:
    """The tokenizer, and how its class was chosen."""
    from autotok.tokenizer.loading import folder_for

    given = dict(arguments)
    return load_folder(folder_for(name, arguments), use_fast, tokenizer_type, arguments, given)


def load_folder(
    folder: "Folder",
    use_fast: bool,
    tokenizer_type: str | None,
    arguments: dict[str, Any],
    given: dict[str, Any] | None = None,
) -> tuple["PreTrainedTokenizerBase", "Choice"]:
    """`given` also has the arguments that found the folder."""
    from autotok.choice import choose
    from autotok.config.settings import read_settings
    from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerBase, PreTrainedTokenizerFast

    config = read_settings(folder)
    choice = choose(folder, config, tokenizer_type)
    cls: Any = PreTrainedTokenizerFast if use_fast else PreTrainedTokenizer
    family_of = None
    if choice.classes:
        slow, fast = choice.classes
        if entry := (fast or slow) if use_fast else slow:
            cls = entry.load()
        elif fast:
            family_of = fast.load()
            config = {"model_input_names": family_of.model_input_names, "padding_side": family_of.padding_side} | config
    elif choice.model_type and not config.get("model_input_names"):
        config |= {"model_input_names": _columns_of(choice.model_type)}
    if not issubclass(cls, PreTrainedTokenizerBase):  # it holds tokenizers, and loads them itself
        return cls.from_pretrained(folder.name, use_fast=use_fast, **(given or arguments)), choice
    return cls._from_folder(folder, config, arguments, family_of), choice


def _columns_of(model_type: str) -> list[str] | None:
    try:
        entry = next(filter(None, mapping.by_model_type(model_type) or ()), None)
        return list(entry.load().model_input_names) if entry else None
    except (RegistryError, ImportError):  # tokenizer.json works without that plugin
        return None
