"""Model types that our plugins serve, so that they are listed and an error can say what to install."""

# distribution -> model type -> (slow class name, fast class name)
PLACEHOLDERS: dict[str, dict[str, tuple[str | None, str | None]]] = {
    "autotokenizer-moses": {
        "flaubert": ("FlaubertTokenizer", None),
        "fsmt": ("FSMTTokenizer", None),
        "transfo-xl": ("TransfoXLTokenizer", None),
        "xlm": ("XLMTokenizer", None),
    },
    "autotokenizer-cjk": {
        "bert-japanese": ("BertJapaneseTokenizer", None),
        "cpm": ("CpmTokenizer", "CpmTokenizerFast"),
        "roformer": ("RoFormerTokenizer", "RoFormerTokenizerFast"),
    },
    "autotokenizer-phonemes": {"wav2vec2_phoneme": ("Wav2Vec2PhonemeCTCTokenizer", None)},
    "autotokenizer-structured": {
        "layoutlmv2": ("LayoutLMv2Tokenizer", "LayoutLMv2TokenizerFast"),
        "layoutlmv3": ("LayoutLMv3Tokenizer", "LayoutLMv3TokenizerFast"),
        "layoutxlm": ("LayoutXLMTokenizer", "LayoutXLMTokenizerFast"),
        "luke": ("LukeTokenizer", None),
        "mluke": ("MLukeTokenizer", None),
        "tapas": ("TapasTokenizer", None),
        "tapex": ("TapexTokenizer", None),
    },
}
