"""From a name to a tokenizer. `steps.py` has the whole way, from top to bottom."""
