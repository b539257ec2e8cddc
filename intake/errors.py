class UnreadableSource(ValueError):
    """The whole archive or folder cannot be used. The message names the cause and the fix."""


class UnreadableFile(ValueError):
    """One file cannot be used, and is skipped. The message is the reason."""
