"""The exports whose structure a standard fixes."""
