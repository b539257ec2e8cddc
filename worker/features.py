"""Where the service and the command line keep features and thumbnails."""

from collections.abc import Collection, Mapping
from typing import override

from sqlalchemy.orm import Session, sessionmaker

from novum.store import leases
from novum.store.database import connect, migrate
from novum.store.features import add_features, find_features, use_features
from novum.store.jobs import Store
from novum.store.tables.base import DEFAULT_PROJECT
from novum.store.thumbnails import add_thumbnails
from novum.worker.encoding import FeatureStore
from novum.worker.settings import Settings


class StoredFeatures(FeatureStore):
    def __init__(self, sessions: sessionmaker[Session], project_id: str) -> None:
        self.sessions, self.project_id = sessions, project_id

    @override
    def find(self, encoder: str, digests: Collection[str]) -> dict[str, bytes]:
        with self.sessions() as session:
            return find_features(session, self.project_id, encoder, digests)


class JobFeatures(StoredFeatures):
    """The project's features, which go when the last job that uses them is deleted."""

    def __init__(self, store: Store, lease: leases.Lease) -> None:
        super().__init__(store.sessions, lease.project_id)
        self.store, self.lease = store, lease

    @override
    def keep(
        self, encoder: str, new: Mapping[str, bytes], thumbnails: Mapping[str, bytes], reused: Collection[str]
    ) -> None:
        with leases.fenced(self.store, self.lease) as session:
            add_features(session, self.project_id, encoder, new)
            add_thumbnails(session, self.project_id, thumbnails)
            use_features(session, self.project_id, self.lease.job_id, [*thumbnails, *reused])


class LocalFeatures(StoredFeatures):
    """A database apart from the service's, which no job owns and the user may delete."""

    def __init__(self, settings: Settings) -> None:
        engine = connect(f"sqlite:///{settings.folder('discover') / 'features.db'}")
        migrate(engine)
        super().__init__(sessionmaker(engine), DEFAULT_PROJECT)

    @override
    def keep(
        self, encoder: str, new: Mapping[str, bytes], thumbnails: Mapping[str, bytes], reused: Collection[str]
    ) -> None:
        with self.sessions.begin() as session:
            add_features(session, self.project_id, encoder, new)
            add_thumbnails(session, self.project_id, thumbnails)
