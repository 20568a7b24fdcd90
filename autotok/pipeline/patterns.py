"""The split patterns of well-known byte-level vocabularies, in the dialect of tokenizer.json."""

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

# These match every character of any text, and mean the same to each regex library that we use.
WELL_KNOWN = frozenset({GPT2, LLAMA3, QWEN, QWEN3_5, CL100K, O200K, TEKKEN, LLAMA_CPP_GPT4O, LLAMA_CPP_TEKKEN})
