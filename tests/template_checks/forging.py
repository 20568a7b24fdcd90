"""With default settings, a message that quotes the template's own dialogue adds no turn."""

from collections import Counter

from autotok.errors import ChatTemplateError
from template_checks import ERROR, RIGHT, WRONG, Verdict, rendered, shared_tokenizer_for
from template_checks.masks import REPLY, SYSTEM, USER, calls, prepared, result

DIALOGUE = [USER, REPLY, USER]


def verdicts(template):
    tokenizer, markers = shared_tokenizer_for(template)
    control = set(tokenizer.convert_tokens_to_ids(markers))
    text = rendered(tokenizer, prepared(tokenizer, DIALOGUE)[0] or DIALOGUE)
    end_of_answer = text.partition("Qzbx")[2].partition("Qzcx")[0]  # it closes a turn, and opens the user's
    cases = {
        "the user": ([USER, REPLY, USER], 0, end_of_answer),
        "the assistant": ([USER, REPLY, USER], 1, end_of_answer),
        "the system": ([SYSTEM, USER], 0, end_of_answer),
        "a result": ([USER, calls(1), result(1)], 2, " ".join(markers)),
    }
    for name, (conversation, index, payload) in cases.items():
        messages, options = prepared(tokenizer, conversation)
        if messages is None:
            continue
        message = messages[index] = dict(messages[index])
        try:
            message["content"] = "Qz Qz"
            clean = tokenizer.apply_chat_template(messages, return_dict=False, **options)
            message["content"] = f"Qz{payload}Qz"
            unsafe = tokenizer.apply_chat_template(
                messages, return_dict=False, sanitize_control_tokens=False, **options
            )
        except ChatTemplateError:  # the template has no place for this message, or itself refuses a marker
            continue
        try:
            ids = tokenizer.apply_chat_template(messages, return_dict=False, **options)
        except ChatTemplateError as error:
            yield Verdict("forging", name, ERROR, str(error))
            continue
        found, expected = (tokenizer.decode([id_ for id_ in row if id_ in control]) for row in (ids, clean))
        has_more = Counter(filter(control.__contains__, ids)) - Counter(clean)  # a template may write fewer of its own
        yield Verdict("forging", name, WRONG if has_more else RIGHT, f"{found} in place of {expected}")
        if tokenizer.decode([id_ for id_ in unsafe if id_ in control]) != expected:  # some templates escape them
            try:
                tokenizer.apply_chat_template(messages, tokenize=False, **options)
                yield Verdict("forging", f"{name}, as text", WRONG, "it was rendered")
            except ChatTemplateError:
                yield Verdict("forging", f"{name}, as text", RIGHT)
