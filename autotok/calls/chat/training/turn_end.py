"""Where a sampled reply meets the format's text: what the model wrote of its end of turn, and what is still missing."""

from contextlib import suppress
from typing import NamedTuple

from autotok.calls.chat.requests import Chat
from autotok.calls.chat.training.endings import stop_tokens, through_stop
from autotok.calls.chat.training.reasoning import ReasoningMarkers, reasoning_markers
from autotok.chat.conversation import calls_of
from autotok.chat.errors import TurnsNotLocated
from autotok.chat.markers import UNIT, first_marker
from autotok.chat.probes import ANSWERED, ASKED, ASKED_AGAIN, CALLED, CALLED_TWICE, result
from autotok.chat.prompt import Prompt
from autotok.errors import ChatTemplateError, InputError

_RENDER_AGAIN = "Render the whole conversation with apply_chat_template"


class Sampled(NamedTuple):
    """The text of a rollout's ids."""

    end_of_prompt: str
    completion: str


class TurnEnd(NamedTuple):
    """The markers that end the stand-in's turn are `text[start:end]`."""

    start: int
    end: int
    last: str  # the last of them, if there is one
    opens: bool  # it starts the next speaker's text, as in formats that have no end of turn


def find_turn_end(chat: Chat, prompt: Prompt, index: int) -> TurnEnd:
    turn = next((turn for turn in prompt.assistant_turns() if turn.message == index), None)
    if turn is None:
        raise TurnsNotLocated("the chat template leaves out a reply once a message follows it", f"{_RENDER_AGAIN}.")
    stops = stop_tokens(chat.format)
    end = (through_stop(prompt, turn, stops) or turn).end
    ending = prompt.own_text_before(end)
    end, ending = end - len(ending) + len(ending.rstrip()), ending.rstrip()
    last = max(filter(ending.endswith, (*stops, *chat.format.turn_tokens)), key=len, default="")
    if calls_of(prompt.conversation.messages[index]):  # the rest is the syntax of a call, which is the model's to write
        ending = last
    if any(start < end and source.message > index for start, _, source in prompt.runs):
        raise TurnsNotLocated("the chat template writes the new messages before the reply", f"{_RENDER_AGAIN}.")
    following = first_marker(prompt.own_text_after(end))
    is_eos = last == chat.format.vocabulary.special_tokens.get("eos_token")
    opens = bool(last) and not is_eos and following not in chat.format.turn_tokens and not _closes_a_chat(chat, last)
    return TurnEnd(end - len(ending), end, last, opens)


def resume_after_reply(chat: Chat, sampled: Sampled, prompt: Prompt, turn_end: TurnEnd) -> tuple[str, int]:
    """Any further marker that closes the reply, and the place from which the format's text goes on."""
    completion = sampled.completion
    found = [(completion.find(stop), -len(stop), stop) for stop in stop_tokens(chat.format) if stop in completion]
    if found:
        at, _, stop = min(found)
        return "", _after_stop(chat, prompt, turn_end, stop, completion[at + len(stop) :])
    if (markers := reasoning_markers(chat.format)) and _leaves_open(markers, sampled):
        return markers.closer, turn_end.end - len(turn_end.last)
    # It may have the first markers of the ending, or a stop string that reaches into the next speaker's header.
    own = prompt.own_text_after(turn_end.start)
    for length in reversed([unit.end() for unit in UNIT.finditer(own)]):
        if completion.rstrip().endswith(written := own[:length].lstrip()) and any(map(str.isalpha, written)):
            space = completion[len(completion.rstrip()) :]
            if own.startswith(space, length):
                length += len(space)
            return "", turn_end.start + length
    return "" if turn_end.last else _end_of_calls(chat, prompt, turn_end), turn_end.start


def _end_of_calls(chat: Chat, prompt: Prompt, turn_end: TurnEnd) -> str:
    """Some templates end the turn after two calls, and forget to after one."""
    if any(source.call and end <= turn_end.start for _, end, source in prompt.runs):
        with suppress(ChatTemplateError):
            probe = chat.prober.render([ASKED, CALLED_TWICE, result(0), result(1)], spans=True)
            return find_turn_end(chat, probe, 1).last
    return ""


def _after_stop(chat: Chat, prompt: Prompt, turn_end: TurnEnd, stop: str, further: str) -> int:
    if (at := prompt.text.find(stop, turn_end.start, turn_end.end)) >= 0:
        start = at + len(stop)
    elif _opens_a_turn(chat, stop) or (turn_end.opens and stop in chat.format.stop_tokens):
        raise InputError(
            f"The completion ends in {stop!r}, and the chat template has {turn_end.last!r} before the new messages. "
            "Answer a tool call with its result and any other reply as the user, or take that token off the completion."
        )
    else:  # one end of turn stands for another
        start = turn_end.end - len(turn_end.last) if turn_end.opens else turn_end.end
    if not prompt.own_text_after(start).startswith(further):
        raise InputError(
            f"The completion goes on after the stop token {stop!r}, with {further[:40]!r}. "
            "Cut it after that token, which also removes padding."
        )
    return start + len(further)


def _leaves_open(markers: ReasoningMarkers, sampled: Sampled) -> bool:
    is_opened = sampled.end_of_prompt.rstrip().endswith(markers.opener)
    is_opened = is_opened or sampled.completion.lstrip().startswith(markers.opener)
    return is_opened and markers.closer not in sampled.completion


def _closes_a_chat(chat: Chat, token: str) -> bool:
    """Whether it is written after a last answer, when no one else is to speak."""
    text = chat.prober.text([ASKED, ANSWERED])
    return token in text.rpartition(ANSWERED["content"])[2]


def _opens_a_turn(chat: Chat, token: str) -> bool:
    for ending in ([ANSWERED, ASKED_AGAIN], [CALLED, result()]) if token in chat.format.stop_tokens else ():
        with suppress(ChatTemplateError):
            turn_end = find_turn_end(chat, chat.prober.render([ASKED, *ending], spans=True), 1)
            if turn_end.last == token:
                return turn_end.opens
    return False
