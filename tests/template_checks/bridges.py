"""The next prompt of a rollout.

The oracle is the template's text for the whole conversation, from the reply's last word on. The sampled ids are those
of the reply's single characters, which no tokenizer would give.
"""

import os
import re

from autotok.errors import AutotokError
from template_checks import ERROR, RIGHT, WRONG, Verdict, shared_tokenizer_for
from template_checks.masks import REASONED, REPLY, SYSTEM, USER, calls, result, says
from template_checks.rows import numbered, options_for, spelled, text_of, word_of

NAMELESS = says("tool", tool_call_id="call00001")
# The history, the reply, and the new messages.
CASES = {
    "a question": ([USER], REPLY, [USER]),
    "a later question": ([SYSTEM, USER, REPLY, USER], REPLY, [USER]),
    "after reasoning": ([USER], REASONED, [USER]),
    "a result": ([USER], calls(1), [result(1)]),
    "a result without a name": ([USER], calls(1), [NAMELESS]),
    "two results": ([USER], calls(1, 2), [result(1), result(2)]),
    "a later result": ([USER, calls(1), result(1), REPLY, USER], calls(2), [result(2)]),
    "a question after a result": ([USER, calls(1), result(1)], REPLY, [USER]),
}


def letter_by_letter(tokenizer, text, word):
    pieces = text.replace(word, "\0".join(["", *word, ""])).split("\0")
    return [token for piece in pieces for token in tokenizer.encode(piece, add_special_tokens=False)]


def faults(tokenizer, history, reply, new, options, given):
    word, stops = word_of(len(history)), tokenizer.convert_ids_to_tokens(tokenizer.stop_token_ids)
    prompt = tokenizer.apply_chat_template(history, add_generation_prompt=True, **options)["input_ids"]
    whole = text_of(tokenizer, [*history, reply, *new], add_generation_prompt=True, **options)
    last = text_of(tokenizer, [*history, reply], **options) or whole
    asked, following = spelled(tokenizer, prompt), whole.rpartition(word)[2]
    # The model's text through its last word, and its ending through the stop token.
    header, turn = (text.rpartition(word_of(len(history) - 1))[2] for text in (asked, last.rpartition(word)[0] + word))
    body = turn.removeprefix(re.sub(r"<[^<>]*$", "", os.path.commonprefix([header, turn])))
    if "tool_calls" not in reply and any(stop in body for stop in stops):  # the history has changed before the header
        body = word
    for opener, closer in (("<think>", "</think>"), ("<|START_THINKING|>", "<|END_THINKING|>")):
        if opener in header + body and closer not in header + body:
            body = closer + body
    between = following.partition(word_of(len(history) + 1))[0]
    stop = min((stop for stop in stops if stop in between), key=between.find, default="")
    ending = between[: between.find(stop) + len(stop)]
    endings = {"finished": (ending, following)} if stop else {}
    if "tool_calls" not in reply:
        endings["cut short"] = ("", following)
    elif stop:  # as servers give it that strip the stop token
        endings["without its stop token"] = (ending.removesuffix(stop), following)
    for kind, (written, expected) in endings.items():
        sampled = letter_by_letter(tokenizer, body + written, word)
        ids = tokenizer.bridge_to_next_turn(prompt, sampled, new, **options, **given)["input_ids"]
        if ids[: len(prompt) + len(sampled)] != prompt + sampled:
            yield f"{kind}: the given ids have changed"
        if (found := written + spelled(tokenizer, ids[len(prompt) + len(sampled) :])) != expected:
            yield f"{kind}: {found!r} in place of {expected!r}"


def verdicts(template):
    return verdicts_on(shared_tokenizer_for(template)[0])


def verdicts_on(tokenizer):
    for name, (history, reply, new) in CASES.items():
        messages, count = numbered([*history, reply, *new]), len(history)
        if (options := options_for(tokenizer, messages)) is None:
            continue
        checks = {"next prompt": {}}
        if "later" in name:
            checks["next prompt with history"] = {"history": messages[:count]}
        for check, given in checks.items():
            try:
                fault = next(
                    faults(tokenizer, messages[:count], messages[count], messages[count + 1 :], options, given), ""
                )
                yield Verdict(check, name, WRONG if fault else RIGHT, fault)
            except AutotokError as error:
                yield Verdict(check, name, ERROR, str(error))
