import copy

import small
from records import PASSAGE, QUESTION, TEXTS, Case, usual_calls
from small_pieces import FAIRSEQ_HEAD, OTHER_SCRIPTS, listed_pieces, model, pieces, spaces, types, vocab_json

fairseq = model("sentencepiece.bpe.model")
merging = model("sentencepiece.bpe.model", kind="bpe", like="unigram")
MUSTC = tuple(f"<lang:{code}>" for code in ("pt", "fr", "ru", "nl", "ro", "it", "es", "de"))
WMT21 = [f"__{code}__" for code in ("en", "ha", "is", "ja", "cs", "ru", "zh", "de")]


def listed(folder):
    return vocab_json(fairseq(folder), [*FAIRSEQ_HEAD, *listed_pieces()])


def speech_translation(folder):
    model("sentencepiece.bpe.model", FAIRSEQ_HEAD + MUSTC)(folder)
    return vocab_json(folder, [*FAIRSEQ_HEAD, *MUSTC, *listed_pieces()])


def language_calls(source, target, attributes=()):
    def switched(tok):
        tok = copy.deepcopy(tok)
        tok.src_lang, tok.tgt_lang = source, target
        return [tok(QUESTION, text_target=PASSAGE), tok(text_target=[QUESTION], text_pair_target=[PASSAGE])]

    def calls(tok):
        return {
            **usual_calls(tok, [*TEXTS, "мир morning ж жж"]),
            **{name: lambda name=name: getattr(tok, name) for name in ("lang_code_to_id", *attributes)},
            "switched": lambda: switched(tok),
            **({"labels": lambda: tok(QUESTION, text_target=PASSAGE)} if getattr(tok, "tgt_lang", None) else {}),
        }

    return calls


def every_language(tok):
    """Without the tokens that published configs list, the reference knows them by their ids alone."""
    return {
        "languages": lambda: tok.lang_code_to_id,
        "tokens": lambda: [tok.lang_code_to_token, tok.lang_token_to_id, tok.id_to_lang_token],
        "one": lambda: [tok.get_lang_id("zu"), tok.get_lang_token("zu"), tok.cur_lang_id, tok.vocab_size],
        "ids": lambda: tok(QUESTION, text_target=PASSAGE),
    }


def translation_calls(source, target):
    def calls(tok):
        found = language_calls(source, target)(tok)
        del found["lang_code_to_id"]
        return found | {"languages": lambda: [tok.src_lang, tok.tgt_lang]}

    return calls


def seamless_calls(tok):
    return translation_calls("deu", "__eng__")(tok) | {
        "keywords": lambda: copy.deepcopy(tok)(QUESTION, text_target=PASSAGE, src_lang="fra", tgt_lang="deu"),
        "not padded": lambda: tok(["The river", QUESTION], padding=False),
    }


def nllb(folder):
    """With the published order of the added tokens, which the reference knows only from a file."""
    codes = (small.DATA / "nllb-languages.txt").read_text().split()
    first = len(pieces("bpe")) + len(FAIRSEQ_HEAD)
    small.write(folder, "added_tokens.json", {token: first + at for at, token in enumerate([*codes, "<mask>"])})
    return merging(folder)


SEAMLESS = {"additional_special_tokens": ["__eng__", "__fra__", "__deu__"]}
STATE = ("src_lang", "tgt_lang", "prefix_tokens", "suffix_tokens")
mbart_calls = language_calls("ro_RO", "zh_CN", (*STATE, "id_to_lang_code"))
plbart_calls = language_calls("python", "__java__", STATE)
PLBART_SPACES = spaces({"6 skipped": OTHER_SCRIPTS, "9 skipped": "мир morning  "})
LISTED_SPACES = spaces({"6 skipped": OTHER_SCRIPTS, "9 skipped": "мир ж "})

CASES = [
    Case("mbart", "MBartTokenizer", fairseq, {"additional_special_tokens": None}, mbart_calls),
    Case("mbart-languages", "MBartTokenizer", fairseq, {"src_lang": "de_DE", "tgt_lang": "fr_XX"}, mbart_calls),
    Case("mbart50", "MBart50Tokenizer", fairseq, {"language_codes": "ML50", "src_lang": None}, mbart_calls),
    Case("mbart50-languages", "MBart50Tokenizer", fairseq, {"src_lang": "sl_SI", "tgt_lang": "af_ZA"}, mbart_calls),
    Case("plbart", "PLBartTokenizer", fairseq, calls=plbart_calls, differences=types(10 + 27 + 1) | PLBART_SPACES),
    Case(
        "plbart-multi",
        "PLBartTokenizer",
        fairseq,
        {"language_codes": "multi", "tgt_lang": "go"},
        plbart_calls,
        differences=types(10 + 27 + 2) | PLBART_SPACES,
    ),
    Case(
        "nllb",
        "NllbTokenizer",
        nllb,
        {"src_lang": "fra_Latn", "tgt_lang": "deu_Latn"},
        translation_calls("zul_Latn", "ace_Arab"),
    ),
    Case(
        "nllb-legacy",
        "NllbTokenizer",
        nllb,
        {"legacy_behaviour": True, "src_lang": None, "additional_special_tokens": None},
        translation_calls("zul_Latn", "ace_Arab"),
    ),
    Case("seamless-m4t", "SeamlessM4TTokenizer", merging, SEAMLESS, seamless_calls),
    Case("m2m100", "M2M100Tokenizer", listed, {"tgt_lang": "fr"}, every_language),
    Case(
        "m2m100-wmt21",
        "M2M100Tokenizer",
        listed,
        {"language_codes": "wmt21", "src_lang": "is", "tgt_lang": "de", "additional_special_tokens": WMT21},
        language_calls("ha", "zh", STATE),
        differences=LISTED_SPACES
        | spaces(
            {
                1: "__is__</s>",
                7: "__is__ one</s> two</s>",
                8: "__is__ one</s> two</s>",
                9: "__is__ мир<unk> ж <unk></s>",
            }
        ),
    ),
    Case(
        "speech-to-text",
        "Speech2TextTokenizer",
        listed,
        {"tgt_lang": None, "lang_codes": None},
        differences=types(10, 27 + 1) | spaces({6: OTHER_SCRIPTS + "<unk></s>", "6 skipped": OTHER_SCRIPTS}),
    ),
    Case(
        "speech-to-text-capitals",
        "Speech2TextTokenizer",
        listed,
        {"do_lower_case": True, "do_upper_case": True},
        differences=types(10, 26 + 1)
        | spaces({6: OTHER_SCRIPTS.upper() + "<unk></s>", "6 skipped": OTHER_SCRIPTS.upper()}),
    ),
    Case(
        "speech-to-text-mustc",
        "Speech2TextTokenizer",
        speech_translation,
        {"lang_codes": "mustc"},
        language_calls(None, "de", ("tgt_lang", "langs", "prefix_tokens")),
        differences=types(1 + 10, 27 + 1)
        | LISTED_SPACES
        | spaces({1: "<lang:pt></s>", 6: f"<lang:pt> {OTHER_SCRIPTS}<unk></s>", 9: "<lang:pt> мир<unk> ж <unk></s>"}),
    ),
]
