"""Chat templates, and whether a chat ever stops."""

import re
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import NamedTuple

from autotok.errors import AutotokError, ChatTemplateError
from autotok.files.folder import CHAT_TEMPLATE, CHAT_TEMPLATE_JSON, GENERATION_CONFIG, TOKENIZER_CONFIG
from autotok.tokenizer.base import compiled_view
from autotok.validation.conversations import ANSWER, FOLLOW_UP, QUESTION, SYSTEM, Chat, templates
from autotok.validation.findings import Problem, Problems, Unavailable, check, shown, some
from autotok.validation.model_config import text_entry
from autotok.validation.subject import Subject

_MARKER = re.compile(r"<[|｜][^\s<>|｜'\"{}+~]{1,60}[|｜]>")
_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)", re.DOTALL)
_ADD_IT = "Add the token's id to `eos_token_id` in generation_config.json."


@check("AT601", "error", fix="Correct the template.")
def template_broken(subject: Subject) -> Problems:
    """A chat template does not compile, fails on a plain conversation, or loses the user's text.

    A template that refuses a conversation with `raise_exception` is healthy. Of several named templates all are
    compiled, and the default one is run.
    """
    if not (places := templates(subject)):
        return
    from autotok.chat import TemplateRefusal, compile_template

    for name, place in places.items():
        try:
            if name != "default" or isinstance(place.template, str):
                compile_template(place.template)
            for texts in [(QUESTION,), (QUESTION, ANSWER, FOLLOW_UP)] if name == "default" else ():
                with suppress(TemplateRefusal):
                    if texts[-1] not in Chat(subject).render(*texts, prompt=True):
                        yield place.problem("the user's text is missing from the rendered conversation")
                        break
                if not isinstance(place.template, str):  # PaddleNLP's form may take a single query only
                    break
        except AutotokError as error:
            cause = re.split(r"\. (?:Correct it|Check |Pass |Give )", str(error))[0].removeprefix("The chat ")
            named = "" if name == "default" else f"{shown(name)}: "
            line = getattr(error, "line", None) if isinstance(error, ChatTemplateError) else None
            yield place.problem(
                f"{named}{cause.replace('template', 'the template', cause.startswith('template'))}", line
            )


@check("AT602", "warning", fix="Render the system message, or refuse it with `raise_exception`.")
def system_text_lost(subject: Subject) -> Problems:
    """The chat template drops the system message without a word."""
    chat = Chat(subject)
    text = chat.rendered(SYSTEM, QUESTION, prompt=True)
    if QUESTION in text and SYSTEM not in text:
        yield chat.place.problem("the system text is missing from the rendered conversation")


@check("AT603", "warning", fix="Write the assistant's header inside `{% if add_generation_prompt %}`.")
def generation_prompt_ignored(subject: Subject) -> Problems:
    """The chat template ignores `add_generation_prompt`.

    Either the model is never told that its turn has come, or every training example ends with an open turn. A format
    whose assistant turn has no header, such as `[INST] ... [/INST]`, is healthy.
    """
    chat = Chat(subject)
    prompt, whole = chat.rendered(QUESTION, prompt=True), chat.rendered(QUESTION, ANSWER)
    if prompt != chat.rendered(QUESTION) or QUESTION not in prompt or ANSWER not in whole:
        return
    given, needed = (text.partition(QUESTION)[2].partition(ANSWER)[0].strip() for text in (prompt, whole))
    if not given.startswith(needed):
        yield chat.place.problem(f"with add_generation_prompt, {shown(needed.removeprefix(given))} is not added")
    elif given and whole.rstrip().endswith(given):
        yield chat.place.problem("the assistant's turn is opened even without add_generation_prompt")


