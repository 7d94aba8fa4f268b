"""The views say what the home holds, and lead where they say."""

import re
import subprocess

import pytest
from conftest import MARKUP
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True}


def with_rule(shop):
    """Approves the skills and the first rule, and gives the place of its order."""
    shop.accept("insight")
    shop.run("approve", shop.propose("rules-distill"))
    (rule,) = (shop.path / "rules").iterdir()
    lines = rule.read_text().splitlines()
    return f"rules/{rule.name}:{next(at for at, line in enumerate(lines, 1) if '**Do:**' in line)}"


def label(node):
    return "".join(node.locator("text.label").all_text_contents())


def test_a_rule_leads_through_its_skill_to_an_episode_whose_markup_is_text(shop, serve):
    place = with_rule(shop)
    cited = shop.run("trace", place)["steps"][1]
    path, line = cited["name"].split(":")
    shop.write(path, shop.read(path).replace("## Solution\n", "## Solution\n- Mine.\n- Mine too.\n"))
    desk = serve(shop, f"/lineage?ref={place}")
    page = desk.page
    boxes = page.locator("a.node.line")
    assert label(boxes.first).startswith(place)
    assert label(boxes.nth(1)).startswith(f"{path}:{int(line) + 2}")
    expect(page.locator(".legend .inferred")).to_have_css("stroke-dasharray", "4px, 4px")
    with page.expect_navigation():
        boxes.nth(1).click()
    assert cited["text"][2:] in boxes.first.locator("title").text_content()

    quote = page.locator("a.node.episode title").first.text_content().split("“")[1].rstrip("”")
    page.locator("a.node.episode").first.click()
    expect(page.locator("mark")).to_have_text(quote)
    expect(page.locator(".external")).to_contain_text(MARKUP)
    assert page.locator("main script, main img").count() == 0 and page.title() != "ran"
    page.get_by_role("link", name="What it touched").click()
    expect(page.locator("a.node.line", has_text="rules/").first).to_be_visible()


def test_an_episode_has_what_the_agent_had_just_done_and_says_when_its_log_changed(coding, serve):
    desk = serve(coding)
    page = desk.page
    quotation = page.locator("#evidence .quotation", has=page.locator(".occasion")).first
    quote, before = (quotation.locator(part).inner_text() for part in ["mark", ".occasion p"])
    quotation.get_by_role("link").click()
    expect(page.locator("mark")).to_have_text(quote)
    expect(page.locator(".occasion")).to_contain_text(before)
    expect(page.locator(".notice")).to_have_count(0)

    path = page.locator(".place").inner_text().rsplit(":", 1)[0]
    coding.write(path, coding.read(path).replace(quote[:12], "Other words"))
    page.reload()
    expect(page.locator(".notice")).to_contain_text("Its line in the log has changed")


@pytest.mark.parametrize(
    ("address", "menu", "button"),
    [("/patterns", "sort", "Filter"), ("/search?q=parcel", "kind", "Search"), ("/runs", "after", "Compare")],
)
def test_after_back_a_menu_describes_the_page(shop, serve, address, menu, button):
    shop.run("reprocess", "--set", "knowledge.min_support=4")
    desk = serve(shop, address)
    select = desk.page.locator(f"select[name={menu}]")
    first = select.input_value()
    select.select_option(index=1)
    desk.click_and_wait(button)
    desk.page.go_back()
    desk.page.wait_for_load_state("networkidle")
    assert select.input_value() == first


def test_after_a_reprocess_runs_gives_the_result_and_the_counts_agree(shop, serve):
    place = with_rule(shop)
    before = sum(shop.run("status")["patterns"].values())
    episode = shop.run("trace", place)["episodes"][-1]["id"]
    shop.accept("reprocess", "--set", "knowledge.min_support=4", "--without", episode)
    after = sum(shop.run("status")["patterns"].values())
    desk = serve(shop, "/runs")
    page = desk.page
    assert after < before
    expect(page.locator(".figures")).to_contain_text(f"{before} → {after}patterns")
    expect(page.locator("[name=after] option")).to_contain_text(
        ["Approved trial with knowledge.min_support = 4, 1 fewer episode (current)", "Distill"]
    )

    desk.go(f"/layers/{place.split(':')[0]}")
    count = desk.row("**Do:**").locator(".support").inner_text()
    desk.row("**Do:**").get_by_role("link").first.click()
    assert label(page.locator("a.node.line").first) == place + count
    pattern = page.locator("a.node.pattern").first
    assert label(pattern).startswith(f"pattern · {count}")
    today = label(pattern).split(": ")[-1].removeprefix("pattern · ")
    with page.expect_navigation():
        pattern.click()
    assert label(page.locator("a.node.pattern").first) == f"pattern · {today}"


