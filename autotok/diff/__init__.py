"""What changed between two tokenizers, for `autotok diff`."""
