"""Routes that read a job's result."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, RowMapping
from sqlalchemy.orm import InstrumentedAttribute

from novum.app import schemas
from novum.app.dependencies import NO_NUL, Result, Store, TheJob, result_of
from novum.app.export import as_csv
from novum.app.problems import InvalidRequest, JobHasNoResult, JobHasNoTree, JobNotFound, NotSignedIn, documented
from novum.intake.photo import FiledAs
from novum.ml.tree import Tree
from novum.store import results
from novum.store.tables.results import Assignment

MAX_PAGE = 10_000

router = APIRouter(
    prefix="/jobs/{id}",
    tags=["Results"],
    responses={
        202: {"model": schemas.Job, "description": "The job is not done. Ask again after `Retry-After` seconds."},
        **documented(NotSignedIn, JobNotFound, JobHasNoResult, InvalidRequest),
    },
)


class PageQuery(BaseModel, extra="forbid"):
    kind: schemas.Kind | None = None
    label: str | None = Field(None, pattern=NO_NUL, description="A known class, or a cluster's id.")
    given_label: str | None = Field(None, pattern=NO_NUL)
    filed_as: FiledAs | None = None
    leaf: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field([], description="Any of these leaves of the tree.")
    min_confidence: float | None = Field(None, ge=0, le=1)
    max_confidence: float | None = Field(None, ge=0, le=1)
    after: int = Field(-1, ge=-1, lt=2**31, description="The `next` of the page before.")
    limit: int = Field(1000, ge=1, le=MAX_PAGE)

    def conditions(self) -> list[ColumnElement[bool]]:
        tests: list[tuple[Any, Any]] = [
            (Assignment.kind.__eq__, self.kind),
            (Assignment.label.__eq__, self.label),
            (Assignment.given_label.__eq__, self.given_label),
            (Assignment.filed_as.__eq__, self.filed_as),
            (Assignment.leaf.in_, self.leaf or None),
            (Assignment.confidence.__ge__, self.min_confidence),
            (Assignment.confidence.__le__, self.max_confidence),
        ]
        return [test(value) for test, value in tests if value is not None]


@router.get("/report")
def get_report(job: TheJob, store: Store) -> schemas.Report:
    """How the upload was read, as `novum inspect` says it. It is there before the result, and outlives a failure."""
    if (report := results.find_report(store, job)) is None:
        result_of(job, store)  # Answers for a job that is waiting, or that ended before it read the upload.
    return schemas.Report.model_validate(report)


@router.get("/clusters")
def get_clusters(result: Result) -> schemas.Clusters:
    """The novel classes that were found, largest first."""
    return schemas.Clusters.model_validate({"clusters": result.cluster_summaries()})


@router.get("/assignments")
def get_assignments(result: Result, query: Annotated[PageQuery, Query()]) -> schemas.AssignmentPage:
    """One row for each file, or for each of its boxes, by path."""
    return schemas.AssignmentPage.model_validate(_page(result, query, Assignment.position, "assignments"))


@router.get("/assignments.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def get_assignments_csv(result: Result, store: Store) -> StreamingResponse:
    """Every assignment, as CSV in UTF-8."""
    headers = {"Content-Disposition": 'attachment; filename="assignments.csv"'}
    table = as_csv(_every_assignment(result), get_report(result.job, store).other_columns)
    return StreamingResponse(table, media_type="text/csv", headers=headers)


@router.get("/corrections")
def get_corrections(result: Result, query: Annotated[PageQuery, Query()]) -> schemas.CorrectionPage:
    """The images whose given label seems wrong, surest first. Given labels are never changed."""
    return schemas.CorrectionPage.model_validate(_page(result, query, Assignment.correction_rank, "corrections"))


@router.get("/unusual")
def get_unusual(result: Result, query: Annotated[PageQuery, Query()]) -> schemas.UnusualPage:
    """The images least like any class or cluster first, since a new class may have a single photo."""
    return schemas.UnusualPage.model_validate(_page(result, query, Assignment.unusual_rank, "unusual"))


@router.get("/duplicates")
def get_duplicates(result: Result) -> schemas.Duplicates:
    """Groups of files that are the same to the byte, and carry different labels."""
    return schemas.Duplicates.model_validate(result.run())


@router.get("/tree", responses=documented(JobHasNoTree))
def get_tree(result: Result) -> schemas.Tree:
    """How small groups of novel images merge into the clusters, and those into one."""
    if (tree := result.run().tree) is None:
        raise JobHasNoTree("The job has no tree. Only noise-aware makes one, and only when it finds a novel class.")
    return schemas.Tree.model_validate(tree)


@router.get("/groups", responses=documented(JobHasNoTree))
def get_groups(result: Result, count: Annotated[int, Query(ge=1)]) -> schemas.Groups:
    """The novel images in `count` groups, largest first: a coarser or finer cut of the tree than the clusters."""
    tree = get_tree(result)
    if count > len(tree.leaves):
        raise InvalidRequest(f"count is {count}, and the finest cut of this tree has {len(tree.leaves)} groups.")
    cut = Tree(np.arange(len(tree.leaves)), np.array(tree.merges)).cut(count)
    groups = [
        schemas.Group(
            size=sum(tree.leaves[leaf].size for leaf in leaves),
            clusters=list(dict.fromkeys(tree.leaves[leaf].cluster for leaf in leaves)),
            leaves=leaves,
        )
        for leaves in (np.flatnonzero(cut == group).tolist() for group in range(count))
    ]
    return schemas.Groups(groups=sorted(groups, key=lambda group: -group.size))


@router.get("/prototypes")
def get_prototypes(result: Result) -> schemas.Prototypes:
    """A vector for each known class and each cluster."""
    rows = [
        {"kind": p.kind, "label": p.label, "vector": np.frombuffer(p.vector, "<f4").tolist()}
        for p in result.prototypes()
    ]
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