def test_long_lists_say_where_they_stop_and_search_knows_ids_and_files(distilled, serve):
    home = distilled
    for day in range(1, 16):
        home.note(day, "Water the seedlings before the shop opens.", "The parcel came.", "A parcel left.")
    proposal = home.propose("distill")
    desk = serve(home)
    page = desk.page
    desk.row("Water the seedlings").get_by_role("link").click()
    expect(page.locator("#evidence")).to_contain_text("quotations 1 to 12 of 15")
    page.get_by_role("link", name="3 more").click()
    expect(page.locator("#evidence .quotation")).to_have_count(3)

    desk.go("/search?q=parcel")
    expect(page.locator(".facts")).to_have_text("Hits 1 to 40, best first. There are more.")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".facts")).to_contain_text(re.compile("Hits 41 to .* no more"))
    desk.go("/search?q=pressure&kind=line")
    expect(page.locator("tr .place").first).to_have_text("constitution/shop.md:5")
    for kind, id in [("proposal", proposal), ("episode", home.run("episodes")[0]["id"])]:
        desk.go(f"/search?q={id[:12]}")
        page.get_by_role("link", name=f"The {kind} with this id").click()
        expect(page).to_have_url(re.compile(id))


def test_on_a_phone_the_evidence_opens_in_view_and_closes(shop, serve):
    shop.run("insight")
    page = serve(shop, **PHONE).page
    evidence = page.locator("#evidence")
    expect(evidence).to_be_hidden()
    assert page.locator(".leave").first.bounding_box()["height"] >= 44
    page.locator("a[data-line]").last.tap()
    expect(evidence).to_be_in_viewport(ratio=1)
    evidence.get_by_role("link", name="Close").tap()
    expect(evidence).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_key_hints_can_be_read(shop, serve, scheme):
    def luminance(colour):
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.05 + 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    shop.run("insight")
    hints = serve(shop, color_scheme=scheme).page.locator("kbd")
    colours = hints.evaluate_all("""(hints) => hints.map((hint) => {
        const ground = getComputedStyle(hint.closest("button, .file, body")).backgroundColor;
        return [getComputedStyle(hint).color, ground, getComputedStyle(hint).opacity];
    })""")
    assert len(colours) > 5
    for ink, ground, opacity in colours:
        dark, light = sorted(map(luminance, [ink, ground]))
        assert light / dark >= 4.5 and opacity == "1"


def test_the_audit_draws_corrections_on_each_side_of_the_adoption(coding, serve):
    coding.write(
        "AGENTS.md", "- Add a changelog entry for every change.\n- Keep the ferry's horn polished.\n"
    )
    day = sorted({row["ts"][:10] for row in coding.run("episodes")})[6]
    date = {f"GIT_{role}_DATE": f"{day}T00:00:00Z" for role in ["AUTHOR", "COMMITTER"]}
    for args in [["init"], ["add", "AGENTS.md"], ["commit", "-m", "Rules"]]:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *args]
        subprocess.run(git, cwd=coding.path, env=date, check=True, capture_output=True)
    rule = coding.run("audit")["rules"][0]
    page = serve(coding, "/audit").page
    (chart,) = page.locator(".audited svg").all()
    expect(chart).to_contain_text(f"adopted {day}")
    adoption = float(chart.locator("line.adopted").get_attribute("x1"))
    before, after = (
        [float(dot.get_attribute("cx")) for dot in chart.locator(f"circle.{side}").all()]
        for side in ["before", "after"]
    )
    assert (len(before), len(after)) == (rule["before"], rule["after"])
    assert max(before) <= adoption <= min(after)
    expect(page.locator("details")).to_contain_text("horn polished")


def test_the_curve_of_patterns_leaves_out_those_that_were_withdrawn(coding, serve):
    report = coding.run("report")
    assert any(day["withdrawn"] for day in report["days"])
    last_day = serve(coding, "/overview").page.locator("svg.chart g title", has_text="in all").last
    assert last_day.text_content().endswith(f" {sum(report['patterns'].values())} patterns in all")


def test_the_queue_says_how_many_drafts_are_held_back(coding, serve):
    coding.write("stillhouse.toml", coding.read("stillhouse.toml") + "\n[knowledge]\nmin_confidence = 0.05\n")
    held = coding.run("learn")["waiting"]
    assert held > 0
    expect(serve(coding).page.locator(".reminders")).to_contain_text(f"{held} more draft")


def test_after_a_purge_no_page_has_the_text(shop, serve):
    secret = "backup of the stock table"
    shop.run("insight")
    desk = serve(shop)
    page = desk.page
    desk.replace("# Import", "# Imports")
    desk.settle()
    assert secret in "".join(file.read_text() for file in (shop.path / ".stillhouse/unsent").iterdir())
    with_rule(shop)
    purge = shop.propose("forget", "--purge", "--text", secret)
    desk.go(f"/review/{purge}")
    desk.click_and_wait("Approve")
    expect(page.get_by_role("status")).to_contain_text("a purge cannot be undone")
    expect(page.get_by_role("button", name="Take back")).to_have_count(0)
    assert not (shop.path / ".stillhouse/unsent").exists()

    seen = {"/", "/search?q=backup", "/search?q=stock+table+import"}
    unread = list(seen)
    while unread:
        response = page.request.get(desk.origin + (address := unread.pop()))
        assert response.ok and secret not in response.text().lower(), address
        links = {link.replace("&amp;", "&") for link in re.findall(r'href="(/[^"#]*)', response.text())}
        unread += links - seen
        seen |= links
    assert len(seen) > 100
