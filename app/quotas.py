"""The project's quotas, as the routes apply them."""

from collections.abc import Iterator
from contextlib import contextmanager

from novum.app.problems import TooManyRequests, UploadTooLarge
from novum.store.quotas import OverQueueQuota, OverStorageQuota, Quota
from novum.worker.settings import Settings

QUEUE_SECONDS, STORAGE_SECONDS = 30, 3600


@contextmanager
def within_quota(settings: Settings) -> Iterator[Quota]:
    """Give the quota, and turn a breach of it into its answer."""
    try:
        yield Quota(settings.max_stored_bytes, settings.max_queued_jobs)
    except OverStorageQuota as error:
        raise UploadTooLarge(str(error), retry_after=STORAGE_SECONDS) from error
    except OverQueueQuota as error:
        raise TooManyRequests(str(error), retry_after=QUEUE_SECONDS) from error


def check_upload_size(settings: Settings, size: int) -> None:
    if size > (limit := settings.max_upload_bytes):
        raise UploadTooLarge(f"The upload is over the limit of {limit:,} bytes (NOVUM_MAX_UPLOAD_BYTES).")
