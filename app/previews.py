"""Says how an upload will be read, from a process of its own."""

import json
import logging
import pickle
import sys
from dataclasses import fields

import anyio
from fastapi import Request

from novum.app import schemas
from novum.app.options import SCHEMAS, BadOptions, parse_options
from novum.app.problems import InvalidRequest, Unavailable
from novum.intake.choices import Choices
from novum.store.tables.jobs import Upload
from novum.worker.settings import Settings

OPENAPI = {"parameters": [{"name": f.name, "in": "query", "schema": SCHEMAS[f.name]} for f in fields(Choices)]}
PROGRAM = (sys.executable, "-P", "-m", "novum.worker.preview")
AT_ONCE = anyio.Semaphore(2)
PATIENCE_SECONDS, RETRY_SECONDS = 600, 30

log = logging.getLogger(__name__)


async def preview(upload: Upload, parent_id: str | None, request: Request, settings: Settings) -> schemas.Report:
    try:
        options = parse_options({name: text for name, text in request.query_params.items() if name != "parent"})
    except BadOptions as error:
        raise InvalidRequest(str(error)) from error
    arguments, ended = pickle.dumps((settings, upload.key, parent_id, options)), None
    with anyio.move_on_after(PATIENCE_SECONDS):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_cancel_when_left, request, tasks.cancel_scope)
            async with AT_ONCE:
                ended = await anyio.run_process(PROGRAM, input=arguments, check=False)
            tasks.cancel_scope.cancel()
    if ended is None or ended.returncode:
        log.warning("Upload %s was not read: %s", upload.id, ended.stderr[-2000:] if ended else "the wait was ended")
        raise Unavailable(
            "The upload could not be read just now. Try again, or start the job, which makes the same report.",
            retry_after=RETRY_SECONDS,
        )
    answer = json.loads(ended.stdout)
    if "refusal" in answer:
        raise InvalidRequest(answer["refusal"])
    return schemas.Report.model_validate(answer["report"])


async def _cancel_when_left(request: Request, work: anyio.CancelScope) -> None:
    """A caller who changes an option asks again, and should not wait behind its own earlier question."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    work.cancel()
