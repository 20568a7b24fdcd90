"""The reference stages in Python: added tokens, normalizers and pre-tokenizers."""
