"""From ids to text, the same on every engine."""
