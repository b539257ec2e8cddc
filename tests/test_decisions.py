"""The log of decisions on both databases: any order of undoing, reviewers at once, and refinements in between."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from random import Random

import pytest
from drawn import LONG, SPENT, blobs, drawn_job, new_job
from pydantic import TypeAdapter
from sqlalchemy.exc import NoResultFound

from novum.app.decisions import Action
from novum.app.routes.exports import write_one_run
from novum.store import leases, models, refinements
from novum.store.jobs import delete_job, find_job
from novum.store.results import Result
from novum.store.review import Conflict, Unknown, list_decisions, reviewing
from novum.store.tables.base import new_id
from novum.store.tables.models import ModelVersion
from novum.worker.briefing import State, brief
from novum.worker.refine import Refinement

EACH = 25


@pytest.fixture
def job(store):
    return drawn_job(store, *blobs(known=2, novel=4, each=EACH))


def decide(store, job, action, **body):
    with reviewing(store, job) as review:
        return TypeAdapter(Action).validate_python({"action": action, **body}).record(review, "a key")


def undo(store, job, decision):
    with reviewing(store, job) as review:
        review.undo(decision.id, "a key")


def rows(store, job):
    return list(Result(store, job).every_assignment())


def start_refining(store, job):
    refinements.request(store, job)
    return Refinement(store, leases.claim(store, LONG), job)


def any_decision(random, images, clusters):
    cluster, other = random.choices(clusters, k=2)
    some = [row["id"] for row in random.sample(images, 6)]
    return random.choice(
        [
            {"action": "name", "cluster": cluster, "name": random.choice("abc")},
            {"action": "merge", "clusters": [cluster], "into": other},
            {"action": "split", "cluster": cluster, "images": [r["id"] for r in images if r["label"] == cluster][:3]},
            {"action": "dismiss", "cluster": cluster},
            {"action": "fold", "cluster": cluster, "into": "class-0"},
            {"action": "move", "images": some, "kind": "novel", "label": random.choice([cluster, None])},
            {"action": "move", "images": some, "kind": "known", "label": "class-1"},
            {"action": "confirm", "images": some},
            {"action": "reject", "min_confidence": 0.5},
        ]
    )


def test_the_rows_follow_the_log_and_undoing_all_in_any_order_restores_them(store, job):
    result, random = Result(store, job), Random(0)
    first = rows(store, job), result.cluster_summaries(), result.metrics(), result.tree()
    in_force, made = [], Counter()
    for _ in range(60):
        clusters = [cluster["id"] for cluster in result.cluster_summaries()]
        with suppress(Conflict, Unknown):
            if not clusters or (in_force and random.random() < 0.35):
                undo(store, job, decision := random.choice(in_force))
                in_force.remove(decision)
            else:
                in_force.append(decide(store, job, **any_decision(random, rows(store, job), clusters)))
                made[in_force[-1].action] += 1
        sizes = Counter(row["class_id"] for row in rows(store, job) if row["label"])
        assert {row.id: row.size for row in result.classes() if row.size} == sizes
    assert len(made) == 8
    while in_force:
        with suppress(Conflict):
            undo(store, job, decision := random.choice(in_force))
            in_force.remove(decision)
    assert (rows(store, job), result.cluster_summaries(), result.metrics(), result.tree()) == first


def test_an_image_that_was_merged_along_goes_home_when_its_move_is_undone(store, job):
    image = rows(store, job)[0]["id"]
    move = decide(store, job, "move", images=[image], kind="novel", label="novel-2")
    merge = decide(store, job, "merge", clusters=["novel-2"], into="novel-1")
    assert rows(store, job)[0]["label"] == "novel-1"
    undo(store, job, move)
    assert rows(store, job)[0]["label"] == "class-0"
    undo(store, job, merge)
    assert [cluster["size"] for cluster in Result(store, job).cluster_summaries()] == [EACH] * 4


def test_reviewers_at_once_lose_nothing(store, job):
    images = [row["id"] for row in rows(store, job)[: 2 * EACH : 2]]

    def review(image):
        cluster = decide(store, job, "move", images=[image], kind="novel").cluster
        with suppress(Conflict):
            return decide(store, job, "name", cluster=cluster, name="The first one")

    with ThreadPoolExecutor(5) as reviewers:
        assert sum(named is not None for named in reviewers.map(review, images)) == 1
    assert len({row["label"] for row in Result(store, job).rows(images)}) == EACH
    assert [row.size for row in Result(store, job).classes()] == [12, 13, *[EACH] * 4, *[1] * EACH]
    log, total = list_decisions(store, job, after=None, limit=100)
    assert [decision.id for decision in log] == list(range(total, 0, -1)) == list(range(EACH + 1, 0, -1))


def test_decisions_and_undos_during_a_refinement_are_kept(store, job):
    fold = decide(store, job, "fold", cluster="novel-4", into="class-0")
    refinement = start_refining(store, job)
    undo(store, job, fold)
    decide(store, job, "name", cluster="novel-1", name="Named")
    decide(store, job, "dismiss", cluster="novel-2")
    part = [row["id"] for row in rows(store, job) if row["label"] == "novel-3"][:5]
    decide(store, job, "split", cluster="novel-3", images=part)
    decided = [row["name"] for row in rows(store, job)]
    refinements.request(store, job)
    assert refinements.state(store, job) == ("running", None)
    refinement.save()
    assert [row["name"] for row in rows(store, job)] == decided
    assert refinements.state(store, job) == ("queued", None)


def test_a_refinement_is_fenced_and_its_crashes_do_not_fail_the_job(store, job):
    before, _ = rows(store, job), new_job(store)
    refinements.request(store, job)
    frozen = Refinement(store, leases.claim(store, SPENT), job)
    leases.release(store, leases.claim(store, LONG), crash="it died")
    with pytest.raises(leases.LeaseLost):
        frozen.save()
    leases.release(store, leases.claim(store, LONG), crash="it died again")
    assert leases.claim(store, LONG).job_id != job.id
    status, error = refinements.state(store, job)
    assert (status, "it died again" in error) == ("failed", True)
    assert (find_job(store, job.project_id, job.id).status, rows(store, job)) == ("succeeded", before)


def test_cancelling_stops_the_refinement_and_not_the_job(store, job):
    refinement = start_refining(store, job)
    assert [refinements.cancel(store, job) for _ in range(2)] == [True, False]
    with pytest.raises(leases.LeaseLost):
        refinement.save()
    assert refinements.state(store, job) == ("failed", "The refinement was cancelled.")


def test_a_table_is_not_cut_short_in_silence_when_its_job_is_deleted(store, job):
    next(table := Result(store, job).every_assignment())
    delete_job(store, job)
    with pytest.raises(NoResultFound):
        list(table)


def test_an_export_starts_again_when_a_refinement_ends_meanwhile(store, job):
    def write(file, result):
        file.write(b"run %d" % (number := result.run().number))
        if number == 1:
            start_refining(store, job).save()

    write_one_run(file := BytesIO(), write, job, store)
    assert file.getvalue() == b"run 2"


def test_a_queued_round_holds_all_that_it_needs_of_its_parent(store, job):
    decide(store, job, "name", cluster="novel-2", name="Named")
    decide(store, job, "confirm", images=[rows(store, job)[0]["id"]])
    child = new_job(store, parent_id=job.id)
    delete_job(store, job)
    with store.sessions() as session:
        state = State.load(session, child.id)
    assert [row.label for row in state.classes.known()] == ["Named", "class-0", "class-1"]
    assert (len(state.rows), state.rows[0]["decided"]) == (6 * EACH, True)
    assert list_decisions(store, child, after=None, limit=1)[1] == 2


def test_a_named_cluster_of_picked_images_has_given_labels_in_the_next_round(store, job):
    picked = [row["id"] for row in rows(store, job) if row["label"] == "novel-1"][:10]
    decide(store, job, "name", cluster=decide(store, job, "split", cluster="novel-1", images=picked).cluster, name="A")
    with store.sessions() as session:
        briefing = brief(State.load(session, new_job(store, parent_id=job.id).id))
    assert briefing.given.sum(axis=0).tolist() == [10, EACH, EACH, 4 * EACH - 10]


def test_a_model_keeps_its_latest_versions_and_its_live_job(store, job):
    for _ in range(models.KEPT_VERSIONS + 1):
        frozen = ModelVersion(project_id=job.project_id, id=new_id(), job_id=job.id, revision="", classes=[])
        assert models.publish(store, "m", frozen)
    *_, oldest = kept = models.list_versions(store, frozen.model_id)
    assert (len(kept), models.make_live(store, oldest)) == (models.KEPT_VERSIONS, True)
    assert models.live_versions(store, job.project_id)["m"].version == 2
    with pytest.raises(models.JobIsPublished):
        delete_job(store, job)
    models.delete_model(store, frozen.model_id)
    delete_job(store, job)
    assert not models.publish(store, "m", ModelVersion(project_id=job.project_id, id=new_id(), job_id=job.id))
