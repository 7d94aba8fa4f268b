"""Nothing is decided by accident, and what is written is what the page showed."""

import json
import re
import subprocess
from pathlib import Path

from playwright.sync_api import expect


def test_a_second_press_does_not_decide_the_next_proposal(shop, serve):
    shop.run("insight")
    desk = serve(shop)
    page = desk.page
    assert "token" not in page.url
    # Time stands still in the page, so that a slow machine cannot make the second press a late one.
    page.clock.install(time=0)
    page.clock.pause_at(1)
    button = page.locator("#approve").bounding_box()
    desk.press_and_wait("a")
    for _ in range(3):
        page.keyboard.press("a")
        page.clock.run_for(500)
    page.mouse.click(button["x"] + 5, button["y"] + 5)
    expect(page.locator("#approve")).to_be_disabled()
    assert len(shop.run("log")) == 2

    page.clock.run_for(1000)
    expect(page.locator("#approve")).to_be_enabled()
    with page.expect_navigation():
        page.evaluate("approve.click(); approve.click()")
    expect(page.get_by_role("status")).to_contain_text("Approved")
    assert len(shop.run("log")) == 3


def test_enter_in_the_reason_rejects_only_after_r(shop, serve):
    shop.run("insight")
    desk = serve(shop)
    page = desk.page
    page.locator("#reason").fill("Looks good, approving")
    page.keyboard.press("Enter")
    desk.settle()
    assert len(shop.run("log")) == 1
    desk.press_and_wait("a")

    title = page.locator("h1").inner_text()
    page.keyboard.press("r")
    page.keyboard.type("far too vague")
    desk.press_and_wait("Enter")
    expect(page.get_by_role("status")).to_contain_text(f"Rejected: {title}")
    decisions = [(one["approved"], one["reason"], one["channel"]) for one in shop.run("log")[:2]]
    assert decisions == [(False, "far too vague", "web"), (True, "Looks good, approving", "web")]
    assert len(list((shop.path / "skills").iterdir())) == 1


def test_without_the_script_an_edit_is_shown_before_it_is_approved(shop, serve):
    shop.run("distill-identity")
    desk = serve(shop, java_script_enabled=False)
    desk.page.get_by_text("Edit the text").click()
    desk.page.locator(".editor textarea").fill("I am brief.")
    with desk.page.expect_navigation():
        desk.page.locator("#reason").press("Enter")
    desk.page.locator(".editor textarea").fill("I am very brief.")
    desk.click_and_wait("Approve")
    assert desk.written() == "I am very brief.\n" and len(shop.run("log")) == 1
    # Playwright's own retries need the script, so the pause is waited out.
    desk.page.wait_for_timeout(1000)
    desk.click_and_wait("Approve")
    assert shop.read("identity.md") == "I am very brief.\n"


def test_a_tick_restores_its_clause_while_another_is_edited(shop, serve):
    path = "constitution/shop.md"
    before = shop.read(path).splitlines()
    proposal = shop.propose("amend-constitution")
    desk = serve(shop)
    desk.row("Every mistake must").get_by_label("leave out").check()
    desk.replace("even if he is family", "whoever asks")
    shown = desk.written()
    expect(desk.row("whoever asks")).to_contain_text("yours")
    desk.press_and_wait("a")

    after = shop.read(path).splitlines()
    assert shop.read(path) == shown
    assert after[3] == before[3] and after[7].endswith("whoever asks.") and len(after) == len(before)
    desk.go(f"/review/{proposal}")
    assert desk.written() == shown
    expect(desk.row("Every mistake must")).to_contain_text("left out")


def test_an_approved_line_stays_if_what_overrules_it_is_ticked_or_it_is_kept(shop, serve):
    shop.accept("distill-identity")
    old = "I care about explaining things in plain words that a beginner can follow."
    new = old.replace("I care", "I do not care")
    for day in range(1, 7):
        shop.note(day, new, "I care about being patient with every customer who is upset.")
    shop.accept("distill")
    shop.run("distill-identity")
    desk = serve(shop)
    assert old not in desk.written()
    desk.row(new).get_by_label("leave out").check()
    assert old in desk.written() and new not in desk.written()
    desk.row(new).get_by_label("leave out").uncheck()
    desk.row(old).get_by_label("keep").check()
    shown = desk.written()
    desk.click_and_wait("Approve")
    assert shop.read("identity.md") == shown and old in shown and new in shown


def test_x_ticks_the_line_that_has_the_focus(shop, serve):
    shop.run("insight")
    desk = serve(shop)
    page = desk.page
    path = page.locator(".file h2").inner_text()
    first, second, third = page.locator("a[data-line]").all_inner_texts()
    page.keyboard.press("j")
    expect(page.locator("#evidence mark").first).to_contain_text(second[-30:-1])
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("x")
    page.keyboard.press("e")
    page.keyboard.press("Control+End")
    page.keyboard.type("- A line of my own.")
    page.keyboard.press("Escape")
    desk.press_and_wait("a")

    written = shop.read(path)
    assert third not in written and all(line in written for line in [first, second, "- A line of my own."])


def test_a_tick_on_a_removal_says_keep_and_keeps(shop, serve):
    shop.run("revert", shop.run("log")[0]["id"])
    desk = serve(shop)
    row = desk.row("backup of the stock table")
    expect(row.locator(".text")).to_have_css("text-decoration-line", "line-through")
    row.get_by_label("keep").check()
    expect(row.locator(".text")).to_have_css("text-decoration-line", "none")
    desk.click_and_wait("Approve")
    (kept,) = json.loads(shop.read("knowledge.json"))
    assert "backup of the stock table" in kept["pattern"]


