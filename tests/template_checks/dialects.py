"""Each dialect gives the text that the template itself makes of the plain form, and nothing is lost in silence."""

import json
import re
from itertools import product

from autotok.errors import ChatTemplateError
from template_checks import ERROR, RIGHT, WRONG, Verdict, rendered, shared_tokenizer_for
from template_checks.masks import forms

ARGUMENTS = [{"city": "Qzoslo", "days": 3}, {"city": "Qzrome"}]
IDS = ["call00001", "call00002"]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "description": "A city"}}, "required": ["city"]}
FUNCTION = {"name": "qzweather", "description": "Qzforecast", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
# A conversation is a row of (role, text, how many calls).
SYSTEM, ASKED, ANSWERED = ("system", "Qzbrief", 0), ("user", "Qzquestion", 0), ("assistant", "Qzanswer", 0)
AGAIN, RESULTS = ("user", "Qzagain", 0), [("tool", "Qzcold", 0), ("tool", "Qzwarm", 0)]
CONVERSATIONS = {
    "a dialogue": [ASKED, ANSWERED, AGAIN],
    "a system message": [SYSTEM, ASKED, ANSWERED],
    "a later system message": [SYSTEM, ASKED, ANSWERED, ("system", "Qzlater", 0), AGAIN],
    "a call": [ASKED, ("assistant", "", 1), RESULTS[0], ANSWERED],
    "a last call": [SYSTEM, ASKED, ("assistant", "", 1)],
    "two calls": [ASKED, ("assistant", "", 2), *RESULTS],
    "a call in the history": [ASKED, ("assistant", "", 1), RESULTS[0], ANSWERED, AGAIN],
}


def numbered(conversation):
    """Each message with the number of the call that it answers."""
    return [(*entry, RESULTS.index(entry) if entry in RESULTS else None) for entry in conversation]


def plain(conversation, ids=True, names=True):
    messages = []
    for role, text, count, number in numbered(conversation):
        message = {"role": role, "content": text}
        for at in range(count):
            call = {"type": "function", "function": {"name": FUNCTION["name"], "arguments": ARGUMENTS[at]}}
            message.setdefault("tool_calls", []).append(({"id": IDS[at]} if ids else {}) | call)
        if role == "tool":
            message |= ({"tool_call_id": IDS[number]} if ids else {}) | ({"name": FUNCTION["name"]} if names else {})
        messages.append(message)
    return messages


def openai(conversation):
    messages = plain(conversation, names=False)
    for message in messages:
        message["content"] = [{"type": "text", "text": message["content"]}] if message["content"] else None
        if message["role"] == "assistant":
            message |= {"refusal": None, "annotations": [], "audio": None, "function_call": None}
            message.setdefault("tool_calls", [])
        for call in message.get("tool_calls", ()):
            call["function"] = {"arguments": json.dumps(call["function"]["arguments"]), "name": FUNCTION["name"]}
    return {"messages": messages, "tools": TOOLS}


def developer(conversation):
    messages = plain(conversation)
    return {"messages": [m | {"role": "developer"} if m["role"] == "system" else m for m in messages], "tools": TOOLS}


def anthropic(conversation):
    record = {
        "messages": [],
        "tools": [{"name": FUNCTION["name"], "description": "Qzforecast", "input_schema": SCHEMA}],
    }
    for index, (role, text, count, number) in enumerate(numbered(conversation)):
        blocks = [{"type": "text", "text": text, "citations": None}] if text else []
        blocks += [
            {"type": "tool_use", "id": IDS[n], "name": FUNCTION["name"], "input": ARGUMENTS[n]} for n in range(count)
        ]
        if role == "system" and index == 0:
            record["system"] = blocks
        elif role != "tool":
            record["messages"].append({"role": role, "content": blocks})
        else:
            if number == 0:
                record["messages"].append({"role": "user", "content": []})
            record["messages"][-1]["content"].append(
                {"type": "tool_result", "tool_use_id": IDS[number], "content": blocks}
            )
    return record


def sharegpt(conversation):
    speakers, turns = {"user": "human", "assistant": "gpt", "tool": "observation", "system": "system"}, []
    for role, text, count in conversation:
        calls = [{"name": FUNCTION["name"], "arguments": arguments} for arguments in ARGUMENTS[:count]]
        value = json.dumps(calls[0] if count == 1 else calls) if count else text
        turns.append({"from": "function_call" if count else speakers[role], "value": value})
    return {"conversations": turns, "tools": json.dumps(TOOLS)}


DIALECTS = {
    "plain": lambda conversation: {"messages": plain(conversation), "tools": TOOLS},
    **{dialect.__name__: dialect for dialect in (openai, developer, anthropic, sharegpt)},
}


def is_whole(text, conversation, with_tools):
    words = [word for _, word, _ in conversation] + ["Qzforecast"] * with_tools
    words += [ARGUMENTS[at]["city"] for _, _, count in conversation for at in range(count)]
    is_garbled = re.search(r"""['"]text['"]: ?['"]Qz|\\"city\\"|\{'city'|\{\{"city|NoneQz|>None\b|\nNone\b""", text)
    return all(word in text for word in words) and not is_garbled


def whole_text(tokenizer, conversation, options, **spelling):
    """What the template makes of the first way to spell the plain form that it writes whole: a list of one, or none."""
    for form in forms(plain(conversation, **spelling)):
        if is_whole(text := rendered(tokenizer, form, **options), conversation, "tools" in options):
            return [text]
    return []


def as_before(tokenizer, conversation, options):
    """The texts with system messages and results as parts, or with no content beside a call whose turn still ends."""
    usual, texts = whole_text(tokenizer, conversation, options), []
    for as_parts, without in product((False, True), repeat=2):
        messages = plain(conversation)
        for message in messages:
            if as_parts and message["role"] in ("system", "tool"):
                message["content"] = [{"type": "text", "text": message["content"]}]
            if without and "tool_calls" in message:
                del message["content"]
        text = rendered(tokenizer, messages, **options)
        if not without or (usual and text.rpartition("city")[2] == usual[0].rpartition("city")[2]):
            texts.append(text)
    return [text for text in texts if is_whole(text, conversation, "tools" in options)]


def verdicts(template):
    tokenizer = shared_tokenizer_for(template)[0]
    for name, conversation in CONVERSATIONS.items():
        has_calls = any(count for _, _, count in conversation)
        options = {"add_generation_prompt": conversation[-1][0] != "assistant"}
        given = options | ({"tools": TOOLS} if has_calls else {})
        if has_calls and not whole_text(tokenizer, conversation, given):  # it may write calls and never tools
            given = options
        expected = whole_text(tokenizer, conversation, given)
        for dialect, spell in DIALECTS.items():
            record = spell(conversation) | ({} if "tools" in given else {"tools": None})
            right = list(expected)
            if dialect == "developer":  # a template that knows this role may write it in its own way
                own = rendered(tokenizer, record["messages"], **given)
                right += (
                    [own] if is_whole(own, conversation, False) and re.search("['\"]developer['\"]", template) else []
                )
            if dialect == "openai":  # what the template already wrote whole keeps its text
                right += as_before(tokenizer, conversation, given)
            if dialect == "sharegpt" and expected:  # it has no ids, which a template may write if they are there
                right += whole_text(tokenizer, conversation, given, ids=False)
            try:
                text = tokenizer.apply_chat_template(record, tokenize=False, **options)
            except ChatTemplateError as error:
                yield Verdict(dialect, name, ERROR if expected else RIGHT, str(error))
            else:
                yield Verdict(dialect, name, RIGHT if text in right else WRONG, difference(text, expected))


def difference(text, expected):
    if not expected:
        return f"there is no whole text, but it gave {text[-200:]!r}"
    at = next((at for at, pair in enumerate(zip(text, expected[0], strict=False)) if pair[0] != pair[1]), len(text))
    return f"{text[max(at - 30, 0) : at + 60]!r} in place of {expected[0][max(at - 30, 0) : at + 60]!r}"
