"""Every method on frozen features, over error rates, with HPDN's twelve baselines at 0.4. The count is given.

python -m bench.methods --out DIR [--minutes 9] [--workers 1]

The features are left in DIR. With them, Python 3.12 and ml/'s libraries are enough: `PYTHONPATH=.typing python -m …`.
"""

import argparse
import math
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from bench.claims import BASELINES as TWELVE
from bench.pieces import run_all
from novum.ml.comparison import Trial, table
from novum.ml.labels import given_matrix
from novum.ml.methods import BASELINES, load_method
from novum.ml.metrics import against_truth
from novum.ml.monitor import Monitor
from novum.ml.noise import misfile
from novum.ml.options import Options

NOVEL_CLASSES = {"cifar10": 5, "cifar100": 20, "butterflies": 10}
RHOS, TAU, SEEDS = (0, 0.2, 0.4), 0.5, (20, 21, 22)


def save_features(name: str, file: Path) -> None:
    from bench.features import features  # It needs Python 3.15.

    x, classes, _ = features(name)
    # The last column marks blank frames, of which these sets have none.
    np.savez(file, x=np.pad(x.astype(np.float16), ((0, 0), (0, 1))), classes=classes)


def one_run(file: Path, trial: Trial, monitor: Monitor, **changes: Any) -> list[dict[str, Any]]:
    with np.load(file) as saved:
        x, classes = saved["x"], saved["classes"]
    count, novel = classes.max() + 1, NOVEL_CLASSES[file.stem]
    truth = np.random.default_rng(trial.seed).permutation(count)[classes]
    filed = misfile(truth, count - novel, count, trial.rho, trial.tau, trial.seed)
    given = given_matrix(filed[:, None], count - novel)
    options = Options(**{"novel_classes": novel} | trial.options | changes)
    method = load_method(options.method)
    found = method.discover(x, given, method.plan(options, images=len(x), side=224), monitor)
    scores = against_truth(found.labels, truth, given) | {"count_error": abs(found.clusters / novel - 1)}
    return [{"set": file.stem, **vars(trial), **scores}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=math.inf, help="pause after this long")
    parser.add_argument("--workers", type=int, default=1, help="runs at once")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    files = [given.out / f"{name}.npz" for name in NOVEL_CLASSES]
    for file in files:
        if not file.exists():
            save_features(file.stem, file)
    cases = [*product(["noise-aware", *BASELINES], RHOS), *product([name for name in TWELVE if "+" in name], RHOS[-1:])]
    runs = {
        f"{file.stem}-{method}-{rho}-{seed}": (
            partial(one_run, file, Trial(method=method, rho=rho, tau=TAU, seed=seed)),
            {},
        )
        for seed, file, (method, rho) in product(SEEDS, files, cases)
    }
    if rows := run_all(runs, given.out, time.time() + 60 * given.minutes, given.workers):
        for figure in ("novel_accuracy", "acc"):
            print("", figure, *table(rows, figure, "method", ["set", "rho"]), sep="\n")


if __name__ == "__main__":
    main()
