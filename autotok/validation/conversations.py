"""A folder's chat templates, and what the default one makes of a few short conversations."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from autotok.errors import AutotokError, ChatTemplateError
from autotok.files import folder as names
from autotok.memo import lazy
from autotok.validation.findings import Problem, Unavailable
from autotok.validation.subject import Subject

SYSTEM, QUESTION, ANSWER, FOLLOW_UP = "Be very brief", "Where is the river", "In the northern hills", "How long is it"
_ROLES = {SYSTEM: "system", QUESTION: "user", ANSWER: "assistant", FOLLOW_UP: "user"}


class Place(NamedTuple):
    """A template, and where it is kept."""

    template: Any
    file: str
    field: str | None

    def problem(self, message: str, line: int | None = None) -> Problem:
        """`line` is one of the template, which is one of the file only if the template is all of it."""
        return Problem(self.file, message, self.field, None if self.field else line)


def templates(subject: Subject) -> dict[str, Place]:
    """The templates that the loader ends up with, by name."""
    found = subject.settings.get("chat_template")
    if not found:
        return {}
    if not isinstance(found, Mapping) or found.keys() & names.PADDLE_TEMPLATE_KEYS:
        found = {"default": found}
    inline = names.TOKENIZER_CONFIG if subject.config.get("chat_template") else names.CHAT_TEMPLATE_JSON
    places = {}
    for name, template in found.items():
        file = names.CHAT_TEMPLATE if name == "default" else f"{names.NAMED_TEMPLATES}/{name}.jinja"
        own_file = "\0" not in file and "*" not in file and subject.files.has(file)
        places[name] = Place(template, file, None) if own_file else Place(template, inline, "chat_template")
    return places


class Chat:
    def __init__(self, subject: Subject) -> None:
        place = templates(subject).get("default")
        if place is None or (subject.files.has(names.CHAT_TEMPLATE) and not subject.files.text(names.CHAT_TEMPLATE)):
            raise Unavailable
        self.place = place
        try:
            self.variables = subject.whole_tokenizer.special_tokens_map
        except Unavailable:  # a template must not be blamed for a token that could not be read
            self.variables = {f"{role}_token": f"<{role}>" for role in ("bos", "eos", "pad")} | subject.declared_roles

    def render(self, *texts: str, prompt: bool = False) -> str:
        """Templates of models that also see images may take only lists of parts, so those are tried second."""
        text = None
        try:
            text = self._render([{"role": _ROLES[text], "content": text} for text in texts], prompt)
        except ChatTemplateError as error:
            failure = error
        if text is None or QUESTION not in text:
            parts = [{"role": _ROLES[text], "content": [{"type": "text", "text": text}]} for text in texts]
            try:
                return self._render(parts, prompt)
            except AutotokError:
                if text is None:
                    raise failure from None
        return text

    def rendered(self, *texts: str, prompt: bool = False) -> str:
        """`render` for checks that have nothing to say of a template that fails or refuses."""
        try:
            return self.render(*texts, prompt=prompt)
        except AutotokError:
            raise Unavailable from None

    @lazy
    def dialogue(self) -> str:
        return self.rendered(QUESTION, ANSWER, FOLLOW_UP, prompt=True)

    def _render(self, messages: list[dict[str, Any]], prompt: bool) -> str:
        from autotok.chat import render_chat

        return render_chat(self.place.template, messages, add_generation_prompt=prompt, variables=self.variables).text
