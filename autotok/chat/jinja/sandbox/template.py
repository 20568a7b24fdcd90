"""Compiles a template's text, runs it within a budget, and turns every failure into one of our errors."""

from collections.abc import Mapping
from functools import lru_cache
from traceback import walk_tb
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from jinja2.runtime import Context

from autotok.chat.errors import TemplateCompileError, TemplateFailure, past_limit
from autotok.chat.jinja.sandbox.budget import Budget, active_budget
from autotok.chat.jinja.sandbox.dialect import GLOBALS
from autotok.chat.jinja.sandbox.environment import GenerationTag, Sandbox
from autotok.chat.jinja.sandbox.operators import join_output
from autotok.chat.jinja.sandbox.rewrite import Guard
from autotok.chat.jinja.sandbox.traced import runs_of
from autotok.errors import InputTypeError

MAX_TEMPLATE_LENGTH = 100_000

_CACHED_TEMPLATES = 64
_MAX_CAUSE_LENGTH = 300
_SANDBOX = Sandbox()


class CompiledTemplate:
    """A template that is ready to run. It holds no state, so threads share it."""

    def __init__(self, text: str) -> None:
        tree = _SANDBOX.parse(text)
        self.names = frozenset(node.name for node in tree.find_all(nodes.Name))
        assigned = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
        self.free_names = self.names - assigned  # those that only the caller can set
        self.has_generation_block = any(node.name in GenerationTag.filters for node in tree.find_all(nodes.Filter))
        self.escapes = tree.find(nodes.EvalContextModifier) is not None
        constants = dict.fromkeys(node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str))
        # The fields and values that it knows by name, and all the text that it spells out.
        self.words = frozenset(filter(str.isidentifier, [*constants, *(n.attr for n in tree.find_all(nodes.Getattr))]))
        self.literal_text = "\0".join([*constants, *(node.data for node in tree.find_all(nodes.TemplateData))])
        self._template = _SANDBOX.from_string(Guard().visit(tree).set_environment(_SANDBOX))

    def render(self, variables: Mapping[str, Any], budget: Budget | None = None) -> str:
        # `Template.render` takes longer to merge its globals than a short chat takes to render.
        context = Context(_SANDBOX, {**GLOBALS, **variables}, None, self._template.blocks)
        budget = budget or Budget(variables)
        if budget.tracing and self.escapes:
            raise TemplateFailure(
                "has {% autoescape %}, through which no message can be followed", "Remove that block."
            )
        token = active_budget.set(budget)
        try:
            text = join_output(self._template.root_render_func(context))
            if budget.tracing:
                runs_of(text)  # while the budget is there to pay for it
            return text
        except TemplateFailure as error:
            error.line = self._line_of(error)
            raise
        except RecursionError:
            raise past_limit("Python's recursion depth") from None
        except Exception as error:
            line = self._line_of(error)
            raise TemplateFailure(
                f"failed{_at(line)}: {type(error).__name__}: {_cause(error)}",
                "Check that the messages have the fields and types that it reads, or correct the template.",
                line,
            ) from error
        finally:
            active_budget.reset(token)

    def _line_of(self, error: Exception) -> int | None:
        own = self._template.root_render_func.__globals__
        lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_globals is own]
        return self._template.get_corresponding_lineno(lines[-1]) if lines else None


def compile_template(text: str) -> CompiledTemplate:
    """Compile Jinja text, or raise a `ChatTemplateError` whose `line` says where it is wrong."""
    if not isinstance(text, str):
        raise InputTypeError(f"A chat template is text, not {type(text).__name__}. Pass the Jinja source as a str.")
    return _compile(text)


@lru_cache(maxsize=_CACHED_TEMPLATES)
def _compile(text: str) -> CompiledTemplate:
    line = None
    if len(text) > MAX_TEMPLATE_LENGTH:
        cause = f"it is longer than the limit of {MAX_TEMPLATE_LENGTH:,} characters"
    else:
        try:
            return CompiledTemplate(text)
        except TemplateSyntaxError as error:
            cause, line = _cause(error.message), error.lineno
        except (RecursionError, MemoryError):  # Python's own parser gives the second
            cause = "it is nested too deeply"
        except SyntaxError as error:  # its line is one of the generated code
            cause = _cause(error.msg)
        except Exception as error:
            cause = _cause(error)
    raise TemplateCompileError(
        f"does not compile{_at(line)}: {cause}",
        "Correct it, or pass another one as `chat_template`.",
        line,
    )


def _at(line: int | None) -> str:
    return f" at line {line}" if line else ""


def _cause(error: object) -> str:
    return str(error)[:_MAX_CAUSE_LENGTH].rstrip(".")
