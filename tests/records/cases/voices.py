"""Text to speech, and the recognisers that decode subwords."""

from functools import partial

import small
from records import TEXTS, Case, usual_calls
from sentencepiece import sentencepiece_model_pb2
from small_pieces import KINDS, model, pieces, spaces, types, vocab_json

LETTERS = "k'z-yudqehxvbpjlasifr_ţ mwotcng"  # as in MMS, the blank is a letter
MMS = {"pad_token": "k", "phonemize": False, "language": "ron"}
AMOUNTS = "$1,234.50 or -€7 is 10% of 1000019, 0.5, 3.00 and 110 x2 2x 3.14159 12.5%"


def vits_calls(tok):
    calls = usual_calls(tok, [*TEXTS, "Kayak trekking, țară"])
    del calls["pair cut"]  # the question alone is too long
    calls["letters"] = lambda: tok.vocab_size
    # The reference skips the blanks, and then every second letter in their place.
    return {name: call for name, call in calls.items() if not name.endswith("skipped")}


def character_model(folder):
    proto = sentencepiece_model_pb2.ModelProto.FromString((small.DATA / "unigram.model").read_bytes())
    proto.trainer_spec.model_type, proto.trainer_spec.unk_id = proto.trainer_spec.CHAR, 3
    del proto.pieces[:]
    for token in ("<s>", "<pad>", "</s>", "<unk>"):
        proto.pieces.add(piece=token, type=KINDS.UNKNOWN if token == "<unk>" else KINDS.CONTROL)
    for letter in "▁abcdefghijklmnopqrstuvwxyzTWI',.?":
        proto.pieces.add(piece=letter, score=-1)
    small.write(folder, "spm_char.model", proto.SerializeToString())


def tortoise(folder):
    """As in the published vocabulary, no token has a space in it, and most bytes have none."""
    merges = [("t", "h"), ("th", "e"), ("e", "r"), ("i", "n"), ("o", "n"), ("on", "e")]
    vocab_json(folder, ["[STOP]", "[UNK]", "[SPACE]", *"!',-.?abcdefghijklmnopqrstuvwxyz", *map("".join, merges)])
    small.write(folder, "merges.txt", "".join(f"{line}\n" for line in ["#version: 0.2", *map(" ".join, merges)]))


def clvp_calls(tok):
    spoken = 'Mr. St. John and Drs. "X" paid $1.01, $0.50, $2, $0 or $1.2.3 on the 22nd, 11th and 103rd'
    years = "1900 2000 2005 2010 1999 3000 0 007 1,000,019 3.14 1.2.3 40 " + "9" * 18 + " " + "1" * 19
    calls = usual_calls(tok, [*TEXTS, spoken, years, AMOUNTS])
    del calls["pair types"]  # the reference's are not as long as its ids
    kept = {name: call for name, call in calls.items() if name.split()[0] not in ("text", "tokens")}
    return kept | {"text": lambda: tok.decode(tok.encode("The 2 rivers"), True, clean_up_tokenization_spaces=True)}


def parakeet(folder):
    marker = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    vocab = [[piece, -5.0 - at / 64] for at, piece in enumerate(["<unk>", *pieces()])]
    flags = {**dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False), "special": True}
    added = [{"id": 0, "content": "<unk>", **flags}, {"id": len(vocab), "content": "<pad>", **flags}]
    unigram = {"type": "Unigram", "unk_id": 0, "vocab": vocab}
    document = {"version": "1.0", "added_tokens": added, "pre_tokenizer": marker, "decoder": marker, "model": unigram}
    small.write(folder, "tokenizer.json", document)


def frame_calls(tok):
    spoken = "<pad> ▁the ▁the <pad> ▁hills s s <pad> <pad> s <unk> s <pad>"
    frames = tok.convert_tokens_to_ids(spoken.split())
    calls = usual_calls(tok)
    for skip in (False, True):
        calls[f"collapsed {skip}"] = partial(tok.decode, frames, skip_special_tokens=skip)
        calls[f"not collapsed {skip}"] = partial(
            tok.batch_decode, [frames], skip_special_tokens=skip, group_tokens=False
        )
    return calls


CASES = [
    Case(
        "vits",
        "VitsTokenizer",
        partial(vocab_json, tokens=LETTERS),
        MMS,
        vits_calls,
        differences={
            "text 9": ("the reference loses count where the blank is a letter of the text", "kayak trekking ţar")
        },
    ),
    Case(
        "vits-raw",
        "VitsTokenizer",
        partial(vocab_json, tokens=[*LETTERS, "<unk>"]),
        {"phonemize": False, "normalize": False, "add_blank": False},
        lambda tok: {name: call for name, call in usual_calls(tok).items() if name != "tokens"},
    ),
    Case(
        "speecht5",
        "SpeechT5Tokenizer",
        character_model,
        differences=types(27, 59 + 1)
        | spaces(
            {
                3: "I'm sure they'll say <unk>it's'' <unk>,<unk>, or <unk>, don't you?</s>",
                4: "<unk>af<unk> na<unk>ve <unk>ngstr<unk>m fi <unk></s>",
                "4 skipped": "af nave ngstrm fi ",
                5: "<unk>,<unk></s>",
                6: "<unk>, <unk> <unk> <unk></s>",
                "6 skipped": ",   ",
            }
        ),
    ),
    Case(
        "speecht5-numbers",
        "SpeechT5Tokenizer",
        character_model,
        {"normalize": True},
        lambda tok: {f"ids {at}": partial(tok.encode, text) for at, text in enumerate([*TEXTS, AMOUNTS])},
    ),
    Case("clvp", "ClvpTokenizer", tortoise, {"add_eos_token": True}, clvp_calls),
    Case("parakeet", "ParakeetTokenizer", parakeet, {"pad_token": "<pad>", "unk_token": "<unk>"}, frame_calls),
    Case(
        "lasr",
        "LasrTokenizer",
        model("spiece.model", ("<pad>", "<s>", "</s>", "<unk>")),
        {"extra_ids": 3},
        frame_calls,
        "transformers 5",
        {
            "special ids": (
                "version 5 lists <s> too, as a control piece, though it has no role",
                [0, 2, 3, 341, 342, 343],
            )
        },
    ),
]
