"""Model types that our plugins serve, so that they are listed and an error can say what to install."""

# distribution -> model type -> (slow class name, fast class name)
PLACEHOLDERS: dict[str, dict[str, tuple[str | None, str | None]]] = {
    "autotokenizer-moses": {
        "biogpt": ("BioGptTokenizer", None),
        "flaubert": ("FlaubertTokenizer", None),
        "fsmt": ("FSMTTokenizer", None),
        "transfo-xl": ("TransfoXLTokenizer", None),
        "xlm": ("XLMTokenizer", None),
    },
    "autotokenizer-cjk": {
        "bert-japanese": ("BertJapaneseTokenizer", None),
        "cpm": ("CpmTokenizer", "CpmTokenizerFast"),
        "cpmant": ("CpmAntTokenizer", None),
        "gpt_neox_japanese": ("GPTNeoXJapaneseTokenizer", None),
        "roc_bert": ("RoCBertTokenizer", None),
        "roformer": ("RoFormerTokenizer", "RoFormerTokenizerFast"),
    },
    "autotokenizer-phonemes": {
        "fastspeech2_conformer": ("FastSpeech2ConformerTokenizer", None),
        "wav2vec2_phoneme": ("Wav2Vec2PhonemeCTCTokenizer", None),
    },
    "autotokenizer-structured": {
        "layoutlmv2": ("LayoutLMv2Tokenizer", "LayoutLMv2TokenizerFast"),
        "layoutlmv3": ("LayoutLMv3Tokenizer", "LayoutLMv3TokenizerFast"),
        "layoutxlm": ("LayoutXLMTokenizer", "LayoutXLMTokenizerFast"),
        "lilt": ("LayoutLMv3Tokenizer", "LayoutLMv3TokenizerFast"),
        "luke": ("LukeTokenizer", None),
        "markuplm": ("MarkupLMTokenizer", "MarkupLMTokenizerFast"),
        "mluke": ("MLukeTokenizer", None),
        "tapas": ("TapasTokenizer", None),
        "tapex": ("TapexTokenizer", None),
        "udop": ("UdopTokenizer", "UdopTokenizerFast"),
    },
}

# Another distribution that offers one of these is in conflict with our plugin. For the other types, it comes first.
RESERVED_BY_PLUGINS = {
    *("flaubert", "fsmt", "transfo-xl", "xlm", "bert-japanese", "cpm", "roformer", "wav2vec2_phoneme"),
    *("layoutlmv2", "layoutlmv3", "layoutxlm", "luke", "mluke", "tapas", "tapex"),
}
