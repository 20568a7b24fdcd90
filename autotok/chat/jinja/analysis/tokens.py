"""The markers with which a chat template opens and closes turns, and those at which the model stops."""

import re

from autotok.chat.conversation import TOOL, USER
from autotok.chat.jinja.analysis.framing import END, Framing
from autotok.chat.markers import COULD_BE_A_MARKER, OF_REASONING, Markers
from autotok.chat.probes import (
    ANSWER,
    ANSWERED,
    ASKED,
    CALLED,
    CALLED_TWICE,
    INSTRUCTED,
    INSTRUCTION,
    NAMES,
    QUESTION,
    REASONED,
    THOUGHT,
    result,
    said,
)

# A template may refuse a role, or write a token only in some mode, and the model knows that token all the same.
_NAMED_FOR_A_TURN = re.compile(
    r"\W+(?:system|developer|user|assistant|observation|eo[mt](?:_id)?)\W+|<\|tool\|>", re.IGNORECASE
)


def turn_endings(framing: Framing) -> list[list[str]]:
    """The markers after an answer and after tool calls, but none that a reply may also have in its middle."""
    markers = _markers(framing)
    closings = [framing.closing(*case) for case in ((False, USER), (False, END), (True, TOOL), (True, END))]
    endings = [found for closing in closings if closing and (found := markers.within(closing.own))]
    middle = "".join(_inside_a_reply(framing))
    by_last = {ending[-1]: ending for ending in reversed(endings) if ending[-1] not in middle}
    order = dict.fromkeys(ending[-1] for ending in endings)
    return [[marker for marker in by_last[last] if marker not in middle] for last in order if last in by_last]


def turn_tokens(plain: Framing, with_tools: Framing) -> frozenset[str]:
    """All that stands between the messages of a dialogue, but for the markers of reasoning; and around a result."""
    markers = _markers(plain)
    found = _between_messages(plain, markers) or _between_messages(with_tools, markers)
    closers = markers.within(plain.gap([ASKED, ANSWERED], 1) or "")
    for gap in _inside_a_reply(with_tools):  # a reply may be a row of messages, each closed before the next is opened
        inner = markers.within(gap)
        opener = next((marker for marker in inner if marker in found), None)
        if opener and (at := inner.index(opener)) and inner[at - 1] + opener in gap and opener not in closers:
            found.add(inner[at - 1])
    found.update(filter(_NAMED_FOR_A_TURN.fullmatch, plain.prober.format.vocabulary.added_tokens))
    if closing := with_tools.closing(True, TOOL):
        opening = _outside_prose(closing.rest, markers)
        is_in_a_turn = not found.isdisjoint(opening) or any(
            map(_NAMED_FOR_A_TURN.fullmatch, markers.within(closing.own))
        )
        if not is_in_a_turn:
            after = _outside_prose(with_tools.gap([ASKED, CALLED, result(), ANSWERED], 2) or "", markers)
            found.update(marker for marker in (*opening, *after) if any(map(str.isalpha, marker)))  # not a quote
    return frozenset(found)


def _between_messages(framing: Framing, markers: Markers) -> set[str]:
    gaps = [
        framing.gap([ASKED], -1),
        framing.gap([INSTRUCTED, ASKED], -1),
        framing.gap([said("developer", INSTRUCTION), ASKED], -1),
        framing.gap([INSTRUCTED, ASKED], 0),
        framing.gap([ASKED], 0, prompt=True),
        framing.gap([ASKED, ANSWERED], 0),
        framing.gap([ASKED, ANSWERED], 1),
        framing.gap([ASKED, ANSWERED, ASKED], 1),
        framing.gap([ASKED, ANSWERED, INSTRUCTED], 1),
    ]
    if not any(gaps):  # it writes no user's text, as for a model that only hears
        gaps = [framing.prober.text([ASKED], prompt=True)]
    return {marker for gap in gaps if gap for marker in _outside_prose(gap, markers)}


def _inside_a_reply(framing: Framing) -> list[str]:
    """The text between reasoning and the answer, and between two calls."""
    gaps = []
    for reply, first, second in ((REASONED, THOUGHT, ANSWER), (CALLED_TWICE, *NAMES)):
        turn = framing.prober.text([ASKED, reply]).rpartition(QUESTION)[2]
        gaps.append(turn.partition(first)[2].rpartition(second)[0])
    return gaps


def _markers(framing: Framing) -> Markers:
    """With the special tokens, and the added ones that the template spells out."""
    vocabulary, spelled = framing.prober.format.vocabulary, framing.prober.format.literal_text
    special = [token for token in vocabulary.special_tokens.values() if isinstance(token, str)]
    return Markers([*special, *(t for t in vocabulary.added_tokens if t in spelled and COULD_BE_A_MARKER.match(t))])


def _outside_prose(gap: str, markers: Markers) -> list[str]:
    """A template's own instructions may quote markers, such as those of a call. They stand among words, or in pairs."""
    found, quoted = [], ""
    pieces = markers.split(gap)
    for before, marker, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        is_in_prose = before.endswith((" ", "`", "'", '"')) and len(before.split()) > 3
        if is_in_prose or marker.replace("/", "") == quoted:
            quoted = marker
        elif not OF_REASONING.search(marker + after.partition("\n")[0][: len("reasoning")]):
            found.append(marker)
        elif not any(found_marker in gap.rpartition(marker)[2] for found_marker in found):
            break  # the rest is the start of the reply
    return found
