"""A reply in the shapes of OpenAI's chat completions."""

import json
import re
import secrets
import time
from typing import Any

from autotok.chat.conversation import ASSISTANT, REASONING, REASONING_FIELDS, Message, function_of
from autotok.chat.replies.literals import JSON_STRING
from autotok.chat.replies.message import INVALID_CALLS, Event
from autotok.chat.replies.parser import ResponseParser
from autotok.chat.replies.template import CALLS, CONTENT

Chunk = dict[str, Any]

_UNFINISHED = "{"  # the arguments of a call that went bad after its name was sent. Clients take "" for no arguments


class CompletionStream:
    """Turns sampled ids into a chat completion: call `step` with each until `stopped`, and then `finish`.

    Both give the chunks of a streamed completion, and `completion` then gives the whole one. All are plain JSON data.
    """

    def __init__(self, parser: ResponseParser, model: str, prompt_tokens: int, include_usage: bool) -> None:
        self._parser, self._prompt_tokens, self._include_usage = parser, prompt_tokens, include_usage
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}
        self._calls: list[Message] = []
        self._ids: set[str] = set()  # of all calls that were sent
        self._named: Message | None = None  # a call that has been sent without its arguments
        self._message: Message | None = None
        self._waiting = [{"role": ASSISTANT}, *self._deltas(parser.initial_events)]
        self.finish_reason: str | None = None

    @property
    def stopped(self) -> bool:
        """Whether a stop token or a stop string has come, so that sampling can end."""
        return self._parser.stopped

    def step(self, ids: Any) -> list[Chunk]:
        """The chunks that an id, or several, make certain."""
        deltas = self._deltas(self._parser.feed(ids))
        if not self._named and (opened := self._parser.open_call()):
            self._named = self._new_call(*opened)
            deltas.append(self._call_delta(self._named))
        return self._chunks(deltas)

    def finish(self) -> list[Chunk]:
        """End the reply, and give the last chunks. If nothing has stopped it, `finish_reason` is "length"."""
        self._message, events = self._parser.finalize()
        chunks = self._chunks(self._deltas(events))
        self.finish_reason = "length" if not self.stopped else CALLS if self._calls else "stop"
        chunks.append(self._chunk(self._invalid_calls(), self.finish_reason))
        if self._include_usage:
            chunks.append(self._chunk({}) | {"choices": [], "usage": self._usage()})
        return chunks

    def completion(self) -> dict[str, Any]:
        """The whole completion. It ends the reply, if `finish` has not."""
        if self._message is None:
            self.finish()
        parsed = self._message or {}
        message = {"role": ASSISTANT, CONTENT: parsed.get(CONTENT, None if self._calls else "")}
        if reasoning := next((parsed[name] for name in REASONING_FIELDS if parsed.get(name)), None):
            message[REASONING] = reasoning
        if self._calls:
            message[CALLS] = self._calls
        choice = {"index": 0, "message": message | self._invalid_calls(), "finish_reason": self.finish_reason}
        return self._head | {"object": "chat.completion", "choices": [choice], "usage": self._usage()}

    def _deltas(self, events: list[Event]) -> list[dict[str, Any]]:
        deltas = []
        for event in events:
            kind, field = event["type"], event["field"]
            if kind == "region_chunk":
                if field == CONTENT or field in REASONING_FIELDS:
                    deltas.append({CONTENT if field == CONTENT else REASONING: event["text"]})
            elif kind == "region_close" and field == CALLS:
                deltas += map(self._whole_call, event["value"] if type(event["value"]) is list else [event["value"]])
            elif kind == "region_malformed" and self._named:
                deltas.append(self._call_delta({"function": {"arguments": _UNFINISHED}}))
                self._named = None
        return deltas

    def _whole_call(self, parsed: Message) -> dict[str, Any]:
        function, named = function_of(parsed), self._named
        call = named or self._new_call(function["name"], parsed.get("id"))
        arguments = {"arguments": _as_json(function["arguments"])}
        self._calls.append(call | {"function": call["function"] | arguments})
        self._named = None
        return self._call_delta({"function": arguments} if named else self._calls[-1])

    def _new_call(self, name: str, call_id: Any) -> Message:
        if not isinstance(call_id, str) or not call_id or call_id in self._ids:
            call_id = f"call_{secrets.token_hex(12)}"
        self._ids.add(call_id)
        return {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}

    def _call_delta(self, piece: Message) -> dict[str, Any]:
        return {CALLS: [piece | {"index": len(self._ids) - 1, "function": dict(piece["function"])}]}

    def _invalid_calls(self) -> dict[str, Any]:
        invalid = (self._message or {}).get(INVALID_CALLS)
        return {INVALID_CALLS: invalid} if invalid else {}

    def _chunks(self, deltas: list[dict[str, Any]]) -> list[Chunk]:
        if self._waiting:
            deltas, self._waiting = self._waiting + deltas, []
        return [self._chunk(delta) for delta in deltas]

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None) -> Chunk:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return {**self._head, "object": "chat.completion.chunk", "choices": [choice]}

    def _usage(self) -> dict[str, int]:
        prompt, reply = self._prompt_tokens, self._parser.token_count
        return {"prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply}


def _as_json(arguments: dict[str, Any]) -> str:
    """A number too large for a float is read as infinity, for which JSON has no word."""
    text = json.dumps(arguments, ensure_ascii=False)
    return re.sub(f"({JSON_STRING})|Infinity", lambda match: match[1] or "1e999", text)
