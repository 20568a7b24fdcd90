import sys
from types import SimpleNamespace

import small
from records import TEXTS, Case, usual_calls

PHONEMES = str.split("<s> <pad> </s> <unk> | h ə l oʊ aʊ ɑːɹ j uː ð ɹ ɪ v ɚ w ʌ n t b ɔ̃ ʒ u ʁ")


def phonemes(folder):
    small.write(folder, "vocab.json", {token: index for index, token in enumerate(PHONEMES)})
    return folder


def calls_on(texts):
    def calls(tok):
        found = usual_calls(tok, texts)
        for name in ("tokens", "pair", "pair types", "pair cut", "padded"):  # their words vary with espeak's version
            del found[name]
        frames = tok.convert_tokens_to_ids(str.split("<pad> h h ə l <pad> l oʊ | | <pad> j uː uː |"))
        return found | {
            "pair": lambda: tok(texts[0], texts[1], return_token_type_ids=False),
            "padded": lambda: tok(texts[:2], padding=True),
            "tokens": lambda: tok.tokenize(texts[0]),
            "collapsed": lambda: tok.decode(frames),
            "not collapsed": lambda: tok.decode(frames, group_tokens=False),
            "offsets": lambda: tok.batch_decode([frames, frames[:4]], output_char_offsets=True),
            "delimited": lambda: tok.decode(frames, filter_word_delimiter_token=False, output_char_offsets=True),
        }

    return calls


def spoken_calls(tok):
    return calls_on(["Hello how are you", "The river", "one {special} two"])(tok) | {
        "phonemes": lambda: tok.phonemize("Hello you"),
        "french": lambda: tok("bonjour", phonemizer_lang="fr-fr")["input_ids"],
    }


def letters(folder):
    """g2p_en downloads its dictionary when it is imported, so a stand-in that spells words out serves both sides."""
    sys.modules["g2p_en"] = SimpleNamespace(G2p=lambda: list)
    tokens = ["<blank>", "<unk>", *"ADEHINORSTV,.?", "<sos/eos>"]
    small.write(folder, "vocab.json", {token: index for index, token in enumerate(tokens)})


def fastspeech_calls(tok):
    """The reference decodes to a list of tokens."""
    calls = usual_calls(tok, [*TEXTS, 'Rivers & (the) [north]-east; "hills": <so>'])
    return {name: call for name, call in calls.items() if name[:4] not in ("text", "toke")} | {
        "bare": lambda: tok.encode("The river", add_special_tokens=False)
    }


NAME = "Wav2Vec2PhonemeCTCTokenizer"
CASES = [
    Case("fastspeech", "FastSpeech2ConformerTokenizer", letters, calls=fastspeech_calls),
    Case(
        "fastspeech-unspaced", "FastSpeech2ConformerTokenizer", letters, {"should_strip_spaces": True}, fastspeech_calls
    ),
    Case("phonemes-espeak", NAME, phonemes, calls=spoken_calls),
    Case("phonemes-espeak-words", NAME, phonemes, {"word_delimiter_token": "|"}, spoken_calls),
    Case(
        "phonemes-given",
        NAME,
        phonemes,
        {"do_phonemize": False, "word_delimiter_token": "|"},
        calls_on(["h ə l oʊ | j uː", " ð  ə zz ", "w{special}n"]),
    ),
]
