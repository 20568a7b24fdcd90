"""Well-known rank files, and what such a file does not say: its split pattern and its special tokens."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from autotok.pipeline import patterns


class KnownVocabulary(NamedTuple):
    name: str
    size: int
    sample_ranks: Mapping[bytes, int]
    pattern: str
    special: Callable[[], dict[int, str]]
    roles: Mapping[str, str]
    nfc: bool = False


def _numbered(first: int, names: list[str]) -> dict[int, str]:
    return {token_id: f"<|{name}|>" for token_id, name in enumerate(names, first)}


def _reserved(group: str, start: int, stop: int) -> list[str]:
    return [f"{group}reserved_special_token_{number}" for number in range(start, stop)]


def _llama3() -> dict[int, str]:
    names = ["begin_of_text", "end_of_text", *_reserved("", 0, 2), "finetune_right_pad_id", *_reserved("", 2, 3)]
    names += ["start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", *_reserved("", 3, 248)]
    return _numbered(128_000, names)


def _llama4() -> dict[int, str]:
    names = ["begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix", "header_start", "header_end"]
    names += ["eom", "eot", "step", *_reserved("text_post_train_", 0, 6), "python_start", "python_end"]
    names += ["finetune_right_pad", *_reserved("text_post_train_", 8, 69), "image_start", "image_end"]
    names += [*_reserved("vision_", 0, 2), "tile_x_separator", "tile_y_separator", *_reserved("vision_", 2, 6)]
    names += ["image", *_reserved("vision_", 6, 7), "patch", *_reserved("vision_", 7, 1048)]
    names += [*_reserved("reasoning_", 0, 8), "reasoning_thinking_start", "reasoning_thinking_end"]
    return _numbered(200_000, names + _reserved("", 0, 2048 - len(names)))


def _qwen() -> dict[int, str]:
    return _numbered(151_643, ["endoftext", "im_start", "im_end", *(f"extra_{number}" for number in range(205))])


def _gpt2() -> dict[int, str]:
    return _numbered(50_256, ["endoftext"])


def _whisper() -> dict[int, str]:
    """The ids of the later ones depend on how many languages the model has, which the file does not say."""
    return _numbered(50_257, ["endoftext", "startoftranscript"])


def _cl100k() -> dict[int, str]:
    return _numbered(100_257, ["endoftext", "fim_prefix", "fim_middle", "fim_suffix"]) | {100_276: "<|endofprompt|>"}


def _o200k() -> dict[int, str]:
    return {199_999: "<|endoftext|>", 200_018: "<|endofprompt|>"}


_META = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}
_END = {"eos_token": "<|endoftext|>"}
_LIKE_GPT2 = {b"!": 0, b" t": 256, b" the": 262}
_LIKE_CL100K = {b"!": 0, b"  ": 256, b" the": 279}
_LIKE_O200K = {b"  ": 256, b" the": 290}

_KNOWN = (
    KnownVocabulary("Llama 3", 128_000, _LIKE_CL100K, patterns.LLAMA3, _llama3, _META),
    KnownVocabulary("Llama 4", 200_000, _LIKE_O200K, patterns.O200K, _llama4, _META),
    KnownVocabulary("Qwen", 151_643, _LIKE_CL100K, patterns.QWEN, _qwen, _END, nfc=True),
    KnownVocabulary("r50k_base", 50_256, _LIKE_GPT2, patterns.GPT2, _gpt2, _END),
    KnownVocabulary("p50k_base", 50_280, _LIKE_GPT2, patterns.GPT2, _gpt2, _END),
    KnownVocabulary("Whisper", 50_257, {b" t": 256, b" the": 264, b"": 50_256}, patterns.GPT2, _whisper, _END),
    KnownVocabulary("cl100k_base", 100_256, _LIKE_CL100K, patterns.CL100K, _cl100k, _END),
    KnownVocabulary("o200k_base", 199_998, _LIKE_O200K, patterns.O200K, _o200k, _END),
)


def recognise(ranks: Mapping[bytes, int]) -> KnownVocabulary | None:
    return next(
        (known for known in _KNOWN if known.size == len(ranks) and known.sample_ranks.items() <= ranks.items()), None
    )
