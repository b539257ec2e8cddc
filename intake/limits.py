from dataclasses import dataclass

from novum.intake.errors import UnreadableSource

UNITS = {
    "files": "files",
    "unpacked_bytes": "bytes unpacked",
    "expansion": "times its packed size",
    "file_bytes": "bytes for one file",
    "table_bytes": "bytes for one table",
    "table_rows": "rows for one table",
    "table_cells": "cells for one table",
}


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The most that a source may hold."""

    files: int = 5_000_000
    unpacked_bytes: int = 2 * 10**12
    expansion: int = 200
    file_bytes: int = 10**9
    pixels: int = 250_000_000
    table_bytes: int = 500_000_000
    table_rows: int = 2_000_000
    table_cells: int = 30_000_000

    def named(self, limit: str) -> str:
        return f"the limit of {getattr(self, limit):,} {UNITS[limit]} (NOVUM_MAX_{limit.upper()})"

    def check(self, limit: str, amount: float, what: str = "The source") -> None:
        if amount > getattr(self, limit):
            raise UnreadableSource(f"{what} is over {self.named(limit)}. Split it, or raise the limit.")
