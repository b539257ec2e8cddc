"""Decisions as reviewers send them and read them back."""

import re
from abc import abstractmethod
from datetime import datetime
from typing import Annotated, Literal, Self
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, Field, model_validator

from novum.app.dependencies import NO_NUL
from novum.app.schemas import Assignment, Page, Schema
from novum.intake.labels import is_human, label_key
from novum.store import actions, refinements
from novum.store.review import Review
from novum.store.tables import review as tables

MOST_IMAGES = 100_000
MOST_CLUSTERS = 1000
RESERVED = re.compile(r"novel(-\d+)?|unassigned")


def _tidy(name: str) -> str:
    if not label_key(name):
        raise ValueError("a name needs something to see")
    return " ".join(normalize("NFC", name).split())


def _not_reserved(name: str) -> str:
    if RESERVED.fullmatch(label_key(name)):
        raise ValueError(f"{name!r} would be taken for the pile, a cluster's id or no class. Choose another name")
    return name


Label = Annotated[str, Field(pattern=NO_NUL, max_length=10_000)]
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f-\x9f]*$", max_length=200), AfterValidator(_tidy)]
Images = Annotated[list[Label], Field(min_length=1, max_length=MOST_IMAGES, description="The assignments' ids.")]
Leaves = Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=1, max_length=10_000)]


class Signed(BaseModel, extra="forbid"):
    reviewer: Name | None = Field(None, description="Who decides, where several share a key.")


class Deciding(Signed):
    action: str

    @abstractmethod
    def draft(self, review: Review) -> actions.Draft: ...

    def record(self, review: Review, key_name: str) -> tables.Decision:
        decision, marks = self.draft(review)
        decision.action, decision.by, decision.key_name = self.action, self.reviewer or key_name, key_name
        review.record(decision, marks)
        return decision

    def _needs_either(self, first: str, second: str) -> Self:
        if (getattr(self, first) is None) == (getattr(self, second) is None):
            raise ValueError(f"give either {first} or {second}")
        return self


class NameCluster(Deciding):
    action: Literal["name"]
    cluster: Label
    name: Annotated[Name, AfterValidator(_not_reserved)]

    def draft(self, review: Review) -> actions.Draft:
        naming = {"name": self.name, "key": label_key(self.name), "human": is_human(self.name)}
        return actions.name(review, self.cluster, naming)


class MergeClusters(Deciding):
    action: Literal["merge"]
    clusters: list[Label] = Field(min_length=1, max_length=MOST_CLUSTERS)
    into: Label = Field(description="The cluster that keeps its id. It takes another's name if it has none.")

    def draft(self, review: Review) -> actions.Draft:
        return actions.merge(review, self.clusters, self.into)


class SplitCluster(Deciding):
    action: Literal["split"]
    cluster: Label
    images: Images | None = None
    leaves: Leaves | None = Field(None, description="Of the tree, in place of images.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        return self._needs_either("images", "leaves")

    def draft(self, review: Review) -> actions.Draft:
        return actions.split(review, self.cluster, self.images, self.leaves)


class DismissCluster(Deciding):
    action: Literal["dismiss"]
    cluster: Label

    def draft(self, review: Review) -> actions.Draft:
        return actions.dismiss(review, self.cluster)


class FoldCluster(Deciding):
    action: Literal["fold"]
    cluster: Label
    into: Label = Field(description="A known class.")

    def draft(self, review: Review) -> actions.Draft:
        return actions.fold(review, self.cluster, self.into)


class MoveImages(Deciding):
    action: Literal["move"]
    images: Images
    kind: Literal["known", "novel", "unassigned"]
    label: Label | None = Field(None, description="A known class or a cluster's id. `novel` with none makes a cluster.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind == ("known" if self.label is None else "unassigned"):
            raise ValueError(f"the kind {self.kind} takes {'a' if self.label is None else 'no'} label")
        return self

    def draft(self, review: Review) -> actions.Draft:
        return actions.move(review, self.images, self.kind, self.label)


class ConfirmImages(Deciding):
    action: Literal["confirm"]
    images: Images

    def draft(self, review: Review) -> actions.Draft:
        return actions.confirm(review, self.images)


class JudgeCorrections(Deciding):
    action: Literal["accept", "reject"]
    images: Images | None = None
    min_confidence: float | None = Field(None, ge=0, le=1, description="All undecided corrections from here up.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        return self._needs_either("images", "min_confidence")

    def draft(self, review: Review) -> actions.Draft:
        judge = actions.accept if self.action == "accept" else actions.reject
        return judge(review, self.images, self.min_confidence)


Action = Annotated[
    NameCluster
    | MergeClusters
    | SplitCluster
    | DismissCluster
    | FoldCluster
    | MoveImages
    | ConfirmImages
    | JudgeCorrections,
    Field(discriminator="action"),
]


class Decision(Schema):
    id: int
    action: str
    summary: str
    cluster: str | None = Field(description="The cluster that it named, made or put images in.")
    images: int = Field(description="How many it decided one by one. `assignments?decision=` lists them.")
    by: str = Field(description="The reviewer, or else the key's name.")
    key_name: str
    at: datetime
    undone_by: str | None
    undone_at: datetime | None


class DecisionPage(Page):
    decisions: list[Decision]


class Questions(Schema):
    questions: list[Assignment]


class Refinement(Schema):
    status: refinements.Status
    error: str | None = Field(description="Why it failed. The result is as it was before.")
    possible: bool = Field(description="The job stored features, which a refinement and a round need.")
