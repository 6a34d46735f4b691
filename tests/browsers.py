"""Headless Chromium and Firefox. A console error or a stray request fails the test."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright
from support import skip_outside_ci

PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
DESKTOP, PHONE = 1200, 360
BOTH = [("chromium", DESKTOP), ("firefox", PHONE)]
ALL = [*BOTH, ("chromium", PHONE), ("firefox", DESKTOP)]


def on(screens):
    return pytest.mark.parametrize("screen", screens, ids=lambda one: f"{one[0]}-{one[1]}")


class Browsers:
    def __init__(self, playwright):
        self.playwright, self.started = playwright, {}

    def get(self, name):
        if name not in self.started:
            path = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
            if path is None:
                skip_outside_ci(f"{name} is not installed")
            # Playwright drives an ordinary Firefox through WebDriver BiDi.
            channel = "moz-firefox" if name == "firefox" else None
            kind = getattr(self.playwright, name)
            self.started[name] = kind.launch(executable_path=path, channel=channel)
        return self.started[name]

    @contextmanager
    def page(self, screen, home):
        name, width = screen
        context, problems = self.get(name).new_context(viewport={"width": width, "height": 800}), []
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("pageerror", lambda error: problems.append(error))
        allowed = home, "data:", "blob:"
        page.on("request", lambda sent: sent.url.startswith(allowed) or problems.append(sent.url))
        yield page
        context.close()
        assert problems == []


@contextmanager
def started():
    with sync_playwright() as playwright:
        yield Browsers(playwright)


def shown(page, *ids):
    script = "ids => ids.map(id => document.getElementById(id).dataset.value)"
    return list(map(float, page.evaluate(script, ids)))


def overflowing(page):
    """The text of whatever is cut off, or makes the page scroll sideways."""
    return page.evaluate(
        """() => [...document.querySelectorAll("html, .scroll, td, label, output")]
            .filter(one => one.checkVisibility() && !one.closest(".rows"))
            .filter(one => one.getBoundingClientRect().right > innerWidth + 1
                || (one.clientWidth && one.scrollWidth > one.clientWidth + 1))
            .map(one => one.textContent.slice(0, 60))"""
    )


def unlabelled(page):
    return page.evaluate(
        """() => [...document.querySelectorAll("input, select, button, progress")]
            .filter(one => !one.matches("[type=hidden], button:not(:empty)"))
            .filter(one => !(one.labels.length || one.ariaLabel))
            .map(one => one.outerHTML)"""
    )


def type_in(page, selector, words):
    """By keys, since Playwright's `fill` does not clear a field in Firefox."""
    page.press(selector, "ControlOrMeta+a")
    page.keyboard.type(words)
