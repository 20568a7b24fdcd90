"""Ways to encode less text for the same ids."""
