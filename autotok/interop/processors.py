"""`sanitize_control_tokens` in the processors of transformers, which render a chat themselves.

A processor has the tokenizer mark the control tokens in the messages, renders them, expands the placeholders that are
not marked, and then calls the tokenizer on the marked text.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from autotok.batch.batch_encoding import BatchEncoding
from autotok.core.chat.control import control_tokens
from autotok.core.compiled import Compiled
from autotok.engine.added import TokenFinder
from autotok.engine.auto import BUILTIN
from autotok.engine.fallback import runner
from autotok.engine.protocol import Runner
from autotok.errors import InputError
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.tokens import as_token

# transformers looks for these two private-use characters around a placeholder that is only text.
START, END = "\U000f0000", "\U000f0001"
_MARK = re.compile(f"[{START}{END}]")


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
    from autotok.chat import compile_template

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


def encode_marked(compiled: Compiled, text: Any, keywords: Mapping[str, Any]) -> BatchEncoding:
    """A call of the tokenizer on one rendered chat or a batch, in which marked control tokens are ordinary text."""
    texts = [text] if isinstance(text, str) else text
    if not isinstance(texts, list | tuple) or not all(isinstance(item, str) for item in texts):
        raise InputError("sanitize_control_tokens takes the chats that a processor has rendered, as texts.")
    for name in ("text_pair", "text_target", "is_split_into_words", "return_offsets_mapping", "split_special_tokens"):
        if keywords.get(name):
            raise InputError(f"A processor's sanitize_control_tokens cannot be combined with {name}. Drop one of them.")
    tokenizer, engine = compiled.owner, compiled.engine(False, False, keywords.get("add_prefix_space"))
    listed = tuple(tokenizer.chat_control_tokens or ())
    encoder = compiled.parts.get("marked encoder", (engine, listed), lambda: _MarkedEncoder(compiled, engine, listed))
    rows = [tokenizer.convert_ids_to_tokens(encoder.ids(item)) for item in texts]
    options = {**keywords, "is_split_into_words": "token"}
    encoding: BatchEncoding = tokenizer(rows[0] if isinstance(text, str) else rows, **options)
    return encoding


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


class _MarkedEncoder:
    def __init__(self, compiled: Compiled, engine: Runner, listed: Collection[str]) -> None:
        current = compiled.current()
        self._engine, self._added = engine, current.added_tokens
        self._finder = TokenFinder({t.content: (id_, t) for id_, t in self._added.items()}) if self._added else None
        # The template is not known here, so these are the control tokens of any template.
        written = "\0".join(token.content for token in self._added.values())
        self._control = control_tokens(current, None, written) | set(listed)
        self._ids = {id_ for id_, token in self._added.items() if token.content in self._control}
        self._ids.discard(compiled.or_unknown(None))  # the model gives it for other text, too
        self._hooked = compiled.engine_for(self._renamed(current)) if compiled.has_hooks else None

    def ids(self, marked: str) -> list[int]:
        text = _MARK.sub("", marked)
        real = self._real_tokens(marked, text)
        allowed = Counter(token_id for token_id, _ in real if token_id in self._ids)
        ids = self._engine.rows([text])[0]
        if not self._counted(ids) - allowed:
            return ids
        starts = [start for _, start in real]
        parts = [text[start:end] for start, end in zip([0, *starts], [*starts, len(text)], strict=True)]
        ids = self._guarded.rows([START.join(parts)])[0]
        if wrong := (self._counted(ids) - allowed) + (allowed - self._counted(ids)):
            raise InputError(
                f"The control token {self._added[next(iter(wrong))].content!r} cannot be kept apart from text that "
                "spells it in this vocabulary. Remove control tokens from the messages."
            )
        return ids

    def _real_tokens(self, marked: str, text: str) -> list[tuple[int, int]]:
        """The id and the place in `text` of each control token that has no marks around it or inside it."""
        marks = [(match.start() - count, match[0]) for count, match in enumerate(_MARK.finditer(marked))]
        places, known = [place for place, _ in marks], set(marks)
        real = []
        for token_id, start, _ in self._finder.find(text) if self._finder else ():
            if (content := self._added[token_id].content) in self._control:
                start = text.find(content, start)  # past the spaces that it swallows
                end = start + len(content)
                is_cut = bisect_right(places, start) < bisect_right(places, end - 1)
                if not is_cut and not {(start, START), (end, END)} <= known:
                    real.append((token_id, start))
        return real

    def _counted(self, ids: list[int]) -> Counter[int]:
        return Counter(filter(self._ids.__contains__, ids))

    @lazy
    def _guarded(self) -> Runner:
        """An engine that finds a control token only after a mark, so that the chat is still encoded as one text."""
        return self._hooked or runner(BUILTIN, self._renamed(self._engine.pipeline), False)

    def _renamed(self, pipeline: Pipeline) -> Pipeline:
        added = dict(pipeline.added_tokens)
        for token_id, token in added.items():
            if token.content in self._control:  # found before the normalizer, which may drop the mark
                added[token_id] = as_token(token, content=START + token.content, normalized=False)
        return pipeline._replace(model=pipeline.model.hiding(self._control), added_tokens=added, hidden=self._control)
