"""Logs as one JSON object a line, or for the eye on a terminal, with the ids of the job and the request."""

import logging
import re
import sys
from typing import Any

import structlog
from structlog import processors, stdlib

PASSWORD = re.compile(r"(://[^\s:/@]*:)\S*(?=@)|(password=)[^\s&]+", re.IGNORECASE)


def without_passwords(text: str) -> str:
    """Libraries quote URLs in their errors."""
    return PASSWORD.sub(r"\1\2***", text)


def _scrub(_: Any, __: str, event: Any) -> Any:
    event.pop("color_message", None)  # uvicorn's second copy of the message.
    return {name: without_passwords(value) if isinstance(value, str) else value for name, value in event.items()}


def configure(level: str) -> None:
    """Libraries log only warnings, since their lesser lines hold URLs."""
    steps: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        processors.TimeStamper("iso"),
        stdlib.add_log_level,
        stdlib.add_logger_name,
        stdlib.ExtraAdder(),
        processors.format_exc_info,
        _scrub,
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(stdlib.ProcessorFormatter(renderer, foreign_pre_chain=steps))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("novum").setLevel(level.upper())
    logging.captureWarnings(True)
