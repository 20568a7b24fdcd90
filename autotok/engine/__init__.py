"""Runs a pipeline: text to ids, and tokens back to text. It knows nothing of padding or truncation."""
