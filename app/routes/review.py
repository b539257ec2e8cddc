"""Decisions, questions and refinement."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, Path, Query, Request, Response

from novum.app.auth import Reviewer
from novum.app.decisions import Action, Decision, DecisionPage, Questions, Refinement, Signed
from novum.app.dependencies import RESULT_RESPONSES, Result, Store, job_of, result_of
from novum.app.identify import withdraw_people
from novum.app.problems import InvalidRequest, JobHasNoResult, JobNotFound, Problem, documented
from novum.store import refinements, results, review
from novum.store.tables.base import UNFINISHED

router = APIRouter(prefix="/jobs/{id}", tags=["Review"])


class DecisionNotFound(Problem):
    """No job or no decision has this id."""

    status = HTTPStatus.NOT_FOUND


class DecisionConflict(Problem):
    """The job has no result, or the change does not fit another decision, which the detail names."""

    status = HTTPStatus.CONFLICT


class NoStoredFeatures(Problem):
    """The job has no result, or its method stored no features."""

    status = HTTPStatus.CONFLICT


def result_to_change(caller: Reviewer, id: str, store: Store) -> results.Result:
    """The 202 that a reader gets meanwhile would tell a writer that its change was taken."""
    job = job_of(caller, id, store)
    if job.status in UNFINISHED:
        raise JobHasNoResult(f"The job is {job.status}, and has no result to review yet. Wait until it has succeeded.")
    return result_of(job, store)


Changing = Annotated[results.Result, Depends(result_to_change)]


@contextmanager
def _reviewing(store: Store, result: results.Result) -> Iterator[review.Review]:
    try:
        with review.reviewing(store, result.job) as current:
            yield current
    except review.Unknown as error:
        raise InvalidRequest(str(error)) from error
    except review.Conflict as error:
        raise DecisionConflict(str(error)) from error
    withdraw_people(store, result.job)


@router.post("/decisions", status_code=201, responses=documented(JobNotFound, DecisionConflict))
def decide(caller: Reviewer, result: Changing, store: Store, action: Action) -> Decision:
    """Record a decision. Every route shows it at once, and the method's own answer stays as it is."""
    with _reviewing(store, result) as current:
        return Decision.model_validate(action.record(current, caller.name))


@router.get("/decisions", responses=RESULT_RESPONSES)
def list_decisions(
    result: Result,
    store: Store,
    after: Annotated[int | None, Query(ge=1, lt=2**31, description="The `next` of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> DecisionPage:
    """The log, newest first, with the decisions that were undone and those of earlier rounds."""
    found, total = review.list_decisions(store, result.job, after=after, limit=limit + 1)
    more = found[-2].id if found[limit:] else None
    return DecisionPage.model_validate({"decisions": found[:limit], "total": total, "next": more})


@router.post("/decisions/{decision}/undo", responses=documented(DecisionNotFound, DecisionConflict))
def undo_decision(
    caller: Reviewer,
    result: Changing,
    store: Store,
    decision: Annotated[int, Path(ge=0, lt=2**31)],
    signed: Signed | None = None,
) -> Decision:
    """Take back any decision, in any order. It stays in the log."""
    with _reviewing(store, result) as current:
        if (undone := current.undo(decision, (signed and signed.reviewer) or caller.name)) is None:
            raise DecisionNotFound(
                f"The job has no decision {decision}. GET /jobs/{result.job.id}/decisions lists them."
            )
    return Decision.model_validate(undone)


@router.get("/questions", responses=RESULT_RESPONSES)
def get_questions(result: Result, limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> Questions:
    """The undecided images whose answers would help a refinement most. `move` or `confirm` answers one."""
    return Questions.model_validate({"questions": result.questions(limit)})


@router.post("/refine", status_code=202, responses=documented(JobNotFound, NoStoredFeatures))
def refine(
    result: Changing, store: Store, request: Request, response: Response, background: BackgroundTasks
) -> Refinement:
    """Run the method again on the stored features, with the decisions as certain labels. Poll its `Location`."""
    if not result.has_features():
        raise NoStoredFeatures(
            "This job trained a network of its own, and stored no features to refine from. Its decisions hold as they "
            "are. To refine, start a job whose method has a frozen encoder, such as noise-aware."
        )
    refinements.request(store, result.job)
    background.add_task(request.app.state.wake)
    response.headers["Location"] = f"{request.scope['root_path']}/jobs/{result.job.id}/refinement"
    return get_refinement(result, store)


@router.get("/refinement", responses=RESULT_RESPONSES)
def get_refinement(result: Result, store: Store) -> Refinement:
    """The state of the latest refinement. The job stays `succeeded`, and can be read and reviewed meanwhile."""
    status, error = refinements.state(store, result.job)
    return Refinement(status=status, error=error, possible=result.has_features())
