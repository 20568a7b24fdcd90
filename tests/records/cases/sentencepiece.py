import copy

import small
from records import TEXTS, Case, usual_calls
from small_pieces import FAIRSEQ_HEAD, OTHER_SCRIPTS, listed_pieces, model, spaces, types

llama = model("tokenizer.model", kind="bpe")
gemma = model("tokenizer.model", ("<pad>", "<eos>", "<bos>", "<unk>"), kind="bpe", prefix=False)
t5 = model("spiece.model", ("<pad>", "</s>", "<unk>"))
mt5 = model("spiece.model", ("<pad>", "</s>", "<unk>"), extra=("▁<extra_id_1>", "▁<extra_id_0>"))
big_bird = model("spiece.model", ("<pad>", "</s>", "<s>", "[CLS]", "[SEP]", "[MASK]", "<unk>"))
fairseq = model("sentencepiece.bpe.model")
LEADING_SPACE = "SentencePiece adds its word marker before a leading space too, while the fast class adds none there"


def bartpho(folder):
    small.write(folder, "dict.txt", "".join(f"{piece} 1\n" for piece in listed_pieces()))
    return fairseq(folder)


def with_texts(*texts):
    return lambda tok: usual_calls(tok, [*TEXTS, *texts])


def t5_calls(tok):
    return with_texts("The <extra_id_0> rises<extra_id_1>.")(tok) | {
        "sentinels": lambda: sorted(tok.get_sentinel_token_ids())
    }


code_llama = model("tokenizer.model", kind="bpe", extra=("▁<PRE>", "▁<SUF>", "▁<MID>", "▁<EOT>"))
GAP = "def river():\n    <FILL_ME>\n    return hills"


def infilling_calls(tok):
    return with_texts(GAP, "a <FILL_ME> b", "<FILL_ME>river", "The river<FILL_ME>")(tok) | {
        "marks": lambda: [tok.prefix_id, tok.suffix_id, tok.middle_id, tok.eot_id, tok.fill_token],
        "encode": lambda: tok.encode(GAP),
        "gap tokens": lambda: tok.tokenize(GAP),
        "bare": lambda: tok(GAP, add_special_tokens=False),
        "suffix first": lambda: tok(GAP, suffix_first=True),
        "suffix": lambda: tok("The river", suffix="s rise"),
        "target": lambda: tok("The river", text_target=GAP),
        "batch": lambda: tok([GAP, "The river"]),
        "batch of pairs": lambda: tok(["The river"], ["rises"]),
    }


def gpt_sw3_calls(tok):
    texts = [*TEXTS, "a\u00a0b\u2009c\u00add\x07 e\u0301\u200b\tf\ufffcg\r\n"]
    return usual_calls(tok, texts) | {
        "fast": lambda: [tok.encode_fast(texts), tok.decode_fast(tok.encode_fast(texts[0]))],
    }


def added_calls(tok):
    """A token that the clean-up would leave a common word of."""
    tok = copy.deepcopy(tok)
    tok.add_tokens(["<river>"])
    return {"added": lambda: tok.encode("The river <river> rises")}


def siglip_calls(tok):
    padded = {"length": lambda: tok("The river", padding="max_length")}
    return with_texts("(The) river - RISES!", "?!", "a\x1cb▁c")(tok) | padded | added_calls(tok)


gpt_sw3 = model("spiece.model", ("<pad>", "<unk>", "<s>", "<|endoftext|>"), kind="bpe")
siglip2 = model("tokenizer.model", ("<pad>", "<eos>", "<bos>", "<unk>", "<mask>"), kind="bpe", prefix=False)
tips = model("tokenizer.model", ("<pad>", "<unk>"), kind="bpe")
NEWER = {"reference": "transformers 5"}

