"""The reference takes tables only as DataFrames, and TAPAS needs pandas 2 there: record with `pandas<3` installed."""

import json

import small
from records import PASSAGE, QUESTION, TEXTS, Case, plain
from small_pieces import model

WORDS = ["The", "river", "kilometres", "214,", "northern hills", "rises"]
BOXES = [[10 * i + 1, 10 * i + 2, 10 * i + 3, 10 * i + 4] for i in range(len(WORDS))]
LABELS = [1, 2, 3, 4, 5, 6]
ENTITY_VOCAB = {"[MASK]": 0, "[UNK]": 1, "[PAD]": 2, "[MASK2]": 3, "River": 4, "Hill": 5}
RIVER, HILLS, DISTANCE, INSIDE_A_WORD = (4, 9), (23, 37), (45, 59), (11, 13)
TABLE = {
    "River name": ["Long northern river", "Aa", "n/a", "The hills, the river and all that rises after the rain"],
    "Length": ["1,214 km", "-3.5", "twelve", "1214"],
    "Opened": ["March 3, 1999", "1 jan 2001", "1999-03-04", "5.6.1850"],
    "Year": ["1999", "2020", "1990s", "2005"],
    "": ["-", "", "3rd", "none"],
}
SHORT_TABLE = {"Name": ["Aa", "ΟΔΟΣ "], "Length": ["3", "14"]}
QUERIES = ["Which is longer than 12 km?", "Which opened after march 1999, or in 2001?", "And the first?"]
COORDINATES, ANSWERS = [[(0, 0), (3, 0)], [(1, 0)], [(0, 1)]], [["Long northern river", "The"], ["Aa"], ["1,214 km"]]


def roberta(folder):
    small.bpe(folder, head=("<s>", "<pad>", "</s>", "<unk>"), tail=("<mask>",))


def xlmr(folder):
    small.sentencepiece(folder, "sentencepiece.bpe.model")


def with_entities(build):
    return lambda folder: (build(folder), small.write(folder, "entity_vocab.json", ENTITY_VOCAB))


def tapas(folder):
    small.wordpiece(folder, tail=("[EMPTY]",))


def frame(tok, columns):
    if type(tok).__module__.startswith("autotok"):
        return columns
    import pandas

    return pandas.DataFrame(columns)


def text_calls(tok):
    """What the reference can do with plain text."""
    calls = {"size": lambda: len(tok), "special ids": lambda: sorted(set(tok.all_special_ids))}
    for index, text in enumerate(text.replace("{special}", str(tok.mask_token or tok.sep_token)) for text in TEXTS):
        calls[f"tokens {index}"] = lambda text=text: tok.convert_tokens_to_ids(tok.tokenize(text))
    ids = tok.convert_tokens_to_ids([tok.cls_token or tok.pad_token, *tok.tokenize(PASSAGE), tok.sep_token])
    return calls | {"decoded": lambda: tok.decode(ids, skip_special_tokens=True)}


def layout_calls(tok):
    page = {"boxes": BOXES, "word_labels": LABELS}
    batch = {"boxes": [BOXES, BOXES[:2]], "word_labels": [LABELS, LABELS[:2]]}
    pages, questions = [WORDS, WORDS[:2]], [QUESTION, "Why?"]
    windows = {"truncation": True, "max_length": 8, "stride": 2, "return_overflowing_tokens": True}
    beside = {**windows, "truncation": "only_second", "max_length": 24}
    return text_calls(tok) | {
        "words": lambda: tok(WORDS, **page),
        "no words": lambda: tok([], boxes=[]),
        "other scripts": lambda: tok(["Café", "東京", "", "😀", str(tok.sep_token)], boxes=BOXES[:5]),
        "bare": lambda: tok(WORDS, **page, add_special_tokens=False),
        "question": lambda: tok(QUESTION, WORDS, boxes=BOXES, return_special_tokens_mask=True),
        "offsets": lambda: tok(WORDS, boxes=BOXES, return_offsets_mapping=True),
        "word ids": lambda: tok(QUESTION, WORDS, boxes=BOXES).word_ids(),
        "batch": lambda: tok(pages, **batch, padding=True),
        "questions": lambda: tok(questions, pages, boxes=batch["boxes"], padding=True, padding_side="left"),
        "cut and padded": lambda: tok(pages, **batch, truncation=True, padding="max_length", max_length=9),
        "array": lambda: tok(WORDS, **page, return_tensors="np"),
        "windows": lambda: tok(pages, boxes=batch["boxes"], padding=True, **windows),
        "windows of one page": lambda: tok(WORDS, boxes=BOXES, **windows),
        "windows beside a question": lambda: tok(QUESTION, WORDS, boxes=BOXES, **beside),
        "collated": lambda: tok.pad([tok(WORDS, **page), tok(WORDS[:1], boxes=BOXES[:1], word_labels=[7])]),
        "encode": lambda: tok.encode(WORDS, boxes=BOXES),
        "batch_encode_plus": lambda: tok.batch_encode_plus([(QUESTION, WORDS)], is_pair=True, boxes=[BOXES]),
    }