@check("AT604", "warning", fix="Keep one copy, or make them equal.")
def template_copies_differ(subject: Subject) -> Problems:
    """chat_template.jinja, chat_template.json and the template in tokenizer_config.json are not the same.

    Which one is used depends on the loader and on its version.
    """
    copies = {CHAT_TEMPLATE: subject.files.text(CHAT_TEMPLATE) if subject.files.has(CHAT_TEMPLATE) else None}
    for name in (TOKENIZER_CONFIG, CHAT_TEMPLATE_JSON):
        inline = subject.files.config(name).get("chat_template")
        if isinstance(inline, list):
            inline = {entry["name"]: entry["template"] for entry in inline}
        copies[name] = inline.get("default") if isinstance(inline, dict) else inline
    texts = [(name, text.replace("\r\n", "\n").rstrip("\n")) for name, text in copies.items() if isinstance(text, str)]
    for name, text in texts[1:]:
        if text != texts[0][1]:
            yield Problem(name, f"it differs from the template in {texts[0][0]}", "chat_template")


@check("AT605", "warning", fix="Correct the marker's spelling, or add it as a special token before training.")
def marker_is_not_a_token(subject: Subject) -> Problems:
    """A `<|...|>` marker in a chat template is not one token.

    The template may be another model's. If the model was trained on the fragments, ignore this check.
    """
    compiled = compiled_view(subject.whole_tokenizer)
    for place in templates(subject).values():
        text = str(place.template)
        markers = list(dict.fromkeys(_MARKER.findall(_COMMENT.sub("", text))))
        rows = zip(markers, compiled.engine().rows(markers), strict=True)
        if split := [marker for marker, row in rows if len(row) != 1 and compiled.added.ids.get(marker) not in row]:
            line = text.count("\n", 0, text.find(split[0])) + 1
            yield place.problem(f"no single token stands for {some(list(map(shown, split)))}", line)


class _Ending(NamedTuple):
    """The token that closes an assistant's turn, and the files by whether they stop at it."""

    token: str
    file: str  # the one that generation follows
    field: str
    stops: bool
    stops_elsewhere: list[str]


def _ending(subject: Subject) -> _Ending:
    tokenizer, chat = subject.whole_tokenizer, Chat(subject)
    compiled = compiled_view(tokenizer)
    subject.files.require(GENERATION_CONFIG, subject.model_file, fields="eos")
    closers: list[int] = []
    for text in (chat.rendered(QUESTION, ANSWER), chat.dialogue):  # some formats close only the last turn with eos
        after = compiled.engine().rows([text.partition(ANSWER)[2].partition(FOLLOW_UP)[0]])[0]
        marks = dropwhile(lambda id_: not tokenizer.token_bytes(id_).strip(), after)
        closers += takewhile(compiled.added.tokens.__contains__, marks)  # there may be several, as in <|END|><|EOT|>
    names = (GENERATION_CONFIG, subject.model_file)
    lists = [(name, entry) for name in names if (entry := text_entry(subject.files.config(name), "eos_token_id"))]
    if not closers or not lists:  # without a model's config, nothing says where generation stops
        raise Unavailable
    stopping = [name for name, entry in lists if set(closers) & set(entry.value)]
    stopping += ["the tokenizer"] * (tokenizer.eos_token_id in closers)
    token, (file, entry) = f"{shown(compiled.token_of(closers[0]))} ({closers[0]})", lists[0]
    return _Ending(token, file, entry.field, file in stopping, stopping)


@check("AT606", "error", fix=_ADD_IT)
def turn_end_never_stops(subject: Subject) -> Problems:
    """The token that closes an assistant's turn is in no list of end tokens.

    The model then writes on past its answer. An eos token that differs from the turn's end is healthy as long as
    generation stops at both. The check needs an `eos_token_id` in generation_config.json or config.json.
    """
    ending = _ending(subject)
    if not ending.stops_elsewhere:
        yield Problem(ending.file, f"{ending.token} closes the assistant's turn, but nothing stops at it", ending.field)


@check("AT607", "warning", fix=_ADD_IT)
def turn_end_not_in_generation(subject: Subject) -> Problems:
    """The token that closes an assistant's turn is an end token somewhere, but not in the list that generation uses.

    That list is in generation_config.json, or else in config.json.
    """
    ending = _ending(subject)
    if ending.stops_elsewhere and not ending.stops:
        message = (
            f"{ending.token} closes the assistant's turn, but ends text only in {' and '.join(ending.stops_elsewhere)}"
        )
        yield Problem(ending.file, message, ending.field)