CASES = [
    Case(
        "code-llama",
        "CodeLlamaTokenizer",
        code_llama,
        {"pad_token": "<unk>"},
        infilling_calls,
        follows_slow={"batch": "the fast class takes <FILL_ME> for plain text in a batch"},
    ),
    Case(
        "code-llama-eos",
        "CodeLlamaTokenizer",
        code_llama,
        {"add_bos_token": False, "add_eos_token": True, "fill_token": "<FILL_ME>", "legacy": None},
        lambda tok: {f"ids {at}": lambda text=text: tok.encode(text) for at, text in enumerate([GAP, "The river"])},
    ),
    Case(
        "gpt-sw3",
        "GPTSw3Tokenizer",
        gpt_sw3,
        calls=gpt_sw3_calls,
        differences=spaces({7: "one<|endoftext|> two", 8: "one <|endoftext|>  two"}),
    ),
    Case(
        "siglip",
        "SiglipTokenizer",
        t5,
        calls=siglip_calls,
        differences=spaces({"6 skipped": "привет мир 안녕 ", 7: "one</s>two</s>", 8: "one</s>two</s>"}),
    ),
    Case("siglip2", "Siglip2Tokenizer", siglip2, {"add_bos_token": False, "add_eos_token": True}, **NEWER),
    Case("tipsv2", "Tipsv2Tokenizer", tips, **NEWER),
    Case("videoprism", "VideoPrismTokenizer", t5, {"extra_ids": 3}, **NEWER),
    Case("llama", "LlamaTokenizer", llama),
    Case("llama-legacy", "LlamaTokenizer", llama, {"legacy": True, "pad_token": "<unk>", "sp_model_kwargs": {}}),
    Case(
        "llama-not-legacy",
        "LlamaTokenizer",
        llama,
        {"legacy": False},
        follows_slow=dict.fromkeys(("ids 2", "text 2", "text 2 skipped"), LEADING_SPACE),
    ),
    Case("llama-no-prefix", "LlamaTokenizer", llama, {"legacy": False, "add_prefix_space": False}),
    Case("llama-legacy-no-prefix", "LlamaTokenizer", llama, {"legacy": True, "add_prefix_space": False}),
    Case("llama-eos", "LlamaTokenizer", llama, {"add_eos_token": True}),
    Case("llama-eos-alone", "LlamaTokenizer", llama, {"add_bos_token": False, "add_eos_token": True}),
    Case("gemma", "GemmaTokenizer", gemma),
    Case("gemma-eos-alone", "GemmaTokenizer", gemma, {"add_bos_token": False, "add_eos_token": True}),
    Case("t5", "T5Tokenizer", t5, calls=t5_calls),
    Case("t5-not-legacy", "T5Tokenizer", t5, {"legacy": False, "extra_ids": 3}, t5_calls),
    Case("t5-no-prefix", "T5Tokenizer", t5, {"legacy": False, "add_prefix_space": False, "extra_ids": 3}, t5_calls),
    Case("mt5", "MT5Tokenizer", mt5, {"extra_ids": 0, "additional_special_tokens": None}, t5_calls),
    Case(
        "pegasus",
        "PegasusTokenizer",
        t5,
        {"additional_special_tokens": None},
        with_texts("The <mask_1> rises<unk_2> <unk_102>"),
    ),
    Case("pegasus-offset", "PegasusTokenizer", t5, {"offset": 5}, with_texts("The <mask_1> rises<unk_4>")),
    Case(
        "bigbird-pegasus",
        "PegasusTokenizer",
        big_bird,
        {"offset": 0, "mask_token_sent": None, "mask_token": "[MASK]", "bos_token": "<s>", "sep_token": "[SEP]"},
    ),
    Case("reformer", "ReformerTokenizer", model("spiece.model")),
    Case(
        "bert-generation",
        "BertGenerationTokenizer",
        model("spiece.model", ("<pad>", "</s>", "<s>", "<unk>")),
        differences=types(10, 27) | spaces({"6 skipped": OTHER_SCRIPTS, 7: "one</s> two", 8: "one</s> two"}),
    ),
    Case("big-bird", "BigBirdTokenizer", big_bird),
    Case("xlm-roberta", "XLMRobertaTokenizer", fairseq),
    Case("barthez", "BarthezTokenizer", model("sentencepiece.bpe.model", FAIRSEQ_HEAD)),
    Case("camembert", "CamembertTokenizer", fairseq),
    Case(
        "bartpho",
        "BartphoTokenizer",
        bartpho,
        calls=with_texts("мир morning ж жж"),
        differences=spaces({"6 skipped": OTHER_SCRIPTS, "9 skipped": "мир ж "}),
    ),
    Case("xglm", "XGLMTokenizer", fairseq, calls=with_texts("a<madeupword6>")),
    Case(
        "xlm-prophetnet",
        "XLMProphetNetTokenizer",
        model("prophetnet.tokenizer"),
        differences=types(10 + 1 + 27 + 1) | spaces({"6 skipped": OTHER_SCRIPTS}),
    ),
]
