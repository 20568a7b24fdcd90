"""A tokenizer's immutable state, the edits that make a new one, and what a state compiles to."""
