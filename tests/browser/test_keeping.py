"""What the operator has typed and ticked outlasts everything but a decision."""

import fcntl

from conftest import Desk
from playwright.sync_api import expect


def work_on_identity(desk):
    desk.row("plain words").get_by_label("leave out").check()
    desk.replace("than guess an answer", "than make something up")
    desk.page.locator("#reason").fill("closer to the truth")
    desk.page.keyboard.press("Escape")


def expect_the_work(desk):
    expect(desk.row("plain words").get_by_label("leave out")).to_be_checked()
    expect(desk.row("than make something up")).to_contain_text("yours")
    expect(desk.page.locator("#reason")).to_have_value("closer to the truth")


def test_it_outlasts_a_reload_other_proposals_and_the_desk_itself(shop, serve):
    shop.run("distill-identity")
    shop.run("insight")
    desk = serve(shop)
    work_on_identity(desk)
    desk.page.reload()
    expect_the_work(desk)
    desk.press_and_wait("n")
    expect(desk.page.locator("#reason")).to_have_value("")
    desk.press_and_wait("p")
    expect_the_work(desk)

    desk = serve(shop)
    expect_the_work(desk)
    desk.click_and_wait("Discard my changes")
    expect(desk.page.locator("input:checked, .tag.yours")).to_have_count(0)


def test_a_second_tab_does_not_erase_it(shop, serve):
    shop.run("distill-identity")
    desk = serve(shop)
    other = Desk(desk.page.context.new_page(), desk.origin)
    other.go("/")
    work_on_identity(desk)
    expect_the_work(other)
    other.row("one task").get_by_label("leave out").check()
    other.settle()
    desk.page.reload()
    expect_the_work(desk)
    expect(desk.row("one task").get_by_label("leave out")).to_be_checked()


def test_it_goes_from_a_stale_proposal_to_the_fresh_one(shop, serve):
    shop.run("distill-identity")
    desk = serve(shop)
    work_on_identity(desk)
    desk.settle()
    shop.write("identity.md", "I am mine.\n")
    desk.click_and_wait("Approve")
    expect(desk.page.get_by_role("alert")).to_contain_text("identity.md has appeared")
    expect_the_work(desk)

    shop.run("distill-identity")
    desk.page.reload()
    desk.page.get_by_role("link", name="the fresh proposal").click()
    expect_the_work(desk)
    desk.click_and_wait("Approve")
    written = shop.read("identity.md")
    assert "I am mine." in written and "make something up" in written and "plain words" not in written
    assert "guess an answer" not in written


def test_ticks_go_from_superseded_knowledge_to_what_took_its_place(distilled, serve):
    desk = serve(distilled)
    desk.row("backup of the stock table").get_by_label("leave out").check()
    desk.settle()
    for day in [1, 2, 3]:
        distilled.note(day, "Water the seedlings before the shop opens.")
    distilled.run("distill")
    desk.click_and_wait("Approve")
    assert distilled.run("log") == []
    desk.page.get_by_role("link", name="the fresh proposal").click()
    desk.click_and_wait("Approve")
    knowledge = distilled.read("knowledge.json")
    assert "Water the seedlings" in knowledge and "backup of the stock table" not in knowledge


def test_it_outlasts_a_store_that_is_busy(shop, serve):
    shop.write("stillhouse.toml", "[store]\nwait_seconds = 1\n")
    shop.run("distill-identity")
    desk = serve(shop)
    with open(shop.path / ".stillhouse/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        work_on_identity(desk)
        desk.click_and_wait("Approve")
    expect(desk.page.get_by_role("alert")).to_contain_text("another process still holds")
    expect_the_work(desk)
    desk.click_and_wait("Approve")
    assert "make something up" in shop.read("identity.md")
