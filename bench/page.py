"""The review page in Chromium: its speed on a job of 100,000 images, and the README's screenshot."""

import io
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page

from bench.butterflies import butterfly
from novum.app.commands.simulate import simulate
from novum.store.results import Result
from novum.store.thumbnails import add_thumbnails
from novum.worker.settings import Settings
from tests import browser, drawn, processes, surveys

CLUSTER = "novel-1"
REPEATS = 5
SCREENSHOT = Path(__file__).parents[1] / "docs/review-page.png"
KNOWN = ["Banded amber", "Rayed sulphur", "Red peacock", "Spotted blue", "Azure band", "Veined copper", "Gold eye"]
NOVEL = ["Leopard", "Lime band", "Dusk ray", "Violet eye"]

# Resolves at the first frame in which every tile in sight shows its picture, with the time since navigation began.
FIRST_SCREEN = """async () => {
    const inSight = (image) => image.getBoundingClientRect().top < innerHeight;
    for (;;) {
        await new Promise(requestAnimationFrame);
        const images = [...document.querySelectorAll(".tile img")].filter(inSight);
        if (images.length && images.every((image) => image.naturalWidth)) return [performance.now(), images.length];
    }
}"""
SCROLL = """async (grid) => {
    const last = `[aria-posinset="${grid.querySelector(".tile").ariaSetSize}"]`;
    let most = 0;
    while (!grid.querySelector(last)) {
        grid.scrollTop += grid.clientHeight;
        await new Promise(requestAnimationFrame);
        most = Math.max(most, document.querySelectorAll("*").length);
    }
    return [most, Number(grid.querySelector(last).ariaPosInSet)];
}"""


@contextmanager
def served(folder: Path) -> Iterator[tuple[processes.Service, Browser]]:
    with (
        processes.serving(data_dir=folder, log=DEVNULL) as service,
        browser.launched(processes.program("chromium")) as it,
    ):
        yield service, it


@contextmanager
def signed_in(service: processes.Service, chromium: Browser) -> Iterator[Page]:
    """A browser with an empty cache."""
    with chromium.new_context(base_url=str(service.base_url), **browser.DESKTOP) as context:
        browser.sign_in(page := context.new_page(), processes.KEY)
        yield page


def fill_store(settings: Settings) -> None:
    """Drawn vectors stand in for 100,000 photos. Those that the cluster's view shows get a full-size thumbnail."""
    settings.upgrade_database()
    job = drawn.drawn_job(store := settings.store(), *drawn.blobs(known=10, novel=10, each=5000, dimensions=64))
    result, jpegs = Result(store, job), [surveys.encoded(butterfly(i, i).resize((256, 256)), "JPEG") for i in range(50)]
    examples = {example["id"] for group in result.classes() for example in group.summary["typical"]}
    rows = [row for row in result.every_assignment() if row["label"] == CLUSTER or row["id"] in examples]
    with store.sessions.begin() as session:
        add_thumbnails(session, job.project_id, {row["content_key"]: jpegs[i % 50] for i, row in enumerate(rows)})


def speed(folder: Path) -> None:
    if not any(folder.iterdir()):
        fill_store(Settings(data_dir=folder))
    with served(folder) as (service, chromium):
        job = f"/jobs/{service.get('/jobs').json()['jobs'][0]['id']}"
        time.sleep(15)  # The worker loads its libraries after the start.
        seconds = []
        for _ in range(REPEATS):
            with signed_in(service, chromium) as page:
                page.goto(f"/#{job}/clusters/{CLUSTER}", wait_until="commit")
                milliseconds, tiles = page.evaluate(FIRST_SCREEN)
                seconds.append(milliseconds / 1000)
        print(f"First screen of {tiles} photos: median {median(seconds):.2f} s, of", np.round(seconds, 2), flush=True)
        with signed_in(service, chromium) as page:
            page.goto(f"/#{job}/clusters/{CLUSTER}")
            page.evaluate(FIRST_SCREEN)
            first = page.locator("*").count()
            most, photos = page.get_by_role("listbox").evaluate(SCROLL)
        print(f"Elements: {first} at first, and at most {most} while scrolling through {photos:,} photos")


def screenshot(folder: Path) -> None:
    for species, name in enumerate(KNOWN + NOVEL):
        photos = {f"{name}/{i}.jpg": surveys.encoded(butterfly(species, i), "JPEG") for i in range(24 + 3 * species)}
        surveys.as_folder(photos, folder / "drawn")
    archive = folder / "survey.zip"
    simulate(folder / "drawn", archive, Settings(data_dir=folder), novel=NOVEL, rho=0.15, tau=0.5, seed=0)
    with served(folder) as (service, chromium), signed_in(service, chromium) as page:
        job = service.submit(archive.read_bytes(), name="Drawn butterflies", image_size=112)
        service.wait(job)
        page.goto(f"/#{job}/clusters/{CLUSTER}")
        for tile in (8, 9):
            page.locator(".tile").nth(tile).click()
        page.get_by_label("Coarser or finer").fill("-1")
        page.wait_for_load_state("networkidle")
        page.evaluate(FIRST_SCREEN)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(256, dither=Image.Dither.NONE).save(SCREENSHOT, optimize=True)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "screenshot"])
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the data here, for the next run.")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        {"speed": speed, "screenshot": screenshot}[arguments.part](arguments.keep or Path(temporary))
