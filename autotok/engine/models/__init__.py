"""BPE, WordPiece and Unigram: the reference in Python, and the same ids from tiktoken, sentencepiece or NumPy."""
