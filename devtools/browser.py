"""The machine's own Chromium, driven by Playwright."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")


class NoBrowser(Exception):
    pass


@contextmanager
def running_browser() -> Iterator[Browser]:
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        raise NoBrowser("needs Chromium: put it on PATH, or name its file in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        try:
            yield browser
        finally:
            browser.close()


def sign_in(page: Page, url: str, token: str, place: str = "") -> None:
    if page.url != (address := f"{url}/console{place}"):
        page.goto(address)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
