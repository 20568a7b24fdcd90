from records import PASSAGE, QUESTION, TEXTS, Case, usual_calls
from small_pieces import OTHER_SCRIPTS, listed_pieces, model, pieces, spaces, types, vocab_json

TARGET_PIECES = ("▁river", "▁The")
TAGGED = [
    ">>fr<< The river",
    ">>fr<<The",
    ">>xx<< The river",
    " >>fr<< a",
    "a >>fr<< b",
    ">>de<<",
    ">>fr",
    "мир morning ж жж",
]


def joint(folder):
    model("source.spm")(folder)
    model("target.spm", extra=TARGET_PIECES, without=("▁the",))(folder)
    return vocab_json(folder, ["</s>", "<unk>", *listed_pieces(), *TARGET_PIECES, ">>fr<<", ">>de<<", "<pad>"])


def separate(folder):
    return vocab_json(joint(folder), ["</s>", "<unk>", "<pad>", *TARGET_PIECES, *pieces()], "target_vocab.json")


def target_calls(tok):
    return {
        "labels": lambda: tok([QUESTION, "a"], text_target=[PASSAGE, "ж"]),
        "target": lambda: tok(text_target=PASSAGE),
        "target text": lambda: tok.decode(tok(text_target=PASSAGE)["input_ids"], skip_special_tokens=True),
        "tags": lambda: tok.supported_language_codes,
        "facts": lambda: [tok.source_lang, tok.target_lang, tok.model_max_length, tok.vocab_size, len(tok)],
    }


CASES = [
    Case(
        "marian",
        "MarianTokenizer",
        joint,
        {"source_lang": "en", "target_lang": "de"},
        lambda tok: usual_calls(tok, TEXTS + TAGGED) | target_calls(tok),
        differences=types(10, 27 + 1)
        | spaces(
            {
                6: OTHER_SCRIPTS + "<unk></s>",
                "6 skipped": OTHER_SCRIPTS,
                12: "<unk>fr<< a</s>",
                13: "a <unk>fr<< b</s>",
                15: "<unk>fr</s>",
                16: "мир<unk> ж <unk></s>",
                "16 skipped": "мир ж ",
            }
        ),
    ),
    Case("marian-separate", "MarianTokenizer", separate, {"separate_vocabs": True}, target_calls),
]
