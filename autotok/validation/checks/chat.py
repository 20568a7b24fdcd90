"""Chat templates, and whether a chat ever stops."""

import re
from collections.abc import Iterator
from contextlib import suppress

from autotok.errors import AutotokError
from autotok.files.folder import CHAT_TEMPLATE, CHAT_TEMPLATE_JSON, GENERATION_CONFIG, TOKENIZER_CONFIG
from autotok.tokenizer.base import compiled_view
from autotok.validation.conversations import ChatProbe, templates
from autotok.validation.findings import Problem, Problems, Unavailable, check, shown, some
from autotok.validation.subject import Subject

_MARKER = re.compile(r"<[|｜][^\s<>|｜'\"{}+~]{1,60}[|｜]>")
_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)", re.DOTALL)
_ADD_IT = "Add the token's id to `eos_token_id` in generation_config.json."


@check("AT601", "error", fix="Correct the template.")
def template_broken(subject: Subject) -> Problems:
    """A chat template does not compile, fails on a plain conversation, or loses the user's text.

    A template that refuses a conversation with `raise_exception` is healthy, and so is one that takes only audio or
    images from the user. Of several named templates all are compiled, and the default one is run.
    """
    if not (places := templates(subject)):
        return
    from autotok.chat import ChatVocabulary
    from autotok.chat.selection import template_format

    for name, place in places.items():
        try:
            template_format(place.template, ChatVocabulary())
            if name == "default" and _loses_the_question(ChatProbe(subject)):
                yield place.problem("the user's text is missing from the rendered conversation")
        except Unavailable:
            continue
        except AutotokError as error:
            named = "" if name == "default" else f"{shown(name)}: "
            yield place.problem(named + error.cause, getattr(error, "line", None))


def _loses_the_question(chat: ChatProbe) -> bool:
    from autotok.chat import Conversation, TemplateRefusal
    from autotok.chat.forms import MEDIA_TYPES
    from autotok.chat.probes import ANSWERED, ASKED, FOLLOW_UP, said

    dialogues = [[ASKED]]
    if isinstance(chat.place.template, str):  # PaddleNLP's form may take a single query only
        dialogues.append([ASKED, ANSWERED, said("user", FOLLOW_UP)])
    for messages in dialogues:
        with suppress(TemplateRefusal):
            if messages[-1]["content"] not in chat.prober.render(messages, prompt=True).text:
                forms = chat.format.forms_for(Conversation(messages), chat.prober.options)
                takes_text = forms.takes_text("user") or forms.takes_parts("user", False)
                return takes_text or all(forms.placeholder("user", medium) is None for medium in MEDIA_TYPES)
    return False


@check("AT602", "warning", fix="Render the system message, or refuse it with `raise_exception`.")
def system_text_lost(subject: Subject) -> Problems:
    """The chat template drops the system message without a word."""
    chat = ChatProbe(subject)
    from autotok.chat.probes import ASKED, INSTRUCTION, QUESTION, said

    text = chat.text(said("system", INSTRUCTION), ASKED, prompt=True)
    if QUESTION in text and INSTRUCTION not in text:
        yield chat.place.problem("the system text is missing from the rendered conversation")


@check("AT603", "warning", fix="Write the assistant's header inside `{% if add_generation_prompt %}`.")
def generation_prompt_ignored(subject: Subject) -> Problems:
    """The chat template ignores `add_generation_prompt`.

    Either the model is never told that its turn has come, or every training example ends with an open turn. A format
    whose assistant turn has no header, such as `[INST] ... [/INST]`, is healthy.
    """
    chat = ChatProbe(subject)
    from autotok.chat.probes import ANSWER, ANSWERED, ASKED, QUESTION

    prompt, whole = chat.text(ASKED, prompt=True), chat.text(ASKED, ANSWERED)
    if prompt != chat.text(ASKED) or QUESTION not in prompt or ANSWER not in whole:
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
    compiled = compiled_view(subject.intact_tokenizer)
    for place in templates(subject).values():
        text = str(place.template)
        markers = list(dict.fromkeys(_MARKER.findall(_COMMENT.sub("", text))))
        rows = zip(markers, compiled.engine().rows(markers), strict=True)
        if split := [marker for marker, row in rows if len(row) != 1 and compiled.added.ids.get(marker) not in row]:
            line = text.count("\n", 0, text.find(split[0])) + 1
            yield place.problem(f"no single token stands for {some(list(map(shown, split)))}", line)


def _unstopped_endings(subject: Subject) -> Iterator[tuple[Problem, list[str]]]:
    """Each token that ends an answer or a tool call and does not stop generation, with the others that stop at it."""
    tokenizer, chat = subject.intact_tokenizer, ChatProbe(subject)
    subject.files.require(GENERATION_CONFIG, subject.model_file, fields="eos")
    endings, stops = chat.turn_ending_ids(tokenizer.get_added_vocab()), subject.configured_ids("eos")
    if not stops:  # without a model's config, nothing says where generation stops
        return
    file = next(iter(stops))
    for ids in filter(None, endings):
        stopping = [name for name, listed in stops.items() if set(ids) & set(listed.value)]
        if tokenizer.eos_token_id in ids:
            stopping.append("the tokenizer")
        if file not in stopping:
            token = f"{shown(tokenizer.convert_ids_to_tokens(ids[0]))} ({ids[0]})"
            yield Problem(file, f"{token} closes the assistant's turn", stops[file].field), stopping


