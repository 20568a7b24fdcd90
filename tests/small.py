"""Small tokenizer folders, from the vocabularies in tests/data. It imports no autotok, so references can run it."""

import base64
import json
from pathlib import Path

DATA = Path(__file__).parent / "data"
EXAMPLE = Path(__file__).parent.parent / "examples" / "tiny-tokenizer"
BERT_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def write(folder, name, content):
    """Write bytes, text, or anything else as JSON."""
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)).encode()
    path.write_bytes(content)
    return path


def config(folder, tokenizer_class, **settings):
    write(folder, "tokenizer_config.json", {"tokenizer_class": tokenizer_class, **settings})
    return folder


def lines(name):
    return (DATA / name).read_bytes().decode().removesuffix("\n").split("\n")


def trained_tokens(kind):
    """The tokens of "byte_level" or "characters" (whose words end in </w>), in the order of their ids."""
    vocab = json.loads((DATA / f"{kind}-vocab.json").read_bytes())
    return sorted(vocab, key=vocab.get)


def wordpiece(folder, head=BERT_TOKENS, tail=(), name="vocab.txt"):
    write(folder, name, "\n".join([*head, *lines("wordpiece-vocab.txt"), *tail]) + "\n")
    return folder


def bpe(folder, head=(), tail=("<|endoftext|>",), kind="byte_level"):
    write(folder, "vocab.json", {token: i for i, token in enumerate([*head, *trained_tokens(kind), *tail])})
    write(folder, "merges.txt", (DATA / f"{kind}-merges.txt").read_bytes())
    return folder


def sentencepiece(folder, name, kind="unigram"):
    """ "unigram" is trained like T5's and "bpe" like Llama's. Both start with <unk>, <s> and </s>."""
    write(folder, name, (DATA / f"{kind}.model").read_bytes())
    return folder


def rank_table():
    """The byte-level vocabulary as TikToken ranks."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = {chr(byte): byte for byte in visible}
    byte_of |= {chr(256 + i): byte for i, byte in enumerate(b for b in range(256) if b not in visible)}
    return {bytes(map(byte_of.get, token)): rank for rank, token in enumerate(trained_tokens("byte_level"))}


def ranks(folder, name="tokenizer.model", table=None):
    rows = [b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in (table or rank_table()).items()]
    write(folder, name, b"".join(rows))
    return folder


def _roberta(folder):
    return bpe(folder, head=("<s>", "<pad>", "</s>", "<unk>"), tail=("<mask>",))


# One folder of each kind, for tests that hold for every tokenizer.
KINDS = {
    "bert": lambda folder: config(wordpiece(folder), "BertTokenizer"),
    "gpt2": lambda folder: config(bpe(folder), "GPT2Tokenizer"),
    "roberta": lambda folder: config(_roberta(folder), "RobertaTokenizer"),
    "t5": lambda folder: config(sentencepiece(folder, "spiece.model"), "T5Tokenizer", extra_ids=4),
    "xlmr": lambda folder: config(sentencepiece(folder, "sentencepiece.bpe.model"), "XLMRobertaTokenizer"),
    "llama": lambda folder: config(sentencepiece(folder, "tokenizer.model", "bpe"), "LlamaTokenizer", legacy=False),
    "ranks": lambda folder: config(
        ranks(folder),
        "LlamaTokenizer",
        pat_str=r" ?\p{L}+| ?\p{N}{1,3}| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
        bos_token="<|begin|>",
        eos_token="<|end|>",
    ),
}
