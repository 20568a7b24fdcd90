"""Finds the assistant's turns in a trace: from the end of the generation prompt through the end of the turn.

The trace says where each message's data is. Between two messages' data there is only the template's own text, and
there we look for the opening and the closing that the template showed in its probes.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from autotok.chat.conversation import ASSISTANT, SYSTEM, TOOL, USER, role_of
from autotok.chat.errors import TurnsNotLocated
from autotok.chat.format import RenderOptions
from autotok.chat.jinja.analysis.framing import END, LATER_USER, PROMPT, START, Closing, Framing, Opening
from autotok.chat.jinja.analysis.passages import NOT_DATA, Passage, find_passages
from autotok.chat.markers import MARKER, find_end, first_marker, shared, starts_with
from autotok.chat.prompt import CONTENT, LABEL, UNKNOWN, MessageSpan, Prompt, Run

_ROLES = (USER, ASSISTANT, TOOL, SYSTEM)


def generation_blocks(prompt: Prompt) -> list[MessageSpan]:
    """The turns of a template that marks them itself."""
    turns, messages = list(_blocks(prompt)), prompt.conversation.messages
    texts = (source.message for start, end, source in prompt.runs if start < end and source.part == CONTENT)
    if not turns and any(role_of(messages[index]) == ASSISTANT for index in texts):
        raise TurnsNotLocated("the chat template writes every reply outside its {% generation %} blocks")
    return turns


def located_turns(prompt: Prompt, options: RenderOptions, framing: Framing) -> list[MessageSpan]:
    return _Search(prompt, options, framing).run()


def _blocks(prompt: Prompt) -> Iterator[MessageSpan]:
    roles = list(map(role_of, prompt.conversation.messages))
    latest = previous_end = -1  # the last message that has been written, and where the last block ended
    for block, runs in _by_block(prompt.runs):
        messages = [source.message for _, _, source in runs if source.message >= 0 and source.part != LABEL]
        if any(source.part == UNKNOWN for _, _, source in runs):
            raise TurnsNotLocated("the chat template changes its output in a way that cannot be followed")
        if block and runs[0][0] < runs[-1][1]:
            start, end = runs[0][0], runs[-1][1]
            owner = next((index for index in messages if roles[index] == ASSISTANT), None)
            if owner is None:  # an empty reply, or a block for the end of the turn alone
                first = latest + (start != previous_end and roles[latest + 1 : latest + 2] == [ASSISTANT])
                owner = next((at for at in range(max(first, 0), len(roles)) if roles[at] == ASSISTANT), -1)
            for at, _, (message, part, _, _) in runs:  # a template may join replies that follow each other
                if message > owner and roles[message] == ASSISTANT and part != LABEL:
                    yield MessageSpan(start, at, owner)
                    start, owner = at, message
            yield MessageSpan(start, end, owner)
            messages.append(owner)
            previous_end = end
        latest = max([latest, *messages])


def _by_block(runs: Sequence[Run]) -> list[tuple[int, list[Run]]]:
    """The runs of each block, and those between blocks. A block whose output is written twice comes twice."""
    groups: list[tuple[int, list[Run]]] = []
    for run in runs:
        if groups and groups[-1][0] == run[2].block and groups[-1][1][-1][1] == run[0]:
            groups[-1][1].append(run)
        else:
            groups.append((run[2].block, [run]))
    return groups


class _Search:
    def __init__(self, prompt: Prompt, options: RenderOptions, framing: Framing) -> None:
        self._prompt, self._options, self._framing = prompt, options, framing
        self._roles = list(map(role_of, prompt.conversation.messages))
        self._passages = find_passages(prompt, self._roles)
        self._written = {passage.message for passage in self._passages}
        self._text = _without_data(prompt)
        self._turns: list[MessageSpan] = []
        self._left_open = -1  # the last message whose text follows the results of its calls, and precedes a reply
        self._from, self._previous = 0, START  # where the last data ended, and whose it was

    def run(self) -> list[MessageSpan]:
        roles, passages, latest = self._roles, self._passages, -1
        if ASSISTANT not in roles and (unknown := [role for role in roles if role not in _ROLES]):
            cause = f"no message has the role 'assistant', and {unknown[-1]!r} may stand for it"
            raise TurnsNotLocated(cause, "Give the model's replies the role 'assistant'.")
        spoken = list(dict.fromkeys(p.message for p in passages if p.message >= 0 and p.role in (USER, ASSISTANT)))
        if spoken != sorted(spoken):
            raise TurnsNotLocated("the chat template writes the messages in another order")
        last = Passage(
            len(roles), PROMPT if self._options.add_generation_prompt else END, len(self._text), len(self._text)
        )
        for passage, following in zip([*passages, last], [*passages[1:], last, last], strict=False):
            for index in range(latest + 1, passage.message):
                if roles[index] == ASSISTANT and index not in self._written:
                    self._add_turn_without_data(index, passage)
            latest = max(latest, passage.message)
            if passage.role == ASSISTANT:
                self._add_turn(passage, following, latest)
            self._from = passage.end
            if passage.message >= 0:
                self._previous = passage.role
        self._check_names()
        return self._turns

    def _add_turn(self, passage: Passage, following: Passage, latest: int) -> None:
        start = self._start(passage.message, passage.start, True)
        goes_on = bool(self._turns) and self._turns[-1].message == passage.message  # after the results of its calls
        if start is None and goes_on:
            start = passage.start
        elif start is None and self._turns and self._turns[-1][1:] == (self._from, self._left_open):
            start = self._from  # two replies with neither an end of turn nor a header between them
        elif start is None and passage.has_calls:
            gap = self._text[self._from : passage.start].lstrip()
            if gap and self._framing.before_call.endswith(gap):  # no header, and all of the gap is the call's own
                start = passage.start - len(gap)
        if start is None:
            raise TurnsNotLocated(f"message {passage.message} does not follow the template's generation prompt")
        if self._options.continue_final_message and following.role == END:
            end: int | None = len(self._text)
        else:
            end = self._end(passage.end, passage.has_calls, latest, following)
        if end is None and goes_on and following.role == ASSISTANT:
            end = passage.end
        if goes_on and following.role == ASSISTANT:
            self._left_open = passage.message
        if end is None:
            raise TurnsNotLocated(f"the end of the turn is missing after message {passage.message}")
        if start < end:
            self._turns.append(MessageSpan(start, end, passage.message))

    def _add_turn_without_data(self, index: int, following: Passage) -> None:
        """An empty reply still has its end of turn, unless the template skips it."""
        message = self._prompt.conversation.messages[index]
        content = message.get("content")
        texts = [part.get("text") for part in content if isinstance(part, dict)] if type(content) is list else [content]
        # What stands before a marker may be reasoning, which templates drop.
        if any(isinstance(text, str) and MARKER.split(text)[-1].strip() for text in texts):
            fix = "Give the message the form that the template reads, such as a string in place of a list of parts."
            raise TurnsNotLocated(f"the chat template leaves out the text of message {index}", fix)
        if (start := self._start(index, following.start, False)) is None:
            return
        if (end := self._end(start, bool(message.get("tool_calls")), index, following)) is not None and start < end:
            self._turns.append(MessageSpan(start, end, index))
            self._from, self._previous = start, ASSISTANT

    def _start(self, index: int, limit: int, has_data: bool) -> int | None:
        gap = self._text[self._from : limit]
        # An empty message in between leaves its header and its end in the gap.
        empty = self._roles[index - 1] if index and index - 1 not in self._written else ASSISTANT
        after_empty = empty != ASSISTANT
        usual = (USER, START) if self._previous == START else (self._previous, USER, LATER_USER)
        done, without_header = self._turns[-1].end if self._turns else 0, None
        for previous in (empty, *usual) if after_empty else usual:
            opening = self._framing.opening(previous if previous in (*_ROLES, START, LATER_USER) else USER)
            if opening and (found := _opening_in(opening, gap, after_empty and has_data)):
                at, start = self._from + found[0], self._from + found[1]
                # The prompt may go on past the gap: over empty reasoning, or into a message that opens with <think>.
                after_user = self._framing.opening(USER) or opening
                for rest in (after_user if previous == ASSISTANT else opening).rests[:1]:
                    if rest.strip() and self._prompt.text.startswith(rest, at):
                        start = max(start, at + len(rest))
                if self._text[start:done].strip():
                    continue
                if previous == TOOL and self._text.startswith(after_user.anchor, start, limit):
                    start += len(after_user.anchor)  # the prompt after a result has no header, but the reply got one
                if opening.anchor:
                    return max(start, done)
                if without_header is None:  # it fits any gap, so it is the last resort
                    without_header = max(start, done)
        return without_header

    def _end(self, at: int, has_calls: bool, latest: int, following: Passage) -> int | None:
        gap, upcoming = self._text[at : following.start], following.role
        if latest + 1 < len(self._roles) and latest + 1 not in self._written:
            upcoming = self._roles[latest + 1]
        expected = True
        for role in (upcoming, following.role, TOOL if has_calls else USER, END):
            for kind in (has_calls, not has_calls):
                if closing := self._framing.closing(kind, role if role in (*_ROLES, END, PROMPT) else USER):
                    if (expected or closing.own) and (end := _closing_in(closing, gap, role == END)) is not None:
                        return at + end + (self._unforeseen_end(closing, gap, end) if has_calls else 0)
                    expected = False
        return None

    def _unforeseen_end(self, closing: Closing, gap: str, end: int) -> int:
        """Some templates end the turn after several calls, but not after the single one of the probes."""
        if self._framing.end_of_turn_in(gap[:end]):
            return 0
        more = gap[end : end + self._framing.end_of_turn_in(gap[end:])]
        is_own = not MARKER.sub("", more).strip() and first_marker(closing.rest) not in MARKER.findall(more)
        return len(more) if is_own else 0

    def _check_names(self) -> None:
        """A speaker's name in the header changes the header, so the opening that was found may be only part of it."""
        named = {index for index, message in enumerate(self._prompt.conversation.messages) if "name" in message}
        if starts := {turn.message: turn.start for turn in reversed(self._turns) if turn.message in named}:
            for start, _, (message, part, call, _) in self._prompt.runs:
                if part == LABEL and not call and start >= starts.get(message, len(self._text)):
                    raise TurnsNotLocated(f"the name in message {message} stands after the generation prompt")


