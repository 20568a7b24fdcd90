"""The Whisper classes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from autotok.engine.detokenizer import checked_id
from autotok.errors import InputError
from autotok.families.whisper import normalizing, timestamps
from autotok.families.whisper.languages import CODES, FORMER_CODES
from autotok.pipeline.pipeline import Pipeline
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast
from autotok.tokenizer.core import derived
from autotok.tokenizer.family import Family
from autotok.tokenizer.recipes import ByteLevelRecipe
from autotok.tokenizer.stream import DecodeStream
from autotok.tokenizer.tensors import id_list

_START, _PREVIOUS, _NO_TIMESTAMPS = "<|startoftranscript|>", "<|startofprev|>", "<|notimestamps|>"
_TASKS = ("transcribe", "translate")
_PREFIX_SETTINGS = {"language": None, "task": None, "predict_timestamps": False}
_RECIPE = ByteLevelRecipe()

IdFilter = Callable[[Iterable[int]], list[int]]


class WhisperTokenizer(PreTrainedTokenizer):
    """`language`, `task` and `predict_timestamps` choose the prefix."""

    family = Family(
        _RECIPE,
        files={"vocab_file": "vocab.json", "merges_file": "merges.txt", "normalizer_file": "normalizer.json"},
        optional_files=("normalizer_file",),
        special_tokens=dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>"),
        settings={"add_prefix_space": False, **_PREFIX_SETTINGS},
        space_before_words=True,
    )

    def _start(self) -> None:
        super()._start()
        self._prefix(self._settings)

    def update_settings(self, **settings: Any) -> None:
        self._prefix(self._settings | settings)
        if settings.keys() - _PREFIX_SETTINGS.keys():
            super().update_settings(**settings)
        else:  # training sets the language for each example, so the engine is kept
            self.init_kwargs = self.init_kwargs | settings
            self._memo.pop("_settings", None)

    def set_prefix_tokens(
        self, language: str | None = None, task: str | None = None, predict_timestamps: bool | None = None
    ) -> None:
        """Change the parts of the prefix that are given. `language` is a code or an English name."""
        given = {"language": language, "task": task, "predict_timestamps": predict_timestamps}
        self.update_settings(**{name: value for name, value in given.items() if value is not None})

    @property
    def prefix_tokens(self) -> list[int]:
        return self.convert_tokens_to_ids(self._prefix(self._settings))

    def template_for(self, target: bool) -> tuple[str, str]:
        prefix = " ".join(self._prefix(self._settings))
        return f"{prefix} A eos", f"{prefix} A B:1 eos:1"

    def get_decoder_prompt_ids(
        self, task: str | None = None, language: str | None = None, no_timestamps: bool = True
    ) -> list[tuple[int, int]]:
        """Set the prefix, and give the position and the id of each of its tokens after the first."""
        self.set_prefix_tokens(language, task, not no_timestamps)
        return list(enumerate(self.prefix_tokens))[1:]

    def get_prompt_ids(self, text: str, return_tensors: str | None = "np") -> Any:
        """The ids that tell the model what was said before."""
        prompt = self(self._known(_PREVIOUS), f" {text.strip()}", add_special_tokens=False)
        for token_id in prompt["input_ids"][1:]:
            if token_id in self._skipped_ids or token_id in self._timestamps:
                raise InputError(f"A prompt cannot hold the special token {self._token_of(token_id)}. Remove it.")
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
            items = id_list(items)
            if items and getattr(items[0], "ndim", isinstance(items[0], list | tuple)):
                return list(map(decoded, items))
            ids = list(map(checked_id, items))
            kept = self._id_filter(skip_special_tokens, decode_with_timestamps)(ids)
            parts = timestamps.with_times(kept, self._steps(kept)) if decode_with_timestamps else [kept]
            text = "".join(f"<|{p * time_precision:.2f}|>" if isinstance(p, int) else text_of(p) for p in parts)
            return {"text": text, "offsets": self._offsets(ids, time_precision)} if output_offsets else text

        return decoded(token_ids)

    def stream(
        self, prompt_ids: Any = (), skip_special_tokens: bool = False, clean_up_tokenization_spaces: bool | None = None
    ) -> DecodeStream:
        def start(ids: list[int]) -> DecodeStream:
            return super(WhisperTokenizer, self).stream(ids, skip_special_tokens, clean_up_tokenization_spaces)

        return _FilteredStream(start, lambda: self._id_filter(skip_special_tokens), id_list(prompt_ids))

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

    def _prefix(self, settings: Mapping[str, Any]) -> list[str]:
        language, task, prefix = settings["language"], settings["task"], [_START]
        if language is not None:
            if (code := CODES.get(str(language).lower())) is None:
                raise InputError(f"{language!r} is no language of Whisper. Choose one of: {', '.join(CODES)}.")
            former = f"<|{FORMER_CODES.get(code, code)}|>"
            prefix.append(f"<|{code}|>" if self._id_of(former) is None else former)
        if task is not None:
            if task not in _TASKS:
                raise InputError(f"{task!r} is no task of Whisper. Choose {' or '.join(_TASKS)}.")
            prefix.append(f"<|{task}|>")
        return list(map(self._known, prefix if settings["predict_timestamps"] else [*prefix, _NO_TIMESTAMPS]))

    def _known(self, token: str) -> str:
        if self._id_of(token) is None:
            raise InputError(f"{self.name_or_path}: the vocabulary lacks {token}. Use a Whisper model that has it.")
        return token

    @derived
    def _timestamps(self) -> dict[int, int]:
        """The step of each timestamp's id. Older vocabularies have no tokens for them."""
        first = self.convert_tokens_to_ids(_NO_TIMESTAMPS) + 1
        tokens = {first + step: self._token_of(first + step) for step in range(timestamps.WINDOW + 1)}
        return {id_: id_ - first for id_, token in tokens.items() if token in (None, f"<|{(id_ - first) / 50:.2f}|>")}

    def _steps(self, ids: list[int]) -> timestamps.Steps:
        return list(map(self._timestamps.get, ids))

    def _id_filter(self, skip_prompt: bool, keep_timestamps: bool = False) -> IdFilter:
        """A function from the next ids of one text to those that show."""
        opening, start = self._id_of(_PREVIOUS), self._id_of(_START)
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

    def _name_is_safe(self, described: Pipeline) -> bool:
        """transformers builds the same prefix from the config, and its WhisperProcessor insists on this class."""
        return type(self).__module__ == __name__ and _RECIPE.describes(described, self._settings)


class WhisperTokenizerFast(PreTrainedTokenizerFast, WhisperTokenizer): ...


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