def layout_setting_calls(tok):
    calls = layout_calls(tok)
    return {name: calls[name] for name in ("words", "question", "batch", "collated")}


def udop(folder):
    model("spiece.model", ("<pad>", "</s>", "<unk>"))(folder)


def udop_calls(tok):
    """The reference has other names for its methods that take boxes."""
    left_out = ("encode", "batch_encode_plus", "decoded")
    return {name: call for name, call in layout_calls(tok).items() if name not in left_out} | {
        "target": lambda: tok(text_target=PASSAGE),
        "beside a target": lambda: tok(QUESTION, WORDS, boxes=BOXES, text_target="The <loc_1> river"),
    }


def markup_calls(tok):
    paths = ["/html/body/div[2]", "/html/ body /span[2000]/div/div[1]", "", "html", "/html/body", "//div[03]"]
    page, pages = {"xpaths": paths, "node_labels": LABELS}, [WORDS, WORDS[:2]]
    windows = {"truncation": True, "max_length": 8, "stride": 2, "return_overflowing_tokens": True}
    return text_calls(tok) | {
        "nodes": lambda: tok(WORDS, **page, return_offsets_mapping=True),
        "question": lambda: tok(QUESTION, WORDS, xpaths=paths, return_tensors="np"),
        "batch": lambda: tok(pages, xpaths=[paths, paths[:2]], node_labels=[LABELS, LABELS[:2]], padding=True),
        "windows": lambda: tok(WORDS, xpaths=paths, **windows),
        "collated": lambda: tok.pad([tok(WORDS, **page), tok(WORDS[:1], xpaths=paths[:1], node_labels=[7])]),
        "encode": lambda: tok.encode(WORDS, xpaths=paths),
    }


def entity_calls(tok):
    spans, names = [RIVER, HILLS, DISTANCE], ["River", "Hill", "Nowhere"]
    pair = {"entity_spans": [(15, 20)], "entity_spans_pair": spans, "entities": ["River"], "entities_pair": names}
    batch = {"text": [PASSAGE, QUESTION], "entity_spans": [spans, []]}
    few = {"entity_spans": spans, "entities": names, "truncation": True, "max_entity_length": 2}
    return text_calls(tok) | {
        "plain": lambda: tok(QUESTION, PASSAGE),
        "markers": lambda: tok("a<ent>b<ent2>c"),
        "masked": lambda: tok(PASSAGE, entity_spans=spans),
        "named": lambda: tok(PASSAGE, entity_spans=spans, entities=names, return_token_type_ids=True),
        "odd spans": lambda: tok(PASSAGE, entity_spans=[INSIDE_A_WORD, (0, len(PASSAGE)), (3, 10), (4, 4)]),
        "other scripts": lambda: tok("今天 東京タワー 😀", entity_spans=[(3, 5), (9, 10)]),
        "no spans": lambda: tok(PASSAGE, entity_spans=[], padding="max_length", max_length=50, max_entity_length=2),
        "pair": lambda: tok(QUESTION, PASSAGE, **pair, return_special_tokens_mask=True),
        "bare pair": lambda: tok(QUESTION, PASSAGE, **pair, add_special_tokens=False),
        "cut": lambda: tok(PASSAGE, entity_spans=spans, max_length=12),
        "cut pair": lambda: tok(QUESTION, PASSAGE, **pair, truncation="only_second", max_length=30),
        "fewer entities": lambda: tok(PASSAGE, **few),
        "fewer in a pair": lambda: tok(QUESTION, PASSAGE, **pair, truncation=True, max_entity_length=2),
        "overflow": lambda: tok(PASSAGE + " The end.", **few, max_length=len(tok.encode(PASSAGE)), **OVERFLOW),
        "batch": lambda: tok(**batch, padding=True, return_token_type_ids=True, return_tensors="np"),
        "left": lambda: tok(**batch, padding=True, padding_side="left", pad_to_multiple_of=4),
        "fixed": lambda: tok(**batch, padding="max_length", max_length=50),
        "batch of pairs": lambda: tok([QUESTION], [PASSAGE], **{name: [value] for name, value in pair.items()}),
        "collated": lambda: tok.pad([tok(PASSAGE, entity_spans=spans), tok(QUESTION, entity_spans=[(15, 20)])]),
        "encode_plus": lambda: tok.encode_plus(PASSAGE, entity_spans=spans, return_tensors="np"),
    }


