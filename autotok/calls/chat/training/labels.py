"""Which replies are trained, and what `return_labels` makes of a conversation that is rendered once."""

from collections.abc import Sequence

from autotok.calls.chat.requests import Chat
from autotok.calls.chat.training.endings import stop_tokens, through_stop, with_missing_stop
from autotok.calls.chat.training.reasoning import is_reasoned_twice, reasoning_of
from autotok.chat.conversation import ASSISTANT, Conversation, role_of
from autotok.chat.errors import MessageError
from autotok.chat.losses import size_without_spaces
from autotok.chat.prompt import CONTENT, FIELD, MessageSpan, Prompt
from autotok.errors import InputError

IGNORED = -100
TRAIN_ON = ("all", "last")

_USE_EXAMPLES = "Call training_examples(), which gives such a reply a row of its own"


def trained_replies(conversation: Conversation, train_on: str) -> list[int]:
    if train_on not in TRAIN_ON:
        raise InputError(f'train_on is "all" or "last", not {train_on!r:.60}.')
    messages = conversation.messages
    replies = [index for index, message in enumerate(messages) if _is_reply(message)]
    for index in replies:
        if (weight := messages[index].get("weight")) not in (None, 0, 1):
            raise MessageError(
                f"The weight of {conversation.describe(index)} is {weight!r:.40}, but labels cannot weigh a token. "
                "Write 0 for a reply that is only context, and 1 for one to train on."
            )
    chosen = replies[-1:] if train_on == "last" else replies
    if trained := [index for index in chosen if messages[index].get("weight") != 0]:
        return trained
    if not replies:
        raise MessageError("There is nothing to train on: no message is the assistant's. Add a reply.")
    which = "the last reply" if train_on == "last" else "every reply"
    raise MessageError(f"There is nothing to train on: {which} has the weight 0. Give a reply the weight 1.")


def with_stops(chat: Chat, prompt: Prompt) -> Prompt:
    """Each turn has its stop token. If the last reply has none, the text ends with that reply and gets one."""
    stops, turns = stop_tokens(chat.format), prompt.assistant_turns()
    stopped = [through_stop(prompt, turn, stops) for turn in turns]
    turns = [longer if longer and longer.end > turn.end else turn for turn, longer in zip(turns, stopped, strict=True)]
    is_open = chat.options.add_generation_prompt or chat.options.continue_final_message
    if turns and not stopped[-1] and not is_open:
        if chat.conversation.messages[(count := turns[-1].message + 1) :]:
            shorter = chat.with_messages(chat.conversation.messages[:count], False)
            return with_stops(shorter, shorter.prompt("exact"))
        prompt, turns[-1] = with_missing_stop(chat, prompt, turns[-1])
    return prompt._replace(find_turns=lambda _: turns)


def trained_turns(chat: Chat, prompt: Prompt, train_on: str) -> list[MessageSpan]:
    """`prompt` is what `with_stops` gave."""
    conversation, replies = chat.conversation, trained_replies(chat.conversation, train_on)
    chosen, turns = set(replies), prompt.assistant_turns()
    for index in replies:
        if reasoning_of(conversation.messages[index]) and _drops_reasoning(chat, prompt, index):
            raise MessageError(
                f"The chat template drops the reasoning of {conversation.describe(index)} once the conversation goes "
                f'on, so the model would learn that reply without it. {_USE_EXAMPLES}, or pass train_on="last".'
            )
    if not (trained := [turn for turn in turns if turn.message in chosen]):
        raise MessageError("There is nothing to train on: the chat template writes none of the replies. Fill them in.")
    if twice := next((turn for turn in trained if is_reasoned_twice(prompt, turn)), None):
        raise MessageError(
            f"The content of {conversation.describe(twice.message)} starts with reasoning, and the chat template puts "
            "empty reasoning before that. Move it to `reasoning_content`, or call training_examples(), which does so."
        )
    stops = stop_tokens(chat.format)
    is_continued = chat.options.continue_final_message and trained[-1].end == len(prompt.text)
    if trained[-1] == turns[-1] and not is_continued and not through_stop(prompt, turns[-1], stops):
        raise MessageError(
            f"Once the conversation goes on, the chat template ends {conversation.describe(turns[-1].message)} in no "
            "token that stops the model. Leave out add_generation_prompt and continue_final_message."
        )
    return [through_stop(prompt, turn, stops) or turn for turn in trained]


def check_something_is_left(labels: Sequence[Sequence[int]], samples: Sequence[int], single: bool) -> None:
    """`samples` has the conversation of each row. No model predicts the first token of a row."""
    left = {sample for sample, row in zip(samples, labels, strict=True) if max(row[1:], default=IGNORED) != IGNORED}
    if (empty := next((sample for sample in samples if sample not in left), None)) is not None:
        raise InputError(
            f"Truncation leaves nothing to train on in {'the conversation' if single else f'conversation {empty}'}. "
            'Raise max_length, or pass truncation="turns", which drops the oldest turns.'
        )


def _is_reply(message: dict[str, object]) -> bool:
    """A template may read ShareGPT's messages as they are."""
    return role_of(message) == ASSISTANT if "role" in message else message.get("from") in ("gpt", ASSISTANT)


def _drops_reasoning(chat: Chat, prompt: Prompt, index: int) -> bool:
    messages, written = chat.conversation.messages, _text_of(prompt, index)
    thought, content = reasoning_of(messages[index]), str(messages[index].get("content") or "")
    is_last = index == len(messages) - 1 and not chat.options.add_generation_prompt
    if is_last or written.count(thought) > content.count(thought):  # an answer may repeat its reasoning
        return False
    as_last = chat.with_messages(messages[: index + 1], False).unchecked_prompt("exact")
    return size_without_spaces(_text_of(as_last, index)) > size_without_spaces(written)


def _text_of(prompt: Prompt, index: int) -> str:
    own = (run for run in prompt.runs if run[2].message == index and run[2].part in (CONTENT, FIELD))
    return "".join(prompt.text[start:end] for start, end, _ in own)
