"""Our exceptions: one root, and on each the built-in type that callers of transformers catch."""

from typing import Any


class AutotokError(Exception):
    """The root of every error that autotok raises. `fix` is empty where the cause says what to do."""

    def __init__(self, cause: object = "", fix: str = "") -> None:
        self.cause, self.fix = str(cause).rstrip(". "), fix
        super().__init__(f"{self.cause}. {fix}" if fix else cause)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), self.args), vars(self)


def _unpickled(cls: type[Exception], args: tuple[Any, ...]) -> Exception:
    """Without the constructor, whose arguments differ from class to class."""
    error = cls.__new__(cls)
    error.args = args
    return error


class FileError(AutotokError, OSError, ValueError):
    """A problem with one file or folder, told as the file, the cause and the fix."""

    def __init__(self, file: object, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.file = str(file)
        self.args = (f"{self.file}: {self.cause}. {fix}",)


class TokenizerNotFoundError(FileError, FileNotFoundError):
    """A folder, repository or needed file does not exist or cannot be reached."""


class HubError(FileError):
    """A hub refused a request or is out of order. `status` is the HTTP status, such as 429 or 503."""

    def __init__(self, file: object, cause: str, fix: str, status: int) -> None:
        super().__init__(file, cause, fix)
        self.status = status


class ConfigError(FileError):
    """A config file or a setting has a wrong value."""


class FormatError(FileError):
    """A vocabulary or tokenizer.json is damaged or past a limit."""


class MergeError(FormatError):
    """One BPE merge is wrong. `number` counts from 1."""

    def __init__(self, file: object, number: int, fault: str, fix: str) -> None:
        super().__init__(file, f"merge {number} {fault}", fix)
        self.number = number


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

    def __init__(self, cause: str, fix: str = "", folder: str = "") -> None:
        super().__init__(cause, fix)
        self.folder = folder
        if folder:
            self.args = (f"{folder}: {self}",)


class PluginError(RegistryError, ImportError):
    """A plugin's entry point cannot be loaded."""


class EngineDeclinedError(AutotokError):
    """An engine raises this, with its reason, for a pipeline or a batch that it cannot run exactly."""


class MissingDependencyError(AutotokError, ImportError):
    """An optional package is needed and is not installed."""


class AutotokWarning(UserWarning):
    """The category of every warning that autotok gives."""
