"""Judges new images against a finished job, whichever method made it."""
