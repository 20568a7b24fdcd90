"""The pydantic models of the config files, as transformers 4, transformers 5 and PaddleNLP write them."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    RootModel,
    StrictBool,
    Tag,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from autotok.errors import ConfigError
from autotok.tokens import MAX_TOKEN_ID


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _whole(value: object) -> object:
    if value in (-1, float("inf")):  # Python's json writes the second as Infinity
        value = 1e30  # stands for no limit
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _shape(value: object) -> str:
    return "<string>" if isinstance(value, str) else "<list>" if isinstance(value, list | tuple) else "<object>"


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", protected_namespaces=(), defer_build=True)


class TokenObject(_Open):
    """A token with the rules for finding it in text."""

    content: str
    single_word: StrictBool = False
    lstrip: StrictBool = False
    rstrip: StrictBool = False
    normalized: StrictBool | None = None
    special: StrictBool = False


class NamedTemplate(_Open):
    """One of several chat templates."""

    name: str
    template: str


_NOT_A_TOKEN = {"custom_error_type": "token", "custom_error_message": "Input should be a string or a token object"}
_NOT_TOKENS = {"custom_error_type": "tokens", "custom_error_message": "Input should be a list or an object of tokens"}

TokenId = Annotated[int, Field(ge=0, le=MAX_TOKEN_ID), BeforeValidator(_no_boolean)]
Length = Annotated[
    int,
    Field(gt=0),
    BeforeValidator(_whole),
    BeforeValidator(_no_boolean),
    WithJsonSchema({"type": "integer", "minimum": -1, "not": {"const": 0}}),
]
Side = Literal["left", "right"]
Token = Annotated[
    Annotated[str, Tag("<string>")] | Annotated[TokenObject, Tag("<object>")],
    Discriminator(lambda value: _shape(value) if isinstance(value, str | dict | BaseModel) else None, **_NOT_A_TOKEN),
]
ExtraTokens = Annotated[
    Annotated[list[Token], Tag("<list>")] | Annotated[dict[str, Token | None], Tag("<object>")],
    Discriminator(_shape, **_NOT_TOKENS),
]
ChatTemplates = Annotated[
    Annotated[str, Tag("<string>")]
    | Annotated[list[NamedTemplate], Tag("<list>")]
    | Annotated[dict[str, str | list[str] | None], Tag("<object>")],
    Discriminator(_shape),
]


class SpecialTokensMap(_Open):
    """special_tokens_map.json. Any further key that ends in `_token` names a role of the model's own."""

    bos_token: Token | None = None
    eos_token: Token | None = None
    unk_token: Token | None = None
    sep_token: Token | None = None
    pad_token: Token | None = None
    cls_token: Token | None = None
    mask_token: Token | None = None
    additional_special_tokens: list[Token] | None = None
    extra_special_tokens: ExtraTokens | None = None
    model_specific_special_tokens: dict[str, Token | None] | None = None

    @model_validator(mode="after")
    def _check_own_roles(self) -> "SpecialTokensMap":
        for name, value in (self.model_extra or {}).items():
            if name.endswith("_token") and isinstance(value, dict) and not isinstance(value.get("content"), str):
                raise PydanticCustomError("role", "Input should be a valid string", {"field": f"{name}.content"})
        return self


