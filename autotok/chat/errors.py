"""The ways in which a chat fails to render. A template's own are also what callers of transformers catch."""

from jinja2 import TemplateError

from autotok.errors import ChatTemplateError, InputError


class TemplateFailure(ChatTemplateError, TemplateError):
    """A template did not compile or did not run to its end. `line` counts from 1 and is None where unknown.

    `cause` goes on from "the chat template", as in "does not compile".
    """

    def __init__(self, cause: str, fix: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause, self.fix, self.line = f"the template {cause}", fix, line
        self.args = (f"The chat template {cause}. {fix}",)


class TemplateCompileError(TemplateFailure):
    """A template is not valid Jinja."""


class TemplateRefusal(TemplateFailure):
    """A template called `raise_exception`. The message is the template's own."""

    def __init__(self, message: str) -> None:
        super().__init__(f"refuses the conversation: {message}", "")
        self.args = (message,)


class TemplateLimitError(TemplateFailure):
    """A template asked for more time or memory than a conversation needs."""


class MessageError(ChatTemplateError, InputError):
    """A message cannot be put into the prompt as it is meant."""


class TurnsNotLocated(ChatTemplateError):
    """It cannot be told which text the assistant wrote. `cause` says why."""

    def __init__(
        self,
        cause: str,
        fix: str = "Put {% generation %} and {% endgeneration %} around the assistant's text in the chat template.",
    ) -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix

    def __str__(self) -> str:
        return f"The assistant's text cannot be located: {self.cause}. {self.fix}"


class ContentLost(MessageError):
    """Something that the caller gave would not reach the prompt. `what` names it."""

    def __init__(self, what: str, fix: str = "Remove it, or use a chat template that writes it") -> None:
        super().__init__(what, fix)
        self.what, self.fix = what, fix

    def __str__(self) -> str:
        return f"The chat template leaves out {self.what}. {self.fix}. adapt_messages=False turns this check off."


def past_limit(limit: str, further_fix: str = "") -> TemplateLimitError:
    fix = "Check it for a runaway loop or an oversized value, or pass another one as `chat_template`."
    return TemplateLimitError(f"passed the limit of {limit}", fix + further_fix)


def past_budget(limit: str) -> TemplateLimitError:
    return past_limit(limit, " If the template is sound, allow it more with `template_budget=10`.")
