"""Imports of packages that a plain install lacks."""

import importlib
from typing import Any

from autotok.errors import MissingDependencyError


def require(module: str, purpose: str, package: str | None = None) -> Any:
    """Import `module`, or say what to install for `purpose`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        cause = f"{purpose} needs the {module} package ({error})"
        raise MissingDependencyError(cause, f"Install it with: pip install {package or module}") from error
