"""Whisper: byte-level BPE behind a prefix that names the language and the task, with timestamps among the ids."""

from autotok.families.whisper.tokenizer import WhisperTokenizer, WhisperTokenizerFast

__all__ = ["WhisperTokenizer", "WhisperTokenizerFast"]
