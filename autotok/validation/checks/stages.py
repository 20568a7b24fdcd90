"""Stages that do not fit the vocabulary, the class or the settings."""

import re
from collections.abc import Iterator
from contextlib import suppress

from autotok.engine.builtin import BuiltinEngine
from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.engine.stages.normalizers import build_normalizer
from autotok.errors import FileError
from autotok.family.recipes import ByteLevelRecipe, SentencePieceRecipe, WordPieceRecipe
from autotok.files.folder import TOKENIZER_CONFIG
from autotok.formats.rank_file import byte_level_splits
from autotok.formats.stages_json import read_stages
from autotok.loading.choice import GENERIC_NAMES
from autotok.pipeline import stages
from autotok.pipeline.bytes import unspell
from autotok.pipeline.patches import patch
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizerBase, compiled_view
from autotok.validation.findings import Problem, Problems, Unavailable, check, shown, some
from autotok.validation.hard_texts import PROSE, first_difference
from autotok.validation.subject import Subject

_MARKERS = re.compile(r"[ĠĊ▁]|##|</w>|@@|<0x[0-9A-F]{2}>")
_CASED_SHARE = 0.05  # an uncased vocabulary has a few capitals too


@check("AT401", "warning", fix="Set `tokenizer_class` to PreTrainedTokenizerFast, which follows tokenizer.json.")
def class_contradicts_file(subject: Subject) -> Problems:
    """The class's own stages give other ids than those of tokenizer.json.

    autotok and transformers 4 follow the file. transformers 5 rebuilds the stages from the class's name, and so drops
    spaces or regroups digits.
    """
    named = (subject.config.get("tokenizer_class") or "").removesuffix("Fast")
    described, tokenizer = subject.json_pipeline, subject.tokenizer
    compiled = compiled_view(tokenizer)
    family = compiled.family
    if named in GENERIC_NAMES or not subject.cls:
        return
    if isinstance(recipe := family.recipe, SentencePieceRecipe) and described.byte_level:
        rebuilt = described._replace(normalizers=(), pre_tokenizers=(stages.pre_tokenizer("Metaspace"),))
    elif isinstance(recipe, ByteLevelRecipe | WordPieceRecipe) and family.rebuilt_by_transformers:
        splits = byte_level_splits(recipe.pattern) if isinstance(recipe, ByteLevelRecipe) else recipe.pre_tokenizers
        rebuilt = patch(described._replace(normalizers=recipe.normalizers, pre_tokenizers=splits), compiled.settings)
        if recipe.describes(described, compiled.settings):
            return
    else:
        return
    if difference := first_difference(rebuilt, described):
        file, field = subject.place_of("tokenizer_class")
        name = subject.cls.__name__
        yield Problem(file, f"{name}'s own stages contradict {subject.json_name}: {difference}", field)


@check("AT402", "error", fix="Use the decoder that undoes the pre-tokenizer: ByteLevel, Metaspace or WordPiece.")
def decoder_of_another_kind(subject: Subject) -> Problems:
    """Decoded text keeps the vocabulary's marker characters, such as `Ġ`, `▁` or `##`."""
    pipeline, text = subject.json_pipeline, f"{PROSE}\nCafé ☃"
    is_outranked = subject.cls and subject.cls.family.recipe and pipeline is not subject.pipeline
    if is_outranked and subject.class_pipeline.encodes_in_python:
        return
    decoder = Detokenizer(pipeline)
    decoded = decoder.start(False)(decoder.tokens(BuiltinEngine(pipeline).rows([text])[0], True), True)
    if marker := _MARKERS.search(decoded):
        message = f"decoded text keeps {shown(marker[0])}: {shown(decoded[max(marker.start() - 20, 0) :])}"
        yield Problem(subject.json_name, message, "decoder")


@check("AT403", "error", fix="Write the vocabulary's ids into the post-processor.")
def stale_template_id(subject: Subject) -> Problems:
    """An id in the post-processor disagrees with the vocabulary.

    Every text then starts or ends with a wrong token. It happens when a vocabulary is retrained or trimmed.
    """
    added = {row.token: row.id for row in subject.listed if row.file == subject.json_name}
    vocab = subject.vocabularies.get(subject.json_name) or subject.json_pipeline.model.ids
    stale: dict[str, None] = {}
    for token, id_ in _template_tokens(subject):
        if id_ not in (ids := (vocab.get(token), added.get(token))):
            right = next((f"its id is {right}" for right in ids if right is not None), "it is not in the vocabulary")
            stale[f"{shown(token)} is added as {shown(id_)}, but {right}"] = None
    if stale:
        yield Problem(subject.json_name, some(list(stale)), "post_processor")


def _template_tokens(subject: Subject) -> Iterator[tuple[str, object]]:
    with suppress(FileError, LookupError, TypeError, RecursionError):  # AT105 reports a malformed one
        for stage in read_stages("post_processor", subject.document.get("post_processor"), subject.json_name):
            pairs = [stage[role] for role in ("cls", "sep") if role in stage]
            for entry in stage.get("special_tokens", {}).values():
                pairs += zip(entry["tokens"], entry["ids"], strict=False)
            yield from ((pair[0], pair[1]) for pair in pairs if isinstance(pair[0], str) and type(pair[1]) is int)


