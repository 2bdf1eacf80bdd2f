"""No key decides anything that the person did not mean, whatever a live update does."""

import string

import pytest
from playwright.sync_api import expect

from tests.dialogs.talk import Dialog
from tests.rig.browser import open_page, press, serious_violations, visit_live
from tests.rig.changes import Change
from tests.rig.product import script

TWO_REQUESTS = "ask('ls'); ask('git push --force')"
EVERY_KEY = f"w \ngi{string.ascii_letters}/? \n"
"""It begins with the keys that would go to a button and press it, and leave for the inbox."""


@pytest.fixture
def sent(page):
    return calls_of(page)


def calls_of(page):
    """Returns a list that gathers the routes of the API that the page calls."""
    calls = []
    page.on("request", lambda call: "/api/v1/" in call.url and calls.append(call.url))
    return calls


def after_the_guard(page):
    expect(page.locator("fieldset[inert]")).to_have_count(0)


def assert_that_keys_do_nothing(page, sent):
    """Each key comes after the short guard of a new decision, so that guard proves nothing here."""
    address, before = page.url, list(sent)
    after_the_guard(page)
    page.keyboard.type(EVERY_KEY)
    page.keyboard.press("Shift+A")
    for _ in range(3):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('input, textarea, select')"):
            break
        page.keyboard.press("Enter")
        page.keyboard.press("Space")
    page.evaluate("fetch('/static/icon.svg')")  # Any call that a key made has been seen by now.
    assert (sent, page.url) == (before, address)
    expect(page.locator("dialog[open], [data-composer]")).to_have_count(0)


def look_at_the_page(page):
    page.get_by_role("heading", level=1).click()


def second_request(page, run, first):
    first.answer("deny")
    second = run.request()
    expect(page.locator(f"#answer-{second.id}")).to_be_visible()
    return second


@pytest.mark.drill
def test_on_a_runs_page_a_reason_whose_field_has_gone_allows_nothing(product, page, sent):
    run = product.launch(TWO_REQUESTS)
    first = run.request()
    visit_live(page, f"{product.url}/runs/{run.id}")
    page.get_by_label("Reason for a denial").press_sequentially("not th")
    second = second_request(page, run, first)
    page.keyboard.type("at")
    expect(page.get_by_role("alert")).to_contain_text("keys are paused")
    assert serious_violations(page) == []
    assert_that_keys_do_nothing(page, sent)
    look_at_the_page(page)
    press(page, "d")
    assert second.reaches("delivered")["answer"]["option"] == "deny"
    assert page.complaints == []


@pytest.mark.drill
def test_the_escape_that_was_meant_to_leave_a_field_does_not_arm_another_request(
    product, page, sent
):
    run = product.launch(TWO_REQUESTS)
    first = run.request()
    visit_live(page, f"{product.url}/runs/{run.id}").get_by_label("Reason for a").fill("fine")
    second = second_request(page, run, first)
    page.keyboard.press("Escape")
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("What this page asks has changed")
    assert sent == []
    page.keyboard.press("Escape")
    press(page, "a")
    assert second.reaches("delivered")["answer"]["option"] == "allow"


@pytest.mark.parametrize("focus", ["main", pytest.param("[data-key=a]", marks=pytest.mark.drill)])
def test_a_request_that_takes_the_place_of_another_is_not_answered_by_its_key(
    product, page, sent, focus
):
    run = product.launch(TWO_REQUESTS + "; ask('rm -r src')")
    first = run.request()
    visit_live(page, f"{product.url}/runs/{run.id}").locator(focus).focus()
    second = second_request(page, run, first)
    after_the_guard(page)
    page.keyboard.type("\n ad")
    expect(page.get_by_role("alert")).to_contain_text("What this page asks has changed")
    assert sent == []
    look_at_the_page(page)
    press(page, "d")
    second.reaches("delivered")
    third = run.request()
    expect(page.locator(f"#answer-{third.id}")).to_be_visible()
    press(page, "d")  # It follows this tab's own answer, so nothing is paused.
    third.reaches("delivered")


@pytest.mark.drill
def test_in_the_inbox_a_reason_whose_field_has_gone_reaches_no_other_request(product, page, sent):
    run = product.launch(TWO_REQUESTS)
    first = run.request()
    visit_live(page, f"{product.url}/inbox/{first.id}").get_by_label("Reason for a").fill("no")
    first.answer("deny")
    second = run.request()
    expect(page.locator(f"#item-{second.id}")).to_be_visible()
    expect(page.get_by_label("Reason for a denial")).to_have_count(0)
    assert_that_keys_do_nothing(page, sent)
    page.locator(f"#item-{second.id} a").click()
    page.wait_for_url(f"**/{second.id}")
    press(page, "d")
    second.reaches("delivered")


@pytest.mark.parametrize("asks_by", ["key", pytest.param("click", marks=pytest.mark.drill)])
@pytest.mark.drill
def test_in_a_review_a_second_question_goes_into_its_field(product, page, sent, asks_by):
    change, go = Change(product, {}, {"a": "1\n"}), product.board / f"reply-{asks_by}"
    question = visit_live(page, change.url).get_by_label("Question for the agent")
    question.fill(script(f"until('{go}'); say('Be' + 'cause.')"))
    if asks_by == "key":
        page.keyboard.press("Enter")
    else:
        page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_text("The agent is answering")).to_be_visible()
    after_the_guard(page)
    page.keyboard.type("w and are there tests?\n")
    go.touch()
    expect(question).to_be_focused()
    page.keyboard.type("and the rest?")
    expect(question).to_have_value("and the rest?")
    assert len(sent) == 1
    review = change.run.request("review")
    page.keyboard.press("Escape")
    press(page, "a")
    assert review.reaches("delivered")["answer"]["option"] == "approve"


