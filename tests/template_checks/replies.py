"""Derived response templates.

Each chat template writes random replies, none of them a probe of the derivation. What a model would have generated is
cut out and parsed, whole and in chunks, with and without its stop token. Each part that was written has to come back.
Some of the replies are also parsed as ids: whole, one by one, cut short, and quoted in ordinary tokens.
"""

import itertools
import json
import os
import random
import re

from small_chats import user

from autotok.errors import AutotokError
from template_checks import ERROR, RIGHT, WRONG, Verdict, rendered, shared_tokenizer_for

LAST, ANSWER, THOUGHT = "Lastword", "Walrus", "Ponder"
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning", "thought", "tool_plan")
NAMES = ["get_weather", "search-web", "fs.readFile", "Calc2"]
KEYS = ["city", "max_results", "userId", "file-path", "name", "arguments", "q1"]
TEXTS = [
    *("", "Two\n\nparagraphs, naïve 東京 🙂.", "```python\nprint({'a': [1, 2]})\n```", "x < y && \"q\" > 'z' \\n"),
    *("1. one\n| a | b |", "<b>bold</b> [link](u) [NOTE]", '{"answer": 42, "name": "Bob"}', "[1, 2, 3]"),
    *("call foo(bar=1) to go", "assistant to=user final analysis"),
]
VALUES = [
    *("Paris", "São Paulo, BR", "", "12345", "true", "null", "a\nb\n\tc", " padded ", 'say "hi"', "it's", "line\n"),
    *("back\\slash \\n", '{"x": 1}', "<div class='a'>x</div>", "a, b=2)", "50%: {a}", 0, -7, 2.5, 1e-7, 10**15),
    *(
        True,
        False,
        None,
        [],
        {},
        ["a", "b c"],
        [1, [2, 3]],
        {"k": {"n": [1, "x"]}},
        [{"t": 'it\'s "x"'}],
        {"a b": None},
    ),
]
TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
EARLIER_CALL = ("clock", {"zone": "UTC"})
HISTORIES = [
    [("user", LAST, [])],
    [("system", "Be kind.", []), ("user", LAST, [])],
    [("user", "Before", []), ("assistant", "Old reply", []), ("user", LAST, [])],
    [("user", "Before", []), ("assistant", "", [EARLIER_CALL]), ("tool", LAST, [])],
]


