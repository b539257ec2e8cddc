"""Named models: one address for a field app, behind which the job can change."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Path, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from novum.app.auth import Caller, Identifier, IdentifierOrReader, Manager
from novum.app.dependencies import Store, job_of
from novum.app.identify import OPENAPI, Class, Identifications, TheTurns, finished_job, identify
from novum.app.problems import JobHasNoResult, JobNotFound, Problem, documented
from novum.store import jobs, models
from novum.store.results import Result
from novum.store.tables.base import new_id
from novum.store.tables.models import ModelVersion
from novum.worker.warm import WarmProcess

router = APIRouter(prefix="/models", tags=["Models"])

Name = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=64)]


class ModelNotFound(Problem):
    """No model has this name."""

    status = HTTPStatus.NOT_FOUND


class NoSuchVersion(Problem):
    """The model has no such version to go back to."""

    status = HTTPStatus.CONFLICT


class Publication(BaseModel):
    model_config = ConfigDict(extra="forbid")

    job: str = Field(description="The id of a job that succeeded.")


class Rollback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int | None = Field(None, description="Left out: the one before the live one.")


class Version(BaseModel):
    version: int
    job: str
    published_at: datetime


class NamedModel(Version):
    name: str


class ModelDetails(NamedModel):
    classes: list[Class] = Field(description="All that the live version can answer.")
    versions: list[Version] = Field(description="Those that are kept, newest first.")


class ModelList(BaseModel):
    models: list[NamedModel]


class ModelIdentifications(Identifications):
    model: str
    version: int


@router.get("")
def list_models(caller: IdentifierOrReader, store: Store) -> ModelList:
    live = models.live_versions(store, caller.project_id)
    return ModelList(models=[NamedModel(name=name, **vars(_shown(version))) for name, version in live.items()])


@router.get("/{name}", responses=documented(ModelNotFound))
def get_model(caller: IdentifierOrReader, name: Name, store: Store) -> ModelDetails:
    live = _live(caller, name, store)
    versions = [_shown(version) for version in models.list_versions(store, live.model_id)]
    return ModelDetails(name=name, **vars(_shown(live)), classes=live.classes, versions=versions)


@router.put("/{name}", responses=documented(JobNotFound, JobHasNoResult))
async def publish_model(caller: Manager, name: Name, given: Publication, store: Store, turns: TheTurns) -> ModelDetails:
    """Freeze a job as it is decided now, and answer with it. If that is the live version already, nothing changes."""
    job = await run_in_threadpool(finished_job, caller, given.job, store)

    def publish(process: WarmProcess) -> None:
        live = models.live_versions(store, caller.project_id, name).get(name)
        if not live or live.revision != Result(store, job).revision:
            frozen = ModelVersion(project_id=job.project_id, id=new_id(), job_id=job.id)
            frozen.revision, frozen.classes = process.call("freeze", job, frozen.key)
            if not models.publish(store, name, frozen):
                raise JobNotFound("The job was deleted meanwhile. Publish another.")

    async with turns.take() as process:
        await run_in_threadpool(publish, process)
    return await run_in_threadpool(get_model, caller, name, store)


@router.post("/{name}/rollback", responses=documented(ModelNotFound, NoSuchVersion))
def roll_back(caller: Manager, name: Name, store: Store, given: Rollback | None = None) -> ModelDetails:
    """Answer with another of the kept versions. Name the `version` to make a retry harmless, or to go forward."""
    live = _live(caller, name, store)
    kept = {version.version: version for version in models.list_versions(store, live.model_id)}
    earlier = max((number for number in kept if number < live.version), default=None)
    wanted = earlier if given is None or given.version is None else given.version
    if wanted not in kept or not models.make_live(store, kept[wanted]):
        raise NoSuchVersion(f"The live version is {live.version}, and those kept are {sorted(kept)}. Name one of them.")
    return get_model(caller, name, store)


@router.delete("/{name}", status_code=204, responses=documented(ModelNotFound))
def delete_model(caller: Manager, name: Name, store: Store) -> None:
    """Remove the name and all its versions. The jobs stay."""
    models.delete_model(store, _live(caller, name, store).model_id)


@router.post("/{name}/identify", responses=documented(ModelNotFound), openapi_extra=OPENAPI)
async def identify_with_model(caller: Identifier, name: Name, request: Request, store: Store) -> ModelIdentifications:
    """Say what each photo shows, by the live version."""
    live = await run_in_threadpool(_live, caller, name, store)
    job = await run_in_threadpool(job_of, caller, live.job_id, store)
    return ModelIdentifications(model=name, version=live.version, results=await identify(request, caller, job, live))


def _live(caller: Caller, name: str, store: jobs.Store) -> ModelVersion:
    if not (live := models.live_versions(store, caller.project_id, name)):
        raise ModelNotFound(f"There is no model {name!r}. GET /models lists them.")
    return live[name]


def _shown(version: ModelVersion) -> Version:
    return Version(version=version.version, job=version.job_id, published_at=version.published_at)
