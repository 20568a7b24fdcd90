"""A folder's chat templates, and what its chat format makes of a few short conversations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from autotok.errors import AutotokError
from autotok.files import folder as names
from autotok.tokenizer.chat import chat_source
from autotok.validation.findings import Problem, Unavailable
from autotok.validation.subject import Subject

if TYPE_CHECKING:
    from autotok.chat import ChatFormat
    from autotok.chat.probes import Prober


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


class ChatProbe:
    """The folder's default chat format. A check is left out where there is none, or where it does not compile."""

    def __init__(self, subject: Subject) -> None:
        places = templates(subject)
        if places and "default" not in places:
            raise Unavailable
        if subject.files.has(names.CHAT_TEMPLATE) and not subject.files.text(names.CHAT_TEMPLATE):
            raise Unavailable
        self.place = places.get("default") or Place(None, names.TOKENIZER_CONFIG, "chat_format")
        try:
            self.format = _format(subject, self.place.template)
        except AutotokError:
            raise Unavailable from None

    @property
    def prober(self) -> "Prober":
        from autotok.chat import RenderOptions
        from autotok.chat.probes import Prober

        return Prober(self.format, RenderOptions())

    def text(self, *messages: Any, prompt: bool = False) -> str:
        """For checks that have nothing to say of a format that fails or refuses."""
        if not (text := self.prober.text(messages, prompt)):
            raise Unavailable
        return text

    def turn_ending_ids(self, added: Mapping[str, int]) -> list[list[int]]:
        """For each way to end an answer or a tool call, the ids of its `added` tokens."""
        try:
            return [[added[token] for token in tokens if token in added] for tokens in self.format.turn_endings]
        except AutotokError:
            raise Unavailable from None

    @property
    def dialogue(self) -> str:
        from autotok.chat.probes import ANSWERED, ASKED

        return self.text(ASKED, ANSWERED, ASKED, prompt=True)


def _format(subject: Subject, template: Any) -> "ChatFormat":
    try:
        tokenizer = subject.intact_tokenizer
    except Unavailable:  # a template must not be blamed for a token that could not be read
        if template is None:
            raise
        from autotok.chat import ChatVocabulary
        from autotok.chat.selection import template_format

        roles = {f"{role}_token": f"<{role}>" for role in ("bos", "eos", "pad")} | subject.declared_roles
        return template_format(template, ChatVocabulary(roles))
    from autotok.calls.chat.formats import chat_format

    return chat_format(chat_source(tokenizer))
