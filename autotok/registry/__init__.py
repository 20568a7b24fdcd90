"""Model types and class names, resolved lazily through entry points. Nothing here imports a tokenizer until asked."""