class TokenizerConfig(SpecialTokensMap):
    """tokenizer_config.json, and the keyword arguments of `from_pretrained`."""

    tokenizer_class: str | None = None
    init_class: str | None = Field(None, description="PaddleNLP's name for tokenizer_class")
    autotok_class: str | None = Field(None, description="Our class, where tokenizer_class has to be the generic one")
    autotok_applied: list[str] | None = Field(None, description="Settings that were given as arguments before saving")
    autotok_format: str | None = Field(None, description="The format of the saved tokenizer_source.bin")
    autotok_lists_all_tokens: StrictBool | None = Field(
        None, description="The class adds none of its own to additional_special_tokens"
    )
    autotok_only_added: list[str] | None = Field(
        None, description="Added tokens that are in the model of tokenizer.json only to keep their ids"
    )
    autotok_unmatched_tokens: list[str] | None = Field(
        None, description="Special tokens that a text never gives, even if it spells them"
    )
    autotok_ordinary_tokens: list[str] | None = Field(
        None, description="Tokens that have a role, and are still only ordinary tokens of the model"
    )
    autotok_processor_files: list[str] | None = Field(
        None, description="The digests of chat template files in the folder that belong to a processor alone"
    )
    autotok_stop_ids_error: str | None = Field(None, description="Why the model's stop ids could not be read")
    autotok_stop_ids: list[TokenId] | None = Field(
        None, description="The model's stop ids, for a folder without generation_config.json and config.json"
    )
    autotok_model_type: str | None = Field(
        None, description="The model type, which may choose a chat format, for a folder without config.json"
    )
    added_tokens_decoder: dict[TokenId, TokenObject] | None = None
    model_max_length: Length | None = None
    max_len: Length | None = Field(None, description="The old name of model_max_length")
    model_input_names: list[str] | None = None
    padding_side: Side | None = None
    truncation_side: Side | None = None
    chat_template: ChatTemplates | None = None
    response_template: Any = Field(None, description="How parse_response reads a reply; checked when it is used")
    chat_control_tokens: list[str] | None = Field(None, description="Added tokens that only a chat template may write")
    sanitize_control_tokens: StrictBool | None = Field(
        None,
        description="Whether all control tokens in a chat's messages are text, or none; by default, those of turns",
    )
    chat_format: str | None = Field(None, description="A chat format that is code, for a model without a chat template")
    chat_format_settings: dict[str, Any] | None = Field(None, description="What that format needs, such as a version")
    clean_up_tokenization_spaces: StrictBool | None = None
    split_special_tokens: StrictBool | None = None
    add_bos_token: StrictBool | None = None
    add_eos_token: StrictBool | None = None
    add_prefix_space: StrictBool | None = None
    do_lower_case: StrictBool | None = None
    strip_accents: StrictBool | None = None
    tokenize_chinese_chars: StrictBool | None = None
    trim_offsets: StrictBool | None = None
    fix_mistral_regex: StrictBool | None = Field(None, description="Split text with the pattern of Mistral's tekken")
    fast_tokenizer_files: list[str] | None = Field(None, description="Versions of tokenizer.json, by file name")
    legacy: StrictBool | None = Field(None, description="SentencePiece: a word marker follows each special token")
    extra_ids: Annotated[int, Field(ge=0, le=100_000), BeforeValidator(_no_boolean)] | None = Field(
        None, description="The number of T5 sentinels"
    )
    pat_str: str | None = Field(None, description="The split pattern of a TikToken rank file")


class AddedTokens(RootModel[dict[str, TokenId]]):
    """added_tokens.json: each token with its id."""

    model_config = ConfigDict(defer_build=True)


def problems(error: ValidationError) -> list[tuple[str, str]]:
    """Each wrong field's path, and what was expected there."""
    found = []
    for item in error.errors():
        steps = [str(step) for step in item["loc"] if step not in ("<string>", "<list>", "<object>", "[key]")]
        message = item["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        if item["type"] != "missing" and steps:
            message += f", found {item['input']!r:.60}"
        found.append((".".join(steps) or item.get("ctx", {}).get("field", ""), message))
    return found


def validate(model: type[BaseModel], values: dict[str, Any], file: str) -> dict[str, Any]:
    """The values that were given, in their proper types."""
    try:
        checked = model.model_validate(values).model_dump(exclude_unset=True)
    except ValidationError as error:
        listed = [f"{field}: {message}" if field else message for field, message in problems(error)]
        raise ConfigError(file, "; ".join(listed[:5]), "Correct the value or remove it.") from None
    if checked.get("added_tokens_decoder") and model is TokenizerConfig:  # JSON has only strings for keys
        checked["added_tokens_decoder"] = {str(id_): token for id_, token in checked["added_tokens_decoder"].items()}
    return checked
