"""Model types and class names, resolved lazily through tables and entry points. Nothing here imports a tokenizer until asked."""
