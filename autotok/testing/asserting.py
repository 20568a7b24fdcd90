"""What the suites share."""

from autotok.optional import require

pytest = require("pytest", "autotok.testing")


def same(what: str, got: object, expected: object) -> None:
    """pytest explains no `assert` in a module that is not a test file."""
    if got != expected:
        raise AssertionError(f"{what}: got {got!r}, expected {expected!r}")
