import string

import small
from records import PASSAGE, QUESTION, Case, usual_calls

CONTROLS = ("startoftranscript", "en", "zh", "de", "es", "translate", "transcribe", "startofprev", "notimestamps")
WHISPER = {"additional_special_tokens": [f"<|{name}|>" for name in CONTROLS], "pad_token": "<|endoftext|>"}
LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase, "'", "CH"]
NESTED = {"eng": LETTERS, "deu": ["|", *string.ascii_lowercase, "ä", "sch", "<unk>", "<pad>", "<s>", "</s>"]}


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def whisper(folder):
    small.bpe(folder)
    first = len(small.trained_tokens("byte_level")) + 1
    tokens = [*WHISPER["additional_special_tokens"], *(f"<|{step * 0.02:.2f}|>" for step in range(1501))]
    small.write(folder, "added_tokens.json", {token: first + index for index, token in enumerate(tokens)})
    return folder


def whisper_calls(tok):
    transcripts = {
        "one window": "<|startoftranscript|><|en|><|0.00|> The river<|2.50|><|2.50|> rises.<|4.00|><|endoftext|>",
        "whole window": "<|0.00|> one<|10.00|><|10.00|> two<|29.00|><|0.00|> three<|5.00|>",
        "part of a window": "<|0.00|> one<|10.00|><|12.00|><|0.00|> two<|5.00|><|6.00|><|1.00|> three<|2.00|>",
        "open end": "<|0.00|> one<|1.00|><|1.00|> two",
        "one time": "<|3.00|> one",
        "prompt": "<|startofprev|> hills<|startoftranscript|><|notimestamps|> The river<|endoftext|>",
        "only prompt": "<|startofprev|> hills",
    }
    calls = usual_calls(tok)
    del calls["pair types"]  # the slow class's are not as long as its ids
    for name, text in transcripts.items():
        ids = tok.encode(text, add_special_tokens=False)
        for option in ("plain", "decode_with_timestamps", "output_offsets"):
            options = {} if option == "plain" else {option: True}
            calls[f"{name}, {option}"] = lambda ids=ids, options=options: [
                tok.decode(ids, skip_special_tokens=skip, **options) for skip in (False, True)
            ]
    noisy = tok.encode(" Straße, (laughs) [MUSIC] Café  Œuvre ﬁn: Łódź 5$!")
    return calls | {
        "normalized": lambda: [tok.decode(noisy, basic_normalize=True, remove_diacritics=on) for on in (False, True)],
        "prompt ids": lambda: tok.get_prompt_ids("  the northern hills "),
        "prefix": lambda: tok.prefix_tokens,
        "timestamp ids": lambda: tok.timestamp_ids()[::500],
        "prefix set": lambda: [tok.set_prefix_tokens("Castilian", "translate", True), tok(QUESTION, PASSAGE)],
        "forced": lambda: [tok.get_decoder_prompt_ids("transcribe", "zh"), tok.encode(QUESTION)],
    }


def letters(folder):
    small.write(folder, "vocab.json", numbered(LETTERS))
    return folder


def nested_letters(folder):
    small.write(folder, "vocab.json", {language: numbered(tokens) for language, tokens in NESTED.items()})
    return folder


def ctc_calls(tok):
    spoken = "_ | H H E _ L L _ L O O | | _ | <unk> CH A A ' S _ | _".replace("_", "<pad>").split()
    frames = tok.convert_tokens_to_ids(spoken)
    offsets = {"output_char_offsets": True, "output_word_offsets": True}
    texts = ["HELLO  WORLD ", "", "Hello, wörld", "one{special}two", "ONE {special} TWO", "IT'S\nME"]
    calls = usual_calls(tok, texts) | {
        "collapsed": lambda: tok.decode(frames),
        "not collapsed": lambda: tok.decode(frames, group_tokens=False),
        "spaced": lambda: tok.decode(frames, spaces_between_special_tokens=True),
        "offsets": lambda: tok.decode(frames, **offsets),
        "offsets not collapsed": lambda: tok.decode(frames, group_tokens=False, **offsets),
        "batch offsets": lambda: tok.batch_decode([frames, frames[:6]], output_word_offsets=True),
        "delimiter": lambda: [tok.word_delimiter_token, tok.word_delimiter_token_id],
        "words": lambda: tok(["AN", "OX"], is_split_into_words=True)["input_ids"],
    }
    if not tok.do_lower_case:
        calls["long token"] = lambda: tok.encode("RICH ART")
        calls["skipped"] = lambda: tok.decode(frames[:11], skip_special_tokens=True)
    return calls


def nested_calls(tok):
    def switched():
        tok.set_target_lang("eng")
        return [tok.encode("AN OX"), tok.decode([5, 5, 4, 6])]

    calls = usual_calls(tok, ["schöne  äste", "one {special} two"])
    return calls | {"switched": switched}


def rag(folder):
    small.config(small.wordpiece(folder + "/question_encoder_tokenizer"), None, do_lower_case=True)
    small.KINDS["roberta"](folder + "/generator_tokenizer")
    small.config(folder + "/generator_tokenizer", None)
    parts = {"question_encoder": {"model_type": "dpr"}, "generator": {"model_type": "bart"}}
    small.write(folder, "config.json", {"model_type": "rag", **parts})


def rag_calls(tok):
    answer = tok.generator(PASSAGE)["input_ids"]
    return {
        "question": lambda: tok([QUESTION, "Why?"], padding=True),
        "pair": lambda: tok(QUESTION, PASSAGE),
        "text": lambda: [tok.decode(answer), tok.batch_decode([answer], skip_special_tokens=True)],
        "target": lambda: tok(text_target=PASSAGE)["input_ids"] == answer,
    }


CASES = [
    Case("whisper", "WhisperTokenizer", whisper, WHISPER, whisper_calls),
    Case(
        "whisper-german",
        "WhisperTokenizer",
        whisper,
        WHISPER | {"language": "German", "task": "transcribe", "predict_timestamps": True},
        lambda tok: {"pair": lambda: tok(QUESTION, PASSAGE), "prefix": lambda: tok.prefix_tokens},
    ),
    Case(
        "wav2vec2",
        "Wav2Vec2CTCTokenizer",
        letters,
        calls=ctc_calls,
        differences={"skipped": ("the reference drops the blank too early, and so loses double letters", "HELLO")},
    ),
    Case("wav2vec2-lowercase", "Wav2Vec2CTCTokenizer", letters, {"do_lower_case": True}, ctc_calls),
    Case("wav2vec2-nested", "Wav2Vec2CTCTokenizer", nested_letters, {"target_lang": "deu"}, nested_calls),
    Case(
        "rag",
        "RagTokenizer",
        lambda folder: rag(str(folder)),
        calls=rag_calls,
        differences={"target": ("the reference encodes labels with a vocabulary that the generator lacks", True)},
    ),
]
