"""Record these with TRUST_REMOTE_CODE=True, which transformers wants before it reads the vocab.pkl written here."""

import pickle
from collections import Counter, OrderedDict

import small
from records import PASSAGE, TEXTS, Case, usual_calls

HEAD = ("<s>", "</s>", "<pad>", "<unk>", *(f"<special{n}>" for n in range(10)))
MORE = [
    *TEXTS,
    'Mr. Smith said: "the well-known river & hills" cost 3.50. It rises.',
    "L'été, qu'il « aime » ： “ça”… １２％。 Ţară",
]
WORDS = str.split(
    "<eos> <unk> <formula> the The river rises in northern hills well known @-@ @,@ @.@ 4 000 3 50 , . \" I 'm"
)


def characters(folder):
    return small.bpe(folder, HEAD, (), "characters")


def two_vocabularies(folder):
    tokens = list(dict.fromkeys([*small.trained_tokens("characters"), "&", "@", "@</w>", "-", ";</w>"]))
    for side, ordered in (("src", tokens), ("tgt", tokens[::-1])):
        small.write(folder, f"vocab-{side}.json", {token: i for i, token in enumerate([*HEAD[:4], *ordered])})
    small.write(folder, "merges.txt", (small.DATA / "characters-merges.txt").read_bytes())
    return folder


def word_list(folder):
    small.write(folder, "vocab.txt", "".join(f"{word} 7\n" for word in WORDS))
    return folder


def word_pickle(folder):
    ids = OrderedDict((word, index) for index, word in enumerate(WORDS))
    small.write(folder, "vocab.pkl", pickle.dumps({"counter": Counter(WORDS), "idx2sym": WORDS, "sym2idx": ids}))
    return folder


def calls(tok):
    found = usual_calls(tok, MORE)
    found["tokens"] = lambda: tok.convert_tokens_to_ids(tok.tokenize(PASSAGE))  # we show an unknown piece as <unk>
    return found


def language_calls(language, text):
    """transformers takes the language in its inner method only."""

    def ids(tok):
        if type(tok).__module__.startswith("transformers"):
            return tok.convert_tokens_to_ids(tok._tokenize(text, lang=language))
        return tok.encode(text, add_special_tokens=False)

    return lambda tok: {"ids": lambda: ids(tok)}


def fsmt_calls(tok):
    pieces = str.split("& q u o t ;</w> the</w> river</w> @ - @</w> the</w> & q u o t ;</w> .</w> </s>")
    ids = [len(tok) + 3 - id_ if id_ > 3 else id_ for id_ in tok.convert_tokens_to_ids(pieces)]  # the order is reversed
    return calls(tok) | {
        "target text": lambda: [tok.decode(ids, skip_special_tokens=skip) for skip in (False, True)],
        "sides": lambda: [tok.src_lang, tok.tgt_lang, tok.src_vocab_size, tok.tgt_vocab_size],
    }


CASED = {"do_lowercase_and_remove_accent": False}
CASES = [
    Case("xlm", "XLMTokenizer", characters, calls=calls),
    Case("xlm-cased", "XLMTokenizer", characters, CASED, calls),
    *(
        Case(f"xlm-{language}", "XLMTokenizer", characters, CASED | {"lang": language}, language_calls(language, text))
        for language, text in {"ro": "Ţară în şes.", "zh": "今天天气很好，the river。", "th": "แม่น้ำไหลผ่านเมือง"}.items()
    ),
    Case("biogpt", "BioGptTokenizer", characters, calls=calls),
    Case("flaubert", "FlaubertTokenizer", characters, calls=calls),
    Case("flaubert-uncased", "FlaubertTokenizer", characters, {"do_lowercase": True}, calls),
    Case("fsmt", "FSMTTokenizer", two_vocabularies, {"langs": ["en", "de"]}, fsmt_calls),
    Case("fsmt-uncased", "FSMTTokenizer", two_vocabularies, {"langs": ["de", "en"], "do_lower_case": True}, fsmt_calls),
    Case("transfo-xl", "TransfoXLTokenizer", word_list, calls=calls),
    Case("transfo-xl-pickle", "TransfoXLTokenizer", word_pickle, {"lower_case": True}, calls),
]
