"""Chat formats that are code. Each module imports its maker's package, so this one imports neither."""
