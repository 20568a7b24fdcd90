"""Model types and class names, from tables and entry points. Nothing here imports a tokenizer until asked."""
