"""What a template writes before and after an assistant's turn, learned from probes and remembered."""

import re
from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import NamedTuple

from autotok.chat.landmarks import MARKER, find_end, first_marker, leading_space, shared, starts_with
from autotok.chat.passages import ASSISTANT, SYSTEM, TOOL, USER
from autotok.chat.probes import ANSWER, CALL, EMPTY, QUESTION, REASONED, RESULT, THINKS_IN_CONTENT, Message, Prober, said
from autotok.chat.renderer import Renderer
from autotok.memo import lazy

# Beside roles, what can come before or after a turn.
START, LATER_USER, END, PROMPT = "<start>", "<user, after a tool call>", "<end>", "<generation prompt>"

_HISTORIES: dict[str, list[list[Message]]] = {
    USER: [[QUESTION], [said(SYSTEM), QUESTION]],
    TOOL: [[QUESTION, CALL, RESULT]],
    ASSISTANT: [[QUESTION, ANSWER]],
    SYSTEM: [[QUESTION, ANSWER, said(SYSTEM)], [said(SYSTEM)]],
    LATER_USER: [[QUESTION, CALL, RESULT, ANSWER, QUESTION]],
}
_NAMES_THE_SPEAKER = re.compile(r"assistant|model|bot(?![a-z])|response:|answer:|/INST", re.IGNORECASE)
_REASONING_SWITCHES = ("enable_thinking", "thinking")
_REMEMBERED = 64


class Opening(NamedTuple):
    """The text from the end of some message's data to where the assistant starts to write."""

    landmark: str  # it is there before every kind of reply
    rests: tuple[str, ...]  # how the prompt may go on, as with an opened <think>
    switched: tuple[str, ...]  # how it goes on with reasoning switched on or off
    lead_in: str  # what the assistant then writes before a plain answer
    prompt: str  # what add_generation_prompt adds


class Closing(NamedTuple):
    """The text from the end of the assistant's data to the next message's."""

    own: str  # through the end-of-turn marker; empty if the template has none
    rest: str


