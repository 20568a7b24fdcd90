from functools import partial

import small
from records import TEXTS, Case, usual_calls

LINES = ["The river\n\nrises.\nIt's (not) the hills'\nend\r\n", "a\x1cb\u00a0c ΟΔΟΣ"]
TWEETS = [
    "@someone_1 I can't, won't & cannot go &amp; they're at https://example.com/a_(b)?c=1. See www.example.org!",
    "It’s sooo gooood!!!!!! :-) (: <3 --> #river_run #a … at 5 p.m. or 7 a.m ok . . . I'm",
    "Call +1 (800) 555-1234, mail a.b@example.com, 3/4 -2.5 <b>well-known</b> ain't &#x41;&#150;&bogus;&rsquo; 😀",
]


def continued_tokens():
    """The trained tokens in the `@@` spelling. One is left out: merges pass through it, and alone it is unknown."""
    tokens = [t.removesuffix("</w>") if t.endswith("</w>") else f"{t}@@" for t in small.trained_tokens("characters")]
    return [token for token in tokens if token != "th@@"]


def continued(folder, special):
    small.bpe(folder, kind="characters")
    small.write(folder, "vocab.json", {token: i for i, token in enumerate([*special, *continued_tokens()])})


def decode_only(folder):
    continued(folder, FAIRSEQ)
    small.write(folder, "merges.txt", "").unlink()


def counted(folder):
    small.write(folder, "vocab.txt", "".join(f"{token} 7\n" for token in continued_tokens()))
    small.write(folder, "bpe.codes", "".join(f"{line} 9\n" for line in small.lines("characters-merges.txt")[1:]))


def line_calls(tok):
    return usual_calls(tok, [*TEXTS, *LINES])


def decode_calls(tok):
    ids = [0, *range(40, 400, 30), 2]
    return {f"text {skip}": partial(tok.decode, ids, skip_special_tokens=skip) for skip in (False, True)}


FAIRSEQ = ("<s>", "<pad>", "</s>", "<unk>")
word_ends = partial(small.bpe, kind="characters", tail=())
blenderbot_small = partial(continued, special=["__null__", "__start__", "__end__", "__unk__"])
herbert = partial(word_ends, head=(*FAIRSEQ, "<mask>"))

CASES = [
    Case("openai-gpt", "OpenAIGPTTokenizer", partial(word_ends, head=["<unk>"])),
    Case("herbert", "HerbertTokenizer", herbert),
    Case("herbert-no-spares", "HerbertTokenizer", herbert, {"additional_special_tokens": []}),
    Case("ctrl", "CTRLTokenizer", partial(continued, special=["<unk>", "\n"]), calls=line_calls),
    Case("speech-to-text-2", "Speech2Text2Tokenizer", partial(continued, special=FAIRSEQ), calls=line_calls),
    Case(
        "speech-to-text-2-lower",
        "Speech2Text2Tokenizer",
        partial(continued, special=FAIRSEQ),
        {"do_lower_case": True},
        line_calls,
    ),
    Case("speech-to-text-2-decode-only", "Speech2Text2Tokenizer", decode_only, calls=decode_calls),
    Case("blenderbot-small", "BlenderbotSmallTokenizer", blenderbot_small, calls=line_calls),
    Case("phobert", "PhobertTokenizer", counted, calls=line_calls),
    Case("bertweet", "BertweetTokenizer", counted, calls=lambda tok: usual_calls(tok, [*TEXTS, TWEETS[0]])),
    Case(
        "bertweet-normalization",
        "BertweetTokenizer",
        counted,
        {"normalization": True},
        lambda tok: usual_calls(tok, [*TEXTS, *TWEETS]),
    ),
]
