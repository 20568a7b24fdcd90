from records import Case, usual_calls


def no_files(folder):
    return folder


def calls(tok):
    return usual_calls(tok) | {
        "vocabulary size": lambda: tok.vocab_size,
        "length limit": lambda: min(tok.model_max_length, 10**9),
        "tokens of other scripts": lambda: tok.tokenize("é 今"),
        "cut character": lambda: tok.decode(tok.encode("a今", add_special_tokens=False)[:-1] + tok.encode("b")),
        "sentinel": lambda: tok.encode("one <extra_id_0> two<extra_id_3>"),
    }


CASES = [
    Case("byt5", "ByT5Tokenizer", no_files, calls=calls),
    Case("byt5-few-sentinels", "ByT5Tokenizer", no_files, {"extra_ids": 2}, calls),
    Case("perceiver", "PerceiverTokenizer", no_files, calls=calls),
    Case("canine", "CanineTokenizer", no_files, calls=calls),
]
