import pickle
from functools import partial

import sentencepiece
import small
from records import PASSAGE, QUESTION, TEXTS, Case, usual_calls

ERNIE_TEXTS = [*TEXTS, "25°C ©the x²y €5 Ørsted 二〇二四", "##今天 ##天"]
WORDS = ["the", "river", "rise", "rises", "hills", "northern", "north", "今天", "天气", "今天天气很好", "The"]


def tiny(folder):
    """vocab.txt numbers the pieces in an order of its own, and lacks some."""
    model = sentencepiece.SentencePieceProcessor(model_proto=(small.DATA / "unigram.model").read_bytes())
    pieces = [model.id_to_piece(index) for index in range(3, len(model)) if index % 17]
    small.write(folder, "vocab.txt", "\n".join([*small.BERT_TOKENS, *reversed(pieces)]) + "\n")
    small.write(folder, "dict.wordseg.pickle", pickle.dumps(dict.fromkeys(WORDS, 1), protocol=2))
    small.sentencepiece(folder, "spm_cased_simp_sampled.model")


def calls(tok):
    """PaddleNLP gives the attention mask only on request."""
    return usual_calls(tok, ERNIE_TEXTS) | {
        "pair": lambda: tok(QUESTION, PASSAGE, return_attention_mask=True),
        "padded": lambda: tok(["The river", QUESTION], padding=True, return_attention_mask=True),
        "cleaned text": lambda: tok.decode(tok(PASSAGE)["input_ids"]),
    }


def extended_calls(tok):
    tok.add_tokens(["brandnew"])
    tok.extend_chinese_char()
    tok.extend_chinese_char()
    return {
        "sizes": lambda: [tok.vocab_size, len(tok)],
        "new ids": lambda: tok.convert_tokens_to_ids(["brandnew", "##今", "##天", "##河", "##龥", "##龦"]),
        "last tokens": lambda: tok.convert_ids_to_tokens(list(range(len(tok) - 3, len(tok)))),
        "ids": lambda: tok("今天 ##河 brandnew")["input_ids"],
    }


chinese = partial(small.wordpiece, tail=("河", "龥", "龦", "°", "©", "##°", "##²"))

CASES = [
    Case("ernie", "ErnieTokenizer", chinese, {}, calls, "paddlenlp"),
    Case("ernie-cased", "ErnieTokenizer", chinese, {"do_lower_case": False}, calls, "paddlenlp"),
    Case("ernie-extended", "ErnieTokenizer", chinese, {}, extended_calls, "paddlenlp"),
    Case("ernie-tiny", "ErnieTinyTokenizer", tiny, {}, calls, "paddlenlp"),
    Case("ernie-tiny-cased", "ErnieTinyTokenizer", tiny, {"do_lower_case": False}, calls, "paddlenlp"),
]
