"""Says whether the service is up, and whether it can work."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Request
from sqlalchemy.exc import SQLAlchemyError

from novum.app.problems import OUTAGE_SECONDS, Unavailable, documented
from novum.store.jobs import Store
from novum.store.orphans import check_storage, recorded_mark

PATIENCE_SECONDS = 3

router = APIRouter(tags=["Probes"])
log = logging.getLogger(__name__)


@router.get("/health")
async def health() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/ready", responses=documented(Unavailable))
async def ready(request: Request) -> dict[str, str]:
    """The database, the storage and the broker, if there is one, answer too."""
    state = request.app.state
    checks: dict[str, Callable[[], object]] = {
        "database": partial(recorded_mark, state.store),
        "storage": partial(_check_storage, state.store),
    }
    if state.settings.broker_url:
        checks["broker"] = state.queue.check
    # Callers share a check that is under way, so that a part that hangs takes one thread however many ask.
    for part, check in checks.items():
        if part not in state.probes or state.probes[part].done():
            state.probes[part] = asyncio.create_task(asyncio.to_thread(_passes, part, check))
    probes = dict(state.probes)
    await asyncio.wait(probes.values(), timeout=PATIENCE_SECONDS)
    if down := [part for part, probe in probes.items() if not (probe.done() and probe.result())]:
        raise Unavailable(f"Not ready: {', '.join(down)}. The server's log says why.", retry_after=OUTAGE_SECONDS)
    return {"status": "ok"} | dict.fromkeys(probes, "ok")


def _check_storage(store: Store) -> None:
    with suppress(SQLAlchemyError):  # The database has a check of its own.
        check_storage(store)


def _passes(part: str, check: Callable[[], object]) -> bool:
    try:
        check()
    except Exception as error:
        log.warning("Not ready", extra={"part": part, "cause": str(error.__cause__ or error)})
        return False
    return True
