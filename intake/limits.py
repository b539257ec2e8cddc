from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The most that a source may hold."""

    files: int = 5_000_000
    unpacked_bytes: int = 2 * 10**12
    file_bytes: int = 10**9
    pixels: int = 250_000_000
