import base64

import small
from records import TEXTS, Case, usual_calls
from sentencepiece import sentencepiece_model_pb2

JAPANESE = [
    "東京スカイツリーで、外国人参政権について話した。",
    " ｱｯﾌﾟﾙストアでiPhone８ が  \n 発売された　。㎒",
    "the e-mail",
]
CHINESE = ["今天天气非常好。", "我们在北京大学 learn the river's 3.5% 水\n河流", "The Café天气"]
WORDS = "東京 スカイ ##ツリー ツリー 外国 ##人 人 参政 権 ##権 で に つい て 話し た 発売 が 。 、"
WORDS += " アップル ##ストア ストア mhz e-mail 今天 天气 非常 好 我们 北京 ##大学 大 学 河 流"


def words(folder):
    known = set(small.lines("wordpiece-vocab.txt"))
    return small.wordpiece(folder, tail=[word for word in WORDS.split() if word not in known])


def pieces(folder):
    """The unigram model with CPM's placeholders and a few words, and the tokenizer.json that is published beside it."""
    model = sentencepiece_model_pb2.ModelProto.FromString((small.DATA / "unigram.model").read_bytes())
    known = {piece.piece for piece in model.pieces}
    for piece in ["▂", "▃", "▁▂", "▁今天", "▁天气", "天气", "▁非常", "▁我们", "▁北京", "大学", "▁東京", "▁外国"]:
        if piece not in known:
            model.pieces.add(piece=piece, score=-5.0)
    small.write(folder, "spiece.model", model.SerializeToString())
    return model


