"""Text on its way to a terminal."""

import os
import re
import sys

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line in which control characters are spelled out, so that they cannot act."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert(text: str) -> str:
    """`printable`, and without the marks by which a CI runner finds its commands in a log."""
    return re.sub(r"##(?=\w*\[)", r"#\\x23", printable(text)).replace("::", r":\x3a")


def wants_color(choice: str = "auto") -> bool:
    if choice != "auto":
        return choice == "always"
    return not os.environ.get("NO_COLOR") and (sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR")))
