"""Decisions, refinement and rounds as users meet them: through the API, with the real encoder."""

import csv
import io
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing

import pytest
from processes import eventually, job_process, serving
from surveys import QUICK_HPDN, as_zip, picture, survey

FILES = survey(30) | {
    "known/red/wrong.png": picture("green", 100),
    "known/green/wrong.png": picture("blue", 100),
    "novel/wrong.png": picture("red", 100),
    "novel/broken.png": b"no image",
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service")) as service:
        yield service


class Job:
    def __init__(self, service, files, **options):
        self.service, self.url = service, service.submit(as_zip(files), **options)
        self.id = self.url.rpartition("/")[2]

    def done(self):
        state = self.service.wait(self.url)
        assert state["status"] == "succeeded", state["error"]
        return self

    def get(self, route, **query):
        reply = self.service.get(f"{self.url}/{route}", params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def rows(self, **query):
        return {row["path"]: row for row in self.get("assignments", **query)["assignments"]}

    def ids(self, *paths):
        return [self.rows()[path]["id"] for path in paths]

    def labels(self, colour):
        return Counter(row["label"] for path, row in self.rows().items() if f"{colour}-" in path)

    def clusters(self):
        return {cluster["id"]: cluster for cluster in self.get("clusters")["clusters"]}

    def post(self, route, status, **body):
        reply = self.service.post(f"{self.url}/{route}", json=body or None)
        assert reply.status_code == status, reply.text
        return reply.json()

    def decide(self, action, status=201, **body):
        return self.post("decisions", status, action=action, **body)

    def undo(self, decision, status=200):
        return self.post(f"decisions/{decision['id']}/undo", status)

    def refine(self):
        self.post("refine", 202)
        eventually(lambda: self.get("refinement")["status"] in ("succeeded", "failed"))
        return self.get("refinement")


@pytest.fixture
def job(service):
    """Blue is novel-1, and yellow novel-2. After the first, a job finds all its features stored."""
    return Job(service, FILES, image_size=56).done()


def in_database(service, statement, *values):
    with closing(sqlite3.connect(service.data_dir / "database/novum.db", timeout=60)) as database, database:
        return database.execute(statement, values).fetchall()


def test_pages_in_each_order_hold_every_row_once(job):
    for order, column, sign in (("typical", "likeness", -1), ("doubtful", "confidence", 1)):
        rows, after = [], -1
        while after is not None:
            page = job.get("assignments", label="novel-1", order=order, limit=7, after=after)
            rows, after = rows + page["assignments"], page["next"]
        assert len({row["id"] for row in rows}) == len(rows) == page["total"] == 31
        assert rows == sorted(rows, key=lambda row: sign * row[column])
        assert [each["id"] for each in job.clusters()["novel-1"][order]] == [row["id"] for row in rows[:8]]
    assert list(job.rows(id=job.ids("novel/wrong.png", "known/red/1.png"))) == ["known/red/1.png", "novel/wrong.png"]


def test_every_route_shows_the_decisions_beside_the_methods_answer(service, job):
    named = job.decide("name", cluster="novel-1", name=" Blue  <b>moth ", reviewer="Night shift")
    job.decide("fold", cluster="novel-2", into="red")
    assert (named["by"], named["key_name"], named["undone_at"]) == ("Night shift", "owner", None)
    assert [each["action"] for each in job.get("decisions")["decisions"]] == ["fold", "name"]

    assert [(id, each["name"]) for id, each in job.clusters().items()] == [("novel-1", "Blue <b>moth")]
    assert [(each["label"], each["size"]) for each in job.get("classes")["classes"]] == [("green", 31), ("red", 61)]
    assert [each["label"] for each in job.get("prototypes")["prototypes"]] == ["green", "red", "novel-1"]
    assert Counter(point["label"] for point in job.get("map")["points"]) == {"green": 31, "red": 61, "novel-1": 31}
    assert [group["size"] for group in job.get("groups", count=2)["groups"]] == [31]
    metrics = job.get("metrics")
    assert (metrics["cluster_sizes"], metrics["files"]["known"], metrics["corrections"]) == ({"novel-1": 31}, 92, 33)
    table = {row["path"]: row for row in csv.DictReader(io.StringIO(service.get(f"{job.url}/assignments.csv").text))}
    for rows in (job.rows(), table):
        folded = rows["novel/yellow-0.png"]
        assert [folded[key] for key in ("kind", "label", "method_label")] == ["known", "red", "novel-2"]
        assert rows["novel/blue-0.png"]["name"] == "Blue <b>moth"


def test_corrections_are_accepted_or_rejected_singly_or_from_a_confidence_up(job):
    rejected = job.decide("reject", images=job.ids("known/red/wrong.png"))
    assert list(job.rows(decision=rejected["id"])) == ["known/red/wrong.png"]
    assert job.get("corrections", decided=False)["total"] == 2
    assert job.decide("accept", min_confidence=0)["images"] == 2
    assert {path: (row["label"], row["corrected"]) for path, row in job.rows(decided=True).items()} == {
        "known/red/wrong.png": ("red", False),
        "known/green/wrong.png": ("novel-1", True),
        "novel/wrong.png": ("red", True),
    }
    job.decide("reject", images=job.ids("novel/wrong.png"))
    job.decide("accept", images=job.ids("known/red/wrong.png"))
    assert job.rows()["novel/wrong.png"]["kind"] != "known"
    assert job.rows()["known/red/wrong.png"]["label"] == "green"
    assert "No correction" in job.decide("accept", 409, images=job.ids("known/red/0.png"))["detail"]


def test_an_undo_names_the_later_decision_that_stands_in_its_way(job):
    [group, *_] = (group for group in job.get("groups", count=3)["groups"] if group["size"] < 30)
    split = job.decide("split", cluster=group["clusters"][0], leaves=group["leaves"])
    assert job.clusters()[split["cluster"]]["size"] == group["size"]
    named = job.decide("name", cluster=split["cluster"], name="Café")
    assert f"Decision {named['id']}" in job.undo(split, 409)["detail"]

    renamed = job.decide("name", cluster=split["cluster"], name="Other")
    taken = job.decide("name", cluster="novel-1", name="café")
    assert f"decision {taken['id']}" in job.undo(renamed, 409)["detail"]
    for decision in (named, renamed, split, split):
        assert job.undo(decision)["undone_by"] == "owner"
    assert list(job.clusters()) == ["novel-1", "novel-2"]
    assert job.decide("move", images=job.ids("novel/blue-0.png"), kind="novel")["cluster"] == "novel-4"


def test_a_bad_decision_gets_its_cause_and_changes_nothing(service, job):
    [image, skipped] = job.ids("novel/blue-0.png", "novel/broken.png")
    job.decide("name", cluster="novel-1", name="Café")
    before = job.rows(), job.clusters(), job.get("decisions")
    for status, cause, action, body in [
        (409, "decision 1 named novel-1", "name", {"cluster": "novel-2", "name": "CAFE\u0301"}),
        (409, "known class", "name", {"cluster": "novel-2", "name": "ＲＥＤ"}),
        (422, "cluster's id", "name", {"cluster": "novel-2", "name": "Novel-7"}),
        (422, "name", "name", {"cluster": "novel-2", "name": "\u200b "}),
        (422, "name", "name", {"cluster": "novel-2", "name": "a\0"}),
        (422, "no cluster 'red'", "dismiss", {"cluster": "red"}),
        (422, "no known class", "fold", {"cluster": "novel-2", "into": "novel-1"}),
        (422, "another cluster", "merge", {"clusters": ["novel-1"], "into": "novel-1"}),
        (422, "no image 'x'", "confirm", {"images": [image, "x"]}),
        (422, "skipped", "confirm", {"images": [skipped]}),
        (422, "takes a label", "move", {"images": [image], "kind": "known"}),
        (409, "not in novel-2", "split", {"cluster": "novel-2", "images": [image]}),
        (422, "leaves", "split", {"cluster": "novel-2", "leaves": [2**70]}),
        (422, "0 of the 30", "split", {"cluster": "novel-2", "leaves": [999]}),
        (422, "either images or min_confidence", "accept", {}),
        (422, "paint", "paint", {}),
    ]:
        assert cause in job.decide(action, status, **body)["detail"]
    surrogate = b'{"action": "confirm", "images": ["\\ud800"]}'
    reply = service.post(f"{job.url}/decisions", content=surrogate, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422
    job.undo({"id": 2}, 404)
    assert (job.rows(), job.clusters(), job.get("decisions")) == before


def test_a_reviewer_who_is_behind_another_is_followed_or_told(job):
    job.decide("name", cluster="novel-2", name="Stripes")
    merge = job.decide("merge", clusters=["novel-2"], into="novel-1")
    job.decide("move", images=job.ids("known/red/0.png"), kind="novel", label="novel-2")
    assert [(each["name"], each["size"]) for each in job.clusters().values()] == [("Stripes", 62)]
    assert f"by decision {merge['id']}" in job.decide("name", 409, cluster="novel-2", name="Late")["detail"]


def test_a_cluster_that_is_named_human_is_not_for_sharing(job):
    named = job.decide("name", cluster="novel-2", name="People")
    assert (job.rows()["novel/yellow-0.png"]["human"], job.clusters()["novel-2"]["typical"]) == (True, [])
    job.undo(named)
    assert (job.rows()["novel/yellow-0.png"]["human"], len(job.clusters()["novel-2"]["typical"])) == (False, 8)


def test_a_cluster_of_people_stays_private_when_it_is_dismissed(service, job):
    job.decide("name", cluster="novel-2", name="People")
    job.decide("dismiss", cluster="novel-2")
    job.decide("dismiss", cluster="novel-1")
    job.refine()
    files = zipfile.ZipFile(io.BytesIO(service.get(f"{job.url}/folders.zip").content)).namelist()
    assert [sum(colour in file for file in files) for colour in ("yellow", "blue")] == [0, 30]
    assert "yellow-" not in service.get(f"{job.url}/report.html").text
    assert service.put(f"{job.url}/examples/{job.ids('novel/yellow-0.png')[0]}").status_code == 409


def test_an_answered_question_is_not_asked_again(job):
    asked = [row["id"] for row in job.get("questions", limit=1000)["questions"]]
    assert len(set(asked)) == len(asked) == 123
    job.decide("confirm", images=asked[:2])
    assert [row["id"] for row in job.get("questions", limit=5)["questions"]] == asked[2:7]


def test_a_refinement_keeps_decisions_ids_and_names_and_reads_no_photo(service, job):
    assert job.get("refinement") == {"status": "none", "error": None, "possible": True}
    [(collection,)] = in_database(service, "SELECT collection_id FROM jobs WHERE id = ?", job.id)
    [(upload,)] = in_database(service, "SELECT upload_id FROM collection_uploads WHERE collection_id = ?", collection)
    [archive] = (path for path in service.data_dir.rglob("*") if upload in str(path) and path.is_file())
    archive.unlink()
    job.decide("name", cluster="novel-2", name="Yellow")
    # Makes yellow the larger, so that a numbering by size would swap the two.
    moved = job.decide("move", images=job.ids("novel/blue-0.png", "novel/blue-1.png"), kind="unassigned")
    state = service.get(job.url).json()
    for _ in range(3):
        assert job.refine()["status"] == "succeeded"
    assert service.get(job.url).json() == state
    assert (job.labels("blue"), job.labels("yellow")) == ({"novel-1": 28, None: 2}, {"novel-2": 30})
    assert job.clusters()["novel-2"]["name"] == "Yellow"
    assert len(list(service.data_dir.glob(f"files/*/jobs/{job.id}/runs/*/embedding.safetensors"))) == 2
    job.undo(moved)
    assert job.labels("blue") == {"novel-1": 30}


@pytest.mark.parametrize(
    ("action", "body", "label"),
    [
        ("merge", {"clusters": ["novel-2"], "into": "novel-1"}, "novel-1"),
        ("fold", {"cluster": "novel-2", "into": "red"}, "red"),
        ("dismiss", {"cluster": "novel-2"}, None),
    ],
)
def test_a_decision_on_a_cluster_outlasts_a_refinement_and_can_then_be_undone(job, action, body, label):
    decision = job.decide(action, **body)
    job.refine()
    assert (job.labels("yellow"), list(job.clusters())) == ({label: 30}, ["novel-1"])
    job.undo(decision)
    assert (job.labels("yellow"), job.clusters()["novel-2"]["size"]) == ({"novel-2": 30}, 30)


def test_a_method_that_ignores_certain_labels_still_overrules_no_decision(service):
    job = Job(service, FILES, image_size=56, method="kmeans", novel_classes=2).done()
    [blue], [yellow] = job.labels("blue"), job.labels("yellow")
    job.decide("name", cluster=yellow, name="Yellow")
    job.decide("move", images=job.ids("novel/blue-0.png"), kind="novel", label=yellow)
    assert job.refine()["status"] == "succeeded"
    assert (job.labels("blue"), job.labels("yellow")) == ({blue: 29, yellow: 1}, {yellow: 30})


def test_a_failed_refinement_leaves_the_result_whole(service, job):
    before = job.rows()
    in_database(service, "UPDATE runs SET encoder = 'an older one' WHERE job_id = ?", job.id)
    refinement = job.refine()
    assert (refinement["status"], "no stored features" in refinement["error"]) == ("failed", True)
    assert (service.get(job.url).json()["status"], job.rows()) == ("succeeded", before)


def test_a_round_builds_on_a_parent_that_is_deleted_before_it_starts(service, job):
    job.decide("name", cluster="novel-1", name="Blue moth")
    moved = job.decide("move", images=job.ids("novel/yellow-0.png"), kind="unassigned")
    blue, before = job.clusters()["novel-1"], job.rows()
    new = {
        f"day {i % 2}/{colour}-new-{i}.png": picture(colour, 200 + i) for colour in ("blue", "yellow") for i in range(5)
    }
    worker = job_process(service.process)
    worker.suspend()
    try:
        child = Job(service, new | {"day 1/copy.png": FILES["known/red/1.png"]}, parent=job.id)
        assert service.delete(job.url).status_code == 204
    finally:
        worker.resume()

    rows = child.done().rows()
    assert {path: row["id"] for path, row in rows.items() if path in before} == {p: r["id"] for p, r in before.items()}
    assert (child.labels("blue"), child.labels("yellow")) == ({"Blue moth": 35}, {"novel-2": 34, None: 1})
    assert rows["day 1/copy.png"]["reason"] == "sent again: an earlier round has it as known/red/1.png"
    assert "<td>sent again</td>" in service.get(f"{child.url}/report.html").text
    assert service.get(f"{child.url}/images/{rows['day 1/copy.png']['id']}/thumbnail").status_code == 404
    assert not rows["novel/blue-0.png"]["corrected"]
    assert {each["label"]: each["id"] for each in child.get("classes")["classes"]}["Blue moth"] == blue["class_id"]
    for picture_of in ("thumbnail", "photo"):
        assert service.get(f"{child.url}/images/{rows['novel/blue-0.png']['id']}/{picture_of}").status_code == 200
    assert "known class" in child.undo({"id": 1}, 409)["detail"]
    child.undo(moved)
    assert (child.refine()["status"], child.labels("yellow")) == ("succeeded", {"novel-2": 35})

    filed = {"known/BLUE MOTH/blue-last.png": picture("blue", 300), "novel/blue-1.png": FILES["novel/blue-1.png"]}
    third = Job(service, filed, parent=child.id).done()
    assert (third.labels("blue"), len(third.rows())) == ({"Blue moth": 36}, len(rows) + 1)
    assert third.decide("move", images=third.ids("known/red/0.png"), kind="novel")["cluster"] == "novel-3"


def test_a_round_keeps_its_parents_encoder(service, job):
    reply = service.post("/jobs", content=as_zip(FILES), params={"parent": job.id, "image_size": 112})
    assert (reply.status_code, "keeps its image_size, 56" in reply.json()["detail"]) == (422, True)


def test_a_method_with_no_stored_features_takes_decisions_but_no_refinement_or_round(service):
    job = Job(service, survey(6), **QUICK_HPDN).done()
    [first, *rest] = job.get("questions")["questions"]
    assert first["confidence"] <= min(row["confidence"] for row in rest)
    job.decide("move", images=[first["id"]], kind="unassigned")
    assert list(job.rows(kind="unassigned")) == [first["path"]]
    assert not job.get("refinement")["possible"]
    assert "no features" in job.post("refine", 409)["detail"]
    reply = service.post("/jobs", content=as_zip(FILES), params={"parent": job.id})
    assert (reply.status_code, "no features" in reply.json()["detail"]) == (409, True)
