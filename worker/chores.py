"""Work that repeats in the background and outlasts any error."""

import logging
import threading
from collections.abc import Callable

from novum.store.outages import is_outage

log = logging.getLogger(__name__)


def attempt(chore: Callable[[], object]) -> None:
    try:
        chore()
    except Exception as error:
        if is_outage(error):
            log.warning("Held up by an outage", extra={"cause": str(error.__cause__ or error)})
        else:
            log.exception("Background work failed, and will be tried again")


def repeat(
    chore: Callable[[], object], seconds: float, stopping: threading.Event, woken: threading.Event | None = None
) -> None:
    """Do it now, then every so many seconds and whenever `woken` is set."""

    def loop() -> None:
        while not stopping.is_set():
            attempt(chore)
            (woken or stopping).wait(seconds)
            if woken:
                woken.clear()

    threading.Thread(target=loop, daemon=True).start()
