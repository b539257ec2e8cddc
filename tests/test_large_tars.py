import gzip
import io
import tarfile
from contextlib import ExitStack

import pytest

from novum.intake.collection import open_members
from novum.intake.errors import UnreadableSource
from novum.intake.limits import Limits
from novum.intake.tars import STRETCH

ENTRY = tarfile.TarInfo("novel/é.png")  # The accent takes an extended header, which is no file.
ENTRY.size = 3
FILE = ENTRY.tobuf() + b"abc".ljust(512, b"\0")
END = bytes(1024)


@pytest.mark.parametrize("pack", [bytes, lambda tar: gzip.compress(tar, 1)], ids=["plain", "gzip"])
def test_a_tar_of_many_small_files_is_counted_before_it_is_listed(pack):
    limits = Limits(files=STRETCH + 100)
    with ExitStack() as stack:
        members = open_members(io.BytesIO(pack(FILE * limits.files + END)), stack, None, limits)
        assert [member.read(limits) for member in members] == [b"abc"] * limits.files

        unlistable = tarfile.TarInfo("a" * 5000).tobuf()
        with pytest.raises(UnreadableSource, match="NOVUM_MAX_FILES"):
            open_members(io.BytesIO(pack(FILE * STRETCH + unlistable + FILE * 100 + END)), stack, None, limits)
