import small
from records import TEXTS, Case, usual_calls
from small_pieces import types


def no_files(folder):
    return folder


def calls(tok):
    return usual_calls(tok) | {
        "vocabulary size": lambda: tok.vocab_size,
        "length limit": lambda: min(tok.model_max_length, 10**9),
        "tokens of other scripts": lambda: tok.tokenize("é 今"),
        "cut character": lambda: tok.decode(tok.encode("a今", add_special_tokens=False)[:-1] + tok.encode("b")),
        "sentinel": lambda: tok.encode("one <extra_id_0> two<extra_id_3>"),
    }


def residues(folder):
    tokens = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-", "ACG", "ACGTAC", "<null_1>", "<mask>"]
    small.write(folder, "vocab.txt", "\n".join(tokens))


def protein_calls(tok):
    texts = ["MKTAYIAKQR", "", "M K  T\nA", "MKJJT jx A", "MK{special}T-.A|G", "ACGTACGACGT<null_1>"]
    return usual_calls(tok, texts) | {"pair": lambda: tok("MKT", "AY")}


def scene_letters(folder):
    tokens = ["[GO]", "[s]", *"0123456789abcdefghijklmnopqrstuvwxyz"]
    small.write(folder, "vocab.json", {token: token_id for token_id, token in enumerate(tokens)})


def byte_maps(folder):
    def spelled(rules):
        return {old.encode().hex(" "): new.hex(" ") for old, new in rules.items()}

    capitals = {letter: b"A" + letter.lower().encode() for letter in "ACITW"} | {"é": "e\u0301".encode()}
    morphemes = {"riv": b"B\x80", "river": b"B\x81", "rises": b"B\x82", "the": b"B\x83", "мир": b"C\x80\x80"}
    small.write(folder, "byte_maps.json", {"decompose_map": spelled(capitals), "merge_map": spelled(morphemes)})


DIALOGUE = "[S1] Hi. [S2]é"
MANGLED = "the reference decodes each byte as a character, and puts spaces around the speakers"
UNKNOWN = "tokenize shows the unknown token, where the reference shows the text that it stands for"

CASES = [
    Case(
        "dia",
        "DiaTokenizer",
        no_files,
        calls=lambda tok: usual_calls(tok, [*TEXTS[:4], DIALOGUE]),
        differences=dict.fromkeys(("text 4", "text 4 skipped"), (MANGLED, DIALOGUE)),
    ),
    Case("mgp-str", "MgpstrTokenizer", scene_letters),
    Case("myt5", "MyT5Tokenizer", byte_maps, {"extra_ids": 2}, lambda tok: usual_calls(tok, [*TEXTS, "rive rivers"])),
    Case(
        "esm",
        "EsmTokenizer",
        residues,
        calls=protein_calls,
        differences=types(1 + 6 + 1, 12 + 1) | {"tokens": (UNKNOWN, ["T", *["<unk>"] * 10, "."])},
    ),
    Case("esmc", "EsmcTokenizer", no_files, calls=protein_calls, reference="transformers 5"),
    Case("byt5", "ByT5Tokenizer", no_files, calls=calls),
    Case("byt5-few-sentinels", "ByT5Tokenizer", no_files, {"extra_ids": 2}, calls),
    Case("perceiver", "PerceiverTokenizer", no_files, calls=calls),
    Case("canine", "CanineTokenizer", no_files, calls=calls),
]
