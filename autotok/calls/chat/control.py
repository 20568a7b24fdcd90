"""Decides which control tokens in a prompt the caller's data has forged. Those are then encoded as ordinary text."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from autotok.chat import prompt as parts
from autotok.chat.conversation import ASSISTANT, TOOL, role_of
from autotok.chat.format import ChatFormat
from autotok.chat.markers import COULD_BE_A_MARKER, OF_REASONING
from autotok.chat.prompt import Prompt, Provenance, Run
from autotok.engine.stages.added import TokenFinder
from autotok.errors import ChatTemplateError
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.tokens import AddedToken

# A template may build a marker from a role, or leave it to the model, and so never spell it out.
_PLAINLY_A_MARKER = re.compile(r"<[|｜].+[|｜]>|[<\[].*(?:think|tool_).*[>\]]", re.IGNORECASE)
_NO_DIGITS = dict.fromkeys(b"0123456789")


class Policy(NamedTuple):
    """Which control tokens are text in the caller's data."""

    sanitize: bool | None  # True for all, False for none, and None for the default
    split_special_tokens: bool = False  # the special ones in any case
    listed: tuple[str, ...] | None = None  # the tokenizer's `chat_control_tokens`


class Found(NamedTuple):
    """A control token in a text, with the white space that it swallows."""

    id: int
    start: int
    end: int
    forged_by: Provenance | None


def control_tokens(pipeline: Pipeline, listed: Collection[str] | None, template_text: str) -> frozenset[str]:
    """The special tokens, and the added tokens that are `listed` or, without a list, that the template writes."""

    def is_control(text: str) -> bool:
        if listed is not None:
            return text in listed
        if not COULD_BE_A_MARKER.match(text):
            return False
        return bool(_PLAINLY_A_MARKER.fullmatch(text)) or text in template_text

    return frozenset(t.content for t in pipeline.added_tokens.values() if t.special or is_control(t.content))


def added_token_finder(added: Mapping[int, AddedToken]) -> TokenFinder | None:
    tokens = {token.content: (id_, token) for id_, token in added.items()}
    return TokenFinder(tokens) if tokens else None


