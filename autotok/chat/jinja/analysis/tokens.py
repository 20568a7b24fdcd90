"""The markers with which a chat template opens and closes turns, and those at which the model stops."""

import re

from autotok.chat.conversation import ASSISTANT, SYSTEM, TOOL, USER
from autotok.chat.jinja.analysis.framing import END, Framing
from autotok.chat.markers import OF_REASONING, Markers
from autotok.chat.probes import ANSWER, ANSWERED, ASKED, CALLED, INSTRUCTION, NAMES, THOUGHT, call, result, said

_ROLE = re.compile(r"\W+(?:system|developer|user|assistant|tool|observation)\W+", re.IGNORECASE)


def turn_endings(framing: Framing) -> list[list[str]]:
    """The markers after an answer and after tool calls, but none that a reply may also have in its middle."""
    markers = _markers(framing)
    closings = [framing.closing(*case) for case in ((False, USER), (False, END), (True, TOOL), (True, END))]
    endings = [found for closing in closings if closing and (found := markers.within(closing.own))]
    reasoned = said(ASSISTANT, ANSWER, reasoning_content=THOUGHT)
    two_calls = said(ASSISTANT, "", tool_calls=[call(0), call(1)])
    middle = ""
    for reply, first, second in ((reasoned, THOUGHT, ANSWER), (two_calls, *NAMES)):
        after_question = framing.prober.text([ASKED, reply]).rpartition(ASKED["content"])[2]
        middle += after_question.partition(first)[2].rpartition(second)[0]
    by_last = {ending[-1]: ending for ending in reversed(endings) if ending[-1] not in middle}
    order = dict.fromkeys(ending[-1] for ending in endings)
    return [[marker for marker in by_last[last] if marker not in middle] for last in order if last in by_last]


def turn_tokens(framing: Framing) -> frozenset[str]:
    """All that stands between the messages of a dialogue, but for the markers of reasoning; and around a result."""
    markers, vocabulary = _markers(framing), framing.prober.format.vocabulary
    instructed = said(SYSTEM, INSTRUCTION)
    gaps = [
        framing.gap([ASKED, ANSWERED], 0),
        framing.gap([ASKED], 0, prompt=True),
        framing.gap([ASKED, ANSWERED], 1),
        framing.gap([ASKED, ANSWERED, ASKED], 1),
        framing.gap([ASKED, ANSWERED, instructed], 1),
        framing.gap([instructed, ASKED], 0),
        *(
            framing.gap([first, *rest], -1)
            for first, *rest in ([ASKED], [instructed, ASKED], [said("developer", INSTRUCTION), ASKED])
        ),
    ]
    found = {marker for gap in gaps if gap for marker in _outside_prose(gap, markers)}
    if closing := framing.closing(True, TOOL):
        around_result = [closing.rest, framing.gap([ASKED, CALLED, result(), ANSWERED], 2) or ""]
        tokens = [_outside_prose(gap, markers) for gap in around_result]
        if found.isdisjoint(tokens[0]):  # or else the result lies inside a turn like any other
            found.update(*tokens)
    # A template may refuse a role, or build its marker, for which the model has a token all the same.
    return frozenset(found).union(filter(_ROLE.fullmatch, vocabulary.added_tokens))


def _markers(framing: Framing) -> Markers:
    return Markers.of(framing.prober.format)


def _outside_prose(gap: str, markers: Markers) -> list[str]:
    """A template's own instructions may quote markers, such as those of a call. They stand among words, or in pairs."""
    found = []
    pieces = markers.split(gap)
    for before, marker, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        if OF_REASONING.search(marker + after.partition("\n")[0][:12]) and ANSWER not in after:
            if len(before.split()) < 3:
                break  # the rest is the start of the reply
        elif not (before.endswith(" ") and len(before.split()) > 3):
            found.append(marker)
    return found
