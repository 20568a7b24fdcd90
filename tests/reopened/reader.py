"""Runs beside the real transformers. Each line of input names a saved folder, and is answered with a line of JSON."""

import json
import sys

TEXTS = [
    "The river rises in the northern hills, after 214 kilometres.",
    "",
    "  two  spaces\nand a line ",
    "I'm sure they'll say ``it's'' 4,000, or 19, don't you?",
    "Café naïve Ångström ﬁ ①",
    "今天天气很好，東京タワー",
    "Привет, мир! 안녕 😀☃",
]


def results(tok, tokens):
    """What has to be the same in both libraries. `tokens` are tried inside texts."""
    found = {f"text {index}": tok(text)["input_ids"] for index, text in enumerate(TEXTS)}
    for name, token in tokens.items():
        found[f"{name} between letters"] = tok(f"one{token}two")["input_ids"]
        found[f"{name} between words"] = tok(f"one {token} two")["input_ids"]
    found["pair"] = tok("Where does it rise?", "In the hills.")["input_ids"]
    roles = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
    return found | {"roles": {role: getattr(tok, f"{role}_token_id") for role in roles}}


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr

    import transformers

    print(json.dumps(transformers.__version__), file=answers, flush=True)
    for line in sys.stdin:
        folder, tokens = json.loads(line)
        try:
            answer = results(transformers.AutoTokenizer.from_pretrained(folder), tokens)
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)
