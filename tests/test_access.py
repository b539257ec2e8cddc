"""Walks the OpenAPI document of a running service, so that a route is covered as soon as it exists."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from fuzzing import fuzz
from processes import KEY, eventually, serving
from sqlalchemy import func, select
from surveys import KNOWN, NOVEL, as_csv, as_zip, picture
from transport import TUS, uploaded

from novum.app.api import create_app
from novum.store.keys import create_key, revoke_key
from novum.store.tables.features import Feature
from novum.store.tables.keys import SCOPES
from novum.worker.settings import Settings

MARKER = "kakapo"
PUBLIC = {"GET /health", "GET /ready", "POST /session"}
PHOTO = picture("red", 100)
PHOTOS = {f"{MARKER}/{colour}-{MARKER}-{i}.png": (colour, i) for colour in (*KNOWN, *NOVEL) for i in range(12)}
TABLE = [(path, colour if colour in KNOWN else "unknown", MARKER, MARKER) for path, (colour, _) in PHOTOS.items()]
ARCHIVE = as_zip(
    {path: picture(*drawn) for path, drawn in PHOTOS.items()}
    | {f"{MARKER}/broken.png": b"no image", f"{MARKER}.csv": as_csv([("file", "label", "site", MARKER), *TABLE])}
)


class Site:
    """A service whose default project has one of everything, with the marker in all that is private."""

    def __init__(self, service, log):
        self.service, self.log, self.secrets = service, log, [KEY]
        self.store = Settings(data_dir=service.data_dir).store()
        upload = uploaded(service, ARCHIVE)
        job = service.post("/jobs", params={"upload": upload, "image_size": 56, "novel_classes": 2}).json()["id"]
        fields = {"external_id": MARKER, "site": MARKER, MARKER: MARKER}
        observation = service.post("/inbox", data=fields, files={"images": (f"{MARKER}.png", PHOTO)}).json()["id"]
        assert service.wait(f"/jobs/{job}")["status"] == "succeeded"
        row = service.get(f"/jobs/{job}/assignments", params={"kind": "novel"}).json()["assignments"][0]
        naming = {"action": "name", "cluster": row["label"], "name": "Kea"}
        decision = service.post(f"/jobs/{job}/decisions", json=naming).json()["id"]
        service.put(f"/jobs/{job}/examples/{row['id']}").raise_for_status()
        service.put("/models/birds", json={"job": job}).raise_for_status()

        self.ids = {"jobs": job, "uploads": upload, "inbox": observation}
        self.parameters = {"image": row["id"], "decision": decision, "name": "birds"}
        # What a route needs to get past its validation. One that lacks an entry fails the walk with a 422.
        self.inputs = {
            "GET /jobs/{id}/groups": {"params": {"count": 2}},
            "POST /jobs": {"params": {"upload": upload}},
            "POST /jobs/{id}/decisions": {"json": naming},
            "POST /jobs/{id}/identify": {"files": {"images": PHOTO}},
            "POST /models/{name}/identify": {"files": {"images": PHOTO}},
            "PUT /models/{name}": {"json": {"job": job}},
        }
        self.paths = service.get("/openapi.json").json()["paths"]
        every = {
            f"{method.upper()} {path}": self.paths[path][method] for path in self.paths for method in self.paths[path]
        }
        self.routes = {route: operation for route, operation in every.items() if route not in PUBLIC}
        assert len(self.routes) > 40

    def key(self, scopes=SCOPES, project="default", revoked=False):
        row, secret = create_key(self.store, project, "a key", scopes)
        self.secrets.append(secret)
        if revoked:
            revoke_key(self.store, row.id)
        return {"Authorization": f"Bearer {secret}"}

    def send(self, route, key, **instead):
        method, path = route.split()
        url = path.format_map({"id": self.ids.get(path.split("/")[1])} | self.parameters | instead)
        headers = TUS | {"Upload-Offset": "0", "X-HTTP-Method-Override": "HEAD"} | key
        return self.service.request(method, url, headers=headers, **self.inputs.get(route, {}))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    log = tmp_path_factory.mktemp("access") / "log"
    with log.open("w") as file, serving(data_dir=log.with_name("data"), log=file, log_level="info") as service:
        yield Site(service, log)


def statuses(site, key_for):
    return {route: site.send(route, key).status_code for route in site.routes if (key := key_for(route))}


def test_only_the_page_and_the_docs_are_outside_the_document(site):
    app = create_app(Settings(data_dir=site.service.data_dir))
    paths = {route.path for route in iter_route_contexts(app.routes)} - set(site.paths)
    assert [
        path for path in paths if not re.fullmatch(r"/|/page.*|/docs.*|/openapi.json|/static-offline-docs", path)
    ] == []


def test_every_route_refuses_no_key_and_a_revoked_key(site):
    for key in ({"Authorization": ""}, site.key(revoked=True)):
        found = statuses(site, lambda _, key=key: key)
        assert found == dict.fromkeys(found, 401)


def test_every_route_refuses_a_key_with_all_the_other_scopes(site):
    def others(route):
        (needed,) = site.routes[route]["security"][0].values()
        if not needed:
            assert route.endswith((" /session", " /methods")), f"{route} names no scope"
            return None
        return site.key(set(SCOPES) - {*needed, *(["review", "manage"] if "read" in needed else [])})

    found = statuses(site, others)
    assert found == dict.fromkeys(found, 403)


def test_another_project_finds_nothing(site):
    stranger = site.key(project="other")
    for route in site.routes:
        reply = site.send(route, stranger)
        assert MARKER not in reply.text, route
        if "{" in route or route in site.inputs:
            assert reply.status_code == 404, route
            assert not route.startswith("GET") or site.send(route, {}).status_code == 200, route
        else:
            assert not any(id in reply.text for id in (*site.ids.values(), "birds")), route
    a_round = site.service.post("/jobs", params={"parent": site.ids["jobs"]}, content=ARCHIVE, headers=stranger)
    assert a_round.status_code == 404


def test_no_cache_shows_that_another_project_holds_the_same_images(site):
    headers = site.key(project="second")
    job = site.service.post("/jobs", params={"image_size": 56}, content=ARCHIVE, headers=headers).headers["Location"]
    eventually(lambda: site.service.get(job, headers=headers).json()["status"] == "succeeded")
    with site.store.sessions() as session:
        encoded = session.execute(select(Feature.project_id, func.count()).group_by(Feature.project_id)).all()
    assert dict(encoded) == {"default": len(PHOTOS), "second": len(PHOTOS)}


def test_no_reply_to_an_apps_key_holds_the_marker(site):
    def leaks(reply):
        return MARKER.encode() in reply.content + str(reply.headers).encode()

    app, service = site.key(["submit", "identify"]), site.service
    assert [route for route in site.routes if leaks(site.send(route, app))] == []
    asking = "POST /models/{name}/identify"
    assert leaks(site.send(asking, {}))
    (similar,) = site.send(asking, app).json()["results"][0]["similar"]
    assert not leaks(service.get(similar["thumbnail"], headers=app).raise_for_status())

    # The app's own job fails, with an error that names a file.
    broken = as_zip({f"known/a/{MARKER}.png": b"no image"})
    failed = service.post("/jobs", content=broken, headers=app).headers["Location"]
    assert MARKER in service.wait(failed)["error"]
    assert not leaks(service.get(failed, headers=app).raise_for_status())
    assert not leaks(service.post(f"{failed}/identify", files={"images": PHOTO}, headers=app))


@pytest.mark.parametrize("odd", ["%00", "%ED%A0%80", "9" * 5000], ids=["NUL", "surrogate", "huge"])
def test_no_route_finds_an_odd_id(site, odd):
    for route in site.routes:
        for parameter in re.findall(r"{(\w+)}", route):
            assert site.send(route, {}, **{parameter: odd}).status_code in (404, 422), (route, parameter)


def test_schemathesis_finds_no_fault(site, tmp_path):
    job, image, naming = site.ids["jobs"], site.parameters["image"], site.inputs["POST /jobs/{id}/decisions"]["json"]
    real = {
        " /jobs/": {"path.id": job, "path.image": image, "path.decision": site.parameters["decision"]},
        " /uploads/": {"path.id": site.ids["uploads"]},
        "GET /inbox/": {"path.id": site.ids["inbox"]},
        "(GET|POST|PUT) /models/": {"path.name": "birds"},
        "DELETE /models/": {"path.name": "other"},  # While `birds` lasts, the job cannot be deleted.
        "PUT /models/": {"body.job": job},
        "POST .*/decisions$": {"body.cluster": naming["cluster"], "body.images[*]": image, "body.into": KNOWN[0]},
    }
    assert fuzz(site.service, tmp_path, real) == 0
    assert site.service.get(f"/jobs/{job}/clusters").status_code == 200


def test_no_key_is_in_the_log(site):
    site.service.get("/jobs", params={"key": KEY})
    site.service.post("/session", json={"key": KEY, "token": KEY}, headers={"X-Novum-Page": "1"})
    log = site.log.read_text()
    assert "/session" in log
    assert not any(secret in log for secret in site.secrets)
