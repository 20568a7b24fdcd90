"""Derives a response template from a chat format, and keeps it only if it reads back what that format writes."""

import copy
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import regex

from autotok.chat.conversation import Message
from autotok.chat.format import ChatFormat, RenderOptions
from autotok.chat.probes import ANSWER, ARGUMENTS, ASKED_AGAIN, FOLLOW_UP, IDS, NAMES, QUESTION, RESULT, THOUGHT, Prober
from autotok.chat.replies.calls import CallSyntax, call_syntaxes
from autotok.chat.replies.errors import NoResponseTemplate
from autotok.chat.replies.parser import ResponseParser
from autotok.chat.replies.patterns import MarkerPatterns
from autotok.chat.replies.reasoning import with_reasoning
from autotok.chat.replies.samples import AWKWARD, TOOLS, Reply, ReplyWriter, after
from autotok.chat.replies.syntax import ReplySyntax
from autotok.errors import AutotokError

_PROSE = f'{ANSWER}: "a" < b, f(x=1), g(y)\n\n  [{{"name": "é"}}, {{"to": 2}}] all\nof it.'
_LIKE_CALLS = (f'{{"{ANSWER}": 1}}', f'[{{"{ANSWER}": 1}}]', f'{ANSWER}\n{{"a": 1}}', f"{ANSWER}(a=1)")  # answers
_MUSING = f"{THOUGHT}, so:\n\n- f(x) < 2"
_KNOWN: weakref.WeakKeyDictionary[ChatFormat, ReplySyntax | str] = weakref.WeakKeyDictionary()


def response_template_of(chat_format: ChatFormat) -> dict[str, Any]:
    """The format's own response template, or else a derived one; `ChatTemplateError` if none can be derived."""
    if own := chat_format.response_template():
        return copy.deepcopy(own)
    if isinstance(syntax := reply_syntax_of(chat_format), str):
        raise NoResponseTemplate(
            f"This tokenizer has no response template, and none can be derived from its chat template: {syntax}. "
            "Set `tokenizer.response_template`."
        )
    return copy.deepcopy(syntax.response_template)


def reply_syntax_of(chat_format: ChatFormat) -> ReplySyntax | str:
    """How this format writes replies, or the reason why that cannot be told."""
    if (syntax := _KNOWN.get(chat_format)) is None:
        syntax = _KNOWN[chat_format] = _derive(weakref.proxy(chat_format))  # or the entry would keep its own key alive
    return syntax


def _derive(chat_format: ChatFormat) -> ReplySyntax | str:
    vocabulary = chat_format.vocabulary
    given = (vocabulary.special_tokens.get("eos_token"), *vocabulary.stop_tokens, *chat_format.stop_tokens)
    stops = tuple(filter(None, given))
    markers = MarkerPatterns(stops)
    ways = [ReplyWriter(Prober(chat_format, RenderOptions(), tools)) for tools in (TOOLS, None)]
    if not (plain := next((way for way in ways if ANSWER in way.turn(Reply(ANSWER))), None)):
        return "it does not write a question and its answer"
    syntaxes: list[CallSyntax | None] = [None]
    if "zq" in (turn := plain.turn(Reply(calls=[ARGUMENTS]))):
        syntaxes = list(call_syntaxes(plain, markers))
    elif not turn and NAMES[0] in plain.render([], prompt=True):
        return "it refuses the tool calls that were tried"
    writer, reasons = with_reasoning(plain), []
    for syntax in syntaxes:
        try:
            derived = ReplySyntax(writer, syntax, markers, stops)
            reason = next(failures(derived.response_template, writer), None)
        except AutotokError:
            reason = "its markers do not tell the parts of a reply apart"
        if reason is None:
            return derived
        reasons.append(reason)
    return reasons[0] if reasons else "it writes tool calls in a form that cannot be read back"


def failures(derived: dict[str, Any], writer: ReplyWriter, awkward: Mapping[str, Any] = AWKWARD) -> Iterator[str]:
    """Try replies in the first turn, in a later one, and after a tool's result."""
    replies = [Reply(_PROSE), Reply(_PROSE, _MUSING)]
    histories = {QUESTION: [], FOLLOW_UP: [writer.message(Reply("Earlier.")), ASKED_AGAIN]}
    if "tool_calls" in derived["fields"]:
        replies += Reply(calls=[awkward]), Reply("", _MUSING, [{}]), Reply(_PROSE, _MUSING, [ARGUMENTS, awkward])
        replies += Reply(_PROSE, calls=[ARGUMENTS]), Reply(calls=[{}, ARGUMENTS])
        replies += map(Reply, _LIKE_CALLS)
        histories[RESULT] = writer.tool_round()
    replies = list(filter(writer.is_distinct, replies))
    for last_word, history in histories.items():
        for switches in writer.all_switches():
            prompt = writer._replace(switches=switches).render(history, prompt=True)
            begun = _parsed(derived, prompt, []) if last_word in prompt else {}
            if begun is None or begun.get("content"):
                yield f"its prompt ends in text that no reply begins with: {after(last_word, prompt)[-80:]!r}"
        for reply in replies if last_word == QUESTION else replies[:3]:
            whole = writer.render([*history, writer.message(reply)])
            turn = after(last_word, whole)
            if not (anchor := regex.search(derived["start_anchor_pattern"], turn)):
                if turn and last_word == QUESTION:
                    yield "its replies do not all begin alike"
                continue  # the template refuses this reply, or forgets to open a turn after a tool's result
            text = turn[anchor.end() :]
            prefix, expected = whole[: len(whole) - len(text)], _expected(reply, text, writer)
            for chunks in ([text], text) if last_word == QUESTION else ([text],):
                if _parsed(derived, prefix, chunks) != expected:
                    yield f"a reply that it wrote was not read back as it was given: {text[:200]!r}"
            # Servers drop the stop token. Where nothing opens reasoning, only that token would show an answer.
            before, answer, _ = text.partition(_PROSE)
            if reply == replies[0] and answer and _parsed(derived, prefix, [before + answer]) != expected:
                yield "an answer without its stop token cannot be told from reasoning"


def _expected(reply: Reply, turn: str, writer: ReplyWriter) -> Message:
    """The parts of a reply that the template has written."""
    message: Message = {"role": "assistant"}
    if ANSWER in turn:
        message["content"] = reply.content
    if THOUGHT in turn and writer.reasoning_key:
        message[writer.reasoning_key] = reply.reasoning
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
        return {key: value for key, value in parser.finalize()[0].items() if value}
    except AutotokError:
        return None
