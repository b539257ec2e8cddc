"""Thumbnails and photos."""

from http import HTTPStatus
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, Query, Response

from novum.app.auth import Reader
from novum.app.dependencies import RESULT_RESPONSES, Result, Settings, Store, job_of, result_of
from novum.app.problems import Problem, documented
from novum.intake.boxes import Box
from novum.intake.errors import UnreadableFile
from novum.store.classes import Row
from novum.store.thumbnails import thumbnail_in_job
lazy from novum.intake.images import as_jpeg, decode_frame
lazy from novum.worker.originals import Originals

LONGER_SIDE, SHORTER_SIDE = 1600, 1000
DECODERS = CapacityLimiter(2)  # Each holds a file and its pixels. Other requests wait without a thread.


class ImageNotFound(Problem):
    """The job has no such image, or there is no such job."""

    status = HTTPStatus.NOT_FOUND


class PhotoGone(Problem):
    """The original has changed or gone since the job read it."""

    status = HTTPStatus.GONE


class Jpeg(Response):
    media_type = "image/jpeg"

    def __init__(self, content: bytes, status_code: int = 200) -> None:
        # An id stands for its content, so the picture never changes.
        super().__init__(content, status_code, {"Cache-Control": "private, max-age=86400, immutable"})


router = APIRouter(
    prefix="/jobs/{id}/images/{image}", tags=["Pictures"], responses=RESULT_RESPONSES | documented(ImageNotFound)
)


def the_row(image: str, result: Result) -> Row:
    for row in result.rows([image]) if image.isprintable() else []:
        if row["kind"] == "skipped":
            raise ImageNotFound(f"{row['path']} has no picture, since it was skipped: {row['reason']}.")
        return row
    raise ImageNotFound(f"The job has no image {image!r}. Use the `id` of one of its assignments.")


@router.get("/thumbnail", response_class=Jpeg)
def get_thumbnail(caller: Reader, id: str, image: str, store: Store) -> Jpeg:
    """The frame, or the square around the box, upright and at most 256 pixels long. It holds no metadata."""
    if (id + image).isprintable() and (jpeg := thumbnail_in_job(store, caller.project_id, id, image)):
        return Jpeg(jpeg)
    row = the_row(image, result_of(job_of(caller, id, store), store))
    raise ImageNotFound(f"{row['path']} has no thumbnail any more. Ask for its photo.")


@router.get("/photo", response_class=Jpeg, responses=documented(PhotoGone))
async def get_photo(
    row: Annotated[Row, Depends(the_row)],
    result: Result,
    store: Store,
    settings: Settings,
    frame: Annotated[bool, Query(description="Show the whole frame, also where the assignment is a box.")] = False,
) -> Jpeg:
    """As the thumbnail, but from the original, and at most 1,600 pixels long."""
    box = Box(**row["box"]) if row["box"] and not frame else None

    def view() -> bytes:
        with Originals(store, result.job.project_id, settings.limits) as originals:
            decoded = decode_frame(originals.read(row), [box] if box else [], SHORTER_SIDE, settings.limits)
        return as_jpeg(decoded, box, LONGER_SIDE)

    try:
        return Jpeg(await to_thread.run_sync(view, limiter=DECODERS))
    except UnreadableFile as reason:
        raise PhotoGone(f"{row['path']}: {reason}. Put it back as it was, or use its thumbnail.") from reason