def cpm(folder):
    model = pieces(folder)
    special = ["<sep>", "<pad>", "<cls>", "<mask>", "<eop>", "<eod>"]
    ids = {token: len(model.pieces) + index for index, token in enumerate(special)}
    flags = {"single_word": False, "rstrip": False, "normalized": False, "special": True}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    charsmap = base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()
    replaced = [{"type": "Replace", "pattern": {"String": quote}, "content": '"'} for quote in ("``", "''")]
    normalizers = [*replaced, {"type": "NFKD"}, {"type": "StripAccents"}]
    normalizers += [{"type": "Precompiled", "precompiled_charsmap": charsmap}]
    normalizers += [{"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]

    def slots(*named):
        return [{"Sequence" if len(name) == 1 else "SpecialToken": {"id": name, "type_id": n}} for name, n in named]

    described = {
        "version": "1.0",
        "added_tokens": [{"id": id_, "content": t, "lstrip": t == "<mask>", **flags} for t, id_ in ids.items()],
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": metaspace,
        "post_processor": {
            "type": "TemplateProcessing",
            "single": slots(("A", 0), ("<sep>", 0), ("<cls>", 2)),
            "pair": slots(("A", 0), ("<sep>", 0), ("B", 1), ("<sep>", 1), ("<cls>", 2)),
            "special_tokens": {t: {"id": t, "ids": [ids[t]], "tokens": [t]} for t in ("<sep>", "<cls>")},
        },
        "decoder": metaspace,
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [[piece.piece, piece.score] for piece in model.pieces]},
    }
    small.write(folder, "tokenizer.json", described)
    return folder


def only_the_fast_reference(texts):
    """The slow classes of transformers cut words otherwise, and an answer of theirs must not count as right."""
    return lambda tok: usual_calls(tok, texts) if tok.is_fast or "autotok" in type(tok).__module__ else {}


def japanese(name, build=words, **settings):
    return Case(
        f"japanese-{name}", "BertJapaneseTokenizer", build, settings, lambda t: usual_calls(t, TEXTS + JAPANESE)
    )


def calls_on_pieces(tok):
    """The reference decodes an unknown piece as ⁇ and never skips it. We treat it as <unk>, as in every family."""
    left_out = [f"text {index}{skipped}" for index in (6, 9, 10) for skipped in ("", " skipped")]
    return {name: call for name, call in usual_calls(tok, TEXTS + JAPANESE).items() if name not in left_out}


def ant(folder):
    tokens = [
        "<pad>",
        "<unk>",
        "<s>",
        "</s>",
        "<d>",
        "</d>",
        "</n>",
        "</_>",
        *WORDS.split(),
        "the",
        "riv",
        *"aehinrst,.",
    ]
    small.write(folder, "vocab.txt", "".join(f"{token}\n" for token in dict.fromkeys(tokens)))


def ant_calls(tok):
    calls = usual_calls(tok, [*TEXTS, *CHINESE, "a" * 201])
    del calls["tokens"], calls["pair cut"]  # an unknown piece, and a question that is too long
    del calls["pair types"]  # the reference's are not as long as its ids
    return calls | {"marks": lambda: [tok.bod_token_id, tok.eod_token_id, tok.newline_id]}


def shapes_and_sounds(folder):
    small.write(
        folder, "word_shape.json", {"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[MASK]": 3, "我": 4, "河": 5, "the": 6}
    )
    small.write(folder, "word_pronunciation.json", {"[PAD]": 0, "[SEP]": 1, "[UNK]": 2, "好": 3, "河": 3, "river": 4})
    return words(folder)


def roc_calls(tok):
    return usual_calls(tok) | {
        "columns": lambda: tok("the 好 河 [MASK] river [SEP]"),
        "batch": lambda: tok(CHINESE, padding=True, truncation=True, max_length=12, return_tensors="np"),
        "array": lambda: tok("好 河", return_tensors="np", return_attention_mask=False),
        "bare": lambda: tok.encode_plus("好 河", add_special_tokens=False, return_special_tokens_mask=True),
        "collated": lambda: tok.pad([tok("好 河"), tok("the")]),
    }


def spellings(folder):
    lines = [
        "東京",
        "で,デ",
        "た",
        "した,シタ",
        "し",
        "外国",
        "外",
        "国人",
        "人",
        "ー",
        ",",
        "the,The",
        "<",
        "<a",
        *"aehinrst.",
    ]
    lines += ["<SP>", "<BR>", "<TAB>", "<KIGOU>", "<U2000U2BFF>", "<|emoji1|>", *(f"<|byte{n}|>" for n in range(256))]
    small.write(folder, "vocab.txt", "".join(f"{line}\n" for line in [*lines, "<|startoftext|>", "<|endoftext|>"]))
    tables = {"emoji": dict.fromkeys("😀😃", "<|emoji1|>"), "emoji_inv": {"<|emoji1|>": "😀"}}
    small.write(folder, "emoji.json", tables)


def spelling_calls(tok):
    """The reference decodes each byte by itself, so only texts without such bytes are decoded."""
    texts = [*TEXTS, *JAPANESE, "デシタ—😃 <a <SP>\r\n\t¡¿À ǀǄʸʹ˿\u0362\u0363 ‰⯿Ⰰ"]
    calls = {name: call for name, call in usual_calls(tok, texts).items() if name[:4] not in ("text", "toke")}
    del calls["pair cut"]
    return calls | {"text": lambda: tok.decode(tok.encode("The 東京デシタ\n😃¡‰\ta,")), "words": lambda: tok.vocab_size}


PIECES = {"subword_tokenizer_type": "sentencepiece"}
MECAB, SUDACHI = {"word_tokenizer_type": "mecab"}, {"word_tokenizer_type": "sudachi"}
# The reference lets jieba cut special tokens up. After NFKD, SentencePiece joins Hangul again and tokenizers does not.
PLAIN_TEXTS = [text.replace("안녕", "") for text in TEXTS if "{special}" not in text]
CASES = [
    Case("roformer", "RoFormerTokenizer", words, calls=only_the_fast_reference(TEXTS + CHINESE)),
    Case("roformer-cased", "RoFormerTokenizer", words, {"do_lower_case": False}, only_the_fast_reference(CHINESE)),
    Case("cpm", "CpmTokenizer", cpm, calls=only_the_fast_reference(PLAIN_TEXTS + CHINESE)),
    Case("cpm-ant", "CpmAntTokenizer", ant, calls=ant_calls),
    Case("roc-bert", "RoCBertTokenizer", shapes_and_sounds, calls=roc_calls),
    Case("gpt-neox-japanese", "GPTNeoXJapaneseTokenizer", spellings, calls=spelling_calls),
    japanese("basic"),
    japanese("basic-uncased", do_lower_case=True, never_split=["e-mail"]),
    japanese("characters", subword_tokenizer_type="character", do_word_tokenize=False),
    Case("japanese-sentencepiece", "BertJapaneseTokenizer", pieces, PIECES, calls_on_pieces),
    japanese("mecab", **MECAB),
    japanese("mecab-ipadic", **MECAB, mecab_kwargs={"mecab_dic": "ipadic"}, do_lower_case=True),
    japanese("mecab-characters", **MECAB, subword_tokenizer_type="character"),
    japanese("mecab-words", **MECAB, do_subword_tokenize=False, mecab_kwargs={"normalize_text": False}),
    japanese("sudachi", **SUDACHI, subword_tokenizer_type="character"),
    japanese("sudachi-long", **SUDACHI, sudachi_kwargs={"sudachi_split_mode": "C", "trim_whitespace": True}),
]
