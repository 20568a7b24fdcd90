"""Rows to train on.

The oracle is the template itself: its ids for the messages before a reply with the generation prompt, and its text for
that reply as the last message. Each message has words of its own, so a row shows which replies it trains.
"""

import re
from itertools import groupby

from autotok.errors import ChatTemplateError
from template_checks import ERROR, MARKER, RIGHT, WRONG, Verdict, tokenizer_for
from template_checks.masks import REASONED, REPLY, SYSTEM, TOOLS, USER, WORD, calls, filled, result, says

CONVERSATIONS = {
    "plain": [SYSTEM, USER, REPLY, USER, REPLY],
    "no system": [USER, REPLY, USER, REPLY, USER],
    "spaces": [says("user", " @\n"), says("assistant", "\n @ \n")] * 2,
    "weights": [USER, REPLY | {"weight": 0}, USER, REPLY | {"weight": 1}],
    "reasoning": [USER, REASONED] * 2,
    "thinking aloud": [USER, says("assistant", "<think>\n@\n</think>\n\n@")] * 2,
    "calls": [USER, calls(1), result(1), REPLY, USER, calls(2)],
    "calls with reasoning": [USER, calls(1, reasoning_content="@"), result(1), REASONED, USER, REASONED],
    "parallel calls": [USER, calls(1, 2), result(1), result(2), REPLY],
}


def numbered(conversation):
    return [filled(message, chr(ord("a") + index)) for index, message in enumerate(conversation)]


def word_of(index):
    return f"Qz{chr(ord('a') + index)}x"


def text_of(tokenizer, messages, **options):
    """With the messages in the template's form, as a server renders them. None if it does not take them whole."""
    try:
        return tokenizer.apply_chat_template(messages, tokenize=False, sanitize_control_tokens=False, **options)
    except ChatTemplateError:
        return None


def spelled(tokenizer, ids):
    return tokenizer.decode(ids, clean_up_tokenization_spaces=False)


def options_for(tokenizer, messages):
    """Reasoning is switched on where the messages have some. None if the template has no such conversation."""
    options = {"enable_thinking": True, "thinking": True} if re.search("reasoning_|<think>", str(messages)) else {}
    if any("tool_calls" in message for message in messages):
        options["tools"] = filled(TOOLS, "z")
    asked = messages[:-1] if messages[-1]["role"] == "assistant" else messages
    return options if text_of(tokenizer, asked, add_generation_prompt=True, **options) else None


def stretches(row):
    """Where each run of labels starts and ends."""
    done = 0
    for is_trained, labels in groupby(row["labels"], lambda label: label != -100):
        start, done = done, done + len(list(labels))
        if is_trained:
            yield start, done


def example_faults(tokenizer, messages, options):
    rows, stops = tokenizer.training_examples(messages, **options), set(tokenizer.stop_token_ids)
    sequences = {}
    for row in rows:
        for start, end in stretches(row):
            ids, text = row["input_ids"], spelled(tokenizer, row["labels"][start:end])
            owners = {ord(letter) - ord("a") for letter in WORD.findall(text)}
            if row["labels"][start:end] != ids[start:end] or len(owners) != 1 or owners & sequences.keys():
                yield f"{text!r} is not one reply, trained once"
            index = owners.pop()
            sequences[index] = ids[:end]
            prompt = tokenizer.apply_chat_template(messages[:index], add_generation_prompt=True, **options)
            if ids[:start] != prompt["input_ids"]:
                yield f"message {index} follows {spelled(tokenizer, ids[:start])[-80:]!r}, and not its prompt"
            if ids[end - 1] not in stops or not stops.isdisjoint(ids[start : end - 1]):
                yield f"{text!r} does not end at its first stop token"
            yield from reply_faults(tokenizer, messages[: index + 1], options, spelled(tokenizer, ids[:start]), text)
    replies = [at for at, message in enumerate(messages) if message["role"] == "assistant" and message.get("weight", 1)]
    if sorted(sequences) != replies:
        yield f"it trains the messages {sorted(sequences)}"
    longest = [one for one in sequences.values() if sum(other[: len(one)] == one for other in sequences.values()) == 1]
    if len(rows) != len(longest):
        yield f"{len(rows)} rows where {len(longest)} would do"


def is_doubled(text):
    """Some templates put empty reasoning before a content that has its own, which no model writes."""
    return bool(re.search(r"</?think>\s*<think>", text))


def reply_faults(tokenizer, messages, options, prompt, text):
    word = word_of(len(messages) - 1)
    if (last := text_of(tokenizer, messages, **options)) is not None:
        if text.count(word) < last.count(word):
            yield f"{text!r} is not the whole reply"
        is_left_open = prompt.rstrip().endswith("<think>") and "</think>" not in last.removeprefix(prompt)
        has_it_all = last.count(word) == text.count(word)
        if last.startswith(prompt) and has_it_all and not is_doubled(last) and not is_left_open:
            own = last.removeprefix(prompt)
            added = text.removeprefix(own.rstrip()).strip()
            if not own.startswith(text) and added not in tokenizer.convert_ids_to_tokens(tokenizer.stop_token_ids):
                yield f"{text!r} is not the template's {own!r}"
    turn = prompt[list(WORD.finditer(prompt))[-1].end() :][-40:] + text
    if turn.count("<think>") > 1 or turn.count("</think>") > 1 or ("<think>" in turn and "</think>" not in turn):
        yield f"the reasoning is not opened and closed once in {turn!r}"


def label_faults(tokenizer, messages, options):
    word, stops = word_of, set(tokenizer.stop_token_ids)
    replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    for train_on, chosen in (("last", replies[-1:]), ("all", [at for at in replies if messages[at].get("weight", 1)])):
        whole = text_of(tokenizer, messages, **options)
        as_last = {at: (text_of(tokenizer, messages[: at + 1], **options) or "").count(word(at)) for at in chosen}
        is_lossy = any(whole.count(word(at)) < count for at, count in as_last.items()) or is_doubled(whole)
        try:
            row = tokenizer.apply_chat_template(messages, return_labels=True, train_on=train_on, **options)
        except ChatTemplateError as error:
            if is_lossy and "training_examples" in str(error):
                continue
            raise
        labels = [label for label in row["labels"] if label != -100]
        if is_lossy:
            yield "a reply is trained without its reasoning, or with two"
        if WORD.findall(spelled(tokenizer, labels)) != [w for w in WORD.findall(whole) if ord(w) - ord("a") in chosen]:
            yield f"{train_on} trains {spelled(tokenizer, labels)!r}"
        if labels[-1] not in stops:
            yield f"the last reply ends in {spelled(tokenizer, labels[-3:])!r}"


def verdicts(template):
    tokenizer = tokenizer_for(template)[0]
    # Some templates build their end of turn, and write it only before another message.
    tokenizer.add_tokens(MARKER.findall(text_of(tokenizer, numbered([USER, REPLY, USER])) or ""))
    return verdicts_on(tokenizer)


def verdicts_on(tokenizer):
    for name, conversation in CONVERSATIONS.items():
        messages = numbered(conversation)
        if (options := options_for(tokenizer, messages)) is None:
            continue
        checks = {"examples": example_faults}
        if text_of(tokenizer, messages, **options):
            checks["labels"] = label_faults
        for check, faults in checks.items():
            try:
                fault = next(faults(tokenizer, messages, options), "")
                yield Verdict(check, name, WRONG if fault else RIGHT, fault)
            except ChatTemplateError as error:
                yield Verdict(check, name, ERROR, str(error))
