"""The grammar of a whole reply. It is put together from the text that a chat format writes between the parts."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from autotok.chat.conversation import function_of
from autotok.chat.format import ChatFormat
from autotok.chat.grammar.arguments import ArgumentGrammar
from autotok.chat.grammar.formats import (
    Format,
    any_text,
    no_grammar,
    one_of,
    optional,
    pattern,
    repeated,
    sequence,
    space,
    text,
)
from autotok.chat.inputs import read_variables
from autotok.chat.probes import ANSWER, ASKED, IDS, NAMES, THOUGHT
from autotok.chat.replies.calls import BODY, CallSyntax, mark_json_arguments
from autotok.chat.replies.derivation import reply_syntax_of
from autotok.chat.replies.parser import ResponseParser
from autotok.chat.replies.schemas import Schema, parameters_by_tool
from autotok.chat.replies.syntax import END, START, ReplySyntax
from autotok.chat.replies.template import compile_response_template
from autotok.errors import InputError

_AUTO, _REQUIRED, _NONE = "auto", "required", "none"
_ARGUMENTS = ("tool_choice", "prefix", "parallel_tool_calls", "token_ids")
_NAME = re.compile("|".join(NAMES))
_VARYING = re.compile(rf"({'|'.join([*NAMES, *IDS])}|(?<![^\W_])\d+(?![^\W_]))")  # the last is a call's number


def structural_tag(
    chat_format: ChatFormat,
    tools: Any,
    tool_choice: Any,
    prompt: str | None,
    parallel: bool,
    variables: Mapping[str, Any],
) -> Format:
    """Without a `prompt`, the reply follows the generation prompt that the `variables` give."""
    mode, callable_tools = _read_choice(tool_choice, parameters_by_tool(tools))
    _check_variables(chat_format, variables)
    if isinstance(syntax := reply_syntax_of(chat_format), str):
        raise no_grammar(syntax)
    if not syntax.calls:
        raise no_grammar("it writes no tool calls")
    if prompt is None:
        prompt = syntax.writer.prober.with_variables(read_variables(variables)).render([ASKED], prompt=True).text
    elif variables:
        raise InputError(f"`prefix` is already rendered, so {', '.join(variables)} would do nothing. Pass only one.")
    grammar = _ReplyGrammar(syntax, syntax.calls, callable_tools, parallel and mode in (_AUTO, _REQUIRED))
    return {"type": "structural_tag", "format": grammar.after(prompt, may_answer=mode in (_AUTO, _NONE))}


def _check_variables(chat_format: ChatFormat, variables: Mapping[str, Any]) -> None:
    """Any keyword may be a variable, so a wrong argument would otherwise go unnoticed."""
    for name in variables:
        if name == "chat_template":
            raise InputError("tool_call_grammar has no argument 'chat_template'. Set `tokenizer.chat_template`.")
        if name not in chat_format.variables and (meant := get_close_matches(name, _ARGUMENTS, 1, 0.85)):
            raise InputError(
                f"tool_call_grammar has no argument {name!r}, and the template does not read it. Use {meant[0]!r}."
            )


def _read_choice(tool_choice: Any, tools: dict[str, Schema]) -> tuple[str | None, dict[str, Schema]]:
    """The mode, or None for one named tool, and the tools that may be called."""
    if not tools:
        raise InputError("`tools` has no function with a name. Pass the tools of the prompt.")
    if tool_choice in (_AUTO, _REQUIRED, _NONE, None):
        return tool_choice or _AUTO, {} if tool_choice == _NONE else tools
    name = function_of(dict(tool_choice)).get("name") if isinstance(tool_choice, Mapping) else tool_choice
    if not isinstance(name, str) or name not in tools:
        raise InputError(
            f'tool_choice is {tool_choice!r:.80}. Pass "auto", "required", "none" or one of {", ".join(tools):.200}.'
        )
    return None, {name: tools[name]}


class _ReplyGrammar:
    """A reply is reasoning, an answer and calls, each of which may be missing. Some formats have the answer last."""

    def __init__(self, syntax: ReplySyntax, calls: CallSyntax, tools: dict[str, Schema], parallel: bool) -> None:
        self._syntax, self._parallel = syntax, parallel
        gaps = syntax.gaps(calls.mark if calls.pairs else mark_json_arguments)
        self._gaps: dict[tuple[str, str], list[str]] = {}
        header = None  # from a call's name to its arguments
        for gap in gaps:
            between = syntax.bare(gap)
            if gap.right == BODY:
                if not (name := _NAME.search(between)):
                    raise no_grammar("it writes a call's name after its arguments")
                between, header = between[: name.start()], header or between[name.start() :]
            if _NAME.search(between):
                raise no_grammar("it writes a call's name after its arguments")
            self._gaps.setdefault((gap.left, gap.right), []).append(between)
        if header is None:
            raise no_grammar("it writes the arguments of a call as a string in JSON")
        if (BODY, ANSWER) in self._gaps and (ANSWER, BODY) not in self._gaps:  # models also speak first
            self._gaps[ANSWER, BODY] = [lead for lead in self._gaps[START, BODY] if syntax.markers.leading(lead)]
        closer = syntax.reasoning and syntax.reasoning.closer
        self._closes_at_once = any(closer and gap.left == START and gap.text.strip().startswith(closer) for gap in gaps)
        # xgrammar itself keeps the stop tokens out of strings.
        arguments = ArgumentGrammar(calls, [end for end in syntax.ends if end not in syntax.stops])
        self._calls = [
            sequence(self._fixed(header, _checked(name)), space(), arguments.of(name, parameters))
            for name, parameters in tools.items()
        ]
        markers = [marker for gap in gaps for marker in syntax.markers.within(gap.text)]
        self._not_in_answers = [*markers, *syntax.stray, *syntax.ends, *(syntax.reasoning or ())]
        if not syntax.markers.within("".join([*self._gaps.get((START, BODY), ()), header])):
            self._not_in_answers += re.findall(r'"\w+"', header)[-1:]  # without a marker, this key shows a call

    def after(self, prompt: str, may_answer: bool) -> Format:
        template = self._syntax.response_template
        ResponseParser(template, prompt)  # refuses what is no prompt
        begun = prompt[compile_response_template(template).anchor.last_end(prompt) or 0 :].strip()
        reply = self._after_begun(begun, may_answer)
        if prompt and not begun and not prompt.rstrip().endswith(self._syntax.head):  # it ends in a tool's result
            return sequence(optional(text(self._syntax.head)), reply)
        return reply

    def _after_begun(self, begun: str, may_answer: bool) -> Format:
        if not (reasoning := self._syntax.reasoning):
            return self._from_starts([(START, begun, text(""))], may_answer)
        opener, closer = reasoning
        thought = sequence(any_text([closer, *self._syntax.ends]), closer)
        if closer in begun:
            starts = [(THOUGHT, begun.rpartition(closer)[2].strip(), text(""))]
        elif begun.startswith(opener):
            starts = [(THOUGHT, "", thought)]
        else:
            starts = [(START, begun, text(""))]
            if opener.startswith(begun):
                starts.append((THOUGHT, "", sequence(space(), opener.removeprefix(begun).strip(), thought)))
            if not begun and self._closes_at_once:
                starts.append((START, "", sequence(space(), closer)))
        return self._from_starts(starts, may_answer)

    def _from_starts(self, starts: list[tuple[str, str, Format]], may_answer: bool) -> Format:
        """Each start has the part that the reply is in, what the prompt has written after it, and its grammar."""

        def leading_to(right: str) -> Iterator[Format]:
            for left, written, start in starts:
                if gap := self._gap(left if (left, right) in self._gaps else START, right, written):
                    yield sequence(start, gap)

        answer, replies, leads = any_text(self._not_in_answers), [], list(leading_to(BODY))
        endings = [self._gap(BODY, END)]
        if may_answer and (to_answer := list(leading_to(ANSWER))):
            spoken, end = sequence(one_of(to_answer), answer), self._gap(ANSWER, END) or text("")
            replies.append(sequence(spoken, end))
            if to_call := self._gap(ANSWER, BODY):
                leads.append(sequence(spoken, to_call))
            if from_call := self._gap(BODY, ANSWER):
                endings.append(sequence(from_call, answer, end))
        if self._calls and leads:
            call, between = one_of(self._calls), self._gap(BODY, BODY)
            further = repeated(sequence(between, call)) if between and self._parallel else ""
            replies.append(sequence(one_of(leads), call, further, one_of(filter(None, endings))))
        if not replies:
            raise InputError("The prompt has begun a reply that cannot go on so. Pass a plain generation prompt.")
        return one_of(replies)

    def _gap(self, left: str, right: str, written: str = "") -> Format | None:
        """The rest of the template's text between two parts. Space at its ends is free, except before a name."""
        choices = []
        for gap in dict.fromkeys(self._gaps.get((left, right), ())):
            if gap.startswith(written):
                rest = gap.removeprefix(written).lstrip()
                choices.append(sequence(space(), self._fixed(rest), "" if right == BODY else space()))
        return one_of(choices) if choices else None

    def _fixed(self, own_text: str, name: str = "") -> Format:
        parts: list[Format | str] = []
        for index, piece in enumerate(self._syntax.markers.split(own_text)):
            if index % 2:
                parts.append(piece)
                continue
            if index and piece and not piece[0].isspace():
                parts.append(optional(text(" ")))  # SentencePiece may have one after a marker
            for at, word in enumerate(_VARYING.split(piece)):
                if at % 2 == 0 or word in NAMES:
                    parts.append(name if at % 2 else word)
                else:
                    parts.append(pattern("[A-Za-z0-9_-]{1,40}" if word in IDS else "[0-9]{1,4}"))
        return sequence(*parts)


def _checked(name: str) -> str:
    if not re.fullmatch(r"[\w.:/-]+", name):
        raise InputError(f"A call of the tool {name!r} could not be read. Name it with letters, digits and _.:/- only.")
    return name
