"""Routes that read a job's result."""

from array import array
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, RowMapping
from sqlalchemy.orm import InstrumentedAttribute

from novum.app import schemas
from novum.app.export import as_csv
from novum.app.job_routes import NO_NUL, Store, TheJob
from novum.app.problems import InvalidRequest, JobHasNoResult, JobNotFound, NotSignedIn, documented
from novum.intake.layout import FiledAs
from novum.store import results
from novum.store.tables import UNFINISHED, Assignment, Image, Job

RETRY_SECONDS = 2
MAX_PAGE = 10_000

router = APIRouter(
    prefix="/jobs/{id}",
    tags=["Results"],
    responses={
        202: {"model": schemas.Job, "description": "The job is not done. Ask again after `Retry-After` seconds."},
        **documented(NotSignedIn, JobNotFound, JobHasNoResult, InvalidRequest),
    },
)


class StillWorking(Exception):
    def __init__(self, job: Job) -> None:
        self.job = schemas.Job.model_validate(job)


async def answer_with_progress(_: Request, waiting: Any) -> JSONResponse:
    return JSONResponse(waiting.job.model_dump(mode="json"), 202, {"Retry-After": str(RETRY_SECONDS)})


def the_result(job: TheJob, store: Store) -> results.Result:
    if job.status in UNFINISHED:
        raise StillWorking(job)
    if job.status != "succeeded":
        raise JobHasNoResult(f"The job failed. {job.error}" if job.error else "The job was cancelled. Start another.")
    return results.Result(store, job)


Result = Annotated[results.Result, Depends(the_result)]


class PageQuery(BaseModel, extra="forbid"):
    kind: schemas.Kind | None = None
    label: str | None = Field(None, pattern=NO_NUL, description="A known class, or a cluster's id.")
    given_label: str | None = Field(None, pattern=NO_NUL)
    filed_as: FiledAs | None = None
    min_confidence: float | None = Field(None, ge=0, le=1)
    max_confidence: float | None = Field(None, ge=0, le=1)
    after: int = Field(-1, ge=-1, lt=2**31, description="The `next` of the page before.")
    limit: int = Field(1000, ge=1, le=MAX_PAGE)

    def conditions(self) -> list[ColumnElement[bool]]:
        tests = [
            (Assignment.kind.__eq__, self.kind),
            (Assignment.label.__eq__, self.label),
            (Image.given_label.__eq__, self.given_label),
            (Image.filed_as.__eq__, self.filed_as),
            (Assignment.confidence.__ge__, self.min_confidence),
            (Assignment.confidence.__le__, self.max_confidence),
        ]
        return [test(value) for test, value in tests if value is not None]


@router.get("/clusters")
def get_clusters(result: Result) -> schemas.Clusters:
    """The novel classes that were found, largest first."""
    return schemas.Clusters.model_validate({"clusters": result.cluster_summaries()})


@router.get("/assignments")
def get_assignments(result: Result, query: Annotated[PageQuery, Query()]) -> schemas.AssignmentPage:
    """One row for each file, by path."""
    return schemas.AssignmentPage.model_validate(_page(result, query, Assignment.position, "assignments"))


@router.get("/assignments.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def get_assignments_csv(result: Result) -> StreamingResponse:
    """Every assignment, as CSV in UTF-8."""
    headers = {"Content-Disposition": 'attachment; filename="assignments.csv"'}
    return StreamingResponse(as_csv(_every_assignment(result)), media_type="text/csv", headers=headers)


@router.get("/prototypes")
def get_prototypes(result: Result) -> schemas.Prototypes:
    """A vector for each known class and each cluster."""
    rows = [{"kind": p.kind, "label": p.label, "vector": array("f", p.vector).tolist()} for p in result.prototypes()]
    return schemas.Prototypes.model_validate({"prototypes": rows})


@router.get("/metrics")
def get_metrics(result: Result) -> dict[str, Any]:
    """The job's figures by name. Accuracies are shares from 0 to 1, and need a `truth.csv`."""
    return result.metrics()


def _page(result: results.Result, query: PageQuery, order: InstrumentedAttribute, name: str) -> dict[str, Any]:
    rows = result.assignments(query.conditions(), order, query.after, query.limit + 1)
    return {
        name: rows[: query.limit],
        "total": result.count(query.conditions(), order),
        "next": rows[-2]["cursor"] if rows[query.limit :] else None,
    }


def _every_assignment(result: results.Result) -> Iterator[RowMapping]:
    page: Sequence[RowMapping] = []
    while page := result.assignments([], Assignment.position, page[-1]["cursor"] if page else -1, MAX_PAGE):
        yield from page
