"""A standalone AutoTokenizer."""

__version__ = "0.1.0"
