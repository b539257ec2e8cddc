"""Observations from field apps, which wait in the inbox for a job or a round."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from novum.app import observations, schemas
from novum.app.auth import Caller, Manager, Reader, Submitter
from novum.app.bodies import Body, scratch_folder
from novum.app.dependencies import NO_NUL, Settings, Store
from novum.app.problems import InvalidRequest, Problem, documented
from novum.app.quotas import within_quota
from novum.store import inbox, jobs
from novum.store.tables import inbox as tables

router = APIRouter(prefix="/inbox", tags=["Inbox"])

Text = Annotated[str | None, Query(pattern=NO_NUL)]


class ObservationNotFound(Problem):
    """The inbox holds no observation with this id."""

    status = HTTPStatus.NOT_FOUND


class ObservationDiffers(Problem):
    """This key has sent another observation with the same `external_id`."""

    status = HTTPStatus.CONFLICT


class Receipt(schemas.Schema):
    id: str = Field(description="Novum's id for the observation. Its photos have it as their `event`.")
    created_at: datetime


class ObservedPhoto(schemas.Schema):
    name: str
    size: int


class Observation(Receipt):
    external_id: str
    key_id: str = Field(description="The key that sent it.")
    label: str | None
    site: str | None
    columns: dict[str, str]
    photos: list[ObservedPhoto]


class ObservationPage(schemas.Schema):
    observations: list[Observation]
    total: int = Field(description="Of all pages.")
    next: str | None = Field(description="Pass this as `after` for the next page.")


@router.post(
    "",
    status_code=201,
    responses=documented(ObservationDiffers) | {200: {"model": Receipt, "description": "It was here already."}},
    openapi_extra=observations.OPENAPI,
)
async def add_observation(
    caller: Submitter, request: Request, response: Response, store: Store, settings: Settings
) -> Receipt:
    """Hand in the photos of one encounter. Send it again until an answer comes: a repeat changes nothing."""
    body, form = Body(request, store.files.scratch, observations.check_size), observations.ObservationForm()
    if not body.is_form:
        raise InvalidRequest(observations.HOW_TO_SEND)
    async with scratch_folder(store.files.scratch) as folder:
        await body.read_form(folder, form.add_text, form.add_photo)
        observation, photos = form.observation(caller), [part.path for part in form.photos]
        try:
            with within_quota(settings) as quota:  # Only now, since a repeat is welcome in a full project too.
                await run_in_threadpool(inbox.add_observation, store, observation, photos, quota)
        except jobs.Repeated as earlier:
            if earlier.row.fingerprint != observation.fingerprint:
                raise ObservationDiffers(
                    "This external_id came before with other photos or fields, which stay. Give this one another id."
                ) from None
            observation, response.status_code = earlier.row, 200
    response.headers["Location"] = f"{request.scope['root_path']}/inbox/{observation.id}"
    return Receipt.model_validate(observation)


@router.get("")
def list_observations(
    caller: Reader,
    store: Store,
    external_id: Text = None,
    after: Text = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> ObservationPage:
    """List the observations, newest first."""
    total, found = inbox.list_observations(
        store, caller.project_id, external_id=external_id, after=after, limit=limit + 1
    )
    page = {"observations": found[:limit], "total": total, "next": found[-2].id if found[limit:] else None}
    return ObservationPage.model_validate(page)


@router.get("/{id}", responses=documented(ObservationNotFound))
def get_observation(caller: Reader, id: str, store: Store) -> Observation:
    return Observation.model_validate(_observation_of(caller, id, store))


@router.delete("/{id}", status_code=204, responses=documented(ObservationNotFound))
def delete_observation(caller: Manager, id: str, store: Store) -> None:
    """Take it out of the inbox. Jobs that have taken it already keep its photos until they are deleted."""
    inbox.withdraw_observation(store, _observation_of(caller, id, store))


def _observation_of(caller: Caller, id: str, store: jobs.Store) -> tables.Observation:
    observation = inbox.find_observation(store, caller.project_id, id) if id.isalnum() else None
    if observation is None:
        raise ObservationNotFound(f"There is no observation {id!r}. GET /inbox lists them.")
    return observation
