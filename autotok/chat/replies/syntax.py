"""From the text between the parts of rendered probes to the delimiters of a response template."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from autotok.chat.conversation import REASONING
from autotok.chat.probes import ANSWER, ARGUMENTS, ASKED_AGAIN, FOLLOW_UP, IDS, NAMES, RESULT, THOUGHT
from autotok.chat.replies.calls import BODY, CallSyntax
from autotok.chat.replies.patterns import MarkerPatterns, any_of, escaped
from autotok.chat.replies.reasoning import around_thought, within_content
from autotok.chat.replies.samples import Reply, ReplyWriter, after
from autotok.chat.replies.template import RULES
from autotok.errors import ChatTemplateError

START, END = "start", "end"
_SPACE = r"\s*+"
_NEVER = "(?!)"
_AT_START = r"(?<=\A\s{0,8})"
_AFTER_DELIMITER = r"\G"
_HEADER_LENGTH = 60  # characters on either side of a tool's name


class Gap(NamedTuple):
    """The template's own text between two parts of a reply."""

    left: str
    text: str
    right: str


class ReplySyntax:
    """What one chat template writes around reasoning, answer and calls. `stops` are further tokens that end a turn."""

    def __init__(
        self, writer: ReplyWriter, calls: CallSyntax | None, markers: MarkerPatterns, stops: tuple[str, ...]
    ) -> None:
        self.writer, self.calls, self.markers, self.stops = writer, calls, markers, stops
        replies = [Reply(ANSWER), Reply(ANSWER, THOUGHT)]
        if calls:
            shapes = [("", ""), (ANSWER, ""), ("", THOUGHT), (ANSWER, THOUGHT)]
            replies += [Reply(*shape, [ARGUMENTS] * count) for count in (1, 2) for shape in shapes]
            replies = list(filter(writer.is_distinct, replies))
        self._turns = list(filter(None, map(writer.turn, replies)))
        turns = list(map(calls.mark, self._turns)) if calls else self._turns
        prompts = [writer._replace(switches=s).after_question(prompt=True) for s in writer.all_switches()]
        head = markers.shared_start(*filter(None, [prompts[0], *turns])).partition(ANSWER)[0]

        thinking = next((turn for turn in turns if THOUGHT in turn), None)
        self.reasoning = around_thought(thinking, head, markers) if thinking else None
        self.reasoning = self.reasoning or within_content(writer, prompts, markers)
        if self.reasoning:
            head = head.partition(self.reasoning.opener)[0].rstrip().removesuffix(self.reasoning.closer)
        self.head = self._own_part(head)
        if not self.head:
            raise ChatTemplateError("Nothing marks the start of the assistant's turn.")
        self._head_length = len(head)
        self._gaps = self.gaps(calls.mark if calls else str)
        self.ends = list(dict.fromkeys([*self._turn_ends(turns[0]), *stops]))
        self._skipped: list[str] = []  # patterns of text that belongs to no field
        self.stray = [marker for marker in markers.within(writer.source) if re.search("[|｜]", marker)]
        self._call_starts: list[str] = []
        self._call_ends: list[str] = []
        self._remarks: list[str] = []  # patterns that open a model's words before a call
        self.response_template = self._response_template()

    def gaps(self, mark: Callable[[str], str]) -> list[Gap]:
        """Those of all probes. `mark` puts BODY in the place of each call's body."""
        return [gap for turn in self._turns for gap in _gaps(mark(turn)[self._head_length :])]

    def _response_template(self) -> dict[str, Any]:
        fields = {}
        end = any_of(map(escaped, self.ends))
        calls = self._call_field(self.calls, end) if self.calls else None
        if self.reasoning:
            opener, closer = map(self.markers.pattern, self.reasoning)
            openers = [f"(?:{_SPACE}{opener})++"]
            if self.writer.is_distinct(Reply(ANSWER, calls=[ARGUMENTS])):
                self._skipped += [_AFTER_DELIMITER + remark for remark in self._remarks]
            else:  # the template writes such words as reasoning, and could not write them beside it
                openers += self._remarks
            fields[self.writer.reasoning_key or REASONING] = {
                "open_pattern": f"{_AFTER_DELIMITER}(?:{any_of(openers)}){_SPACE}",
                "close_pattern": closer + _SPACE + (f"|(?={end})" if end else ""),
                "repeats": True,
                "join": "",
            }
            self._skipped.append(_AT_START + closer)  # a prompt may switch reasoning off with the closer alone
        if calls:
            fields["tool_calls"] = calls
        for gap in self._gaps:
            if gap.left != BODY and gap.right != BODY:
                self._skip(gap.left, self._past_heads(gap.left, self.bare(gap)))
        anchors = list(map(self.markers.pattern, self._anchors()))
        if len(anchors) > 1:  # the model may open a turn itself
            self._skipped.append(_AFTER_DELIMITER + anchors[0])
        skipped = any_of([*self._skipped, r"\A\s"])
        closers = [f"(?:{end}).*"] if end else []
        closers.append(f"(?:{skipped}){_SPACE}")
        markers = {"end": self.ends, "stray": self.stray, "call_start": self._call_starts, "call_end": self._call_ends}
        rules: dict[str, list[Any]] = {name: list(dict.fromkeys(found)) for name, found in markers.items() if found}
        if self.calls and self.calls.verbatim:
            rules["verbatim"] = list(self.calls.verbatim)
        fields["content"] = {
            "close_pattern": "|".join(closers),
            "repeats": True,
            "join": "",
            "content_args": {RULES: rules},
        }
        return {"defaults": {"role": "assistant"}, "start_anchor_pattern": any_of(anchors), "fields": fields}

    def _own_part(self, head: str) -> str:
        """Without the end of the user's turn, since a system message or a tool's result may end otherwise."""
        found = self.markers.within(head)
        if len(found) > 1:
            head = head.partition(found[0])[2]
        return head.strip()

    def _anchors(self) -> list[str]:
        """After a tool's result, some models go on in the same turn."""
        prompt = after(RESULT, self.writer.render(self.writer.tool_round(), prompt=True))
        for marker in self.reasoning or ():
            prompt = prompt.partition(marker)[0]
        if self.head in prompt or not (found := self.markers.within(prompt)):
            return [self.head]
        return [self.head, prompt[prompt.rindex(found[-1]) :].strip()]

    def _turn_ends(self, plain: str) -> list[str]:
        """The markers that follow a reply and stand nowhere within one. Some turns end where the next begins."""
        writer, within, leading = self.writer, self.markers.within, self.markers.leading
        inner = {marker for gap in self._gaps if gap.right != END for marker in within(gap.text)}
        history = writer.after_question(writer.message(Reply(ANSWER)), ASKED_AGAIN)
        tails = [gap.text for gap in self._gaps if gap.left == ANSWER and gap.right == END]
        tails.append(after(ANSWER, history).partition(FOLLOW_UP)[0])
        ends = [marker for tail in tails for marker in [m for m in leading(tail) if m not in inner][:1]]
        if not self.calls:
            return ends
        tail = next((gap.text for gap in self._gaps if gap.left == BODY and gap.right == END), "")
        if within(after(ANSWER, plain)):
            last = [] if any(end in tail for end in ends) else within(tail)[-1:]
        else:
            to_result = after(BODY, self.calls.mark(writer.after_question(*writer.tool_round())))
            last = leading(to_result.removeprefix(tail).partition(RESULT)[0])[:1]
        for name in writer.prober.format.variables:  # with built-in tools, a call may end otherwise
            if name.endswith("_tools"):
                other = writer._replace(prober=writer.prober.with_variables({name: [ANSWER]}))
                ending = after(BODY, self.calls.mark(other.turn(Reply(calls=[ARGUMENTS]))))
                last += within(ending)[-1:] if not any(end in ending for end in ends) else []
        return ends + [marker for marker in last if marker not in inner]

    def bare(self, gap: Gap) -> str:
        """A gap without the markers of reasoning, and without the end of the turn and all after that."""
        text = gap.text.strip()
        for end in self.ends if gap.right == END else ():
            text = text.partition(end)[0].strip()
        if self.reasoning and gap.left in (START, THOUGHT):
            for marker in self.reasoning:
                text = text.removeprefix(marker).strip()
        return text

    def _past_heads(self, left: str, text: str) -> str:
        """Some replies are a row of messages, each of which begins like the turn itself."""
        closer, head, rest = text.rpartition(self.head)
        if head:
            self._skip(left, closer.strip())
            self._skipped.append(self.markers.pattern(head))
        return rest.strip()

    def _skip(self, left: str, text: str) -> None:
        """Pass over this text where the template writes it. Elsewhere it is a part of the answer."""
        pattern, has_marker = self.markers.pattern(text), bool(self.markers.within(text))
        if left == ANSWER:
            if has_marker:
                self._skipped.append(pattern)
        elif text:
            self._skipped.append((_AT_START if left == START and not has_marker else _AFTER_DELIMITER) + pattern)

    def _call_field(self, syntax: CallSyntax, end: str) -> dict[str, Any]:
        markers = self.markers
        behind = [gap._replace(text=self.bare(gap)) for gap in self._gaps if gap.left == BODY]
        closer = markers.shared_start(*(gap.text for gap in behind)).strip()
        gaps = [gap._replace(text=self.bare(gap)) for gap in self._gaps if gap.right == BODY and gap.left != BODY]
        gaps += [gap._replace(text=gap.text[len(closer) :].strip()) for gap in behind]
        openers: list[str] = []
        sequels = [end, r"\Z" if closer else ""]
        for left, whole, right in gaps:
            text = self._past_heads(left, whole)
            if right == BODY:
                openers += self._call_opener(syntax, left, text, closer), *self._other_openers(syntax, left, text)
            else:
                self._skip(left, text)
            if left == BODY and (whole or right == BODY):
                next_body = _SPACE + syntax.body_start if right == BODY else ""
                sequels.append(_unnamed(markers.pattern(whole) + next_body))
        closing = markers.pattern(closer)
        self.stray += [marker for marker in markers.within(closer)[-1:] if markers.leading(closer)]
        self._call_ends += markers.within(closer)[-1:]
        if not markers.within(closer):
            # Spaces alone must not start a match: a long run of them would be searched again at each chunk.
            following = any_of(sequel.removeprefix(_SPACE) for sequel in sequels if sequel) or _NEVER
            closing += f"(?={_SPACE if closer else ''}(?:{following}))"
        opening = any_of(openers)
        field = {"open_pattern": opening, "close_pattern": closing + _SPACE, **syntax.field}
        if any(IDS[0] in gap.text for gap in gaps if gap.right == BODY):
            field["transform"] = field["transform"] | {"id": "{id}"}
        return field

    def _call_opener(self, syntax: CallSyntax, left: str, text: str, closer: str) -> str:
        markers = self.markers
        pattern, found = markers.pattern(text), markers.within(text)
        self.stray += found[:1]
        self._call_starts += found[:1] if left != BODY else []
        if not found and syntax.body_start:
            pattern += f"{_SPACE}(?={_unnamed(syntax.body_start)})"
        if markers.leading(text):
            return pattern
        if left == BODY and closer and not found:
            return rf"{_AFTER_DELIMITER}(?<={escaped(closer[-1])}\s{{0,8}}){pattern}"
        if left == ANSWER and not text.startswith(NAMES):
            return pattern
        return _AFTER_DELIMITER + _SPACE + pattern

    def _other_openers(self, syntax: CallSyntax, left: str, text: str) -> list[str]:
        """Forms that models write and their templates do not. Each has a marker, and so cannot be an answer."""
        markers, start = self.markers, _AFTER_DELIMITER + _SPACE
        if not text and left != BODY:  # a call without a marker may follow one that the template has for other calls
            spare = [marker for marker in self.stray if marker not in self.ends and marker not in self.head]
            self._call_starts += spare
            opener = f"{start}(?:{any_of(map(escaped, spare))}){_SPACE}(?={_unnamed(syntax.body_start)})"
            return [opener] if spare else []
        found = markers.within(text)
        address = text.partition(found[0])[0].strip() if len(found) > 1 else ""
        if address.endswith(NAMES) and address not in NAMES:  # in a header of several parts, it may come later
            first, last = escaped(found[0]), escaped(found[-1])
            rest = f"(?:(?!{last}).){{0,{_HEADER_LENGTH}}}"
            if channel := re.match(r"\w+", text.partition(found[0])[2]):  # without an address, it holds words
                self._remarks.append(f"{_SPACE}{first}{_SPACE}{channel[0]}{_SPACE}{last}")
            return [f"{start}{first}{rest}?{markers.pattern(address)}{rest}{last}"]
        return []


def _gaps(turn: str) -> list[Gap]:
    pieces = re.split(f"({THOUGHT}|{ANSWER}|{BODY})", turn)
    parts = pairwise([START, *pieces[1::2], END])
    return [Gap(left, text, right) for (left, right), text in zip(parts, pieces[::2], strict=True)]


def _unnamed(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)
