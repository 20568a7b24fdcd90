"""Runs an untrusted Jinja template within a budget, and can tell where each character of its output came from."""
