"""What a family of tokenizers declares, and the recipes that make a pipeline of its files."""