@check("AT404", "warning", fix="Make the flag and the post-processor agree, or remove the flag.")
def flag_contradicts_template(subject: Subject) -> Problems:
    """`add_bos_token` or `add_eos_token` says the opposite of the post-processor in tokenizer.json.

    Some classes follow the flag and others the file, so the token is there with one loader and missing with another.
    """
    template, tokenizer = subject.json_pipeline.template, subject.intact_tokenizer
    compiled = compiled_view(tokenizer)
    for role in ("bos", "eos"):
        flag, id_ = subject.config.get(f"add_{role}_token"), compiled.template_id(role)
        if template and flag is not None and flag != template.has(id_, leading=role == "bos"):
            does = "adds no" if flag else "adds the"
            message = f"it is {str(flag).lower()}, but the post-processor of {subject.json_name} {does} {role} token"
            yield Problem(TOKENIZER_CONFIG, message, f"add_{role}_token")


@check("AT405", "error", fix="List it as an added token with `normalized` and `single_word` set to false.")
def special_token_splits(subject: Subject) -> Problems:
    """A special token falls into pieces when it stands alone, between letters or after a newline.

    The model then sees fragments where it was trained on one marker.
    """
    tokenizer = subject.intact_tokenizer
    compiled = compiled_view(tokenizer)
    if tokenizer.split_special_tokens and tokenizer.chat_template:
        message = "every special token that the chat template writes is cut into pieces"
        yield Problem(TOKENIZER_CONFIG, message, "split_special_tokens", fix="Remove the key, or set it to false.")
    engine = compiled.engine()
    special = {id_: token.content for id_, token in engine.pipeline.added_tokens.items() if token.special}
    if type(tokenizer).prepare_for_tokenization is not PreTrainedTokenizerBase.prepare_for_tokenization:
        # Such a class may drop signs on purpose, as VITS does, and nobody writes these two tokens in a text.
        special = {id_: t for id_, t in special.items() if t not in (tokenizer.unk_token, tokenizer.pad_token)}
    split: dict[str, str] = {}
    for form, where in (("{}", "alone"), ("a{}b", "between letters"), ("a\n{}", "after a newline")):
        rows = engine.rows([form.format(token) for token in special.values()])
        for (id_, token), row in zip(special.items(), rows, strict=True):
            if id_ not in row and token not in map(special.get, row):
                split.setdefault(token, f"{shown(token)} splits {where}")
    if split:
        row_ = next((row for row in reversed(subject.listed) if row.token == next(iter(split))), None)
        file, field = (row_.file, row_.field) if row_ else subject.place_of("")
        yield Problem(file, some(list(split.values())), field)


@check("AT406", "warning", fix="Set it to false.")
def lossy_setting(subject: Subject) -> Problems:
    """A setting changes text that the vocabulary could keep.

    Space clean-up turns `a , b` into `a, b`; autotok skips it for a BPE, but transformers 4 does not. Lowercasing
    with a cased vocabulary puts many of its tokens out of reach.
    """
    model = subject.pipeline.model
    words = model.options.get("end_of_word_suffix")
    if subject.config.get("clean_up_tokenization_spaces") and model.kind == "BPE" and not words:
        message = "transformers 4 removes the spaces before punctuation from this BPE's decoded text"
        yield Problem(TOKENIZER_CONFIG, message, "clean_up_tokenization_spaces")
    subject.files.require(TOKENIZER_CONFIG, fields="lower")
    if subject.files.only and subject.class_is_guessed:  # the config that would say so was not asked for
        return
    if subject.pipeline.byte_level and subject.cls and subject.cls.family.settings.get("do_lower_case"):
        return  # TAPEX was trained so, on BART's cased vocabulary
    if _lowercases(subject.pipeline) and (share := _cased_share(subject.pipeline)) > _CASED_SHARE:
        file, field = subject.place_of("do_lower_case")
        message = f"text is lowercased, but {share:.0%} of the vocabulary's tokens hold capitals"
        if not field and subject.file_of(subject.pipeline) == subject.json_name:
            yield Problem(subject.json_name, message, "normalizer", fix="Switch lowercasing off in the normalizer.")
        else:
            yield Problem(file, message, field, fix="Set `do_lower_case` to false in tokenizer_config.json.")


def _lowercases(pipeline: Pipeline) -> bool:
    return "q" in build_normalizer(pipeline.normalizers, "the pipeline").apply("Q")


def _cased_share(pipeline: Pipeline) -> float:
    tokens = [token for token in pipeline.model.tokens if token and not token.startswith(("<", "["))]
    if pipeline.byte_level:
        tokens = [(unspell(token) or b"").decode(errors="ignore") for token in tokens]
    longer = [token for token in tokens if len(token) > 1]  # an alphabet proves nothing
    if not longer:
        raise Unavailable
    return sum(token != token.lower() for token in longer) / len(longer)
