"""What a job with a parent may choose for itself."""

from collections.abc import Mapping
from dataclasses import fields
from http import HTTPStatus

from novum.app.options import parse_options
from novum.app.problems import InvalidRequest, Problem
from novum.intake.choices import Choices
from novum.store import rounds
from novum.store.jobs import Store
from novum.store.tables.jobs import Job

OWN_OPTIONS = (*rounds.OWN_PLAN, *(choice.name for choice in fields(Choices)))


class UnfitParent(Problem):
    """The parent has not succeeded, or stored no features."""

    status = HTTPStatus.CONFLICT


def check_parent(parent: Job, store: Store) -> None:
    with store.sessions() as session:
        try:
            rounds.check_parent(session, parent)
        except rounds.CannotInherit as error:
            raise UnfitParent(str(error)) from error


def round_options(parent: Job, texts: Mapping[str, str]) -> dict[str, str]:
    """Add the parent's method and its settings to a round's options. Raises `BadOptions` too."""
    inherited = {name: value for name, value in parent.options.items() if name not in OWN_OPTIONS}
    given = {name: text for name, text in texts.items() if text.strip()}
    merged = {name: str(value) for name, value in inherited.items() if value is not None} | given
    options = parse_options(merged)
    for name, value in inherited.items():
        if getattr(options, name) != value:
            raise InvalidRequest(
                f"{name} is {given[name]!r}, but a round builds on its parent's features and keeps its "
                f"{name}{'' if value is None else f', {value}'}. Leave it out, or start a job with no parent."
            )
    return merged
