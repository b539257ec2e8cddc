"""Adds, lists and withdraws observations."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Select, func, select, update

from novum.store.database import erase_log
from novum.store.jobs import Repeated, Store, recording
from novum.store.quotas import Quota, lock_project
from novum.store.sources import release_observations
from novum.store.tables.inbox import Observation


def add_observation(store: Store, observation: Observation, photos: Sequence[Path], quota: Quota) -> None:
    """Take over the photos. Raises `Repeated` where the same key has sent this external id before."""
    same = _held(observation.project_id).filter_by(key_id=observation.key_id, external_id=observation.external_id)
    files = dict(zip(observation.keys, photos, strict=True))
    with recording(store, observation.project_id, files, observation.size, quota) as session:
        if earlier := session.scalar(same):
            raise Repeated(session, earlier)
        session.add(observation)


def find_observation(store: Store, project_id: str, observation_id: str) -> Observation | None:
    with store.sessions() as session:
        return session.scalar(_held(project_id).filter_by(id=observation_id))


def list_observations(
    store: Store, project_id: str, *, external_id: str | None, after: str | None, limit: int
) -> tuple[int, Sequence[Observation]]:
    """Return how many there are, and a page of them, newest first."""
    query = _held(project_id).filter_by(external_id=external_id) if external_id else _held(project_id)
    page = query.where(Observation.id < after) if after else query
    with store.sessions() as session:
        total = session.scalar(query.with_only_columns(func.count(Observation.id))) or 0
        return total, session.scalars(page.order_by(Observation.id.desc()).limit(limit)).all()


def withdraw_observation(store: Store, observation: Observation) -> None:
    """Take it out of the inbox. Its photos go now, or else with the last job that shows them."""
    with store.sessions.begin() as session:
        lock_project(session, observation.project_id)
        session.execute(update(Observation).filter_by(id=observation.id).values(withdrawn=True))
        keys = release_observations(session, observation.project_id)
    with store.sessions() as session:
        erase_log(session)
    store.files.delete(*keys)


def _held(project_id: str) -> Select[Observation]:
    return select(Observation).filter_by(project_id=project_id, withdrawn=False)
