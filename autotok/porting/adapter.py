"""The stages and engines that call one tokenizer's hooks."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from autotok.engine.protocol import Runner
from autotok.errors import PluginError
from autotok.memo import Memo, lazy
from autotok.pipeline import stages
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.porting.engines import HookEngine, HookModel, ModelHooks, PreparedEngine
from autotok.porting.hooks import JOIN, MODEL_HOOKS
from autotok.porting.target_mode import in_target_mode

_WORD_MARKS = re.compile(r"^(##|▁)(?=.)|(?<=.)(@@|</w>)$")
_PLAIN = re.compile("[!-~]+")
_PLACEHOLDER = "<autotok0added0token>"


class HookAdapter:
    def __init__(self, tokenizer: Any, declared: Pipeline | None) -> None:
        """`declared` is what the defaults of the hooks run on; None for a class that reads its own vocabulary."""
        self._tokenizer, (self._hooks, self._reads_own_files) = tokenizer, tokenizer._hooks
        self.declared = declared or Pipeline(
            Model(lambda: {"type": stages.CUSTOM, "vocab": self._own_vocab()}),
            files=tuple(source.name for source in tokenizer.sources.values()),
            reason="the class reads its own vocabulary",
        )

    @lazy
    def pipeline(self) -> Pipeline:
        tokenizer, pipeline = self._tokenizer, self.declared
        if JOIN in self._hooks:
            pipeline = pipeline._replace(decoders=(stages.decoder(stages.CUSTOM, function=self._join),))
        if not self._hooks & MODEL_HOOKS:
            return pipeline
        surface = Memo(self._surface).__getitem__
        model = HookModel(ModelHooks(tokenizer._tokenize, self._token_id, self._token, self._vocab, surface))
        return pipeline._replace(
            model=model, normalizers=(), pre_tokenizers=(), word_marker="never", trim_offsets=False
        )

    @lazy
    def for_target(self) -> Pipeline:
        pipeline = self.pipeline
        if not isinstance(pipeline.model, HookModel):
            return pipeline
        hooks = pipeline.model.hooks
        tokenize = partial(in_target_mode, self._tokenizer, hooks.tokenize)
        token_id = partial(in_target_mode, self._tokenizer, hooks.token_id)
        return pipeline._replace(model=HookModel(hooks._replace(tokenize=tokenize, token_id=token_id)))

    def engine(self, pipeline: Pipeline, prefix: bool | None, usual: Callable[..., Runner]) -> Runner:
        model, tokenizer = pipeline.model, self._tokenizer
        if not isinstance(model, HookModel):
            return self._prepared(usual(pipeline), prefix)
        below = self._prepared(HookEngine(pipeline, model), prefix)
        if "tokenize" not in self._hooks:
            return below

        def tokenize(text: str) -> list[str]:
            mark = _below.set(below)
            try:
                return list(tokenizer.tokenize(text))
            finally:
                _below.reset(mark)

        whole = HookModel(model.hooks._replace(tokenize=tokenize, token=lambda id_: tokenizer._compiled.token_of(id_)))
        return HookEngine(Pipeline(whole), whole)

    def tokens_below_override(self, text: str) -> list[str]:
        engine, compiled = _below.get(), self._tokenizer._compiled
        if engine is None or engine.pipeline.model not in (compiled.pipeline.model, compiled.target.model):
            pipeline = compiled.current()
            engine = self._prepared(HookEngine(pipeline, pipeline.model), None)
        align = engine.encode([text], True).align
        assert align is not None
        return [token.unknown or str(compiled.token_of(token.id)) for token in align(0)]

    def _prepared(self, engine: Runner, prefix: bool | None) -> Runner:
        keywords = {} if prefix is None else {"is_split_into_words": True} if prefix else {"add_prefix_space": False}

        def prepare(text: str) -> str:
            prepared = self._tokenizer.prepare_for_tokenization(text, **keywords)
            return prepared if isinstance(prepared, str) else prepared[0]

        return PreparedEngine(engine, prepare)

    def _own_vocab(self) -> dict[str, int]:
        """Without `get_vocab` where that can be, as it may call `super()`."""
        tokenizer = self._tokenizer
        vocab: Any = vars(tokenizer).get("vocab")
        vocab = getattr(vocab, "token_to_idx", vocab)
        by_token = isinstance(vocab, Mapping) and isinstance(next(iter(vocab.values()), None), int)
        if by_token and (
            "vocab_size" not in self._hooks or "_convert_id_to_token" not in self._hooks or self._size == len(vocab)
        ):
            return dict(vocab)
        if {"vocab_size", "_convert_id_to_token"} <= self._hooks:
            tokens = ((self._token(token_id), token_id) for token_id in range(tokenizer.vocab_size))
            return {token: token_id for token, token_id in tokens if token is not None}
        if "get_vocab" in self._hooks:
            return dict(self._vocab())
        raise lacks(tokenizer, "get_vocab, or vocab_size and _convert_id_to_token")

    def _vocab(self) -> Mapping[str, int]:
        tokenizer = self._tokenizer
        if "get_vocab" not in self._hooks:
            return self.declared.model.ids
        state = tokenizer._compiled.numbered
        end, added = state.vocab_end, state.added.ids
        vocab = tokenizer.get_vocab()
        return {token: id_ for token, id_ in vocab.items() if end is None or id_ < end or token not in added}

    def _token_id(self, token: str) -> int | None:
        found: int | None = self._tokenizer._compiled.added.ids.get(token)
        return self._tokenizer._convert_token_to_id(token) if found is None else found

    @lazy
    def _size(self) -> int:
        return int(self._tokenizer.vocab_size)

    def _token(self, token_id: int) -> str | None:
        """Past the vocabulary's end, many classes give the unknown token and others raise."""
        if "_convert_id_to_token" not in self._hooks:
            return self.declared.model.token_of(token_id)
        if ("vocab_size" in self._hooks and token_id < self._size) or token_id < self._end():
            with suppress(LookupError, ValueError):
                return self._tokenizer._convert_id_to_token(token_id)  # type: ignore[no-any-return]
        return None

    def _end(self) -> float:
        if self._reads_own_files:
            return self._tokenizer._compiled.numbered.vocab_end or float("inf")
        return self.pipeline.model.end

    def _surface(self, token: str) -> str:
        if token == self._tokenizer.unk_token:
            return ""
        with suppress(LookupError, ValueError):
            token = self._tokenizer.convert_tokens_to_string([token])
        return "" if "\ufffd" in token else _WORD_MARKS.sub("", token)

    def _join(self, tokens: list[str]) -> str:
        """A byte-level class would misread an added token such as `čaj`, so it sees a placeholder."""
        tokenizer = self._tokenizer
        added, model = tokenizer._compiled.added.ids, self.pipeline.model
        hidden = {t for t in added.keys() & tokens if not _PLAIN.fullmatch(t) and model.id_of(t) is None}
        text: str = tokenizer.convert_tokens_to_string([_PLACEHOLDER if token in hidden else token for token in tokens])
        for token in filter(hidden.__contains__, tokens) if hidden else ():
            text = text.replace(_PLACEHOLDER, token, 1)
        return text


def lacks(tokenizer: Any, hook: str) -> PluginError:
    return PluginError(f"{type(tokenizer).__name__} reads its own vocabulary, and must define {hook}.")


# The engine under an override of `tokenize`, with the options of the call that is running.
_below: ContextVar[Runner | None] = ContextVar("below", default=None)
