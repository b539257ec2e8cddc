"""A program that reads one upload for the API, so that a large or hostile archive costs the API no time or memory.

It takes the pickled arguments of `describe` on standard input, and prints the report or the refusal as JSON.
"""

import json
import pickle
import sys
from typing import Any

from novum.intake.collection import open_collection
from novum.intake.errors import UnreadableSource
from novum.intake.report import inspect
from novum.ml.options import Options
from novum.store.classes import Classes
from novum.worker.settings import Settings, choices
lazy from novum.worker.rounds import read_as_round


def describe(settings: Settings, key: str, parent_id: str | None, options: Options) -> dict[str, Any]:
    store = settings.store()
    try:
        with (
            store.files.open(key) as archive,
            open_collection({"archive": archive}, store.files.scratch, settings.limits, choices(options)) as collection,
        ):
            if parent_id:
                with store.sessions() as session:
                    read_as_round(collection, Classes.load(session, parent_id))
            return {"report": inspect(collection)}
    except UnreadableSource as error:
        return {"refusal": str(error)}


if __name__ == "__main__":
    json.dump(describe(*pickle.load(sys.stdin.buffer)), sys.stdout)
