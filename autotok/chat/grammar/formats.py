"""The nodes of a structural tag, which xgrammar calls formats."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from autotok.errors import ChatTemplateError

Format = dict[str, Any]


def no_grammar(cause: str) -> ChatTemplateError:
    return ChatTemplateError(
        f"No grammar of tool calls can be derived from this chat template: {cause}. "
        "Generate without a grammar, and parse with strict=False."
    )


def text(value: str) -> Format:
    return {"type": "const_string", "value": value}


def pattern(regex: str) -> Format:
    return {"type": "regex", "pattern": regex}


def any_text(excludes: Iterable[str]) -> Format:
    return {"type": "any_text", "excludes": sorted(set(filter(None, excludes)))}


def space() -> Format:
    """Bounded, so that a model cannot lose itself in it."""
    return pattern(r"[ \n\t]{0,8}")


def optional(content: Format) -> Format:
    return {"type": "optional", "content": content}


def repeated(content: Format, least: int = 0, most: int = -1) -> Format:
    return {"type": "repeat", "min": least, "max": most, "content": content}


def sequence(*parts: Format | str) -> Format:
    elements: list[Format] = []
    for part in filter(None, parts):
        node = text(part) if isinstance(part, str) else part
        for element in node["elements"] if node["type"] == "sequence" else [node]:
            if elements and elements[-1]["type"] == element["type"] == "const_string":
                elements[-1] = text(elements[-1]["value"] + element["value"])
            elif element != text("") and not (element == space() and elements[-1:] == [element]):
                elements.append(element)
    return {"type": "sequence", "elements": elements} if len(elements) > 1 else elements[0] if elements else text("")


def one_of(choices: Iterable[Format]) -> Format:
    elements = list({repr(choice): choice for choice in choices}.values())
    return elements[0] if len(elements) == 1 else {"type": "or", "elements": elements}


def with_token_ids(tag: Format, control: Mapping[int, str]) -> Format:
    """The same tag, in which ordinary tokens cannot stand in for the control tokens of its fixed texts."""
    ids = {token: token_id for token_id, token in control.items()}
    tokens = re.compile(f"({'|'.join(map(re.escape, sorted(ids, key=len, reverse=True))) or '(?!)'})")

    def converted(node: Format) -> Format:
        if node["type"] == "const_string":
            pieces = tokens.split(node["value"])
            return sequence(*({"type": "token", "token": ids[piece]} if piece in ids else piece for piece in pieces))
        if node["type"] == "any_text":  # xgrammar would read a token inside of a closer as more text
            return any_text([*node["excludes"], *tokens.findall("\0".join(node["excludes"]))])
        if "elements" in node:
            return node | {"elements": list(map(converted, node["elements"]))}
        return node | {key: converted(node[key]) for key in ("format", "content") if key in node}

    return converted(tag)
