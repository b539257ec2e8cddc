"""Chromium, for the tests and benchmarks of the review page."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from processes import KEY, program

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium():
    options = {"executable_path": program("chromium"), "args": ["--disable-gpu"]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser


def sign_in(page, url, key=KEY):
    page.request.post(f"{url}/session", data={"key": key}, headers={"X-Novum-Page": "1"}, fail_on_status_code=True)
