"""Finds a tokenizer's chat format: one of its templates, or else a format that is code."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from autotok.chat.format import ChatFormat, ChatVocabulary
from autotok.chat.paddle import is_turn_template
from autotok.chat.selection import template_format
from autotok.config.settings import MODEL_TYPE, STOP_IDS
from autotok.core.compiled import Compiled
from autotok.errors import ChatTemplateError, MissingDependencyError, PluginError
from autotok.registry import plugins

_REMEMBERED = 64  # templates
_IN_OUR_PLUGIN = ("mistral", "deepseek_v4", "deepseek_v41", "deepseek_v4_1")


class MissingChatFormat(ChatTemplateError, MissingDependencyError):
    """The model's chat format is code, in a package that is not installed."""

    stops_at_eos = False  # if so, `stop_token_ids` is right without that package


class ChatSource(NamedTuple):
    """What a tokenizer's chat format is made from."""

    compiled: Compiled
    templates: Any  # `chat_template`
    select_template: Callable[[str | None, Any], Any]  # `get_chat_template`, which a subclass may override
    format_name: str | None
    format_settings: Mapping[str, Any] | None


def chat_format(source: ChatSource, requested: str | None = None, tools: Any = None) -> ChatFormat:
    """`requested` is the name of one of the tokenizer's templates, or a template's text."""
    if requested is None and not source.templates and (coded := _format_in_code(source)):
        return coded
    return _of_template(source.compiled, source.select_template(requested, tools))


def all_chat_formats(source: ChatSource) -> list[ChatFormat]:
    """One for each of the tokenizer's templates; none if it has no chat format."""
    compiled, templates = source.compiled, source.templates
    if not templates:
        return list(filter(None, [_format_in_code(source)]))
    is_named = isinstance(templates, Mapping) and not is_turn_template(templates)
    return [_of_template(compiled, template) for template in (templates.values() if is_named else [templates])]


def stop_ids(compiled: Compiled, formats: Sequence[ChatFormat], eos_id: int | None) -> list[int]:
    """Those of the generation config, the eos, and those at which the formats end a turn."""
    ids = [*_configured_stop_ids(compiled), eos_id]
    ids += [compiled.id_of(token) for found in formats for token in found.stop_tokens]
    return [token_id for token_id in dict.fromkeys(ids) if token_id is not None]


def _configured_stop_ids(compiled: Compiled) -> Sequence[int]:
    return compiled.state.settings.get(STOP_IDS) or ()


def _of_template(compiled: Compiled, template: Any) -> ChatFormat:
    vocabulary, formats = _shared(compiled)
    key = template if isinstance(template, str) else ("parts", repr(template))
    if (found := formats.get(key)) is None:
        if len(formats) >= _REMEMBERED:
            formats.clear()
        found = formats[key] = template_format(copy.deepcopy(template), vocabulary)
    return found


def _format_in_code(source: ChatSource) -> ChatFormat | None:
    compiled = source.compiled
    if not (name := source.format_name or compiled.state.settings.get(MODEL_TYPE)):
        return None
    settings = source.format_settings or {}
    vocabulary, formats = _shared(compiled)
    if (key := (name, repr(settings))) not in formats:
        if not any(plugin.name == name for plugin in plugins.installed(plugins.CHAT_FORMATS)):
            if name in _IN_OUR_PLUGIN or source.format_name:
                raise _missing(name)
            return formats.setdefault(key, None)  # most model types have none, and the scan is slow
        cls = plugins.load(plugins.CHAT_FORMATS, name)
        if not (isinstance(cls, type) and issubclass(cls, ChatFormat)):
            raise PluginError(
                f"The chat format {name!r} is no subclass of autotok.chat.ChatFormat. Remove its package."
            )
        formats[key] = cls(vocabulary, copy.deepcopy(settings))
    return formats[key]


def _missing(name: str) -> MissingChatFormat:
    start = f"This tokenizer has no chat template, and its chat format {name!r} is code"
    if name not in _IN_OUR_PLUGIN:
        return MissingChatFormat(f"{start} that no installed package offers. Install it, or set a `chat_template`.")
    error = MissingChatFormat(
        f"{start} in the plugin autotokenizer-chat, which is not installed. "
        f'Install it from autotok\'s repository with: pip install "./plugins/chat[{name.partition("_")[0]}]"'
    )
    error.stops_at_eos = True
    return error


def _shared(compiled: Compiled) -> tuple[ChatVocabulary, dict[object, ChatFormat | None]]:
    """The formats that were made so far. They keep what they have learned until the tokenizer is edited."""

    def start() -> tuple[ChatVocabulary, dict[object, ChatFormat | None]]:
        added = compiled.added
        stops = tuple(added.tokens[id_].content for id_ in _configured_stop_ids(compiled) if id_ in added.tokens)
        return ChatVocabulary(compiled.state.special_tokens_map(), frozenset(added.ids), stops), {}

    return compiled.parts.get("chat formats", (compiled.state,), start)
