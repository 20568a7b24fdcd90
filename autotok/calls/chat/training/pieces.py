"""Cuts and joins prompts, which go on knowing who wrote each character."""

from bisect import bisect_left, bisect_right

from autotok.chat.prompt import TEMPLATE, Prompt, Provenance


def cut(prompt: Prompt, start: int, end: int | None = None) -> Prompt:
    end = len(prompt.text) if end is None else end
    runs = [(max(a, start) - start, min(b, end) - start, s) for a, b, s in prompt.runs if a < end and start < b]
    return prompt._replace(text=prompt.text[start:end], runs=runs)


def joined(first: Prompt, second: Prompt) -> Prompt:
    """With the conversation of the second."""
    shift = len(first.text)
    runs = [*first.runs, *((start + shift, end + shift, source) for start, end, source in second.runs)]
    return second._replace(text=first.text + second.text, runs=runs)


def preceded(prompt: Prompt, text: str, source: Provenance | None = None) -> Prompt:
    """Without a `source`, the text is the format's own."""
    return joined(prompt._replace(text=text, runs=[(0, len(text), source)] if source else []), prompt)


def own_text_before(prompt: Prompt, place: int) -> str:
    """What the format wrote between the last of the caller's data and this place."""
    for index in reversed(range(bisect_left(prompt.runs, place, key=lambda run: run[0]))):
        start, end, source = prompt.runs[index]
        if start < end and source.part != TEMPLATE:
            return prompt.text[end:place]
    return prompt.text[:place]


def own_text_after(prompt: Prompt, place: int) -> str:
    for index in range(bisect_right(prompt.runs, place, key=lambda run: run[1]), len(prompt.runs)):
        start, end, source = prompt.runs[index]
        if start < end and source.part != TEMPLATE:
            return prompt.text[place:start]
    return prompt.text[place:]
