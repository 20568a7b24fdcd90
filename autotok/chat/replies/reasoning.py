"""Finds out how a chat template sets a model's reasoning apart from its answer."""

import re
from typing import NamedTuple

from autotok.chat.probes import ANSWER, ARGUMENTS, ASKED_AGAIN, THOUGHT, said
from autotok.chat.replies.patterns import MarkerPatterns
from autotok.chat.replies.samples import Reply, ReplyWriter

_MAX_PAIRS = 50


class Reasoning(NamedTuple):
    opener: str
    closer: str


def with_reasoning(writer: ReplyWriter) -> ReplyWriter:
    """Some templates write reasoning only beside a tool call, or only when a keyword asks for it."""
    for switches in writer.all_switches():
        for key in writer.prober.format.reasoning_fields:
            trial = writer._replace(reasoning_key=key, switches=switches)
            if any(THOUGHT in trial.turn(reply) for reply in (Reply(ANSWER, THOUGHT), Reply("", THOUGHT, [ARGUMENTS]))):
                return trial
    return writer


def around_thought(turn: str, head: str, markers: MarkerPatterns) -> Reasoning | None:
    """`head` is the text with which every turn and prompt begins, and may already hold the opener."""
    before, _, behind = turn.partition(THOUGHT)
    opener = before[len(head) :].strip()
    if not opener and (last := markers.within(head)[-1:]):
        opener = before[before.rindex(last[0]) :].strip()
    gap = re.split("[Zz]q", behind)[0].strip()
    closer = "".join(gap.partition(first[0])[:2]) if (first := markers.within(gap)) else gap
    return Reasoning(opener, closer) if opener and closer else None


def within_content(writer: ReplyWriter, prompts: list[str], markers: MarkerPatterns) -> Reasoning | None:
    """A template without a field for reasoning may still name its markers, or drop it from earlier answers."""
    seen = list(dict.fromkeys(markers.within("\n".join([*prompts, writer.source]))))
    tags = [tag.replace("/", "", 1) if tag[1:2] == "/" else tag for tag in seen]
    pairs = [(tag, f"{tag[0]}/{tag[1:]}") for tag in tags if "|" not in tag and _is_named_for_reasoning(tag)]
    if pairs:
        return Reasoning(*pairs[0])
    pairs = [(a, b) for a in seen for b in seen if a != b and _letters(a) == _letters(b)]
    for opener, closer in pairs[:_MAX_PAIRS]:
        earlier = said("assistant", f"{opener}{THOUGHT}{closer}{ANSWER}")
        text = writer.after_question(earlier, ASKED_AGAIN)
        if ANSWER in text and THOUGHT not in text:
            # A prompt that switches reasoning off shows the whole opener, before an empty thought.
            empty = re.search(f"{re.escape(opener)}.*?(?={re.escape(closer)})", "".join(prompts), re.DOTALL)
            return Reasoning(empty[0].strip() if empty else opener, closer)
    return None


def _letters(marker: str) -> str:
    return re.sub(r"\W", "", marker)


def _is_named_for_reasoning(tag: str) -> bool:
    return bool(re.fullmatch(r"(?i).(?:\w+:)?(?:think|thinking|thought|reasoning).", tag))
