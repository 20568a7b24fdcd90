"""Runs subclasses written for transformers or PaddleNLP. Only a class that overrides one of their hooks comes here."""