OVERFLOW = {"return_overflowing_tokens": True}
SHORT_MENTIONS = {"max_mention_length": 4, "max_entity_length": 5, "model_max_length": 512}
TASKS = {
    "entity_classification": [[RIVER], [(0, 3)], [INSIDE_A_WORD]],
    "entity_pair_classification": [[RIVER, HILLS], [DISTANCE, RIVER], [(0, 3), RIVER]],
    "entity_span_classification": [[RIVER, HILLS, (4, 15)], [DISTANCE], [(0, 3)]],
}


def task_calls(tok):
    spans = TASKS[tok.task]
    return {
        "one": lambda: tok(PASSAGE, entity_spans=spans[0]),
        "batch": lambda: tok([PASSAGE] * 3, entity_spans=spans, padding="max_length", max_length=48),
    }


def by_type(encoding):
    """Each of the seven type ids as a list, which is short to store, and with None for NaN, which equals nothing."""
    columns = json.loads(json.dumps(plain(encoding)).replace("NaN", "null"))
    types = columns.pop("token_type_ids")
    rows = types if isinstance(types[0][0], list) else [types]
    return columns | {"types": [[" ".join(map(str, kind)) for kind in zip(*row, strict=True)] for row in rows]}


class Tensor:
    """The least that both sides take for a tensor."""

    def __init__(self, array):
        self.numpy, self.tolist = array.copy, array.tolist


def predictions(tok, table):
    import numpy as np

    data = tok(table, QUERIES[:2], padding="longest", return_tensors="np")
    logits = np.sin(np.arange(data["input_ids"].size)).reshape(data["input_ids"].shape) * 200
    data = {name: Tensor(column) for name, column in data.items()}
    return tok.convert_logits_to_predictions(data, Tensor(logits), Tensor(np.array([[0, 2, 1], [3, 1, 2]])), 0.4)


def tapas_calls(tok):
    table, short = frame(tok, TABLE), frame(tok, SHORT_TABLE)
    answered = {"answer_coordinates": COORDINATES, "answer_text": ANSWERS}
    calls = {
        "table": lambda: tok(table=table, queries=QUERIES[0], return_special_tokens_mask=True),
        "no question": lambda: tok(short),
        "no rows": lambda: tok(frame(tok, {"Name": []}), "?"),
        "answer": lambda: tok(table, QUERIES[0], COORDINATES[0], ANSWERS[0]),
        "conversation": lambda: tok(table, list(QUERIES), **answered, padding="longest"),
        "left": lambda: tok(short, ["Why?", QUESTION], padding=True, padding_side="left", return_tensors="np"),
        "padded alone": lambda: tok(short, "Is it 3?", [(0, 1)], ["3"], padding=True, max_length=32),
        "collated": lambda: tok.pad([tok(short, "Why?"), tok(short, QUESTION)]),
        "encode_plus": lambda: tok.encode_plus(table=short, query=QUESTION),
    } | {f"cut to {n}": lambda n=n: tok(table, QUERIES[0], truncation=True, max_length=n) for n in (32, 48, 72, 100)}
    return (
        text_calls(tok)
        | {name: lambda call=call: by_type(call()) for name, call in calls.items()}
        | {"encode": lambda: tok.encode(short, QUESTION), "predictions": lambda: predictions(tok, table)}
    )


