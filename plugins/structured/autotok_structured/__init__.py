"""Tokenizers whose input is more than text. Import the classes from `autotok`, or load them by `AutoTokenizer`."""