def test_an_emptied_editor_takes_a_warning_and_a_refusal_can_be_reloaded(shop, serve):
    shop.write("identity.md", "I am mine.\n")
    shop.run("distill-identity")
    desk = serve(shop)
    desk.page.keyboard.press("e")
    desk.page.locator(".editor textarea").fill("")
    desk.click_and_wait("Approve")
    assert desk.page.reload().status == 200
    expect(desk.page.get_by_role("alert")).to_contain_text("identity.md would lose all its lines")
    assert shop.read("identity.md") == "I am mine.\n"
    desk.click_and_wait("Approve")
    assert shop.read("identity.md") == ""


def test_what_was_left_out_is_counted_listed_and_can_come_back(distilled, serve):
    home = distilled
    desk = serve(home)
    page = desk.page
    all_rows = page.locator(".row").count()
    desk.row("backup of the stock table").get_by_label("leave out").check()
    desk.press_and_wait("a")
    expect(page.get_by_role("status")).to_contain_text(f"{all_rows - 1} new patterns")

    def take_in(words):
        desk.go("/decisions")
        desk.click_and_wait("Take in", page.locator("tr", has_text=words))
        desk.click_and_wait("Approve")

    take_in("backup of the stock table")
    assert len(json.loads(home.read("knowledge.json"))) == all_rows

    home.run("insight")
    desk.go("/")
    path = page.locator(".file h2").inner_text()
    whole = desk.written()
    desk.row("nightly import").get_by_label("leave out").check()
    desk.row("- Before a supplier import").get_by_label("leave out").check()
    desk.press_and_wait("a")
    assert "## Problem" not in home.read(path) and "backup" not in home.read(path)
    take_in("backup of the stock table")
    take_in("nightly import")
    assert home.read(path) == whole
    desk.go("/decisions")
    expect(page.get_by_role("button", name="Take in")).to_have_count(0)
    home.run("verify")


def test_a_button_takes_back_and_a_draft_of_that_knowledge_warns(distilled, serve):
    desk = serve(distilled)
    desk.press_and_wait("a")
    draft = distilled.propose("insight")
    desk.click_and_wait("Take back")
    desk.click_and_wait("Approve")
    assert json.loads(distilled.read("knowledge.json")) == []
    desk.go(f"/review/{draft}")
    expect(desk.page.locator("#notices")).to_contain_text("has since been taken out of knowledge.json")


def test_a_habit_takes_a_rule_which_is_shown_beside_its_conversations(coding, serve):
    desk = serve(coding)
    page = desk.page
    expect(page.locator("#evidence h2")).to_have_text("Your words in 4 conversations")
    expect(page.locator("#evidence .occasion").first).to_be_visible()
    path = page.locator(".file h2").first.inner_text()
    page.keyboard.press("e")
    page.keyboard.type("Add a changelog entry with each change.")
    expect(page.locator(".rule .order")).to_have_text("Add a changelog entry with each change.")
    editor = page.locator(".editor textarea")
    editor.fill(editor.input_value() + "Also bump the version.")
    desk.click_and_wait("Approve")
    assert coding.read(path).endswith(
        "**Do:** Add a changelog entry with each change.\nAlso bump the version.\n"
    )


def test_a_models_wording_has_its_quotations_and_takes_an_edit(shop, serve):
    shop.write("stillhouse.toml", '[chat]\napi = "files"\nstages = ["draft"]\n')
    (request,) = shop.run("distill-identity")["requests"]
    desk = serve(shop)
    expect(desk.page.locator(".reminders")).to_contain_text("1 request waiting")

    def line(words, text):
        number = re.search(rf"^\[(\d+)\] .*{words}", Path(request).read_text(), re.MULTILINE)
        return {"cites": [int(number[1])], "text": text}

    lines = [line("unsure", "I admit doubt and do not guess."), line("one task", "I finish one task first.")]
    Path(request).with_suffix(".json").write_text(json.dumps({"lines": lines}))
    shop.run("distill-identity")
    desk.page.reload()
    desk.row("I admit doubt").get_by_role("link").click()
    expect(desk.page.locator("#evidence mark").first).to_contain_text("unsure")
    desk.replace("one task first", "what I begin")
    desk.press_and_wait("a")
    blamed = [(one["author"], one["support"]) for one in shop.run("blame", "identity.md")["lines"]]
    assert blamed == [("worded", 3), ("operator", 3)]


def test_signatures_are_counted_and_the_last_one_writes(coding, serve, tmp_path):
    keys = [tmp_path / name for name in ["first", "second"]]
    for key in keys:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    coding.write("approvers", "".join(f"{key.name} {key.with_suffix('.pub').read_text()}" for key in keys))
    coding.write("stillhouse.toml", coding.read("stillhouse.toml") + "\n[approvals]\nrules = 2\n")
    coding.run("share")
    desk = serve(coding)
    page = desk.page
    expect(page.locator(".signatures")).to_contain_text(re.compile(r"0 of 2 signatures.*share\.key"))

    coding.write(".stillhouse/local.toml", f'[share]\nkey = "{keys[0]}"\n')
    desk.click_and_wait("Sign")
    expect(page.get_by_role("status")).to_contain_text("1 of 2 signatures")
    expect(page.locator(".queue [aria-current]")).to_contain_text("1 of 2 signed")
    expect(page.locator(".signatures")).to_contain_text("1 of 2 signatures: first")

    coding.write(".stillhouse/local.toml", f'[share]\nkey = "{keys[1]}"\n')
    desk.click_and_wait("Approve")
    assert coding.run("log")[0]["signers"] == ["first", "second"]
    expect(page.locator(".reminders")).to_contain_text("An export is out of date")
