"""Chromium and Firefox behind the same few actions. Playwright cannot drive Debian's Firefox, but Marionette can."""

import base64
import io
import shutil
import socket
import time
from contextlib import contextmanager
from importlib.resources import files

import pytest


class Browser:
    """`run` takes the source of a function, which may be async. Downloads go to `folder`."""

    def open(self, url):
        """Load the page afresh, even if only what follows # differs from the present address."""
        self.visit("about:blank")
        self.visit(url)

    def wait(self, condition):
        """Wait until this expression is true on the page."""
        self._poll(lambda: self.run(f"() => Boolean({condition})"), condition)

    def texts(self, selector):
        """Return the text of each matching element that is shown."""
        return self.run(
            "s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.textContent)",
            selector,
        )

    def printed(self):
        """Return the text of each printed A4 page."""
        pypdf = pytest.importorskip("pypdf")
        return [
            " ".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(self._pdf())).pages
        ]

    def _poll(self, done, what):
        deadline = time.monotonic() + 20
        while not done():
            assert time.monotonic() < deadline, f"Timed out waiting for {what}"
            time.sleep(0.02)


class Chromium(Browser):
    def __init__(self, page, folder):
        self.page, self.folder, self.problems = page, folder, []
        page.on("console", lambda message: self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", lambda r: r.is_navigation_request() or self.problems.append(r.url))

    def visit(self, url):
        self.page.goto(url)

    def run(self, function, argument=None):
        return self.page.evaluate(function, argument)

    def click(self, selector):
        self.page.locator(selector).first.click()

    def type(self, selector, text):
        self.page.locator(selector).first.press_sequentially(text)

    def press(self, key):
        self.page.keyboard.press(key)

    def reload(self):
        self.page.reload()

    def back(self):
        self.page.go_back()

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})

    def download(self, selector, name):
        with self.page.expect_download() as started:
            self.click(selector)
        assert started.value.suggested_filename == name
        started.value.save_as(self.folder / name)
        return self.folder / name

    def violations(self):
        """Return what axe-core finds serious or critical on the page as it is now."""
        pytest.importorskip("axe_playwright_python")
        self.run(files("axe_playwright_python").joinpath("axe.min.js").read_text("utf-8") + ";0")
        found = self.run("async () => (await axe.run({resultTypes: ['violations']})).violations")
        return [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]

    def _pdf(self):
        return self.page.pdf(format="A4")


class Firefox(Browser):
    def __init__(self, driver, folder):
        self.driver, self.folder, self.problems = driver, folder, []

    def visit(self, url):
        self.driver.navigate(url)

    def run(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", [argument], sandbox=None)

    def click(self, selector):
        element = self.driver.find_element("css selector", selector)
        self.run("element => element.scrollIntoView({block: 'nearest'})", element)
        self.driver.actions.sequence("pointer", "mouse").click(element).perform()

    def type(self, selector, text):
        self.driver.find_element("css selector", selector).send_keys(text)

    def press(self, key):
        from marionette_driver.keys import Keys

        code = getattr(Keys, key.replace("Arrow", "Arrow_").upper())
        self.driver.actions.sequence("key", "keyboard").key_down(code).key_up(code).perform()

    def reload(self):
        self.driver.refresh()

    def back(self):
        self.driver.go_back()

    def resize(self, width):
        self.driver.set_window_rect(width=width, height=900)

    def download(self, selector, name):
        (path := self.folder / name).unlink(missing_ok=True)
        self.click(selector)
        self._poll(lambda: path.exists() and path.stat().st_size, name)
        return path

    def _pdf(self):
        page = {"page": {"width": 21, "height": 29.7}}
        return base64.b64decode(self.driver._send_message("WebDriver:Print", page, key="value"))


@contextmanager
def chromium(folder):
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = shutil.which("chromium") or pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield Chromium(driver.chromium.launch(executable_path=program).new_page(), folder)


@contextmanager
def firefox(folder):
    marionette = pytest.importorskip(
        "marionette_driver.marionette", reason="marionette-driver is not installed"
    )
    program = shutil.which("firefox-esr") or pytest.skip("there is no firefox-esr on the PATH")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    saving = {"folderList": 2, "dir": str(folder), "alwaysOpenPanel": False}
    driver = marionette.Marionette(
        bin=program,
        port=port,
        headless=True,
        gecko_log=str(folder / "firefox.log"),
        prefs={f"browser.download.{name}": value for name, value in saving.items()},
    )
    try:
        driver.start_session()
        yield Firefox(driver, folder)
    finally:
        driver.cleanup()
