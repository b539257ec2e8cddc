"""A job as decided at one moment, with all that it takes to identify an image."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import safetensors.numpy
from sqlalchemy import select

from novum.ml.identify.gallery import Gallery, nearest
from novum.ml.identify.territory import Territory, sample
from novum.ml.methods import load_method
from novum.ml.vectors import unit
from novum.store.classes import Row
from novum.store.features import find_features
from novum.store.results import Result
from novum.store.tables.results import Assignment

RUNNERS_UP, SIMILAR, DIGITS = 3, 5, 4
NO_CLASS = {"kind": "unassigned", "label": None, "name": None, "class_id": None}


@dataclass(frozen=True, kw_only=True)
class About:
    """
    Attributes:
        classes: For each of the gallery's labels, the fields of `NO_CLASS`.
        ids: For each of the gallery's images, its assignment.
        frozen: The territory lies in the encoder's features. A method that trains its own network stores none.
    """

    method: str
    plan: Row
    revision: str
    classes: list[Row]
    ids: list[str]
    frozen: bool


class Snapshot:
    def __init__(self, about: About, predictor: dict[str, np.ndarray], gallery: Gallery) -> None:
        self.about, self.predictor, self.gallery = about, predictor, gallery
        method = load_method(about.method)
        self.encoder, self.embed = method.encoder(about.plan), method.embedder(predictor, about.plan)

    @classmethod
    def take(cls, result: Result) -> Self:
        # Its parts are read one after another, and a decision or a refinement may come between them.
        revision = None
        while revision != (revision := result.revision):
            run, classes, embedding, rows = result.run(), result.classes(), result.embedding(), _judged(result)
        column = {row.id: index for index, row in enumerate(classes)}
        labels = np.array([column.get(row.class_id, -1) for row in rows])
        decided = np.array([row.decided or row.class_id != row.method_class for row in rows])
        chosen = sample(labels, _events(rows))
        keys = [rows[index].content_key for index in chosen]
        x = _features(result, run.encoder, keys) if run.encoder and keys else embedding.vectors[chosen]
        about = About(
            method=result.job.options["method"],
            plan=result.job.plan or {},
            revision=revision,
            classes=[
                {"kind": row.kind, "label": row.label, "name": row.name or row.label, "class_id": row.id}
                for row in classes
            ],
            ids=[row.id for row in rows],
            frozen=bool(run.encoder),
        )
        gallery = Gallery.fit(embedding.vectors, labels, decided, Territory.fit(x, labels[chosen], len(classes)))
        return cls(about, safetensors.numpy.load(result.files.get(run.predictor_key)), gallery)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        parts: dict[str, dict[str, np.ndarray]] = {"about": {}, "predictor": {}, "gallery": {}}
        for key, array in safetensors.numpy.load(content).items():
            part, name = key.split("/", 1)
            parts[part][name] = array
        about = About(**json.loads(parts["about"]["json"].tobytes()))
        return cls(about, parts["predictor"], Gallery.from_arrays(parts["gallery"]))

    def to_bytes(self) -> bytes:
        about = {"json": np.frombuffer(json.dumps(vars(self.about)).encode(), np.uint8)}
        parts = {"about": about, "predictor": self.predictor, "gallery": self.gallery.to_arrays()}
        return safetensors.numpy.save(
            {f"{part}/{name}": a.copy(order="C") for part, arrays in parts.items() for name, a in arrays.items()}
        )

    @property
    def nbytes(self) -> int:
        arrays = self.gallery.embedding, self.gallery.territory.directions, *self.predictor.values()
        return sum(array.nbytes for array in arrays)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self.about.ids)}

    def identify(self, pixels: np.ndarray, among: list[str] | None) -> list[Row]:
        """Judge (b, size, size, 3) bytes. The similar images come from `among`, or else from all."""
        x = self.encoder(pixels)
        embedding = self.embed(x)
        distances = self.gallery.distances(embedding)
        chances = self.gallery.chances(x if self.about.frozen else embedding, embedding, distances)
        if among is None:
            similar = nearest(distances, SIMILAR)
        else:
            rows = np.array([self._row_of[id] for id in among if id in self._row_of], int)
            similar = rows[nearest(distances[:, rows], SIMILAR)]
        return [self._verdict(*each) for each in zip(chances, embedding, similar, strict=True)]

    def _verdict(self, chances: np.ndarray, embedding: np.ndarray, similar: np.ndarray) -> Row:
        classes = [*self.about.classes, NO_CLASS]
        best, *others = np.argsort(-chances, kind="stable")[: RUNNERS_UP + 2]
        runners_up = [label for label in others if classes[label] is not NO_CLASS and chances[label]][:RUNNERS_UP]
        first, *rest = (classes[c] | {"confidence": round(float(chances[c]), DIGITS)} for c in (best, *runners_up))
        likenesses = unit(self.gallery.embedding[similar]) @ unit(embedding)
        return first | {
            "runners_up": rest,
            "similar": [
                classes[self.gallery.labels[row]] | {"id": self.about.ids[row], "likeness": round(likeness, DIGITS)}
                for row, likeness in zip(similar, likenesses.tolist(), strict=True)
            ],
        }


def _judged(result: Result) -> list[Any]:
    """Return a few columns for each row of the embedding. Whole assignments would take several times as long."""
    names = "id", "class_id", "method_class", "decided", "content_key", "collection_id", "site", "event"
    query = select(*(getattr(Assignment, name) for name in names)).filter_by(job_id=result.job.id, reason=None)
    with result.sessions() as session:
        return list(session.execute(query.order_by(Assignment.position)))


def _events(rows: list[Any]) -> np.ndarray:
    """Number the events. An image with none is its own, and shares that with its copies."""
    numbers: dict[Any, int] = {}
    events = ((row.collection_id, row.site, row.event) if row.event else row.content_key for row in rows)
    return np.array([numbers.setdefault(event, len(numbers)) for event in events])


def _features(result: Result, encoder: str, keys: list[str]) -> np.ndarray:
    with result.sessions() as session:
        stored = find_features(session, result.job.project_id, encoder, keys)
    return np.stack([np.frombuffer(stored[key], np.float16) for key in keys])
