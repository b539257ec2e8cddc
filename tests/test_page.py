"""The review page in Chromium, on the real service."""

import csv
import random
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from browser import DESKTOP, TABLET, launched, sign_in
from playwright.sync_api import expect
from processes import KEY, program, serving
from surveys import as_zip, picture, survey

from novum.app.auth import sign_in_link
from novum.store.keys import create_key
from novum.store.tables.base import DEFAULT_PROJECT
from novum.worker.settings import Settings

PATIENCE = 120_000
MARKUP = "<img src=x onerror=alert(1)>"
FILES = {path.replace("known/red/", f"known/{MARKUP}/"): content for path, content in survey(30).items()}
FILES |= {f"known/green/{MARKUP}{i}.png": picture("red", 100 + i) for i in range(3)}
FILES |= {f"novel/{MARKUP}.jpg": b"not a picture"}
del FILES["truth.csv"]

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(data_dir=tmp_path_factory.mktemp("service")) as service:
        service.url = str(service.base_url).rstrip("/")
        service.settings = Settings(data_dir=service.data_dir, api_key=KEY)
        yield service


@pytest.fixture(scope="module")
def browser():
    with launched(program("chromium")) as browser:
        yield browser


@pytest.fixture(scope="module")
def finished(service):
    job = service.submit(as_zip(FILES), image_size=56)
    assert service.wait(job)["status"] == "succeeded"
    return job


@pytest.fixture
def job(service, finished):
    """A finished job, with no decision in force."""
    yield finished
    for decision in in_force(service, finished):
        service.post(f"{finished}/decisions/{decision['id']}/undo").raise_for_status()


@pytest.fixture
def page(browser, service, request):
    """A page that may log no error, open no alert, and ask no other origin for anything."""
    with browser.new_context(base_url=service.url, **getattr(request, "param", DESKTOP)) as context:
        page, faults = context.new_page(), []
        page.expected_errors = []
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append("an alert opened") or dialog.dismiss())
        context.on("request", lambda sent: sent.url.startswith(f"{service.url}/") or faults.append(sent.url))
        yield page
        assert [fault for fault in faults if not any(text in fault for text in page.expected_errors)] == []


def in_force(service, job):
    return [each for each in service.get(f"{job}/decisions").json()["decisions"] if not each["undone_at"]]


def visit(page, route, title):
    sign_in(page, KEY)
    page.goto(f"/#{route}")
    shows(page, title)


def shows(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def counts(page, images):
    expect(page.locator(".gallery > .toolbar")).to_contain_text(f"{images} images")


def tiles(page):
    return page.get_by_role("listbox").get_by_role("option")


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in violations] == []


def test_a_reviewer_goes_from_an_archive_to_an_export(page, service):
    page.goto(sign_in_link(service.settings, service.url, "/new"))
    shows(page, "New job")
    assert page.url == f"{service.url}/#/new"
    archive = {"name": f"{MARKUP}.zip", "mimeType": "application/zip", "buffer": as_zip(FILES)}
    page.get_by_label("Drop an archive here").set_input_files(archive)
    expect(page.locator(".chips li")).to_have_text([f"{MARKUP}30", "green33"])

    page.get_by_text("Read it differently").click()
    for pile, images in (("green", 93), ("", 60)):
        page.get_by_label("Pile", exact=True).fill(pile)
        page.keyboard.press("Tab")
        expect(page.locator(".figure", has_text="in the pile")).to_contain_text(str(images))
    page.get_by_text("More options").click()
    page.get_by_label("Image size").fill("56")
    assert_accessible(page)
    press(page, "Start the job")
    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    expect(page.locator(".group-card")).to_have_count(2)
    shows(page, f"{MARKUP}.zip")
    job = page.url.partition("#")[2]

    follow(page, "novel-1")
    press(page, "Name")
    page.get_by_role("textbox", name="Name").fill("<b>Striped</b>")
    press(page, "Save")
    shows(page, "<b>Striped</b>")

    follow(page, "novel-2")
    shows(page, "novel-2")
    press(page, "Merge")
    page.get_by_role("dialog").get_by_role("button", name="<b>Striped</b>").click()
    counts(page, 60)
    press(page.get_by_role("banner"), "Undo")
    counts(page, 30)

    tiles(page).nth(0).click()
    tiles(page).nth(2).click(modifiers=["Shift"])
    moved = [image.get_attribute("alt") for image in page.locator("[aria-selected=true] img").all()]
    press(page, "Move to…")
    page.get_by_role("dialog").get_by_role("button", name="green").click()
    counts(page, 27)

    press(page, "Refine")
    expect(page.get_by_role("status").first).to_contain_text("Refined")
    shows(page, "<b>Striped</b>")
    follow(page, "Export")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV table").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = {row["path"]: row for row in csv.DictReader(file)}
    assert [rows[path]["label"] for path in moved] == ["green"] * 3
    assert {row["name"] for row in rows.values() if row["label"] == "novel-1"} == {"<b>Striped</b>"}

    page.get_by_label("Model name").fill("guide")
    press(page, "Publish")
    expect(page.get_by_role("table")).to_contain_text(f"{service.url}/models/guide/identify")
    assert [decision["action"] for decision in in_force(service, job)] == ["move", "name"]


