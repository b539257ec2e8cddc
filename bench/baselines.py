"""The figures of docs/methods.md: what training adds, and how well labels are cleaned and classes counted.

python -m bench.baselines [TABLE …] --out DIR [--minutes 9] [--workers 1] [--draws 3]

It shares DIR and its features with bench.methods.
"""

import math
import time
from argparse import ArgumentParser, RawTextHelpFormatter
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from bench.methods import NOVEL_CLASSES, SEEDS, TAU, one_run, save_features
from bench.pieces import run_all
from novum.ml.comparison import Trial, table
from novum.ml.methods import BASELINES
from novum.ml.monitor import Monitor
from novum.ml.options import TRAINED

UNTRAINED, UNCOUNTED = {"fit_epochs": 0, "cluster_epochs": 0}, {"novel_classes": None}
CLEANERS = ("co-teaching+kmeans", "dividemix+kmeans", "noise-aware")
ESTIMATORS = ("auto", "overclustering", "accuracy", "probes")
# Each table's figure, sets and error rates, and the method and options of each of its lines.
TABLES = {
    "trained": ("novel_accuracy", ["butterflies", "cifar10"], [0], {name: (name, {}) for name in BASELINES}),
    "untrained": ("novel_accuracy", ["butterflies"], [0], {f"{name} untrained": (name, UNTRAINED) for name in TRAINED}),
    "cleaners": ("label_error_f1", NOVEL_CLASSES, [0.4], {name: (name, {}) for name in CLEANERS}),
    "estimators": (
        "count_error",
        NOVEL_CLASSES,
        [0, 0.4],
        {name: ("kmeans", UNCOUNTED | {"estimator": name}) for name in ESTIMATORS}
        | {"noise-aware": ("noise-aware", UNCOUNTED)},
    ),
}


def one_line(line: str, options: dict[str, Any], file: Path, trial: Trial, monitor: Monitor) -> list[dict[str, Any]]:
    return [row | {"line": line} for row in one_run(file, trial, monitor, **options)]


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", choices=TABLES, help="default: all")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=math.inf, help="pause after this long")
    parser.add_argument("--workers", type=int, default=1, help="runs at once")
    parser.add_argument("--draws", type=int, default=len(SEEDS))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    deadline = time.time() + 60 * given.minutes
    for title in given.tables or TABLES:
        figure, sets, rhos, lines = TABLES[title]
        runs = {}
        for seed, name, rho, (line, (method, options)) in product(SEEDS[: given.draws], sets, rhos, lines.items()):
            if not (file := given.out / f"{name}.npz").exists():
                save_features(name, file)
            trial = Trial(method=method, rho=rho, tau=TAU, seed=seed)
            runs[f"{figure}-{name}-{line}-{rho}-{seed}"] = partial(one_line, line, options, file, trial), {}
        if rows := run_all(runs, given.out, deadline, given.workers):
            print("", f"{title}: {figure}", *table(rows, figure, "line", ["set", "rho"]), sep="\n")


if __name__ == "__main__":
    main()
