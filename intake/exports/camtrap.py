"""Camtrap DP: `media.csv` joined to `observations.csv` and `deployments.csv`."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from novum.intake.boxes import Box
from novum.intake.columns import under_header
from novum.intake.labels import MISSING
from novum.intake.locator import LINK, Locator
from novum.intake.reading import Claim, Reading
from novum.intake.sheets import Sheet

NEEDED = {"media": {"mediaid", "filepath"}, "observations": {"observationtype"}, "deployments": {"deploymentid"}}
UNNAMED = {"animal": "unknown", "unclassified": ""}
BOX = ("bboxx", "bboxy", "bboxwidth", "bboxheight")
CARRIED = ("mediaID", "deploymentID", "timestamp", "count", "lifeStage", "sex", "behavior", "classificationMethod")

type Record = Mapping[str, str]


def read_camtrap(reading: Reading, sheets: Sequence[Sheet], locator: Locator) -> None:
    """Read the sheets of one folder, if they are a package."""
    tables = {sheet.member.name.partition(".")[0]: under_header(sheet, 0) for sheet in sheets if sheet.rows}
    tables = {name: table for name, table in tables.items() if name in NEEDED and NEEDED[name] <= set(table.keys)}
    if not {"media", "observations"} <= tables.keys():
        return
    reading.layout = "Camtrap DP"
    roles: dict[str, dict] = {
        "media": {"image_columns": ["filePath"]},
        "observations": {"label_column": "scientificName", "event_column": "eventID"},
        "deployments": {"site_column": "locationName"},
    }
    records: dict[str, list[Record]] = defaultdict(list)
    for name, table in tables.items():
        reading.note(table.sheet.member, len(table.rows), **roles[name])
        records[name] = [
            defaultdict(str, {key: cell for key, cell in record.items() if cell.casefold() not in MISSING})
            for record in table.records()
        ]
    sites = {row["deploymentid"]: row["locationname"] or row["locationid"] for row in records["deployments"]}

    # Linked media may have been downloaded under their file names.
    paths = [
        row["filename"] if LINK.match(row["filepath"]) and locator.knows(row["filename"]) else row["filepath"]
        for row in records["media"]
    ]
    hints = [[row["deploymentid"]] for row in records["media"]]
    local = [
        (records["media"][n], file) for n, file in reading.join(tables["media"].sheet.member, paths, locator, hints)
    ]
    own = defaultdict(list)
    for observation in records["observations"]:
        own[observation["mediaid"]].append(observation)
    of_event = _during_events([medium for medium, _ in local], own.pop("", []))
    for medium, file in local:
        site, around = sites.get(medium["deploymentid"]) or medium["deploymentid"], of_event[medium["mediaid"]]
        classified = [row for row in own[medium["mediaid"]] if row["observationtype"] != "unclassified"]
        for seen in classified or around or [defaultdict(str)]:
            label = seen["scientificname"] or UNNAMED.get(seen["observationtype"], seen["observationtype"])
            box = Box.within([seen[key] for key in BOX]) if seen["mediaid"] and all(seen[key] for key in BOX) else None
            event = seen["eventid"] or (around[0]["eventid"] if around else "")
            carried = {name: cell for name in CARRIED if (cell := medium[name.lower()] or seen[name.lower()])}
            reading.claims.append(Claim(file, label, box, site, event, carried))


def _during_events(media: Sequence[Record], observations: Sequence[Record]) -> dict[str, list[Record]]:
    """An observation of an event names no media: it holds for those of its deployment and its time."""
    timelines = defaultdict(list)
    for time, medium, deployment in sorted(
        (_time(row["timestamp"]), row["mediaid"], row["deploymentid"]) for row in media if row["timestamp"]
    ):
        timelines[deployment].append((time, medium))
    found = defaultdict(list)
    for row in observations:
        if (timeline := timelines.get(row["deploymentid"])) and row["eventstart"] and row["eventend"]:
            start = bisect_left(timeline, _time(row["eventstart"]), key=lambda entry: entry[0])
            stop = bisect_right(timeline, _time(row["eventend"]), key=lambda entry: entry[0])
            for _, medium in timeline[start:stop]:
                found[medium].append(row)
    return found


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)
