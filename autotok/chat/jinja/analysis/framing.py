"""What a template writes before and after an assistant's turn, learned from probes and remembered."""

import re
from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import NamedTuple

from autotok.chat.conversation import ASSISTANT, SYSTEM, TOOL, USER, Message, role_of
from autotok.chat.jinja.analysis.passages import Passage, find_passages
from autotok.chat.markers import MARKER, find_end, first_marker, leading_space, shared, starts_with
from autotok.chat.probes import (
    ANSWER,
    ANSWERED,
    ASKED,
    CALLED,
    INSTRUCTED,
    INSTRUCTION,
    REASONED,
    THOUGHT,
    Prober,
    result,
    said,
)
from autotok.errors import AutotokError
from autotok.memo import lazy

# Beside roles, what can come before or after a turn.
START, LATER_USER, END, PROMPT = "<start>", "<user, after a tool call>", "<end>", "<generation prompt>"

_RESULT, _EMPTY = result(), said(ASSISTANT, "")
_THINKS_IN_CONTENT = said(ASSISTANT, f"<think>\n{THOUGHT}\n</think>\n\n{ANSWER}")
_HISTORIES: dict[str, list[list[Message]]] = {
    USER: [[ASKED], [INSTRUCTED, ASKED]],
    TOOL: [[ASKED, CALLED, _RESULT]],
    ASSISTANT: [[ASKED, ANSWERED]],
    SYSTEM: [[ASKED, ANSWERED, INSTRUCTED], [INSTRUCTED]],
    LATER_USER: [[ASKED, CALLED, _RESULT, ANSWERED, ASKED]],
}
_NAMES_THE_SPEAKER = re.compile(r"assistant|model|bot(?![a-z])|response:|answer:|/INST", re.IGNORECASE)
_PROSE = re.compile(r"\w \w")


class Opening(NamedTuple):
    """The text from the end of some message's data to where the assistant starts to write."""

    anchor: str  # it is there before every kind of reply
    rests: tuple[str, ...]  # how the prompt may go on, as with an opened <think>
    switched: tuple[str, ...]  # how it goes on with reasoning switched on or off
    lead_in: str  # what the assistant then writes before a plain answer
    prompt: str  # what add_generation_prompt adds


class Closing(NamedTuple):
    """The text from the end of the assistant's data to the next message's."""

    own: str  # through the end-of-turn marker; empty if the template has none
    rest: str


