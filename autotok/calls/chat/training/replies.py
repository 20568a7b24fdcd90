"""The text of one reply as the model would write it: after the generation prompt, and through its stop token."""

from typing import NamedTuple

from autotok.calls.chat.requests import Chat
from autotok.calls.chat.training.endings import stop_tokens, through_stop, with_missing_stop
from autotok.calls.chat.training.reasoning import (
    ReasoningMarkers,
    is_reasoned_twice,
    reasoning_markers,
    reasoning_of,
    wants_reasoning_apart,
    with_reasoning_apart,
)
from autotok.chat.conversation import USER
from autotok.chat.errors import ContentLost, MessageError, TurnsNotLocated
from autotok.chat.losses import check_nothing_lost
from autotok.chat.markers import leading_space, shared
from autotok.chat.probes import said
from autotok.chat.prompt import FIELD, RESULT, TEMPLATE, MessageSpan, Prompt, Provenance

_ONLY_CONTEXT = "Give it the weight 0 to keep it as context."


class Written(NamedTuple):
    """A conversation through one of its replies."""

    prompt: Prompt
    reply: MessageSpan
    earlier: dict[int, MessageSpan]  # the turns of the replies before it, by message


def write_reply(chat: Chat, index: int) -> Written:
    messages, stops = chat.conversation.messages, stop_tokens(chat.format)
    asking = chat.with_messages(messages[:index], True)
    whole = _whole(chat.with_messages(messages[: index + 1], False), asking)
    *earlier, turn = _turns(chat, whole, index)
    if wants_reasoning_apart(whole, turn):
        apart = _whole(chat.with_messages([*messages[:index], with_reasoning_apart(messages[index])], False), asking)
        if is_reasoned_twice(whole, turn) or any(source[:2] == (index, FIELD) for _, _, source in apart.runs):
            whole = apart
            *earlier, turn = _turns(chat, whole, index)
    if stopped := through_stop(whole, turn, stops):
        whole, turn = whole.cut(0, stopped.end), stopped
    else:
        whole, turn = with_missing_stop(chat, whole, turn)
    if inner := _stop_inside(whole, turn, stops):
        raise MessageError(
            f"The model cannot write {chat.conversation.describe(index)}: the chat template puts {inner!r} in its "
            f"middle, where generation would stop. {_ONLY_CONTEXT}"
        )
    asked = asking.unchecked_prompt().text if index else whole.text[: turn.start]
    if whole.text.startswith(asked) and _follows(chat, whole, len(asked), turn):
        return Written(whole, turn._replace(start=len(asked)), {turn.message: turn for turn in earlier})
    prompt = asking.prompt("exact")
    spliced = prompt.followed_by(_after(chat, prompt, whole, turn))
    return Written(spliced, MessageSpan(len(prompt.text), len(spliced.text), index), {})


def find_reply(chat: Chat, index: int, later: Written) -> MessageSpan | None:
    """The reply in a later text, if that has it and its prompt unchanged. This takes no trace."""
    messages, text, turn = chat.conversation.messages, later.prompt.text, later.earlier.get(index)
    if not (index and turn and (stopped := through_stop(later.prompt, turn, stop_tokens(chat.format)))):
        return None
    if wants_reasoning_apart(later.prompt, turn) or _stop_inside(later.prompt, stopped, stop_tokens(chat.format)):
        return None
    if not chat.with_messages(messages[: index + 1], False).unchecked_prompt().text.startswith(text[: stopped.end]):
        return None
    asked = chat.with_messages(messages[:index], True).unchecked_prompt().text
    if text.startswith(asked) and _follows(chat, later.prompt, len(asked), stopped):
        return stopped._replace(start=len(asked))
    return None


def _whole(chat: Chat, asking: Chat) -> Prompt:
    try:
        return chat.prompt("exact")
    except ContentLost:
        if not asking.conversation.messages:
            raise
    # Some templates write the system prompt only where the user speaks last, which is all that the model ever sees.
    asking.prompt("exact")
    whole = chat.unchecked_prompt("exact")
    *before, reply = whole.conversation.messages
    alone = whole.conversation._replace(messages=[*(said(USER, "") for _ in before), reply], tools=None, documents=None)
    forms = chat.format.forms_for(chat.conversation, chat.options)
    check_nothing_lost(whole._replace(conversation=alone), forms, chat.format.literal_text)
    return whole


def _turns(chat: Chat, whole: Prompt, index: int) -> list[MessageSpan]:
    """One for each reply, and last that of this one."""
    turns: list[MessageSpan] = []
    for turn in whole.assistant_turns():
        if turns and turns[-1].message == turn.message:
            turn = turn._replace(start=turns.pop().start)
        turns.append(turn)
    if not turns or turns[-1].message != index:
        name = chat.conversation.describe(index)
        raise TurnsNotLocated(f"the chat template gives {name} no turn of its own", "Join it to the reply before it.")
    if not _is_only_a_reply(whole, turns[-1].start, turns[-1]):
        name = chat.conversation.describe(index)
        raise TurnsNotLocated(f"{name} has other text in its middle", "Give each tool's result a message of its own.")
    return turns


