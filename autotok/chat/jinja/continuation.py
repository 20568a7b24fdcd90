"""`continue_final_message`: ends the text where the last message's content ends.

The content may be empty, or lose its end to a trim, so two traced characters are put after it to show the place.
"""

from typing import Any

from autotok.chat.conversation import REASONING_FIELDS
from autotok.chat.format import nothing_to_continue
from autotok.chat.jinja.sandbox.traced import cut, joined, runs_of, traced
from autotok.chat.prompt import Provenance
from autotok.errors import ChatTemplateError

_END, _SPACE = "end", "space after the end"


def mark_final_text(messages: list[dict[str, Any]], field: str) -> tuple[list[dict[str, Any]], str]:
    """The messages with the end of the last text marked, and that text."""
    final = holder = dict(messages[-1])
    if isinstance(final.get(field), list | tuple):
        parts = final[field] = [dict(part) if isinstance(part, dict) else part for part in final[field]]
        holder, field = next((p for p in reversed(parts) if isinstance(p, dict) and "text" in p), {}), "text"
    text = holder.get(field)
    if not isinstance(text, str):
        raise nothing_to_continue(field)
    index = len(messages) - 1
    # No filter changes the digit, and the space is lost if the template trims.
    pieces = [text, traced("0", Provenance(index, _END)), traced(" ", Provenance(index, _SPACE))]
    for name in REASONING_FIELDS if field in REASONING_FIELDS else (field,):
        if holder.get(name) == text:
            holder[name] = joined("".join(pieces), pieces)
    return [*messages[:-1], final], text


def cut_at_mark(text: str, final_text: str) -> str:
    runs = [run for run in runs_of(text) if run[0] < run[1]]
    spaces = {start: end for start, end, source in runs if source.part == _SPACE}
    stem = final_text.rstrip()
    trailing_space = final_text[len(stem) :]
    pieces, done = [], 0
    for start, end, source in runs:  # a template may write the message more than once
        if source.part == _END:
            if end not in spaces and stem and text.endswith(stem[-1] + trailing_space, 0, start):
                start -= len(trailing_space)  # the mark shielded it from the trim
            pieces.append(cut(text, done, start))
            done = spaces.get(end, end)
    if not pieces:
        raise ChatTemplateError(
            "continue_final_message has nothing to continue: the chat template leaves out the end of the last "
            "message. Check that the template writes messages of that role."
        )
    return joined("".join(pieces), pieces)
