"""The ways in which a template fails. Each is also a `jinja2.TemplateError`, which callers of transformers catch."""

from jinja2 import TemplateError

from autotok.errors import ChatTemplateError


class TemplateFailure(ChatTemplateError, TemplateError):
    """A template did not compile or did not run to its end. `line` counts from 1 and is None where unknown."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class TemplateCompileError(TemplateFailure):
    """A template is not valid Jinja."""


class TemplateRefusal(TemplateFailure):
    """A template called `raise_exception`. The message is the template's own."""


class TemplateLimitError(TemplateFailure):
    """A template asked for more time or memory than a conversation needs."""


def past_limit(limit: str) -> TemplateLimitError:
    return TemplateLimitError(
        f"The chat template passed the limit of {limit}. "
        "Check it for a runaway loop or an oversized value, or pass another one as `chat_template`."
    )


def past_budget(limit: str) -> TemplateLimitError:
    return TemplateLimitError(f"{past_limit(limit)} If the template is sound, allow it more with `template_budget=10`.")


def not_established(
    cause: str,
    fix: str = "Put {% generation %} and {% endgeneration %} around the assistant's text in the chat template.",
) -> ChatTemplateError:
    return ChatTemplateError(f"The assistant's text cannot be located: {cause}. {fix}")
