import pytest
from playwright.sync_api import expect

from tests.rig.browser import serious_violations
from tests.rig.product import eventually


def test_a_run_replays_to_what_it_showed_then(product):
    run = product.launch(
        "write('a', ask('ls') + str(os.path.exists('a')))", product.project(test="true")
    )
    parts, seen = ("", "/diff", "/attempts", "/timeline", "/calls"), {}
    for kind, option in (("permission", "allow"), ("review", "rework"), ("permission", "deny")):
        request = run.request(kind)
        if kind == "review":
            shown = [product.get(f"/runs/{run.id}{part}") for part in parts]
        request.answer(option)
        seen[kind] = next(e["position"] for e in request["trail"] if e["kind"].endswith("saved"))
    run.approve().promote()
    assert [product.get(f"/runs/{run.id}{p}", at=seen["review"] - 1) for p in parts] == shown
    assert product.get(f"/runs/{run.id}", at=seen["permission"] - 1)["status"] == "needs_input"
    said = product.get(f"/runs/{run.id}/transcript", at=seen["permission"] - 1)["items"]
    assert [each["status"] for each in said if each["title"] == "ls"] == ["completed", ""]
    assert (
        product.http.get(f"/runs/{run.id}", params={"at": 0}).json()["code"] == "not_yet_launched"
    )


@pytest.mark.drill
def test_what_was_said_between_a_request_and_its_answer_is_part_of_what_they_saw(product):
    code = """
        import threading
        def warn():
            while not os.path.exists('go'):
                time.sleep(0.02)
            say('This deletes data')
        threading.Thread(target=warn).start()
        ask('deploy')
    """
    request = (run := product.launch(code)).request()
    (run.worktree / "go").touch()
    eventually(lambda: "This deletes data" in run.said)
    request.answer("allow").reaches("delivered")
    saved = next(e["position"] for e in request["trail"] if e["kind"].endswith("saved"))
    said = product.get(f"/runs/{run.id}/transcript", at=saved - 1)["items"]
    assert "This deletes data" in [each["text"].strip() for each in said]
    run.do("stop")


@pytest.mark.drill
def test_the_page_shows_what_the_approver_saw_and_steps_through_the_events(product, landed, page):
    page.goto(f"{product.url}/runs/{landed.run.id}")
    page.locator("#timeline li", has_text="chose Rework").get_by_text("What they saw").click()
    expect(page.locator(".page-head")).to_contain_text("Needs input")
    page.get_by_role("link", name="Diff and review").click()
    expect(page.locator("#changes")).to_contain_text("first")
    expect(page.locator("#main form[data-api] button:visible")).to_have_count(0)
    assert not serious_violations(page)
    page.get_by_role("link", name="Later event").click()
    expect(page.locator(".replay")).to_contain_text("request.answer_saved")
    page.get_by_role("link", name="Back to now").click()
    page.get_by_role("button", name="Export…").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert (
        product.cli("audit", "verify", download.value.path(), "--json")["scope"]
        == f"run/{landed.run.id}"
    )
    assert not page.complaints


@pytest.mark.drill
def test_a_link_pressed_before_the_scripts_have_run_keeps_to_the_past(product, landed, page):
    page.goto(f"{product.url}/runs/{landed.run.id}")
    held = []
    page.route("**/static/signoff.js", lambda route: held.append(route), times=1)
    page.locator("#timeline li", has_text="chose Rework").get_by_text("What they saw").click()
    expect(page.locator(".replay")).to_be_visible()
    page.get_by_role("link", name="Diff and review").click()
    eventually(lambda: page.title() and held)[0].continue_()  # Routes are heard only during a call.
    expect(page.locator("#changes")).to_contain_text("first")
