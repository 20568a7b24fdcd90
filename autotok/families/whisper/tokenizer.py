"""The Whisper classes."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NoReturn

from autotok.batch.tensors import id_list
from autotok.calls.decoding import listed_ids
from autotok.calls.stream import DecodeStream, Stop, StoppingStream
from autotok.core.compiled import Compiled
from autotok.engine.decoding.detokenizer import checked_id
from autotok.errors import InputError
from autotok.families.whisper import normalizing, timestamps
from autotok.families.whisper.languages import CODES, FORMER_CODES
from autotok.family.declaration import Family
from autotok.family.recipes import ByteLevelRecipe
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokenizer.settings import change_settings

_START, _PREVIOUS, _NO_TIMESTAMPS = "<|startoftranscript|>", "<|startofprev|>", "<|notimestamps|>"
_TASKS = ("transcribe", "translate")
_PREFIX_SETTINGS = {"language": None, "task": None, "predict_timestamps": False}

IdFilter = Callable[[Iterable[int]], list[int]]


class WhisperTokenizer(PreTrainedTokenizer):
    """`language`, `task` and `predict_timestamps` choose the prefix."""

    family = Family(
        ByteLevelRecipe(),
        files={"vocab_file": "vocab.json", "merges_file": "merges.txt", "normalizer_file": "normalizer.json"},
        optional_files=("normalizer_file",),
        special_tokens=dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>"),
        settings={"add_prefix_space": False, **_PREFIX_SETTINGS},
        space_before_words=True,
        rebuilt_by_transformers=True,  # with the same prefix; and its WhisperProcessor insists on this class
    )

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        _prefix(compiled)
        return compiled

    def set_prefix_tokens(
        self, language: str | None = None, task: str | None = None, predict_timestamps: bool | None = None
    ) -> None:
        """Change the parts of the prefix that are given. `language` is a code or an English name."""
        given = {"language": language, "task": task, "predict_timestamps": predict_timestamps}
        change_settings(self, {name: value for name, value in given.items() if value is not None})

    @property
    def prefix_tokens(self) -> list[int]:
        return self.convert_tokens_to_ids(_prefix(self._compiled))

    def template_for(self, target: bool) -> tuple[str, str]:
        prefix = " ".join(_prefix(self._compiled))
        return f"{prefix} A eos", f"{prefix} A B:1 eos:1"

    def get_decoder_prompt_ids(
        self, task: str | None = None, language: str | None = None, no_timestamps: bool = True
    ) -> list[tuple[int, int]]:
        """Set the prefix, and give the position and the id of each of its tokens after the first."""
        self.set_prefix_tokens(language, task, not no_timestamps)
        return list(enumerate(self.prefix_tokens))[1:]

    def get_prompt_ids(self, text: str, return_tensors: str | None = "np") -> Any:
        """The ids that tell the model what was said before."""
        prompt = self(_known(self._compiled, _PREVIOUS), f" {text.strip()}", add_special_tokens=False)
        for token_id in prompt["input_ids"][1:]:
            if token_id in self._compiled.special_ids or token_id in self._timestamps:
                raise InputError(
                    f"A prompt cannot hold the special token {self._compiled.token_of(token_id)}. Remove it."
                )
        return prompt.convert_to_tensors(return_tensors)["input_ids"]

    def timestamp_ids(self, time_precision: float = 0.02) -> list[int]:
        return self.convert_tokens_to_ids([f"<|{n * time_precision:.2f}|>" for n in range(timestamps.WINDOW + 1)])

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        output_offsets: bool = False,
        time_precision: float = 0.02,
        decode_with_timestamps: bool = False,
        normalize: bool = False,
        basic_normalize: bool = False,
        remove_diacritics: bool = False,
        **ignored: Any,
    ) -> Any:
        """The text without timestamps, and with `skip_special_tokens` without the prompt.

        `decode_with_timestamps` writes the times into the text. `output_offsets` gives a dict of the `text` and
        the `offsets`, which are each segment's text and times in seconds.
        """
        if normalize:
            self.normalize("")
        plain = super().decode

        def text_of(ids: list[int]) -> str:
            text: str = plain(ids, skip_special_tokens, clean_up_tokenization_spaces)
            return self.basic_normalize(text, remove_diacritics) if basic_normalize else text

        def decoded(items: Any) -> Any:
            items, is_batch = listed_ids(items)
            if is_batch:
                return list(map(decoded, items))
            ids = list(map(checked_id, items))
            kept = self._id_filter(skip_special_tokens, decode_with_timestamps)(ids)
            parts = timestamps.with_times(kept, self._steps(kept)) if decode_with_timestamps else [kept]
            text = "".join(f"<|{p * time_precision:.2f}|>" if isinstance(p, int) else text_of(p) for p in parts)
            return {"text": text, "offsets": self._offsets(ids, time_precision)} if output_offsets else text

        return decoded(token_ids)

    def stream(
        self,
        prompt_ids: Any = (),
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        *,
        stop: Stop | None = None,
    ) -> DecodeStream:
        def start(ids: list[int]) -> DecodeStream:
            return super(WhisperTokenizer, self).stream(ids, skip_special_tokens, clean_up_tokenization_spaces)

        stream = _FilteredStream(start, lambda: self._id_filter(skip_special_tokens), id_list(prompt_ids))
        return stream if stop is None else StoppingStream(stream, stop, self._compiled.added.ids)

    basic_normalize = staticmethod(normalizing.basic_normalize)

    def normalize(self, text: str) -> NoReturn:
        raise InputError(
            "autotok has no English normaliser for Whisper. Use basic_normalize, or run EnglishTextNormalizer "
            "from the openai-whisper package on the decoded text."
        )

    def _decode_asr(self, *_: Any, **__: Any) -> NoReturn:
        """What the speech pipeline of transformers calls."""
        raise InputError(
            "autotok does not merge overlapping chunks of audio. Decode each chunk with output_offsets=True, "
            "or use the tokenizer of transformers in its speech pipeline."
        )

    @property
    def _timestamps(self) -> dict[int, int]:
        compiled = self._compiled
        return compiled.parts.get("timestamps", (compiled.pipeline, compiled.added), lambda: _timestamps(compiled))

    def _steps(self, ids: list[int]) -> timestamps.Steps:
        return list(map(self._timestamps.get, ids))

    def _id_filter(self, skip_prompt: bool, keep_timestamps: bool = False) -> IdFilter:
        """A function from the next ids of one text to those that show."""
        opening, start = self._compiled.id_of(_PREVIOUS), self._compiled.id_of(_START)
        hidden = {} if keep_timestamps else self._timestamps
        in_prompt = None if skip_prompt else False

        def shown(ids: Iterable[int]) -> list[int]:
            nonlocal in_prompt
            kept = []
            for token_id in map(checked_id, ids):
                in_prompt = token_id == opening if in_prompt is None else in_prompt and token_id != start
                if not in_prompt and token_id not in hidden:
                    kept.append(token_id)
            return kept

        return shown

    def _offsets(self, ids: list[int], precision: float) -> list[dict[str, Any]]:
        return [
            {
                "text": self.decode(ids[place]),
                "timestamp": (start * precision + window * precision, end * precision + window * precision),
            }
            for place, start, end, window in timestamps.segments(self._steps(ids))
        ]


class WhisperTokenizerFast(PreTrainedTokenizerFast, WhisperTokenizer): ...


def _prefix(compiled: Compiled) -> list[str]:
    settings = compiled.settings
    language, task, prefix = settings["language"], settings["task"], [_START]
    if language is not None:
        if (code := CODES.get(str(language).lower())) is None:
            raise InputError(f"{language!r} is no language of Whisper. Choose one of: {', '.join(CODES)}.")
        former = f"<|{FORMER_CODES.get(code, code)}|>"
        prefix.append(f"<|{code}|>" if compiled.id_of(former) is None else former)
    if task is not None:
        if task not in _TASKS:
            raise InputError(f"{task!r} is no task of Whisper. Choose {' or '.join(_TASKS)}.")
        prefix.append(f"<|{task}|>")
    return [
        _known(compiled, token) for token in (prefix if settings["predict_timestamps"] else [*prefix, _NO_TIMESTAMPS])
    ]


def _known(compiled: Compiled, token: str) -> str:
    if compiled.id_of(token) is None:
        raise InputError(f"{compiled.where}: the vocabulary lacks {token}. Use a Whisper model that has it.")
    return token


def _timestamps(compiled: Compiled) -> dict[int, int]:
    """The step of each timestamp's id. Older vocabularies have no tokens for them."""
    first = (compiled.or_unknown(compiled.id_of(_NO_TIMESTAMPS)) or 0) + 1
    tokens = {first + step: compiled.token_of(first + step) for step in range(timestamps.WINDOW + 1)}
    return {id_: id_ - first for id_, token in tokens.items() if token in (None, f"<|{(id_ - first) / 50:.2f}|>")}


class _FilteredStream(DecodeStream):
    """A stream that sees only the ids that pass a filter."""

    def __init__(
        self, start: Callable[[list[int]], DecodeStream], new_filter: Callable[[], IdFilter], prompt: list[int]
    ) -> None:
        self._new_filter, self._filter = new_filter, new_filter()
        self._inner = start(self._filter(prompt))

    def step(self, ids: int | Iterable[int]) -> str:
        return self._inner.step(self._filter(id_list(ids)))

    def flush(self) -> str:
        self._filter = self._new_filter()
        return self._inner.flush()
