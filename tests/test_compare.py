import csv

import pytest
from PIL import Image
from processes import KEY, serving
from surveys import KNOWN, NOVEL, as_folder, picture

from novum.app import plots
from novum.app.cli import main
from novum.ml.comparison import table


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    files = {f"{colour}/{i}.png": picture(colour, i) for colour in KNOWN + NOVEL for i in range(12)}
    return as_folder(files, tmp_path_factory.mktemp("clean"))


def compare(source, out, flags):
    main(["compare", str(source), "--out", str(out), "--novel=blue,yellow", "--image-size=56", *flags.split()])
    with (out / "trials.csv").open() as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def test_a_second_run_adds_only_the_trials_that_are_missing(clean, tmp_path, capsys):
    first = compare(clean, tmp_path, "--methods noise-aware dtc --rho 0 --seeds 0 --cluster-epochs 2")
    assert [(row["method"], row["novel_accuracy"]) for row in first] == [("noise-aware", "1.0"), ("dtc", "1.0")]
    capsys.readouterr()
    both = compare(clean, tmp_path, "--methods noise-aware dtc --rho 0 0.4 --seeds 0 --cluster-epochs 2")
    log = capsys.readouterr().err
    assert (log.count("rho 0.0"), log.count("rho 0.4")) == (0, 2)
    assert both[:2] == first
    assert float(both[3]["novel_accuracy"]) < 1  # dtc never looks in the known folders.
    assert "| dtc | 100.0 |" in (tmp_path / "table.md").read_text(encoding="utf-8")
    for plot in ("accuracy-by-rho.png", "accuracy-by-epoch.png"):
        with Image.open(tmp_path / plot) as image:
            assert (255, 127, 14, 255) in {colour for _, colour in image.getcolors(2**24)}  # The second method's line.
    with pytest.raises(SystemExit, match="differ in cluster_epochs"):
        compare(clean, tmp_path, "--methods dtc --cluster-epochs 3")


def test_a_service_gives_the_figures_of_a_run_here(clean, tmp_path, monkeypatch):
    flags = "--methods noise-aware --rho 0.2 --seeds 0 1"
    monkeypatch.setenv("NOVUM_API_KEY", KEY)
    with serving(data_dir=tmp_path / "data") as service:
        remote = compare(clean, tmp_path / "remote", f"{flags} --url {service.base_url}")
        assert len(service.get("/jobs").json()["jobs"]) == 2
    assert remote == compare(clean, tmp_path / "here", flags)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--methods magic", "no method 'magic'"),
        ("--methods uno,", "names no method"),
        ("--methods dividemix+", "names no method"),
        ("--methods soap+uno", "cleaner is 'soap'"),
        ("--methods noise-aware --block 2", "None of these methods takes block"),
        ("--methods kcl --rho 1 --tau 1 --seeds 0 --novel green", "1 of 1 trials failed"),
    ],
)
def test_a_comparison_that_cannot_run_says_why(clean, tmp_path, flags, cause):
    with pytest.raises(SystemExit, match=cause):
        compare(clean, tmp_path, flags)


def test_the_table_has_means_and_deviations_and_leaves_a_missing_cell_empty():
    rows = [
        {"method": method, "rho": rho, "acc": acc, "seconds": 2}
        for method, rho, acc in [("a", 0, 0.5), ("a", 0, 0.7), ("a", 0, 0.9), ("b", 0.2, 1)]
    ]
    lines = list(table(rows, "acc", "method", ["rho"]))
    assert lines[0] == "| method | rho 0 | rho 0.2 | seconds |"
    assert lines[2:] == ["| a | 70.0 ± 20.0 |  | 2.0 |", "| b |  | 100.0 | 2.0 |"]


def test_a_method_keeps_its_colour_in_a_panel_that_lacks_another(tmp_path):
    trials = [("a", 0.2), ("b", 0.2), ("b", 0.4)]
    plots.against_epoch([{"method": m, "rho": rho, "tau": 0.5, "acc": 0.5} for m, rho in trials], tmp_path / "plot.png")
    with Image.open(tmp_path / "plot.png") as image:
        second_panel = image.crop((0.55 * image.width, 0, 0.75 * image.width, image.height))
    colours = {colour for _, colour in second_panel.getcolors(2**24)}
    assert (255, 127, 14, 255) in colours
    assert (31, 119, 180, 255) not in colours
