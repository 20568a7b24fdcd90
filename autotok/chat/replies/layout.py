"""From the text between the parts of rendered probes to the delimiters of a response template."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from autotok.chat.probes import ANSWER, ARGUMENTS, FOLLOW_UP, IDS, NAMES, RESULT, THOUGHT, said
from autotok.chat.replies.calls import BODY, CallSyntax
from autotok.chat.replies.patterns import MarkerPatterns, any_of, escaped
from autotok.chat.replies.reasoning import DEFAULT_KEY, around_thought, within_content
from autotok.chat.replies.samples import Reply, ReplyWriter, after
from autotok.chat.replies.template import STRICT
from autotok.errors import ChatTemplateError

_START, _END = "start", "end"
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


class Layout:
    """What one chat template writes around reasoning, answer and calls. `stops` are further tokens that end a turn."""

    def __init__(
        self, writer: ReplyWriter, syntax: CallSyntax | None, markers: MarkerPatterns, stops: tuple[str, ...]
    ) -> None:
        self._writer, self._syntax, self._markers = writer, syntax, markers
        replies = [Reply(ANSWER), Reply(ANSWER, THOUGHT)]
        if syntax:
            shapes = [("", ""), (ANSWER, ""), ("", THOUGHT), (ANSWER, THOUGHT)]
            replies += [Reply(*shape, [ARGUMENTS] * count) for count in (1, 2) for shape in shapes]
            replies = list(filter(writer.is_distinct, replies))
        turns = [syntax.mark(turn) if syntax else turn for turn in map(writer.turn, replies) if turn]
        prompts = [writer._replace(switches=s).after_question(prompt=True) for s in writer.all_switches()]
        head = markers.shared_start(*filter(None, [prompts[0], *turns])).partition(ANSWER)[0]

        thinking = next((turn for turn in turns if THOUGHT in turn), None)
        self._reasoning = around_thought(thinking, head, markers) if thinking else None
        self._reasoning = self._reasoning or within_content(writer, prompts, markers)
        if self._reasoning:
            head = head.partition(self._reasoning.opener)[0].rstrip().removesuffix(self._reasoning.closer)
        self._head = self._own_part(head)
        if not self._head:
            raise ChatTemplateError("Nothing marks the start of the assistant's turn.")
        self._gaps = [gap for turn in turns for gap in _gaps(turn[len(head) :])]
        self._ends = list(dict.fromkeys([*self._turn_ends(turns[0]), *stops]))
        self._skipped: list[str] = []  # patterns of text that belongs to no field
        self._stray = [marker for marker in markers.within(writer.source) if re.search("[|｜]", marker)]

    def response_template(self) -> dict[str, Any]:
        fields = {}
        end = any_of(map(escaped, self._ends))
        if self._reasoning:
            opener, closer = map(self._markers.pattern, self._reasoning)
            fields[self._writer.reasoning_key or DEFAULT_KEY] = {
                "open_pattern": f"{_AFTER_DELIMITER}(?:{_SPACE}{opener})++{_SPACE}",
                "close_pattern": closer + _SPACE + (f"|(?={end})" if end else ""),
                "repeats": True,
                "join": "\n",
            }
            self._skipped.append(_AT_START + closer)  # a prompt may switch reasoning off with the closer alone
        if self._syntax:
            fields["tool_calls"] = self._calls(self._syntax, end)
        for gap in self._gaps:
            if gap.left != BODY and gap.right != BODY:
                self._skip(gap.left, self._past_heads(gap.left, self._bare(gap)))
        anchors = list(map(self._markers.pattern, self._anchors()))
        self._skipped += [_AFTER_DELIMITER + anchors[0]] * (len(anchors) > 1)  # the model may open a turn itself
        skipped = any_of([*self._skipped, r"\A\s"])
        closers = [f"(?:{end}).*"] * bool(end) + [f"(?:{skipped}){_SPACE}"]
        rules = {"end": self._ends, "stray": list(dict.fromkeys(self._stray))}
        fields["content"] = {
            "close_pattern": "|".join(closers),
            "repeats": True,
            "join": "\n",
            "content_args": {STRICT: {name: markers for name, markers in rules.items() if markers}},
        }
        return {"defaults": {"role": "assistant"}, "start_anchor_pattern": any_of(anchors), "fields": fields}

    def _own_part(self, head: str) -> str:
        """Without the end of the user's turn, since a system message or a tool's result may end otherwise."""
        found = self._markers.within(head)
        if len(found) > 1:
            head = head.partition(found[0])[2]
        return head.strip()

    def _anchors(self) -> list[str]:
        """After a tool's result, some models go on in the same turn."""
        prompt = after(RESULT, self._writer.render(self._writer.tool_round(), prompt=True))
        for marker in self._reasoning or ():
            prompt = prompt.partition(marker)[0]
        if self._head in prompt or not (found := self._markers.within(prompt)):
            return [self._head]
        return [self._head, prompt[prompt.rindex(found[-1]) :].strip()]

    def _turn_ends(self, plain: str) -> list[str]:
        """The markers that follow a reply and stand nowhere within one. Some turns end where the next begins."""
        writer, within, leading = self._writer, self._markers.within, self._markers.leading
        inner = {marker for gap in self._gaps if gap.right != _END for marker in within(gap.text)}
        history = writer.after_question(writer.message(Reply(ANSWER)), said("user", FOLLOW_UP))
        tails = [gap.text for gap in self._gaps if gap.left == ANSWER and gap.right == _END]
        tails.append(after(ANSWER, history).partition(FOLLOW_UP)[0])
        ends = [marker for tail in tails for marker in [m for m in leading(tail) if m not in inner][:1]]
        if not self._syntax:
            return ends
        tail = next((gap.text for gap in self._gaps if gap.left == BODY and gap.right == _END), "")
        if within(after(ANSWER, plain)):
            last = [] if any(end in tail for end in ends) else within(tail)[-1:]
        else:
            to_result = after(BODY, self._syntax.mark(writer.after_question(*writer.tool_round())))
            last = leading(to_result.removeprefix(tail).partition(RESULT)[0])[:1]
        return ends + [marker for marker in last if marker not in inner]

    def _bare(self, gap: Gap) -> str:
        """A gap without the markers of reasoning, and without the end of the turn and all after that."""
        text = gap.text.strip()
        for end in self._ends if gap.right == _END else ():
            text = text.partition(end)[0].strip()
        if self._reasoning and gap.left in (_START, THOUGHT):
            for marker in self._reasoning:
                text = text.removeprefix(marker).strip()
        return text

    def _past_heads(self, left: str, text: str) -> str:
        """Some replies are a row of messages, each of which begins like the turn itself."""
        closer, head, rest = text.rpartition(self._head)
        if head:
            self._skip(left, closer.strip())
            self._skipped.append(self._markers.pattern(head))
        return rest.strip()

    def _skip(self, left: str, text: str) -> None:
        """Pass over this text where the template writes it. Elsewhere it is a part of the answer."""
        pattern, has_marker = self._markers.pattern(text), bool(self._markers.within(text))
        if left == ANSWER:
            self._skipped += [pattern] * has_marker
        elif text:
            self._skipped.append((_AT_START if left == _START and not has_marker else _AFTER_DELIMITER) + pattern)

    def _calls(self, syntax: CallSyntax, end: str) -> dict[str, Any]:
        markers = self._markers
        behind = [gap._replace(text=self._bare(gap)) for gap in self._gaps if gap.left == BODY]
        closer = markers.shared_start(*(gap.text for gap in behind)).strip()
        gaps = [gap._replace(text=self._bare(gap)) for gap in self._gaps if gap.right == BODY and gap.left != BODY]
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
                sequels.append(_unnamed(markers.pattern(whole) + (_SPACE + syntax.body_start) * (right == BODY)))
        closing = markers.pattern(closer)
        self._stray += [marker for marker in markers.within(closer)[-1:] if markers.leading(closer)]
        if not markers.within(closer):
            # Spaces alone must not start a match: a long run of them would be searched again at each chunk.
            following = any_of(sequel.removeprefix(_SPACE) for sequel in sequels if sequel) or _NEVER
            closing += f"(?={_SPACE * bool(closer)}(?:{following}))"
        opening = any_of(openers)
        field = {"open_pattern": opening, "close_pattern": closing + _SPACE, **syntax.field}
        if any(IDS[0] in gap.text for gap in gaps if gap.right == BODY):
            field["transform"] = field["transform"] | {"id": "{id}"}
        return field

    def _call_opener(self, syntax: CallSyntax, left: str, text: str, closer: str) -> str:
        markers = self._markers
        pattern, found = markers.pattern(text), markers.within(text)
        self._stray += found[:1]
        if not found and syntax.body_start:
            pattern += f"{_SPACE}(?={_unnamed(syntax.body_start)})"
        if markers.leading(text):
            return pattern
        if left == BODY and closer and not found:
            return rf"{_AFTER_DELIMITER}(?<={escaped(closer[-1])}\s{{0,8}}){pattern}"
        return (_AFTER_DELIMITER + _SPACE) * (left != ANSWER or text.startswith(NAMES)) + pattern

    def _other_openers(self, syntax: CallSyntax, left: str, text: str) -> list[str]:
        """Forms that models write and their templates do not. Each has a marker, and so cannot be an answer."""
        markers, start = self._markers, _AFTER_DELIMITER + _SPACE
        if not text and left != BODY:  # a call without a marker may follow one that the template has for other calls
            spare = [escaped(m) for m in self._stray if m not in self._ends and m not in self._head]
            return [f"{start}(?:{any_of(spare)}){_SPACE}(?={_unnamed(syntax.body_start)})"] * bool(spare)
        found = markers.within(text)
        address = text.partition(found[0])[0].strip() if len(found) > 1 else ""
        if address.endswith(NAMES) and address not in NAMES:  # in a header of several parts, it may come later
            first, last = escaped(found[0]), escaped(found[-1])
            rest = f"(?:(?!{last}).){{0,{_HEADER_LENGTH}}}"
            return [f"{start}{first}{rest}?{markers.pattern(address)}{rest}{last}"]
        return []


def _gaps(turn: str) -> list[Gap]:
    pieces = re.split(f"({THOUGHT}|{ANSWER}|{BODY})", turn)
    parts = pairwise([_START, *pieces[1::2], _END])
    return [Gap(left, text, right) for (left, right), text in zip(parts, pieces[::2], strict=True)]


def _unnamed(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)
