"""Opens what a stored collection is made of, for `open_collection`."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, cast

from sqlalchemy import select

from novum.intake.catalogue import Catalogue
from novum.intake.errors import UnreadableSource
from novum.intake.members import Member
from novum.intake.reading import Claim
from novum.store.jobs import Store
from novum.store.tables.inbox import CollectionObservation, Observation, photo_key
from novum.store.tables.jobs import Collection, CollectionUpload, Upload
lazy from novum.intake.collection import Role


def open_sources(
    store: Store, project_id: str, collection_id: str, stack: ExitStack
) -> dict[Role, Path | IO[bytes] | Catalogue]:
    """Nothing is listed yet. What has to stay open is left on `stack`."""
    archives = select(CollectionUpload.role, Upload).join(Upload).where(Upload.project_id == project_id)
    with store.sessions() as session:
        uri = session.scalar(select(Collection.folder).filter_by(project_id=project_id, id=collection_id))
        uploads = session.execute(archives.where(CollectionUpload.collection_id == collection_id)).all()
    if uri:
        if not (folder := Path.from_uri(uri)).is_dir():
            raise UnreadableSource(f"The folder {folder} is not there any more. Put it back, or plug in its drive.")
        return {"archive": folder}
    if uploads:
        return {cast(Role, role): stack.enter_context(store.files.open(upload.key)) for role, upload in uploads}
    inbox = _Observations(store, project_id, collection_id)
    return {"archive": Catalogue("inbox", inbox.claims, inbox.read)}


class _Observations:
    """A photo's path is `<observation>/<number>-<name>`, which is enough to find its file."""

    def __init__(self, store: Store, project_id: str, collection_id: str) -> None:
        self.store, self.project_id, self.collection_id = store, project_id, collection_id

    def claims(self) -> Iterator[Claim]:
        query = select(Observation).filter_by(project_id=self.project_id).order_by(Observation.id)
        query = query.join(CollectionObservation).filter_by(collection_id=self.collection_id)
        with self.store.sessions() as session:
            observations = session.scalars(query).all()
        for seen in observations:
            columns = {"external_id": seen.external_id, **seen.columns}
            for number, photo in enumerate(seen.photos, 1):
                path = f"{seen.id}/{number}-{photo['name']}"
                member = Member(path, photo["size"], partial(self.read, path), ("catalogue", path))
                yield Claim(member, seen.label or "", site=seen.site or "", event=seen.id, columns=columns)

    def read(self, path: str, count: int) -> bytes:
        observation_id, _, name = path.partition("/")
        return self.store.files.get(photo_key(self.project_id, observation_id, int(name.partition("-")[0])), 0, count)
