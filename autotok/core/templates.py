"""The template that a file, a family, the roles and the settings give together."""

from collections.abc import Mapping
from typing import Any, Protocol

from autotok.core.state import State
from autotok.errors import InputError
from autotok.family.declaration import Family
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import SpecialTokenTemplate


class _Compiled(Protocol):
    state: State
    family: Family

    @property
    def pipeline(self) -> Pipeline: ...
    @property
    def patches(self) -> Mapping[str, Any]: ...
    def template_id(self, name: str) -> int | None: ...
    def token_of(self, token_id: int) -> str | None: ...


def declared_template(compiled: _Compiled, spelled: tuple[str, str] | None) -> SpecialTokenTemplate:
    """`spelled` is the answer of `template_for`, which outranks the file's template and the family's."""
    family, in_file = compiled.family, None if spelled else compiled.pipeline.template

    def id_of(word: str) -> int | None:
        """A role without a token is left out, but any other word must have an id."""
        token_id = compiled.template_id(word)
        if token_id is None and word not in family.template_words and f"{word}_token" not in compiled.state.roles:
            raise InputError(f"The template has the word {word!r}, which is no role, setting or token. Correct it.")
        return token_id

    template = in_file or SpecialTokenTemplate.parse(*(spelled or (family.single, family.pair)), id_of)
    for role, leading in (("bos", True), ("eos", False)):
        setting = f"add_{role}_token"
        on = compiled.patches.get(setting)
        if on is None and not (in_file and setting in family.settings and role in family.single.split()):
            continue
        if (token_id := compiled.template_id(role)) is None:
            if on and setting in compiled.state.applied:
                raise InputError(f"{setting} is set, but there is no {role}_token. Set that too.")
            continue
        if in_file and (former := _former_token(compiled, template, role, token_id)) is not None:
            template = template.replacing(former, token_id, leading=leading)
        if on is not None:
            template = template.switch(token_id, on, leading=leading, both_texts=family.bos_before_both_texts)
    return template


def _former_token(compiled: _Compiled, template: SpecialTokenTemplate, role: str, token_id: int) -> int | None:
    """A file's template has ids, not roles. This finds the one that had the role when the file was written."""
    leading, family, roles = role == "bos", compiled.family, compiled.state.roles
    outermost = template.single[0 if leading else -1]
    if outermost.text is not None or template.has(token_id, leading=leading):
        return None
    name = f"{role}_token"
    if roles[name] == str(family.special_tokens.get(name)) and compiled.pipeline.model.id_of(roles[name]) is None:
        return None  # only the family's default, which belongs to another vocabulary
    marks = {str(tokens.get(mark)) for tokens in (roles, family.special_tokens) for mark in ("cls_token", "sep_token")}
    return None if compiled.token_of(outermost.token_id) in marks else outermost.token_id
