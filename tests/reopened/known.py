"""Where transformers does not give our ids for a saved folder, and why. A row that no longer holds fails too."""

from typing import NamedTuple


class Known(NamedTuple):
    why: str
    folders: str
    calls: str  # with commas; "error" if the folder does not load
    versions: tuple = (4, 5)
    edits: tuple = ("unedited", "tokens", "roles")


WORDS = "text 0, text 3, text 4, text 6, pair"
ALBERTS = "albert albert-cased albert-accents fnet xlnet xlnet-own-tokens rembert rembert-uncased"
NLLB = "nllb nllb-legacy"
SPACE_KEPT = "the rebuilt stages keep a word marker for a space at the end of the text or before an added token"
NO_MASK = "the rebuilt vocabulary lacks <mask>"
SHIFTED = "the class numbers its dictionary after the tokens of the roles, so a new one shifts every id"

EVERY_TEXT = f"{WORDS}, text 2, text 5"
BESIDE = {
    "unedited": "special between letters, special between words",
    "tokens": ", ".join(f"{n} between {p}" for n in ("word", "stripping", "special") for p in ("letters", "words")),
    "roles": "pad between letters, pad between words",
}
CODE_LLAMA = "the rebuilt stages mark only the first word, and a pair is not filled in"
NOUGAT = "the class rebuilds the stages and the template of the published file, which this one lacks"

KNOWN = [
    *(
        row
        for edit, beside in BESIDE.items()
        for row in (
            Known("version 5 does not pad a call", "seamless-m4t", f"{EVERY_TEXT}, {beside}", (5,), (edit,)),
            Known("the class ignores add_eos_token", "clvp", f"{EVERY_TEXT}, text 1, {beside}", (5,), (edit,)),
            Known(CODE_LLAMA, "code-llama code-llama-eos", f"text 2, pair, {beside}", (5,), (edit,)),
        )
    ),
    Known("the class ignores add_bos_token and add_eos_token", "code-llama-eos", f"{EVERY_TEXT}, text 1", (5,)),
    Known(NOUGAT, "nougat", "text 0, text 3, text 4, text 5, pair", (5,)),
    Known(NOUGAT, "nougat", f"text 1, text 2, text 6, {BESIDE['roles']}", (5,), ("roles",)),
    Known("version 4 lacks the class, which decodes in its own way", "lasr", "error", (4,)),
    Known("the class is PaddleNLP's, and no tokenizer.json can hold its steps", "ernie-tiny ernie-tiny-cased", "error"),
    Known("version 5 dropped the class", "speech-to-text-2 speech-to-text-2-lower", "error", (5,)),
    Known("the fast class cannot read the vocabulary's `@@` spelling", "blenderbot-small", "error", (4,)),
    Known("the class asserts that vocab.json has the pad token", "marian marian-separate", "error", (4,), ("roles",)),
    Known("the fast class ignores `never_split`", "bert-never-split", "text 4"),
    Known("tokenizer.json keeps a space before a normalized token", ALBERTS, "word between words", edits=("tokens",)),
    Known(SPACE_KEPT, NLLB, "text 2", (5,)),
    Known(SPACE_KEPT, NLLB, "word between words, special between words", (5,), ("tokens",)),
    Known(SPACE_KEPT, NLLB, "pad between words", (5,), ("roles",)),
    Known(NO_MASK, "plbart-multi", "roles", (5,)),
    Known(NO_MASK, "plbart-multi", "special between letters, special between words", (5,), ("unedited",)),
    Known("the class ignores `do_lower_case`", "speech-to-text-capitals", WORDS, (5,)),
    Known(SHIFTED, "bartpho", f"{WORDS}, text 2, text 5, pad between letters, pad between words", edits=("roles",)),
    Known(SHIFTED, "bartpho", "text 1, roles", (5,), ("roles",)),
]


def expected_differences(folder, edit, version):
    rows = [row for row in KNOWN if folder in row.folders.split() and version in row.versions and edit in row.edits]
    return {call for row in rows for call in row.calls.split(", ")}
