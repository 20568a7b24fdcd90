"""Runs the checks."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence

from autotok.errors import AutotokWarning, InputError
from autotok.files.source import parsing_once
from autotok.validation.baseline import counterpart, new_findings
from autotok.validation.checks import CHECKS
from autotok.validation.files import Files
from autotok.validation.findings import Check, Finding, Problem
from autotok.validation.subject import Subject
from autotok.validation.targets import PARTS, part_of, targets

Selectors = str | Iterable[str]


def validate(
    path: str | os.PathLike[str],
    *,
    select: Selectors | None = None,
    ignore: Selectors = (),
    baseline: str | os.PathLike[str] | None = None,
) -> list[Finding]:
    """The findings in a folder, a hub id, one file, or all tokenizer folders of a tree.

    `select` and `ignore` take codes, prefixes of codes and names. `baseline` is a path or hub id too, such as the base
    model of a fine-tune, whose own findings are left out. Only a path that leads nowhere raises an error.
    """
    return validate_paths([path], chosen_checks(select, ignore), baseline)[0]


def validate_paths(
    paths: Iterable[str | os.PathLike[str]], checks: Sequence[Check], baseline: str | os.PathLike[str] | None = None
) -> tuple[list[Finding], list[Finding]]:
    """The findings that the baseline lacks, and those that it has too."""
    bases = {} if baseline is None else {_place(files, baseline): files for files in targets(baseline)}
    findings_of = functools.cache(lambda base: run_checks(base, checks))
    is_new: dict[Finding, bool] = {}
    for path in paths:
        for files in targets(path):
            found = new = run_checks(files, checks)
            if found and (base := counterpart(_place(files, path), bases)):
                new = new_findings(found, files, findings_of(base), base)
            is_new |= dict.fromkeys(found, False) | dict.fromkeys(new, True)
    return [f for f in is_new if is_new[f]], [f for f in is_new if not is_new[f]]


def _place(files: Files, root: str | os.PathLike[str]) -> str:
    return os.path.relpath(os.path.expanduser(files.name), os.path.expanduser(root))


def chosen_checks(select: Selectors | None, ignore: Selectors) -> list[Check]:
    """Where both match a check, the more specific selector wins, and `ignore` wins a tie."""
    wanted, unwanted = _specificity(["AT"] if select is None else select), _specificity(ignore)
    return [check for check in CHECKS if wanted.get(check.code, 0) > unwanted.get(check.code, 0)]


def run_checks(files: Files, checks: Sequence[Check], model_type: str | None = None) -> list[Finding]:
    findings = []
    with parsing_once(), warnings.catch_warnings():
        warnings.simplefilter("ignore", AutotokWarning)  # checks of their own report these
        subject = Subject(files, model_type)
        for subfolder, section in PARTS.items() if subject.has_parts and not model_type else ():
            with subject.guard(subfolder):
                config = subject.model_config.get(section)
                own_type = config.get("model_type") if isinstance(config, dict) else None
                findings += run_checks(part_of(files, subfolder), checks, own_type and str(own_type))
        for check in reversed(checks):  # the first ones report the damage that the others run into
            with subject.guard(check.code):
                for problem in check.run(subject):
                    findings.append(_finding(check, problem, files))
    return sorted(dict.fromkeys(findings), key=lambda finding: (finding.file, finding.line or 0, finding.code))


def _finding(check: Check, problem: Problem, files: Files) -> Finding:
    return Finding(
        code=check.code,
        name=check.name,
        severity=check.severity,
        file=files.label(problem.file),
        line=problem.line or (files.line_of(problem.file, problem.field) if problem.field else None),
        field=problem.field,
        message=problem.message,
        fix=problem.fix or check.fix,
    )


def _specificity(selectors: Selectors) -> dict[str, int]:
    found: dict[str, int] = {}
    for word in _words(selectors):
        prefix = next((check.code for check in CHECKS if check.name == word), word.upper())
        prefix = "AT" if prefix == "ALL" else prefix
        codes = [check.code for check in CHECKS if check.code.startswith(prefix)]
        if not codes:
            raise InputError(f"No check has the code or name {word!r}. `autotok validate --list` shows them.")
        found |= {code: max(len(prefix), found.get(code, 0)) for code in codes}
    return found


def _words(selectors: Selectors) -> Iterator[str]:
    for selector in [selectors] if isinstance(selectors, str) else selectors:
        yield from str(selector).replace(",", " ").split()
