"""Which photos show one moment. A wrong event throws evidence away, so every doubt keeps photos apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import datetime

from novum.intake.exif import Shot
from novum.intake.members import Member
from novum.intake.photo import Photo

TRAPS = re.compile(
    r"reconyx|hyperfire|bushnell|browning|cuddeback|moultrie|spypoint|stealth ?cam|scoutguard|boly|acorn|uovision",
    re.IGNORECASE,
)
# A hand-held camera may see the next specimen within seconds, while a trap sees the same animal again.
BURST_SECONDS, TRAP_SECONDS = 1, 30
MOST_IN_BURST, MOST_IN_EVENT = 12, 100
FIRST_YEAR = 2002


def add_sites(photos: Sequence[Photo], shots: Mapping[Member, Shot]) -> None:
    """Give photos with no site one for their trap or their place. Places are numbered, so that no position leaks."""
    places: dict[tuple[float, float], int] = {}
    for photo in photos:
        if not photo.site and (shot := shots.get(photo.member)):
            if shot.place:
                photo.site = f"place-{places.setdefault(shot.place, len(places) + 1)}"
            elif shot.serial and TRAPS.search(shot.camera):
                photo.site = f"camera-{shot.serial}"


def add_events(photos: Sequence[Photo], shots: Mapping[Member, Shot]) -> None:
    """Give photos with no event one for each burst of one camera in one folder."""
    cameras: dict[tuple, dict[Member, datetime]] = defaultdict(dict)
    for photo in photos:
        shot = shots.get(photo.member)
        if not photo.event and shot and shot.time and _was_set(shot.time):
            cameras[shot.camera, shot.serial, photo.site, photo.member.folder][photo.member] = shot.time
    bursts = (burst for camera, times in cameras.items() for burst in _bursts(times, bool(TRAPS.search(camera[0]))))
    events = {member: f"burst-{number}" for number, burst in enumerate(bursts, 1) for member in burst}
    for photo in photos:
        photo.event = photo.event or events.get(photo.member)


def evidence(photos: Sequence[Photo]) -> list[int]:
    """Number the photos so that those that are one piece of evidence share a number.

    Frames of an event that were labelled or filed differently stay apart, and so do the boxes of one frame.
    """
    frames = Counter(event for event, _ in {((photo.site, photo.event), photo.member) for photo in photos})
    places: Counter[Hashable] = Counter()
    numbers: dict[Hashable, int] = {}
    groups = []
    for row, photo in enumerate(photos):
        event, label = (photo.site, photo.event), (photo.filed_as, photo.classes)
        places[photo.member, label] += 1
        # A larger "event" is an outing or a survey, and not one animal's visit.
        is_moment = photo.event and frames[event] <= MOST_IN_EVENT and frames[event] < frames.total()
        key = (event, photo.member.folder, label, places[photo.member, label]) if is_moment else row
        groups.append(numbers.setdefault(key, len(numbers)))
    return groups


def _was_set(time: datetime) -> bool:
    """A clock that lost power starts again on the first of January."""
    return time.year >= FIRST_YEAR and (time.month, time.day) != (1, 1)


def _bursts(times: Mapping[Member, datetime], trap: bool) -> Iterator[list[Member]]:
    if len(set(times.values())) == 1:
        return  # A stopped clock, or one stamp on everything.
    gap, most = (TRAP_SECONDS, MOST_IN_EVENT) if trap else (BURST_SECONDS, MOST_IN_BURST)
    runs: list[list[Member]] = []
    for member in sorted(times, key=times.__getitem__):
        if runs and (times[member] - times[runs[-1][-1]]).total_seconds() <= gap:
            runs[-1].append(member)
        else:
            runs.append([member])
    yield from (run for run in runs if 1 < len(run) <= most)
