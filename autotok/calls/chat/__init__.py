"""From a traced conversation to tokens: which are control tokens, and which message each came from."""