def tapas_setting_calls(tok):
    table = frame(tok, TABLE)
    return {
        f"cut to {n}": lambda n=n: by_type(tok(table, list(QUERIES), truncation="drop_rows_to_fit", max_length=n))
        for n in (40, 200)
    }


def tapex_calls(tok):
    table, short = frame(tok, TABLE), frame(tok, SHORT_TABLE)
    return text_calls(tok) | {
        "table": lambda: tok(table=table, query=QUESTION),
        "text": lambda: tok.prepare_table_query(table, QUESTION),
        "no query": lambda: tok(short),
        "no rows": lambda: tok(frame(tok, {"Name": []}), QUESTION),
        "numbers": lambda: tok(frame(tok, {"Name": ["Aa", "B"], "Length": [3, 14]}), QUESTION),
        "many queries": lambda: tok(short, ["Why?", QUESTION], padding=True, return_tensors="np"),
        "many tables": lambda: tok([short, table], "Why?", truncation=True, max_length=60, padding="max_length"),
        "beside an answer": lambda: tok([short, short], ["Why?", QUESTION], [["Aa"], ["3"]]),
        "answer": lambda: tok(answer="The River ΟΔΟΣ"),
        "answers": lambda: tok(answer=["Aa", PASSAGE], padding=True),
        "encode": lambda: tok.encode(short, QUESTION),
    }


LAYOUT_SETTINGS = {
    "cls_token_box": [1, 1, 1, 1],
    "sep_token_box": [2, 2, 2, 2],
    "pad_token_box": [3, 3, 3, 3],
    "pad_token_label": -1,
    "only_label_first_subword": False,
}
TAPAS_SETTINGS = {"cell_trim_length": 3, "max_row_id": 4, "strip_column_names": True, "max_question_length": 14}
ENTITY_CLASSES = {"luke": ("LukeTokenizer", with_entities(roberta)), "mluke": ("MLukeTokenizer", with_entities(xlmr))}
SPACED_MASK = {"tokens 8": "the fast class's `tokenize` gives ' <mask>' with its space, for which it then has no id"}

CASES = [
    Case("layoutlmv2", "LayoutLMv2Tokenizer", small.wordpiece, calls=layout_calls),
    Case("layoutlmv2-settings", "LayoutLMv2Tokenizer", small.wordpiece, LAYOUT_SETTINGS, layout_setting_calls),
    Case("layoutlmv3", "LayoutLMv3Tokenizer", roberta, calls=layout_calls, follows_slow=SPACED_MASK),
    Case("layoutlmv3-no-prefix", "LayoutLMv3Tokenizer", roberta, {"add_prefix_space": False}, layout_setting_calls),
    Case("layoutxlm", "LayoutXLMTokenizer", xlmr, calls=layout_calls, follows_slow=SPACED_MASK),
    Case("udop", "UdopTokenizer", udop, {"additional_special_tokens": ["<loc_1>"]}, udop_calls),
    Case(
        "markuplm",
        "MarkupLMTokenizer",
        roberta,
        {"tags_dict": {"html": 0, "body": 1, "div": 2}, "max_depth": 4},
        markup_calls,
        follows_slow=SPACED_MASK,
    ),
    *(Case(name, *kind, SHORT_MENTIONS, entity_calls) for name, kind in ENTITY_CLASSES.items()),
    *(
        Case(f"{name}-{task}", *kind, {"task": task, "max_entity_length": 4}, task_calls)
        for name, kind in ENTITY_CLASSES.items()
        for task in TASKS
    ),
    Case("tapas", "TapasTokenizer", tapas, calls=tapas_calls),
    Case("tapas-settings", "TapasTokenizer", tapas, TAPAS_SETTINGS, tapas_setting_calls),
    Case("tapex", "TapexTokenizer", roberta, calls=tapex_calls),
    Case("tapex-cased", "TapexTokenizer", roberta, {"do_lower_case": False, "max_cell_length": 4}, tapex_calls),
]
