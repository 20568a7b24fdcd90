"""Config files, validated and merged into plain settings."""