@pytest.mark.parametrize("page", [DESKTOP, TABLET | {"color_scheme": "dark"}], ids=["desk", "tablet"], indirect=True)
def test_every_view_is_accessible_and_fits_the_screen(page, service, job):
    service.post(f"{job}/decisions", json={"action": "name", "cluster": "novel-1", "name": "Stripes"})
    views = {
        "/": "Jobs",
        "/new": "New job",
        job: "photos.zip",
        f"{job}/corrections": "Corrections",
        f"{job}/questions": "Questions",
        f"{job}/classes": "Known classes",
        f"{job}/unassigned": "Unassigned",
        f"{job}/unusual": "Unusual",
        f"{job}/history": "History",
        f"{job}/export": "Export and publish",
        f"{job}/clusters/novel-1": "Stripes",
    }
    for route, title in views.items():
        visit(page, route, title)
        assert_accessible(page)
        assert page.get_by_role("main").evaluate("main => main.scrollWidth <= main.clientWidth"), route
    tiles(page).first.click()
    assert_accessible(page)
    for key in ("Enter", "m", "?"):
        page.keyboard.press(key)
        expect(page.get_by_role("dialog")).to_be_visible()
        assert_accessible(page)
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)


def test_markup_in_names_stays_text(page, service, job):
    visit(page, job, "photos.zip")
    page.get_by_text("1 skipped file", exact=True).click()
    expect(page.get_by_role("cell", name=f"novel/{MARKUP}.jpg")).to_be_visible()
    page.get_by_role("cell").get_by_role("link", name=MARKUP).click()
    shows(page, MARKUP)
    counts(page, 3)
    tiles(page).first.dblclick()
    expect(page.get_by_role("dialog")).to_contain_text(f"known/green/{MARKUP}")
    expect(page.locator("[onerror]")).to_have_count(0)


