"""Routes that read a job's result."""

from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, exists
from sqlalchemy.orm import InstrumentedAttribute

from novum.app import schemas
from novum.app.dependencies import NO_NUL, RESULT_RESPONSES, Result, Store, TheJob, result_of
from novum.app.problems import InvalidRequest, JobHasNoTree, documented
from novum.intake.photo import FiledAs
from novum.ml.layout import layout
from novum.ml.tree import Tree
from novum.store import results
from novum.store.tables.results import Assignment
from novum.store.tables.review import Mark

MAX_PAGE = 10_000
MAX_LISTED = 2000
ORDERS = {"path": Assignment.position, "typical": Assignment.typical_rank, "doubtful": Assignment.doubtful_rank}

router = APIRouter(prefix="/jobs/{id}", tags=["Results"], responses=RESULT_RESPONSES)


class PageQuery(BaseModel, extra="forbid"):
    kind: schemas.Kind | None = None
    label: str | None = Field(None, pattern=NO_NUL, description="A known class, or a cluster's id.")
    given_label: str | None = Field(None, pattern=NO_NUL)
    filed_as: FiledAs | None = None
    leaf: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field([], max_length=MAX_LISTED, description="Of the tree.")
    decided: bool | None = None
    min_confidence: float | None = Field(None, ge=0, le=1)
    max_confidence: float | None = Field(None, ge=0, le=1)
    after: int = Field(-1, ge=-1, lt=2**53, description="The `next` of the page before.")
    limit: int = Field(1000, ge=1, le=MAX_PAGE)

    def conditions(self) -> list[ColumnElement[bool]]:
        tests: list[tuple[Any, Any]] = [
            (Assignment.kind.__eq__, self.kind),
            (Assignment.label.__eq__, self.label),
            (Assignment.given_label.__eq__, self.given_label),
            (Assignment.filed_as.__eq__, self.filed_as),
            (Assignment.leaf.in_, self.leaf or None),
            (Assignment.kind.__eq__, "novel" if self.leaf else None),
            (Assignment.decided.__eq__, self.decided),
            (Assignment.confidence.__ge__, self.min_confidence),
            (Assignment.confidence.__le__, self.max_confidence),
        ]
        return [test(value) for test, value in tests if value is not None]


class AssignmentQuery(PageQuery):
    ids: list[Annotated[str, Field(pattern=NO_NUL)]] = Field([], alias="id", max_length=MAX_LISTED)
    order: Literal["path", "typical", "doubtful"] = Field("path", description="Or by likeness, or by confidence.")
    decision: int | None = Field(None, ge=1, lt=2**31, description="The images that it decided one by one.")

    def conditions(self) -> list[ColumnElement[bool]]:
        conditions = super().conditions()
        if self.ids:
            conditions.append(Assignment.id.in_(self.ids))
        if self.decision:
            its_own = (Mark.job_id == Assignment.job_id) & (Mark.position == Assignment.position)
            conditions.append(exists().where(its_own, Mark.decision_id == self.decision))
        return conditions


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


@router.get("/classes")
def get_classes(result: Result) -> schemas.KnownClasses:
    """The known classes, by label."""
    known = [vars(row) | row.summary for row in result.classes() if row.kind == "known"]
    return schemas.KnownClasses.model_validate({"classes": known})


@router.get("/assignments")
def get_assignments(result: Result, query: Annotated[AssignmentQuery, Query()]) -> schemas.AssignmentPage:
    """One row for each file, or for each of its boxes."""
    return schemas.AssignmentPage.model_validate(_page(result, query, ORDERS[query.order], "assignments"))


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
    if (tree := result.tree()) is None:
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
            clusters=list(dict.fromkeys(filter(None, (tree.leaves[leaf].cluster for leaf in leaves)))),
            leaves=leaves,
        )
        for leaves in (np.flatnonzero(cut == group).tolist() for group in range(count))
    ]
    return schemas.Groups(groups=sorted((group for group in groups if group.size), key=lambda group: -group.size))


@router.get("/prototypes")
def get_prototypes(result: Result) -> schemas.Prototypes:
    """A vector for each known class and each cluster."""
    rows = [
        {"kind": p.kind, "label": p.label, "vector": np.frombuffer(p.vector or b"", "<f4").tolist()}
        for p in result.classes()
    ]
    return schemas.Prototypes.model_validate({"prototypes": rows})


@router.get("/map")
def get_map(result: Result) -> schemas.Map:
    """A sample of the images on a plane from -1 to 1, with an island for each class and cluster."""
    classes, embedding = result.classes(), result.embedding()
    number = {row.id: label for label, row in enumerate(classes)}
    labels = np.array([number.get(id or "", -1) for id in result.class_ids()])
    prototypes = np.array([np.frombuffer(row.vector or b"", "<f4") for row in classes])
    sample, places = layout(embedding.vectors, labels, prototypes)
    rows = result.rows(embedding.positions[sample].tolist(), Assignment.position)
    points = [row | {"x": round(x, 4), "y": round(y, 4)} for row, (x, y) in zip(rows, places.tolist(), strict=True)]
    return schemas.Map.model_validate({"points": points})


@router.get("/metrics")
def get_metrics(result: Result) -> dict[str, Any]:
    """The job's figures by name. Accuracies are shares from 0 to 1, and need a `truth.csv`."""
    return result.metrics()


def _page(result: results.Result, query: PageQuery, order: InstrumentedAttribute, name: str) -> dict[str, Any]:
    rows = result.assignments(query.conditions(), order, query.after, query.limit + 1)
    return {
        name: rows[: query.limit],
        "total": result.count(query.conditions(), order),
        "next": rows[-2][order.key] if rows[query.limit :] else None,
    }
