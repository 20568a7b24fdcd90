"""The split patterns of well-known byte-level vocabularies, in the dialect of tokenizer.json."""

from typing import Any

from autotok.pipeline.stages import Stage, split

ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
SPACES = r"\s+(?!\S)|\s+"
RUST_WORD = r"[\w\u200c\u200d]"  # `\w` as tiktoken and the Whitespace pre-tokenizer mean it

GPT2 = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{SYMBOLS}|{SPACES}"
LLAMA3 = rf"{ENDINGS}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n]*|\s*[\r\n]+|{SPACES}"
QWEN = LLAMA3.replace("{1,3}", "")
QWEN3_5 = QWEN.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
CL100K = LLAMA3.replace(r"|\s*[\r\n]+", r"|\s+\z|\s*[\r\n]+")


def _by_case(upper: str, lower: str, numbers: str, endings: str = "") -> str:
    """A pattern that starts a new word where the `lower` class of letters gives way to the `upper` one."""
    words = f"{LEAD}{upper}*{lower}+{endings}|{LEAD}{upper}+{lower}*{endings}"
    return rf"{words}|{numbers}|{SYMBOLS}[\r\n/]*|\s*[\r\n]+|{SPACES}"


def by_ascii_case(numbers: str, endings: str = "") -> str:
    """The same as llama.cpp runs it, to which only ASCII letters have a case."""
    return _by_case(r"[\p{L}\p{M}&&[^a-z]]", r"[\p{L}\p{M}&&[^A-Z]]", numbers, endings)


O200K = _by_case(_UPPER, _LOWER, r"\p{N}{1,3}", f"{ENDINGS}?")
TEKKEN = _by_case(_UPPER, _LOWER, r"\p{N}")
LLAMA_CPP_GPT4O = by_ascii_case(r"\p{N}{1,3}", f"{ENDINGS}?")
LLAMA_CPP_TEKKEN = by_ascii_case(r"\p{N}")
KIMI = r"[\p{Han}]+|" + O200K.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]").replace("/]", "]")
_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef\U0002f800-\U0002fa1f"
LLAMA_CPP_KIMI = f"[{_HAN}]+|" + LLAMA3.replace(rf"{ENDINGS}|{LEAD}\p{{L}}+", rf"{LEAD}[^\P{{L}}{_HAN}]+{ENDINGS}?")
CLIP = r"'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
# These match all but white space. transformers 5 saves the second.
CLIP_FORMS = frozenset({CLIP, rf"<\|startoftext\|>|<\|endoftext\|>|{CLIP}"})
BLOOM = r" ?[^(\s|[.,!?…。，、।۔،])]+"