def test_the_keyboard_alone_splits_names_dismisses_and_undoes(page, service, job):
    visit(page, f"{job}/clusters/novel-1", "novel-1")
    page.get_by_role("listbox").focus()
    for key in ("ArrowRight", "Space", "Shift+ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_text("2 selected")).to_be_visible()
    page.keyboard.press("s")
    counts(page, 28)
    page.keyboard.press("n")
    page.keyboard.type("Dun fungus")  # Its letters are shortcuts too.
    page.keyboard.press("Enter")
    shows(page, "Dun fungus")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("d")
    shows(page, "novel-3")
    page.keyboard.press("Control+z")
    expect(page.get_by_role("navigation")).to_contain_text("Dun fungus")
    assert [decision["action"] for decision in in_force(service, job)] == ["name", "split"]


def test_corrections_and_questions_are_answered_one_by_one_or_together(page, service, job):
    visit(page, f"{job}/corrections", "Corrections")
    expect(page.locator(".candidate h2")).to_have_text(["green", MARKUP])
    for key, left in (("a", 2), ("r", 1)):
        page.keyboard.press(key)
        expect(page.locator(".film button")).to_have_count(left)
    press(page, "Accept the surest…")
    page.get_by_role("slider").fill("0.5")
    expect(page.get_by_role("dialog")).to_contain_text("1 correction at 50% or more")
    press(page.get_by_role("dialog"), "Accept")
    expect(page.get_by_text("No correction is waiting")).to_be_visible()

    follow(page, "Questions")
    shows(page, "Questions")
    asked = page.locator("figcaption").inner_text()
    page.keyboard.press("1")
    expect(page.locator("figcaption")).not_to_have_text(asked)
    assert [decision["action"] for decision in in_force(service, job)] == ["move", "accept", "reject", "accept"]


def test_the_slider_offers_finer_and_coarser_groups(page, service, job):
    visit(page, f"{job}/clusters/novel-1", "novel-1")
    page.get_by_label("Coarser or finer").fill("1")
    expect(page.locator(".part")).to_have_count(2)
    size = int(page.locator(".part").first.inner_text().split()[0])
    press(page.locator(".part").first, "Split off")
    counts(page, 30 - size)
    expect(page.locator(".part")).to_have_count(0)
    page.get_by_label("Coarser or finer").fill("-1")
    press(page.locator(".part", has_text="novel-"), "Merge in")
    counts(page, 30)


def test_a_cluster_is_folded_and_the_next_round_is_a_bare_folder(page, service, job):
    visit(page, f"{job}/clusters/novel-1", "novel-1")
    press(page, "Fold into a class")
    page.get_by_label("Search").fill("GRE")
    page.keyboard.press("Enter")
    shows(page, "novel-2")
    follow(page, "Overview")
    page.get_by_role("link", name="Next round").click()
    photos = as_zip({f"{i}.png": picture("green", 200 + i) for i in range(4)})
    page.get_by_label("Drop an archive here").set_input_files({"name": "autumn.zip", "mimeType": "", "buffer": photos})
    expect(page.locator(".figure", has_text="unlabelled")).to_contain_text("4")
    expect(page.locator(".notice.failed")).to_have_count(0)
    press(page, "Start the job")
    follow(page, "Known classes")
    expect(page.locator(".group-card", has_text="green")).to_contain_text("64 images")


def test_the_grid_holds_only_the_tiles_in_sight(page, service, job):
    visit(page, f"{job}/unusual", "Unusual")
    page.get_by_label("Size").fill("260")
    page.get_by_role("listbox").press("End")
    page.get_by_role("listbox").press("End")
    expect(page.locator("[aria-posinset='123']")).to_be_attached()
    expect(page.locator("[aria-posinset='1']")).to_have_count(0)
    assert tiles(page).count() < 50
    page.keyboard.press("Control+a")
    expect(page.get_by_text("123 selected")).to_be_visible()


def test_a_link_to_a_photo_leads_through_the_sign_in(page, service, job):
    page.expected_errors.append("401")
    row = service.get(f"{job}/assignments", params={"label": "novel-2"}).json()["assignments"][0]
    page.goto(f"/#{job}/clusters/novel-2?image={row['id']}")
    page.get_by_label("API key").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("The key is wrong")
    assert_accessible(page)
    _, key = create_key(service.settings.store(), DEFAULT_PROJECT, "reviewer", ["read", "review"])
    page.get_by_label("API key").fill(key)
    press(page, "Sign in")
    expect(page.get_by_role("dialog")).to_contain_text(row["path"])

    press(page, "Publish as an example")
    expect(page.get_by_role("status")).to_contain_text("Field apps")
    assert service.get(f"{job}/examples").json()["examples"] == [row["id"]]
    page.keyboard.press("Escape")
    press(page, "Your settings")
    press(page, "Sign out")
    shows(page, "Sign in")


def test_a_key_that_only_reads_is_offered_no_decision(page, service, job):
    _, key = create_key(service.settings.store(), DEFAULT_PROJECT, "guest", ["read"])
    sign_in(page, key)
    page.goto(f"/#{job}/clusters/novel-1")
    tiles(page).first.click()
    expect(page.get_by_text("1 selected")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Name|Dismiss|Move|Refine"))).to_have_count(0)


def test_a_refusal_shows_its_reason(page, service, job):
    page.expected_errors.append("404")
    visit(page, "/jobs/none", "This cannot be shown")
    expect(page.get_by_role("main")).to_contain_text(service.get("/jobs/none").json()["detail"])


def test_an_upload_goes_on_after_a_dropped_link_and_a_reload(page, service, tmp_path):
    page.expected_errors.append("ERR_")
    archive = tmp_path / "large.zip"
    archive.write_bytes(as_zip(FILES | {"notes.bin": random.Random(0).randbytes(2**21)}))
    offsets, link = [], {"drops": 1000}

    def carry(route):
        if route.request.method == "PATCH":
            offsets.append(int(route.request.headers["upload-offset"]))
            if offsets[-1] and link["drops"]:
                link["drops"] -= 1
                return route.abort()
        return route.continue_()

    page.route("**/uploads/*", carry)
    visit(page, "/new", "New job")
    page.get_by_label("Drop an archive here").set_input_files(archive)
    expect(page.get_by_text("out of reach")).to_be_visible()
    page.reload()
    expect(page.get_by_text("large.zip was sent in part")).to_be_visible()
    link["drops"] = 1
    page.get_by_label("Drop an archive here").set_input_files(archive)
    expect(page.locator(".figure").first).to_contain_text("123")
    assert offsets.count(0) == 1


def test_a_job_is_stopped_and_deleted(page, service, finished):
    slow = service.submit(as_zip(FILES), method="hpdn", novel_classes=2, image_size=32, pretrain_epochs=10_000)
    visit(page, slow, "photos.zip")
    assert_accessible(page)
    press(page, "Stop the job")
    press(page, "Stop")
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()
    press(page, "Delete the job")
    press(page, "Delete")
    shows(page, "Jobs")
    assert service.get(slow).status_code == 404


def test_it_works_under_a_path_prefix(page, service, job):
    def proxy(route):
        if "/novum/" not in route.request.url:
            return route.abort()
        return route.fulfill(response=route.fetch(url=route.request.url.replace("/novum/", "/")))

    sign_in(page, KEY)
    page.route("**/*", proxy)
    page.goto(f"/novum/#{job}/clusters/novel-1")
    expect(tiles(page).first.locator("img")).to_have_js_property("naturalWidth", 48)
    page.wait_for_load_state("networkidle")
    page.goto("about:blank")  # A picture that loaded after the proxy has gone would be a 404.
    page.unroute_all(behavior="ignoreErrors")


def test_the_files_are_public_and_carry_their_policy(service):
    anonymous = {"Authorization": ""}
    assert "default-src 'none'" in service.get("/", headers=anonymous).headers["Content-Security-Policy"]
    assert service.get("/page/main.js", headers=anonymous).headers["Content-Type"].startswith("text/javascript")
    for name in ("%2e%2e/api.py", "lib", "no.js", "a%00b", "x" * 300):
        assert service.get(f"/page/{name}").status_code == 404
