"""Keys, sessions and the guards around every route, on an API with no worker."""

import time
from urllib.parse import parse_qs, urlsplit

import pytest
from fastapi.testclient import TestClient
from processes import KEY
from sqlalchemy import create_engine, event, update

from novum.app import cli, guards
from novum.app.api import create_app
from novum.app.auth import sign_in_link
from novum.app.observer import Observer
from novum.app.options import BadOptions
from novum.store.keys import OWNER, create_key, revoke_key
from novum.store.tables.base import now
from novum.store.tables.keys import SignIn
from novum.worker.settings import Settings

PAGE = {"X-Novum-Page": "1"}
JSON = {"Content-Type": "application/json"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture
def start(tmp_path):
    def start(base_url="http://novum.test:8000", **given):
        settings = Settings(**{"data_dir": tmp_path, "api_key": KEY} | given)
        settings.upgrade_database()
        client = TestClient(create_app(settings), base_url)
        client.settings, client.store = settings, client.app.state.store
        return client

    return start


@pytest.fixture
def api(start):
    return start()


def sign_in(api, **credentials):
    return api.post("/session", json=credentials, headers=PAGE)


def test_the_command_creates_lists_and_revokes_a_key_that_is_stored_nowhere(api, tmp_path, monkeypatch, capsys):
    def keys(*words):
        cli.main(["keys", *words])
        return capsys.readouterr().out

    monkeypatch.setenv("NOVUM_DATA_DIR", str(tmp_path))
    secret = keys("create", "Ngā manu", "--project", "birds", "--scopes", "review").strip()
    caller = {"project": "birds", "name": "Ngā manu", "scopes": ["read", "review"]}
    assert api.get("/session", headers=bearer(secret)).json() == caller
    assert not any(secret.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())

    listed = keys("list").splitlines()[1].split()
    assert listed[1:3] == ["birds", "read,review"]
    assert "birds" not in keys("list", "--project", "default")
    keys("revoke", listed[0])
    assert api.get("/session", headers=bearer(secret)).status_code == 401
    with pytest.raises(SystemExit, match="No key has that id") as refusal:
        keys("revoke", secret)
    assert secret not in str(refusal.value)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["x", "--scopes", "reed"], "'reed' is no scope"),
        (["x", "--scopes", "all", "--project", "../default"], "a-z"),
        (["\x1b[2J", "--scopes", "all"], "printable"),
    ],
)
def test_the_command_refuses(words, cause, capsys):
    with pytest.raises(SystemExit):
        cli.main(["keys", "create", *words])
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_session_ends_with_its_key_its_time_or_a_sign_out(start, request, database):
    api = start(database_url=request.getfixturevalue("postgres") if database == "postgres" else None)
    key, secret = create_key(api.store, "birds", "reviewer", ["read"])

    def expire():
        with api.store.sessions.begin() as session:
            session.execute(update(SignIn).values(expires_at=now()))

    for end in (lambda: api.delete("/session", headers=PAGE), expire, lambda: revoke_key(api.store, key.id)):
        cookie = {"Cookie": sign_in(api, key=secret).headers["Set-Cookie"].split(";")[0]}
        assert api.get("/session", headers=cookie).json()["project"] == "birds"
        end()
        assert api.get("/session", headers=cookie).status_code == 401
    assert sign_in(api, key=secret).status_code == 401


def test_replacing_the_operators_key_ends_its_sessions(start):
    before = start()
    cookie = {"Cookie": sign_in(before, key=KEY).headers["Set-Cookie"].split(";")[0]}
    assert start().get("/session", headers=cookie).status_code == 200
    assert start(api_key="another").get("/session", headers=cookie).status_code == 401


def test_an_apps_key_that_is_left_in_the_environment_does_not_become_the_operators(start, api):
    secret = create_key(api.store, "birds", "app", ["submit"])[1]
    with pytest.raises(BadOptions, match="NOVUM_API_KEY") as refusal:
        start(api_key=secret)
    assert secret not in str(refusal.value)


def test_a_link_signs_in_once_and_is_no_session(api):
    link = urlsplit(sign_in_link(api.settings, "http://novum.test:8000/", "#/jobs/1?a=b&c"))
    fragment = parse_qs(link.fragment)
    assert (link.path, link.query, fragment["then"]) == ("/", "", ["#/jobs/1?a=b&c"])
    token = fragment["sign-in"][0]
    name, session = sign_in(api, key=KEY).headers["Set-Cookie"].split(";")[0].split("=")
    assert api.get("/session", headers={"Cookie": f"{name}={token}"}).status_code == 401
    assert [sign_in(api, token=each).status_code for each in (session, token, token)] == [401, 200, 401]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_out_of_reach_of_scripts_and_other_sites(start, scheme):
    flags = sign_in(start(f"{scheme}://novum.test"), key=KEY).headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=strict"} <= set(flags)
    assert ("Secure" in flags) == (scheme == "https")


