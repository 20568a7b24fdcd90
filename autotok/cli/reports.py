"""Findings as text, JSON, GitHub annotations and SARIF. Text from a folder stays text in each of them."""

import dataclasses
import json
import os
import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from autotok import __version__
from autotok.cli.terminal import inert, printable, styled
from autotok.validation.checks import CHECKS
from autotok.validation.findings import Finding

_COLORS = {"error": "1;31", "warning": "1;33", "note": "1;36"}
_QUOTED = re.compile(r"""(?<!\w)(['"`])(?:\\.|[^\\]){0,70}?\1(?!\w)""")
_WIDEST = 120


def as_text(findings: Sequence[Finding], color: bool, inherited: Sequence[Finding]) -> str:
    """Grouped by file and wrapped to the terminal. `inherited` are the findings that a baseline has too."""
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    by_file: dict[str, list[str]] = {}
    for finding in findings:
        label, line = f"{finding.severity} {finding.code}", f"line {finding.line}: " if finding.line else ""
        text = _wrapped(f"{line}{label.replace(' ', chr(0))} {printable(_message(finding))}", "  ", width)
        if color:
            text = text.replace(label, styled(label, _COLORS[finding.severity]), 1)
        lines = by_file.setdefault(finding.file, [printable(finding.file)])
        lines += text, _wrapped(f"fix: {printable(finding.fix)}", "    ", width)
    summary = f"Found {_totals(findings)}." if findings else "No new findings." if inherited else "All checks passed."
    summary += f" Not shown: {_totals(inherited)} that the baseline has too." if inherited else ""
    return "\n\n".join([*map("\n".join, by_file.values()), textwrap.fill(summary, width)])


def _wrapped(text: str, indent: str, width: int) -> str:
    """Spaces within quotes are part of a token or a text, so no line ends at them. NUL stands in for them meanwhile."""
    text = _QUOTED.sub(lambda quoted: quoted[0].replace(" ", "\0"), text)
    wrapper = textwrap.TextWrapper(width, indent, f"{indent}  ", break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text).replace("\0", " ")


def _totals(findings: Sequence[Finding]) -> str:
    counts = Counter[str](finding.severity for finding in findings)
    return ", ".join(f"{counts[level]} {level}{'s' * (counts[level] > 1)}" for level in _COLORS if level in counts)


def as_json(findings: Sequence[Finding]) -> str:
    return json.dumps([dataclasses.asdict(finding) for finding in findings], indent=2)


def as_github(findings: Sequence[Finding]) -> str:
    lines = []
    for finding in findings:
        properties = {"title": f"{finding.code} {finding.name}", "file": finding.file, "line": finding.line}
        spelled = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items() if value)
        level = "notice" if finding.severity == "note" else finding.severity
        # The log shows no properties, so the text names the file too.
        text = inert(printable(f"{finding.file}: {_message(finding, fix=True)}")).replace("%", "%25")
        lines.append(f"::{level} {spelled}::{text}")
    return "\n".join(lines)


def as_sarif(findings: Sequence[Finding]) -> str:
    rules = [
        {
            "id": check.code,
            "name": check.name,
            "shortDescription": {"text": _without_placeholders(check.summary)},
            "fullDescription": {
                "text": _without_placeholders(" ".join(f"{check.summary} {check.explanation}".split()))
            },
            "help": {"text": _without_placeholders(check.fix)},
            "defaultConfiguration": {"level": check.severity},
        }
        for check in CHECKS
    ]
    index = {check.code: at for at, check in enumerate(CHECKS)}
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": index[finding.code],
            "level": finding.severity,
            "message": {"text": _sarif_text(_message(finding, fix=True))},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": _uri(finding.file)},
                        "region": {"startLine": finding.line or 1},
                    }
                }
            ],
        }
        for finding in findings
    ]
    run = {"tool": {"driver": {"name": "autotok", "version": __version__, "rules": rules}}, "results": results}
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2)


def _message(finding: Finding, fix: bool = False) -> str:
    message = f"{finding.field}: {finding.message}" if finding.field else finding.message
    return f"{message.rstrip('.')}{'.' * (message[-1:] != '?')} {finding.fix}" if fix else message


def _property(text: str) -> str:
    return inert(printable(text)).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")


def _sarif_text(text: str) -> str:
    """Square brackets would spell a link."""
    return re.sub(r"[][]", r"\\\g<0>", _without_placeholders(printable(text)))


def _without_placeholders(text: str) -> str:
    """Single braces would spell a placeholder (section 3.11.5 of SARIF 2.1.0)."""
    return text.replace("{", "{{").replace("}", "}}")


def _uri(file: str) -> str:
    return Path(file).as_uri() if os.path.isabs(file) else quote(os.fsencode(Path(file).as_posix()))