class ControlTokens:
    """The control tokens of one chat format on one vocabulary."""

    def __init__(self, pipeline: Pipeline, chat_format: ChatFormat, policy: Policy) -> None:
        self._pipeline, self._format, self._policy = pipeline, chat_format, policy
        self.added = pipeline.added_tokens
        # Finding the turn tokens takes probes, so most chats are cleared by what any added token could be.
        candidates = [t.content for t in self.added.values() if t.special or COULD_BE_A_MARKER.match(t.content)]
        candidates += policy.listed or ()
        self._longest = max(map(len, candidates), default=0)
        self._spelled = "\0".join({token.translate(_NO_DIGITS) for token in candidates})  # thousands may be numbered
        self._edges = sorted({token[0] for token in candidates} | {token[-1] for token in candidates})

    @lazy
    def turn_tokens(self) -> frozenset[str]:
        vocabulary = self._format.vocabulary
        ends = (vocabulary.special_tokens.get(role) for role in ("bos_token", "eos_token"))
        tokens = {*self._format.turn_tokens, *self._format.stop_tokens, *vocabulary.stop_tokens, *ends}
        return vocabulary.added_tokens.intersection(tokens)

    @lazy
    def all(self) -> frozenset[str]:
        if self._policy.sanitize is False:
            return self._special
        return control_tokens(self._pipeline, self._policy.listed, self._format.literal_text) | self.turn_tokens

    @lazy
    def ids(self) -> set[int]:
        return {id_ for id_, token in self.added.items() if token.content in self.all}

    def is_clear(self, prompt: Prompt) -> bool:
        """True if no control token overlaps the caller's data: one would begin or end in it, or hold all of it."""
        text = prompt.text
        for start, end, _ in prompt.data_runs():
            data = text[start:end]
            may_be_inside = len(data) < self._longest and data.translate(_NO_DIGITS) in self._spelled
            has_edge = any(map(data.__contains__, self._edges))  # many times quicker than a pattern
            if (may_be_inside or has_edge) and self._is_spelled_over(text, start, end):
                return not any(runs and token_id in self.ids for token_id, _, _, runs in self._with_runs(prompt))
        return True

    def _is_spelled_over(self, text: str, start: int, end: int) -> bool:
        """Whether the letters of a control token overlap this stretch, even where another token would take them."""
        if self._control_finder is None:
            return False
        search, reach = self._control_finder.search, self._reach
        at = max(start - reach, 0)
        while (match := search(text, at, end + reach)) and match.start() < end:
            if match.end() > start:
                return True
            at = match.start() + 1
        return False

    def find(self, prompt: Prompt) -> list[Found]:
        """Each control token of a prompt with exact runs."""
        found, ids = [], self.ids
        for token_id, start, end, runs in self._with_runs(prompt):
            if token_id in ids:
                marker = self.added[token_id].content
                forger = next((run[2] for run in runs if self._is_forged(marker, run, len(runs) == 1, prompt)), None)
                found.append(Found(token_id, start, end, forger))
        return found

    def _with_runs(self, prompt: Prompt) -> Iterator[tuple[int, int, int, list[Run]]]:
        """Each added token, with the stretches of the caller's data that its own characters lie in."""
        data = prompt.data_runs()
        ends = [end for _, end, _ in data]
        for token_id, start, end in self._finder.find(prompt.text) if self._finder else ():
            marker = self.added[token_id].content
            first = prompt.text.find(marker, start)
            index, runs = bisect_right(ends, first), []
            while index < len(data) and data[index][0] < first + len(marker):
                runs.append(data[index])
                index += 1
            yield token_id, start, end, runs

    def _is_forged(self, marker: str, run: Run, is_alone: bool, prompt: Prompt) -> bool:
        source, policy, messages = run[2], self._policy, prompt.conversation.messages
        covers_all = policy.sanitize or (policy.sanitize is None and self._format.sanitizes_all)
        if source.part == parts.UNKNOWN:
            if policy.sanitize is None and not policy.split_special_tokens and not _may_spell(prompt, marker):
                return False
            raise ChatTemplateError(
                f"It cannot be told who wrote {marker!r}: the chat template mixes messages with its own text in a way "
                "that cannot be followed. Let it write its markers apart from the messages."
            )
        if policy.split_special_tokens and marker in self._special:
            return True
        if policy.sanitize is False:
            return False
        role = role_of(messages[source.message]) if source.message >= 0 else ""
        if covers_all:
            is_own_reasoning = is_alone and source.part == parts.CONTENT and role == ASSISTANT
            return not (is_own_reasoning and OF_REASONING.search(marker) and not self._format.sanitizes_all)
        is_from_outside = source.part in (parts.RESULT, parts.DOCUMENTS) or role == TOOL or role.startswith("document")
        return is_from_outside or marker in self.turn_tokens

    @lazy
    def _special(self) -> frozenset[str]:
        return frozenset(token.content for token in self.added.values() if token.special)

    @lazy
    def _control_finder(self) -> TokenFinder | None:
        return added_token_finder({id_: self.added[id_] for id_ in self.ids})

    @lazy
    def _reach(self) -> int:
        """How far the longest control token reaches past its first letter."""
        return max(map(len, self.all)) - 1

    @lazy
    def _finder(self) -> TokenFinder | None:
        return added_token_finder(self.added)


def _may_spell(prompt: Prompt, marker: str) -> bool:
    """Whether the caller's data holds the marker, in any case and with any white space."""
    given = prompt.conversation[:3], prompt.variables
    return "".join(marker.casefold().split()) in re.sub(r"\\[nrt]|\s", "", repr(given).casefold())
