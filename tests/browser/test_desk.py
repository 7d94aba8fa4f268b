"""Drives the review desk in Chromium.

STILLHOUSE names the command, and CHROMIUM the browser.
"""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

COMMAND = os.environ.get("STILLHOUSE", "stillhouse")
MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"


def run(home, *args):
    command = [COMMAND, "--home", home, "--json", *args]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """The sample with markup in its episodes, and proposals for skills waiting."""
    home = tmp_path_factory.mktemp("prepared")
    run(home, "demo")
    for log in (home / "logs").iterdir():
        episodes = [json.loads(line) for line in log.read_text().splitlines()]
        for episode in episodes:
            episode["data"]["their_comment"] = MARKUP
        log.write_text("".join(json.dumps(episode) + "\n" for episode in episodes))
    shutil.rmtree(home / ".stillhouse")
    run(home, "approve", run(home, "distill")["proposals"][0])
    run(home, "insight")
    return home


@dataclass
class Desk:
    home: Path
    page: Page

    def press_and_wait(self, key):
        with self.page.expect_navigation(url="**/?decided=*"):
            self.page.keyboard.press(key)


@pytest.fixture
def desk(browser, prepared, tmp_path):
    home = shutil.copytree(prepared, tmp_path / "home")
    command = [COMMAND, "--home", home, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            page, faults, requests = browser.new_page(), [], []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: faults.append(message.text))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(address)
            yield Desk(home, page)
            page.close()
        finally:
            server.terminate()
    assert faults == []
    assert all(url.startswith(address.split("?")[0]) for url in requests)


def test_approving_by_keyboard_writes_the_file_without_what_was_left_out(desk):
    page = desk.page
    assert "token" not in page.url
    path = page.locator(".file h2").first.inner_text()
    first, second = page.locator("a.line").all_inner_texts()[:2]
    page.keyboard.press("j")
    expect(page.locator("#evidence mark").first).to_contain_text(second[-30:-1])
    page.keyboard.press("x")
    page.keyboard.press("e")
    page.keyboard.press("Control+End")
    page.keyboard.type("- A line of my own.")
    page.keyboard.press("Escape")
    desk.press_and_wait("a")

    written = (desk.home / path).read_text()
    assert first in written and "- A line of my own." in written
    assert second not in written
    decision = run(desk.home, "log")[0]
    assert (decision["channel"], decision["amended"]) == ("web", True)


def test_rejecting_records_the_reason_and_writes_nothing(desk):
    title = desk.page.locator("h1").inner_text()
    desk.page.keyboard.press("r")
    desk.page.keyboard.type("far too vague")
    desk.press_and_wait("Enter")

    expect(desk.page.get_by_role("status")).to_contain_text(f"Rejected: {title}")
    expect(desk.page.locator(".queue")).not_to_contain_text(title)
    decision = run(desk.home, "log")[0]
    assert (decision["approved"], decision["reason"]) == (False, "far too vague")
    assert not (desk.home / "skills").exists()


def test_a_rule_leads_to_an_episode_whose_markup_is_text(desk):
    page = desk.page
    expect(page.locator("#evidence .external").first).to_contain_text(MARKUP)
    while page.locator("#approve").count():
        desk.press_and_wait("a")
    assert not any(decision["amended"] for decision in run(desk.home, "log"))
    run(desk.home, "rules-distill")
    page.reload()
    with page.expect_navigation():
        page.get_by_role("button", name="Approve").click()

    page.get_by_role("link", name="Layers").click()
    page.locator("a[href^='/layers/rules/']").click()
    page.get_by_role("link", name="**Do:**").click()
    page.locator("a.node.episode").first.click()

    expect(page.locator(".external")).to_contain_text(MARKUP)
    assert page.locator("main script, main img").count() == 0
    assert page.title() != "ran"
    page.get_by_role("link", name="What it touched").click()
    expect(page.locator("a.node.line", has_text="rules/").first).to_be_visible()
