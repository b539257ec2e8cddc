"""What the API answers. `novum discover` writes the same shapes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from novum.intake.layout import FiledAs
from novum.store.tables import Status

type Kind = Literal["known", "novel", "unassigned", "skipped"]


class Schema(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Job(Schema):
    id: str
    status: Status
    stage: str | None
    progress: float = Field(description="Of the whole job, from 0 to 1.")
    seconds_left: float | None
    warnings: list[str]
    error: str | None = Field(description="Why the job failed, and what to change.")
    options: dict[str, Any]
    plan: dict[str, Any] | None = Field(description="Every setting, with those that were chosen for the machine.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobPage(Schema):
    jobs: list[Job]
    next: str | None = Field(description="Pass this as `after` for the next page.")


class Assignment(Schema):
    path: str = Field(description="Inside the archive.")
    given_label: str | None = Field(description="The class folder, `novel` for the pile, or none.")
    kind: Kind
    label: str | None = Field(description="The known class, or the cluster's id.")
    confidence: float | None
    runner_up_kind: Literal["known", "novel"] | None
    runner_up: str | None
    runner_up_confidence: float | None
    reason: str | None = Field(description="Why the file was skipped.")
    filed_as: FiledAs | None
    image_id: str


class AssignmentPage(Schema):
    assignments: list[Assignment]
    total: int = Field(description="Of all pages.")
    next: int | None = Field(description="Pass this as `after` for the next page.")


class Example(Schema):
    image_id: str
    path: str
    confidence: float


class Neighbour(Schema):
    label: str
    likeness: float = Field(description="The cosine between the two prototypes.")


class Folder(Schema):
    filed_as: FiledAs
    given_label: str | None
    images: int


class Cluster(Schema):
    id: str
    size: int
    cohesion: float = Field(description="The mean cosine between its images and its prototype.")
    typical: list[Example]
    doubtful: list[Example]
    nearest_known: list[Neighbour]
    folders: list[Folder] = Field(description="Where its images were filed.")


class Clusters(Schema):
    clusters: list[Cluster]


class Prototype(Schema):
    kind: Literal["known", "novel"]
    label: str
    vector: list[float]


class Prototypes(Schema):
    prototypes: list[Prototype]
