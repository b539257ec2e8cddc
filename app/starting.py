"""Turns `POST /jobs` into a job, once however often it is sent. What can be refused before the body is read, is."""

from dataclasses import asdict, dataclass
from http import HTTPStatus

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from novum.app import transfers
from novum.app.auth import Caller
from novum.app.bodies import Body, scratch_folder
from novum.app.dependencies import job_of
from novum.app.options import BadOptions, parse_options
from novum.app.problems import InvalidRequest, JobNotFound, Problem
from novum.app.quotas import check_upload_size
from novum.app.rounds import check_parent, round_options
from novum.app.submissions import Submission, check_archive
from novum.ml.options import Options
from novum.store import jobs
from novum.store.quotas import Quota, queued_jobs, stored_bytes
from novum.store.sources import Inbox, Source, SourceGone
from novum.store.tables.jobs import Job, Upload
from novum.worker.settings import Settings


class CannotStart(Problem):
    """The upload is not finished, the inbox holds nothing new, or the parent cannot be carried on."""

    status = HTTPStatus.CONFLICT


def confined_to(caller: Caller) -> str | None:
    """A key that cannot read may use only the jobs and observations that it sent itself."""
    return None if "read" in caller.scopes else caller.key_id


def visible_job(caller: Caller, id: str, store: jobs.Store) -> Job:
    job = job_of(caller, id, store)
    if confined_to(caller) not in (None, job.key_id):
        raise JobNotFound(f"There is no job {id!r}. GET /jobs lists them.")
    return job


@dataclass
class Start:
    caller: Caller
    idempotency_key: str | None
    store: jobs.Store
    settings: Settings
    quota: Quota

    async def job(self, request: Request) -> Job:
        sent = Submission()
        for name, text in request.query_params.multi_items():
            sent.add_text(name, text)
        job, stored = await run_in_threadpool(self._admit)

        def check_size(size: int) -> None:
            check_upload_size(self.settings, size)
            self.quota.check_storage(stored, size)

        body = Body(request, self.store.files.scratch, check_size)
        if not job and not body.is_form:  # A form's fields may complete the options.
            await run_in_threadpool(self._options, sent)
        async with scratch_folder(self.store.files.scratch) as folder:
            await sent.receive(body, folder)
            fingerprint = await run_in_threadpool(sent.fingerprint) if self.idempotency_key else None
            job = job or await self._create(sent, fingerprint)
        if job.fingerprint != fingerprint:
            raise InvalidRequest(
                "This Idempotency-Key has started a job with other photos or options. Use a new key for a new job."
            )
        return job

    def _admit(self) -> tuple[Job | None, int]:
        """Return the job that a retry asks for, and the bytes that count against the body. A retry stores none."""
        project_id = self.caller.project_id
        with self.store.sessions() as session:
            stored, queued = stored_bytes(session, project_id), queued_jobs(session, project_id)
            # Last, since the job that fills the quota may be this one's twin, a moment ahead.
            if earlier := jobs.find_repeated(session, project_id, self.caller.key_id, self.idempotency_key):
                return earlier, 0
        self.quota.check_queue(queued)
        return None, stored

    def _options(self, sent: Submission) -> Options:
        texts, allowed = sent.options, self.settings.allowed_encoders
        try:
            if parent_id := sent.texts.get("parent"):
                parent = visible_job(self.caller, parent_id, self.store)
                check_parent(parent, self.store)
                texts = round_options(parent, texts)
            options = parse_options(texts)
        except BadOptions as error:
            raise InvalidRequest(str(error)) from error
        if options.encoder not in allowed:
            raise InvalidRequest(
                f"The encoder {options.encoder!r} is not allowed here. Choose from {', '.join(allowed)}, "
                "or ask the operator to add it to NOVUM_ENCODERS."
            )
        return options

    async def _create(self, sent: Submission, fingerprint: str | None) -> Job:
        options = await run_in_threadpool(self._options, sent)
        uploads = {role: await self._upload(id) for role, id in sent.uploads.items()}
        archives = {role: part.path for role, part in sent.archives.items()}
        source: Source = Inbox(confined_to(self.caller)) if sent.inbox else uploads or archives
        names = [file.name for file in (uploads or sent.archives).values() if file.name]
        try:
            return await run_in_threadpool(
                jobs.create_job,
                self.store,
                self.caller.project_id,
                source,
                asdict(options),
                quota=self.quota,
                name=sent.texts.get("name") or ("Inbox" if sent.inbox else ", ".join(names) or None),
                parent_id=sent.texts.get("parent"),
                key_id=self.caller.key_id,
                idempotency_key=self.idempotency_key,
                fingerprint=fingerprint,
            )
        except jobs.Repeated as earlier:
            return earlier.row
        except SourceGone as error:
            raise CannotStart(str(error)) from error

    async def _upload(self, id: str) -> Upload:
        upload = await transfers.finished(self.caller, id, self.store, self.settings)

        def check() -> None:
            with self.store.files.open(upload.key) as file:
                check_archive(file, "The upload")

        await run_in_threadpool(check)
        return upload
