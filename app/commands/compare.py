"""`novum compare`: methods side by side, on simulated surveys of the user's own classes."""

import csv
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from novum.app import plots
from novum.app.arguments import add_options, between
from novum.app.commands.simulate import add_clean_source, novel_of
from novum.app.terminal import HEADLINES, printable
from novum.app.trials import FIGURES, SHARED_OPTIONS, Comparison
from novum.ml.comparison import Row, Trial, table
from novum.ml.methods import BASELINES
from novum.worker.settings import Settings

SHARE, SEED = between(float, 0, 1), between(int, 0, 2**32 - 1)


def arguments(parser: ArgumentParser) -> None:
    add_clean_source(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A second run goes on from it.")
    methods = "A cleaner goes in front, as in dividemix+uno. Default: all that work on frozen features."
    parser.add_argument("--methods", nargs="+", default=["noise-aware", *BASELINES], metavar="METHOD", help=methods)
    parser.add_argument("--rho", nargs="+", type=SHARE, default=[0.0, 0.2, 0.4], help="Default: 0 0.2 0.4.")
    parser.add_argument("--tau", nargs="+", type=SHARE, default=[0.5], help="Default: 0.5.")
    parser.add_argument("--seeds", nargs="+", type=SEED, default=[0, 1, 2], metavar="SEED", help="Default: 0 1 2.")
    parser.add_argument("--estimate-count", action="store_true", help="Do not tell the number of novel classes.")
    parser.add_argument("--url", help="A service whose workers run the trials. The key is NOVUM_API_KEY.")
    add_options(parser.add_argument_group("options, for the methods that take them"), SHARED_OPTIONS)


def run(given: Namespace, settings: Settings) -> None:
    methods = ",".join(given.methods).split(",")
    grid = product(given.seeds, given.tau, given.rho, methods)
    trials = list(dict.fromkeys(Trial(method=m, rho=rho, tau=tau, seed=seed) for seed, tau, rho, m in grid))
    options = {name: text for name in SHARED_OPTIONS if (text := getattr(given, name))}
    comparison = Comparison(given.source, given.out, novel_of(given), given.estimate_count, options, settings)
    if rows := comparison.run(trials, given.url):
        print(*table(rows, "novel_accuracy", "method", ["rho", "tau"]), sep="\n")
        _write_tables(rows, given.out)
        plots.against_rho(rows, given.out / "accuracy-by-rho.png")
        plots.against_epoch(rows, given.out / "accuracy-by-epoch.png")
        print(f"That is novel accuracy. Wrote table.md, trials.csv and two plots in {printable(given.out)}")
    if failed := len(trials) - len(rows):
        sys.exit(f"Error: {failed} of {len(trials)} trials failed, each for the reason above. A second run tries them.")


def _write_tables(rows: Sequence[Row], out: Path) -> None:
    with (out / "table.md").open("w", encoding="utf-8") as file:
        for figure, title in HEADLINES.items():
            heading = f"## {title}\n\nIn percent: the mean and the standard deviation over the seeds.\n"
            print(heading, *table(rows, figure, "method", ["rho", "tau"]), "", sep="\n", file=file)
    with (out / "trials.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["method", "rho", "tau", "seed", "seconds", "clusters", *FIGURES], None, "ignore")
        writer.writeheader()
        writer.writerows(rows)
