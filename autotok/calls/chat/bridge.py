"""`bridge_to_next_turn`: the ids that follow a sampled reply.

The history is only ids, so the new messages are rendered after a short stand-in for it. Other stand-ins then show
whether the format's text depends on the history, and if it does there is an error.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby, takewhile
from typing import NamedTuple

from autotok.calls.chat.encoding import ChatEncoder
from autotok.calls.chat.requests import Chat
from autotok.calls.chat.training.turn_end import Sampled, TurnEnd, find_turn_end, resume_after_reply
from autotok.chat import probes
from autotok.chat.conversation import ASSISTANT, TOOL, Message, calls_of, function_of, role_of
from autotok.chat.errors import MessageError
from autotok.chat.markers import MARKER
from autotok.chat.probes import ANSWERED, ASKED, CALLED, INSTRUCTED, said
from autotok.chat.prompt import Prompt
from autotok.core.compiled import Compiled
from autotok.errors import AutotokError, ChatTemplateError, InputError

_NAME, _ID = "zqcalled", "zqid"  # of a call that the new messages say nothing about
_END_OF_PROMPT = 48  # tokens, which hold any generation prompt
_OTHER_HISTORIES = (
    [INSTRUCTED, ASKED],
    [ASKED, ANSWERED, ASKED],
    [ASKED, CALLED, probes.result()],
)


class Rollout(NamedTuple):
    prompt_ids: list[int]
    completion_ids: list[int]
    decode: Callable[[list[int]], str]
    parse: Callable[[list[int]], Message]  # the completion as a message, given the end of the prompt
    history: Sequence[Message] | None  # the messages behind `prompt_ids`, if the caller gave them


def bridge(compiled: Compiled, encoder: ChatEncoder, chat: Chat, rollout: Rollout) -> list[int]:
    """`chat` has the new messages."""
    for index, message in enumerate(chat.conversation.messages):
        if role_of(message) == ASSISTANT:
            raise MessageError(
                f"New message {chat.conversation.origin(index)} is the assistant's. Pass what the model wrote as "
                "completion_ids, and only what others then said as new_messages."
            )
    _check_not_padded(compiled, chat, rollout.prompt_ids)
    sampled = Sampled(
        _text(compiled, rollout, rollout.prompt_ids[-_END_OF_PROMPT:]), _text(compiled, rollout, rollout.completion_ids)
    )
    _check_switches(chat, sampled)
    reply, prompt, turn_end = _rendered(chat, rollout)
    if rollout.history is None:
        _check_history_is_needless(chat, reply, prompt.text[turn_end.start :])
    closing, start = resume_after_reply(chat, sampled, prompt, turn_end)
    ids = rollout.prompt_ids + rollout.completion_ids
    ids += encoder.ids_after(chat, ids, prompt.cut(start).preceded_by(closing))
    return ids


def _text(compiled: Compiled, rollout: Rollout, ids: list[int]) -> str:
    """A control token that the model spelled out of other tokens is not one, so it is blanked out."""
    added, pieces = compiled.added, []
    for is_added, group in groupby(ids, added.tokens.__contains__):
        if is_added:
            pieces += [added.tokens[token_id].content for token_id in group]
        else:
            text = rollout.decode(list(group))
            pieces.append(MARKER.sub(lambda found: "\0" if found[0] in added.ids else found[0], text))
    return "".join(pieces)


def _rendered(chat: Chat, rollout: Rollout) -> tuple[Message, Prompt, TurnEnd]:
    """The completion is parsed only if the calls matter: for their order, or for a name or an id that is written."""
    history = [ASKED] if rollout.history is None else rollout.history
    results = list(takewhile(lambda message: role_of(message) == TOOL, chat.conversation.messages))
    if results and _writes_no_calls(chat):  # then a call is part of the reply's text
        results = []
    made = _calls_made(rollout) if len(results) > 1 else []
    while True:
        reply = _stand_in(results, made) | {"reasoning_content": ""}  # some templates demand the field
        prompt = _after(chat, [*history, reply]).prompt("exact")
        turn_end = find_turn_end(chat, prompt, len(history))
        own = "".join(prompt.text[max(start, turn_end.start) : end] for start, end, _ in prompt.runs)
        if _NAME not in own and _ID not in own:
            return reply, prompt, turn_end
        if made or not (made := _calls_made(rollout)):
            what, field = ("name", "name") if _NAME in own else ("id", "tool_call_id")
            raise MessageError(
                f"The chat template writes the {what} of the call beside its result, and the completion does not show "
                f"it. Give each tool message its `{field}`."
            )


def _writes_no_calls(chat: Chat) -> bool:
    text = chat.prober.text([ASKED, CALLED, probes.result()])
    return probes.RESULT in text and probes.WORDS[0] not in text


def _calls_made(rollout: Rollout) -> list[Message]:
    try:
        return calls_of(rollout.parse(rollout.prompt_ids[-_END_OF_PROMPT:]))
    except AutotokError:  # a malformed call may get a result all the same
        return []


def _stand_in(results: list[Message], made: list[Message]) -> Message:
    """A reply with a call for each result, in the order in which the model made them."""
    if not results:
        return ANSWERED
    ids, names = [call.get("id") for call in made], [function_of(call).get("name") for call in made]
    waiting, calls = list(range(len(made))), []
    for number, result in enumerate(results):
        given_id, name = result.get("tool_call_id"), result.get("name")
        fitting = [at for at in waiting if given_id is not None and ids[at] == given_id]
        if len(made) == len(results) or len(set(names)) == 1 or name:
            fitting += [at for at in waiting if name in (None, names[at])]
        at = fitting[0] if fitting else len(made) + number
        if fitting:
            waiting.remove(at)
            given_id, name = given_id or ids[at], name or names[at]
        function = {"name": name or _NAME, "arguments": probes.ARGUMENTS}
        calls.append((at, {"id": given_id or f"{_ID}{number:05}", "type": "function", "function": function}))
    return said(ASSISTANT, "", tool_calls=[call for _, call in sorted(calls, key=lambda pair: pair[0])])


def _after(chat: Chat, earlier: Sequence[Message]) -> Chat:
    new = chat.conversation
    origins = [*range(len(earlier)), *map(new.origin, range(len(new.messages)))]
    return chat._replace(conversation=new._replace(origins=origins)).with_messages([*earlier, *new.messages], True)


def _check_history_is_needless(chat: Chat, reply: Message, following: str) -> None:
    for history in _OTHER_HISTORIES:
        with suppress(ChatTemplateError):  # then no rollout has such a history
            if not _after(chat, [*history, reply]).unchecked_prompt().text.endswith(following):
                break
    else:
        return
    raise ChatTemplateError(
        "What the chat template writes for the new messages depends on the earlier ones. "
        "Pass the messages that prompt_ids were made of as `history`."
    )


def _check_not_padded(compiled: Compiled, chat: Chat, ids: list[int]) -> None:
    """The pad token may also be one that starts or ends a prompt, and then stands there once."""
    roles = compiled.state.roles
    if (pad := roles.get("pad_token")) is None or (pad_id := compiled.id_of(pad)) not in (ids[0], ids[-1]):
        return
    own = chat.prober.text([ASKED], prompt=True).strip()
    start = 1 if own.startswith(pad) or pad == roles.get("bos_token") else 0
    end = -2 if own.endswith(pad) else -1
    if set(ids[: start + 1]) == {pad_id} or set(ids[end:]) == {pad_id}:
        raise InputError(f"prompt_ids are padded with {pad!r}. Pass only the ids whose attention_mask is 1.")


def _check_switches(chat: Chat, sampled: Sampled) -> None:
    """A switch that the caller gave for the first prompt, and forgot here, would change the model's mode."""
    switches = chat.format.reasoning_switches
    if not switches or not chat.options.variables.keys().isdisjoint(switches):
        return

    def header(prober: probes.Prober) -> str:
        text = prober.text([ASKED], prompt=True)
        return "".join(text.rpartition(probes.QUESTION)[2].split())

    prober = probes.Prober(chat.format, chat.options)
    end, usual = "".join(sampled.end_of_prompt.split()), header(prober)
    for value in () if end.endswith(usual) else (False, True):
        if (switched := header(prober.with_reasoning(value))) and end.endswith(switched):
            raise InputError(
                f"prompt_ids end as with {switches[0]}={value}, which is not the chat template's default. "
                f"Pass {switches[0]} here too."
            )
