"""Writes a folder that autotok and both generations of transformers load with the same ids."""

import json
import os
from collections.abc import Mapping
from typing import Any

from autotok.errors import InputError
from autotok.files import folder as names
from autotok.files.writing import write_files
from autotok.formats.tokenizer_json import write_tokenizer_json
from autotok.optional import require
from autotok.pipeline.patches import PATCHES, adds_prefix_space
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import CUSTOM
from autotok.pipeline.template import Template
from autotok.tokenizer.core import ATTRIBUTES
from autotok.tokenizer.family import JSON_ROLE, RANKS_ROLE
from autotok.tokenizer.recipes import ByteLevelRecipe, WordPieceRecipe
from autotok.tokenizer.roles import ADDITIONAL, STANDARD_ROLES
from autotok.tokenizer.vocabulary import VocabularyMethods

GENERIC_NAME = "PreTrainedTokenizerFast"


class SavingMethods(VocabularyMethods):
    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *, filename_prefix: str | None = None, **options: Any
    ) -> tuple[str, ...]:
        """Write the tokenizer, and give the paths. Every file is complete before the first one is replaced."""
        if options.get("push_to_hub"):
            raise InputError("autotok uploads nothing. Save the folder, then run `hf upload`.")
        files = self._vocabulary_files()
        described = self._described()
        if described:
            files[names.TOKENIZER_JSON] = write_tokenizer_json(described).encode()
        elif JSON_ROLE in self._files:  # the class adds steps to it that no file can hold
            files[names.TOKENIZER_JSON] = self._files[JSON_ROLE][1]
        config = self._config(described)
        files |= _template_files(config)
        files[names.SPECIAL_TOKENS_MAP] = _json(
            {key: config[key] for key in (*STANDARD_ROLES, ADDITIONAL) if config.get(key)}
        )
        files[names.TOKENIZER_CONFIG] = _json(dict(sorted(config.items())))
        if filename_prefix:
            return write_files(save_directory, {f"{filename_prefix}-{name}": data for name, data in files.items()})
        # Left over from another tokenizer, these would be read along with ours.
        stale = [names.TOKENIZER_JSON, names.ADDED_TOKENS, names.CHAT_TEMPLATE, f"{names.NAMED_TEMPLATES}/*.jinja"]
        return write_files(save_directory, files, [*stale, *(self._family_of or self).vocab_files_names.values()])

    def save_vocabulary(
        self, save_directory: str | os.PathLike[str], filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        """Write the vocabulary files alone, as they were loaded."""
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        return write_files(save_directory, {prefix + name: data for name, data in self._loaded_files().items()})

    def to_transformers(self) -> Any:
        """A tokenizer of transformers with the same ids, for libraries that check the class."""
        import tempfile

        transformers = require("transformers", "to_transformers()")
        # Without a tokenizer.json that says it all, only its own class of the same name can give our ids.
        twinned = type(self).__module__.startswith("autotok") and hasattr(transformers, self._class_name())
        if not twinned and not self._described():
            raise InputError(
                f"{type(self).__name__} has steps that neither a tokenizer.json nor a class of transformers holds. "
                "Pass this tokenizer itself."
            )
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        tokenizer.name_or_path = self.name_or_path
        return tokenizer

    def _vocabulary_files(self) -> dict[str, bytes]:
        return self._loaded_files()

    def _loaded_files(self) -> dict[str, bytes]:
        file_names = {RANKS_ROLE: "vocab.tiktoken", **(self._family_of or self).vocab_files_names}
        return {file_names[role]: data for role, (_, data) in self._files.items() if role != JSON_ROLE}

    def _described(self) -> Pipeline | None:
        """The pipeline for tokenizer.json, if one can hold it."""
        pipeline = self._current()
        custom = pipeline.encodes_in_python or any(stage["type"] == CUSTOM for stage in pipeline.decoders)
        if custom or self._target_pipeline is not self._pipeline:
            return None
        return pipeline.standard()._replace(template=self._template())

    def _config(self, described: Pipeline | None) -> dict[str, Any]:
        settings = {key: value for key, value in self.init_kwargs.items() if key not in PATCHES and _is_json(value)}
        for key in ("extra_roles", "from_slow"):
            settings.pop(key, None)
        own_roles = {role: token for role, token in self._roles.items() if role not in STANDARD_ROLES}
        added = (described or self._current()).added_tokens
        config = {
            **{key: value for key, value in settings.items() if key not in self.init_kwargs.get("extra_roles", ())},
            **{name: self._explicit_patches[name] for name in PATCHES if name in self._explicit_patches},
            **{name: value for name in ATTRIBUTES if (value := getattr(self, name)) is not None},
            **dict.fromkeys([*STANDARD_ROLES, *self._family.special_tokens]),  # null cancels a family's default
            **self._roles,
            ADDITIONAL: list(self._additional),
            "added_tokens_decoder": {str(token_id): token.__getstate__() for token_id, token in sorted(added.items())},
            "tokenizer_class": self._class_name(),
        }
        if own_roles:
            config["extra_special_tokens"] = own_roles
        if self._arguments:
            config["autotok_applied"] = list(self._arguments)
        if described:
            if described.byte_level:  # transformers would otherwise switch it off
                config["add_prefix_space"] = adds_prefix_space(described)
            if not self._name_is_safe(described):
                config |= {"tokenizer_class": GENERIC_NAME, "autotok_class": self._class_name()}
            if config.get("autotok_class") in (GENERIC_NAME, GENERIC_NAME.removesuffix("Fast")):
                del config["autotok_class"]
        return config

    def _class_name(self) -> str:
        return (self._family_of or type(self)).__name__.removesuffix("Fast")

    def _name_is_safe(self, described: Pipeline) -> bool:
        """transformers 5 rebuilds a named class's stages and template, and follows tokenizer.json only without one."""
        family, recipe = self._family, self._family.recipe
        if family.saved_under_own_name:
            return True
        if not family.rebuilt_by_transformers or not type(self).__module__.startswith("autotok."):
            return False
        if not isinstance(recipe, WordPieceRecipe | ByteLevelRecipe) or set(self._arguments) - set(family.settings):
            return False
        if described.byte_level and any(stage["type"] == "Metaspace" for stage in described.pre_tokenizers):
            return False  # it adds our prefix space; transformers would put one before every word
        plain = Template.parse(family.single, family.pair, self._template_id)
        return described.template == plain and recipe.describes(described, self._settings)


def _template_files(config: dict[str, Any]) -> dict[str, bytes]:
    """Move the chat templates from the config to their own files."""
    templates = config.pop("chat_template", None) or {}
    if isinstance(templates, str):
        templates = {"default": templates}
    elif templates.keys() & names.PADDLE_TEMPLATE_KEYS:
        return {names.CHAT_TEMPLATE_JSON: _json(templates)}
    if not all(name.replace("-", "_").isidentifier() for name in templates):  # not fit to name a file
        config["chat_template"] = [{"name": name, "template": text} for name, text in templates.items()]
        return {}
    return {
        names.CHAT_TEMPLATE if name == "default" else f"{names.NAMED_TEMPLATES}/{name}.jinja": text.encode()
        for name, text in templates.items()
    }


def _json(value: Mapping[str, Any]) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode(errors="backslashreplace") + b"\n"


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True
