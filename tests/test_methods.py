"""Every method as users meet it: listed with its options, and run as a job."""

from statistics import mode

import pytest
from processes import serving
from surveys import as_zip, picture, survey

from novum.app.options import BadOptions, parse_options
from novum.ml.methods import BASELINES, METHODS
from novum.ml.options import TRAINED

FILES = survey()
QUICK = {"image_size": 56, "novel_classes": 2}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service")) as service:
        yield service


def finished(service, files, **options):
    job = service.submit(as_zip(files), **QUICK, **options)
    state = service.wait(job)
    assert state["status"] == "succeeded", state["error"]
    return job, {row["path"]: row for row in service.get(f"{job}/assignments").json()["assignments"]}


def test_the_methods_are_listed_with_the_options_that_each_takes(service):
    assert service.get("/methods", headers={"Authorization": ""}).status_code == 401
    methods = {method["name"]: method["options"] for method in service.get("/methods").json()["methods"]}
    assert list(methods) == list(METHODS)
    assert [name for name, options in methods.items() if "top_k" in options] == ["mm", "autonovel", "dual-rs"]
    assert all(options["cleaner"]["enum"] == ["none", "co-teaching", "dividemix"] for options in methods.values())
    assert methods["uno"]["end_to_end"]["type"] == "boolean"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "uno", "top_k": "5"}, "top_k is an option of autonovel, dual-rs, mm, and not of uno"),
        ({"method": "uno", "preset": "paper"}, "preset does nothing while end_to_end is false"),
        ({"method": "uno", "end_to_end": "true", "encoder": "a/b"}, "encoder does nothing while end_to_end is true"),
        ({"estimator": "probes", "novel_classes": "3"}, "estimator does nothing while novel_classes is given"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, cause):
    with pytest.raises(BadOptions, match=cause):
        parse_options(options)


@pytest.mark.parametrize("method", BASELINES)
def test_it_finishes_a_job_and_identifies_the_next_photos(service, method):
    epochs = {"fit_epochs": 1, "cluster_epochs": 2} if method in TRAINED else {}
    job, rows = finished(service, FILES, method=method, **epochs)
    # UNO may keep a few images where its random heads first put them. One cluster scores 0.75.
    assert service.get(f"{job}/metrics").json()["overall_accuracy"] >= (0.9 if method == "uno" else 1)
    photos = [("images", (f"{colour}.png", picture(colour, 100))) for colour in ("red", "blue")]
    answers = service.post(f"{job}/identify", files=photos).json()["results"]
    blue = mode(row["label"] for path, row in rows.items() if "blue" in path)
    assert [answer["label"] for answer in answers] == ["red", blue]


def test_behind_a_cleaner_the_given_labels_stay_the_users_own(service):
    files = FILES | {"known/red/wrong.png": picture("green", 100)}
    _, rows = finished(service, files, method="kmeans", cleaner="co-teaching")
    corrected = [(path, row["given_label"], row["label"]) for path, row in rows.items() if row["corrected"]]
    assert corrected == [("known/red/wrong.png", "red", "green")]
