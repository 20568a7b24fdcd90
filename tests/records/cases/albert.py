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


def calls(tok):
    return usual_calls(tok, [*TEXTS, "In 19, 24, and 100, ÉTÉ.", "Wait, (what?) a-b"])


CASES = [
    Case("albert", "AlbertTokenizer", albert, calls=calls, differences=spaces({"6 skipped": OTHER_SCRIPTS.lower()})),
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
    ),
    Case("albert-accents", "AlbertTokenizer", albert, {"keep_accents": True}, calls),
    Case("fnet", "FNetTokenizer", albert, calls=calls),
    Case("xlnet", "XLNetTokenizer", xlnet, calls=calls, differences=XLNET_SPACES),
    Case(
        "xlnet-own-tokens",
        "XLNetTokenizer",
        xlnet,
        {"additional_special_tokens": ["<new>"]},
        calls,
        differences=XLNET_SPACES,
    ),
    Case("rembert", "RemBertTokenizer", rembert, calls=calls, differences=REMBERT_SPACES),
    Case(
        "rembert-uncased",
        "RemBertTokenizer",
        rembert,
        {"do_lower_case": True, "keep_accents": False},
        calls,
        differences=REMBERT_SPACES | spaces({6: "[CLS] привет, мир! 안녕 [UNK][SEP]"}),
    ),
    Case("deberta-v2", "DebertaV2Tokenizer", deberta, {"vocab_type": "spm"}, calls),
    Case("deberta-v2-split", "DebertaV2Tokenizer", deberta, {"do_lower_case": True, "split_by_punct": True}, calls),
]