def _without_data(prompt: Prompt) -> str:
    """The text with the caller's data blanked out, so that a marker in a message is never taken for the template's."""
    pieces: list[str] = []
    done, text = 0, prompt.text
    for start, end, source in prompt.runs:
        if source.part not in NOT_DATA:
            pieces += text[done:start], "\0" * (end - start)
            done = end
    return "".join(pieces) + text[done:]


@lru_cache(maxsize=256)
def _opening_in(opening: Opening, gap: str, last: bool) -> tuple[int, int] | None:
    """Where the anchor ends, and where the prompt does."""
    at = find_end(opening.anchor, gap, last) if opening.anchor else 0
    if at is None:
        return None
    after = gap[at:]
    length = max((shared(after, rest) for rest in opening.rests), default=0)
    if not any(starts_with(after, rest) and shared(after, rest) == length for rest in opening.rests):
        # Such as a reply with reasoning, where the prompt has closed the reasoning already.
        length = max((shared(after, rest) for rest in opening.switched if starts_with(after, rest)), default=length)
    elif after.startswith("</", length) and opening.rests[0].endswith("\n") and not after.startswith(opening.rests):
        # <think></think> cannot follow a prompt that has a line end after <think>. It is the prompt without reasoning.
        length += len(first_marker(after[length:]) or "")
    if not opening.anchor and after.strip() and not any(starts_with(after, rest) for rest in opening.rests or [""]):
        return None  # half a prompt is no proof
    return at, at + length


@lru_cache(maxsize=256)
def _closing_in(closing: Closing, gap: str, is_last: bool) -> int | None:
    if closing.own:
        return find_end(closing.own, gap)
    if not closing.rest.strip() and gap.strip() and not is_last:
        return None  # nothing shows where the next turn begins
    end = gap.find(closing.rest) if closing.rest.strip() else gap.rfind(closing.rest)
    return None if end < 0 else end