class Framing:
    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self._switched = [prober.with_reasoning(on) for on in (True, False) if prober.format.reasoning_switches]
        self._eos = str({**prober.format.vocabulary.special_tokens, **prober.options.variables}.get("eos_token") or "")
        self.opening: Callable[[str], Opening | None] = cache(self._opening)
        self.closing: Callable[[bool, str], Closing | None] = cache(self._closing)
        self._after: Callable[[bool, str], str | None] = cache(self._gap_after)

    def gap(
        self, messages: list[Message], after: int, prompt: bool = False, prober: Prober | None = None
    ) -> str | None:
        """The template's text from the data of message `after` to the next data, or to the end. -1 is the start."""
        if not (rendered := self._traced(messages, prompt, prober)):
            return None
        text, passages = rendered[0], [passage for passage in rendered[1] if passage.message >= 0]
        if after < 0:
            return text[: passages[0].start]
        for passage, following in zip(passages, [*passages[1:], None], strict=True):
            if passage.message == after and (following.message > after if following else after == len(messages) - 1):
                return text[passage.end : following.start if following else None]
        return None

    def _traced(
        self, messages: list[Message], prompt: bool = False, prober: Prober | None = None
    ) -> tuple[str, list[Passage]] | None:
        """None if the template refuses the messages, or writes none of them."""
        try:
            rendered = (prober or self.prober).render(messages, prompt, spans=True)
            passages = find_passages(rendered, list(map(role_of, messages)))
        except AutotokError:
            return None
        return (rendered.text, passages) if any(p.message >= 0 and p.start < p.end for p in passages) else None

    def _opening(self, previous: str) -> Opening | None:
        if previous != USER and self.opening(USER) is None:
            return None
        if previous == START:
            rendered = self._traced([ANSWERED])
            before = rendered and rendered[0][: rendered[1][-1].start]
            return None if before is None else Opening(before.rstrip(), (), (), "", "")
        return next(filter(None, (self._opening_after(history, previous) for history in _HISTORIES[previous])), None)

    def _opening_after(self, history: list[Message], previous: str) -> Opening | None:
        def gaps(*endings: list[Message]) -> list[str]:
            found = (self.gap([*history, *ending], len(history) - 1) for ending in endings)
            return [gap for gap in found if gap is not None]

        if not (plain := gaps([ANSWERED], [ANSWERED, ASKED])):
            return None
        prompted, bare = (self.gap(history, len(history) - 1, prompt) or "" for prompt in (True, False))
        has_prompt = prompted != bare or (previous == USER and _NAMES_THE_SPEAKER.search(prompted))
        if has_prompt and previous == USER and not _have_in_common(prompted, plain[0]):
            return None  # a classifier's template, which quotes the conversation inside its own question
        usual = None if previous == USER else self.opening(USER)
        prompts = [prompted]
        for gap in plain:
            # If a plain answer cannot have followed the prompt, or there is none, the text before it stands in.
            if not starts_with(prompted, gap) and not (has_prompt and starts_with(gap, prompted)):
                prompts.append(gap.removesuffix(usual.lead_in if usual else ""))

        def covered(gap: str) -> str:
            return gap[: max(shared(gap, prompt) for prompt in prompts)]

        def past_anchor(texts: Iterable[str | None]) -> tuple[str, ...]:
            return tuple(text[shared(text, anchor) :] for text in texts if text and starts_with(text, anchor))

        heads = list(map(covered, [*plain, *gaps([REASONED], [_THINKS_IN_CONTENT], [CALLED, _RESULT])]))
        if (empty := gaps([_EMPTY, ASKED])) and empty != gaps([ASKED]):  # it counts unless the template skips it
            heads.append(covered(empty[0]))
        anchor = reduce(lambda one, other: one[: shared(one, other)], heads).rstrip()
        switched = past_anchor(self.gap(history, len(history) - 1, True, prober) for prober in self._switched)
        lead_in, prompt = plain[0][len(heads[0]) :], prompted[shared(prompted, bare) :]
        return Opening(anchor, past_anchor(prompts), switched, lead_in, prompt)

    @lazy
    def before_call(self) -> str:
        """What the assistant writes between the prompt and the data of a tool call."""
        opening, gap = self.opening(USER), self.gap([ASKED, CALLED, _RESULT], 0) or ""
        return gap[shared(gap, opening.anchor) :] if opening and starts_with(gap, opening.anchor) else ""

    def _gap_after(self, has_calls: bool, following: str) -> str | None:
        reply = CALLED if has_calls else ANSWERED
        more = [] if following in (END, PROMPT) else [_RESULT if following == TOOL else said(following, INSTRUCTION)]
        for history in _HISTORIES[USER]:
            if (gap := self.gap([*history, reply, *more], len(history), following == PROMPT)) is not None:
                return gap
        return None

    def _closing(self, has_calls: bool, following: str) -> Closing | None:
        gap, at_end = self._after(has_calls, following), self._after(has_calls, END)
        if gap is None:
            return None
        last = self.closing(has_calls, END) if following == PROMPT else None
        if last and last.own and gap.startswith(last.own):
            return Closing(last.own, gap[len(last.own) :])
        if at_end is None:  # the template drops a final reply, so only a marker shows where a turn ends
            at_end = leading_space(gap) + marker if (marker := first_marker(gap)) else ""
        usual = self._after(has_calls, TOOL if has_calls else USER)
        usual = at_end if usual is None else usual
        # What follows the reply both at the end and in the middle of a conversation is its own.
        own = self._before_next_header(at_end[: shared(at_end, usual)])
        head, closer, tail = own.partition(self._after_question or "\0")
        if _PROSE.search(MARKER.sub("", tail)):  # a note of the template's own, which follows every reply
            own = head + closer
        if self._eos and self._eos in own:
            own = own[: own.find(self._eos) + len(self._eos)]
        elif (markers := MARKER.findall(own)) and markers[-1] in self._closers:
            own = own[: own.rfind(markers[-1]) + len(markers[-1])]  # headers may start alike, as with "###"
        elif not (has_calls or markers) and own.strip() != at_end.strip():
            own = own.partition("\n")[0]
        closed = gap[: shared(gap, own)].rstrip()
        if not any(closer in closed for closer in self._closers):
            closed = self._through_closer(gap, closed, has_calls, following)
        return Closing(closed, gap[len(closed) :])

    def _through_closer(self, gap: str, closed: str, has_calls: bool, following: str) -> str:
        """For templates whose end of turn depends on what follows it. `closed` is the part that does not."""
        rest = gap[len(closed) :]
        marker = self._eos if self._eos and rest.lstrip().startswith(self._eos) else first_marker(rest)
        if marker in self._closers or (self._ends_at_next_header and following in (USER, TOOL)):
            return closed + leading_space(rest) + marker if marker else closed
        if has_calls and following != END:
            last = self.closing(True, END)
            if not closed and last and last.own and last.own in rest:  # the data ends elsewhere in a last message
                return rest[: rest.index(last.own) + len(last.own)]
            if following != ASSISTANT and (end := self.end_of_turn_in(rest)):
                return closed + rest[:end]  # such as after an id that is written only once a message follows
        if has_calls and following == END:  # all of it, but for what also follows a plain answer's turn
            plain = self.closing(False, END)
            return self._before_next_header(gap.removesuffix(plain.rest if plain else "")).rstrip()
        if marker and following == END and marker not in self._headers:
            usual = self._after(False, USER) or ""
            if not closed or first_marker(usual[shared(usual, closed) :]) in self._closers:
                return closed + leading_space(rest) + marker
        return closed

    def end_of_turn_in(self, text: str) -> int:
        """Where the first markers that are known to end a turn end, or 0 if a header comes first or there is none."""
        end = 0
        for found in MARKER.finditer(self._before_next_header(text)):
            if found[0] in self._closers and not (end and text[end : found.start()].strip()):
                end = found.end()
        return end

    @lazy
    def _closers(self) -> set[str]:
        """Markers that are known to end a turn."""
        at_end, before_question = (self._after(False, following) or "" for following in (END, USER))
        always = MARKER.findall(self._before_next_header(at_end[: shared(at_end, before_question)]))
        closers = {self._eos, self._after_question, *always[-1:]}
        if not at_end.strip() and len(MARKER.findall(before_question)) > 1:
            closers |= {first_marker(before_question)} - {self._opener}  # written only once the next turn comes
        return {closer for closer in closers if closer}

    @lazy
    def _after_question(self) -> str | None:
        """The marker that closes the user's turn as well as the assistant's."""
        at_end, answered = (self.gap(messages, 0) or "" for messages in ([ASKED], [ASKED, ANSWERED]))
        marker = first_marker(at_end[: shared(at_end, answered)])
        return marker if marker in MARKER.findall(self._after(False, USER) or "") else None

    def _before_next_header(self, text: str) -> str:
        """Some templates open another turn at the end even when they are not asked to."""
        return next((text[: found.start()] for found in MARKER.finditer(text) if found[0] in self._headers), text)

    @lazy
    def _headers(self) -> set[str | None]:
        """Markers that open a turn: the one that all speakers share, and the assistant's if it comes unasked."""
        unasked, before_answer = (self.gap(messages, 0) or "" for messages in ([ASKED], [ASKED, ANSWERED]))
        own = set(MARKER.findall(unasked)).intersection(MARKER.findall(before_answer))
        return {self._opener} | own - {self._eos, *MARKER.findall(self._after(False, USER) or "")}

    @lazy
    def _opener(self) -> str | None:
        """The marker that every speaker's header starts with, if there is one."""
        before_answer = MARKER.findall(self.gap([ASKED, ANSWERED], 0) or "")
        before_question = MARKER.findall(self._after(False, USER) or "")
        rendered = self._traced([ASKED])
        text = rendered[0].lstrip() if rendered else ""
        first = first_marker(text)
        common = set(before_answer).intersection(before_question) - {self._eos, self._after_question}
        return next((m for m in (first, first_marker(text.removeprefix(first or ""))) if m in common), None)  # past bos

    @lazy
    def _ends_at_next_header(self) -> bool:
        """Whether the format has no end of turn, so that the model stops by writing the next speaker's marker."""
        at_end, before_user = self._after(False, END), self._after(False, USER)
        is_open = at_end is not None and not self._before_next_header(at_end).strip()
        return is_open and first_marker(before_user or "") not in self._closers


def _have_in_common(prompt: str, header: str) -> bool:
    has_a_word = any(map(str.isalpha, prompt[: shared(prompt, header)]))
    return has_a_word or not header.strip() or find_end(header, prompt) is not None