def test_what_another_site_can_send_changes_nothing(api):
    assert api.post("/session", json={"key": KEY}).status_code == 403
    assert not api.cookies
    sign_in(api, key=KEY)
    for method, path in [("POST", "/jobs"), ("PUT", "/models/m"), ("DELETE", "/session")]:
        assert api.request(method, path, content=b"{}").status_code == 403
    assert api.get("/jobs").status_code == 200


def test_two_services_on_one_host_keep_their_sessions(start, tmp_path):
    one, two = start(), start("http://novum.test:8001", data_dir=tmp_path / "two")
    sign_in(one, key=KEY)
    two.cookies = one.cookies
    sign_in(two, key=KEY)
    one.cookies = two.cookies
    assert [each.get("/session").status_code for each in (one, two)] == [200, 200]


def test_an_apps_key_cannot_sign_in(api):
    assert sign_in(api, key=create_key(api.store, "default", "app", ["submit", "identify"])[1]).status_code == 403


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (rb'{"key": "\ud800\u0000"}', 401),
        (rb'{"\ud800": 1}', 422),
        (b'{"key": "a", "token": "b"}', 422),
        (b"\xff\xfe\xfa", 422),
        (b"[" * 4000, 422),
        (b" " * 5000, 413),
    ],
    ids=["surrogate", "surrogate field", "both", "no text", "nested", "large"],
)
def test_a_bad_sign_in_is_a_problem_document(api, body, status):
    reply = api.post("/session", content=body, headers=PAGE | JSON)
    assert (reply.status_code, reply.json()["status"]) == (status, status)


def test_a_body_is_read_only_after_the_key_and_only_up_to_a_limit(api):
    read = []

    def body():
        read.append(True)
        yield b" " * (guards.MAX_JSON_BYTES + 1)

    assert (api.put("/models/m", content=body(), headers=JSON).status_code, read) == (401, [])
    assert (api.put("/models/m", content=body(), headers=JSON | bearer(KEY)).status_code, read) == (413, [True])


def test_a_key_over_its_rate_waits_and_holds_up_no_other(start, monkeypatch):
    api = start(max_requests_per_minute=3)
    replies = [api.put("/models/m", json={}, headers=bearer(KEY)) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [422, 422, 422, 429]
    assert 1 <= int(replies[-1].headers["Retry-After"]) <= 60
    assert api.get("/jobs", headers=bearer(create_key(api.store, "default", "b", ["read"])[1])).status_code == 200
    a_minute_on = time.monotonic() + 60
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: a_minute_on)
        api.app.state.throttle.count(OWNER)
    assert api.get("/jobs", headers=bearer(KEY)).status_code == 200


def test_cors_is_off_until_origins_are_named_and_never_covers_the_cookie(start):
    def allowed(api, origin):
        asks = {
            "Access-Control-Request-Method": "PATCH",
            "Access-Control-Request-Headers": "authorization,upload-offset",
        }
        reply = api.options("/uploads/1", headers=asks | {"Origin": origin})
        assert "Access-Control-Allow-Credentials" not in reply.headers
        return reply.is_success and reply.headers.get("Access-Control-Allow-Origin") == origin

    named = start(cors_origins="https://app.test/, https://two.test")
    assert not allowed(start(), "https://app.test")
    assert [allowed(named, f"https://{name}.test") for name in ("app", "two", "other")] == [True, True, False]
    refusal = named.get("/jobs", headers={"Origin": "https://app.test"}).headers
    assert (refusal["Access-Control-Allow-Origin"], refusal["Access-Control-Expose-Headers"]) == (
        "https://app.test",
        "*",
    )


def test_a_key_that_is_given_as_a_jobs_id_stays_out_of_the_log(api, caplog):
    secret, observed = create_key(api.store, "default", "app", ["submit"])[1], TestClient(Observer(api.app))
    with caplog.at_level("INFO", "novum"):
        for job in (secret, "0" * 32):
            assert observed.get(f"/jobs/{job}/clusters", headers=bearer(secret)).status_code == 403
    lines = [line for line in caplog.records if line.name == "novum.app.observer"]
    assert [getattr(line, "job_id", None) for line in lines] == [None, "0" * 32]


def test_private_replies_are_not_cached_or_sniffed(api):
    headers = api.get("/jobs", headers=bearer(KEY)).headers
    assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == ("no-store", "nosniff")


def test_a_database_that_is_gone_answers_503_and_names_no_path(api, tmp_path):
    api.store.sessions.configure(bind=create_engine(f"sqlite:///{tmp_path}/gone/novum.db"))
    for reply in (api.get("/jobs", headers=bearer(KEY)), api.put("/models/m", json={}, headers=bearer("stored"))):
        assert (reply.status_code, reply.headers["Content-Type"]) == (503, "application/problem+json")
        assert reply.headers["Retry-After"]
        assert "gone" not in reply.text


def test_a_full_database_answers_507(api):
    engine = api.store.sessions.kw["bind"]
    event.listen(engine, "checkout", lambda connection, *_: connection.execute("PRAGMA max_page_count = 1"))
    statuses = set()
    for _ in range(200):
        api.cookies.clear()
        statuses.add(sign_in(api, key=KEY).status_code)
        if 507 in statuses:
            break
    assert statuses == {200, 507}
