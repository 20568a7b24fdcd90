"""Small GGUF files, written by the `gguf` package. It imports no autotok; tools/record_llama_cpp.py runs it too."""

import functools
import hashlib
import random
import struct

import gguf
import small
from sentencepiece import sentencepiece_model_pb2

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)

# It has something for every branch of every pre-tokenizer.
TEXT = (
    "Hello World's I'LL we've 'tis HTMLParser camelCase ÉcoleÉté éÉ naïve e\u0301x\u200cy [\u200cz Ǆa ªb\n"
    "1 12 123 1234 a12345  1234567 ٣٣٣٣ 12٣345 x²½ 3.14\r\n\r\n  \n\t\tif (a<=b|c^d) {$x=`y`+~z;}/\n/ .net _a_b\n\n"
    "你好，世界。かなカナ 中a文 한국어 ㄅㄆ…“q” สวัสดี हिन्दी। да،\u3000\u3000x\xa0y\u2003一 😀🎉！\x04!\x04!"
    "<sentinel:12> IMGIMGABZ a       b two words here  \n   "
)
SPECIAL_TEXTS = ["<s>Hello</s> world <s> a", "a<tool>b <tool> c", "<|im_end|>  \nx<|fim_prefix|>y <mask> <unk> z"]
PLAIN_TEXTS = ["", " ", "Hello world", "  Hello   world ", "a\nb\t c\x0bd\x85e", "İÉ ﬁ①Ａ 한 \u1161 e\u0301"]
TEXTS = [*PLAIN_TEXTS, *SPECIAL_TEXTS, TEXT.replace("\r", "")]
MARKED_TEXTS = ["Vie\u0323\u0302t", "ハ\u309a ｶﾞ", "\u1112\u1161\u11ab", "①\u0301", "ب\u0651\u064e", "ক\u09c7\u09be"]
_EXTRA = {"<tool>": USER_DEFINED, "<|im_end|>": NORMAL, "<|fim_prefix|>": NORMAL, "<mask>": CONTROL, "[PAD9]": UNUSED}


