from playwright.sync_api import expect

from tests.rig.browser import serious_violations
from tests.rig.flows import agent, source

SCORES = """
if '42' not in open('answer.txt').read():
    os._exit(1)
score, reasons = 9, '<i>Correct</i>'"""


def test_a_study_goes_from_its_launch_to_a_corrected_verdict(product, bench, page):
    page.goto(product.url + bench.task)
    page.get_by_role("button", name="Compare…").click()
    for runner in (bench.right, bench.wrong):
        page.get_by_role("group", name="Launch on these runners").get_by_label(runner).check()
    page.get_by_label("The project’s tests").check()
    page.get_by_role("group", name="Judges").get_by_label("puppet", exact=True).check()
    page.get_by_label("Criteria").fill(bench.judging(SCORES))
    assert serious_violations(page) == []
    page.get_by_role("button", name="Open the study").click()

    expect(page.get_by_text("Needs a verdict")).to_be_visible()
    page.goto(f"{product.url}/inbox")
    page.get_by_role("link", name=f"{bench.key} Study 1").click()
    bench.study = f"{bench.task}/studies/1"
    right, wrong = (each["label"] for each in bench.reaches("ready"))
    table = page.get_by_role("group", name="Candidates, side by side")
    for shown in ("Passed", "Failed", "9 of 10", "<i>Correct</i>", "Missing", "$0.25", "unknown"):
        expect(table).to_contain_text(shown)
    for title, value in (("Cost", "$0.25"), ("Score by puppet", "9")):
        plot = page.locator("figure", has_text=title)
        expect(plot.get_by_role("img")).to_have_accessible_name(f"{title}: {right} {value}")
        expect(plot).to_contain_text(f"Unknown, so left out: {wrong}")
    time = product.get(bench.study)["candidates"][0]["at_work"]
    expect(table).to_contain_text(time)
    expect(page.locator("figure", has_text="Time at work")).to_contain_text(time)
    diff = page.get_by_role("region", name=f"Changes of {wrong}").get_by_text("<b>41</b>")
    expect(diff).to_be_visible()

    page.get_by_label("Outcome").select_option("winner")
    page.locator("[name=winner]").select_option(right)
    page.get_by_role("button", name="Record the verdict").click()
    expect(page.locator("#verdict-1")).to_contain_text(f"{right} wins")
    expect(table.get_by_role("columnheader", name=f"{right} Run 1")).to_contain_text("Winner")
    expect(page.get_by_role("link", name="Review the winner")).to_be_in_viewport()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Stop Run 2…").click()
    expect(page.locator(f"#next-{wrong}")).to_contain_text("Stopped")
    page.get_by_text("Correct it").click()
    page.get_by_label("Outcome").select_option("inconclusive")
    page.get_by_label("Reason").fill("One score is missing.")
    page.get_by_role("button", name="Correct the verdict").click()
    expect(page.locator("#verdict-1")).to_contain_text("Superseded")
    expect(diff).to_be_visible()
    assert serious_violations(page) == []

    page.goto(product.url + bench.task)
    expect(page.locator("#study-1")).to_contain_text("Inconclusive")
    assert page.complaints == []


def test_a_large_diff_is_folded_and_one_that_names_its_runner_is_pointed_out(product, bench, page):
    signed = agent("work", f"write('long.txt', 'By {bench.right}\\n' * 200)")
    product.post(f"/projects/{bench.project}/flows", source=source(signed, name="signed"))
    bench.open(runners=[], flows=["own", "signed"], judges=["puppet"])
    page.goto(product.url + bench.study)
    expect(page.get_by_text(f"names {bench.right} in its changes")).to_have_count(1)
    expect(page.locator("details[open]")).to_contain_text("answer.txt")
    line = page.get_by_text(f"By {bench.right}", exact=True).first
    expect(line).to_be_hidden()
    page.get_by_text("long.txt").click()
    expect(line).to_be_visible()
