"""From ids to model inputs: options, truncation, padding, tensors and alignment. Nothing here knows a tokenizer."""
