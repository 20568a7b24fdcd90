"""Outside engines: tokenizers, the choice among the installed ones, and the check that one gives our ids."""
