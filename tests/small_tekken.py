"""A small tekken.json. It imports no autotok."""

import base64

import small

PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL = ("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "<pad>", "[THINK]")


def content(version="v13", **config):
    """Like the real files, it lists more tokens than its config uses."""
    tokens = [bytes([byte]) for byte in range(256)] + [token for token in small.rank_table() if len(token) > 1]
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(tokens)
    ]
    special = [{"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(SPECIAL)]
    sizes = {"num_vocab_tokens": len(vocab), "default_vocab_size": len(vocab), "default_num_special_tokens": 30}
    return {
        "config": {"pattern": PATTERN, "version": version} | sizes | config,
        "vocab": vocab,
        "special_tokens": None if version == "v3" else special,
    }
