"""Where the service and the command line keep features and thumbnails."""

from collections.abc import Collection
from typing import override

from sqlalchemy.orm import Session, sessionmaker

from novum.store.database import changing_schema, connect
from novum.store.features import add_digests, add_features, find_digests, find_features, insert_new, use_features
from novum.store.jobs import Store
from novum.store.leases import Lease, fenced
from novum.store.tables.base import DEFAULT_PROJECT, Base, Project
from novum.store.thumbnails import add_thumbnails, find_thumbnails
from novum.worker.encoding import Batch, FeatureStore
from novum.worker.settings import Settings

LOCAL_TABLES = ("projects", "features", "thumbnails", "stamps")


class StoredFeatures(FeatureStore):
    def __init__(self, sessions: sessionmaker[Session], project_id: str) -> None:
        self.sessions, self.project_id = sessions, project_id

    @override
    def digests(self, stamps: Collection[str]) -> dict[str, str]:
        with self.sessions() as session:
            return find_digests(session, self.project_id, stamps)

    @override
    def find(self, encoder: str, digests: Collection[str]) -> dict[str, bytes]:
        with self.sessions() as session:
            return find_features(session, self.project_id, encoder, digests)

    def thumbnails(self, digests: Collection[str]) -> dict[str, bytes]:
        with self.sessions() as session:
            return find_thumbnails(session, self.project_id, digests)

    def _add(self, session: Session, encoder: str, batch: Batch) -> None:
        add_features(session, self.project_id, encoder, batch.features)
        add_thumbnails(session, self.project_id, batch.thumbnails)
        add_digests(session, self.project_id, batch.digests)


class JobFeatures(StoredFeatures):
    """The project's features, which go when the last job that uses them is deleted."""

    def __init__(self, store: Store, lease: Lease) -> None:
        super().__init__(store.sessions, lease.project_id)
        self.store, self.lease = store, lease

    @override
    def find(self, encoder: str, digests: Collection[str]) -> dict[str, bytes]:
        """Claim them first, or deleting the job that stored them could take them from under this one."""
        with fenced(self.store, self.lease) as session:
            use_features(session, self.project_id, self.lease.job_id, digests)
        return super().find(encoder, digests)

    @override
    def keep(self, encoder: str, batch: Batch) -> None:
        with fenced(self.store, self.lease) as session:
            self._add(session, encoder, batch)
            use_features(session, self.project_id, self.lease.job_id, batch.thumbnails)


class LocalFeatures(StoredFeatures):
    """A cache apart from the service's database, which no job owns and the user may delete.

    It is never migrated, which would slow each start. When its tables change, so must its name.
    """

    def __init__(self, settings: Settings) -> None:
        engine = connect(f"sqlite:///{settings.folder('discover') / 'features-1.db'}")
        with changing_schema(engine) as connection, Session(connection) as session:
            Base.metadata.create_all(connection, [Base.metadata.tables[name] for name in LOCAL_TABLES])
            insert_new(session, Project, [{"id": DEFAULT_PROJECT}])
        super().__init__(sessionmaker(engine), DEFAULT_PROJECT)

    @override
    def keep(self, encoder: str, batch: Batch) -> None:
        with self.sessions.begin() as session:
            self._add(session, encoder, batch)
