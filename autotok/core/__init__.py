"""The state of a tokenizer, its edits, and what it compiles to."""