def tool(name, arguments):
    properties = {key: {"type": TYPES.get(type(value), "null"), "description": "d"} for key, value in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": []}
    return {"type": "function", "function": {"name": name, "description": "d", "parameters": parameters}}


class Trial:
    """One random reply, after one of the histories."""

    def __init__(self, tokenizer, chance):
        def text(word):
            if chance.random() < 0.1:
                return chance.choice(['{"%s": [1]}', '["%s"]', "[%s(x=1)]", '{"name": "%s"}']) % word
            return " ".join(chance.sample([word, chance.choice(TEXTS)], 2)).strip()

        self.tokenizer, self.chance, self.history = tokenizer, chance, chance.choice(HISTORIES)
        self.calls = [
            (name, {key: chance.choice(VALUES) for key in chance.sample(KEYS, chance.choice([0, 1, 1, 2, 4]))})
            for name in chance.sample(NAMES, chance.choice([0, 0, 1, 1, 2, 3]))
        ]
        self.content = text(ANSWER) if not self.calls or chance.random() < 0.4 else ""
        self.thought = text(THOUGHT) if chance.random() < 0.5 else ""
        with_tools = self.calls or self.history is HISTORIES[-1] or chance.random() < 0.4
        self.tools = [tool(*call) for call in (*self.calls, EARLIER_CALL)] if with_tools else None
        self.switches = chance.choice([{}, {}, *({"enable_thinking": on, "thinking": on} for on in (True, False))])
        self._texts = {}

    def written(self, content, thought):
        """The prompt and the reply, in the first form of messages of which the template writes the most."""
        keys = [key for key in REASONING_KEYS if thought and key in self.tokenizer.chat_template] or [None]
        forms = itertools.product(keys, (False, True), (False, True), ("", None))
        given = words_in(f"{content} {thought} {self.calls}")
        found = []
        for pair in filter(None, (self._written(content, thought, *form) for form in forms)):
            if words_in(pair[1]) == given:  # no later form can show more
                return pair
            found.append(pair)
        return max(found, key=lambda pair: len(words_in(pair[1])), default=None)

    def _rendered(self, messages, **options):
        """Many forms differ only in what these messages do not have, so each text is kept."""
        if (key := repr((messages, options))) not in self._texts:
            self._texts[key] = rendered(self.tokenizer, messages, tools=self.tools, **self.switches, **options)
        return self._texts[key]

    def _written(self, content, thought, key, as_parts, as_text, no_content):
        def message(role, text, calls):
            made = {"role": role, "content": [{"type": "text", "text": text}] if as_parts else text or no_content}
            for number, (name, arguments) in enumerate(calls):
                spelled = json.dumps(arguments, ensure_ascii=False) if as_text else arguments
                call = {"type": "function", "id": f"abcDEF12{number}", "function": {"name": name, "arguments": spelled}}
                made.setdefault("tool_calls", []).append(call)
            return made | ({"name": EARLIER_CALL[0], "tool_call_id": "abcDEF120"} if role == "tool" else {})

        history = [message(*entry) for entry in self.history]
        reply = message("assistant", content, self.calls) | ({key: thought} if key else {})
        prompt, whole = self._rendered(history, add_generation_prompt=True), self._rendered([*history, reply])
        (before, found, opening), turn = prompt.rpartition(LAST), whole.rpartition(LAST)[2]
        if not found or LAST not in whole or "'type': 'text'" in turn:
            return None
        if self.history is HISTORIES[-1] and "UTC" not in prompt:  # it writes no calls, so it has no tool results
            return None
        if not turn.startswith(opening):  # such as a <think> that only the prompt has
            units = [re.findall(r"<[^<>\s]+>|\w+|.", text, re.DOTALL) for text in (opening, turn)]
            opening = "".join(os.path.commonprefix(units))
        return before + LAST + opening, turn[len(opening) :]

    def generated(self, stops):
        """The prompt, the reply, its stop token and its parts; None if the template does not write it distinctly."""
        if not (pair := self.written(self.content, self.thought)):
            return None
        if self.content and self.calls and ANSWER in pair[1] and pair == self.written("", self.content):
            return None
        prompt, turn = pair
        cuts = [turn.partition(stop)[:2] for stop in stops if stop in turn]
        text, stop = min(cuts, key=lambda cut: len(cut[0]), default=(turn, ""))
        expected = [
            self.content * (ANSWER in text),
            self.thought * (THOUGHT in text),
            [call for call in self.calls if call[0] in text],
        ]
        return prompt, text, stop, expected

    def as_text(self, prompt, text, stop, expected):
        size = self.chance.choice([1, 2, 3, 7])
        for chunks in ([text + stop], [text], re.findall(f"(?s).{{1,{size}}}", text + stop)):
            yield parts(self._parsed(prompt, chunks)[0]), expected

    def as_ids(self, prompt, text, stop, expected):
        prompt, ids = self._ids(prompt[-300:]), self._ids(text + stop)
        yield parts(self.tokenizer.parse_response(ids, prefix=prompt, tools=self.tools)), expected
        message, events = self._parsed(prompt, ids, token_ids=True)
        yield parts(message), expected
        chunks = [event for event in events if event["type"] == "region_chunk" and event["field"] == "content"]
        yield "".join(chunk["text"] for chunk in chunks), expected[0]

        cut = ids[: self.chance.randrange(len(ids) + 1)]
        message = self._parsed(prompt, [cut], token_ids=True, strict=False)[0]
        calls = parts(message)[2]
        yield calls, expected[2][: len(calls)]
        if bool(message.get("content")) != bool(calls):  # a template may have no place for both, or for neither
            self.tokenizer.apply_chat_template([user(LAST), message, *[user(LAST)] * (not calls)], tokenize=True)

    def quoted(self, markers):
        """An answer that spells a whole reply and every marker in ordinary tokens."""
        other, self.calls = self.written(self.content, self.thought), []
        plain = self.written(ANSWER, "")
        if plain and ANSWER in plain[1]:
            before, _, after = plain[1].partition(ANSWER)
            has_only_tokens = all(marker in markers for marker in re.findall(r"<[|｜][^<>]*>", other[1]))
            quote = f"{ANSWER} {other[1] * has_only_tokens} {' '.join(markers)} {ANSWER}"
            ids = self._ids(before) + [id_ for letter in quote for id_ in self._ids(letter)] + self._ids(after)
            message = self.tokenizer.parse_response(ids, prefix=self._ids(plain[0][-300:]), tools=self.tools)
            yield parts(message), [quote, "", []]

    def _ids(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _parsed(self, prompt, chunks, **options):
        parser = self.tokenizer.get_response_parser(prefix=prompt, tools=self.tools, **options)
        events = [event for chunk in chunks for event in parser.feed(chunk)]
        message, last_events = parser.finalize()
        return message, events + last_events


def words_in(text):
    return {word for word in (ANSWER, THOUGHT, *NAMES) if word in text}


def parts(message):
    calls = [(call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls", ())]
    return [message.get("content", ""), "".join(message.get(key, "") for key in REASONING_KEYS), calls]


def outcome(results, text):
    """`results` has pairs of what was parsed and what was written."""
    try:
        for got, expected in results:
            if json.dumps(got, sort_keys=True) != json.dumps(expected, sort_keys=True):
                return WRONG, f"{text!r}: {got!r}"
    except AutotokError as error:
        return ERROR, f"{error}: {text!r}"
    return RIGHT, ""


def trials(tokenizer, count):
    """Each trial that the template writes, with its number and what a model would have generated."""
    chance, stops = random.Random(tokenizer.chat_template), tokenizer.convert_ids_to_tokens(tokenizer.stop_token_ids)
    for number in range(count):
        trial = Trial(tokenizer, chance)
        if generated := trial.generated(stops):
            yield number, trial, generated


def verdicts(template, replies=40):
    tokenizer, markers = shared_tokenizer_for(template)
    try:
        tokenizer.get_response_template()
    except AutotokError as error:
        yield Verdict("replies", "the response template", ERROR, str(error))
        return
    for number, trial, generated in trials(tokenizer, replies):
        yield Verdict("replies", f"reply {number}", *outcome(trial.as_text(*generated), generated[1]))
        if number % 4 == 0:
            yield Verdict("replies", f"reply {number} as ids", *outcome(trial.as_ids(*generated), generated[1]))
        if number % 20 == 1:
            yield Verdict("replies", f"reply {number} quoted", *outcome(trial.quoted(markers), generated[1]))
