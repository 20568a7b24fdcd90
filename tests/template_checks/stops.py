"""Stop tokens. Generation has to stop after the whole reply, and before the next speaker's text."""

from template_checks import RIGHT, WRONG, Verdict, rendered, shared_tokenizer_for
from template_checks.masks import REASONED, REPLY, USER, calls, prepared, result

# The reply is message 1, whose words are Qzbx.
CASES = {
    "an answer": [USER, REPLY, USER],
    "reasoning": [USER, REASONED, USER],
    "a call": [USER, calls(1), result(1)],
    "two calls": [USER, calls(1, 2), result(1), result(2)],
}


def verdicts(template):
    tokenizer = shared_tokenizer_for(template)[0]
    stops = tokenizer.convert_ids_to_tokens(tokenizer.stop_token_ids)
    for name, conversation in CASES.items():
        messages, options = prepared(tokenizer, conversation)
        if messages is None:
            continue
        # A model ends its turn as the template ends a last reply, or else as it goes on to the next message.
        texts = [rendered(tokenizer, part, **options) for part in (messages[:2], messages)]
        replies = [text.partition("Qzbx")[2].partition("Qzcx")[0] for text in texts if "Qzbx" in text]
        if not replies:
            continue
        middle = replies[0].rpartition("Qzbx")[0]
        endings = [reply.rpartition("Qzbx")[2] for reply in replies]
        if early := [stop for stop in stops if stop in middle]:
            yield Verdict("stops", name, WRONG, f"{early[0]} stands inside the reply")
        elif not any(stop in ending for stop in stops for ending in endings):
            yield Verdict("stops", name, WRONG, f"none of {stops} is in {endings}")
        else:
            yield Verdict("stops", name, RIGHT)
