"""`training_examples`: each reply after the very ids that the model gets when it generates, in the fewest rows."""

from collections.abc import Iterator
from typing import NamedTuple

from autotok.calls.chat.encoding import ChatEncoder
from autotok.calls.chat.requests import Chat
from autotok.calls.chat.training.labels import IGNORED, trained_replies
from autotok.calls.chat.training.replies import Written, find_reply, write_reply
from autotok.chat.prompt import MessageSpan, Prompt

Example = dict[str, list[int]]


class _Reply(NamedTuple):
    """The prompt is `ids[:start]`, and the model writes `ids[start:end]`."""

    ids: list[int]
    start: int
    end: int


def training_examples(encoder: ChatEncoder, chat: Chat, train_on: str) -> list[Example]:
    texts: list[tuple[Written, list[MessageSpan]]] = []
    for index in reversed(trained_replies(chat.conversation, train_on)):
        if texts and (span := find_reply(chat, index, texts[-1][0])):
            texts[-1][1].append(span)
        else:
            written = write_reply(chat, index)
            texts.append((written, [written.reply]))
    return _rows([reply for written, spans in texts for reply in _encoded(encoder, chat, written.prompt, spans)])


def _encoded(encoder: ChatEncoder, chat: Chat, prompt: Prompt, spans: list[MessageSpan]) -> Iterator[_Reply]:
    """The text is encoded once. A reply is encoded apart only if it would change the last tokens of its prompt."""
    ids, places = encoder.located(chat, prompt, sorted({edge for span in spans for edge in span[:2]}))
    encoder.check_stop(chat, prompt, spans[0].end, ids[-1])  # the text ends with that reply
    for start, end, _ in spans:
        (first, past_first), (stop, past_stop) = places[start], places[end]
        header = encoder.header_ids(prompt.own_text_before(start))
        if header and (first, stop) == (past_first, past_stop) and ids[first - len(header) : first] == header:
            yield _Reply(ids, first, stop)
            continue
        asked = encoder.ids(chat, prompt.cut(0, start))
        if stop == past_stop and len(asked) == first == past_first and ids[:first] == asked:
            yield _Reply(ids, first, stop)
        else:
            apart = asked + encoder.ids_after(chat, asked, prompt.cut(start, end))
            yield _Reply(apart, len(asked), len(apart))


def _rows(replies: list[_Reply]) -> list[Example]:
    """`replies` are from the last to the first. One joins any row that starts with its prompt and itself."""
    rows: list[tuple[_Reply, Example]] = []
    for reply in replies:
        ids, start, end = reply
        row = next((row for last, row in rows if _has_room(row, last, reply)), None)
        if row is None:
            row = {"input_ids": ids[:end], "labels": [IGNORED] * end}
            rows.append((reply, row))
        row["labels"][start:end] = ids[start:end]
    return [row for _, row in reversed(rows)]


def _has_room(row: Example, last: _Reply, reply: _Reply) -> bool:
    ids, start, end = reply
    if row["labels"][start:end] != [IGNORED] * (end - start):
        return False
    return ids is last.ids or (ids[start:end] == last.ids[start:end] and ids[:start] == last.ids[:start])
