"""The checks, in the order of their codes. A code never changes its meaning.

A check is one function, decorated with `@check(code, level, fix=...)`. Its name and docstring become the check's name
and documentation. It gets a `Subject`, which reads the folder, and yields a `Problem` for each fault. If it asks the
subject for something that is absent or damaged, the check is skipped. For a new one, add a damaged folder to `FAULTS`
in tests/validation/test_checks.py, and run `python tools/checks_page.py`.
"""

from autotok.validation.checks import chat, configs, loading, model, stages, vocabulary
from autotok.validation.findings import Check

GROUPS = (loading, configs, vocabulary, stages, model, chat)


def checks_in(group: object) -> list[Check]:
    return sorted((value for value in vars(group).values() if isinstance(value, Check)), key=lambda check: check.code)


CHECKS = tuple(check for group in GROUPS for check in checks_in(group))
