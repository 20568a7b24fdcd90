"""Makes a reply end in a token that stops the model, wherever the format or its generation blocks end the turn."""

from contextlib import suppress

from autotok.calls.chat.requests import Chat
from autotok.chat.conversation import calls_of
from autotok.chat.errors import TurnsNotLocated
from autotok.chat.format import ChatFormat
from autotok.chat.probes import ANSWERED, ASKED, ASKED_AGAIN, CALLED, result
from autotok.chat.prompt import MessageSpan, Prompt
from autotok.errors import ChatTemplateError


def stop_tokens(chat_format: ChatFormat) -> tuple[str, ...]:
    vocabulary = chat_format.vocabulary
    tokens = (*chat_format.stop_tokens, *vocabulary.stop_tokens, vocabulary.special_tokens.get("eos_token"))
    return tuple(filter(None, tokens))


def through_stop(prompt: Prompt, turn: MessageSpan, stops: tuple[str, ...]) -> MessageSpan | None:
    """The turn through its stop token, which a generation block may leave out or run past. None if it has none."""
    before = prompt.own_text_before(turn.end)
    before = before[max(len(before) - (turn.end - turn.start), 0) :]
    if ends := [before.find(stop) + len(stop) for stop in stops if stop in before]:
        return turn._replace(end=turn.end - len(before) + min(ends))
    after = prompt.own_text_after(turn.end)
    if stop := next(filter(after.lstrip().startswith, stops), None):
        return turn._replace(end=turn.end + after.find(stop) + len(stop))
    return None


def with_missing_stop(chat: Chat, prompt: Prompt, turn: MessageSpan) -> tuple[Prompt, MessageSpan]:
    """The prompt through its last reply, for which the format wrote no stop token, and then that token."""
    ending = _missing_end(chat, bool(calls_of(prompt.conversation.messages[turn.message])))
    prompt = prompt.cut(0, turn.end)
    text = prompt.text + (ending.lstrip() if prompt.text[-1:].isspace() else ending)
    return prompt._replace(text=text), turn._replace(end=len(text))


def _missing_end(chat: Chat, has_calls: bool) -> str:
    """What ends such a turn once another message follows, as the next speaker's marker does; or else the eos."""
    stops = stop_tokens(chat.format)
    ending = [CALLED, result()] if has_calls else [ANSWERED, ASKED_AGAIN]
    with suppress(ChatTemplateError):
        probe = chat.prober.render([ASKED, *ending], spans=True)
        for turn in probe.assistant_turns()[:1]:
            if stopped := through_stop(probe, turn, stops):
                text = probe.text[: stopped.end]
                stop = next(filter(text.endswith, stops))
                return text[len(text.removesuffix(stop).rstrip()) :]
    if not stops:
        raise TurnsNotLocated("no token is known that stops the model", "Set the tokenizer's eos_token.")
    return str(chat.format.vocabulary.special_tokens.get("eos_token") or stops[0])
