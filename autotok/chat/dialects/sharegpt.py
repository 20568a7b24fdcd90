"""ShareGPT's messages, which have `from` and `value`. LLaMA-Factory adds speakers for calls and their results."""

import json

from autotok.chat.conversation import ASSISTANT, SYSTEM, TOOL, USER, Message
from autotok.chat.dialects import openai
from autotok.chat.errors import MessageError

_ROLES = {
    **dict.fromkeys(("human", "user"), USER),
    **dict.fromkeys(("gpt", "assistant", "chatgpt", "bing", "bard", "model", "bot"), ASSISTANT),
    **dict.fromkeys(("observation", "tool", "function_response", "function-response"), TOOL),
    "system": SYSTEM,
}
_CALLERS = ("function_call", "function-call", "tool_call")


def recognizes(message: Message) -> bool:
    return "from" in message and "role" not in message


def read(message: Message) -> list[Message]:
    speaker = str(message["from"]).lower()
    rest = {key: value for key, value in message.items() if key not in ("from", "value")}
    if speaker in _CALLERS:
        return openai.read({"role": ASSISTANT, "content": "", **rest, "tool_calls": _calls(message.get("value"))})
    if speaker not in _ROLES:
        raise MessageError(f"is from {message['from']!r:.40}, which names no role. Write 'human', 'gpt' or 'system'.")
    content = {"content": message["value"]} if "value" in message else {}
    return openai.read({"role": _ROLES[speaker], **content, **rest})


def _calls(value: object) -> list[Message]:
    try:
        calls = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise MessageError(f"is a function call that is not JSON ({error}). Correct its value.") from None
    listed = calls if isinstance(calls, list) and calls else [calls]
    return [c if type(c) is dict and "function" in c else {"type": "function", "function": c} for c in listed]