def _stop_inside(prompt: Prompt, turn: MessageSpan, stops: tuple[str, ...]) -> str | None:
    for stop in stops:
        at = prompt.text.find(stop, turn.start, turn.end - 1)
        if at >= 0 and prompt.own_text_after(at).startswith(stop):  # one in the message itself is text
            return stop
    return None


def _follows(chat: Chat, prompt: Prompt, start: int, turn: MessageSpan) -> bool:
    """Whether the model can write the rest of the turn as it stands, after a prompt that ends at `start`."""
    markers = reasoning_markers(chat.format)
    if markers and prompt.own_text_before(start).rstrip().endswith(markers.opener):
        rest = prompt.text[start : turn.end].lstrip()
        if markers.closer not in rest or rest.startswith(markers.opener):
            return False
    if markers and _is_emptied(chat, prompt.text[start : turn.end], turn.message, markers):
        return False
    return _is_only_a_reply(prompt, start, turn)


def _is_emptied(chat: Chat, reply: str, index: int, markers: ReasoningMarkers) -> bool:
    """Whether the format has the model write empty reasoning, in place of that of the message."""
    before, closer, _ = reply.partition(markers.closer)
    return bool(closer) and before.strip() == markers.opener and bool(reasoning_of(chat.conversation.messages[index]))


def _is_only_a_reply(prompt: Prompt, start: int, turn: MessageSpan) -> bool:
    """Whether the text from `start` to the end of the turn has no data but the reply's."""
    for first, end, source in reversed(prompt.runs):
        if end <= start:
            break
        is_other = source.message != turn.message or source.part == RESULT
        if first < min(end, turn.end) and source.part != TEMPLATE and is_other:
            return False
    return start < turn.end


def _after(chat: Chat, prompt: Prompt, whole: Prompt, turn: MessageSpan) -> Prompt:
    """The reply as it follows a prompt that the format does not write before a finished reply."""
    name, markers = chat.conversation.describe(turn.message), reasoning_markers(chat.format)
    header, before = prompt.own_text_before(len(prompt.text)), whole.own_text_before(turn.start)
    gap_start = turn.start - len(before)
    written = whole.text[gap_start:]
    reply = whole.cut(max(turn.start, gap_start + shared(written, header)))
    unwritten = header[shared(header, written) :]
    for marker in markers[:2] if markers else ():
        unwritten = unwritten.replace(marker, "")
    if unwritten.strip() and not header.rstrip().endswith(tuple(chat.format.turn_tokens)):
        raise MessageError(
            f"The model cannot write {name}: the generation prompt ends in {unwritten[-60:]!r}, which the chat "
            f"template does not write before that reply. {_ONLY_CONTEXT}"
        )
    if markers and header.rstrip().endswith(markers.opener):
        return _after_opened_reasoning(chat, header, reply, turn.message, markers)
    if markers and header.rstrip().endswith(markers.closer):
        thought, answer = _split(reply, markers)
        if thought.text.strip():
            raise MessageError(
                f"The model cannot write {name}: it has reasoning, and the generation prompt has closed the reasoning "
                "already. Switch that on with the template's variable, such as enable_thinking=True, or remove it."
            )
        return answer
    if markers and _is_emptied(chat, reply.text, turn.message, markers):
        at, thought_text = reply.text.index(markers.closer), reasoning_of(chat.conversation.messages[turn.message])
        return reply.cut(0, at).followed_by(reply.cut(at).preceded_by(thought_text, Provenance(turn.message, FIELD)))
    return reply


def _after_opened_reasoning(chat: Chat, header: str, reply: Prompt, index: int, markers: ReasoningMarkers) -> Prompt:
    """The model has to close the reasoning, also where the format leaves that out."""
    thought, answer = _split(reply, markers)
    if thought.text.strip():
        return _without(reply, markers.opener)
    space = header[len(header.rstrip()) :]
    closing = markers.closing or space + markers.closer + space * 2
    reasoning = reasoning_of(chat.conversation.messages[index])
    return answer.preceded_by(closing).preceded_by(reasoning, Provenance(index, FIELD))


def _split(reply: Prompt, markers: ReasoningMarkers) -> tuple[Prompt, Prompt]:
    """The reasoning and the rest, without the markers."""
    if (end := reply.text.find(markers.closer)) < 0:
        return reply.cut(0, 0), _without(reply, markers.opener)
    return _without(reply.cut(0, end), markers.opener), _without(reply.cut(end), markers.closer)


def _without(piece: Prompt, marker: str) -> Prompt:
    """Without the marker at its start, and the white space around that."""
    start = len(leading_space(piece.text))
    if not piece.text.startswith(marker, start):
        return piece
    start += len(marker)
    return piece.cut(start + len(leading_space(piece.text, start)))
