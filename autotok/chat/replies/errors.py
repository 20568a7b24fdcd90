"""The ways in which parsing fails. Each is also of the built-in type that transformers raises there."""

from autotok.errors import ChatTemplateError, InputError


class NoResponseTemplate(ChatTemplateError, AttributeError):
    """The tokenizer has no response template, and none can be derived from its chat template."""


class MalformedReply(InputError):
    """A model's reply does not have the form that the response template describes."""


class ParserFinished(InputError, RuntimeError):
    """A parser was used after `finalize`."""


CUT_SHORT, INVALID_JSON, UNKNOWN_TOOL = "cut short", "invalid JSON", "unknown tool"
REPEATED_ARGUMENT, INVALID_CALL = "repeated argument", "invalid call"


class Unreadable(ValueError):
    """A part of a reply has no value. `reason` is one of the constants above."""

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason


def malformed(field: str, error: Exception, text: str) -> MalformedReply:
    shown = text if len(text) <= 200 else f"{text[:130]} ... {text[-60:]}"
    is_short = isinstance(error, Unreadable) and error.reason == CUT_SHORT
    fix = "Generate more tokens" if is_short else "If the model always writes so, set a `response_template` that fits"
    return MalformedReply(
        f"The reply cannot be parsed: in {field}, {error}: {shown!r}. {fix}. strict=False keeps the rest of the reply."
    )


class InvalidResponseTemplate(ChatTemplateError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"The response template is not valid: {self.cause}. Correct it, or set it to None."
