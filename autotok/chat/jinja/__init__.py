"""Chat templates in Jinja: the sandbox that runs them, and the analysis that learns what one takes and writes."""