class Framing:
    def __init__(self, renderer: Renderer) -> None:
        self.prober = Prober(renderer)
        switches = [name for name in _REASONING_SWITCHES if name in renderer.compiled.names]
        self._switched = [Prober(renderer, **dict.fromkeys(switches, on)) for on in (True, False) if switches]
        self._eos = str(renderer.variables.get("eos_token") or "")
        self.opening: Callable[[str], Opening | None] = cache(self._opening)
        self.closing: Callable[[bool, str], Closing | None] = cache(self._closing)
        self._after: Callable[[bool, str], str | None] = cache(self._gap_after)

    def _opening(self, previous: str) -> Opening | None:
        if previous == START:
            rendered = self.prober.render([ANSWER])
            before = rendered and rendered[0].text[: rendered[1][-1].start]
            return None if before is None else Opening(before.rstrip(), (), (), "", "")
        return next(filter(None, (self._opening_after(history, previous) for history in _HISTORIES[previous])), None)

    def _opening_after(self, history: list[Message], previous: str) -> Opening | None:
        def gaps(*endings: list[Message]) -> list[str]:
            found = (self.prober.gap([*history, *ending], len(history) - 1) for ending in endings)
            return [gap for gap in found if gap is not None]

        if not (plain := gaps([ANSWER], [ANSWER, QUESTION])):
            return None
        prompted, bare = (self.prober.gap(history, len(history) - 1, prompt) or "" for prompt in (True, False))
        has_prompt = prompted != bare or (previous == USER and _NAMES_THE_SPEAKER.search(prompted))
        usual = None if previous == USER else self.opening(USER)
        prompts = [prompted]
        for gap in plain:
            # If a plain answer cannot have followed the prompt, or there is none, the text before it stands in.
            if not starts_with(prompted, gap) and not (has_prompt and starts_with(gap, prompted)):
                prompts.append(gap.removesuffix(usual.lead_in if usual else ""))

        def covered(gap: str) -> str:
            return gap[: max(shared(gap, prompt) for prompt in prompts)]

        def past_landmark(texts: Iterable[str | None]) -> tuple[str, ...]:
            return tuple(text[shared(text, landmark) :] for text in texts if text and starts_with(text, landmark))

        heads = list(map(covered, [*plain, *gaps([REASONED], [THINKS_IN_CONTENT], [CALL, RESULT])]))
        if empty := gaps([EMPTY, QUESTION]):  # it counts unless the template skips it
            heads += [covered(empty[0])] * (empty != gaps([QUESTION]))
        landmark = reduce(lambda one, other: one[: shared(one, other)], heads).rstrip()
        switched = past_landmark(prober.gap(history, len(history) - 1, True) for prober in self._switched)
        lead_in, prompt = plain[0][len(heads[0]) :], prompted[shared(prompted, bare) :]
        return Opening(landmark, past_landmark(prompts), switched, lead_in, prompt)

    def _gap_after(self, has_calls: bool, following: str) -> str | None:
        reply = CALL if has_calls else ANSWER
        more = [] if following in (END, PROMPT) else [RESULT if following == TOOL else said(following)]
        for history in _HISTORIES[USER]:
            if (gap := self.prober.gap([*history, reply, *more], len(history), following == PROMPT)) is not None:
                return gap
        return None

    def _closing(self, has_calls: bool, following: str) -> Closing | None:
        gap, at_end = self._after(has_calls, following), self._after(has_calls, END)
        if gap is None:
            return None
        at_end = gap if at_end is None else at_end
        usual = self._after(has_calls, TOOL if has_calls else USER)
        usual = at_end if usual is None else usual
        # What follows the reply both at the end and in the middle of a conversation is its own.
        own = self._before_next_header(at_end[: shared(at_end, usual)])
        if self._eos and self._eos in own:
            own = own[: own.find(self._eos) + len(self._eos)]
        closed = gap[: shared(gap, own)].rstrip()
        rest = gap[len(closed) :]
        marker = self._eos if self._eos and rest.lstrip().startswith(self._eos) else first_marker(rest)
        if marker and not any(closer in closed for closer in self._closers):
            varies = following == END and (not closed or first_marker(usual[len(own) :]) in self._closers)
            if marker in self._closers or varies or (self._ends_at_next_header and following in (USER, TOOL, SYSTEM)):
                closed += leading_space(rest) + marker
        return Closing(closed, gap[len(closed) :])

    @lazy
    def _closers(self) -> set[str]:
        """Markers that are known to end a turn: the one after a user's message, and eos."""
        at_end, answered = (self.prober.gap(messages, 0) or "" for messages in ([QUESTION], [QUESTION, ANSWER]))
        return {closer for closer in (first_marker(at_end[: shared(at_end, answered)]), self._eos) if closer}

    def _before_next_header(self, text: str) -> str:
        """Some templates open another turn at the end even when they are not asked to."""
        return next((text[: found.start()] for found in MARKER.finditer(text) if found[0] == self._opener), text)

    @lazy
    def _opener(self) -> str | None:
        """The marker that every speaker's header starts with, if there is one."""
        before_answer = MARKER.findall(self.prober.gap([QUESTION, ANSWER], 0) or "")
        before_question = MARKER.findall(self._after(False, USER) or "")
        rendered = self.prober.render([QUESTION])
        first = MARKER.findall(rendered[0].text if rendered else "")[:2]  # the very first may be bos
        return next((m for m in first if m in before_answer and m in before_question and m not in self._closers), None)

    @lazy
    def _ends_at_next_header(self) -> bool:
        """Whether the format has no end of turn, so that the model stops by writing the next speaker's marker."""
        at_end, before_user = self._after(False, END), self._after(False, USER)
        return at_end is not None and not at_end.strip() and first_marker(before_user or "") not in self._closers


_FRAMINGS: dict[tuple[str, str, bool, bool], Framing] = {}


def framing_of(renderer: Renderer) -> Framing:
    template = renderer.template if isinstance(renderer.template, str) else repr(renderer.template)
    # A variable that the template never names cannot change it, and may differ in every call.
    used = {name: value for name, value in renderer.variables.items() if name in renderer.compiled.names}
    key = (template, repr((used, renderer.variables.get("eos_token"))), bool(renderer.tools), bool(renderer.documents))
    if (framing := _FRAMINGS.get(key)) is None:
        if len(_FRAMINGS) >= _REMEMBERED:
            _FRAMINGS.clear()
        framing = _FRAMINGS[key] = Framing(renderer)
    return framing
