import csv
import json
import subprocess
import sys
import zipfile

import pytest
from surveys import KNOWN, NOVEL, QUICK_HPDN, as_folder, as_zip, picture, survey

from novum.app.cli import main

HPDN_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK_HPDN.items()]


def discover(source, out, *flags):
    main(["discover", str(source), "--out", str(out), *flags])
    with (out / "assignments.csv").open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table)), json.loads((out / "result.json").read_text())


@pytest.fixture
def clean(tmp_path):
    files = {f"{colour}/{i}.png": picture(colour, i) for colour in KNOWN + NOVEL for i in range(10)}
    return as_folder(files | {"red/notes.txt": b"not a photo"}, tmp_path / "clean")


def test_the_truth_changes_the_metrics_and_no_verdict(tmp_path):
    files = survey()
    rows, result = discover(as_folder(files, tmp_path / "photos"), tmp_path / "with", *HPDN_FLAGS)
    del files["truth.csv"]
    (tmp_path / "blind.zip").write_bytes(as_zip(files))
    blind_rows, blind_result = discover(tmp_path / "blind.zip", tmp_path / "without", *HPDN_FLAGS)
    assert rows == blind_rows
    assert [row["path"] for row in rows] == sorted(files)
    assert result["metrics"]["acc"] == 1
    assert "acc" not in blind_result["metrics"]


def test_simulate_files_every_image_once_and_keeps_its_truth(clean, tmp_path):
    for name in ("a.zip", "b.zip"):
        main(["simulate", str(clean), "--out", str(tmp_path / name), "--novel=blue,Yellow", "--rho=1", "--tau=1"])
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        truth = {row["path"]: row["label"] for row in csv.DictReader(archive.read("truth.csv").decode().splitlines())}
        assert {(label, archive.read(path)) for path, label in truth.items()} == {
            (path.parent.name, path.read_bytes()) for path in clean.rglob("*.png")
        }
    crossed = {(path.partition("/")[0], label) for path, label in truth.items()}
    assert crossed == {("novel", "red"), ("novel", "green"), ("known", "blue"), ("known", "yellow")}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("discover missing.zip --out out", "missing.zip"),
        ("discover clean --out out", "known/<class>/"),
        ("discover clean --out out --seed=-1", "seed is '-1'"),
        ("simulate clean --out out.zip --novel purple", "no class 'purple'"),
        ("simulate clean --out out.zip --novel-classes 4", "at least one known"),
        ("worker", "NOVUM_BROKER_URL"),
    ],
)
def test_a_mistake_ends_in_one_sentence(clean, monkeypatch, arguments, cause):
    monkeypatch.chdir(clean.parent)
    with pytest.raises(SystemExit, match=cause):
        main(arguments.split())


def test_inspect_prints_the_report_that_a_job_keeps(clean, tmp_path, capsys):
    main(["inspect", str(clean), "--pile=blue,yellow"])
    assert "In the pile: 20" in capsys.readouterr().out
    main(["inspect", str(clean), "--pile=blue,yellow", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["classes"], report["skipped"]["count"]) == ({"green": 10, "red": 10}, 1)
    assert discover(clean, tmp_path / "out", "--pile=blue,yellow", *HPDN_FLAGS)[1]["report"] == report


def test_photos_of_people_are_no_examples_of_a_cluster(tmp_path):
    files = {path: content for path, content in survey(3).items() if path != "truth.csv"}
    person = {"category": "2", "conf": 1, "bbox": [0, 0, 0.2, 0.2]}
    found = [person, person | {"category": "1", "bbox": [0, 0, 0.9, 0.9]}]
    files["boxes.json"] = json.dumps({"images": [{"file": "novel/blue-0.png", "detections": found}]}).encode()
    rows, result = discover(as_folder(files, tmp_path / "photos"), tmp_path / "out", *HPDN_FLAGS)
    assert [(row["given_label"], row["kind"]) for row in rows if row["human"] == "True"][1] == ("novel", "novel")
    shown = {example["path"] for cluster in result["clusters"] for example in cluster["typical"] + cluster["doubtful"]}
    assert shown == {path for path in files if path.startswith("novel/")} - {"novel/blue-0.png"}


def test_the_api_starts_without_the_heavy_libraries():
    script = "import sys, novum.app.commands.serve; print({'torch', 'sklearn', 'scipy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_results_inside_the_source_do_not_come_back_as_labels(tmp_path):
    source = as_folder({path.replace("/", "-"): content for path, content in survey().items() if "/" in path}, tmp_path)
    first, _ = discover(source, source / "results", "--image-size=56")
    assert discover(source, source / "more results", "--image-size=56")[0] == first


@pytest.mark.parametrize("paths", [["novel/a.png"], ["known/fox/a.png"], ["known/fox/a.png", "novel/b.png"]])
def test_a_photo_or_two_still_get_their_rows(tmp_path, paths):
    source = as_folder({path: picture("red", seed) for seed, path in enumerate(paths)}, tmp_path / "photos")
    rows, result = discover(source, tmp_path / "out", "--image-size=56")
    assert ([row["path"] for row in rows], result["clusters"]) == (paths, [])
