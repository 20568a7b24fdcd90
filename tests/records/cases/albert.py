from records import TEXTS, Case, usual_calls
from small_pieces import OTHER_SCRIPTS, model, spaces

# Pieces that join a digit and a comma, which these families never give.
COMMAS = ("▁19,", "4,", "00,")
BERT_HEAD = ("<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]")
albert = model("spiece.model", BERT_HEAD, extra=COMMAS)
xlnet = model(
    "spiece.model", ("<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"), extra=COMMAS
)
rembert = model("sentencepiece.model", ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"), extra=COMMAS)
deberta = model("spm.model", ("[PAD]", "[CLS]", "[SEP]", "[UNK]"), extra=COMMAS)
OLD_MASK = {"__type": "AddedToken", "content": "[MASK]", "lstrip": True, "normalized": False}
XLNET_SPACES = spaces({6: OTHER_SCRIPTS + "<unk><sep><cls>", "6 skipped": OTHER_SCRIPTS})
REMBERT_SPACES = spaces({2: "[CLS] two spaces and a line[SEP]"})

# Where the fast class's stages only approximate the steps that the model was trained with.
END_SPACE = (
    "the original preprocessing strips the text, while the fast class keeps a word marker for a space at its end"
)
HANGUL = "the fast class leaves Hangul decomposed, and so unknown; SentencePiece's own normalizer composes it again"
PUNCTUATION = "the original splitting drops a space before punctuation, while the fast class makes it a second marker"
STRIPPED = dict.fromkeys(("ids 2", "text 2", "text 2 skipped"), END_SPACE)
REMBERT_STRIPPED = dict.fromkeys(("ids 2", "text 2 skipped"), END_SPACE)
XLNET_SLOW = STRIPPED | {"ids 6": HANGUL}


def calls(tok):
    return usual_calls(tok, [*TEXTS, "In 19, 24, and 100, ÉTÉ.", "Wait, (what?) a-b"])


CASES = [
    Case(
        "albert",
        "AlbertTokenizer",
        albert,
        calls=calls,
        differences=spaces({"6 skipped": OTHER_SCRIPTS.lower()}),
        follows_slow=STRIPPED | {"ids 6": HANGUL, "text 6": HANGUL},
    ),
    Case(
        "albert-cased",
        "AlbertTokenizer",
        albert,
        {
            "do_lower_case": False,
            "keep_accents": True,
            "remove_space": False,
            "sp_model_kwargs": {},
            "mask_token": OLD_MASK,
        },
        calls,
        follows_slow=STRIPPED,
    ),
    Case("albert-accents", "AlbertTokenizer", albert, {"keep_accents": True}, calls, follows_slow=STRIPPED),
    Case("fnet", "FNetTokenizer", albert, calls=calls, follows_slow=STRIPPED),
    Case("xlnet", "XLNetTokenizer", xlnet, calls=calls, differences=XLNET_SPACES, follows_slow=XLNET_SLOW),
    Case(
        "xlnet-own-tokens",
        "XLNetTokenizer",
        xlnet,
        {"additional_special_tokens": ["<new>"]},
        calls,
        differences=XLNET_SPACES,
        follows_slow=XLNET_SLOW,
    ),
    Case(
        "rembert", "RemBertTokenizer", rembert, calls=calls, differences=REMBERT_SPACES, follows_slow=REMBERT_STRIPPED
    ),
    Case(
        "rembert-uncased",
        "RemBertTokenizer",
        rembert,
        {"do_lower_case": True, "keep_accents": False},
        calls,
        differences=REMBERT_SPACES | spaces({6: "[CLS] привет, мир! 안녕 [UNK][SEP]"}),
        follows_slow=REMBERT_STRIPPED | {"ids 6": HANGUL, "text 6 skipped": HANGUL},
    ),
    Case("deberta-v2", "DebertaV2Tokenizer", deberta, {"vocab_type": "spm"}, calls),
    Case(
        "deberta-v2-split",
        "DebertaV2Tokenizer",
        deberta,
        {"do_lower_case": True, "split_by_punct": True},
        calls,
        follows_slow={
            call.format(n): PUNCTUATION for n in (3, 10) for call in ("ids {}", "text {}", "text {} skipped")
        },
    ),
]
