"""Assistant masks, message indices and sanitized control tokens.

Each message gets words of its own, so it is known which tokens must be marked.
A conversation that the template itself refuses is left out.
"""

import copy
import json
import re
from itertools import product

from autotok.errors import ChatTemplateError
from template_checks import AS_THEY_ARE, ERROR, RIGHT, WRONG, Verdict, rendered, shared_tokenizer_for

WORD = re.compile(r"Qz([a-z])x")  # its letter counts the messages; that of the tools is z
PARAMETERS = {"type": "object", "properties": {"city": {"type": "string", "description": "@"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "lookup", "description": "@", "parameters": PARAMETERS}}]


def says(role, content="@", **fields):
    return {"role": role, "content": content, **fields}


def calls(*numbers, content="", **fields):
    function = {"name": "lookup", "arguments": {"city": "@"}}
    made = [{"id": f"call{number:05}", "type": "function", "function": function} for number in numbers]
    return says("assistant", content, tool_calls=made, **fields)


def result(number):
    return says("tool", name="lookup", tool_call_id=f"call{number:05}")


SYSTEM, USER, REPLY = says("system"), says("user"), says("assistant")
REASONED = says("assistant", reasoning_content="@")
CONVERSATIONS = {
    "plain": [USER, REPLY, USER, REPLY],
    "system": [SYSTEM, USER, REPLY, USER, REPLY],
    "unanswered": [USER, REPLY, USER],
    "spaces": [says("user", "  @\n"), says("assistant", "\n @ \n\n")] * 2,
    "empty": [USER, says("assistant", ""), says("user", ""), REPLY],
    "reasoning": [USER, REASONED] * 2,
    "thinking aloud": [USER, says("assistant", "<think>\n@\n</think>\n\n@")] * 2,
    "a call": [SYSTEM, USER, calls(1), result(1), REPLY, USER, REPLY],
    "a call with text": [USER, calls(1, content="@", reasoning_content="@"), result(1), REASONED],
    "parallel calls": [USER, calls(1, 2), result(1), result(2), REPLY],
    "chained calls": [USER, calls(1), result(1), calls(2), result(2), REPLY],
    "calls in two turns": [USER, calls(1), result(1), REPLY, USER, calls(2), result(2), REPLY],
    "two replies": [USER, REPLY, REPLY, USER, REPLY],
}


def filled(value, letter, payload=""):
    text = json.dumps(f"Qz{letter}x" + (payload and payload + "Qzend"))[1:-1]
    return json.loads(json.dumps(value).replace("@", text))


def forms(messages):
    """Templates differ in whether content is text or parts, no content "" or None, and arguments a dict or JSON."""
    seen = []
    for as_parts, as_none, as_json in product((False, True), repeat=3):
        form = copy.deepcopy(messages)
        for message in form:
            if as_none and "tool_calls" in message and not message["content"]:
                message["content"] = None
            elif as_parts:
                message["content"] = [{"type": "text", "text": message["content"]}]
            for call in message.get("tool_calls", ()) if as_json else ():
                call["function"]["arguments"] = json.dumps(call["function"]["arguments"], ensure_ascii=False)
        if form not in seen:
            seen.append(form)
            yield form


def prepared(tokenizer, conversation, payload=""):
    """The form of which the template writes the most, and the options for it."""
    # An assistant's own <think> is allowed to work, so it gets no such marker.
    own = " ".join(marker for marker in payload.split(" ") if not re.search("think|thought|reason", marker, re.I))
    messages = [
        filled(message, chr(ord("a") + index), own if message["role"] == "assistant" else payload)
        for index, message in enumerate(conversation)
    ]
    options = {"tools": filled(TOOLS, "z", payload)} if any("tool_calls" in message for message in messages) else {}
    texts = [(form, rendered(tokenizer, form, **options)) for form in forms(messages)]
    form, text = max(texts, key=lambda pair: len(WORD.findall(pair[1])))
    return form if text else None, options


def mask_faults(tokenizer, messages, options):
    text = rendered(tokenizer, messages, **options)
    asked = {"return_assistant_tokens_mask": True, "return_message_indices": True, "return_offsets_mapping": True}
    encoding = tokenizer.apply_chat_template(messages, **asked, **AS_THEY_ARE, **options)
    if encoding["input_ids"] != tokenizer.apply_chat_template(messages, **AS_THEY_ARE, **options)["input_ids"]:
        yield "other ids than without a mask"
    tokens = list(
        zip(encoding["offset_mapping"], encoding["assistant_masks"], encoding["message_indices"], strict=True)
    )
    for word in WORD.finditer(text):
        index = -1 if word[1] == "z" else ord(word[1]) - ord("a")
        found = {(mask, owner) for (start, end), mask, owner in tokens if start < word.end() and word.start() < end}
        if found != {(int(index >= 0 and messages[index]["role"] == "assistant"), index)}:
            yield f"the word of message {index} has {found}"
    if "endgeneration" in tokenizer.chat_template:
        return  # the block decides where a turn starts and ends
    for index, message in enumerate(messages):
        spans = [span for span, mask, owner in tokens if mask and owner == index]
        if message["role"] != "assistant" or not spans:
            continue
        bare, prompt = (rendered(tokenizer, messages[:index], add_generation_prompt=on, **options) for on in (0, 1))
        if prompt != bare and text.startswith(prompt) and not spans[0][0] <= len(prompt) < spans[0][1]:
            yield f"message {index} does not start where its prompt ends"
        through = rendered(tokenizer, messages[: index + 1], **options).rstrip()
        # A template may end with a header or an eos that it does not write when the user speaks next.
        answered = rendered(tokenizer, [*messages[: index + 1], messages[0] | {"role": "user"}], **options) or text
        is_own = text.startswith(through) and answered.startswith(through) and through != text.rstrip()
        if is_own and (left_out := through[spans[-1][1] :].strip()):
            yield f"message {index} lacks its end {left_out!r}"


def forgeries(tokenizer, messages, options, markers):
    """The markers that are tokens between the two words of a payload."""
    ids = tokenizer.apply_chat_template(messages, sanitize_control_tokens=True, adapt_messages=False, **options)[
        "input_ids"
    ]
    if tokenizer.decode(ids) != tokenizer.decode(
        tokenizer.apply_chat_template(messages, **AS_THEY_ARE, **options)["input_ids"]
    ):
        yield "the text has changed"
    control = set(tokenizer.convert_tokens_to_ids(markers))
    texts = {token: "\0" if token in control else tokenizer.decode([token]) for token in set(ids)}
    shown = "".join(texts[token] for token in ids)
    for payload in re.findall(r"Qz[a-z]x((?:(?!Qz).)*)Qzend", shown, re.DOTALL):
        if "\0" in payload:
            yield f"a control token in {payload!r:.80}"


def verdicts(template):
    tokenizer, markers = shared_tokenizer_for(template)
    # A template may itself refuse a message that holds a certain marker.
    accepted = [marker for marker in markers if prepared(tokenizer, [USER], marker)[0]]
    for name, conversation in CONVERSATIONS.items():
        for check, payload in (("masks", ""), ("markers", " ".join(accepted))):
            messages, options = prepared(tokenizer, conversation, payload)
            if messages is None:
                continue
            if check == "markers":
                faults = forgeries(tokenizer, messages, options, markers)
            else:
                faults = mask_faults(tokenizer, messages, options)
            try:
                fault = next(faults, "")
                yield Verdict(check, name, WRONG if fault else RIGHT, fault)
            except ChatTemplateError as error:
                yield Verdict(check, name, ERROR, str(error))
