"""The checks, in the order of their codes. A code never changes its meaning."""

from autotok.validation.checks import chat, configs, loading, model, stages, vocabulary
from autotok.validation.findings import Check

GROUPS = (loading, configs, vocabulary, stages, model, chat)


def checks_in(group: object) -> list[Check]:
    return sorted((value for value in vars(group).values() if isinstance(value, Check)), key=lambda check: check.code)


CHECKS = tuple(check for group in GROUPS for check in checks_in(group))
