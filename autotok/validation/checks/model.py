"""The tokenizer against the model's configs."""

from contextlib import suppress

from autotok.core.declaring import NO_LENGTH_LIMIT
from autotok.files.folder import GENERATION_CONFIG, TOKENIZER_CONFIG
from autotok.tokenizer.base import compiled_view
from autotok.validation.conversations import ChatProbe
from autotok.validation.findings import Problem, Problems, Unavailable, check, shown, some
from autotok.validation.model_config import embedding_rows, learned_positions
from autotok.validation.subject import Subject

_RESIZE = "Resize the model's embedding and update `vocab_size`, or remove the tokens."


@check("AT501", "error", fix=_RESIZE)
def id_beyond_embedding(subject: Subject) -> Problems:
    """Ordinary text, the template or padding gives an id that the model's embedding lacks.

    The model then fails with an index error or a device-side assert. A `vocab_size` above the tokenizer's is healthy.
    """
    return _beyond(subject, in_use=True)


@check("AT502", "warning", fix=_RESIZE)
def unused_id_beyond_embedding(subject: Subject) -> Problems:
    """A special token has an id that the model's embedding lacks.

    No template adds it, so the model fails only on a text that spells it.
    """
    return _beyond(subject, in_use=False)


def _beyond(subject: Subject, in_use: bool) -> Problems:
    rows, tokenizer = embedding_rows(subject.model_config), subject.tokenizer
    compiled = compiled_view(tokenizer)
    if not rows or len(tokenizer) <= rows.value:
        return
    idle = set(compiled.special_ids) - {slot.token_id for slots in compiled.template() for slot in slots}
    idle -= {tokenizer.pad_token_id, tokenizer.unk_token_id}
    with suppress(Unavailable):
        idle -= set(compiled.engine().rows([ChatProbe(subject).dialogue])[0])
    ids = sorted({*range(rows.value, compiled.pipeline.model.end), *compiled.added.tokens})
    if not subject.has_intact_tokens:  # the added tokens may be special, or mere defaults of the class
        ids = [id_ for id_ in ids if id_ < compiled.pipeline.model.end - 1]
    tokens = [(id_, compiled.token_of(id_)) for id_ in ids if id_ >= rows.value and (id_ not in idle) == in_use]
    if spelled := [f"{shown(token)} ({id_})" for id_, token in tokens if token is not None]:
        message = f"the embedding's {rows.value:,} rows leave out {some(spelled)}"
        yield Problem(subject.model_file, message, rows.field)


@check("AT503", "warning", fix="Write the tokenizer's id into the config, or correct the tokenizer's token.")
def config_ids_disagree(subject: Subject) -> Problems:
    """The bos, eos or pad id in config.json or generation_config.json is not the tokenizer's.

    Generation then stops or pads with another token than training did. A list of ids has to hold the tokenizer's.
    """
    compiled = compiled_view(subject.intact_tokenizer)
    for role in ("bos", "eos", "pad"):
        id_ = compiled.template_id(role)
        for name, entry in subject.configured_ids(role).items():
            if id_ is not None and id_ not in entry.value:
                there = some([f"{other} ({shown(compiled.token_of(other))})" for other in entry.value])
                message = f"it is {there}, but the tokenizer's {role} is {id_} ({shown(compiled.token_of(id_))})"
                yield Problem(name, message.replace("(None)", "(no token)"), entry.field)


@check("AT504", "warning", fix="Set `add_eos_token` to false, and take the token out of the post-processor.")
def eos_ends_prompt(subject: Subject) -> Problems:
    """The tokenizer of a causal model ends every text with eos.

    The model takes the prompt to be finished, and answers with nothing or with an unrelated text.
    """
    tokenizer, config = subject.intact_tokenizer, subject.model_config
    compiled = compiled_view(tokenizer)
    subject.files.require(subject.model_file)
    if architectures := config.get("architectures"):
        causal = _is_causal(architectures)
    else:
        causal = bool(tokenizer.chat_template or subject.cls) and "add_eos_token" in compiled.family.settings
        causal |= bool(tokenizer.chat_template) and not subject.cls
    template = compiled.template()
    if causal and not config.get("is_encoder_decoder") and template.single[-1].token_id == tokenizer.eos_token_id:
        flagged = subject.config.get("add_eos_token") or not subject.document
        file, field = subject.place_of("add_eos_token") if flagged else (subject.json_name, "post_processor")
        yield Problem(file, f"every prompt ends with {shown(tokenizer.eos_token)}", field)


@check("AT505", "warning", fix="Set `model_max_length` in tokenizer_config.json to the model's limit.")
def unusable_length(subject: Subject) -> Problems:
    """`model_max_length` is unset or above the limit of a model with learned positions.

    `truncation=True` then lets through texts on which the model fails.
    """
    subject.files.require(TOKENIZER_CONFIG, fields="max_len")
    limit = learned_positions(subject.model_config)
    length = subject.settings.get("model_max_length") or NO_LENGTH_LIMIT
    if limit and length > limit.value and not subject.files.lone:
        file, field = subject.place_of("max_len" if "max_len" in subject.config else "model_max_length")
        said = "unset" if length >= NO_LENGTH_LIMIT // 10**10 else f"{length:,}"
        message = f"model_max_length is {said}, but the model takes {limit.value:,} tokens ({limit.field})"
        yield Problem(file, message, field)


@check(
    "AT506", "error", fix="Put the tokenizer's eos id into `eos_token_id`, in generation_config.json and config.json."
)
def eos_never_stops(subject: Subject) -> Problems:
    """Generation stops neither at the tokenizer's eos token nor at a token that follows an answer in a chat.

    The model was trained to end with one of those, so it writes on until the length limit. transformers takes the stop
    ids from generation_config.json or config.json, and not from the tokenizer.
    """
    tokenizer, config = subject.intact_tokenizer, subject.model_config
    subject.files.require(GENERATION_CONFIG, subject.model_file, fields="eos")
    generates = _is_causal(config.get("architectures")) or config.get("is_encoder_decoder") or tokenizer.chat_template
    configured = subject.configured_ids("eos")
    if not generates or not configured or (eos := tokenizer.eos_token_id) is None:
        return
    ends = {eos}
    with suppress(Unavailable):
        ends.update(*ChatProbe(subject).turn_ending_ids(tokenizer.get_added_vocab()))
    name, stops = next(iter(configured.items()))
    if ends.isdisjoint(stops.value):
        there = some([str(id_) for id_ in stops.value])
        message = f"generation stops only at {there}, but texts end with {shown(tokenizer.eos_token)} ({eos})"
        yield Problem(name, message, stops.field)


@check("AT507", "error", fix="Write the id of the tokenizer's pad token, or resize the embedding.")
def pad_id_beyond_embedding(subject: Subject) -> Problems:
    """The pad id in the configs of a causal model is one that its embedding lacks.

    The model then cannot be built, or fails in a batch as soon as one row has finished and is padded.
    """
    rows = embedding_rows(subject.model_config)
    if rows and _is_causal(subject.model_config.get("architectures")):
        for name, pad in subject.configured_ids("pad").items():
            if max(pad.value) >= rows.value:
                yield Problem(name, f"it is {max(pad.value)}, but the embedding has {rows.value:,} rows", pad.field)


def _is_causal(architectures: list[str] | None) -> bool:
    return any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in architectures or ())
