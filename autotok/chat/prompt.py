"""A rendered conversation: its text, and who wrote each character of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from autotok.chat.conversation import Conversation

NO_MESSAGE = -1

# The parts that a stretch of text can be.
CONTENT = "content"
FIELD = "field"  # any other text of a message, such as its reasoning
FUNCTION = "function"  # the name of a called tool, which templates repeat in the header of its result
ARGUMENT = "argument"
LABEL = "label"  # a name or an id
RESULT = "result"  # a tool's output, stored inside another message
TOOLS, DOCUMENTS, VARIABLE = "tools", "documents", "variable"  # of no message
TEMPLATE = "template"  # the template's own text, inside a {% generation %} block
UNKNOWN = "unknown"  # text that the template has mixed beyond telling apart


class Provenance(NamedTuple):
    """Where some characters came from."""

    message: int
    part: str
    call: int = 0  # which of the message's tool calls, from 1
    block: int = 0  # which {% generation %} block wrote them, from 1


Run = tuple[int, int, Provenance]


class MessageSpan(NamedTuple):
    """Characters that belong to a message."""

    start: int
    end: int
    message: int


class Prompt(NamedTuple):
    text: str
    runs: Sequence[Run]  # the stretches that the caller supplied, in order. The format wrote all others
    conversation: Conversation  # as the format got it
    find_turns: Callable[["Prompt"], list[MessageSpan]]
    is_exact: bool = True  # if not, the runs were found by searching the text, and each may be at another occurrence
    variables: Mapping[str, Any] = {}  # the caller's, where a run is of unknown origin

    def assistant_turns(self) -> list[MessageSpan]:
        """What the model would write: from the end of each generation prompt through the end of that turn."""
        return self.find_turns(self)

    def spans_outside(self, turns: list[MessageSpan]) -> list[MessageSpan]:
        """The text of the messages, other than the assistant's, where it is not inside one of the turns."""
        spans, following = [], iter(turns)
        turn, speakers = next(following, None), {turn.message for turn in turns}
        for start, end, (message, part, _, _) in self.runs:
            while turn and turn.end <= start:
                turn = next(following, None)
            if message < 0 or start == end or (turn and turn.start <= start and end <= turn.end):
                continue
            if message not in speakers or part not in (FUNCTION, LABEL):  # those are repeated in a result's header
                spans.append(MessageSpan(start, end, message))
        return spans

    def data_runs(self) -> list[Run]:
        """The runs that hold some of the caller's data."""
        return list(filter(_is_data, self.runs))

    def own_text_before(self, place: int) -> str:
        """What the format wrote between the last of the caller's data and this place."""
        for index in reversed(range(bisect_left(self.runs, place, key=lambda run: run[0]))):
            if _is_data(run := self.runs[index]):
                return self.text[run[1] : place]
        return self.text[:place]

    def own_text_after(self, place: int) -> str:
        for index in range(bisect_right(self.runs, place, key=lambda run: run[1]), len(self.runs)):
            if _is_data(run := self.runs[index]):
                return self.text[place : run[0]]
        return self.text[place:]

    def cut(self, start: int, end: int | None = None) -> "Prompt":
        end = len(self.text) if end is None else end
        runs = [(max(a, start) - start, min(b, end) - start, s) for a, b, s in self.runs if a < end and start < b]
        return self._replace(text=self.text[start:end], runs=runs)

    def followed_by(self, other: "Prompt") -> "Prompt":
        """With the conversation of the other."""
        shift = len(self.text)
        runs = [*self.runs, *((start + shift, end + shift, source) for start, end, source in other.runs)]
        return other._replace(text=self.text + other.text, runs=runs)

    def preceded_by(self, text: str, source: Provenance | None = None) -> "Prompt":
        """Without a `source`, the text is the format's own."""
        return self._replace(text=text, runs=[(0, len(text), source)] if source else []).followed_by(self)


def _is_data(run: Run) -> bool:
    start, end, source = run
    return start < end and source.part != TEMPLATE


class PromptBuilder:
    """Writes a `Prompt` from left to right, for a chat format that is code. `index` is that of a message."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._pieces: list[str] = []
        self._runs: list[Run] = []
        self._turns: list[MessageSpan] = []
        self._length = 0

    def write(self, text: str) -> None:
        """Text of the format's own. Only this can hold a turn token."""
        self._pieces.append(text)
        self._length += len(text)

    def content(self, index: int, text: str) -> None:
        """The content of a message, be it a question, an answer or a tool's result."""
        self._data(text, Provenance(index, CONTENT))

    def field(self, index: int, text: str) -> None:
        """Any other text of a message, such as its reasoning or an id."""
        self._data(text, Provenance(index, FIELD))

    def calls(self, index: int, text: str) -> None:
        """Text with the names or arguments of a message's tool calls."""
        self._data(text, Provenance(index, ARGUMENT))

    def tools(self, text: str) -> None:
        self._data(text, Provenance(NO_MESSAGE, TOOLS))

    def documents(self, text: str) -> None:
        self._data(text, Provenance(NO_MESSAGE, DOCUMENTS))

    def variable(self, text: str) -> None:
        """The value of one of the caller's keywords."""
        self._data(text, Provenance(NO_MESSAGE, VARIABLE))

    @contextmanager
    def assistant_turn(self, index: int) -> Iterator[None]:
        """Around all that the model would write for this message, through the token that ends its turn."""
        start = self._length
        yield
        self._turns.append(MessageSpan(start, self._length, index))

    def prompt(self) -> Prompt:
        turns = list(self._turns)
        return Prompt("".join(self._pieces), tuple(self._runs), self._conversation, lambda _: turns)

    def _data(self, text: str, source: Provenance) -> None:
        self._runs.append((self._length, self._length + len(text), source))
        self.write(text)
