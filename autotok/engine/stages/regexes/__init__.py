"""Runs the patterns of tokenizer.json, which are untrusted and are written for Oniguruma."""

import re
import time
from collections.abc import Callable
from itertools import chain
from typing import Any, TypeVar

from autotok.engine.stages.regexes.characters import has_changed
from autotok.engine.stages.regexes.oniguruma import translate
from autotok.errors import FormatError, UnsupportedStageError
from autotok.memo import lazy
from autotok.pipeline.patterns import INTO_WORDS

Span = tuple[int, int]
Result = TypeVar("Result")

BASE_SECONDS = 2.0  # a pattern gets this long for one text,
SECONDS_PER_CHARACTER = 1e-5  # and this for each character: a hundred times what real ones take


class Pattern:
    """The `pattern` field of a stage: a literal string or a regex."""

    def __init__(self, field: dict[str, str], file: str = "the pipeline") -> None:
        self.literal, self._source, self._file = field.get("String"), field.get("Regex", ""), file
        self._trusted = self.literal is not None or self._source in INTO_WORDS
        self._can_be_empty = False
        if not self._trusted:
            _ = self._compiled  # a wrong pattern fails the load

    @lazy
    def _compiled(self) -> Any:
        if self.literal is not None:
            return re.compile(re.escape(self.literal) if self.literal else "(?!)")
        return self._compile(as_unicode_16=False)

    @lazy
    def _compiled_as_unicode_16(self) -> Any:
        return self._compile(as_unicode_16=True)

    def _compile(self, as_unicode_16: bool) -> Any:
        import regex

        try:
            text, self._can_be_empty, _ = translate(self._source, as_unicode_16=as_unicode_16)
            return regex.compile(text, regex.VERSION1)  # it has nested sets and `&&`
        except NotImplementedError as error:
            cause = f"the pattern {self._source!r:.200} uses {error}, which cannot be run exactly as tokenizers does"
            raise UnsupportedStageError(self._file, cause, "Write the pattern without it.") from None
        except (regex.error, ValueError, RecursionError, OverflowError) as error:
            cause = f"the pattern {self._source!r:.200} does not compile ({getattr(error, 'msg', error)})"
            raise UnsupportedStageError(self._file, cause, "Correct the pattern.") from None

    def spans(self, text: str) -> list[Span]:
        if self._can_be_empty:
            return self._run(lambda compiled, **limit: _spans_with_empty(compiled, text, **limit), text)
        return self._run(lambda compiled, **limit: [match.span() for match in compiled.finditer(text, **limit)], text)

    def matches(self, text: str) -> list[str]:
        if self._compiled.groups or self._can_be_empty:
            return [text[start:end] for start, end in self.spans(text)]
        return self._run(lambda compiled, **limit: compiled.findall(text, **limit), text)  # type: ignore[no-any-return]

    def replace(self, text: str, content: str) -> str:
        if self.literal:
            return text.replace(self.literal, content)
        if self._can_be_empty:
            edges = [0, *chain.from_iterable(self.spans(text)), len(text)]
            return content.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        template = content.replace("\\", r"\\")
        return self._run(lambda compiled, **limit: compiled.sub(template, text, **limit), text)  # type: ignore[no-any-return]

    def _run(self, search: Callable[..., Result], text: str) -> Result:
        compiled = self._compiled_as_unicode_16 if self.literal is None and has_changed(text) else self._compiled
        if self._trusted:
            return search(compiled)
        seconds = BASE_SECONDS + SECONDS_PER_CHARACTER * len(text)
        try:
            return search(compiled, timeout=seconds)
        except (TimeoutError, MemoryError):
            cause = f"the pattern {self._source!r:.200} did not finish in {seconds:.0f} s on {len(text)} characters"
            raise FormatError(self._file, cause, "Rewrite it so that it backtracks less.") from None


def _spans_with_empty(compiled: Any, text: str, timeout: float) -> list[Span]:
    """Unlike Python, tokenizers takes no empty match at the end of another, and no second match at an empty one."""
    spans: list[Span] = []
    at, deadline = 0, time.process_time() + timeout
    while text and at <= len(text):
        if not (match := compiled.search(text, at, timeout=max(deadline - time.process_time(), 0))):
            break
        start, end = match.span()
        if start < end or not spans or spans[-1][1] != end:
            spans.append((start, end))
        at = end + (start == end)
    return spans