@check("AT608", "warning", fix="Use a token that no template writes as `pad_token`, or mask padding by position.")
def pad_equals_eos(subject: Subject) -> Problems:
    """A chat model pads with its eos token.

    A collator that masks padding by id then masks every eos too, and the fine-tuned model never learns to stop.
    """
    tokenizer = subject.whole_tokenizer
    if tokenizer.chat_template and tokenizer.pad_token and tokenizer.pad_token == tokenizer.eos_token:
        file, field = subject.place_of("pad_token")
        yield Problem(file, f"{shown(tokenizer.pad_token)} is both the pad and the eos token", field)


def _leading_bos(subject: Subject) -> int:
    tokenizer = subject.whole_tokenizer
    compiled = compiled_view(tokenizer)
    ids = compiled.engine().rows([Chat(subject).rendered(QUESTION, prompt=True)])[0]
    return next((at for at, id_ in enumerate(ids) if id_ != tokenizer.bos_token_id), len(ids))


@check("AT609", "error", fix="Let the chat template write the bos token once.")
def double_bos(subject: Subject) -> Problems:
    """A tokenized chat starts with two bos tokens, which makes the model's answers worse."""
    if _leading_bos(subject) > 1:
        yield Chat(subject).place.problem(f"a chat starts with {shown(subject.tokenizer.bos_token)} twice")


@check("AT610", "note", fix="Encode rendered text with `add_special_tokens=False`, or use `apply_chat_template`.")
def double_bos_when_encoded_again(subject: Subject) -> Problems:
    """Both the chat template and the tokenizer add bos.

    `apply_chat_template` gives one, but code that renders a chat and then encodes the text gets two.
    """
    tokenizer = subject.whole_tokenizer
    compiled = compiled_view(tokenizer)
    if _leading_bos(subject) == 1 and compiled.template().has(tokenizer.bos_token_id, leading=True):
        message = f"a rendered chat that is encoded again starts with {shown(tokenizer.bos_token)} twice"
        yield Chat(subject).place.problem(message)


@check("AT611", "warning", fix="Put `{% generation %}` and `{% endgeneration %}` around what the assistant writes.")
def masks_not_established(subject: Subject) -> Problems:
    """It cannot be told which tokens of a chat the assistant wrote.

    `return_assistant_tokens_mask` and `return_labels` then raise an error, so a fine-tune cannot train on the answers
    alone.
    """
    chat = Chat(subject)
    from autotok.chat.authorship import assistant_turns
    from autotok.chat.renderer import Renderer
    from autotok.validation.prompts import SAMPLES

    for sample in SAMPLES[1:] if ANSWER in chat.dialogue else ():
        trace = sample.trace(chat.place.template, chat.variables)
        if trace or sample.text(chat.place.template, chat.variables):
            renderer = Renderer(chat.place.template, sample.tools, None, chat.variables)
            try:
                assistant_turns(renderer, trace or renderer.trace(sample.messages, sample.prompted))
            except ChatTemplateError as error:
                cause = str(error).split(": ", 1)[-1].partition(". ")[0]
                yield chat.place.problem(f"there is no assistant mask for {sample.description}: {cause}")
                return


@check("AT612", "error", fix="Correct `response_template`, or remove it so that one is derived from the chat template.")
def response_template_broken(subject: Subject) -> Problems:
    """The `response_template` of tokenizer_config.json is not valid, so `parse_response` fails on every reply."""
    if (template := subject.config.get("response_template")) is not None:
        from autotok.chat.replies.template import compile_response_template

        try:
            compile_response_template(template)
        except ChatTemplateError as error:
            cause = str(error).partition(": ")[2].rpartition(". Correct")[0]
            yield Problem(TOKENIZER_CONFIG, cause, "response_template")
