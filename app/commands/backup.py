"""`novum backup`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from novum.store.backup import BackupError, back_up
from novum.worker.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="The zip to write, or - for the standard output.")


def run(given: Namespace, settings: Settings) -> None:
    write, file = partial(back_up, settings.store(), settings.engine()), given.file
    if str(file) == "-":
        counts = write(sys.stdout.buffer)
    elif not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise BackupError(f"{file} cannot be written. Name a file in a folder that exists, or - for a pipe.")
    else:
        # Readable by its owner alone, and it replaces an earlier backup only once it is whole.
        with NamedTemporaryFile(dir=file.parent, prefix=f"{file.name}.", suffix=".part", delete_on_close=False) as out:
            counts = write(out)
            out.flush()
            os.fsync(out.fileno())
            Path(out.name).replace(file)
    print("Saved {rows:,} rows and {files:,} files.".format(**counts), file=sys.stderr)
