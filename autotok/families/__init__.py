"""The built-in families. Each class is an entry point in pyproject.toml; pickles name these modules."""
