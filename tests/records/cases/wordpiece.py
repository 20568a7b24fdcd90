from functools import partial

import small
from records import PASSAGE, QUESTION, TEXTS, Case, usual_calls

KEPT = ["[e1]", "it's", "café", "[E2]", "no-such-word"]
SPLITTING_TEXTS = ["The [e1] river, [E1] it's Café café", "[E2] no-such-word x[e1] [e1], cafe", "ΟΔΟΣ 今天! a\x1cb"]


def with_kept_words(folder, name="vocab.txt"):
    return small.wordpiece(folder, tail=["[e1]", "it's", "café", "[E2]", "οδος", "οδοσ"], name=name)


def splitting_calls(tok):
    """Only the slow reference knows these settings, so the fast one is not asked."""
    if tok.is_fast and type(tok).__module__.startswith("transformers"):
        return {}
    return {f"ids {index}": partial(tok.encode, text) for index, text in enumerate([*SPLITTING_TEXTS, *TEXTS[:7]])}


def realm_calls(tok):
    candidates = [["The river", QUESTION], ["hills", ""]]
    return usual_calls(tok) | {
        "candidates": lambda: tok.batch_encode_candidates(candidates, max_length=16),
        "candidate pairs": lambda: tok.batch_encode_candidates(
            candidates, text_pair=[[PASSAGE] * 2] * 2, max_length=24, truncation=True, return_tensors="np"
        ),
    }


def splinter_calls(tok):
    return usual_calls(tok) | {
        "question id": lambda: tok.question_token_id,
        "question in text": lambda: tok.encode("The [QUESTION] rises"),
        "pair from ids": lambda: tok.build_inputs_with_special_tokens([10, 11], [12]),
        "added to a pair": lambda: tok.num_special_tokens_to_add(pair=True),
    }


def reader_calls(tok):
    titles, texts = ["The river", "Hills"], [PASSAGE, "The hills are in the north."]

    def spans():
        batch = tok(QUESTION, titles, texts, padding=True)
        places = range(len(batch["input_ids"][0]))
        logits = [[[(at * step + row) % 11 / 4 for at in places] for row in (0, 1)] for step in (3, 7)]
        return tok.decode_best_spans(batch, (*logits, [0.5, 2.0]), num_spans=6, max_answer_length=5)

    return usual_calls(tok) | {
        "passages": lambda: tok(questions=QUESTION, titles=titles, texts=texts, padding=True, return_tensors="np"),
        "passages cut": lambda: tok([QUESTION, "Why?"], titles, texts, truncation=True, max_length=24),
        "one passage": lambda: tok(QUESTION, titles[0], texts[0]),
        "without titles": lambda: tok(QUESTION, texts=PASSAGE),
        "spans": spans,
    }


def prophetnet_calls(tok):
    return usual_calls(tok, [*TEXTS, *SPLITTING_TEXTS, "one [X_SEP] two e\u0301"])


funnel = partial(small.wordpiece, head=("<pad>", "<s>", "</s>", "<unk>", "<cls>", "<sep>", "<mask>"))
mpnet = partial(small.wordpiece, head=("<s>", "<pad>", "</s>", "<unk>", "[UNK]"), tail=("<mask>",))
splinter = partial(small.wordpiece, tail=("[QUESTION]",))
prophetnet = partial(with_kept_words, name="prophetnet.tokenizer")
LIKE_BERT = (
    "ConvBert DistilBert DPRContextEncoder DPRQuestionEncoder Electra LayoutLM Lxmert MobileBert RetriBert SqueezeBert"
)

CASES = [
    Case("bert", "BertTokenizer", small.wordpiece),
    Case("bert-cased", "BertTokenizer", small.wordpiece, {"do_lower_case": False}),
    Case("bert-accents", "BertTokenizer", small.wordpiece, {"strip_accents": False, "tokenize_chinese_chars": False}),
    Case("bert-never-split", "BertTokenizer", with_kept_words, {"never_split": KEPT}, splitting_calls),
    Case(
        "bert-cased-never-split",
        "BertTokenizer",
        with_kept_words,
        {"never_split": KEPT, "do_lower_case": False},
        splitting_calls,
    ),
    Case("bert-not-basic", "BertTokenizer", with_kept_words, {"do_basic_tokenize": False}, splitting_calls),
    *(Case(name.lower(), f"{name}Tokenizer", small.wordpiece) for name in LIKE_BERT.split()),
    Case("dpr-reader", "DPRReaderTokenizer", small.wordpiece, calls=reader_calls),
    Case("realm", "RealmTokenizer", small.wordpiece, calls=realm_calls),
    Case("funnel", "FunnelTokenizer", funnel),
    Case("mpnet", "MPNetTokenizer", mpnet),
    Case("splinter", "SplinterTokenizer", splinter, calls=splinter_calls),
    Case("splinter-left", "SplinterTokenizer", splinter, {"padding_side": "left"}, splinter_calls),
    Case("prophetnet", "ProphetNetTokenizer", prophetnet, calls=prophetnet_calls),
    Case("prophetnet-cased", "ProphetNetTokenizer", prophetnet, {"do_lower_case": False}, prophetnet_calls),
    Case("prophetnet-never-split", "ProphetNetTokenizer", prophetnet, {"never_split": KEPT}, splitting_calls),
]
