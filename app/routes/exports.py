"""A job's result as files to download, as the decisions leave it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from http import HTTPStatus
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from novum.app.dependencies import RESULT_RESPONSES, Result, Settings, Store
from novum.app.exports import tables
from novum.app.exports.arrays import write_npz
from novum.app.exports.folders import as_folders
from novum.app.exports.people import showing_people
from novum.app.problems import Problem, documented
from novum.intake.labels import is_human
from novum.store import results
from novum.store.tables.jobs import Job
from novum.store.tables.results import Assignment
lazy from novum.app.exports.report import Tally, as_report
lazy from novum.worker.features import StoredFeatures
lazy from novum.worker.originals import Originals

MEDIA_TYPES = {
    "assignments.csv": "text/csv",
    "assignments.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "folders.zip": "application/zip",
    "features.npz": "application/octet-stream",
    "report.html": "text/html",
}
WRITERS = CapacityLimiter(2)  # More would only slow each other, and every other request. They wait without a thread.
CHUNK = 2**20

type Writer = Callable[[IO[bytes], results.Result], None]

WithPeople = Annotated[bool, Query(description="Include the photos that are labelled human.")]

router = APIRouter(prefix="/jobs/{id}", tags=["Exports"], responses=RESULT_RESPONSES)


class TooWideForExcel(Problem):
    """The job failed or was cancelled, or its table has more columns than Excel can hold."""

    status = HTTPStatus.CONFLICT


def export(name: str, *problems: type[Problem]) -> Callable[[Callable], Callable]:
    content: dict[str, Any] = {"content": {MEDIA_TYPES[name]: {}}}
    return router.get(f"/{name}", response_class=StreamingResponse, responses={200: content} | documented(*problems))


@export("assignments.csv")
def get_assignments_csv(result: Result) -> StreamingResponse:
    """Every assignment with the columns of the users' own tables, as CSV in UTF-8."""
    return _download("assignments.csv", tables.as_csv(result.every_assignment(), result.other_columns()))


@export("assignments.xlsx", TooWideForExcel)
async def get_assignments_xlsx(result: Result, store: Store) -> StreamingResponse:
    """The same for Excel. Rows past a sheet's limit go on to the next sheet."""

    def write(file: IO[bytes], result: results.Result) -> None:
        if (width := len(tables.COLUMNS) + len(columns := result.other_columns())) > tables.SHEET_COLUMNS:
            raise TooWideForExcel(f"The table has {width:,} columns, more than Excel holds. Use assignments.csv.")
        tables.write_xlsx(file, result.every_assignment(), columns, store.files.scratch)

    return await _written("assignments.xlsx", write, result.job, store)


@export("folders.zip")
def get_folders(result: Result, store: Store, settings: Settings, human: WithPeople = False) -> StreamingResponse:
    """The original files in a folder for each class and cluster. Its `index.csv` says where each went, or why not."""

    def chunks() -> Iterator[bytes]:
        job, private = result.job, _private(result, human)
        with Originals(store, job.project_id, settings.limits) as files:
            yield from as_folders(result.every_assignment(), files.read, private, job.created_at, store.files.scratch)

    return _download("folders.zip", chunks())


@export("features.npz")
async def get_features(result: Result, store: Store, human: WithPeople = False) -> StreamingResponse:
    """`ids`, `features` and `labels` of the images, and the `prototypes` with their kinds, labels and names."""

    def write(file: IO[bytes], result: results.Result) -> None:
        private, classes = _private(result, human), result.classes()
        with store.files.open(result.run().embedding_key) as embedding:
            write_npz(file, result.every_assignment(), embedding, classes, private, store.files.scratch)

    return await _written("features.npz", write, result.job, store)


@export("report.html")
async def get_report_html(result: Result, store: Store) -> StreamingResponse:
    """The findings with pictures, in one file that is made for sharing: it shows no photo that is labelled human."""
    job, thumbnails = result.job, StoredFeatures(store.sessions, result.job.project_id).thumbnails

    def write(file: IO[bytes], result: results.Result) -> None:
        tally, title = Tally(result.every_assignment(), _private(result)), f"Job of {job.created_at:%Y-%m-%d}"
        pieces = as_report(title, tally, result.cluster_summaries(), job.options["method"], thumbnails)
        file.writelines(map(str.encode, pieces))

    return await _written("report.html", write, result.job, store)


def _private(result: Result, with_people: bool = False) -> set[str]:
    if with_people:
        return set()
    classes = [each.id for each in result.classes() if is_human(each.name or "")]
    thrown_out = Assignment.decided & Assignment.class_id.is_(None)  # Perhaps with a cluster of people.
    return showing_people(result.every_assignment(Assignment.human | Assignment.class_id.in_(classes) | thrown_out))


def _download(name: str, chunks: Iterable[str | bytes], size: int | None = None) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks, 200, headers | ({"Content-Length": str(size)} if size else {}), MEDIA_TYPES[name])


async def _written(name: str, write: Writer, job: Job, store: Store) -> StreamingResponse:
    """Send a file that has to be whole before its first byte can go. It never has a name, so none is left behind."""
    file = TemporaryFile(dir=store.files.scratch)  # noqa: SIM115

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, CHUNK), b"")

    await to_thread.run_sync(write_one_run, file, write, job, store, limiter=WRITERS)
    return _download(name, chunks(), file.seek(0, 2))


def write_one_run(file: IO[bytes], write: Writer, job: Job, store: Store) -> None:
    """Start again if a refinement ends meanwhile, or one run's features would go out with the next one's labels."""
    run = None
    while run != (run := results.Result(store, job).run().id):
        file.truncate(file.seek(0))
        write(file, results.Result(store, job))
