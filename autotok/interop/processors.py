"""`sanitize_control_tokens` in the processors of transformers, which render a chat themselves.

A processor has the tokenizer mark the control tokens in the messages, renders them, expands the placeholders that are
not marked, and then calls the tokenizer on the marked text.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping
from typing import Any

from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.keywords import read_options
from autotok.calls.chat.control import ControlTokens, Policy, control_tokens
from autotok.calls.chat.sanitizer import Sanitizer
from autotok.calls.encoding import encode_inputs
from autotok.chat import ChatFormat, ChatVocabulary, Conversation, compile_template
from autotok.chat.prompt import NO_MESSAGE, VARIABLE, Prompt, Provenance
from autotok.core.compiled import Compiled
from autotok.engine.protocol import Runner
from autotok.errors import InputError

# transformers looks for these two private-use characters around a placeholder that is only text.
START, END = "\U000f0000", "\U000f0001"
_MARK = re.compile(f"[{START}{END}]")
_DATA = Provenance(NO_MESSAGE, VARIABLE)


def mark_chat_inputs(
    tokenizer: Any,
    template: str,
    conversations: Any,
    tools: Any,
    documents: Any,
    variables: dict[str, Any],
    tokenize: bool,
    assistant_mask: bool,
) -> tuple[Any, ...]:
    """Copies of the four inputs of a template, with each control token in their strings between two marks."""
    if not tokenize or assistant_mask:
        raise InputError(
            "A processor's sanitize_control_tokens needs tokenize=True, and gives no assistant masks. "
            "The tokenizer's own apply_chat_template gives both."
        )
    compiled, listed = tokenizer._compiled, tokenizer.chat_control_tokens
    control = control_tokens(compiled.current(), listed, compile_template(template).literal_text)
    marker = compiled.parts.get("marker", (control,), lambda: _Marker(control))
    chats = [getattr(chat, "messages", chat) for chat in conversations]
    return tuple(map(marker.marked, (chats, tools, documents, variables)))


def encode_marked(tokenizer: Any, text: Any, keywords: Mapping[str, Any]) -> BatchEncoding:
    """A call of the tokenizer on one rendered chat or a batch, in which marked control tokens are ordinary text."""
    texts = [text] if isinstance(text, str) else text
    if not isinstance(texts, list | tuple) or not all(isinstance(item, str) for item in texts):
        raise InputError("sanitize_control_tokens takes the chats that a processor has rendered, as texts.")
    for name in ("text_pair", "text_target", "is_split_into_words", "return_offsets_mapping", "split_special_tokens"):
        if keywords.get(name):
            raise InputError(f"A processor's sanitize_control_tokens cannot be combined with {name}. Drop one of them.")
    options = read_options({**keywords, "text_pair": None, "text_target": None, "split_special_tokens": False})
    plan = engine, _ = tokenizer._plan_call(options)
    compiled, listed = tokenizer._compiled, tuple(tokenizer.chat_control_tokens or ())
    sanitizer = compiled.parts.get("marks sanitizer", (engine, listed), lambda: _sanitizer(compiled, engine, listed))
    prompts = [_prompt(item, sanitizer.control) for item in texts]
    rows = engine.rows([prompt.text for prompt in prompts])
    rows = [(sanitizer.sanitized(prompt, ids) or [ids])[0] for prompt, ids in zip(prompts, rows, strict=True)]
    return encode_inputs(tokenizer, plan, [rows], options._replace(is_split_into_words="token"), isinstance(text, str))


class _Marker:
    def __init__(self, control: Collection[str]) -> None:
        self._pattern = re.compile("|".join(map(re.escape, sorted(control, key=len, reverse=True))) or "(?!)")
        # Only those of markers such as `<|im_end|>`: an ordinary word, a role for one, must stay as it is.
        markers = [token for token in control if not token[0].isalnum()]
        self._beginnings = tuple({token[:length] for token in markers for length in range(1, len(token))})

    def marked(self, value: Any) -> Any:
        if isinstance(value, str):
            text = self._pattern.sub(rf"{START}\g<0>{END}", _MARK.sub("", value))
            body = text.rstrip()
            # The template may join this text with one that has the rest of a token.
            return body + END + text[len(body) :] if body.endswith(self._beginnings) else text
        if isinstance(value, Mapping):
            return {self.marked(key): self.marked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.marked, value))
        return value


def _sanitizer(compiled: Compiled, engine: Runner, listed: tuple[str, ...]) -> Sanitizer:
    """The template is not known here, so it guards the control tokens of any template."""
    pipeline = compiled.current()
    written = "\0".join(token.content for token in pipeline.added_tokens.values())
    policy = Policy(sanitize=True, listed=(*control_tokens(pipeline, None, written), *listed))
    return Sanitizer(compiled, engine, ControlTokens(pipeline, ChatFormat(ChatVocabulary()), policy))


def _prompt(marked: str, control: ControlTokens) -> Prompt:
    """The text without marks. All is the caller's data but the control tokens with no marks around or inside them."""
    marks = [(match.start() - count, match[0]) for count, match in enumerate(_MARK.finditer(marked))]
    places, known = [place for place, _ in marks], set(marks)
    prompt = Prompt(text := _MARK.sub("", marked), (), Conversation([]), lambda _: [])
    runs, done = [], 0
    for token in control.find(prompt):
        content = control.added[token.id].content
        start = text.find(content, token.start)  # past the spaces that it swallows
        end = start + len(content)
        is_cut = bisect_right(places, start) < bisect_right(places, end - 1)
        if not is_cut and not {(start, START), (end, END)} <= known:
            runs.append((done, start, _DATA))
            done = end
    return prompt._replace(runs=[*runs, (done, len(text), _DATA)])
