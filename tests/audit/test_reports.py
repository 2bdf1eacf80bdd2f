import csv

from playwright.sync_api import expect

from schemas.display import visible
from tests.rig.browser import serious_violations


def test_the_page_tells_the_whole_story_and_a_hostile_title_stays_text(product, landed, browser):
    product.cli("audit", "report", landed.file, "--key", landed.key, env={"SIGNOFF_HOME": "/no"})
    page, loaded = browser.new_context(bypass_csp=True).new_page(), []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(url := landed.file.with_suffix(".html").as_uri())
    expect(page.locator("h2").last).to_contain_text(visible(landed.title))
    for words in (
        "Added the project rule: deny git push",
        "long long end",
        f"{landed.member.name} via “laptop” chose allow",
        "Delivery attempt 1",
        "became stale: review",
        landed.run["promoted_commit"],
        landed.key,
        "passed, as measured",
        "The tree was approved at “review” by",
    ):
        expect(page.locator("main")).to_contain_text(words)
    assert loaded == [url] and not page.locator("img, script").count()
    expect(page.locator("[data-label=Status]")).to_have_text("Done")
    assert not serious_violations(page)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".what").last.bounding_box()["width"] > 300
    page.context.close()


def test_no_cell_of_the_table_is_a_formula_with_either_separator(product, landed):
    product.cli("audit", "report", landed.file, "-o", table := product.folder / "report.CSV")
    lines = table.read_text("utf-8-sig").splitlines()
    rows = list(csv.DictReader(lines))
    answers = [row for row in rows if row["event"] == "request.answer_saved"]
    assert [(row["actor"], row["token"]) for row in answers] == [(landed.member.name, "laptop")] * 3
    assert (
        answers[0]["title"].startswith("'=HYPERLINK") and answers[2]["tree"] == landed.run["tree"]
    )
    steps = ("request.answer_delivered", "run.attempt_started", "run.flow_finished")
    assert {row["actor"] for row in rows if row["event"] in steps} == {"Signoff"}
    deeds = ("run.launched", "run.promotion_requested")
    assert {row["actor"] for row in rows if row["event"] in deeds} == {landed.member.name}
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_an_unset_variable_does_not_export_everything(product):
    assert "empty" in product.refused("audit", "export", "-o", product.folder / "x", "--run", "")


def test_an_export_that_is_not_intact_gives_no_report(product, landed):
    (folder := product.folder / "cut").mkdir()
    (file := folder / "cut.jsonl").write_bytes(landed.file.read_bytes()[:-20])
    assert "Line " in product.refused("audit", "report", file)
    assert list(folder.iterdir()) == [file]
