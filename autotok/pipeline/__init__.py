"""A tokenizer described as plain data, in the stages of tokenizer.json."""
