from playwright.sync_api import expect

from tests.rig.browser import press, serious_violations
from tests.rig.product import script
from tests.rig.repository import Repository

CODES = "write('a.py', 'x = 1\\ny = 2\\n' + ('z = 3\\n' if 'Name ' + 'it' in prompt else ''))"


def comment(page, line, text):
    page.get_by_role("region", name="a.py", exact=True).locator(f"[data-new='{line}']").click()
    page.get_by_label("Comment", exact=True).fill(text)
    page.get_by_role("button", name="Comment", exact=True).click()
    expect(page.locator(f"#thread-{line}")).to_contain_text(text)


def test_comment_ask_rework_review_again_take_over_return_approve_and_promote(page, product):
    repository = product.repository()
    run = product.launch(CODES, product.project(repository, test="true"))
    first = run.request("review")
    page.goto(f"{product.url}/runs/{run.id}/review")

    comment(page, 1, "Name it better")
    comment(page, 2, "Never mind")
    page.locator("#thread-2").get_by_role("button", name="Resolve").click()
    expect(page.locator(".verdict")).to_contain_text("1 open thread.")

    expect(page.locator("#expected")).to_contain_text("cost")
    page.get_by_label("Question for the agent").fill("Why x? " + script("say('It is ' + 'short.')"))
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#question-1")).to_contain_text("It is short.")

    page.get_by_label("Review summary").fill("One more round")
    page.keyboard.press("Escape")
    press(page, "r")
    first.reaches("delivered")
    run.request("review")
    told = run.transcript("prompt")[-1]
    assert all(
        each in told for each in ("One more round", "Name it better", "Why x?", "It is short.")
    )
    assert "Never mind" not in told

    page.get_by_role("link", name="Since my last review").click()
    page.wait_for_url("**since_review**")
    expect(page.locator(".files .add")).to_have_count(1)
    page.get_by_role("button", name="Take over").click()
    expect(page.locator("#takeover")).to_contain_text(str(run.worktree))
    expect(page.locator(".page-head")).to_contain_text("Human working")
    assert serious_violations(page) == []
    page.get_by_role("button", name="Return").click()
    expect(page.locator("#takeover")).to_contain_text("no new commit")
    Repository(run.worktree).commit({"mine.py": "pass\n"})
    page.get_by_role("button", name="Return").click()
    expect(page.get_by_role("region", name="mine.py", exact=True)).to_be_visible()
    expect(page.locator(".strip")).to_contain_text("takeover 1")

    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.message), dialog.accept()))
    press(page, "a")
    page.get_by_label("Commit message").fill("Add three names")
    assert serious_violations(page) == []
    page.get_by_role("button", name="Promote to main").click()
    expect(page.locator("#promotion")).to_contain_text("Landed on main")
    assert warnings == ["Approve with 1 open thread?"]
    assert repository.git("log", "-1", "--format=%s") == "Add three names"
    assert repository.files() == {"README.md", "a.py", "mine.py"}
    assert [each for each in page.complaints if "409" not in each] == []
