"""Grammars of tool calls, in the real xgrammar.

A grammar has to accept the replies that the template writes, and to refuse them with another name or without a required
argument. Then random tokens are sampled under it, and each such reply has to parse to calls that fit their schema.
"""

import copy
import json
import random

import jsonschema
import xgrammar

from autotok.errors import AutotokError
from template_checks import ERROR, RIGHT, WRONG, Verdict, tokenizer_for
from template_checks.replies import HISTORIES, trials

PLACE = {"type": "object", "properties": {"x": {"type": "number"}, "tag": {"type": "string"}}, "required": ["x"]}
PARAMETERS = {
    "type": "object",
    "properties": {
        "zip": {"type": "string"},
        "days": {"type": "integer", "minimum": 1, "maximum": 9},
        "unit": {"enum": ["1", "C"]},
        "exact": {"type": "boolean"},
        "places": {"type": "array", "items": {"$ref": "#/$defs/Place"}, "maxItems": 2},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    },
    "required": ["zip", "days"],
    "$defs": {"Place": PLACE},
}
SCHEMAS = {"forecast": PARAMETERS, "now": {"type": "object", "properties": {}}}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": "d", "parameters": schema}}
    for name, schema in SCHEMAS.items()
]
MAX_TOKENS = 600
BEYOND_XGRAMMAR = "None or a key with a space, in JSON with bare keys"


class Engine:
    def __init__(self, tokenizer):
        self.tokens = [tokenizer.token_bytes(token_id) for token_id in range(len(tokenizer))]
        self.stop = tokenizer.stop_token_ids[0]
        info = xgrammar.TokenizerInfo(self.tokens, stop_token_ids=tokenizer.stop_token_ids)
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1)
        # Markers and closing signs are favoured, so that texts and values end.
        added = set(tokenizer.get_added_vocab().values())
        self.weights = [
            60 if token_id in added else 25 if token in (b'"', b"'", b",", b"}", b"]", b")") else 1
            for token_id, token in enumerate(self.tokens)
        ]

    def matcher(self, tag):
        return xgrammar.GrammarMatcher(self.compiler.compile_structural_tag(json.dumps(tag)))

    def accepts(self, tag, text):
        matcher = self.matcher(tag)
        return matcher.accept_string(text) and matcher.accept_token(self.stop)

    def sample(self, tag, chance):
        """Random ids through the stop token; None if they grow too many."""
        matcher, ids = self.matcher(tag), []
        mask = xgrammar.allocate_token_bitmask(1, len(self.tokens))
        while len(ids) < MAX_TOKENS and not matcher.is_terminated():
            matcher.fill_next_token_bitmask(mask)
            words = mask[0].tolist()
            allowed = [id_ for id_ in range(len(self.tokens)) if words[id_ // 32] >> id_ % 32 & 1]
            ids += chance.choices(allowed, [self.weights[id_] for id_ in allowed])
            assert matcher.accept_token(ids[-1])
        return ids if matcher.is_terminated() else None


def written_replies(tokenizer, engine, count):
    for number, trial, (prompt, text, _, (content, _, calls)) in trials(tokenizer, count):
        if not trial.tools:
            continue
        if ":None" in text or "{a b:" in text:
            yield Verdict("grammars", BEYOND_XGRAMMAR, ERROR, repr(text))
            continue
        for tool in trial.tools:
            parameters = tool["function"]["parameters"]
            parameters["required"] = list(parameters["properties"])
        # The tag does not depend on `prompt`'s tools, so they can be changed after it was written.
        cases = [
            ("accepts it", trial.tools, "auto", True),
            ("required", trial.tools, "required", calls and not content),
        ]
        if calls:
            renamed, stricter = copy.deepcopy(trial.tools), copy.deepcopy(trial.tools)
            renamed[0]["function"]["name"] = "other"
            stricter[0]["function"]["parameters"]["required"].append("zone")
            cases += ("an unknown tool", renamed, "auto", False), ("a missing argument", stricter, "auto", False)
            cases.append(("by name", trial.tools, calls[0][0], len(calls) == 1 and not content))
        for case, tools, choice, expected in cases:
            try:
                accepted = engine.accepts(tokenizer.tool_call_grammar(tools, choice, prefix=prompt), text)
            except AutotokError as error:
                after_a_result = " after a result" if trial.history is HISTORIES[-1] else ""
                yield Verdict("grammars", f"a reply{after_a_result}", ERROR, str(error))
                break
            outcome = RIGHT if accepted == bool(expected) else WRONG
            yield Verdict("grammars", f"reply {number}, {case}", outcome, f"{prompt[-30:]!r} + {text!r}")


def sampled_replies(tokenizer, engine, count):
    chance = random.Random(tokenizer.chat_template)
    for number in range(count):
        choice, as_ids = ("auto", "required", "forecast")[number % 3], number % 2 == 0
        variables = chance.choice([{}, {"enable_thinking": True}, {"enable_thinking": False}])
        chat = [{"role": "user", "content": "Hi"}]
        prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True, **variables)
        tag = tokenizer.tool_call_grammar(TOOLS, choice, token_ids=as_ids, **variables)
        if ids := engine.sample(tag, chance):
            text = tokenizer.decode(ids)
            try:
                message = tokenizer.parse_response(ids if as_ids else text, prefix=prompt, tools=TOOLS)
                calls = [call["function"] for call in message.get("tool_calls", ())]
                for call in calls:
                    jsonschema.validate(call["arguments"], SCHEMAS[call["name"]])
                problem = "" if calls or choice == "auto" else "there is no call"
            except (AutotokError, jsonschema.ValidationError, KeyError) as error:
                problem = str(error)[:150]
            yield Verdict("grammars", f"sample {number}", WRONG if problem else RIGHT, f"{problem}: {text!r}")


def verdicts(template, replies=16, samples=12):
    """None for a template that writes no calls."""
    tokenizer = tokenizer_for(template)[0]
    try:
        if "tool_calls" not in tokenizer.get_response_template(TOOLS)["fields"]:
            return
        tokenizer.tool_call_grammar(TOOLS)
    except AutotokError as error:
        yield Verdict("grammars", "the grammar", ERROR, str(error))
        return
    engine = Engine(tokenizer)
    yield from written_replies(tokenizer, engine, replies)
    yield from sampled_replies(tokenizer, engine, samples)
