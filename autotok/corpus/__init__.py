"""Files of documents on their way through a tokenizer: reading, workers, and the packed corpus."""