def write(path, values, architecture="llama", **options):
    """A key without a dot is one of `tokenizer.ggml`. None leaves a key out."""
    writer = gguf.GGUFWriter(path, architecture, **options)
    for name, value in values.items():
        key = name if name.startswith(("general.", "tokenizer.", "llama.")) else f"tokenizer.ggml.{name}"
        if value is not None:
            adders = {str: writer.add_string, bool: writer.add_bool, int: writer.add_uint32}
            adders.get(type(value), writer.add_array)(key, value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def _with_extra(tokens, types, scores=None, extra=_EXTRA):
    values = {"tokens": [*tokens, *extra], "token_type": [*types, *extra.values()]}
    return values | {"scores": scores and [*scores, *[-1000.0] * len(extra)]}


def _from_model(name):
    proto = sentencepiece_model_pb2.ModelProto.FromString((small.DATA / name).read_bytes())
    columns = zip(*[(piece.piece, piece.type, piece.score) for piece in proto.pieces], strict=True)
    return _with_extra(*columns) | {"precompiled_charsmap": proto.normalizer_spec.precompiled_charsmap or None}


def sentencepiece():
    return {"model": "llama"} | _from_model("bpe.model")


def unigram():
    roles = {"unknown_token_id": 0, "eos_token_id": 2}
    return (
        {"model": "t5", "add_space_prefix": True, "remove_extra_whitespaces": True}
        | roles
        | _from_model("unigram.model")
    )


def _unigram_with(letters):
    values = unigram()
    new = dict.fromkeys(sorted(set(letters) - set(values["tokens"])), NORMAL)
    return values | _with_extra(values["tokens"], values["token_type"], values["scores"], new)


def wordpiece():
    words = [*small.lines("wordpiece-vocab.txt"), "ᄒ", "##\u0301", "\u1161", "İ", "É"]
    tokens = dict.fromkeys(word[2:] if word.startswith("##") else f"▁{word}" for word in words)
    roles = {"unknown_token_id": 1, "bos_token_id": 2, "seperator_token_id": 3, "mask_token_id": 4}
    return (
        {"model": "bert"} | roles | _with_extra([*small.BERT_TOKENS, *tokens], [CONTROL] * 5 + [NORMAL] * len(tokens))
    )


@functools.cache
def _substrings(text, letters, longest):
    """Tokens and merges that join any neighbours of `text`, so that the ids show where it was split."""
    found = sorted({text[at : at + size] for size in range(2, longest + 1) for at in range(len(text) - size + 1)})
    random.Random(0).shuffle(found)
    merges = [f"{token[:at]} {token[at:]}" for token in found for at in range(1, len(token))]
    return [*dict.fromkeys([*letters, *text]), *found], merges


def bpe(pre, text=TEXT, longest=4):
    """A vocabulary in the alphabet of this pre-tokenizer. No merge makes its token "Hello"."""
    if pre in ("gemma4", "granite-embed-multi-311m", "sarvam-moe", "domyn-small", "mmbert", "whitespace", "soprano"):
        letters, text = [f"<0x{byte:02X}>" for byte in range(256)], text.replace(" ", "▁").replace("😀", "")
    else:
        letters = gguf.vocab.bytes_to_unicode()
        letters, text = list(letters.values()), "".join(letters[byte] for byte in text.encode())
    tokens, merges = _substrings(text, tuple(letters), longest)
    tokens = [*(token for token in tokens if token not in ("<s>", "</s>")), "Hello"]
    values = _with_extra(["<unk>", "<s>", "</s>", *tokens], [UNKNOWN, CONTROL, CONTROL] + [NORMAL] * len(tokens))
    model = "whitespace" if pre == "whitespace" else "gpt2"
    roles = {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    return {"model": model, "pre": pre, "merges": merges} | roles | values


def _without(values, letter):
    kept = [at for at, token in enumerate(values["tokens"]) if letter not in token]
    columns = {name: [values[name][at] for at in kept] for name in ("tokens", "token_type")}
    return values | columns | {"merges": [merge for merge in values["merges"] if letter not in merge]}


KINDS = {"sentencepiece": sentencepiece, "unigram": unigram, "wordpiece": wordpiece, "bpe": lambda: bpe("llama-bpe")}
CASES = KINDS | {
    "sentencepiece-flags": lambda: (
        sentencepiece() | {"add_bos_token": False, "add_eos_token": True, "add_space_prefix": False}
    ),
    "sentencepiece-untyped": lambda: sentencepiece() | {"token_type": None, "bos_token_id": 99_999},
    "sentencepiece-unscored": lambda: sentencepiece() | {"scores": None},
    "phi-3": lambda: (
        (values := sentencepiece()) | {"general.name": "Phi3 Mini", "tokens": [*values["tokens"][:-1], "<|endoftext|>"]}
    ),
    "unigram-spaces-kept": lambda: (
        unigram() | {"remove_extra_whitespaces": False, "add_bos_token": True, "bos_token_id": 1}
    ),
    "unigram-no-prefix": lambda: unigram() | {"remove_extra_whitespaces": None, "add_space_prefix": None},
    "unigram-marks": lambda: _unigram_with("".join(MARKED_TEXTS) + "ệẹパガカ한\u09cb"),
    "unigram-no-map": lambda: unigram() | {"precompiled_charsmap": None, "add_space_prefix": False},
    "wordpiece-cased": lambda: wordpiece() | {"normalizer.lowercase": False},
    "wordpiece-accents": lambda: wordpiece() | {"normalizer.strip_accents": False},
    "wordpiece-no-marks": lambda: wordpiece() | {"normalizer.strip_accents": True},
    "bpe-flags": lambda: bpe("llama-bpe") | {"add_bos_token": False, "add_eos_token": True},
    "bpe-default-roles": lambda: bpe("llama-bpe") | {"bos_token_id": None, "fim_pre_token_id": 0},
    "bpe-mask": lambda: bpe("jina-v2-de"),
    "bpe-missing-byte": lambda: _without(bpe("falcon", TEXT + "!!"), "Ą"),
    "bpe-repeated-merges": lambda: (values := bpe("qwen2")) | {"merges": values["merges"] + values["merges"][::-1]},
    "kimi-k2-no-merges": lambda: bpe("kimi-k2") | {"merges": None},
    "bpe-ordinary-eos": lambda: (values := bpe("qwen2")) | {"eos_token_id": values["tokens"].index("l")},
    "gemma4": lambda: bpe("gemma4") | {"model": "gemma4", "pre": None, "add_bos_token": False},
    "gemma4-first": lambda: bpe("gemma4") | {"metaspace.prepend_scheme": "first"},
    "mmbert": lambda: bpe("mmbert"),
    "unigram-nfc": lambda: unigram() | {"precompiled_charsmap": None, "normalizer.nfc": True},
    "whitespace": lambda: bpe("whitespace") | {"normalizer.lowercase": True},
}


# Further tokens, the keys that name some of them, and the end-of-generation tokens that llama.cpp lists for the file.
ENDINGS = {
    "by name": ("<|eot_id|> <|file_sep|> <other>", {}, "</s> <|im_end|> <|eot_id|> <|file_sep|>"),
    "by key": ("<a> <b> <c> <d>", {"eot": "<a>", "eom": "<b>", "fim_pad": "<c>"}, "</s> <|im_end|> <a> <b> <c>"),
    "another eos": ("<a>", {"eos": "<a>"}, "</s> <|im_end|> <a>"),
    "harmony": ("<|end|> <|call|> <|return|>", {"eot": "<|end|>"}, "</s> <|im_end|> <|call|> <|return|>"),
    "gemma 4": ("<eos> <|tool_response>", {"eos": "<eos>"}, "<|im_end|> <eos> <|tool_response>"),
}


def ending(name):
    """The metadata of one of `ENDINGS`, and its end-of-generation tokens."""
    further, keys, stops = ENDINGS[name]
    values = bpe("qwen2")
    values |= _with_extra(values["tokens"], values["token_type"], extra=dict.fromkeys(further.split(), NORMAL))
    return values | {f"{key}_token_id": values["tokens"].index(token) for key, token in keys.items()}, stops.split()


def header(*entries, version=3):
    """The start of a file with these entries: a key, a type and the value's bytes. For what `gguf` cannot write."""
    body = b"".join(struct.pack("<Q", len(key)) + key + struct.pack("<I", kind) + value for key, kind, value in entries)
    return b"GGUF" + struct.pack("<IQQ", version, 0, len(entries)) + body


def summary(ids):
    """How ids are recorded: a long list by its digest."""
    text = " ".join(map(str, ids))
    return text if len(ids) < 40 else hashlib.sha256(text.encode()).hexdigest()[:16]


def case(name):
    """The metadata and the texts of one of `CASES`, or of `pre:` and a pre-tokenizer."""
    if name in CASES:
        return CASES[name](), MARKED_TEXTS if name == "unigram-marks" else TEXTS
    return bpe(name.removeprefix("pre:")), [TEXT, "Hello"]
