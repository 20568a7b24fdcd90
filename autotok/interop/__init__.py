"""What we know of transformers, and of the libraries that expect its tokenizers."""
