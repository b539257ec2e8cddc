"""Chromium, for the tests and benchmarks of the review page."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


@contextmanager
def launched(program):
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=["--disable-gpu"]) as browser,
    ):
        yield browser


def sign_in(page, key):
    page.request.post("/session", data={"key": key}, headers={"X-Novum-Page": "1"}, fail_on_status_code=True)
