"""A job's known classes and clusters, and what the decisions have made of them."""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from novum.store.tables.results import Class
from novum.store.tables.review import Decision

CLOSING = ("merge", "fold", "dismiss")
ON_CLUSTERS = ("name", "split", *CLOSING)

type Row = dict[str, Any]


def origin(row: Mapping[str, Any]) -> str | None:
    """Return the id of the class where a reviewer put an image, or else the method."""
    return row["method_class"] if row["mark"] is None else row["mark"]


class Classes(dict[str, Class]):
    """By id, with those that are closed or empty."""

    @classmethod
    def load(cls, session: Session, job_id: str, *options: Any) -> Classes:
        return cls({row.id: row for row in session.scalars(select(Class).filter_by(job_id=job_id).options(*options))})

    def known(self) -> list[Class]:
        return sorted((row for row in self.values() if row.kind == "known"), key=lambda row: row.label)

    def clusters(self) -> list[Class]:
        """Return those that hold an image, largest first."""
        rows = (row for row in self.values() if row.kind == "novel" and row.size)
        return sorted(rows, key=lambda row: (-row.size, row.number))

    def in_use(self) -> list[Class]:
        return [*self.known(), *self.clusters()]

    def add_known(self, label: str, key: str, *, human: bool) -> Class:
        """The id comes from the name alone, so that unrelated jobs agree on it too."""
        return self._add(f"known/{key}", kind="known", label=label, name=label, key=key, human=human)

    def add_cluster(self, image: str) -> Class:
        """The id of one of its images sets it apart from the cluster of that number in another job."""
        number = 1 + sum(row.number is not None for row in self.values())
        return self._add(f"{number}/{image}", kind="novel", label=f"novel-{number}", number=number, human=False)

    def _add(self, seed: str, **columns: Any) -> Class:
        row = Class(id=sha256(seed.encode()).hexdigest()[:16], size=0, summary={}, **columns)
        self[row.id] = row
        return row

    def way(self, id: str | None) -> Iterator[Class]:
        """Follow the images of a class through every merge and fold."""
        while row := self.get(id or ""):
            yield row
            id = row.into

    def fate(self, id: str | None) -> Class | None:
        """Return the class that has this one's images now, or None if they are unassigned."""
        return next((row for row in self.way(id) if not row.closed_by), None)

    def replay(self, decisions: Iterable[Decision]) -> None:
        """Work out the clusters' names and fates afresh, from the decisions in force, oldest first."""
        for row in self.values():
            if row.kind == "novel":
                row.name = row.key = row.named_by = row.closed_by = row.closed_as = row.into = None
                row.human = row.vouched = False
        for decision in decisions:
            for source in (self[id] for id in decision.sources if self[id].kind == "novel"):
                source.vouched = True
                if naming := decision.naming:
                    source.name, source.key, source.human = naming["name"], naming["key"], naming["human"]
                    source.named_by = decision.id
                if decision.action in CLOSING:
                    source.closed_by, source.closed_as, source.into = decision.id, decision.action, decision.target
                if decision.action == "merge" and (target := self[str(decision.target)]).kind == "novel":
                    target.vouched = True
                    if source.name and not target.name:
                        target.name, target.key, target.human = source.name, source.key, source.human
                        target.named_by = decision.id

    def is_private(self, row: Mapping[str, Any]) -> bool:
        """An image is labelled human by its collector, or by a reviewer who put it in such a class or named one so."""
        # To dismiss a cluster of people is not to say that they are none.
        *_, now = None, *self.way(row["class_id"] or origin(row))
        return row["human"] or bool(now and now.human and (row["decided"] or now.kind == "novel" or now.discovered))

    def shown(self, rows: Iterable[Row]) -> list[Row]:
        """Put names to the class ids of stored rows. Their true labels are for the metrics alone."""
        own = {id: (row.kind, row.label) for id, row in self.items()}
        fates = {id: (fate.kind, fate.label) for id in self if (fate := self.fate(id))}
        names = {id: row.name for id, row in self.items()}
        human = {id for id in self if any(row.human for row in self.way(id))}

        def show(row: Row) -> Row:
            method = own.get(row["method_class"]) or ("skipped" if row["reason"] else "unassigned", None)
            second = fates.get(row["runner_up_class"])
            second = None if second == (row["kind"], row["label"]) else second
            return row | {
                "truth": None,
                "name": names.get(row["class_id"]) or row["label"],
                "human": self.is_private(row) if origin(row) in human else row["human"],
                "method_kind": method[0],
                "method_label": method[1],
                "runner_up_kind": second and second[0],
                "runner_up": second and second[1],
                "runner_up_confidence": second and row["runner_up_chance"],
            }

        return list(map(show, rows))