# Chains of splits, in which each pattern cuts the pieces of the one before at both ends of its matches.
_CJK = "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]"
_SIGN_AND_WORD = r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
DEEPSEEK_3 = (
    r"\p{N}{1,3}",
    f"{_CJK}+",
    f"{_SIGN_AND_WORD}|[^\r\n\\p{{L}}\\p{{P}}\\p{{S}}]?[\\p{{L}}\\p{{M}}]+"
    f"| ?[\\p{{P}}\\p{{S}}]+[\r\n]*|\\s*[\r\n]+|{SPACES}",
)
_ASIAN = "[\u0800-\u9fa5\uac00-\ud7ff&&\\S]"  # in llama.cpp, a range never matches a space beyond ASCII
DEEPSEEK_CODER = (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", f"{_ASIAN}+", r"\p{N}")
_SIGNS = r"\p{P}$+<=>^~|`"
FALCON = (f"[{_SIGNS}]+", GPT2, "[0-9]{3}")
STARCODER = (r"\p{N}", GPT2)
_DIGIT = "[\\p{N}\U00011de0-\U00011de9\U00016ff4-\U00016ff6]"  # the Digits pre-tokenizer knows a later Unicode
SMOLLM = (_DIGIT, GPT2)


def _folded_deepseek_3() -> str:
    """The last pattern once for CJK and once for the rest. The stretches that it does not match are words too."""
    letters, signs, others = r"\p{L}\p{M}", r"\p{P}\p{S}", r"[^\s\p{L}\p{M}\p{N}\p{P}\p{S}]"
    inside, outside = f"&&{_CJK}", f"&&[^{_CJK}]"
    return "|".join(
        [
            rf"\p{{N}}{{1,3}}|{_SIGN_AND_WORD}",
            rf"[^\r\n\p{{L}}\p{{N}}{signs}{_CJK}]?[{letters}{outside}]+| ?[{signs}{outside}]+[\r\n]*",
            rf"[{others}{inside}]?[{letters}{inside}]+|[{signs}{inside}]+",
            rf"\s*[\r\n]+|\s+(?![^\s\p{{N}}{_CJK}])|\s+",
            *(f"(?:[{others}{side}](?![{letters}{side}]))+" for side in (outside, inside)),
        ]
    )


def _folded_deepseek_coder() -> str:
    space, known = r"[^\S\r\n]", r"\p{L}\p{P}\p{N}"
    return "|".join(
        [
            rf"[\r\n]|\p{{N}}|[{_ASIAN}&&[^{known}]]+",
            *(f"{space}?[{kind}&&[^{_ASIAN}]]+|[{kind}&&{_ASIAN}]+" for kind in (r"\p{L}", r"\p{P}")),
            rf"(?:[^\s{known}{_ASIAN}]|{space}(?![\p{{L}}\p{{P}}]))+|\s",
        ]
    )


def _after_digits(digit: str) -> str:
    return rf"{digit}|'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?[^\s\p{{L}}{digit}]+|\s+(?![^\s{digit}])|\s+"


# Each chain as one pattern with the same words. White space before a cut counts as at the end of a text.
FOLDED = {
    DEEPSEEK_3: _folded_deepseek_3(),
    DEEPSEEK_CODER: _folded_deepseek_coder(),
    FALCON: rf"[{_SIGNS}]+| ?\p{{L}}+|[0-9]{{3}}| ?[^\s\p{{L}}\p{{N}}{_SIGNS}]+|\s+(?![^\s{_SIGNS}])"
    r"| ?(?:(?![0-9]{3})\p{N})+|\s+",
    STARCODER: _after_digits(r"\p{N}"),
    SMOLLM: _after_digits(_DIGIT),
}

# These match every character of any text, and mean the same to each regex library that we use.
WELL_KNOWN = frozenset(
    {GPT2, LLAMA3, QWEN, QWEN3_5, CL100K, O200K, TEKKEN, KIMI, LLAMA_CPP_GPT4O, LLAMA_CPP_TEKKEN, LLAMA_CPP_KIMI}
).union(FOLDED.values())
INTO_WORDS = WELL_KNOWN | CLIP_FORMS


def kept_pattern(stage: Stage) -> str | None:
    """The regex of a Split stage that makes a word of each match."""
    keeps = stage.get("behavior") == "Isolated" or (stage.get("behavior"), stage.get("invert")) == ("Removed", True)
    return stage["pattern"].get("Regex") if stage["type"] == "Split" and keeps else None


def drops_spaces(stage: Stage) -> bool:
    """Whether a pre-tokenizer drops all white space, and nothing else."""
    if stage["type"] == "Split":
        return stage["behavior"] == "Removed" and kept_pattern(stage) in CLIP_FORMS
    return stage["type"] in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit")


def _isolated_pattern(stage: Stage) -> str | None:
    if stage["type"] == "Digits":
        return _DIGIT if stage["individual_digits"] else None
    return kept_pattern(stage) if stage.get("behavior") == "Isolated" else None


def fold(stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
    """Byte-level pre-tokenizers with a known chain of splits as one split. Any others stay as they are."""
    if not stages or stages[-1]["type"] != "ByteLevel" or stages[-1]["add_prefix_space"]:
        return stages
    *before, last = stages
    chain: list[Any] = list(map(_isolated_pattern, before))
    if last["use_regex"]:
        chain.append(GPT2)
    folded = FOLDED.get(tuple(chain))
    return (split(folded), last | {"use_regex": False}) if folded else stages
