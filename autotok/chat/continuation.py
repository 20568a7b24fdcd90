"""`continue_final_message`: ends the text where the last message's content ends.

Searching for the content goes wrong when it is empty or occurs in the end marker, so a tag is put after it instead.
"""

from typing import Any

from autotok.chat.spans import Rendered
from autotok.errors import ChatTemplateError, InputError

_TAG = "7305918462058371946120573849"  # digits pass unchanged through case filters and escaping
_TRIM_PROBE = " " * 7  # lost if the template trims; longer than any space that a template adds itself


def tag_final_message(messages: list[dict[str, Any]], field: str) -> str:
    """Tag the last text of the last message in place, and return that text as it was."""
    holder = messages[-1] if messages else {}
    if isinstance(parts := holder.get(field), list | tuple):
        holder, field = next((p for p in reversed(parts) if isinstance(p, dict) and "text" in p), {}), "text"
    text = holder.get(field)
    if not isinstance(text, str):
        raise InputError(
            f"continue_final_message found no text under {field!r} in the last message. "
            "End the conversation with a message that has text, or use add_generation_prompt."
        )
    holder[field] = text + _TAG + _TRIM_PROBE
    return text


def cut_at_tag(rendered: Rendered, final_text: str) -> Rendered:
    text, spans = rendered
    if _TAG not in text:
        raise ChatTemplateError(
            "continue_final_message has nothing to continue: the chat template leaves out the end of the last "
            "message. Check that the template writes messages of that role."
        )
    stem = final_text.rstrip()
    trailing_space = final_text[len(stem) :]
    last = len(text)
    while (tag_at := text.rfind(_TAG, 0, last)) >= 0:  # a template may write the message more than once
        start, end = tag_at, tag_at + len(_TAG)
        if text.startswith(_TRIM_PROBE, end):
            end += len(_TRIM_PROBE)
        elif stem and text.endswith(stem[-1] + trailing_space, 0, start):
            start -= len(trailing_space)  # the tag shielded it from the trim
        text, spans = _delete(text, spans, start, len(text) if last == len(rendered.text) else end)
        last = start
    return Rendered(text, spans)


def _delete(text: str, spans: list[tuple[int, int]], start: int, end: int) -> Rendered:
    def moved(position: int) -> int:
        return min(position, start) + max(position - end, 0)

    return Rendered(text[:start] + text[end:], [(moved(a), moved(b)) for a, b in spans if moved(a) < moved(b)])
