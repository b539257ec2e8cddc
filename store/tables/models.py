"""Named models and their versions."""
