import json
from functools import partial
from pathlib import Path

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


def described(folder, special, splits=(), template=None):
    """A folder with tokenizer.json alone."""
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": not splits}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    vocab = {token: i for i, token in enumerate([*special, *small.trained_tokens("byte_level")])}
    document = {
        "version": "1.0",
        "added_tokens": [{"id": i, "content": token, "special": True, **flags} for i, token in enumerate(special)],
        "normalizer": None if splits else {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*splits, byte_level]} if splits else byte_level,
        "post_processor": template or byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocab, "merges": byte_level_merges()},
    }
    small.write(folder, "tokenizer.json", document)


BLOOM_SPLIT = {"type": "Split", "pattern": {"Regex": " ?[^(\\s|[.,!?…。，、।۔،])]+"}, "behavior": "Isolated"}
bloom = partial(described, special=("<unk>", "<s>", "</s>", "<pad>"), splits=[BLOOM_SPLIT | {"invert": False}])
neox = partial(described, special=("<|endoftext|>", "<|padding|>"))


ENDS = {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]}
nougat = partial(described, special=("<s>", "<pad>", "</s>", "<unk>"), template=ENDS)
cohere = partial(
    described,
    special=("<PAD>", "<UNK>", "<BOS_TOKEN>", "<EOS_TOKEN>", "<|END_OF_TURN_TOKEN|>"),
    splits=[{"type": "Digits", "individual_digits": True}],
    template={"type": "BertProcessing", "cls": ["<BOS_TOKEN>", 2], "sep": ["<EOS_TOKEN>", 3]},  # it is passed over
)
COHERE_TEMPLATES = [
    {"name": "default", "template": "{{ messages[-1].content }}"},
    {"name": "tool_use", "template": "{{ tools[0].name }}: {{ messages[0].content }}"},
    {"name": "rag", "template": "{{ citation_mode }} {{ documents[0].text }}: {{ messages[0].content }}"},
]


def cohere_calls(tok):
    chat = [{"role": "user", "content": QUESTION}]
    return usual_calls(tok) | {
        "tools": lambda: tok.apply_tool_use_template(chat, [{"name": "search"}], tokenize=False),
        "grounded": lambda: tok.apply_grounded_generation_template(chat, [{"text": PASSAGE}], tokenize=False),
    }


def codegen_calls(tok):
    texts = ["def a():\n  1\n\ndef b():\n  2", "print(1)\nx\nprint(2)", "x = 1\n\n\n# end\ny", "x"]
    cut = partial(tok.decode, truncate_before_pattern=["^#", "\n\n\n"])
    return usual_calls(tok) | {"completions": lambda: [cut(tok.encode(text)) for text in texts]}


def marked(folder):
    """With a merge of a letter and its combining mark, which Qwen2's pattern would part.

    The reference reads only the vocabulary of tokenizer.json, and has the stages in its code.
    """
    small.bpe(folder, tail=("qÌ", "<|endoftext|>"))
    small.write(folder, "merges.txt", (small.DATA / "byte_level-merges.txt").read_bytes() + "q Ì\n".encode())
    pattern = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"
        r"|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    described(folder, (), [BLOOM_SPLIT | {"pattern": {"Regex": pattern}, "invert": False}])
    document = json.loads(Path(folder, "tokenizer.json").read_bytes()) | {"normalizer": {"type": "NFC"}}
    document["model"]["vocab"] = json.loads(Path(folder, "vocab.json").read_bytes())
    document["model"]["merges"].append(["q", "Ì"])
    small.write(folder, "tokenizer.json", document)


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
    Case("bloom-prefix", "BloomTokenizerFast", bloom, {"add_prefix_space": True}),
    Case("cohere", "CohereTokenizer", cohere, {"pad_token": "<PAD>", "chat_template": COHERE_TEMPLATES}, cohere_calls),
    Case(
        "cohere-prefix-eos",
        "CohereTokenizerFast",
        cohere,
        {"add_bos_token": False, "add_eos_token": True, "add_prefix_space": True},
    ),
    Case("codegen", "CodeGenTokenizer", small.bpe, calls=codegen_calls),
    Case("codegen-prefix", "CodeGenTokenizer", small.bpe, {"add_prefix_space": True, "return_token_type_ids": True}),
    Case("nougat", "NougatTokenizer", nougat),
    Case("mvp", "MvpTokenizer", roberta),
    Case(
        "qwen3-5",
        "Qwen3_5Tokenizer",
        marked,
        calls=lambda tok: usual_calls(tok, [*TEXTS, "q\u0301 e\u0301 !\u0301 2024\r\n\n I'M"]),
        reference="transformers 5",
    ),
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
