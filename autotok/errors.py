"""Our exceptions: one root, and on each the built-in type that callers of transformers catch."""

from typing import Any, Self


class AutotokError(Exception):
    """The root of every error that autotok raises."""


class FileError(AutotokError, OSError, ValueError):
    """A problem with one file or folder, told as the file, the cause and the fix."""

    def __init__(self, file: object, cause: str, fix: str) -> None:
        self.file, self.cause, self.fix = str(file), cause.rstrip(". "), fix
        super().__init__(f"{self.file}: {self.cause}. {fix}")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.file, self.cause, self.fix)


class TokenizerNotFoundError(FileError, FileNotFoundError):
    """A folder, repository or needed file does not exist or cannot be reached."""


class HubError(FileError):
    """A hub refused a request or is out of order. `status` is the HTTP status, such as 429 or 503."""

    def __init__(self, file: object, cause: str, fix: str, status: int) -> None:
        super().__init__(file, cause, fix)
        self.status = status

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.file, self.cause, self.fix, self.status)


class ConfigError(FileError):
    """A config file or a setting has a wrong value."""


class FormatError(FileError):
    """A vocabulary or tokenizer.json is damaged or past a limit."""


class UnsupportedStageError(FormatError, NotImplementedError):
    """A pipeline holds a stage that autotok cannot run exactly."""


class InputError(AutotokError, ValueError):
    """An argument has a wrong value."""


class InputTypeError(InputError, TypeError):
    """An argument has a wrong type."""


class ChatTemplateError(AutotokError, ValueError):
    """A chat template is absent or broken, refuses the conversation, or passes a limit."""


class RegistryError(AutotokError, ValueError):
    """A model type or class name does not lead to exactly one class."""


class UnknownTokenizerError(RegistryError, KeyError):
    """Nothing is registered under a model type or class name."""

    __str__ = Exception.__str__  # KeyError would quote the message


class PluginError(RegistryError, ImportError):
    """A plugin's entry point cannot be loaded."""


class EngineDeclinedError(AutotokError):
    """An engine raises this, with its reason, for a pipeline or a batch that it cannot run exactly."""


class MissingDependencyError(AutotokError, ImportError):
    """An optional package is needed and is not installed."""


class AutotokWarning(UserWarning):
    """The category of every warning that autotok gives."""
