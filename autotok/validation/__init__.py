"""A linter for tokenizer folders."""

from autotok.validation.findings import Finding
from autotok.validation.runner import validate

__all__ = ["Finding", "validate"]
