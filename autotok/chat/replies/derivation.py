"""Derives a response template from a chat template, and keeps it only if it reads back what that template writes."""

import copy
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import regex

from autotok.chat.replies.calls import CallSyntax, call_syntaxes
from autotok.chat.replies.errors import NoResponseTemplate
from autotok.chat.replies.layout import Layout
from autotok.chat.replies.markers import IDS, NAMES, Markers
from autotok.chat.replies.parser import ResponseParser
from autotok.chat.replies.probes import (
    ANSWER,
    AWKWARD,
    FOLLOW_UP,
    QUESTION,
    RESULT,
    SIMPLE,
    THOUGHT,
    TOOLS,
    Message,
    Prober,
    Reply,
    after,
)
from autotok.chat.replies.reasoning import with_reasoning
from autotok.chat.replies.stops import turn_ends
from autotok.chat.sandbox.template import compile_template
from autotok.errors import AutotokError

_PROSE = f'{ANSWER}: "a" < b, f(x=1), g(y)\n\n  [{{"name": "é"}}, {{"to": 2}}] all\nof it.'
_LIKE_CALLS = (f'{{"{ANSWER}": 1}}', f'[{{"{ANSWER}": 1}}]', f'{ANSWER}\n{{"a": 1}}', f"{ANSWER}(a=1)")  # answers
_MUSING = f"{THOUGHT}, so:\n\n- f(x) < 2"


def derive_response_template(
    chat_template: Any, variables: Mapping[str, Any] | None = None, stops: Sequence[str] = ()
) -> dict[str, Any]:
    """The response template that reads the replies of this chat template, or else a `ChatTemplateError`.

    `variables` has the special tokens, such as `eos_token`. `stops` are further tokens at which generation ends.
    """
    derived = _derive(json.dumps([chat_template, variables or {}, list(stops)]))
    if isinstance(derived, str):
        raise NoResponseTemplate(
            f"This tokenizer has no response template, and none can be derived from its chat template: {derived}. "
            "Set `tokenizer.response_template`."
        )
    return copy.deepcopy(derived)


@lru_cache(maxsize=64)
def _derive(arguments: str) -> dict[str, Any] | str:
    """The template, or the reason why there is none."""
    template, variables, stops = json.loads(arguments)
    if isinstance(template, str):
        compile_template(template)  # its own error says more than ours
    stops = tuple(filter(None, [variables.get("eos_token"), *stops, *turn_ends(template, variables)]))
    markers = Markers(stops)
    ways = [Prober(template, variables, parts, tools) for tools in (True, False) for parts in (False, True)]
    if not (plain := next((way for way in ways if _writes_text(way)), None)):
        return "it does not write a question and its answer"
    ways = [plain._replace(arguments_as_text=text, no_content=no) for text in (False, True) for no in ("", None)]
    turns = [way.turn(Reply(calls=[SIMPLE])) for way in ways]
    syntaxes: list[CallSyntax | None] = [None]
    if calling := [way for way, turn in zip(ways, turns, strict=True) if "zq" in turn]:
        syntaxes = list(call_syntaxes(calling, markers))
    elif not any(turns) and NAMES[0] in plain.render([], prompt=True):
        return "it refuses the tool calls that were tried"
    reasons = []
    for syntax in syntaxes:
        prober = with_reasoning(syntax.prober if syntax else plain)
        try:
            derived = Layout(prober, syntax, markers, stops).response_template()
            reason = next(_failures(derived, prober), None)
        except AutotokError:
            reason = "its markers do not tell the parts of a reply apart"
        if reason is None:
            return derived
        reasons.append(reason)
    return reasons[0] if reasons else "it writes tool calls in a form that cannot be read back"


def _writes_text(prober: Prober) -> bool:
    turn = prober.turn(Reply(ANSWER))
    return ANSWER in turn and "'text'" not in turn  # and not a list of parts as Python prints it


def _failures(derived: dict[str, Any], prober: Prober) -> Iterator[str]:
    """Try replies in the first turn, in a later one, and after a tool's result."""
    replies = [Reply(_PROSE), Reply(_PROSE, _MUSING)]
    histories = {QUESTION: [], FOLLOW_UP: [prober.message(Reply("Earlier.")), prober.said("user", FOLLOW_UP)]}
    if "tool_calls" in derived["fields"]:
        replies += Reply(calls=[AWKWARD]), Reply("", _MUSING, [{}]), Reply(_PROSE, _MUSING, [SIMPLE, AWKWARD])
        replies += Reply(_PROSE, calls=[SIMPLE]), Reply(calls=[{}, SIMPLE])
        replies += map(Reply, _LIKE_CALLS)
        histories[RESULT] = prober.tool_round()
    replies = list(filter(prober.is_distinct, replies))
    for last_word, history in histories.items():
        for switches in prober.all_switches():
            prompt = prober._replace(switches=switches).render(history, prompt=True)
            begun = _parsed(derived, prompt, []) if last_word in prompt else {}
            if begun is None or "content" in begun:
                yield f"its prompt ends in text that no reply begins with: {after(last_word, prompt)[-80:]!r}"
        for reply in replies if last_word == QUESTION else replies[:3]:
            whole = prober.render([*history, prober.message(reply)])
            turn = after(last_word, whole)
            if not (anchor := regex.search(derived["start_anchor_pattern"], turn)):
                if turn and last_word == QUESTION:
                    yield "its replies do not all begin alike"
                continue  # the template refuses this reply, or forgets to open a turn after a tool's result
            text = turn[anchor.end() :]
            prefix, expected = whole[: len(whole) - len(text)], _expected(reply, text, prober)
            for chunks in ([text], text) if last_word == QUESTION else ([text],):
                if _parsed(derived, prefix, chunks) != expected:
                    yield f"a reply that it wrote was not read back as it was given: {text[:200]!r}"
            # Servers drop the stop token. Where nothing opens reasoning, only that token would show an answer.
            before, answer, _ = text.partition(_PROSE)
            if reply == replies[0] and answer and _parsed(derived, prefix, [before + answer]) != expected:
                yield "an answer without its stop token cannot be told from reasoning"


def _expected(reply: Reply, turn: str, prober: Prober) -> Message:
    """The parts of a reply that the template has written."""
    message: Message = {"role": "assistant"}
    if ANSWER in turn:
        message["content"] = reply.content
    if THOUGHT in turn and prober.reasoning_key:
        message[prober.reasoning_key] = reply.reasoning
    for name, call_id, arguments in zip(NAMES, IDS, reply.calls, strict=False):
        if name in turn:
            call = {"type": "function", "function": {"name": name, "arguments": arguments}}
            message.setdefault("tool_calls", []).append(call | ({"id": call_id} if call_id in turn else {}))
    return message


def _parsed(derived: dict[str, Any], prefix: str, chunks: Sequence[str]) -> Message | None:
    try:
        parser = ResponseParser(derived, prefix, tools=TOOLS if "tool_calls" in derived["fields"] else None)
        for chunk in chunks:
            parser.feed(chunk)
        return parser.finalize()[0]
    except AutotokError:
        return None
