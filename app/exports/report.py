"""A job's findings as one HTML file with its pictures inside, made to be passed on."""

import heapq
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from datetime import date
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from novum.store.classes import Row

type Thumbnails = Callable[[Collection[str]], Mapping[str, bytes]]
"""Finds JPEGs by content key."""


class Best:
    """Keeps the rows with the highest scores. Ties go by content, or the first folder would fill every list."""

    KEPT = 48

    def __init__(self) -> None:
        self.heap: list[tuple[float, str, int, Row]] = []

    def offer(self, score: float | None, row: Row) -> None:
        if score is not None:
            push = heapq.heappush if len(self.heap) < self.KEPT else heapq.heappushpop
            push(self.heap, (score, row["digest"], row["position"], row))

    def rows(self, count: int) -> list[Row]:
        """Return the best of each burst before any second frame of one."""
        seen: Counter[tuple] = Counter()

        def repeats(row: Row) -> int:
            seen[burst := (row["site"], row["event"] or row["digest"])] += 1
            return seen[burst]

        return sorted((row for *_, row in sorted(self.heap, reverse=True)), key=repeats)[:count]


class Tally:
    """What the report needs of the assignments, gathered in one pass. Private photos are only counted."""

    def __init__(self, assignments: Iterable[Row], private: Container[str]) -> None:
        self.kinds: Counter[str] = Counter()
        self.known: Counter[str] = Counter()
        self.confusions: Counter[tuple[str, str]] = Counter()
        self.reasons: Counter[str] = Counter()
        self.typical: defaultdict[tuple[str, str], Best] = defaultdict(Best)
        self.corrections, self.unusual = Best(), Best()
        self.decided = self.withheld = 0
        for row in assignments:
            self._count(row)
            if row["kind"] != "skipped":
                self._offer(row, private)

    def _count(self, row: Row) -> None:
        self.kinds[row["kind"]] += 1
        self.decided += row["decided"]
        if row["kind"] == "known":
            self.known[row["label"]] += 1
        if row["kind"] == "skipped":
            self.reasons[row["reason"].partition(":")[0]] += 1  # The details may name a private photo.
        if row["corrected"]:
            self.confusions[filed_under(row), row["name"]] += 1

    def _offer(self, row: Row, private: Container[str]) -> None:
        if row["digest"] in private:
            self.withheld += 1
            return
        self.typical[row["kind"], row["label"]].offer(row["likeness"], row)
        self.unusual.offer(row["unusualness"], row)
        if row["corrected"]:
            self.corrections.offer(row["confidence"], row)


def filed_under(row: Row) -> str:
    return "the pile" if row["filed_as"] == "novel" else row["given_label"] or "no label"


def as_report(title: str, tally: Tally, clusters: Sequence[Row], method: str, thumbnails: Thumbnails) -> Iterator[str]:
    def pictures(best: Best, count: int) -> list[Row]:
        rows = best.rows(count)
        jpegs = thumbnails([row["content_key"] for row in rows])
        return [{**row, "jpeg": b64encode(jpeg).decode()} for row in rows if (jpeg := jpegs.get(row["content_key"]))]

    templates = Environment(loader=PackageLoader("novum.app"), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"number": "{:,}".format, "share": "{:.0%}".format, "filed_under": filed_under}
    return templates.get_template("report.html").generate(
        title=title,
        today=date.today(),
        version=version("novum"),
        method=method,
        tally=tally,
        clusters=clusters,
        pictures=pictures,
    )
