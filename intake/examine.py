"""Looks at each file's header, to skip what is no image and to learn sites and events, without decoding pixels."""

from contextlib import suppress

from novum.intake.choices import NONE
from novum.intake.collection import Collection
from novum.intake.errors import UnreadableFile
from novum.intake.events import add_events, add_sites
from novum.intake.exif import Shot, read_shot
from novum.intake.formats import other_kind
from novum.intake.images import HEAD_BYTES, decode, opened
from novum.intake.limits import Limits
from novum.intake.members import Member

SMALL_SOURCE_BYTES = 2**28  # Up to here, reading every file to its end takes a second or two.
ENDS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82", "GIF": b";"}


def examine(collection: Collection) -> None:
    photos, choices = collection.photos, collection.choices
    members = dict.fromkeys(photo.member for photo in photos)
    first = None if sum(member.size for member in members) <= SMALL_SOURCE_BYTES else HEAD_BYTES
    shots, reasons = {}, {}
    for member in members:
        try:
            if shot := _look(member, first, collection.limits):
                shots[member] = shot
        except UnreadableFile as error:
            reasons[member] = str(error)
    for photo in photos:
        photo.skipped = reasons.get(photo.member, photo.skipped)
    add_sites(photos, shots)
    add_events(photos, shots)
    for photo in photos:
        photo.site = None if choices.site_column == NONE else photo.site
        photo.event = None if choices.event_column == NONE else photo.event


def _look(member: Member, first: int | None, limits: Limits) -> Shot | None:
    content = member.read(limits, first)
    if reason := other_kind(content, member.name):
        raise UnreadableFile(reason)
    if len(content) < member.size:
        with suppress(UnreadableFile), opened(content, limits) as image:
            if image.format in ENDS:
                return read_shot(image)
        content = member.read(limits)  # Other formats may keep their header anywhere.
    with opened(content, limits) as image:
        shot, end = read_shot(image), ENDS.get(image.format or "", b"")
    if not content.endswith(end):
        decode(content, 1, limits)  # It is cut off, or has a video or padding after its end.
    return shot
