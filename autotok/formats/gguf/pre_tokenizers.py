"""What each value of `tokenizer.ggml.pre` means: how llama.cpp splits a text into words for BPE.

The patterns say what llama.cpp does, which is not always what the model's own tokenizer.json does.
"""

from typing import Any, NamedTuple

from autotok.pipeline import patterns, stages
from autotok.pipeline.patterns import ENDINGS, GPT2, LEAD, LLAMA3, QWEN, SPACES, SYMBOLS
from autotok.pipeline.stages import Stage


class PreTokenizer(NamedTuple):
    splits: tuple[str | Stage, ...]  # in order; a pattern cuts at both ends of its matches
    whole_words: bool = False  # a word that is a token is not merged
    add_bos: bool = False  # unless the file says otherwise
    normalizers: tuple[Stage, ...] = ()
    alphabet: str = "bytes"  # what the tokens are spelled in: "bytes", "text", or "marked" text with `▁` for a space


_TAIL = rf"\s*[\r\n]+|{SPACES}"
_DIGIT, _DIGITS, _UP_TO_THREE, _THREE_ASCII = r"\p{N}", r"\p{N}+", r"\p{N}{1,3}", "[0-9]{3}"
_LINES = r"[^\n]+|\n+"
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_HAN_AND_KANA = "\u4e00-\u9fa5\u3040-\u30ff"
_MARKED_WORD = rf"{LEAD}[\p{{L}}\p{{M}}]+{ENDINGS}?"  # llama.cpp has one class for the letters of every case
_DEEPSEEK_WORD = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+"
_DEEPSEEK_CASED = (
    "A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af\u0370-\u0373\u0376"
    "\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f"
    "\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77"
    "\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d"
    "\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec\u1ff2-\u1ff4"
    "\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128\u212a-\u212d\u212f-\u2134\u2139"
    "\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d"
    "\ua680-\ua69b\ua722-\ua76f\ua771-\ua787\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a"
    "\uff41-\uff5a\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)
_AFMOE_ASIAN = (
    "[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf\u4e00-\ufaff"
    "\uff65-\uff9f]+"
)
_YOUTU_ASIAN = f"[가-힣ㄱ-ㆎ]+|[！…“”‘’—：；，\u3001-\u303f\ufe30-\ufe4f]+|[ㄅ-ㄯ]+|[{_HAN_AND_KANA}]+"
_JAIS_SPACES = "".join(rf"\s{{{2**power}}}(?!\S)|" for power in range(9, 1, -1)) + r"\s{1,2}(?!\S)|\s"
_EXAONE_WORDS = r"(?:\p{L}\p{M}*(?: (?=\p{L}))?)+"
_RAON_WORD = rf"(?:[^\P{{L}}{_HAN_AND_KANA}]\p{{M}}*)+"
_RAON = rf" ?[{_HAN_AND_KANA}]+| ?{_RAON_WORD}(?: {_RAON_WORD})*|{_UP_TO_THREE}|{SYMBOLS}[\r\n/]*|{_TAIL}"
_THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"
# The same cuts in linear time: first after the odd digits that start a number, then after every three.
_AFTER_THOUSANDS = (
    stages.split(r"(?<!\p{N})\p{N}{1,2}(?=(?:\p{N}{3})*(?!\p{N}))", "MergedWithPrevious"),
    stages.split(r"\p{N}{3}", "MergedWithPrevious"),
)
_BEFORE_ASCII_THOUSANDS = (
    stages.split(r"(?<![0-9])[0-9]{1,2}(?=(?:[0-9]{3})+(?![0-9]))", "MergedWithPrevious"),
    stages.split(_THREE_ASCII, "MergedWithNext"),
)


def _one(pattern: str, **options: Any) -> PreTokenizer:
    return PreTokenizer((pattern,), **options)


_GROUPS = {
    "default": PreTokenizer((r"[\p{P}$+<=>^~|]+", GPT2, _DIGITS, _THREE_ASCII)),
    "falcon": PreTokenizer(patterns.FALCON),
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling gigachat a.x-4.0 mellum modern-bert exaone4": _one(GPT2),
    "roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": _one(GPT2),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": PreTokenizer(patterns.STARCODER),
    "chameleon": PreTokenizer(
        ("<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]|    |  ", _DIGIT, r"[\p{P}!-/:-@\[-`{-~]", GPT2),
        add_bos=True,
    ),
    # Like Llama 3
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano": _one(
        LLAMA3, whole_words=True, add_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": _one(LLAMA3),
    "glm4 glm5": _one(LLAMA3, whole_words=True),
    "jais-2": _one(LLAMA3.replace(SPACES, _JAIS_SPACES)),
    "k2-horizon": _one(LLAMA3.replace(r"?\p{L}+", "?[\\p{L}\\p{M}\u200c\u200d]+")),
    "minicpm5": PreTokenizer((_UP_TO_THREE, LLAMA3), whole_words=True),
    "kimi-k2": _one(patterns.LLAMA_CPP_KIMI),
    # Like Qwen 2
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan solar-open grok-2 megrez kormo f2llmv2 domyn-edge": _one(QWEN),
    "bailingmoe bailingmoe2 llada-moe": _one(QWEN),
    "qwen35": _one(patterns.QWEN3_5),
    "laguna": PreTokenizer((_LINES, QWEN)),
    "ufakzeka": _one(QWEN.removeprefix(f"{ENDINGS}|")),
    "seed-coder": _one(QWEN.replace(rf"{SYMBOLS}[\r\n]*", SYMBOLS)),
    "exaone-moe": _one(rf"{ENDINGS}|{LEAD}{_EXAONE_WORDS}|{_DIGIT}|{SYMBOLS}[\r\n/]?|{_TAIL}"),
    # Like GPT-4o
    "gpt-4o llama4 kanana2 talkie minimax-m2": _one(patterns.LLAMA_CPP_GPT4O),
    "granite-embed-multi-97m inkling2": _one(patterns.LLAMA_CPP_GPT4O, whole_words=True),
    "tekken pixtral": _one(patterns.LLAMA_CPP_TEKKEN, whole_words=True, add_bos=True),
    "tekken-num3": _one(patterns.by_ascii_case(rf"{_THOUSANDS}|\p{{N}}{{1,2}}"), whole_words=True, add_bos=True),
    "nemotron-3.5-embed": _one(
        patterns.LLAMA_CPP_TEKKEN,
        whole_words=True,
        add_bos=True,
        normalizers=(stages.replace("[\u200c", "["), stages.replace("<\u200c", "<")),
    ),
    "tiny_aya cohere2moe": PreTokenizer(
        (*_AFTER_THOUSANDS, rf"{_MARKED_WORD}|{_UP_TO_THREE}|{SYMBOLS}[\r\n/]*|{_TAIL}")
    ),
    "youtu": PreTokenizer((_YOUTU_ASIAN, rf"{_MARKED_WORD}|{_DIGIT}|{SYMBOLS}[\r\n/]*|{_TAIL}"), whole_words=True),
    "flint": PreTokenizer((_UP_TO_THREE, f"[{_HAN_AND_KANA}]+", rf"{_MARKED_WORD}| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_TAIL}")),
    # Like DeepSeek
    "deepseek-coder": PreTokenizer(patterns.DEEPSEEK_CODER),
    "deepseek-llm": PreTokenizer(
        (
            r"[\r\n]",
            rf"\s?[{_DEEPSEEK_CASED}]+",
            r"\s?[!-/:-~！-／：-～‘-‟、。]+",
            r"\s+\z",
            patterns.DEEPSEEK_CODER[3],
            _DIGITS,
        )
    ),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": PreTokenizer(patterns.DEEPSEEK_3),
    "spark2_5": PreTokenizer((_UP_TO_THREE, f"[{_HAN_AND_KANA}]+", rf"{_DEEPSEEK_WORD}|[\r\n]|{SPACES}", _DIGIT)),
    "afmoe": PreTokenizer((*_AFTER_THOUSANDS, _AFMOE_ASIAN, patterns.DEEPSEEK_3[2])),
    # Like Bloom
    "bloom poro-chat gpt3-finnish": _one(_BLOOM),
    "viking": PreTokenizer((_BLOOM, _DIGIT)),
    # Tokens span words
    "superbpe": PreTokenizer((_DIGITS, *_BEFORE_ASCII_THOUSANDS)),
    "raon": PreTokenizer((*_AFTER_THOUSANDS, _RAON), normalizers=(stages.normalizer("NFC"),)),
    "zonos3": _one(r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"),
    # Tokens are text, not bytes
    "gemma4 granite-embed-multi-311m sarvam-moe domyn-small mmbert": _one(_LINES, alphabet="marked"),
    "whitespace": _one(r"\S+", alphabet="text"),
    "soprano": PreTokenizer(
        (_DIGIT, r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"),
        normalizers=(stages.replace(r"\s+", " ", regex=True), stages.normalizer("Lowercase")),
        alphabet="text",
    ),
}
PRE_TOKENIZERS = {name: pre_tokenizer for names, pre_tokenizer in _GROUPS.items() for name in names.split()}
