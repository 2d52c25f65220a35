"""A real `difkit app` in a process of its own, and a user of it in Chromium."""

import http.client
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from browsers import chromium
from support import as_frame, exam


class Server:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.link = re.search(r"http://\S+", process.stdout.readline())[0]
        self.port, self.root = urlsplit(self.link).port, urlsplit(self.link).path

    def ask(self, method, path, body=None, headers=None):
        """Return (status, text, headers) of one request. A `path` without a slash before it follows the secret."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path if path.startswith("/") else self.root + path, body, headers or {})
        answer = connection.getresponse()
        return answer.status, answer.read().decode(), answer.headers

    def send(self, path, fields=(), files=(), headers=None):
        """Post fields, and files as (field, name, text), and follow on. Return (status, text, the last path)."""
        parts = [(f'name="{name}"', text) for name, text in dict(fields).items()]
        parts += [(f'name="{field}"; filename="{name}"', text) for field, name, text in files]
        body = "".join(
            f"--cut\r\nContent-Disposition: form-data; {about}\r\n\r\n{text}\r\n" for about, text in parts
        )
        headers = {"Content-Type": "multipart/form-data; boundary=cut", **(headers or {})}
        status, text, answer = self.ask("POST", path, f"{body}--cut--\r\n".encode(), headers)
        if status == 303:
            path = answer["Location"]
            while "ended" not in self.ask("GET", f"{path}/progress")[1]:
                pass
            status, text, _ = self.ask("GET", path)
        return status, text, path


@pytest.fixture(scope="session")
def start_server(tmp_path_factory):
    @contextmanager
    def started(*files):
        folder = tmp_path_factory.mktemp("server")
        command = [sys.executable, "-m", "difkit", "app", *files, "--no-browser"]
        environment = os.environ | {"TMPDIR": str(folder)}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment, cwd=folder
        ) as process:
            try:
                yield Server(process, folder)
            finally:
                process.terminate()

    return started


@pytest.fixture(scope="session")
def server(start_server):
    with start_server() as running:
        yield running


@pytest.fixture(scope="session")
def responses():
    """Twelve items, of which Q1 is far harder for the focal group."""
    return as_frame(*exam(500, 12, harder=[1.2]))


class User:
    """Each action waits for its page, and checks that the page names no option and no temporary folder."""

    def __init__(self, browser, server):
        self.browser, self.page, self.server, self.folder = browser, browser.page, server, browser.folder

    def settled(self):
        self.page.evaluate("() => new Promise(done => setTimeout(done))")
        self.page.wait_for_selector("body:not(.waiting, :has([data-progress]))")
        words = self.page.evaluate(
            """() => {
                const copy = document.body.cloneNode(true);
                for (const command of copy.querySelectorAll("pre, .code")) command.remove();
                return copy.textContent;
            }"""
        )
        assert not re.findall(r".{0,40}(?<!-)--[a-z].{0,20}", words)
        assert str(self.server.folder) not in self.page.content()

    def opens(self, *files):
        self.page.goto(self.server.link)
        self.adds("#open", *files)

    def saved(self, frame, name="exam.csv"):
        frame.write_csv(self.folder / name)
        return self.folder / name

    def adds(self, selector, *files):
        self.page.set_input_files(selector, list(files))
        self.settled()

    def clicks(self, *selectors):
        for selector in selectors:
            self.page.locator(selector).first.click()
            self.settled()

    def picks(self, selector, value):
        self.page.locator(selector).first.select_option(value)
        self.settled()

    def types(self, selector, text):
        self.page.locator(selector).first.fill(text)
        self.page.keyboard.press("Enter")
        self.settled()

    def unfolds(self):
        self.page.evaluate(
            "() => document.querySelectorAll('.fold, .otherwise, aside details').forEach(f => f.open = true)"
        )

    def analyses(self, frame):
        self.opens(self.saved(frame))
        self.clicks("[name=group][value=group]", "#show")

    def reads(self, selector):
        return " ".join(" ".join(self.browser.texts(selector)).split())

    def downloads(self, what):
        with self.page.expect_download() as started:
            self.page.click(f'[name=what][value="{what}"]')
        started.value.save_as(path := self.folder / started.value.suggested_filename)
        return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def user(browser, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    browser.folder = tmp_path
    browser.problems.clear()
    browser.resize(1280)
    browser.page.set_default_timeout(20_000)
    yield User(browser, server)
    # Scripts' errors, breaches of the security policy, and requests to anywhere else would be listed here.
    assert not [
        text for text in browser.problems if not text.startswith(("http://127.0.0.1:", "Failed to load"))
    ]
