"""What the API answers. `novum discover` writes the same shapes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from novum.intake.photo import FiledAs
from novum.store.tables.base import Status

type Kind = Literal["known", "novel", "unassigned", "skipped"]


class Schema(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Job(Schema):
    id: str
    name: str | None = Field(None, description="The archive, the folder, or what the request called it.")
    parent_id: str | None = Field(description="The round before, for as long as it exists.")
    status: Status
    stage: str | None
    progress: float = Field(description="Of the whole job, from 0 to 1.")
    seconds_left: float | None
    waiting_for: str | None = Field(description="What holds the job up, such as a model's first download.")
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


class Box(Schema):
    """In shares of the upright frame, from its top left corner."""

    x: float
    y: float
    width: float
    height: float


class Assignment(Schema):
    path: str = Field(description="Inside the archive.")
    given_label: str | None = Field(description="The class, classes joined by `+`, `novel` for the pile, or none.")
    kind: Kind
    label: str | None = Field(description="The known class, or the cluster's id, as the decisions leave it.")
    confidence: float | None = Field(description="The chance that the verdict is right, and 1 once it is decided.")
    name: str | None = Field(description="What to show for the label: a cluster's name, if it has one.")
    decided: bool = Field(description="A reviewer set or confirmed the verdict.")
    method_kind: Kind
    method_label: str | None = Field(description="The method's own answer, which no decision changes.")
    runner_up_kind: Literal["known", "novel"] | None
    runner_up: str | None
    runner_up_confidence: float | None
    corrected: bool = Field(description="The verdict says that the given label is wrong.")
    likeness: float | None = Field(description="The cosine between the image and its label's prototype.")
    unusualness: float | None = Field(description="From 0 to 1: how unlike every class and cluster the image is.")
    leaf: int | None = Field(description="Its place in the tree of the clusters.")
    reason: str | None = Field(description="Why the file was skipped.")
    filed_as: FiledAs | None
    id: str = Field(description="Of this row, in every run and round.")
    image_id: str = Field(description="The same for all the boxes of a file.")
    site: str | None
    event: str | None
    human: bool = Field(description="The file is labelled human, and is not for sharing.")
    box: Box | None
    columns: dict[str, str] = Field(description="The other cells of its row in the user's table.")


class Page(Schema):
    total: int = Field(description="Of all pages.")
    next: int | None = Field(description="Pass this as `after` for the next page.")


class AssignmentPage(Page):
    assignments: list[Assignment]


class CorrectionPage(Page):
    corrections: list[Assignment]


class UnusualPage(Page):
    unusual: list[Assignment]


class Copy(Schema):
    id: str
    image_id: str
    path: str
    given_label: str


class Duplicates(Schema):
    duplicates: list[list[Copy]]


class Example(Schema):
    id: str
    image_id: str
    path: str
    box: Box | None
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
    class_id: str = Field(description="Stays the same when the cluster becomes a known class.")
    name: str | None = Field(description="What a reviewer called it.")
    size: int
    sites: int | None = Field(description="How many sites it spans, where any is known.")
    events: int = Field(description="How many events it spans. A photo with no event is one of its own.")
    cohesion: float = Field(description="The mean cosine between its images and its prototype.")
    typical: list[Example]
    doubtful: list[Example]
    nearest_known: list[Neighbour]
    folders: list[Folder] = Field(description="Where its images were filed.")


class Listing(Schema):
    count: int
    examples: list[dict[str, Any]] = Field(description="The first hundred.")


class Table(Schema):
    name: str
    rows: int
    image_columns: list[str]
    label_column: str | None
    site_column: str | None
    event_column: str | None


class Report(Schema):
    layout: str
    problem: str | None = Field(description="Why no job can run on the source, and what to change.")
    tables: list[Table]
    other_columns: list[str]
    images: int
    boxes: int
    classes: dict[str, int]
    label_sets: dict[str, int]
    read_as: dict[str, list[str]] = Field(description="Labels that were respelled, split, or read as a genus.")
    pile: int
    unlabelled: int
    human: int
    sites: int
    events: int
    links: int = Field(description="Images that are only web addresses.")
    system_files: int
    skipped: Listing
    rows_without_image: Listing
    images_without_row: Listing
    conflicts: Listing
    warnings: list[str]


class Clusters(Schema):
    clusters: list[Cluster]


class KnownClass(Schema):
    id: str = Field(description="The same in every run and round.")
    label: str
    size: int
    discovered: bool = Field(description="It was a named cluster in an earlier round.")
    typical: list[Example]


class KnownClasses(Schema):
    classes: list[KnownClass]


class Point(Schema):
    id: str
    kind: Kind
    label: str | None
    x: float
    y: float


class Map(Schema):
    points: list[Point]


class Prototype(Schema):
    kind: Literal["known", "novel"]
    label: str
    vector: list[float]


class Prototypes(Schema):
    prototypes: list[Prototype]


class Leaf(Schema):
    cluster: str | None = Field(description="That of most of its images, unless decisions took them all away.")
    size: int


class Tree(Schema):
    leaves: list[Leaf]
    merges: list[tuple[int, int]] = Field(description="Step i joins two nodes into node len(leaves) + i.")


class Group(Schema):
    size: int
    clusters: list[str] = Field(description="The clusters that it is made of, or is part of.")
    leaves: list[int] = Field(description="Pass these as `leaf` to list its assignments.")


class Groups(Schema):
    groups: list[Group]
