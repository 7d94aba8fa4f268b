"""Serves homes, and drives the review desk in Chromium. Any message on the console fails a test.

STILLHOUSE names the command, and CHROMIUM the browser.
"""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

COMMAND = os.environ.get("STILLHOUSE", "stillhouse")
MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"
expect.set_options(timeout=20_000)


@dataclass
class Home:
    path: Path

    def run(self, *args):
        command = [COMMAND, "--home", self.path, "--json", *args]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def propose(self, *args):
        return self.run(*args)["proposals"][0]

    def accept(self, *args):
        """Approves all that a command proposes, and gives the last decision."""
        for proposal in self.run(*args)["proposals"]:
            self.run("approve", proposal)
        return self.run("log")[0]

    def read(self, name):
        return (self.path / name).read_text()

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(text)

    def note(self, day, *texts):
        """Adds an episode for each text to the log of a day in May."""
        stamps = [f"2026-05-{day:02}T10:{minute:02}:00+00:00" for minute in range(len(texts))]
        episodes = [{"ts": ts, "data": {"content": text}} for ts, text in zip(stamps, texts, strict=True)]
        self.write(f"logs/2026-05-{day:02}.jsonl", "".join(json.dumps(one) + "\n" for one in episodes))


@dataclass
class Desk:
    page: Page
    origin: str

    def go(self, address):
        self.page.goto(self.origin + address)

    def settle(self):
        """Waits until the form is saved and its diff is drawn."""
        expect(self.page.locator("#decision[aria-busy]")).to_have_count(0)

    def press_and_wait(self, key):
        expect(self.page.locator("#reject")).to_be_enabled()
        with self.page.expect_navigation():
            self.page.keyboard.press(key)

    def click_and_wait(self, name, within=None):
        with self.page.expect_navigation():
            (within or self.page).get_by_role("button", name=name).click()

    def row(self, words):
        return self.page.locator(".row", has_text=words)

    def replace(self, old, new):
        """Types in the file's editor."""
        self.page.keyboard.press("e")
        editor = self.page.locator(".editor textarea")
        assert old in editor.input_value()
        editor.fill(editor.input_value().replace(old, new))
        self.page.keyboard.press("Escape")

    def written(self):
        """The file, as the diff says that it will be."""
        self.settle()
        return "".join(line + "\n" for line in self.page.locator(".row.written .text").all_text_contents())


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The shop sample with markup in its episodes and its knowledge waiting, and the coding sample."""
    shop, coding = (Home(tmp_path_factory.mktemp(name)) for name in ["shop", "coding"])
    shop.run("demo")
    for log in (shop.path / "logs").iterdir():
        episodes = [json.loads(line) for line in log.read_text().splitlines()]
        for episode in episodes:
            episode["data"]["their_comment"] = MARKUP
        log.write_text("".join(json.dumps(episode) + "\n" for episode in episodes))
    shutil.rmtree(shop.path / ".stillhouse")
    shop.run("distill")
    coding.run("demo", "--sample", "coding")
    coding.run("learn")
    return shop, coding


@pytest.fixture
def distilled(samples, tmp_path):
    return Home(shutil.copytree(samples[0].path, tmp_path / "shop"))


@pytest.fixture
def shop(distilled):
    distilled.accept("distill")
    return distilled


@pytest.fixture
def coding(samples, tmp_path):
    return Home(shutil.copytree(samples[1].path, tmp_path / "coding"))


@pytest.fixture
def serve(browser):
    """Opens a home's desk at an address, in a browser with the options given."""
    faults = []
    with ExitStack() as stack:

        def start(home, address="/", **options):
            command = [COMMAND, "--home", home.path, "serve", "--port", "0"]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(server.terminate)
            origin, token = server.stdout.readline().strip().split("/?")
            context = stack.enter_context(browser.new_context(**options))
            context.on("weberror", lambda error: faults.append(error.error))
            context.on("console", lambda message: faults.append(message.text))
            context.on("request", lambda asked: asked.url.startswith(origin) or faults.append(asked.url))
            page = context.new_page()
            page.goto(f"{origin}{address}{'&' if '?' in address else '?'}{token}")
            return Desk(page, origin)

        yield start
    assert faults == []
