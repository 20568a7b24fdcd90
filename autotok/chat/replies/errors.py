"""The ways in which parsing fails. Each is also of the built-in type that transformers raises there."""

from autotok.errors import ChatTemplateError, InputError


class NoResponseTemplate(ChatTemplateError, AttributeError):
    """The tokenizer has no response template, and none can be derived from its chat template."""


class MalformedReply(InputError):
    """A model's reply does not have the form that the response template describes."""


class ParserFinished(InputError, RuntimeError):
    """A parser was used after `finalize`."""


def malformed(cause: str, text: str) -> MalformedReply:
    shown = text if len(text) <= 200 else f"{text[:130]} ... {text[-60:]}"
    return MalformedReply(
        f"The reply cannot be parsed: {cause}: {shown!r}. "
        "If it was cut short, generate more tokens; if the model writes so, set a `response_template` that fits."
    )


class InvalidResponseTemplate(ChatTemplateError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"The response template is not valid: {self.cause}. Correct it, or set it to None."
