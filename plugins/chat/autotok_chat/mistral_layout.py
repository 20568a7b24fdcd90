"""Runs mistral-common without a vocabulary, to learn the texts and control tokens that it would encode."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from autotok.errors import ChatTemplateError
from autotok.plugin import require


def _module(name: str) -> Any:
    return require(f"mistral_common.{name}", "Mistral's chat format", "mistral-common")


_errors, _base = _module("exceptions"), _module("tokens.tokenizers.base")
_instruct, _tekken = _module("tokens.tokenizers.instruct"), _module("tokens.tokenizers.tekken")
_normalize, _validator = _module("protocol.instruct.normalize"), _module("protocol.instruct.validator")
_Request = _module("protocol.instruct.request").ChatCompletionRequest
_SettingsBuilder = _module("tokens.tokenizers.model_settings_builder").ModelSettingsBuilder


class Piece(NamedTuple):
    text: str
    is_token: bool


class Section(NamedTuple):
    """What is written for one message, after mistral-common has merged and sorted them."""

    role: str
    pieces: list[Piece]
    call_id: str | None = None
    has_system_prompt: bool = False  # early versions put it into one of the user's messages


class Layout:
    def __init__(self, settings: Mapping[str, Any], tokens: Collection[str]) -> None:
        name = settings.get("version")
        if name not in _base.TokenizerVersion.__members__:
            known = ", ".join(_base.TokenizerVersion.__members__)
            raise ChatTemplateError(
                f"Mistral's chat format has no version {name!r:.20}. "
                f"Upgrade this plugin, or set the `version` in chat_format_settings to one of {known}."
            )
        self.version, self._version, self._tokens = int(str(name)[1:]), _base.TokenizerVersion(name), tokens
        builder = settings.get("model_settings_builder")
        try:
            self._settings_builder = None if builder is None else _SettingsBuilder.model_validate(builder)
        except ValueError as error:
            raise ChatTemplateError(f"The model_settings_builder is not valid: {error}. Replace tekken.json.") from None
        self._normalizer = _normalize.get_normalizer(self._version, self._settings_builder)
        self._validator = _validator.get_validator(self._version, _validator.ValidationMode.agnostic)
        self._encoder = type("Encoder", (_BySection, getattr(_instruct, f"InstructTokenizerV{self.version}")), {})

    def sections(self, messages: list[Any], tools: Any, reasoning_effort: Any) -> list[Section]:
        try:
            request = _Request(messages=messages, tools=tools, reasoning_effort=reasoning_effort)
            normalized = self._normalizer.from_chat_completion_request(self._validator.validate_request(request))
            encoder = self._encoder(_Recorder(self._version, self._settings_builder, self._tokens))
            encoder.sections = []
            encoder.encode_instruct(normalized)
        except (_errors.MistralCommonException, ValueError, AssertionError) as error:
            raise ChatTemplateError(f"Mistral's chat format refuses this conversation: {error}") from None
        sections: list[Section] = encoder.sections
        return sections


class _Recorder(_tekken.Tekkenizer):  # type: ignore[misc, name-defined]
    """Stands in for a tokenizer. Each id that it gives is the number of a piece."""

    def __init__(self, version: Any, settings_builder: Any, tokens: Collection[str]) -> None:
        self._version, self._model_settings_builder = version, settings_builder
        self.tokens = self._special_tokens_reverse_vocab = tokens
        self.pieces: list[Piece] = []

    def encode(self, s: str, bos: bool, eos: bool) -> list[int]:
        return [self._number(Piece(s, False))]

    def get_special_token(self, s: str) -> int:
        return self._number(Piece(s, True))

    def decode(self, tokens: list[int], special_token_policy: Any = None) -> str:
        return ""

    def _number(self, piece: Piece) -> int:
        self.pieces.append(piece)
        return len(self.pieces) - 1


class _BySection:
    """Notes which pieces one of mistral-common's encoders gives for each message."""

    tokenizer: _Recorder
    sections: list[Section]

    def encode_user_message(self, message: Any, tools: Any, is_last: bool, is_first: bool, **options: Any) -> Any:
        encoded = super().encode_user_message(message, tools, is_last, is_first, **options)  # type: ignore[misc]
        takes_system = is_first if self.tokenizer.version == _base.TokenizerVersion.v1 else is_last
        self._note("user", encoded[0], has_system_prompt=bool(options["system_prompt"]) and takes_system)
        return encoded

    def encode_system_message(self, message: Any) -> Any:
        encoded = super().encode_system_message(message)  # type: ignore[misc]
        self._note("system", encoded[0])
        return encoded

    def encode_tool_message(self, message: Any, is_before_last_user_message: bool) -> Any:
        encoded = super().encode_tool_message(message, is_before_last_user_message)  # type: ignore[misc]
        self._note("tool", encoded[0], call_id=message.tool_call_id)
        return encoded

    def encode_assistant_message(self, message: Any, is_before_last_user_message: bool) -> Any:
        encoded = super().encode_assistant_message(message, is_before_last_user_message)  # type: ignore[misc]
        self._note("assistant", encoded)
        return encoded

    def _note(self, role: str, numbers: list[int], **further: Any) -> None:
        pieces = [self.tokenizer.pieces[number] for number in numbers]
        for text, is_token in pieces:
            if is_token and text not in self.tokenizer.tokens:
                raise ValueError(f"the vocabulary has no token {text}")
        self.sections.append(Section(role, pieces, **further))
