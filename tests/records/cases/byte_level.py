from functools import partial

import small
from records import PASSAGE, QUESTION, TEXTS, Case, usual_calls

roberta = partial(small.bpe, head=("<s>", "<pad>", "</s>", "<unk>"), tail=("<mask>",))
deberta = partial(small.bpe, head=("[PAD]", "[CLS]", "[SEP]", "[UNK]"), tail=("[MASK]",))


def byte_level_merges():
    return [line.split(" ") for line in small.lines("byte_level-merges.txt")[1:]]


def clip(folder):
    """Every byte has a word-final form, and so has the result of each merge without a space."""
    merges = [pair for pair in byte_level_merges() if "Ġ" not in "".join(pair)]
    merges = [pair for left, right in merges for pair in ((left, right), (left, f"{right}</w>"))]
    tokens = [token + end for token in small.trained_tokens("byte_level") for end in ("", "</w>")]
    small.write(folder, "vocab.json", {t: i for i, t in enumerate([*tokens, "<|startoftext|>", "<|endoftext|>"])})
    small.write(folder, "merges.txt", "".join(f"{line}\n" for line in ["#version: 0.2", *map(" ".join, merges)]))


def described(folder, special, splits=()):
    """A folder with tokenizer.json alone."""
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": not splits}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    vocab = {token: i for i, token in enumerate([*special, *small.trained_tokens("byte_level")])}
    document = {
        "version": "1.0",
        "added_tokens": [{"id": i, "content": token, "special": True, **flags} for i, token in enumerate(special)],
        "normalizer": None if splits else {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*splits, byte_level]} if splits else byte_level,
        "post_processor": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocab, "merges": byte_level_merges()},
    }
    small.write(folder, "tokenizer.json", document)


BLOOM_SPLIT = {"type": "Split", "pattern": {"Regex": " ?[^(\\s|[.,!?…。，、।۔،])]+"}, "behavior": "Isolated"}
bloom = partial(described, special=("<unk>", "<s>", "</s>", "<pad>"), splits=[BLOOM_SPLIT | {"invert": False}])
neox = partial(described, special=("<|endoftext|>", "<|padding|>"))


def led_calls(tok):
    rows = {"input_ids": [[0, 9, 2], [0, 9, 10, 11, 2]], "global_attention_mask": [[1, 0, 0], [1, 0, 0, 0, 1]]}
    return usual_calls(tok) | {"global attention": lambda: tok.pad(rows)}


def blenderbot(name, prefix, length):
    """`length` is that of the slow reference's ids for the pair."""
    types = ("the slow class drops the second text from the ids, but still counts it in the types", [0] * length)
    pairs = dict.fromkeys(
        ("pair", "pair cut"), "the model takes one text and </s>, which the fast class omits in a pair"
    )
    settings = {"add_prefix_space": prefix}
    return Case(name, "BlenderbotTokenizer", roberta, settings, differences={"pair types": types}, follows_slow=pairs)


def paddle_blenderbot_calls(tok):
    """Empty texts, leading spaces and special tokens inside a text follow transformers, and are recorded there."""
    texts = [PASSAGE, "two  spaces\nand a line ", *TEXTS[3:7]]
    return {f"ids {index}": lambda text=text: tok(text)["input_ids"] for index, text in enumerate(texts)} | {
        "tokens": lambda: tok.tokenize(PASSAGE),
        "pair": lambda: tok(QUESTION, PASSAGE)["input_ids"],
        "text": lambda: tok.decode(tok(PASSAGE)["input_ids"], skip_special_tokens=True),
        "end of line": lambda: [str(tok.eol_token), tok.eol_token_id],
        "add_prefix": lambda: tok.add_prefix,
    }


CASES = [
    Case("gpt2", "GPT2Tokenizer", small.bpe),
    Case("gpt2-prefix-bos", "GPT2Tokenizer", small.bpe, {"add_prefix_space": True, "add_bos_token": True}),
    Case("gpt-neox", "GPTNeoXTokenizerFast", neox),
    Case("gpt-neox-bos-eos", "GPTNeoXTokenizerFast", neox, {"add_bos_token": True, "add_eos_token": True}),
    Case("bloom", "BloomTokenizerFast", bloom, {"padding_side": "left", "add_prefix_space": False}),
    Case("roberta", "RobertaTokenizer", roberta),
    Case("roberta-prefix", "RobertaTokenizer", roberta, {"add_prefix_space": True}),
    Case("bart", "BartTokenizer", roberta),
    Case("longformer", "LongformerTokenizer", roberta),
    Case("led", "LEDTokenizer", roberta, calls=led_calls),
    Case("led-left", "LEDTokenizer", roberta, {"padding_side": "left"}, led_calls),
    Case("deberta", "DebertaTokenizer", deberta, {"do_lower_case": False, "vocab_type": "gpt2"}),
    blenderbot("blenderbot", prefix=True, length=10),
    blenderbot("blenderbot-no-prefix", prefix=False, length=9),
    Case("blenderbot-paddle", "BlenderbotTokenizer", roberta, {}, paddle_blenderbot_calls, "paddlenlp"),
    Case(
        "blenderbot-paddle-no-prefix",
        "BlenderbotTokenizer",
        roberta,
        {"add_prefix": False},
        paddle_blenderbot_calls,
        "paddlenlp",
    ),
    Case("qwen2", "Qwen2Tokenizer", small.bpe, calls=lambda tok: usual_calls(tok, [*TEXTS, "e\u0301 2024\r\n\n I'M"])),
    Case("clip", "CLIPTokenizer", clip),
]