@pytest.mark.drill
@pytest.mark.drill
def test_in_a_review_a_summary_for_the_last_round_decides_nothing_of_the_next(product, page, sent):
    change = Change(product, {}, {"a": "1\n"})
    visit_live(page, change.url).get_by_label("Review summary").fill("Please")
    change.rework({"a": "2\n"})
    review = change.run.request("review")
    expect(page.locator(f"#answer-{review.id}")).to_be_visible()
    assert_that_keys_do_nothing(page, sent)
    expect(page.get_by_label("Review summary")).to_have_value("")
    look_at_the_page(page)
    press(page, "a")
    review.reaches("delivered")


@pytest.mark.drill
@pytest.mark.drill
def test_in_a_review_a_reply_that_is_folded_away_decides_nothing(product, page, sent):
    change = Change(product, {}, {"a": "1\n"})
    thread = change.comment("a", 1)
    visit_live(page, change.url).get_by_label("Reply").focus()
    product.post(f"{change.api}/threads/{thread}/resolve")
    expect(page.get_by_label("Reply")).to_be_hidden()
    expect(page.get_by_label("Reply")).not_to_be_focused()
    assert_that_keys_do_nothing(page, sent)
    look_at_the_page(page)
    press(page, "a")
    change.run.reaches("review")


@pytest.mark.drill
def test_in_a_dialog_a_message_whose_field_has_gone_interrupts_nothing(product, page, sent):
    run = Dialog.start(product).idle()
    visit_live(page, f"{product.url}/runs/{run.id}")
    page.get_by_role("textbox", name="Message").fill("Wait, ")
    run.send("ask('git push --force')").end()
    request = run.request()
    expect(page.get_by_role("textbox", name="Message")).to_have_count(0)
    expect(page.locator(f"#answer-{request.id}")).to_be_visible()
    assert_that_keys_do_nothing(page, sent)
    look_at_the_page(page)
    page.keyboard.press("i")
    run.request("interrupt")


@pytest.mark.drill
def test_on_a_tasks_page_an_answer_whose_field_has_gone_edits_nothing(product, page, sent):
    task = product.post(f"/projects/{product.project()}/tasks", title="Vague")["id"]
    asked = product.post(f"/tasks/{task}/clarifications", to="owner", question="Which?")["id"]
    visit_live(page, f"{product.url}/tasks/{task}").get_by_label("Your answer").fill("The")
    product.post(f"/requests/{asked}/cancel", reason="Never mind")
    expect(page.get_by_label("Your answer")).to_have_count(0)
    assert_that_keys_do_nothing(page, sent)
    look_at_the_page(page)
    page.keyboard.press("e")
    expect(page.get_by_role("dialog", name="Edit")).to_be_visible()


@pytest.mark.parametrize(
    ("path", "key"),
    [("/projects/{}", "/"), ("/projects/{}", "n"), ("/runs?project={}", "/")],
)
@pytest.mark.drill
def test_the_lists_keep_the_focus_and_the_caret_through_an_update(product, page, sent, path, key):
    project = product.project()
    visit_live(page, product.url + path.format(project)).keyboard.press(key)
    page.keyboard.type("rn")
    page.keyboard.press("ArrowLeft")
    product.launch("", project, title="Arrived meanwhile")
    expect(page.locator("main").get_by_text("Arrived meanwhile")).to_be_visible()
    page.keyboard.type("u")
    expect(page.locator(":focus")).to_have_value("run")
    assert sent == []


def test_the_agents_page_keeps_the_focus_in_its_dialog_through_an_update(product, page, sent):
    project = product.project()
    visit_live(page, f"{product.url}/projects/{project}/agents").keyboard.press("n")
    page.keyboard.type("ni")
    product.post(f"/projects/{project}/agents", name="other", prompt="Look")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.keyboard.type("ghtly")
    expect(page.get_by_label("Name")).to_have_value("nightly")
    assert sent == []


@pytest.mark.drill
def test_a_request_that_arrives_amid_key_presses_waits_until_they_stop(product, browser):
    page = open_page(browser, product.post("/signin-links")["url"])  # A clock cannot be put back.
    sent = calls_of(page)
    run = product.launch("until('go'); ask('git push --force')")
    run.wait(lambda: run["worktree"] and run.transcript("prompt"))
    visit_live(page, f"{product.url}/runs/{run.id}")
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
    (run.worktree / "go").touch()
    expect(page.locator("fieldset[inert]")).to_have_count(1)
    for _ in range(5):
        page.keyboard.press("a")
        page.clock.run_for(300)
    assert sent == []
    page.clock.resume()
    request = run.request()
    press(page, "a")
    request.reaches("delivered")
    page.context.close()


@pytest.mark.drill
def test_caps_lock_allows_once_and_only_shift_grants(product, page):
    run = product.launch("ask('npm test'); ask('npm test')")
    first = run.request()
    visit_live(page, f"{product.url}/runs/{run.id}")
    press(page, "A")  # A capital with no Shift is what Caps Lock sends.
    assert first.reaches("delivered")["answer"]["option"] == "allow"
    second = run.request()
    assert run["grants"] == []
    expect(page.locator(f"#answer-{second.id}")).to_be_visible()
    with page.expect_request("**/answer") as call:
        press(page, "Shift+A")
    assert call.value.post_data_json["remember"] == "conversation"