@check("AT606", "error", fix=_ADD_IT)
def turn_end_never_stops(subject: Subject) -> Problems:
    """A token that closes an assistant's answer or tool call is in no list of end tokens.

    The model then writes on past its answer. An eos token that differs from the turn's end is healthy as long as
    generation stops at both. The check needs an `eos_token_id` in generation_config.json or config.json.
    """
    for problem, stopping in _unstopped_endings(subject):
        if not stopping:
            yield problem._replace(message=f"{problem.message}, but nothing stops at it")


@check("AT607", "warning", fix=_ADD_IT)
def turn_end_not_in_generation(subject: Subject) -> Problems:
    """The token that closes an assistant's turn is an end token somewhere, but not in the list that generation uses.

    That list is in generation_config.json, or else in config.json.
    """
    for problem, stopping in _unstopped_endings(subject):
        if stopping:
            yield problem._replace(message=f"{problem.message}, but ends text only in {' and '.join(stopping)}")


@check("AT608", "warning", fix="Use a token that no template writes as `pad_token`, or mask padding by position.")
def pad_equals_eos(subject: Subject) -> Problems:
    """A chat model pads with its eos token.

    A collator that masks padding by id then masks every eos too, and the fine-tuned model never learns to stop.
    """
    tokenizer = subject.intact_tokenizer
    if tokenizer.chat_template and tokenizer.pad_token and tokenizer.pad_token == tokenizer.eos_token:
        file, field = subject.place_of("pad_token")
        yield Problem(file, f"{shown(tokenizer.pad_token)} is both the pad and the eos token", field)


def _leading_bos(subject: Subject) -> int:
    tokenizer = subject.intact_tokenizer
    compiled = compiled_view(tokenizer)
    chat = ChatProbe(subject)
    from autotok.chat.probes import ASKED

    ids = compiled.engine().rows([chat.text(ASKED, prompt=True)])[0]
    return next((at for at, id_ in enumerate(ids) if id_ != tokenizer.bos_token_id), len(ids))


@check("AT609", "error", fix="Let the chat template write the bos token once.")
def double_bos(subject: Subject) -> Problems:
    """A tokenized chat starts with two bos tokens, which makes the model's answers worse."""
    if _leading_bos(subject) > 1:
        yield ChatProbe(subject).place.problem(f"a chat starts with {shown(subject.tokenizer.bos_token)} twice")


@check("AT610", "note", fix="Encode rendered text with `add_special_tokens=False`, or use `apply_chat_template`.")
def double_bos_when_encoded_again(subject: Subject) -> Problems:
    """Both the chat template and the tokenizer add bos.

    `apply_chat_template` gives one, but code that renders a chat and then encodes the text gets two.
    """
    tokenizer = subject.intact_tokenizer
    compiled = compiled_view(tokenizer)
    if (
        tokenizer.chat_template
        and _leading_bos(subject) == 1
        and compiled.template().has(tokenizer.bos_token_id, leading=True)
    ):
        message = f"a rendered chat that is encoded again starts with {shown(tokenizer.bos_token)} twice"
        yield ChatProbe(subject).place.problem(message)


@check("AT611", "warning", fix="Put `{% generation %}` and `{% endgeneration %}` around what the assistant writes.")
def masks_not_established(subject: Subject) -> Problems:
    """It cannot be told which tokens of a chat the assistant wrote.

    `return_assistant_tokens_mask` and `return_labels` then raise an error, so a fine-tune cannot train on the answers
    alone.
    """
    chat = ChatProbe(subject)
    from autotok.chat.errors import TurnsNotLocated
    from autotok.chat.probes import ANSWER
    from autotok.validation.samples import SAMPLES

    for sample in SAMPLES[1:] if ANSWER in chat.dialogue else ():
        try:
            sample.prober(chat.format).render(sample.messages, sample.prompted, spans=True).assistant_turns()
        except TurnsNotLocated as error:
            yield chat.place.problem(f"there is no assistant mask for {sample.description}: {error.cause}")
            return
        except AutotokError:  # it refuses this conversation
            continue


@check("AT612", "error", fix="Correct `response_template`, or remove it so that one is derived from the chat template.")
def response_template_broken(subject: Subject) -> Problems:
    """The `response_template` of tokenizer_config.json is not valid, so `parse_response` fails on every reply."""
    if (template := subject.config.get("response_template")) is not None:
        from autotok.chat.replies.errors import InvalidResponseTemplate
        from autotok.chat.replies.template import compile_response_template

        try:
            compile_response_template(template)
        except InvalidResponseTemplate as error:
            yield Problem(TOKENIZER_CONFIG, error.cause, "response_template")
